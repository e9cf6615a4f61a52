"""What the reports of selections conclude."""

import pytest

from app.catalog import job_kinds
from app.features.selection.optimization.schemas import OptimizationRequest
from app.features.selection.shared.schemas.merit import EvaluationRequest
from app.jobs.downloads import job_table
from tests.reports.cases import report


def find(kind, request, result):
    return job_kinds()[kind].find(request, result)


FOUR = {key: job_kinds()["evaluation"].example[key] for key in ("candidates", "utility")}


def test_an_evaluation_names_the_swap_that_gains(run):
    page = report(run, "evaluation", job_kinds()["evaluation"].example)
    assert "favors some candidates" in page.lead
    assert "Taking “B” in place of “C” would gain 0.5." in page.sections["finding"]
    assert {"Gain if always selected", "Adds on average", "Adds"} <= set(page.labels)
    assert ["A", "yes", "0.5", "0.08333"] in page.rows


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
    swaps = job_kinds()["evaluation"].describe(request, result).tables[0]
    assert "from a sample, typically off by 0.1" in swaps.caption
    result.stability.swap_stable = None
    assert "not settled" in find("evaluation", request, result).headline


@pytest.mark.parametrize(
    ("gap", "claim"),
    [(0, "is the best possible"), (0.1301, "at most 0.14 less than"), (None, "may exist")],
)
def test_only_a_closed_gap_makes_a_selection_the_best(run, gap, claim):
    request = OptimizationRequest(**FOUR)
    result = job_kinds()["optimization"].run(request, run.context())
    result.optimality_gap, result.upper_bound = gap, None if gap is None else 1 + gap
    assert claim in find("optimization", request, result).headline
    described = job_kinds()["optimization"].describe(request, result)
    assert "How the search went" in [chart.title for chart in described.charts]


def test_a_comparison_has_both_deviations_and_the_price_of_parity(run):
    request = job_kinds()["comparison"].example | {"true_outcome_columns": ["language", "math"]}
    page = report(run, "comparison", request)
    assert page.lead.startswith("On true outcomes")
    assert {"Gain from all swaps", "Gain from all additions", "Worth given up"} <= set(page.labels)


def test_a_leader_that_breaks_a_constraint_is_not_simply_the_best(run):
    both = {"name": "both", "policy": {"kind": "set", "members": ["A", "B"]}}
    policies = [both, {"name": "best", "family": "set"}]
    page = report(
        run, "comparison", FOUR | {"policies": policies, "constraints": {"exclude": ["A"]}}
    )
    assert page.lead.endswith("1, but it breaks a rule.")
    assert "Highest worth within the rules" in page.first_screen


def test_a_model_of_noise_is_not_said_to_predict(run):
    columns = {"x": [1, 2] * 30, "y": [1, 1, 5, 5] * 15}
    request = {"data": {"columns": columns}, "feature_columns": ["x"], "outcome_columns": ["y"]}
    assert "not shown to predict" in report(run, "outcome_model", request).lead


def test_an_optimization_recommends_nothing_that_its_constraints_forbid(run):
    page = report(run, "optimization", FOUR | {"constraints": {"exclude": ["B"]}})
    assert page.result["stability"]["worst_swaps"][0]["add"] == "B"
    assert "“B”" not in page.sections["finding"]
    assert "is the best that the rules allow" in page.lead


def test_exact_parity_that_leaves_nobody_says_why(run):
    columns = {"g": ["a"] * 109 + ["b"] * 91, "v": list(range(1, 201))}
    request = {"data": {"columns": columns}, "group_columns": ["g"]}
    request["utility"] = {"kind": "log_linear", "outcome_columns": ["v"]}
    page = report(
        run, "optimization", request | {"constraints": {"parity": 0, "size": {"max": 20}}}
    )
    assert page.lead.startswith("Nobody can be selected, because the groups' selection rates")
    assert "must be at most 20" in page.lead and "at least 200 people" in page.sections["finding"]


def scored(scores, **fields):
    columns = {"id": list("ABCDE"), "name": ["Ann", "Bo", "Cy", "Di", None], "score": scores}
    utility = {"kind": "additive", "value_column": "score"}
    return {"data": {"columns": columns}, "id_column": "id", "utility": utility, **fields}


def test_an_optimization_that_leaves_places_empty_says_so(run):
    request = scored([1.2, 0.6, 0.1, -0.3, -0.5], constraints={"size": {"max": 5}})
    assert run("optimization", request)["finding"]["headline"].endswith("leaves 2 places empty.")


def test_the_headline_says_that_a_lot_decided(run):
    finding = run("optimization", scored([9, 4, 4, 4, 1], constraints={"size": {"max": 2}}))[
        "finding"
    ]
    assert finding["headline"].endswith("a lot decided among 3 who were tied.")
    assert "the lot gave a place to 1." in " ".join(finding["notes"])


def test_names_are_carried_into_the_report_and_the_table_of_the_selected(run):
    request = scored([9, 1, 4, 1, 5], constraints={"size": {"max": 3}}, carry_columns=["name"])
    page = report(run, "optimization", request)
    assert page.result["candidates"][0]["carried"] == {"name": "Ann"}
    assert ["A (Ann), C (Cy), E"] in page.rows
    lines = job_table(run.context(), run.job_id, "csv", "selected").decode().splitlines()
    assert [line.split(",")[:2] for line in lines] == [
        ["id", "carried.name"],
        ["A", "Ann"],
        ["C", "Cy"],
        ["E", ""],
    ]


def test_a_finding_says_which_rows_where_left_out(run):
    request = scored([9, 1, 4, 1, None])
    request["data"]["where"] = {"score": {"min": 1, "max": 4}, "name": ["Bo", "Cy", "Ann"]}
    result = run("optimization", request)
    assert result["selected"] == ["B", "C"]
    assert result["finding"]["notes"][0] == (
        'This is only about the rows in which "score" is from 1 to 4 and "name" is "Bo" or "Cy" or '
        '"Ann". The other 3 of the 5 rows were left out.'
    )


def test_an_optimization_shows_how_each_constraint_is_met(run):
    table = {"rows": [{"feature": "score", "value": "1-4", "min": 1, "max": 2}]}
    rules = {"size": {"max": 2}, "quota_table": table}
    page = report(run, "optimization", scored([9, 1, 4, 1, 5], constraints=rules))
    assert page.result["selected"] == ["A", "C"]
    assert ["The number selected", "at most 2", "2", "yes"] in page.rows
    assert [row[1:] for row in page.rows if "1-4" in "".join(row)] == [["1 to 2", "1", "yes"]]
