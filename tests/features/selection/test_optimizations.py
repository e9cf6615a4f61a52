"""Optimizations as jobs: published optima, awkward inputs, and what the result promises."""

from pathlib import Path

import pytest

from app.catalog import job_kinds
from app.core.errors import Infeasible, InvalidInput
from app.features.selection.shared.examples import FOUR_PEOPLE

APPLICANTS = Path(__file__).parents[3] / "app" / "examples" / "applicants.csv"
FAMILIES = ["set", "linear", "softmax", "threshold"]


@pytest.fixture(scope="module")
def applicants(run):
    return {
        "data": run.upload(APPLICANTS),
        "id_column": "id",
        "group_columns": ["gender"],
        "utility": {"kind": "log_linear", "outcome_columns": ["math", "language"], "cost": 0.1},
    }


def family(name):
    features = {"feature_columns": ["math", "language", "stipend"]} if name == "threshold" else {}
    return {"family": name, **features}


def additive(values, **columns):
    return {
        "data": {"columns": {"value": values, **columns}},
        "utility": {"kind": "additive", "value_column": "value"},
    }


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize("name", FAMILIES[:3])
def test_the_slides_four_people_give_a_and_b(run, name):
    result = run("optimization", {**FOUR_PEOPLE, "family": name})
    assert result["selected"] == ["A", "B"]
    assert result["expected_utility"] == result["upper_bound"] == pytest.approx(1)
    assert result["converged"]
    assert result["stability"]["swap_stable"]
    assert result["warnings"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("constraints", "bound"),
    [
        ({}, 21.6774915),
        ({"parity": 0}, 21.6772228),
        ({"size": {"max": 20}}, 20.5748008),
        ({"parity": 0, "size": {"max": 20}}, 20.5704624),
    ],
)
def test_hsb2_comes_within_a_thousandth_of_its_jensen_bound(run, shared_data, constraints, bound):
    """The bounds were computed separately, by cutting planes."""
    outcomes = ["math", "science", "socst"]
    request = {
        "data": run.upload(shared_data("hsb2.csv")),
        "group_columns": ["female"],
        "utility": {"kind": "log_linear", "outcome_columns": outcomes, "cost": 0.05},
        "family": "linear",
        "constraints": constraints,
    }
    result = run("optimization", request)
    assert result["upper_bound"] == pytest.approx(bound, abs=1e-6)
    assert 0 <= result["optimality_gap"] < 1e-3
    assert result["converged"]


