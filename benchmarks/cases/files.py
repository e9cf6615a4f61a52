"""What a user waits for, from a file on disk to the answer, beside pandas and a peer."""

import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import polars as pl

from benchmarks import data
from benchmarks.cases.classifier import (
    PREDICTIONS,
    SCORES,
    check_counts,
    check_loss,
    check_rates,
    check_rule,
)
from benchmarks.cases.client import answer
from benchmarks.harness import Bench, Json
from benchmarks.peers.environments import Peer, call
from benchmarks.report import Finding, Row, close, duration, faster, megabytes, times
from benchmarks.timing import Timed, timed
from evenhand import Client
from tests.service import EVENHAND

MOST_TIMES_THE_SCRIPT = 1.25


def audit(bench: Bench) -> Iterator[Finding]:
    """The client's audit of 1M rows, from CSV and from Parquet, beside pandas with aequitas."""
    people, peer = data.applications(bench.scaled(1_000_000, least=10_000)), Peer("aequitas")
    paths = [_write(bench, people, suffix) for suffix in ("csv", "parquet")]
    found = _answers(bench, Client.audit, paths, PREDICTIONS)
    for path, (seconds, result), target in zip(paths, found, (1.25, None), strict=True):
        theirs, rates = peer.run("audit_file", bench.repeats, path=str(path))
        work, check = f"Audit of {_describe(path, people)}", check_rates(result, rates)
        yield faster(work, seconds, f"pandas and {peer.title}", theirs, target=target, check=check)


def wide_audit(bench: Bench) -> Iterator[Finding]:
    """The client's audit of a CSV file of 200,000 rows and 99 columns, likewise."""
    people, peer = data.register(bench.scaled(200_000)), Peer("aequitas")
    path = _write(bench, people, "csv")
    [(seconds, result)] = _answers(bench, Client.audit, [path], PREDICTIONS)
    for usecols, target in (False, 3), (True, None):
        theirs, rates = peer.run("audit_file", bench.repeats, path=str(path), usecols=usecols)
        work, check = f"Audit of {_describe(path, people)}", check_rates(result, rates)
        title = f"pandas{' with `usecols`' * usecols} and {peer.title}"
        yield faster(work, seconds, title, theirs, target=target, check=check)


def workbook_audit(bench: Bench) -> Iterator[Finding]:
    """The client's audit of a workbook of 100,000 rows, beside only reading it with pandas."""
    people, peer = data.applications(rows := bench.scaled(100_000)), Peer("pandas")
    path = _write(bench, people, "xlsx")
    [(seconds, result)] = _answers(bench, Client.audit, [path], PREDICTIONS)
    theirs, shape = peer.run("read", bench.repeats, path=str(path))
    check = check_counts(result, data.loan_arrays(data.loans(rows)))
    check &= close("rows", result["rows"], shape[0], 0)
    work, title = f"Audit of {_describe(path, people)}", f"{peer.title}, `read_excel` alone"
    yield faster(work, seconds, title, theirs, target=5, check=check)


def fit(bench: Bench) -> Iterator[Finding]:
    """The client's fit to 1M scores, from CSV and from Parquet, beside pandas with error-parity."""
    loans, peer = data.loans(bench.scaled(1_000_000, least=10_000)), Peer("error-parity")
    paths = [_write(bench, loans.cast({pl.Enum: pl.String}), s) for s in ("csv", "parquet")]
    found = _answers(bench, Client.fit, paths, SCORES)
    for path, (seconds, result), target in zip(paths, found, (2, 1.5), strict=True):
        theirs, figures = peer.run("fit_file", bench.repeats, path=str(path))
        work = f"Upload and fit of {_describe(path, loans)}"
        check = check_loss(result, *figures) & check_rule(result, data.loan_arrays(loans))
        yield faster(work, seconds, f"pandas and {peer.title}", theirs, target=target, check=check)


def command(bench: Bench) -> Iterator[Finding]:
    """The whole process of `evenhand audit` on 2,000 rows, beside a script with fairlearn."""
    people, peer = data.applications(2_000), Peer("fairlearn")
    path = _write(bench, people, "csv")
    options = ["--group", "group", "--prediction", "prediction", "--label", "label"]
    variables = {k: v for k, v in os.environ.items() if not k.startswith("EVENHAND_")}

    def ours(*more: str) -> Timed[str]:
        return timed(lambda: call([EVENHAND, "audit", path, *options, *more], env=variables))

    theirs = partial(peer.program, "fairlearn_script", path)
    # These two runs also warm up. Then the sides take turns, so that drift falls on both.
    check = check_rates(json.loads(ours("--json").answer), json.loads(theirs().answer))
    turns = [(ours().seconds, theirs().seconds) for _ in range(bench.repeats)]
    seconds, script = map(median, zip(*turns, strict=True))
    yield Row(
        f"`evenhand audit` of {people.height:,} rows, the whole process",
        duration(seconds),
        check,
        against=f"a script with pandas and {peer.title}: {duration(script)}",
        ratio=times(seconds / script),
        target=f"≤ {MOST_TIMES_THE_SCRIPT}×",
        met=seconds <= MOST_TIMES_THE_SCRIPT * script,
    )


def _write(bench: Bench, frame: pl.DataFrame, suffix: str) -> Path:
    path = bench.folder / f"people.{suffix}"
    getattr(frame, "write_excel" if suffix == "xlsx" else f"write_{suffix}")(path)
    return path


def _describe(path: Path, frame: pl.DataFrame) -> str:
    size = megabytes(path.stat().st_size)
    return f"{path.name}, {frame.height:,} rows, {frame.width} columns, {size}"


def _answers(
    bench: Bench, method: Callable[..., Any], paths: list[Path], request: Json
) -> list[Timed[Json]]:
    with bench.serve() as api:
        return [api.median(partial(answer, api, method, path, request)) for path in paths]
