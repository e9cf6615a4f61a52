"""Applicants to programs: a national round, and a smaller one beside the package matching."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from app.core.types import Floats, Ints
from benchmarks import memory
from benchmarks.harness import Api, Bench, Json
from benchmarks.peers.environments import Peer
from benchmarks.report import Check, Finding, Row, duration, megabytes, times

PATH = "/v1/selection/assignments"
CHOICES = 10


class Admissions(NamedTuple):
    """`choices` and `scores` are (people, CHOICES)."""

    choices: Ints
    scores: Floats
    places: Ints

    def applications(self) -> pl.DataFrame:
        person, rank = np.indices(self.choices.shape).reshape(2, -1)
        columns = {"program": self.choices.ravel(), "rank": rank + 1, "score": self.scores.ravel()}
        return pl.DataFrame({"id": person, **columns, "band": person % 4})

    def programs(self) -> pl.DataFrame:
        return pl.DataFrame({"places": self.places}).with_row_index("program")


def admissions(people: int) -> Admissions:
    """Places for about four in five, in programs of log-normal appeal. No scores are equal."""
    rng, count = np.random.default_rng(0), max(people * 1_400 // 150_000, 2 * CHOICES)
    appeal = rng.lognormal(0, 1, count)
    choices = np.concatenate(
        [
            np.argsort(rng.exponential(size=(len(part), count)) / appeal)[:, :CHOICES].copy()
            for part in np.array_split(np.arange(people), 50)
        ]
    )
    scores = rng.normal(600, 80, (people, 1)) + rng.normal(0, 30, choices.shape)
    return Admissions(choices, scores, (rng.uniform(0.4, 1.2, count) * people / count).astype(int))


def _request(api: Api, world: Admissions) -> Json:
    return {
        "data": api.stored("applications", world.applications()),
        "programs": api.stored("programs", world.programs()),
        "id_column": "id",
        **{f"{name}_column": name for name in ("program", "rank", "score")},
        "group_columns": ["band"],
    }


def assignments(bench: Bench) -> Iterator[Finding]:
    """Ten choices each, with a row for each application and scores that differ by program."""
    world = admissions(people := bench.scaled(150_000))
    for reserved in 0, 0.3:
        with bench.serve() as api:
            reserves = [{"column": "band", "value": 0, "share": reserved}] * bool(reserved)
            request = _request(api, world) | {"reserves": reserves}
            with memory.watch(api.service) as peak:
                seconds, result = api.job(PATH, request)
                most = peak()
        yield Row(
            f"{people:,} applicants to {len(world.places):,} programs"
            + ", with a reserve in each" * bool(reserved),
            f"{duration(seconds)}, {megabytes(most)}",
            _follows_the_cutoffs(result, world),
            target="≤ 10 s, ≤ 1 GB",
            met=seconds <= 10 and most <= 1e9,
        )
    world, peer = admissions(people := bench.scaled(20_000)), Peer("matching")
    with bench.serve() as api:
        seconds, result = api.job(PATH, _request(api, world))
    theirs, other = peer.run("assign", 1, **world._asdict())
    same = int((_programs(result) == other).sum())
    yield Row(
        f"{people:,} applicants to {len(world.places):,} programs",
        duration(seconds),
        Check(same == people, f"{same:,} have the same program as with the peer"),
        against=f"{peer.title}: {duration(theirs)}",
        ratio=times(theirs / seconds),
        target="≥ 20×",
        met=theirs >= 20 * seconds,
    )


def _programs(result: Json) -> Ints:
    return np.array([int(row["program"] or -1) for row in result["candidates"]])


def _follows_the_cutoffs(result: Json, world: Admissions) -> Check:
    """Everyone has the best program whose cut-off they reach, and none is overfull."""
    everyone, programs = np.arange(len(world.choices)), result["programs"]
    cutoffs = [[each["cutoff"], (each["reserves"] or [each])[0]["cutoff"]] for each in programs]
    own = np.array(cutoffs, dtype=np.float64)[world.choices, 1 * (everyone % 4 == 0)[:, None]]
    reached = ~(world.scores < own)
    best = np.where(reached.any(axis=1), world.choices[everyone, reached.argmax(axis=1)], -1)
    right = int((best == _programs(result)).sum())
    fits = (np.bincount(best[best >= 0], minlength=len(programs)) <= world.places).all()
    text = f"{right:,} have the best program whose cut-off they reach"
    return Check(right == len(everyone) and bool(fits), text)
