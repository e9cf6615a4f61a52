"""Blind rules, capacities, impact ratios, guarantees, salts and names, as a caller meets them."""

import copy
import json
import re

import numpy as np
import pytest

from app.core.errors import InvalidInput
from app.features.rules.shared.decider import Decider
from app.features.rules.shared.rules import read_rule
from app.features.rules.shared.schemas.rules import DecisionsRequest
from app.schemas.common import Data
from tests.features.rules.fit_requests import applicants, blind, cohort, request, warnings
from tests.service import ROOT


def decide(run, rule, columns):
    """The decisions as a table, and the codes of the warnings."""
    context, decider = run.context(), Decider.from_json(json.dumps(rule).encode())
    people = {name: columns[name] for name in ["id", *decider.columns]}
    (table,) = decider.decide_table(context.table(Data(columns=people)), "id")
    return table, [notice.code for notice in context.warnings]


def rates(chances, columns, rows=True):
    group, weights = np.array(columns["group"]), np.array(columns.get("weight", 1)) * rows
    return [np.average(chances, weights=weights * (group == name)) for name in np.unique(group)]


def predicted(columns):
    return columns | {"said": ["hire" if score > 0.8 else "pass" for score in columns["score"]]}


VARIANTS = {
    "plain": ({}, dict),
    "lower": ({"score_direction": "lower"}, lambda c: c | {"score": [-s for s in c["score"]]}),
    "harm": ({"favorable": "no", "costs": {"false_positive": 2}}, dict),
    "weights": (
        {"weight_column": "weight", "weights_are": "counts"},
        lambda c: c | {"weight": [1, 2, 3, 4] * 300},
    ),
    "unlabelled": (
        {"missing_labels": "keep"},
        lambda c: c | {"label": [y if k % 4 else None for k, y in enumerate(c["label"])]},
    ),
    "prediction": ({"prediction_column": "said", "positive_prediction": ["hire"]}, predicted),
}
SORTS = {
    "aware": {},
    "blind": {"uses_group": False},
    "features": {"uses_group": False, "feature_columns": ["income", "region"]},
}


@pytest.mark.slow
@pytest.mark.parametrize("sort", SORTS)
@pytest.mark.parametrize(
    ("variant", "guarantee"),
    [
        ("plain", None),
        ("lower", None),
        ("harm", 0.8),
        ("weights", 0.8),
        ("prediction", 0.8),
        ("unlabelled", None),
        ("unlabelled", 0.8),
    ],
)
def test_the_decisions_keep_every_limit_and_have_the_loss_that_was_claimed(
    run, variant, sort, guarantee
):
    fields, change = VARIANTS[variant]
    columns = change(applicants())
    limits = {"selection_rate": {"min": 0.2, "max": 0.3}, "min_impact_ratio": 0.9}
    goal = {"criterion": "equal_opportunity", "tolerance": 0.1, "guarantee": guarantee}
    result = run("fit", request(columns, **fields, **SORTS[sort], **limits, **goal))
    chances = decide(run, result["rule"], columns)[0]["probability"].to_numpy()

    label, weights = np.array(columns["label"]), np.array(columns.get("weight", [1] * 1_200))
    share = np.average(chances, weights=weights)
    assert share == pytest.approx(result["selection_rate"])
    assert 0.2 - 1e-8 <= share <= 0.3 + 1e-8
    good = rates(1 - chances if variant == "harm" else chances, columns)
    assert min(good) / max(good) == pytest.approx(result["min_impact_ratio"])
    assert result["min_impact_ratio"] >= 0.9 - 1e-8
    assert np.ptp(rates(chances, columns, label == 1)) == pytest.approx(result["gap"], abs=1e-9)
    assert result["gap"] <= 0.1 + 1e-8
    costs = np.where(label == 1, 1 - chances, chances * (2 if variant == "harm" else 1))
    loss = np.average(costs, weights=weights * np.isin(label, [0, 1]))
    assert loss == pytest.approx(result["expected_loss"])
    assert loss < result["constant_loss"]
    assert ("uses_protected_group" in warnings(result)) == (sort == "aware")
    assert ("index" in result["rule"]) == (sort == "features")
    assert (result["guarantee"] is None) == (guarantee is None)


