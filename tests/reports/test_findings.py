"""A finding says what the result shows, and no more. The figures here are worked out by hand."""

import pytest

from app.reports.report import describe
from app.schemas.selection.evaluations import EvaluationRequest
from app.schemas.selection.optimizations import OptimizationRequest
from app.services.catalog import job_kinds
from tests.reports.cases import report, scored

FOUR = {key: job_kinds()["evaluation"].example[key] for key in ("candidates", "utility")}
AUDIT = job_kinds()["audit"].example


def selection_counts(selected, size):
    """Two groups of `size` people each."""
    people = [selected[0], size - selected[0], selected[1], size - selected[1]]
    columns = {"sex": ["F", "F", "M", "M"], "hired": [1, 0, 1, 0], "people": people}
    names = {"prediction_column": "hired", "weight_column": "people"}
    return {"data": {"columns": columns}, "group_columns": ["sex"]} | names


def test_the_same_rates_show_a_difference_only_with_enough_people(run):
    few = report(run, "audit", selection_counts((3, 6), 10))
    assert "does not show a difference" in few.lead and "does not rule out" in few.lead
    many = report(run, "audit", selection_counts((300, 600), 1000))
    assert "by more than chance explains" in many.lead
    assert "60.0% for sex “M” against 30.0% for sex “F”, or 30.0" in many.sections["finding"]
    assert ["F", "1,000", "300", "30.0%", "0.500"] in many.rows


@pytest.mark.parametrize(("groups", "charts"), [("ab", 2), ("abcde", 3)])
def test_a_score_audit_has_curves_together_or_one_per_group(run, groups, charts):
    page = report(run, "audit", scored(list(groups)) | {"label_column": "label"})
    assert "audits no decisions" in page.sections["finding"]
    assert {*groups, "True positive rate", "Outcome was yes", "Equalized odds"} <= set(page.labels)
    assert len(page.titles) == charts


@pytest.mark.parametrize(
    ("selected", "finding", "ratio"),
    [(39_999, "In 1 of 2 categories", "0.799"), (40_000, "No category's", "0.800")],
)
def test_four_fifths_is_a_screen_that_rounding_does_not_move(run, selected, finding, ratio):
    page = report(run, "impact_ratios", selection_counts((selected, 50_000), 100_000))
    assert page.lead.startswith(finding)
    assert f"The lowest impact ratio is {ratio}" in page.sections["finding"]
    assert "not a legal finding" in page.sections["finding"]


def test_a_fit_speaks_of_the_fitted_rows_and_keeps_its_salt(run):
    page = report(run, "fit", AUDIT)
    # True positive rates of 210/300 and 265/300, and 235 mistakes among 1,000 people.
    assert page.lead.startswith("On the rows it was fitted to")
    assert "from 18.3 to 0.0 percentage points" in page.lead and "from 23.5%" in page.lead
    assert "not been tested on other rows" in page.sections["finding"]
    assert {"Reachable", "Chosen", "Predicted no"} <= set(page.labels)
    assert page.result["rule"]["salt"] not in page.html


def test_a_fit_lists_its_thresholds_in_full_and_reports_its_validation(run):
    columns = {"g": ["a", "a", "b", "b"], "s": [0, 0.123456789, 5, 7], "y": [0, 1, 0, 1]}
    request = {"group_columns": ["g"], "score_column": "s", "label_column": "y"}
    other = {name: cells * 50 for name, cells in (columns | {"y": [0, 1, 1, 0]}).items()}
    data = {"data": {"columns": columns}, "validation_data": {"columns": other}}
    page = report(run, "fit", request | data)
    cut = page.result["rule"]["groups"][0]["steps"][1]["at_least"]
    assert ["a", f"Score below {cut}", "never"] in page.rows
    assert ["a", f"Score at least {cut}", "always"] in page.rows
    assert "the share of wrong decisions is 50.0%" in page.sections["finding"]
    assert "exceeds the tolerance by more than chance" in page.sections["finding"]


