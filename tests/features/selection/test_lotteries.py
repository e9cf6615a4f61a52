"""Lotteries as jobs, and the draws that the public can check."""

import hashlib
from collections import Counter

import numpy as np
import pytest

from app.core.errors import InvalidInput
from app.core.selection.public_draw import TicketList
from app.features.selection.lottery import KIND

PANEL = KIND.example
POOL = {name: PANEL[name] for name in ("data", "id_column")}


def chances(result):
    return {row["id"]: row["probability"] for row in result["candidates"]}


def test_four_women_and_two_men_for_one_seat_each(run):
    result = run("lottery", PANEL)
    assert list(chances(result).values()) == [0.25] * 4 + [0.5] * 2
    assert (result["min_probability"], result["min_probability_bound"]) == (0.25, 0.25)
    for entry in result["policy"]["sets"]:
        assert sorted(id_ in "EF" for id_ in entry["members"]) == [False, True]
    assert [row["binding"] for row in result["limits"]] == [None, "max", "min"]
    assert result["warnings"] == []


def test_someone_who_is_in_no_valid_set_is_named_and_the_rest_share_the_places(run):
    data = {"columns": {"id": list("ABCD"), "fee": [1, 9, 1, 1]}}
    constraints = {"size": {"min": 2, "max": 2}, "budget": {"column": "fee", "max": 9.5}}
    result = run("lottery", {"data": data, "id_column": "id", "constraints": constraints})
    assert list(chances(result).values()) == pytest.approx([2 / 3, 0, 2 / 3, 2 / 3])
    assert (result["impossible"], result["min_probability"]) == (["B"], 0)
    (warning,) = result["warnings"]
    assert '"B" is ruled out because the number selected must be exactly 2' in warning["message"]


def test_a_lottery_needs_a_size(run):
    with pytest.raises(InvalidInput, match=r"needs a maximum in `size`"):
        run("lottery", PANEL | {"constraints": {}})


def shuffled(seed):
    rng = np.random.default_rng(0)
    rows = [
        {"id": f"p{i}", "a": int(rng.integers(2)), "b": int(rng.integers(3))} for i in range(18)
    ]
    order = np.random.default_rng(seed).permutation(18)
    return {"data": {"rows": [rows[i] | {"p": i / 20} for i in order]}, "id_column": "id"}


def test_the_order_of_the_rows_changes_neither_the_lottery_nor_the_draw(run):
    limits = [{"each": "a", "min": 2}, {"each": "b", "min": 1, "max": 2}]
    outcomes = []
    for seed in (1, 2):
        found = run(
            "lottery", shuffled(seed) | {"constraints": {"size": {"max": 5}, "limits": limits}}
        )
        policies = [{"kind": "optimized", "job_id": run.job_id}, found["policy"]]
        policies.append({"kind": "distribution", "sets": found["policy"]["sets"][::-1]})
        for policy in policies:
            public = {"seed_text": "4 8 15", "commitment": found["commitment"]}
            drawn = run("draw", shuffled(seed + 5) | {"policy": policy} | public)
            assert (drawn["violations"], drawn["warnings"]) == ([], [])
            outcomes.append((drawn["commitment"], drawn["ticket"], *sorted(drawn["selected"])))
    assert len(set(outcomes)) == 1


def test_a_seed_text_also_repeats_a_draw_from_separate_chances_in_any_order(run):
    request = {"policy": {"kind": "linear", "column": "p"}, "group_columns": ["a"]}
    first, second, other = (
        run("draw", shuffled(seed) | request | {"seed_text": text})
        for seed, text in [(1, "x"), (2, "x"), (1, "y")]
    )
    assert sorted(first["selected"]) == sorted(second["selected"]) != sorted(other["selected"])
    assert [warning["code"] for warning in first["warnings"]] == ["draw_not_public"]


def test_a_draw_is_refused_if_the_lottery_is_not_the_one_published(run):
    policy = run("lottery", PANEL)["policy"]
    with pytest.raises(InvalidInput, match="not the one published"):
        run("draw", POOL | {"policy": policy, "seed_text": "1", "commitment": "0" * 64})


def test_the_specification_s_test_vector(run):
    """The text and figures are those of docs/lotteries.md."""
    text = "1125899906842624 2:Al 2:Bo\n2251799813685248 2:Al 4:Zoë\n1125899906842624 2:Bo 4:Zoë\n"
    commitment = hashlib.sha256(text.encode()).hexdigest()
    ticket = int(hashlib.sha256(f"{commitment}\n7 19 23 31 40 44".encode()).hexdigest(), 16) % 2**52
    sets = [(["Zoë", "Al"], 0.5), (["Bo", "Zoë"], 0.25), (["Bo", "Al"], 0.25)]
    policy = {"kind": "distribution", "sets": [{"members": m, "probability": p} for m, p in sets]}
    request = {"candidates": ["Al", "Bo", "Zoë"], "policy": policy, "seed_text": "7 19 23 31 40 44"}
    result = run("draw", request)
    assert (commitment[:16], ticket) == ("5049359758b52f6b", 178858092807735)
    assert (result["commitment"], result["ticket"]) == (commitment, ticket)
    assert (
        result["selected"]
        == [["Al", "Bo"], ["Al", "Zoë"], ["Al", "Zoë"], ["Bo", "Zoë"]][ticket >> 50]
    )


def test_sets_are_drawn_as_often_as_their_probabilities_say():
    tickets = TicketList([["b"], ["c"], ["a"], []], [0.1, 0.0, 0.6, 0.3])
    drawn = Counter(tickets.holder(tickets.ticket(str(k))) for k in range(10_000))
    assert drawn == pytest.approx({0: 1000, 2: 6000, 3: 3000}, abs=150)


def test_integer_seeds_draw_what_they_drew_in_the_first_release(run):
    sets = [
        {"members": [id_], "probability": p} for id_, p in zip("CAB", [0.2, 0.5, 0.3], strict=True)
    ]
    policies = [
        {"kind": "distribution", "sets": sets},
        {"kind": "linear", "probabilities": [0.5, 0.9, 0.6]},
    ]
    drawn = [
        "".join(
            run("draw", {"candidates": list("ABC"), "policy": policy, "seed": seed})["selected"]
        )
        for policy in policies
        for seed in range(5)
    ]
    assert drawn == ["A", "A", "A", "C", "B", "AB", "BC", "AB", "AB", "AC"]
