"""What a user of the Python client waits for: a private service, and the answer about a frame."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl

import evenhand
from benchmarks import data
from benchmarks.cases.classifier import PREDICTIONS, check_rates
from benchmarks.harness import Api, Bench, Json, read
from benchmarks.peers.environments import Peer
from benchmarks.report import Check, Finding, Row, duration, times
from benchmarks.timing import Timed, median_of, timed

MOST_TIMES_AEQUITAS = 2


def audit(bench: Bench) -> Iterator[Finding]:
    """The client's audit of a data frame of 1M rows, sending included, beside aequitas."""
    loans = data.loans_with_features(bench.scaled(1_000_000, least=10_000))
    # The types that reading a CSV gives: text, and integers of 64 bits.
    plain = loans.cast({pl.Enum: pl.String, pl.Int8: pl.Int64})
    peer = Peer("aequitas")
    theirs, rates = peer.run("audit", bench.repeats, **data.loan_arrays(loans[:, :4]))
    with bench.serve() as api:
        for library, frame in (("pandas", plain.to_pandas()), ("polars", plain)):
            seconds, result = api.median(
                partial(answer, api, evenhand.Client.audit, frame, PREDICTIONS)
            )
            yield Row(
                f"Audit of a {library} frame, {loans.height:,} rows, {loans.width} columns",
                duration(seconds),
                check_rates(result, rates),
                against=f"{peer.title}: {duration(theirs)}",
                ratio=times(seconds / theirs),
                target=f"≤ {MOST_TIMES_AEQUITAS}×",
                met=seconds <= MOST_TIMES_AEQUITAS * theirs,
            )


def answer(api: Api, method: Callable[..., Any], source: object, request: Json) -> Timed[Json]:
    """With a new client, and on a service that keeps nothing of the data from an earlier run."""
    with evenhand.connect(api.service.url) as client:
        seconds, result = timed(lambda: method(client, source, **request))
    for dataset in read(api.client.get("/v1/datasets"))["items"]:
        if dataset["id"] not in api.stored_ids:
            api.client.delete(f"/v1/datasets/{dataset['id']}").raise_for_status()
    return Timed(seconds, result.to_dict())


def start(bench: Bench) -> Iterator[Finding]:
    """`evenhand.connect()` with no service running, until its private one answers."""
    os.environ.pop("EVENHAND_URL", None)

    def once() -> Timed[int]:
        seconds, client = timed(evenhand.connect)
        with client:
            return Timed(seconds, client.audit(data.loans(10_000), **PREDICTIONS).rows)

    seconds, rows = median_of(once, bench.repeats)
    yield Row("Start of a private service", duration(seconds), Check(rows == 10_000, "it audits"))