@pytest.mark.slow
@pytest.mark.parametrize(("constraints", "bound"), [({}, 42.9700265), ({"parity": 0}, 42.9538820)])
def test_ufrgs_reaches_its_jensen_bound(run, shared_data, constraints, bound):
    outcomes = ["math", "physics", "chemistry"]
    request = {
        "data": run.upload(shared_data("ufrgs.csv")),
        "group_columns": ["sex"],
        "utility": {"kind": "log_linear", "outcome_columns": outcomes, "cost": 0.0005},
        "family": "linear",
        "constraints": constraints,
        "stability": False,
    }
    result = run("optimization", request)
    assert result["expected_utility"] == pytest.approx(bound, abs=1e-6)
    assert result["upper_bound"] == pytest.approx(bound, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_the_policy_repeats_and_can_be_sent_back(run, applicants, name):
    constraints = {
        "parity": 0.04,
        "size": {"max": 12},
        "budget": {"column": "stipend", "max": 6000},
    }
    request = {**applicants, **family(name), "constraints": constraints}
    result = run("optimization", request)
    assert run("optimization", request) == result
    for policy in ({"kind": "optimized", "job_id": run.job_id}, result["policy"]):
        evaluation = run("evaluation", {**applicants, "policy": policy})
        assert evaluation["candidates"] == result["candidates"]
    assert result["parity_gap"] <= 0.04 + 1e-9
    assert result["expected_size"] <= 12 + 1e-8
    assert result["trace"][-1]["expected_utility"] == pytest.approx(result["expected_utility"])
    assert result["iterations"] == len(result["trace"]) - 1
    drawn = run(
        "evaluation", {**applicants, "policy": {"kind": "set", "members": result["selected"]}}
    )
    assert drawn["expected_utility"] == pytest.approx(result["selected_utility"])


@pytest.mark.parametrize("name", FAMILIES[:3])
def test_five_identical_candidates_for_three_places_are_a_tie(run, name):
    request = {**additive([2] * 5), "family": name, "constraints": {"size": {"max": 3}}}
    result = run("optimization", request)
    assert len(set(result["selected"])) == 3
    assert codes(result) == ["tie"]


def test_a_tie_is_noticed_beyond_enumeration_and_only_at_the_cut(run):
    values = [*range(1, 300), 250]
    tied, clear = (
        run("optimization", {**additive(values), "constraints": {"size": {"max": places}}})
        for places in (50, 51)
    )
    assert '"250", "300"' in tied["warnings"][0]["message"]
    assert clear["warnings"] == []


def test_a_budget_is_money_and_not_a_count(run):
    request = additive([9, 8, 7, 6, 5, 4, 3, 2, 1, 0.5], price=[4000, 2600, 2400, *[1900] * 7])
    request["constraints"] = {"budget": {"column": "price", "max": 5000}}
    assert run("optimization", request)["selected"] == ["2", "3"]


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_quotas_that_cannot_all_hold_are_named_and_the_rest_is_not(run, applicants, name):
    quotas = [
        {"column": "region", "value": "north", "min": 6},
        {"column": "gender", "value": "f", "max": 9},
        {"column": "region", "value": "south", "min": 6},
    ]
    constraints = {"parity": 0.5, "size": {"max": 10}, "quotas": quotas}
    with pytest.raises(Infeasible, match='with region "south" must be at least 6') as raised:
        run("optimization", {**applicants, **family(name), "constraints": constraints})
    assert raised.value.members["conflict"] == ["size", "quotas/0", "quotas/2"]


def test_one_person_both_included_and_excluded_is_a_conflict(run):
    with pytest.raises(Infeasible) as raised:
        run("optimization", {**FOUR_PEOPLE, "constraints": {"include": ["A"], "exclude": ["A"]}})
    assert raised.value.members["conflict"] == ["include", "exclude"]


def test_exact_parity_among_whole_people_points_to_the_linear_family(run):
    request = additive([5, 4, -9, -9, -9, 5, -9, -9], team=["a"] * 5 + ["b"] * 3)
    request |= {"group_columns": ["team"], "constraints": {"parity": 0}}
    result = run("optimization", request)
    assert result["selected"] == []
    assert codes(result) == ["nobody_selected", "parity_needs_lottery"]


def test_the_time_limit_gives_the_best_so_far_with_its_gap(run, applicants):
    request = {**applicants, "constraints": {"budget": {"column": "stipend", "max": 3000}}}
    best, hurried = (run("optimization", {**request, "time_limit": t}) for t in (60, 1e-9))
    assert "time_limit" in codes(hurried)
    assert not hurried["converged"]
    assert hurried["expected_utility"] <= best["expected_utility"] <= hurried["upper_bound"]


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES[:3])
def test_offset_zero_works_where_the_answer_is_finite(run, applicants, name):
    utility = {**applicants["utility"], "offset": 0}
    request = {**applicants, "utility": utility, "family": name, "constraints": {"parity": 0.02}}
    assert run("optimization", request)["optimality_gap"] < 1e-2


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"constraints": {"include": ["A01", "nobody"]}}, "/constraints/include/1"),
        ({"constraints": {"parity": 0.1}, "group_columns": []}, "/constraints/parity"),
        (
            {"constraints": {"quotas": [{"column": "region", "value": "moon", "min": 1}]}},
            "/constraints/quotas/0/value",
        ),
        ({"constraints": {"budget": {"column": "region", "max": 1}}}, "/constraints/budget/column"),
        ({"family": "threshold", "feature_columns": ["math", "gender"]}, "/feature_columns/1"),
    ],
)
def test_a_fault_in_the_request_is_pointed_at(run, applicants, change, pointer):
    with pytest.raises(InvalidInput) as raised:
        run("optimization", {**applicants, **change})
    assert raised.value.pointer == pointer


@pytest.mark.parametrize(
    "change",
    [
        {"family": "threshold"},
        {"family": "linear", "feature_columns": ["math"]},
        {**family("threshold"), "constraints": {"include": ["A01"]}},
    ],
)
def test_options_that_do_not_fit_the_family_are_refused(run, applicants, change):
    with pytest.raises(InvalidInput, match="a formula"):
        run("optimization", {**applicants, **change})


def test_someone_both_included_and_excluded_is_named(run):
    request = job_kinds()["optimization"].example
    constraints = {"include": ["A", "B"], "exclude": ["B"]}
    with pytest.raises(Infeasible, match='`include` and `exclude` name "B"'):
        run("optimization", request | {"constraints": constraints})
