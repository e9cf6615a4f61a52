"""A finding says what the result shows, and no more. The figures here are worked out by hand."""

import re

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
    assert many.lead.endswith("That is more than chance explains.")
    assert many.lead.startswith("People in the group sex “F” got the favorable prediction less")
    assert "30.0% against 60.0%, a gap of 30.0 percentage points" in many.lead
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


@pytest.mark.parametrize("kind", ["audit", "impact_ratios"])
def test_one_person_does_not_make_every_other_group_fail(run, kind):
    groups = [f"g{k}" for k in range(59) for _ in range(40)]
    columns = {"g": [*groups, "alone"], "p": [0, 1] * (len(groups) // 2) + [1]}
    request = {"data": {"columns": columns}, "group_columns": ["g"], "prediction_column": "p"}
    page = report(run, kind, request)
    assert "alone" not in page.lead
    assert re.search("(No impact ratio .*|none) is below four fifths", page.sections["finding"])


def test_a_sure_difference_in_a_tiny_group_is_not_denied(run):
    request = selection_counts((950, 950), 1000)
    for name, cell in (("sex", "X"), ("hired", 0), ("people", 9)):
        request["data"]["columns"][name].append(cell)
    page = report(run, "audit", request)
    assert "beyond chance rest on very few people" in page.lead
    assert "0.0% of 9 for sex “X”" in page.sections["finding"]


@pytest.mark.parametrize("kind", job_kinds())
def test_every_report_says_which_outcome_is_good(run, kind):
    assert "good outcome" in report(run, kind, job_kinds()[kind].example).sections["finding"]


@pytest.mark.parametrize("kind", ["audit", "impact_ratios"])
def test_where_a_yes_is_a_harm_the_other_group_is_the_one_harmed(run, kind):
    page = report(run, kind, selection_counts((300, 600), 1000) | {"favorable": "no"})
    assert "the good outcome is a prediction of no" in page.sections["finding"]
    assert ["M", "0.571"] in [[row[0], row[-1]] for row in page.rows if row]
    assert "0.571" in page.sections["finding"]


def test_a_fit_gives_the_price_of_fairness_in_mistakes(run):
    # Equal selection rates cost 20 more mistakes among the 200 people, whichever group moves.
    columns = {"g": list("aabb"), "p": [1, 0] * 2, "n": [60, 40, 40, 60]}
    request = {"data": {"columns": columns}, "group_columns": ["g"], "weight_column": "n"}
    request |= {"prediction_column": "p", "label_column": "p", "criterion": "demographic_parity"}
    for kind in ("fit", "frontier"):
        assert "costs 100 extra mistakes per 1,000 people" in report(run, kind, request).lead
    page = report(run, "fit", request | {"costs": {"false_negative": 5}})
    assert "costs 100 extra mistakes per 1,000 people" in page.lead
    assert "12 CFR 1002.6(b)(1)" in page.sections["finding"]


def test_a_rule_on_a_low_score_is_listed_by_its_thresholds(run):
    columns = {"g": ["a"] * 2, "s": [1, 2], "y": [1, 0]}
    request = {"data": {"columns": columns}, "group_columns": ["g"], "label_column": "y"}
    page = report(run, "fit", request | {"score_column": "s", "score_direction": "lower"})
    assert ["a", "Score at most 1.5", "always"] in page.rows
    assert ["a", "Score above 1.5", "never"] in page.rows


def test_an_optimization_recommends_nothing_that_its_constraints_forbid(run):
    page = report(run, "optimization", FOUR | {"constraints": {"exclude": ["B"]}})
    assert page.result["stability"]["worst_swaps"][0]["add"] == "B"
    assert "“B”" not in page.sections["finding"]
    assert "No single swap or addition that the constraints allow" in page.sections["finding"]


def test_exact_parity_that_leaves_nobody_says_why(run):
    columns = {"g": ["a"] * 109 + ["b"] * 91, "v": list(range(1, 201))}
    request = {"data": {"columns": columns}, "group_columns": ["g"]}
    request["utility"] = {"kind": "log_linear", "outcome_columns": ["v"]}
    page = report(
        run, "optimization", request | {"constraints": {"parity": 0, "size": {"max": 20}}}
    )
    assert page.lead.startswith("Nobody can be selected, because the groups' selection rates")
    assert "must be at most 20" in page.lead and "at least 200 people" in page.lead


def test_an_explanation_words_what_did_not_happen_as_such(run):
    request = job_kinds()["explanation"].example | {"constraints": {"size": {"max": 2}}}
    page = report(run, "explanation", request)
    assert "but it would be 3" in page.result["adding"]["forbidden_by"][0]["message"]
    assert "If they were selected" in page.result["summary"]
    assert "by what they would add" in page.lead


def test_a_rule_that_selects_almost_nobody_says_so(run):
    # Closing the gap leaves only the 6 in 10,000 of group a whom the tolerance allows.
    columns = {"g": list("aab"), "s": [1, 0, 0], "y": [1, 0, 0], "n": [4_000, 6_000, 50_000]}
    names = {"score_column": "s", "label_column": "y", "weight_column": "n", "group_columns": ["g"]}
    goal = {"criterion": "demographic_parity", "tolerance": 0.0006, "uses_group": False}
    page = report(run, "fit", {"data": {"columns": columns}} | names | goal)
    assert "barely better than giving everyone" in page.lead and "selects <0.1% of" in page.lead
    assert "It selects 0.01% of people" in page.sections["finding"]
    assert ["This rule", "6.7%", "0.06"] in [row[:3] for row in page.rows]
    assert "Tolerance" in page.html and "Min selection rate" not in page.html
