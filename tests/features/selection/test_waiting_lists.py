"""Waiting lists, against trying every set and every swap."""

import numpy as np
import pytest

from app.core.errors import InvalidInput
from app.core.selection import waiting_list as core
from app.features.selection.waiting_list import KIND
from tests.core.selection import brute_force as brute
from tests.core.selection.optimizers import cases
from tests.features.selection.two_quotas import QUOTA_RULES, QUOTAS

SQUAD = KIND.example
POOL = {name: SQUAD[name] for name in ("data", "id_column", "utility")}


def test_a_declined_place_goes_to_the_best_whom_the_constraints_allow(run):
    result = run("waiting_list", SQUAD)
    assert (result["selected"], result["added"], result["vacated"]) == (["A", "D"], ["D"], ["B"])
    waiting = [(each["id"], each["can_replace"]) for each in result["waiting"]]
    assert waiting == [("C", ["A"]), ("E", ["A", "D"]), ("F", ["D"])]
    assert [row["status"] for row in result["candidates"][:4]] == [
        "kept",
        "declined",
        "waiting",
        "added",
    ]


def test_nobody_loses_a_place_even_where_starting_afresh_would_be_better(run):
    data = {"columns": {"id": list("ABCD"), "votes": [10, 2, 11, 1], "cost": [7, 3, 10, 7]}}
    request = POOL | {"data": data, "utility": {"kind": "additive", "value_column": "votes"}}
    found = run(
        "optimization",
        request | {"constraints": {"budget": {"column": "cost", "max": 10}, "include": ["A"]}},
    )
    policy = {"kind": "optimized", "job_id": run.job_id}
    result = run("waiting_list", request | {"policy": policy, "declined": ["A"]})
    assert (found["selected"], result["selected"]) == (["A", "B"], ["B", "D"])
    assert [warning["code"] for warning in result["warnings"]] == ["included_declined"]


def test_without_constraints_the_places_are_those_that_were_offered(run):
    policy = {"kind": "ranking", "column": "score", "size": 2}
    result = run("waiting_list", POOL | {"policy": policy, "declined": ["A", "C"], "length": 1})
    assert (result["selected"], [each["id"] for each in result["waiting"]]) == (["B", "D"], ["E"])
    assert [w["code"] for w in result["warnings"]] == ["declined_without_offer", "size_assumed"]


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"policy": {"kind": "linear", "probabilities": 0.5}}, "/policy"),
        ({"declined": ["B", "Z"]}, "/declined/1"),
        ({"constraints": {"exclude": ["A"]}}, "/constraints/exclude"),
    ],
)
def test_bad_input_is_refused(run, change, pointer):
    with pytest.raises(InvalidInput) as caught:
        run("waiting_list", SQUAD | change)
    assert caught.value.pointer == pointer


@pytest.mark.parametrize("kind", ["additive", "pairwise", "sum"])
@pytest.mark.parametrize("seed", range(4))
def test_the_list_holds_the_best_allowed_replacements(kind, seed, monkeypatch):
    monkeypatch.setattr(core, "BLOCK_CELLS", 1)
    rng, sets = np.random.default_rng(seed), brute.all_sets(8)
    utility, table = brute.random_case(kind, 8, rng)
    constraints = cases.feasible_constraints(8, rng, limits=True)
    start = int(rng.choice(np.flatnonzero(cases.allowed(constraints, sets))))
    allowed, expected = cases.allowed(constraints.without("include"), sets), []
    for j in np.flatnonzero(~sets[start]):
        places = [i for i in np.flatnonzero(sets[start]) if allowed[start - 2**i + 2**j]]
        if places:
            adds = max(table[start - 2**i + 2**j] - table[start - 2**i] for i in places)
            expected.append((-adds, j, places))
    found = core.waiting_list(utility, constraints, sets[start], 2)
    assert [(w.candidate, w.adds, list(w.can_replace)) for w in found] == [
        (j, pytest.approx(-less), places) for less, j, places in sorted(expected)[:2]
    ]


def after(run):
    return {"policy": {"kind": "optimized", "job_id": run.job_id}}


def test_a_later_round_keeps_the_offers_rules_and_refusals_of_earlier_ones(run):
    pool = QUOTAS | {"group_columns": ["gender"]}
    run("optimization", pool | {"constraints": QUOTA_RULES})
    start = after(run)
    assert run("waiting_list", QUOTAS | start | {"declined": ["Li"]})["added"] == ["Uma"]
    backwards = {name: cells[::-1] for name, cells in QUOTAS["data"]["columns"].items()}
    more = {"data": {"columns": backwards}, "declined": ["Li", "Tom"]}
    second = run("waiting_list", QUOTAS | after(run) | more)
    assert (second["added"], second["vacated"], second["warnings"]) == (["Kay"], ["Tom"], [])
    third = run("waiting_list", QUOTAS | after(run) | {"declined": ["Oda"]})
    assert set(third["selected"]) == set(second["selected"]) - {"Oda"} | {"Ida"}
    assert len(third["groups"]) == 2
    afresh = run("waiting_list", QUOTAS | start | more | {"start_over": True})
    assert "Uma" not in afresh["selected"]


def test_a_later_round_keeps_the_first_round_s_own_rules_and_places(run):
    rules = {"constraints": {"limits": [{"each": "club", "max": 1}]}}
    run("waiting_list", SQUAD | rules)
    assert run("waiting_list", POOL | after(run) | {"declined": ["D"]})["selected"] == ["A", "E"]
    others = {"data": {"columns": {"id": ["A"], "club": ["north"], "score": [1]}}}
    with pytest.raises(InvalidInput, match="chose among other candidates"):
        run("waiting_list", POOL | after(run) | others)
