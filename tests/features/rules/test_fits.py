import numpy as np
import pytest

from app.core.errors import Infeasible, InvalidInput
from app.core.rules.goal import is_predictive
from app.core.stats.criteria import CRITERIA
from app.features.rules import fit as fits
from app.features.rules import frontier as frontiers
from app.features.rules.shared.examples import EXAMPLE
from tests.features.rules.fit_requests import cohort, request, warnings, with_rows

CONFLICTING = {
    "group": ["a"] * 4 + ["b"] * 4,
    "score": [0, 0, 1, 1] * 2,
    "label": [0, 1] * 4,
    "weight": [90, 10, 70, 30, 30, 70, 10, 90],
}


def row_probabilities(rule, columns):
    steps = {entry["group"]["group"]: entry["steps"] for entry in rule["groups"]}
    return np.array(
        [
            [s for s in steps[g] if s["at_least"] is None or s["at_least"] <= x][-1]["probability"]
            for g, x in zip(columns["group"], columns["score"], strict=True)
        ]
    )


@pytest.mark.parametrize("kind", [fits.KIND, frontiers.KIND])
def test_the_example_succeeds(run, kind):
    rarer_labels = 20 + 45 + 25 + 5 + 10 + 30 + 35 + 15
    assert run(kind.name, kind.example)["unconstrained_loss"] == pytest.approx(rarer_labels / 715)


@pytest.mark.slow
@pytest.mark.parametrize("threshold", [None, 0.85])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_result_is_what_the_document_does_to_the_rows(run, criterion, threshold):
    columns = cohort()
    columns["weight"] = np.random.default_rng(1).uniform(0.5, 3, 2_000).tolist()
    costs = {"false_positive": 1.5, "false_negative": 2}
    options = {"threshold": threshold, "tolerance": 0.02, "weight_column": "weight", "costs": costs}
    result = run("fit", request(columns, criterion=criterion, **options))
    q = row_probabilities(result["rule"], columns)
    y, w = np.array(columns["label"]), np.array(columns["weight"])
    loss = np.average(1.5 * q * (1 - y) + 2 * (1 - q) * y, weights=w)
    assert result["expected_loss"] == pytest.approx(loss)
    assert result["cost_of_fairness"] == pytest.approx(loss - result["unconstrained_loss"])
    assert result["randomized_share"] == pytest.approx(np.average((q > 0) & (q < 1), weights=w))
    assert result["gap"] <= 0.02 + 1e-9
    for entry in result["groups"]:
        own = w * (np.array(columns["group"]) == entry["group"]["group"])
        tpr = np.average(q, weights=own * y)
        assert entry["after"]["true_positive_rate"]["value"] == pytest.approx(tpr)
        assert entry["point"]["true_positive_rate"] == pytest.approx(tpr)
        assert entry["after"]["precision"]["value"] == pytest.approx(np.average(y, weights=own * q))
        assert (entry["before"] is None) == (threshold is None)


def test_rates_before_are_the_audits(run):
    body = request(threshold=0.85)
    fit, audit = run("fit", body), run("audit", body)
    assert [g["before"] for g in fit["groups"]] == [g["rates"] for g in audit["groups"]]
    for name, change in fit["gaps"].items():
        assert change["before"] == pytest.approx(audit["gaps"][name]["value"])
    assert [len(group["region"]) for group in fit["groups"]] == [4, 4]


@pytest.mark.parametrize("criterion", CRITERIA)
def test_weighted_rows_equal_repeated_rows(run, criterion):
    repeated = {
        name: np.repeat(cells, CONFLICTING["weight"]).tolist()
        for name, cells in CONFLICTING.items()
    }
    options = {
        "criterion": criterion,
        "tolerance": 0.7 if is_predictive(CRITERIA[criterion]) else 0,
    }
    weighted = run("fit", request(CONFLICTING, weight_column="weight", **options))
    plain = run("fit", request(repeated, **options))
    assert weighted["expected_loss"] == pytest.approx(plain["expected_loss"], abs=1e-12)


def test_the_salt_is_new_whatever_the_seed(run):
    first, second = (run("fit", request(seed=1))["rule"] for _ in range(2))
    assert first["groups"] == second["groups"]
    assert first["salt"] != second["salt"]


@pytest.mark.slow
def test_a_thousand_groups(run):
    columns = cohort(20_000)
    columns["group"] = [i % 1_000 for i in range(20_000)]
    columns["label"][:2_000] = [0] * 1_000 + [1] * 1_000
    result = run("fit", request(columns, tolerance=0.3))
    assert len(result["rule"]["groups"]) == 1_000
    assert result["gap"] <= 0.3 + 1e-9
    assert result["unconstrained_loss"] < result["expected_loss"] < result["constant_loss"]


