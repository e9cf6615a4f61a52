"""A class in teams of five, beside CP-SAT, and a whole year's students."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from app.core.types import Ints
from benchmarks import data
from benchmarks.cases.bounds import PEER_SECONDS
from benchmarks.harness import Bench
from benchmarks.peers.environments import Peer
from benchmarks.report import Check, Finding, Row, close, duration

SUBJECTS = ["read", "write", "math"]
SIZE = 5


def hsb2(bench: Bench) -> Iterator[Finding]:
    """hsb2.csv in 40 teams under log_linear, beside CP-SAT."""
    frame = data.real("hsb2.csv")
    seconds, gap, check = _form(bench, frame)
    peer, marks = Peer("ortools"), frame[SUBJECTS].to_numpy()
    cap, teams = bench.seconds(PEER_SECONDS), len(marks) // SIZE
    theirs, split = peer.run("split", 1, marks=marks, teams=teams, cap=cap)
    reached = f"{_gap(marks, np.array(split)):.2g} below" if split else "no split"
    yield Row(
        f"{len(marks)} students in {teams} teams",
        f"{duration(seconds)}, {gap:.2g} below the bound",
        check,
        against=f"CP-SAT ({peer.title}): {duration(theirs)}, {reached}",
        target="≤ 5 s, ≤ 0.0018",
        met=seconds <= 5 and gap <= 0.0018,
    )


def many(bench: Bench) -> Iterator[Finding]:
    """2,000 students with synthetic marks in 400 teams."""
    teams, rng = bench.scaled(400, least=10), np.random.default_rng(0)
    marks = 52 + rng.normal(0, 7, (SIZE * teams, 1)) + rng.normal(0, 6, (SIZE * teams, 3))
    seconds, gap, check = _form(bench, pl.DataFrame(marks.round(1), SUBJECTS, orient="row"))
    yield Row(
        f"{len(marks):,} students in {teams} teams",
        f"{duration(seconds)}, {gap:.2g} below the bound",
        check,
        target="≤ 30 s",
        met=seconds <= 30,
    )


def _form(bench: Bench, frame: pl.DataFrame) -> tuple[float, float, Check]:
    """The time, the gap as worked out here from the teams, and whether the result agrees."""
    teams, utility = frame.height // SIZE, {"kind": "log_linear", "outcome_columns": SUBJECTS}
    with bench.serve() as api:
        request = {"data": api.stored("marks", frame), "teams": teams, "utility": utility}
        seconds, result = api.job("/v1/selection/teams", request)
    split = np.array([person["team"] - 1 for person in result["candidates"]])
    gap, equal = _gap(frame[SUBJECTS].to_numpy(), split), set(np.bincount(split)) == {SIZE}
    check = close("gap", result["optimality_gap"], gap, 1e-5) & Check(equal, f"teams of {SIZE}")
    return seconds, gap, check


def _gap(marks: Ints, split: Ints) -> float:
    """How far the teams' total is below that of teams with equal shares of every subject."""
    totals = np.array([np.bincount(split, column) for column in marks.T]).T
    return float((np.log1p(totals.mean(axis=0)) - np.log1p(totals)).sum())
