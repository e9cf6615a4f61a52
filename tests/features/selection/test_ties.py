"""Ties go by lot: never by the order of rows or groups, and with equal chances for equal people."""

from collections import Counter
from hashlib import sha256
from itertools import combinations

import numpy as np
import pytest

from tests.features.selection import rounds

SCORE = {"kind": "additive", "value_column": "score"}
BALANCE = {"kind": "log_linear", "outcome_columns": ["score"]}
PLACES = {"size": {"min": 20, "max": 20}}
WOMEN_FIRST = [{"id": f"p{k}", "sex": "FM"[k >= 50], "score": 7} for k in range(100)]


def pool(rows, **fields):
    return {"data": {"rows": rows}, "id_column": "id", "group_columns": ["sex"], **fields}


def by_lot(ids, seed):
    return sorted(ids, key=lambda id_: sha256(f"{seed}:{id_}".encode()).digest())


def chosen(result):
    return {row["id"] for row in result["candidates"] if row["probability"] > 0.5}


@pytest.mark.slow
@pytest.mark.parametrize("utility", [SCORE, BALANCE], ids=["additive", "log_linear"])
@pytest.mark.parametrize(
    "more",
    [{}, {"parity": 0.5}, {"quotas": [{"column": "sex", "value": "F", "min": 2}]}],
    ids=["alone", "parity", "quota"],
)
def test_equal_people_win_in_the_order_of_the_published_lot(run, utility, more):
    """The parity and the quota bind none of these lots, so they must not tilt them."""
    for seed, rows in enumerate([WOMEN_FIRST, WOMEN_FIRST[::-1]]):
        request = pool(rows, utility=utility, constraints=PLACES | more, seed=seed)
        result = run("optimization", request)
        assert set(result["selected"]) == set(by_lot([row["id"] for row in rows], seed)[:20])
        assert result["tied"] == [row["id"] for row in rows]


@pytest.mark.slow
def test_a_ranking_gives_each_of_100_equal_people_one_chance_in_five(run):
    wins = Counter()
    for seed in range(60):
        ranking = {"kind": "ranking", "column": "score", "size": 20}
        request = pool(WOMEN_FIRST, utility=SCORE, policy=ranking, seed=seed, stability=False)
        wins.update(chosen(result := run("evaluation", request)))
    assert [w["code"] for w in result["warnings"]] == ["tie"] and len(result["tied"]) == 100
    assert sum(wins[f"p{k}"] for k in range(50)) / 1200 == pytest.approx(0.5, abs=0.04)
    assert min(wins.values()) >= 3 and max(wins.values()) <= 24 and len(wins) == 100


@pytest.mark.slow
@pytest.mark.parametrize("family", ["set", "linear", "softmax", "threshold"])
def test_the_order_of_rows_and_the_names_of_groups_change_nobody_s_chance(run, family):
    rng = np.random.default_rng(0)
    rows = [
        {"id": f"p{k}", "sex": "FMM"[k % 3], "score": int(rng.integers(1, 4))} for k in range(45)
    ]
    renamed = [row | {"sex": {"F": "Z"}.get(row["sex"], "M")} for row in rows[::-1]]
    fields = {"utility": SCORE, "constraints": {"size": {"max": 9}, "parity": 0.1}}
    fields |= {"family": family, "feature_columns": ["score"] if family == "threshold" else None}
    first, second = (run("optimization", pool(each, **fields)) for each in (rows, renamed))
    chances = [{row["id"]: row["probability"] for row in r["candidates"]} for r in (first, second)]
    assert chances[0] == pytest.approx(chances[1], abs=1e-9)
    assert all(set(first[field]) == set(second[field]) for field in ("selected", "tied"))


def test_the_greedy_baseline_does_not_favor_the_first_rows(run):
    policies = [{"name": "greedy", "baseline": "greedy"}]
    fields = {"utility": SCORE, "constraints": PLACES, "policies": policies}
    first, second = (
        run("comparison", pool(rows, **fields))["policies"][0]["groups"]
        for rows in (WOMEN_FIRST, WOMEN_FIRST[::-1])
    )
    assert first == second and 4 <= first[0]["expected_selected"] <= 16


@pytest.mark.parametrize("others", [0, 30], ids=["enumerated", "searched"])
def test_a_tie_names_all_who_are_tied(run, others):
    scores = [5, 5, *[4] * 8, *[1] * others]
    rows = [{"id": f"p{k}", "sex": "FM"[k % 2], "score": s} for k, s in enumerate(scores)]
    result = run("optimization", pool(rows, utility=SCORE, constraints={"size": {"max": 4}}))
    assert result["tied"] == [f"p{k}" for k in range(2, 10)]
    (message,) = [each["message"] for each in result["warnings"] if each["code"] == "tie"]
    assert all(f'"{id_}"' in message for id_ in result["tied"])


