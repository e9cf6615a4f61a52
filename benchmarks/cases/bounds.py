"""How near the best set's bound comes to its value, and proofs beside CP-SAT."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import optimize, sparse
from scipy.spatial.distance import pdist

from app.core.types import Bools, Ints
from benchmarks import data
from benchmarks.cases.selection import OPTIMIZATIONS, column
from benchmarks.harness import Api, Bench, Json
from benchmarks.peers.environments import Peer
from benchmarks.report import Check, Finding, Row, close, duration, faster
from benchmarks.timing import Timed

PEER_SECONDS = 30


def pairwise(bench: Bench) -> Iterator[Finding]:
    """The 20 of hsb2.csv's 200 whose five scores are furthest apart."""
    frame = data.real("hsb2.csv")
    scores = frame["read", "write", "math", "science", "socst"].to_numpy()
    members = frame["id"].cast(pl.String).to_numpy()[np.c_[np.triu_indices(frame.height, 1)]]
    pairs = [
        {"members": two, "value": distance}
        for two, distance in zip(members.tolist(), pdist(scores).tolist(), strict=True)
    ]
    with bench.serve() as api:
        utility = {"kind": "pairwise", "pairs": pairs}
        seconds, result = _best(api, "hsb2", frame, utility, {"size": {"max": 20}}, id_column="id")
    value, bound = result["expected_utility"], result["upper_bound"]
    yield Row(
        f"Most varied 20 of {frame.height}, hsb2.csv, {len(pairs):,} pairs",
        f"{duration(seconds)}, {value:,.1f} with a bound of {bound:,.1f}: {bound / value - 1:.2%}",
        close("value and its distances", value, pdist(scores[_chosen(result)]).sum(), 1e-12),
        target="≤ 5 s, a gap of ≤ 1%",
        met=seconds <= 5 and bound <= 1.01 * value,
    )


def coverage(bench: Bench) -> Iterator[Finding]:
    """The bound on a team that covers 0/1 skills, beside the linear relaxation."""
    rng = np.random.default_rng(6)
    with bench.serve() as api:
        for people, count, places, share in (200, 100, 8, 0.05), (500, 300, 15, 0.03):
            skills, weights = 1 * (rng.random((people, count)) < share), rng.integers(1, 10, count)
            frame = pl.DataFrame(skills, orient="row")
            utility = {"kind": "coverage", "skill_columns": frame.columns}
            utility["weights"] = weights.tolist()
            seconds, result = _best(api, "skills", frame, utility, {"size": {"max": places}})
            value, bound = result["expected_utility"], result["upper_bound"]
            relaxed = _relaxation(skills, weights, places)
            covered = skills[_chosen(result)].any(axis=0) @ weights
            yield Row(
                f"Best {places} of {people} for {count} skills",
                f"{duration(seconds)}, {value:,.0f} with a bound of {bound:,.0f}",
                close("value and the skills covered", value, covered, 1e-12),
                against=f"The linear relaxation: {relaxed:,.1f}",
                target="no looser",
                met=bound <= relaxed + 1e-6,
            )


def _relaxation(skills: Ints, weights: Ints, places: int) -> float:
    people, count = skills.shape
    rows = sparse.block_array([[-skills.T, sparse.eye_array(count)], [np.ones((1, people)), None]])
    gains, most = np.r_[np.zeros(people), weights], np.r_[np.zeros(count), places]
    return -float(optimize.linprog(-gains, rows, most, bounds=(0, 1)).fun)


class Choice(NamedTuple):
    """An additive problem in whole numbers: as a request, and as (weights, min, max) for the peer.

    The frame has the column `value`, and `group` if there is parity.
    """

    work: str
    frame: pl.DataFrame
    constraints: Json
    limits: list[tuple[pl.Expr, int, int]]


