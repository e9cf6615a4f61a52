"""Merit from the reviews of a national competition, and a lottery that allows for its errors."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks import memory
from benchmarks.harness import Bench
from benchmarks.report import Check, Finding, Row, duration, megabytes
from studies.worlds.reviews import FIELDS, reviews


def ratings(bench: Bench) -> Iterator[Finding]:
    """Three reviews each, from reviewers who differ as much as the candidates."""
    people, reviewers = bench.scaled(100_000, least=2_000), bench.scaled(5_000, least=100)
    frame = pl.DataFrame(reviews(np.random.default_rng(0), candidates=people, reviewers=reviewers))
    with bench.serve() as api:
        request = FIELDS | {"data": api.stored("reviews", frame), "places": people // 10}
        with memory.watch(api.service) as peak:
            seconds, result = api.job("/v1/selection/ratings", request)
            most = peak()
    truth = dict(frame.select("id", "truth").iter_rows())
    covered = np.mean(
        [c["merit"]["low"] <= truth[c["id"]] <= c["merit"]["high"] for c in result["candidates"]]
    )
    yield Row(
        f"Merits of {people:,} candidates from {reviewers:,} reviewers",
        f"{duration(seconds)}, {megabytes(most)}",
        Check(bool(0.92 <= covered <= 0.98), f"{covered:.1%} of the intervals hold the true merit"),
        target="≤ 30 s, ≤ 1 GB",
        met=seconds <= 30 and most <= 1e9,
    )
