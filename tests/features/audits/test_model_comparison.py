"""Comparisons of models."""

import pytest

from app.core.errors import InvalidInput
from tests.features.audits.cases import assert_has_a_table, assert_reported, data
from tests.features.rules.fit_requests import cohort, request
from tests.reports.cases import report


def models(*others, **fields):
    columns = cohort(8000)
    columns["fair"] = [
        s - 0.3 * (g == "Male") for s, g in zip(columns["score"], columns["group"], strict=True)
    ]
    columns["low"] = [-score for score in columns["fair"]]
    first = {"name": "in use", "score_column": "score", "threshold": 1}
    asked = request(columns, models=[first, *others], **fields)
    del asked["score_column"]
    return asked


@pytest.mark.slow
def test_each_model_has_the_figures_of_its_own_audit(run):
    rule = run("fit", request(cohort(8000), criterion="demographic_parity"))
    worse = {"name": "worse", "score_column": "score", "threshold": 0}
    page = report(
        run, "model_comparison", models({"name": "rule", "rule_id": rule["rule_id"]}, worse)
    )
    first, ruled, _ = page.result["models"]
    audit = run("audit", request(cohort(8000), threshold=1))
    assert first["gaps"] == audit["gaps"] and first["versus_first"] is None
    assert first["loss"] == pytest.approx(1 - audit["overall"]["rates"]["accuracy"]["value"])
    assert first["min_impact_ratio"] == min(each["impact_ratio"] for each in audit["groups"])
    assert (ruled["loss"], ruled["min_impact_ratio"]) == pytest.approx((rule["expected_loss"], 1))
    assert ruled["versus_first"]["loss"]["value"] == pytest.approx(ruled["loss"] - first["loss"])
    assert [each["dominated"] for each in page.result["models"]][1:] == [False, True]
    # Two alternatives share the risk, so the rule's gain is surer where it is the only one.
    assert page.lead.startswith("“rule” raises the impact ratio of “Female” from 0.896 to 1.000")
    alone = run("model_comparison", models({"name": "rule", "rule_id": rule["rule_id"]}))
    assert alone["finding"]["headline"].startswith("“rule” is less discriminatory than “in use”")
    assert [each["impact_ratio"] for each in first["groups"]] == [
        each["impact_ratio"] for each in audit["groups"]
    ]
    assert page.titles == ["Mistakes against disparity"]


def test_alternatives_can_be_held_to_the_first_models_selection_rate(run):
    low = {"name": "low", "score_column": "low", "score_direction": "lower"}
    result = run(
        "model_comparison",
        models({"name": "fair", "score_column": "fair"}, low, same_selection_rate=True),
    )
    first, fair, mirrored = result["models"]
    assert fair["selection_rate"] == pytest.approx(first["selection_rate"], abs=0.01)
    assert (mirrored["loss"], mirrored["threshold"]) == (fair["loss"], -fair["threshold"])
    with pytest.raises(
        InvalidInput, match=r"`models/1` needs `threshold`, or .*same_selection_rate"
    ):
        run("model_comparison", models(low))


def tallied(rows, **fields):
    """Each row is a group, two models' decisions, a label and a weight."""
    columns = dict(zip(("g", "old", "new", "y", "n"), zip(*rows, strict=True), strict=True))
    named = [{"name": name, "prediction_column": name} for name in ("old", "new")]
    names = {"group_columns": ["g"], "label_column": "y", "weight_column": "n", "models": named}
    return data(**columns) | names | fields


def test_a_few_refusals_without_labels_do_not_make_approving_everyone_free(run):
    rows = [("a", 1, 1, 1, 900), ("a", 1, 1, 0, 100), ("b", 1, 1, 1, 920), ("b", 0, 1, None, 80)]
    page = report(run, "model_comparison", tallied(rows, missing_labels="keep"))
    change = page.result["models"][1]["versus_first"]["loss"]
    assert change["value"] is None and change["low"] < -0.04 and change["high"] > 0.04
    assert "at a cost that the missing outcomes leave open" in page.lead
    assert "not known" in page.sections["tables"] and not page.titles


def test_a_model_that_differs_only_among_the_labelled_has_a_known_change_in_loss(run):
    rows = [("a", 1, 1, 1, 300), ("a", 1, 0, 0, 200), ("a", 0, 0, None, 500)]
    rows += [("b", 1, 1, 1, 300), ("b", 0, 0, None, 700)]
    result = run("model_comparison", tallied(rows, missing_labels="keep"))
    assert result["models"][1]["versus_first"]["loss"]["value"] == pytest.approx(-200 / 2000)
    assert "with a lower share of wrong decisions, and" in result["finding"]["headline"]


def test_losses_weigh_the_groups_as_the_sampling_weights_do(run):
    rows = [("a", 1, 1, 1, 9.5)] * 40 + [("b", 0, 1, 1, 0.5)] * 40
    old, new = run("model_comparison", tallied(rows))["models"]
    assert (old["loss"], old["selection_rate"]) == pytest.approx((0.05, 0.95))
    assert new["versus_first"]["loss"]["value"] == pytest.approx(-0.05)
    assert [each["size"] for each in old["groups"]] == pytest.approx([40, 40])


def test_a_code_that_may_mean_unknown_is_not_the_reference(run):
    rows = [(g, p, p, 1, 500) for g in ("a", "b") for p in (0, 1)] + [("NA", 1, 1, 1, 100)]
    assert run("model_comparison", tallied(rows))["models"][0]["min_impact_ratio"] == 1


def test_a_headline_with_long_names_and_costs_is_still_short(run):
    rows = [("a", 1, 1, 1, 500), ("a", 0, 0, 0, 500), ("b", 0, 1, 0, 500), ("b", 0, 0, 0, 500)]
    asked = tallied(rows, costs={"false_positive": 3, "false_negative": 1})
    for model in asked["models"]:
        model["name"] += " model of the second half of the year"
    assert run("model_comparison", asked)["finding"]["headline"] == (
        "Model 2 is less discriminatory: it raises the lowest impact ratio from 0.000 to 1.000, "
        "with a higher cost of mistakes per person (0.75 against 0), and selects 50.0% against "
        "25.0%."
    )


def test_the_example_has_a_table(run):
    assert_has_a_table(run, "model_comparison")


ALIKE = [{"name": name, "prediction_column": "p"} for name in ("one", "two")]
TWO = {"group_columns": ["g"], "label_column": "p", "models": ALIKE}
AWKWARD = {
    "one group": (data(g=[1, 1], p=[0, 1]) | TWO),
    "nobody selected": (data(g=[1, 2], p=[0, 0]) | TWO),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_has_a_result_and_a_report(run, case):
    assert_reported(run, "model_comparison", AWKWARD[case])