def test_a_blind_rule_is_set_beside_the_rule_that_sees_the_group(run):
    aware = run("fit", request(applicants(), criterion="demographic_parity", tolerance=0.05))
    result = run("fit", blind(validation_data={"columns": applicants()}))
    assert result["group_aware"]["expected_loss"] == aware["expected_loss"]
    assert result["single_threshold"] == aware["single_threshold"]
    assert aware["group_aware"] is None
    assert result["validation"]["expected_loss"]["value"] == pytest.approx(result["expected_loss"])
    assert result["expected_loss"] < run("fit", blind(feature_columns=[]))["expected_loss"]
    assert [each["column"] for each in result["proxies"]["features"]] == ["income", "region"]
    assert '"income"' in warnings(result)["proxy_features"]
    assert (result["rule"]["format_version"], result["rule"]["groups"]) == (2, [])


def test_an_audit_of_a_blind_rule_finds_the_gap_of_its_fit(run):
    fit = run("fit", blind())
    asked = {"data": {"columns": applicants()}, "group_columns": ["group"]}
    audit = run("audit", asked | {"rule_id": fit["rule_id"]})
    assert audit["gaps"]["demographic_parity"]["value"] == pytest.approx(fit["gap"])


def test_a_group_column_among_the_features_is_called_out(run):
    result = run("fit", blind(feature_columns=["GROUP"]))
    assert "uses_protected_group" in warnings(result)
    assert result["proxies"]["auc"]["value"] == 1


def test_features_that_say_nothing_are_left_out_of_the_rule(run):
    columns = applicants() | {"same": [1] * 1_200}
    result = run("fit", blind(columns, feature_columns=["same"], criterion="none", tolerance=0))
    assert "index" not in result["rule"]
    assert warnings(result).keys() == {"features_not_used"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"income": [5, None]}, 'Column "income", row 2: the value is missing'),
        ({"region": ["", "north"]}, 'Column "region", row 1: the value is missing'),
        ({"income": [5, "high"]}, 'Column "income", row 2: "high" is not a number'),
        ({"region": ["NORTH", "moon"]}, 'row 2: "moon" is a category that the rule never saw'),
    ],
)
def test_a_feature_that_the_rule_cannot_read_is_refused(run, change, message):
    people = {"id": [1, 2], "score": [0, 1], "income": [5, 6], "region": ["north"] * 2} | change
    with pytest.raises(InvalidInput, match=message):
        decide(run, run("fit", blind())["rule"], people)
    held = {"columns": people | {"group": ["Male", "Female"], "label": [0, 1]}}
    with pytest.raises(InvalidInput, match=f"In `validation_data`: .*{message}"):
        run("fit", blind(validation_data=held))


def test_a_feature_in_another_unit_gives_a_warning(run):
    people = {"id": [1], "score": [0], "income": [5e9], "region": ["north"]}
    assert decide(run, run("fit", blind())["rule"], people)[1] == ["extrapolation"]


def test_rows_without_a_feature_are_refused_or_dropped(run):
    columns = applicants()
    columns["income"][4] = None
    with pytest.raises(InvalidInput, match=r'"income", row 5: .* `missing=drop`'):
        run("fit", blind(columns))
    assert run("fit", blind(columns, missing="drop"))["dropped_rows"] == 1