def test_an_infeasible_fit_names_the_groups_and_a_tolerance_that_works(run):
    body = request(CONFLICTING, weight_column="weight", criterion="predictive_parity")
    # Precision is at most 0.3 in one group, and at least the base rate 0.8 in the other.
    with pytest.raises(Infeasible, match=r'0\.5000\d+`, .*group "a", group "b"') as raised:
        run("fit", body)
    problem = raised.value.members
    assert problem["groups"] == [{"group": "a"}, {"group": "b"}]
    result = run("fit", body | {"tolerance": problem["smallest_tolerance"]})
    assert result["gap"] == pytest.approx(0.5, abs=2e-7)


class TestAwkwardInputs:
    def test_a_group_without_positives_is_named_where_the_criterion_needs_them(self, run):
        columns = with_rows(cohort(), group=["x", "x"], label=[0, 0], score=[0, 2])
        with pytest.raises(InvalidInput, match='outcome is yes in group "x"'):
            run("fit", request(columns))
        group = run("fit", request(columns, criterion="predictive_equality"))["groups"][-1]
        assert group["after"]["true_positive_rate"]["value"] is None
        assert group["after"]["true_positive_rate"]["reason"]
        assert group["region"] is None

    def test_a_label_of_vanishing_weight_is_refused(self, run):
        columns = CONFLICTING | {"weight": [1e-20, 1, 1e-20, 1, 1, 1, 1, 1]}
        with pytest.raises(InvalidInput, match='false positive rate of group "a"'):
            run("fit", request(columns, weight_column="weight"))

    def test_a_group_of_two_is_named_only_where_it_drives_the_fit(self, run):
        columns = with_rows(cohort(), group=list("xxyy"), label=[0, 1, 0, 1], score=[2, 0, 0, 2])
        found = warnings(run("fit", request(columns)))
        assert 'without group "x". ' in found["small_group_drives_fit"]
        assert "selecting nobody" in found["no_better_than_constant"]
        found = warnings(run("fit", request(columns, criterion="demographic_parity")))
        assert "small_group_drives_fit" not in found
        assert 'group "x", group "y"' in found["small_group"]

    @pytest.mark.parametrize(("code", "factor"), [("constant_score", 0), ("reversed_score", -1)])
    def test_a_useless_score_in_one_group(self, run, code, factor):
        columns = cohort()
        male = np.array(columns["group"]) == "Male"
        columns["score"] = (np.where(male, factor, 1) * columns["score"]).tolist()
        result = run("fit", request(columns))
        assert result["gap"] < 1e-9
        assert 'group "Male"' in warnings(result)[code]
        assert "Female" not in warnings(result)[code]

    def test_opposite_errors_do_not_cancel(self, run):
        columns = {"label": [0, 1, 0, 1], "p": [0, 1, 1, 0], "group": list("aabb")}
        result = run("fit", request(columns, prediction_column="p"))
        assert result["gaps"]["equalized_odds"] == {"before": 1, "unconstrained": 0, "after": 0}
        assert result["expected_loss"] == 0
        assert 'group "b"' in warnings(result)["reversed_prediction"]

    def test_missing_values_are_refused_or_dropped(self, run):
        columns = with_rows(cohort(), group=[None, "Male"], label=[0, 1], score=[1, None])
        with pytest.raises(InvalidInput, match='"group", row 2001'):
            run("fit", request(columns))
        result = run("fit", request(columns, missing="drop"))
        assert (result["rows"], result["dropped_rows"]) == (2_000, 2)

    def test_scores_given_as_predictions(self, run):
        with pytest.raises(InvalidInput, match="score_column"):
            run("fit", request(prediction_column="score"))

    def test_labels_that_need_positive_label(self, run):
        columns = cohort()
        columns["label"] = ["good" if label else "bad" for label in columns["label"]]
        with pytest.raises(InvalidInput, match=r'"bad", "good".*positive_label'):
            run("fit", request(columns))
        named = run("fit", request(columns, positive_label="good"))
        assert named["expected_loss"] == run("fit", request())["expected_loss"]

    @pytest.mark.parametrize("criterion", ["none", "demographic_parity", "test_fairness"])
    def test_one_row(self, run, criterion):
        result = run(
            "fit", request({"label": [1], "score": [3], "group": ["a"]}, criterion=criterion)
        )
        assert result["expected_loss"] == pytest.approx(0.01 if criterion == "test_fairness" else 0)
        assert ("one_group" in warnings(result)) == (criterion != "none")

    def test_costs_cannot_both_be_zero(self, run):
        with pytest.raises(InvalidInput, match="at least one of the costs"):
            run("fit", request(costs={"false_positive": 0, "false_negative": 0}))