def test_a_frontier_takes_its_tightest_tolerance_in_any_order(run):
    page = report(run, "frontier", AUDIT | {"tolerances": [0.5, 0.01, 0.1]})
    assert "gap to 1 percentage points raises" in page.lead and "from 23.5%" in page.lead


def test_an_evaluation_names_the_swap_that_gains(run):
    page = report(run, "evaluation", job_kinds()["evaluation"].example)
    assert "favors some candidates" in page.lead
    assert "Taking “B” in place of “C” would gain 0.5 in" in page.sections["finding"]
    assert {"EMC", "Shapley value", "Gradient"} <= set(page.labels)
    assert ["A", "100.0%", "0.5", "0", "0.08333"] in page.rows


def test_a_stable_selection_still_shows_a_member_who_harms_it(run):
    utility = {"kind": "table", "values": [0, -2]}
    request = {"candidates": ["A"], "utility": utility, "policy": {"kind": "set", "members": ["A"]}}
    page = report(run, "evaluation", request)
    assert page.lead.startswith("No single swap or addition")
    assert "Removing “A” would gain 2." in page.sections["finding"]


def test_a_sample_is_called_one(run):
    request = EvaluationRequest(**job_kinds()["evaluation"].example)
    result = job_kinds()["evaluation"].run(request, run.context())
    result.stability.swap_deviation_error = 0.1
    assert "sampled, standard error 0.1" in describe("evaluation", request, result).details[0]
    result.stability.swap_stable = None
    assert "not settled" in describe("evaluation", request, result).finding


@pytest.mark.parametrize(
    ("gap", "claim"),
    [(0, "has the highest utility"), (0.1301, "is within 0.14 of"), (None, "may exist")],
)
def test_only_a_closed_gap_makes_a_selection_the_best(run, gap, claim):
    request = OptimizationRequest(**FOUR)
    result = job_kinds()["optimization"].run(request, run.context())
    result.optimality_gap, result.upper_bound = gap, None if gap is None else 1 + gap
    described = describe("optimization", request, result)
    assert claim in described.finding
    assert "The optimizer's trace" in [chart.title for chart in described.charts]


def test_a_draw_says_who_chose_its_seed(run):
    request = job_kinds()["draw"].example
    assert "nobody could foresee" in report(run, "draw", request).sections["finding"]
    assert "Whoever chose it" in report(run, "draw", request | {"seed": 1}).sections["finding"]


def test_an_explanation_says_what_forbids_a_gain(run):
    page = report(run, "explanation", job_kinds()["explanation"].example)
    assert "“B” is not selected" in page.lead
    assert "would gain 0.5. The constraints forbid it" in page.sections["finding"]


def test_a_comparison_has_both_deviations_and_the_price_of_parity(run):
    request = job_kinds()["comparison"].example | {"true_outcome_columns": ["language", "math"]}
    page = report(run, "comparison", request)
    assert page.lead.startswith("On true outcomes")
    assert {"Swap deviation", "Local deviation", "Utility given up"} <= set(page.labels)


def test_a_leader_that_breaks_a_constraint_is_not_simply_the_best(run):
    both = {"name": "both", "policy": {"kind": "set", "members": ["A", "B"]}}
    policies = [both, {"name": "best", "family": "set"}]
    page = report(
        run, "comparison", FOUR | {"policies": policies, "constraints": {"exclude": ["A"]}}
    )
    assert page.lead.endswith("1, but “both” breaks a constraint.")


def test_a_model_of_noise_is_not_said_to_predict(run):
    columns = {"x": [1, 2] * 30, "y": [1, 1, 5, 5] * 15}
    request = {"data": {"columns": columns}, "feature_columns": ["x"], "outcome_columns": ["y"]}
    assert "not shown to predict" in report(run, "outcome_model", request).lead
