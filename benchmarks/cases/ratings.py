"""Merit from the reviews of a national competition, and a lottery that allows for its errors."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks import memory
from benchmarks.cases.committees import assembly, valid_sets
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


def lottery(bench: Bench) -> Iterator[Finding]:
    """Each quota is a share of the places, rounded down and up, which the pool is far from."""
    people, places = bench.scaled(1_000, least=200), bench.scaled(100, least=20)
    pool, every = assembly(people, places)
    frame = pl.DataFrame({f"a{a}": column for a, column in enumerate(pool.T)}).with_columns(
        merit=np.random.default_rng(0).normal(5, 1, people), error=0.35
    )
    with bench.serve() as api:
        # Seven attributes are no quicker in a smaller pool.
        for attributes in (3, 7) if bench.scale == 1 else (3,):
            quotas = every[every[:, 0] < attributes]
            bounds = [
                {"column": f"a{a}", "value": v, "min": low, "max": high}
                for a, v, low, high in quotas.tolist()
            ]
            request = {
                "data": api.stored("merits", frame.with_row_index("id")),
                "id_column": "id",
                "merit": {"column": "merit", "error_column": "error"},
                "constraints": {"size": {"min": places, "max": places}, "quotas": bounds},
            }
            seconds, result = api.job("/v1/selection/lotteries", request)
            yield Row(
                f"Lottery on merit of {places} from {people:,}, {attributes} attributes",
                f"{duration(seconds)}, {result['simulations']:,} simulations",
                valid_sets(result, pool, quotas, places),
                target="≤ 30 s",
                met=seconds <= 30,
            )