def test_a_widened_gap_is_a_warning_and_a_loose_rule_widens_none(run):
    assert "predictive parity from" in warnings(run("fit", request()))["other_gap_widened"]
    assert list(warnings(run("fit", request(tolerance=1)))) == ["uses_protected_group"]


class TestValidation:
    def test_other_rows_are_measured_under_the_stored_rule(self, run):
        other = cohort(seed=1)
        shouted = other | {"group": [f" {group.upper()}" for group in other["group"]]}
        result = run("fit", request(validation_data={"columns": shouted}))
        validation = result["validation"]
        q, y = row_probabilities(result["rule"], other), np.array(other["label"])
        loss, gap = validation["expected_loss"], validation["gap"]
        assert loss["low"] < loss["value"] == pytest.approx(np.abs(q - y).mean())
        assert result["gap"] < 1e-9
        assert gap["low"] == 0 < gap["value"] < gap["high"]

    def test_a_rule_that_fails_on_other_rows_gets_a_warning(self, run):
        other = cohort(seed=1)
        other["score"] = (other["score"] + 1.5 * (np.array(other["group"]) == "Male")).tolist()
        assert "validation_gap" in warnings(run("fit", request(validation_data={"columns": other})))

    def test_a_stranger_is_refused_and_an_absent_group_is_reported(self, run):
        other = with_rows(cohort(50), group=["x"], label=[1], score=[0])
        with pytest.raises(InvalidInput, match='group "x"'):
            run("fit", request(validation_data={"columns": other}))
        result = run(
            "fit", request(validation_data={"columns": other, "where": {"group": ["Male"]}})
        )
        assert result["validation"]["gap"]["value"] is None
        assert 'group "Female"' in warnings(result)["not_validated"]

    def test_a_holdout_is_seeded_and_not_fitted_to(self, run):
        first, again, other = (run("fit", request(holdout=0.25, seed=s)) for s in (0, 0, 1))
        assert (first["rows"], first["validation"]["rows"]) == (1_500, 500)
        assert sum(group["size"] for group in first["groups"]) == 1_500
        assert first["validation"] == again["validation"] != other["validation"]

    def test_a_holdout_divides_the_people_of_a_frequency_table(self, run):
        result = run("fit", EXAMPLE | {"holdout": 0.3})
        fitted, held = (sum(g["size"] for g in r["groups"]) for r in (result, result["validation"]))
        assert fitted + held == 715
        assert held == pytest.approx(0.3 * 715, rel=0.2)
        assert "weights_are_frequencies" in warnings(result)

    def test_a_holdout_of_nobody_is_refused(self, run):
        with pytest.raises(InvalidInput, match="sets aside none"):
            run("fit", request(holdout=1e-9))


class TestFrontier:
    @pytest.mark.parametrize("criterion", ["equalized_odds", "test_fairness"])
    def test_its_points_are_the_fits(self, run, criterion):
        body = request(criterion=criterion, holdout=0.3)
        result = run("frontier", body | {"tolerances": [0.05, 0, 1, 0.05]})
        assert [point["tolerance"] for point in result["points"]] == [0.05, 0, 1, 0.05]
        for point in result["points"][:2]:
            fit = run("fit", body | {"tolerance": point["tolerance"]})
            assert point["expected_loss"] == fit["expected_loss"]
            assert point["validation_gap"] == fit["validation"]["gap"]
        assert result["points"][2]["expected_loss"] == pytest.approx(result["unconstrained_loss"])

    def test_tolerances_without_a_rule_are_null(self, run):
        body = request(CONFLICTING, weight_column="weight", criterion="predictive_parity")
        result = run("frontier", body | {"tolerances": [0, 0.2, 0.6]})
        assert [point["expected_loss"] is None for point in result["points"]] == [True, True, False]
        assert result["smallest_tolerance"] == pytest.approx(0.5, abs=2e-7)
        assert "infeasible_tolerance" in warnings(result)
        with pytest.raises(Infeasible):
            run("frontier", body | {"tolerances": [0, 0.2]})


def test_a_frontier_takes_a_fits_request(run):
    for fields, expected in (({}, [0.3]), ({"tolerances": [0, 0.1]}, [0, 0.1])):
        points = run("frontier", request(tolerance=0.3, **fields))["points"]
        assert [point["tolerance"] for point in points] == expected