def test_a_few_people_get_the_same_answers_from_a_blind_rule_as_a_table_does(run):
    rule = run("fit", blind(feature_columns=[]))["rule"]
    people = {name: applicants()[name][:50] for name in ("id", "score")}
    asked = DecisionsRequest(data=Data(columns=people), id_column="id")
    few = Decider.from_json(json.dumps(rule).encode()).decide_few(asked)
    assert few == decide(run, rule, people)[0].to_dicts()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"criterion": "predictive_parity"},
            "predictive parity cannot be combined with `uses_group",
        ),
        ({"uses_group": True}, "`feature_columns` needs `uses_group"),
        ({"threshold": 1}, "`feature_columns` cannot be combined with `threshold`"),
        ({"feature_columns": ["Label"]}, "is the label, so it cannot be in `feature_columns`"),
        ({"feature_columns": ["score"]}, "is the score or prediction"),
        ({"feature_columns": ["id"]}, '"id" looks like an id'),
        ({"categorical_columns": ["score"]}, "must also be in `feature_columns`"),
        ({"selection_rate": {"min": 0.5, "max": 0.2}}, "`min` is 50%, which is above `max`, 20%"),
        ({"guarantee": 0.95, "tolerance": 0}, "`guarantee` needs `tolerance` above 0"),
        (
            {"guarantee": 0.95, "min_impact_ratio": 1},
            "`guarantee` needs `min_impact_ratio` below 1",
        ),
        ({"guarantee": 0.95, "weight_column": "income"}, "row 1: .* is not a whole number"),
        ({"group_columns": ["income"]}, "`feature_columns` serves up to 50 groups"),
        ({"salt_from": "nothing"}, "no such rule"),
    ],
)
def test_what_cannot_be_served_is_refused_by_name(run, fields, message):
    with pytest.raises(InvalidInput, match=message):
        run("fit", blind(**fields))


def test_a_guarantee_is_solved_where_one_mistake_costs_nothing(run):
    result = run("fit", blind(guarantee=0.95, costs={"false_positive": 0}))
    assert (result["expected_loss"], result["selection_rate"]) == (0, 1)


def test_fields_without_effect_are_named(run):
    fields = {"criterion": "none", "guarantee": 0.9, "selection_rate": {}, "min_impact_ratio": 0}
    result = run("frontier", request(**fields, salt_from=run("fit", request())["rule_id"]))
    unused = " ".join(w["message"] for w in result["warnings"] if w["code"] == "unused_field")
    assert set(re.findall(r"`(\w+)` had no", unused)) == {*fields, "salt_from"} - {"criterion"}


def test_limits_that_conflict_are_named_with_values_that_work(run):
    result = run("fit", request(min_impact_ratio=1))
    assert result["expected_loss"] == pytest.approx(result["constant_loss"])
    numbers = re.findall(
        r"(?:of |=)([\d.]*\d)", warnings(result)["limits_conflict"].split("lottery")[1]
    )
    ratio, ratio_loss, tolerance, tolerance_loss = map(float, numbers)
    by_ratio = run("fit", request(min_impact_ratio=ratio))
    by_gap = run("fit", request(min_impact_ratio=1, tolerance=tolerance))
    assert by_ratio["expected_loss"] == pytest.approx(ratio_loss, abs=1e-4)
    assert by_gap["expected_loss"] == pytest.approx(tolerance_loss, abs=1e-4)
    assert "limits_conflict" not in warnings(by_ratio) | warnings(by_gap)


def test_a_guarantee_says_what_it_cost_and_how_many_rows_would_do(run):
    plain = run("fit", request(tolerance=0.05))
    result = run("fit", request(tolerance=0.05, guarantee=0.95))
    guarantee = result["guarantee"]
    assert result["gap"] <= guarantee["gap_bound"] <= 0.05
    assert guarantee["cost"] == pytest.approx(result["expected_loss"] - plain["expected_loss"])
    assert f"About {guarantee['rows_needed']:,} " in warnings(result)["too_few_rows"]
    loose = run("fit", request(tolerance=0.25, guarantee=0.95))
    assert loose["guarantee"]["rows_needed"] is None


def test_a_blind_rule_whose_guarantee_is_dear_is_told_of_its_few_rows(run):
    loans = {"data": run.upload(ROOT / "app/examples/loans.csv"), "group_columns": ["gender"]}
    columns = {"score_column": "score", "label_column": "repaid", "feature_columns": ["age_band"]}
    goal = {"criterion": "none", "min_impact_ratio": 0.8, "guarantee": 0.95, "uses_group": False}
    result = run("fit", loans | columns | goal)
    assert result["guarantee"]["rows_needed"] > 2_000
    assert "too_few_rows" in warnings(result)


