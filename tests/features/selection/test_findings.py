"""What the reports of selections conclude."""

import pytest

from app.catalog import job_kinds
from app.features.selection.optimization.schemas import OptimizationRequest
from app.features.selection.shared.schemas.merit import EvaluationRequest
from tests.reports.cases import report


def describe(kind, request, result):
    return job_kinds()[kind].describe(request, result)


FOUR = {key: job_kinds()["evaluation"].example[key] for key in ("candidates", "utility")}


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
