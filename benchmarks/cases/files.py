"""What a user waits for, from a file on disk to the answer, beside pandas and a peer."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks import data
from benchmarks.cases.classifier import (
    AUDITS,
    FITS,
    PREDICTIONS,
    SCORES,
    check_loss,
    check_rates,
    check_rule,
)
from benchmarks.harness import Api, Bench, Json
from benchmarks.peers.environments import Peer
from benchmarks.report import Finding, Row, close, duration, faster, megabytes, times
from benchmarks.timing import Timed


def upload(bench: Bench) -> Iterator[Finding]:
    """An upload of 1M rows as CSV and as Parquet, beside reading the file with pandas."""
    loans, peer = _loans(bench), Peer("pandas")
    for path, words in _files(bench, loans):
        with bench.serve() as api:
            seconds, dataset = api.median(partial(api.upload_and_delete, path))
        theirs, shape = peer.run("read", bench.repeats, path=str(path))
        most = 6 if path.suffix == ".csv" else None
        yield Row(
            f"Upload of {words}",
            duration(seconds),
            close("rows and columns", [dataset["rows"], len(dataset["columns"])], shape, 0),
            against=f"{peer.title}: {duration(theirs)}",
            ratio=times(seconds / theirs),
            target=f"≤ {most}×" if most else "",
            met=seconds <= most * theirs if most else None,
        )


def audit(bench: Bench) -> Iterator[Finding]:
    """Upload plus audit of 1M rows, from CSV and from Parquet, beside pandas with aequitas."""
    peer = Peer("aequitas")
    for path, words in _files(bench, _loans(bench)):
        with bench.serve() as api:
            seconds, result = api.median(partial(_answer, api, path, AUDITS, PREDICTIONS))
        theirs, rates = peer.run("audit_file", bench.repeats, path=str(path))
        work, check = f"Upload and audit of {words}", check_rates(result, rates)
        yield faster(work, seconds, f"pandas and {peer.title}", theirs, target=None, check=check)


def fit(bench: Bench) -> Iterator[Finding]:
    """Upload plus fit to 1M scores, from CSV and from Parquet, beside pandas with error-parity."""
    loans, peer = _loans(bench), Peer("error-parity")
    for path, words in _files(bench, loans):
        with bench.serve() as api:
            seconds, result = api.median(partial(_answer, api, path, FITS, SCORES))
        theirs, found = peer.run("fit_file", bench.repeats, path=str(path))
        work = f"Upload and fit of {words}"
        check = check_loss(result, *found) & check_rule(result, data.loan_arrays(loans))
        yield faster(work, seconds, f"pandas and {peer.title}", theirs, target=1.5, check=check)


def _loans(bench: Bench) -> pl.DataFrame:
    return data.loans(bench.scaled(1_000_000, least=10_000))


def _files(bench: Bench, frame: pl.DataFrame) -> Iterator[tuple[Path, str]]:
    """The frame in each format, with a description."""
    plain = frame.with_columns(pl.col(pl.Enum).cast(pl.String))
    for name, write in (("CSV", plain.write_csv), ("Parquet", plain.write_parquet)):
        write(path := bench.folder / f"people.{name.lower()}")
        yield path, f"{frame.height:,} rows, {megabytes(path.stat().st_size)} of {name}"


def _answer(api: Api, path: Path, route: str, request: Json) -> Timed[Json]:
    sending, dataset = api.upload(path)
    computing, job = api.once(route, {"data": {"dataset_id": dataset["id"]}, **request})
    return Timed(sending + computing, job["result"])