def test_equal_people_whom_a_quota_keeps_apart_are_not_tied(run):
    scores = [9] * 10 + [4] * 2 + [4] * 10 + [1] * 10
    rows = [{"id": f"p{k}", "sex": "MF"[k in (10, 11)], "score": s} for k, s in enumerate(scores)]
    rules = {"size": {"max": 12}, "quotas": [{"column": "sex", "value": "F", "min": 2}]}
    result = run("optimization", pool(rows, utility=SCORE, constraints=rules))
    assert result["selected"] == [f"p{k}" for k in range(12)] and result["tied"] == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_the_tied_are_those_whom_the_best_sets_treat_differently(run, seed):
    rng = np.random.default_rng(seed)
    score, cost = rng.integers(1, 4, 10), rng.integers(1, 4, 10)
    rows = [
        {"id": str(k), "sex": "FM"[k % 2], "score": int(score[k]), "cost": int(cost[k])}
        for k in range(10)
    ]
    rules = {"size": {"max": 4}, "budget": {"column": "cost", "max": 6}}
    result = run("optimization", pool(rows, utility=SCORE, constraints=rules, seed=seed))
    sets = [set(s) for n in range(5) for s in combinations(range(10), n) if cost[[*s]].sum() <= 6]
    best = [s for s in sets if score[[*s]].sum() == max(score[[*t]].sum() for t in sets)]
    assert {int(id_) for id_ in result["selected"]} in best
    assert {int(id_) for id_ in result["tied"]} == set.union(*best) - set.intersection(*best)


def test_a_table_of_all_values_keeps_its_order_under_the_lot(run):
    values = np.random.default_rng(1).random(32)
    for seed in range(3):
        utility = {"kind": "table", "values": values.tolist()}
        result = run(
            "optimization", {"candidates": list("ABCDE"), "utility": utility, "seed": seed}
        )
        assert result["selected"] == [c for k, c in enumerate("ABCDE") if values.argmax() >> k & 1]


@pytest.mark.slow
@pytest.mark.parametrize("zeros", [1, 2, 30])
def test_no_lot_is_held_for_a_place_that_stays_empty(run, zeros):
    people = rounds.pool(id=[f"p{k}" for k in range(3 + zeros)], score=[5, 4, 3, *[0] * zeros])
    for seed in range(4):
        result = run("optimization", people | {"constraints": {"size": {"max": 4}}, "seed": seed})
        assert result["selected"] == ["p0", "p1", "p2"] and result["tied"] == []
    assert result["finding"]["headline"].endswith("it leaves 1 place empty.")
    for row in run("letters", people | rounds.after(run.job_id))["letters"][3:]:
        assert row["letter"].endswith("add nothing to those selected, so the place stayed empty.")


@pytest.mark.parametrize("least", [0, 5])
def test_a_large_pool_takes_no_more_who_add_nothing_than_it_must(run, least):
    ids = [f"p{k}" for k in range(53)]
    people = rounds.pool(id=ids, score=[5, 4, 3, *[0] * 30, *[-1] * 20])
    result = run("optimization", people | {"constraints": {"size": {"min": least, "max": 40}}})
    assert set(result["selected"]) == {*ids[:3], *by_lot(ids[3:33], 0)[: 2 if least else 0]}
    assert result["tied"] == (ids[3:33] if least else [])


@pytest.mark.parametrize("least", [0, 3])
def test_a_freed_place_goes_to_someone_who_adds_nothing_only_if_it_must_be_filled(run, least):
    people = rounds.pool(id=list("ABCDE"), score=[5, 4, 3, 0, 0])
    run("optimization", people | {"constraints": {"size": {"min": least, "max": 3}}})
    waiting = run("waiting_list", people | rounds.after(run.job_id))["waiting"]
    result = run("waiting_list", people | rounds.after(run.job_id) | {"declined": ["A"]})
    assert result["added"] == [each["id"] for each in waiting if "A" in each["next_for"]]
    assert (len(result["added"]), result["tied"]) == ((1, ["D", "E"]) if least else (0, []))


@pytest.mark.slow
@pytest.mark.parametrize("case", range(8))
def test_the_tied_are_those_whom_some_seed_selects_and_another_does_not(run, case):
    rng = np.random.default_rng(case)
    score, cost = rng.choice([0, 0, 1, 2], 6).tolist(), rng.integers(1, 3, 6).tolist()
    people = rounds.pool(id=list("ABCDEF"), sex=list("FFFMMM"), score=score, cost=cost)
    rules = [{"budget": {"column": "cost", "max": 4}}, {"parity": 0}][case % 2]
    request = people | {"group_columns": ["sex"], "constraints": rules, "stability": False}
    results = [run("optimization", request | {"seed": seed}) for seed in range(20)]
    sets = [set(result["selected"]) for result in results]
    assert all(set(r["tied"]) == set.union(*sets) - set.intersection(*sets) for r in results)