@pytest.mark.slow
@pytest.mark.parametrize("fields", [request(), blind(tolerance=0)], ids=["aware", "features"])
def test_a_refit_with_the_same_salt_changes_no_decision(run, fields):
    first = run("fit", fields)
    again = run("fit", fields | {"salt_from": first["rule_id"], "seed": 5})
    assert first["randomized_share"] > 0
    assert again["rule"] | {"id": None} == first["rule"] | {"id": None}
    assert run("fit", fields)["rule"]["salt"] != first["rule"]["salt"]


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_the_single_threshold_is_the_best_one_and_an_audit_agrees(run, direction):
    columns, sign = cohort(), 1 if direction == "higher" else -1
    scores, labels = np.array(columns["score"]), np.array(columns["label"])
    asked = request(columns | {"score": (sign * scores).tolist()}, score_direction=direction)
    single = run("fit", asked)["single_threshold"]
    assert single["expected_loss"] == min(((scores >= t) != labels).mean() for t in scores)
    audit = run("audit", asked | {"threshold": single["threshold"]})
    assert audit["gaps"]["equalized_odds"]["value"] == pytest.approx(single["gap"])
    assert min(g["impact_ratio"] for g in audit["groups"]) == single["min_impact_ratio"]
    assert run("fit", asked | {"threshold": 2})["single_threshold"] == single


@pytest.mark.slow
def test_a_frontier_has_the_rules_of_its_fits(run):
    fields = blind(selection_rate={"max": 0.4}, min_impact_ratio=0.6, guarantee=0.8, holdout=0.2)
    frontier = run("frontier", fields | {"tolerances": [0, 0.1, 0.2]})
    assert frontier["points"][0]["expected_loss"] is None
    assert "above 0" in warnings(frontier)["infeasible_tolerance"]
    for point in frontier["points"][1:]:
        fit = run("fit", fields | {"tolerance": point["tolerance"]})
        for name in ("expected_loss", "gap", "selection_rate", "min_impact_ratio", "guarantee"):
            assert point[name] == fit[name]
        assert point["validation_loss"] == fit["validation"]["expected_loss"]
    assert (frontier["single_threshold"], frontier["proxies"]) == (
        fit["single_threshold"],
        fit["proxies"],
    )


def test_only_a_name_or_blindness_takes_a_rule_out_of_format_1(run):
    plain = run("fit", request())["rule"]
    limited = request(
        selection_rate={"max": 0.3}, min_impact_ratio=0.5, guarantee=0.9, tolerance=0.2
    )
    rule = run("fit", limited)["rule"]
    assert (rule["format_version"], rule.keys()) == (1, plain.keys())
    assert not {"name", "steps", "index"} & rule.keys()
    named = run("fit", request(name="Spring loans"))["rule"]
    assert (named["format_version"], named["name"]) == (2, "Spring loans")


@pytest.fixture(scope="module")
def blind_rule(run):
    return run("fit", blind())["rule"]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("format_version", 1, "needs format_version 2"),
        ("group_columns", ["group"], "has no groups"),
        ("steps", None, "index needs steps"),
        ("index/score/knots/1", 1e9, "knots must rise"),
        ("index/score/effects/0", [1], "one per class"),
        ("index/classes/0/value", 1e300, "/index/classes/0/value"),
        ("index/features/0/categories", ["a"], "exactly one of knots and categories"),
        ("index/features/1/categories", ["a"], "one for each of the categories"),
        ("index/features/1/categories/0", "SOUTH", "twice"),
    ],
)
def test_a_damaged_blind_rule_is_refused(blind_rule, path, value, message):
    rule = target = copy.deepcopy(blind_rule)
    *parents, last = [int(part) if part.isdigit() else part for part in path.split("/")]
    for parent in parents:
        target = target[parent]
    target[last] = value
    with pytest.raises(InvalidInput, match=message):
        read_rule(json.dumps(rule).encode())