def best_set(bench: Bench) -> Iterator[Finding]:
    """Proved best sets beside CP-SAT: a knapsack, a squad, and tight parity on dropout.csv."""
    peer, found = Peer("ortools"), []
    utility = {"kind": "additive", "value_column": "value"}
    with bench.serve() as api:
        for make in _knapsack, _squad, _courses:
            _, frame, constraints, _ = choice = make()
            fields = {"group_columns": ["group"]} if "parity" in constraints else {}
            ours = _best(api, make.__name__[1:], frame, utility, constraints, **fields)
            found.append((choice, ours))
    for (work, frame, constraints, limits), (seconds, result) in found:
        parity = constraints.get("parity")
        groups = np.unique(frame["group"], return_inverse=True)[1] if parity else np.arange(0)
        rows = np.array([frame.with_columns(row=row)["row"] for row, _, _ in limits], dtype=np.intp)
        ends, values = np.array([limit[1:] for limit in limits]), frame["value"].to_numpy()
        theirs, (their_value, proved) = peer.run(
            "best",
            1 if parity else bench.repeats,
            values=values,
            rows=rows,
            ends=ends,
            groups=groups,
            one_in=round(1 / (parity or 1)),
            cap=bench.seconds(PEER_SECONDS),
        )
        chosen = _chosen(result)
        value, totals = values @ chosen, rows @ chosen
        valid = (totals == totals.clip(*ends.T)).all() and (
            not parity or np.ptp(np.bincount(groups, chosen) / np.bincount(groups)) <= parity
        )
        check = close("value and bound", result["upper_bound"], value, 1e-9) & Check(
            bool(valid and (value == their_value if proved else value >= their_value)),
            f"{value:,} against {their_value:,.0f}, which it {'proved' if proved else 'left open'}",
        )
        title = f"CP-SAT ({peer.title})" + ", stopped without a proof" * (not proved)
        yield faster(work, seconds, title, theirs, target=1, check=check)
        if parity:
            yield Row("Its proof", duration(seconds), check, target="≤ 2 s", met=seconds <= 2)


def _knapsack() -> Choice:
    """A participatory budget, in which dearer projects get more votes."""
    rng, count = np.random.default_rng(7), 500
    cost = (100 * rng.lognormal(5, 0.8, count).round()).astype(int)
    frame = pl.DataFrame(
        {
            "value": (cost**0.7 * rng.lognormal(0, 0.4, count)).astype(int),
            "cost": cost,
            "theme": rng.integers(6, size=count),
            "district": rng.integers(12, size=count),
        }
    )
    constraints = {
        "budget": {"column": "cost", "max": 1_500_000},
        "limits": [
            {"sum": "cost", "each": "theme", "max": 300_000},
            {"each": "district", "min": 8},
        ],
    }
    limits = [
        (pl.col("cost"), 0, 1_500_000),
        *((pl.col("cost") * (pl.col("theme") == k), 0, 300_000) for k in range(6)),
        *((pl.col("district") == k, 8, count) for k in range(12)),
    ]
    return Choice(f"Knapsack of {count} projects, with 18 limits", frame, constraints, limits)


def _squad() -> Choice:
    """A fantasy football squad: quotas by position, a budget, and at most three from a club."""
    rng, count, places = np.random.default_rng(8), 700, (2, 5, 5, 3)
    club, position = rng.integers(20, size=count), rng.choice(4, count, p=np.divide(places, 15))
    price = 40 + 5 * (rng.exponential(2, count) * np.linspace(1.8, 0.5, 20)[club]).astype(int)
    value = (price * rng.gamma(8, 0.2, count)).astype(int)
    frame = pl.DataFrame({"value": value, "price": price, "club": club, "position": position})
    constraints = {
        "budget": {"column": "price", "max": 1_000},
        "quotas": [
            {"column": "position", "value": k, "min": n, "max": n} for k, n in enumerate(places)
        ],
        "limits": [{"each": "club", "max": 3}],
    }
    limits = [
        (pl.col("price"), 0, 1_000),
        *((pl.col("position") == k, n, n) for k, n in enumerate(places)),
        *((pl.col("club") == k, 0, 3) for k in range(20)),
    ]
    return Choice(f"Squad of 15 from {count}, with quotas and a budget", frame, constraints, limits)


def _courses() -> Choice:
    """Admission grades in tenths. The one course of 12 students would decide every other's rate."""
    frame = data.real("dropout.csv", separator=";").filter(pl.len().over("Course") > 12)
    frame = frame.select(value=(10 * pl.col("Admission grade")).round().cast(int), group="Course")
    work = f"Best 1,000 of {frame.height:,}, parity 0.005 over 16 courses, dropout.csv"
    return Choice(work, frame, {"parity": 0.005, "size": {"max": 1_000}}, [(pl.lit(1), 0, 1_000)])


def _best(
    api: Api, name: str, frame: pl.DataFrame, utility: Json, constraints: Json, **fields: object
) -> Timed[Json]:
    request = {"data": api.stored(name, frame), "utility": utility, "constraints": constraints}
    return api.job(OPTIMIZATIONS, request | fields | {"stability": False})


def _chosen(result: Json) -> Bools:
    return column(result, "probability") > 0.5
