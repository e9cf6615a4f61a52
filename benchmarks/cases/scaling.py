"""What ten times the data costs in time and in memory."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks import data, memory
from benchmarks.cases.classifier import AUDITS, FITS, PREDICTIONS, SCORES, check_counts, check_rule
from benchmarks.cases.selection import EVALUATIONS, OPTIMIZATIONS, column, optimization
from benchmarks.harness import Api, Bench, Json
from benchmarks.report import Check, Finding, Row, close, duration, megabytes, times

MOST_TIME, MOST_MEMORY, MOST_BYTES, MOST_UPLOAD_BYTES = 13, 10, 2e9, 1e9


class Source(NamedTuple):
    make: Callable[[int], pl.DataFrame]
    unit: str
    smaller: int

    def frames(self, bench: Bench) -> list[pl.DataFrame]:
        rows = bench.scaled(self.smaller)
        return [self.make(rows), self.make(10 * rows)]


LOANS = Source(data.loans, "rows", 1_000_000)
CANDIDATES = Source(data.candidates, "candidates", 100_000)


class Cost(NamedTuple):
    rows: int
    seconds: float
    peak: int
    check: Check


def upload(bench: Bench) -> Iterator[Finding]:
    """Uploads of 1M and 10M rows, and of 100,000 and 1M candidates."""
    for source in (LOANS, CANDIDATES):
        with bench.serve(workers=0) as api, memory.watch(api.service) as peak:
            costs = [_upload(bench, api, frame, peak) for frame in source.frames(bench)]
            yield from _rows("CSV upload", source.unit, *costs, api, MOST_UPLOAD_BYTES)


def _upload(bench: Bench, api: Api, frame: pl.DataFrame, peak: Callable[[], int]) -> Cost:
    path = bench.folder / "upload.csv"
    frame.write_csv(path)
    seconds, dataset = api.median(lambda: api.upload_and_delete(path))
    return Cost(frame.height, seconds, peak(), close("rows", dataset["rows"], frame.height, 0))


def audit(bench: Bench) -> Iterator[Finding]:
    """Audits of 1M and 10M rows, for a yes/no prediction and for a score."""
    for work, columns in (("Audit", PREDICTIONS), ("Score audit", SCORES | {"threshold": 0.5})):
        yield from _grow(
            bench,
            work,
            LOANS,
            AUDITS,
            lambda stored, _, columns=columns: {"data": stored, **columns},
            lambda result, frame: check_counts(result, data.loan_arrays(frame)),
        )


def fit(bench: Bench) -> Iterator[Finding]:
    """Equalized-odds fits to 1M and 10M scores."""
    yield from _grow(
        bench,
        "Fit",
        LOANS,
        FITS,
        lambda stored, _: {"data": stored, **SCORES},
        lambda result, frame: check_rule(result, data.loan_arrays(frame)),
    )


def evaluation(bench: Bench) -> Iterator[Finding]:
    """Evaluations of 100,000 and 1M candidates, without stability."""

    def request(stored: Json, rows: int) -> Json:
        policy = {"kind": "linear", "column": "probability"}
        fields = {"utility": data.log_linear(rows), "policy": policy, "stability": False}
        return {"data": stored, "id_column": "id", **fields}

    yield from _grow(bench, "Evaluation", CANDIDATES, EVALUATIONS, request, _check_merit)


def optimum(bench: Bench) -> Iterator[Finding]:
    """Optimizations with parity over 100,000 and 1M candidates, without stability."""
    for family in ("set", "linear"):
        yield from _grow(
            bench,
            f"Optimization, {family}",
            CANDIDATES,
            OPTIMIZATIONS,
            lambda stored, rows, family=family: optimization(stored, rows, family),
            _check_optimum,
        )


def _check_merit(result: Json, frame: pl.DataFrame) -> Check:
    """With the others' totals fixed at their means, EMC is right to a share of order 1/N."""
    outcomes, p = frame[data.OUTCOMES].to_numpy(), frame["probability"].to_numpy()
    others = 1 + p @ outcomes - p[:, None] * outcomes
    slopes = np.log1p(outcomes / others).sum(axis=1) - data.log_linear(len(p))["cost"]
    emc = column(result, "emc")
    return close("EMC and its large-N limit", emc, (1 - p) * slopes, 20 / len(p))


def _check_optimum(result: Json, frame: pl.DataFrame) -> Check:
    p, first = column(result, "probability"), (frame["group"] == "A").to_numpy()
    disparity, gap = abs(p[first].mean() - p[~first].mean()), result["optimality_gap"]
    cost = data.log_linear(len(p))["cost"]
    # The utility of the mean totals, which a nearly integral policy all but reaches.
    utility = np.log1p(p @ frame[data.OUTCOMES].to_numpy()).sum() - cost * p.sum()
    return close("utility", result["expected_utility"], utility, 0.01 / len(p)) & Check(
        disparity <= 0.01 + 1e-9 and gap <= 1 / len(p),
        f"parity gap {disparity:.4f}, within {gap:.0e} of the bound",
    )


def _grow(
    bench: Bench,
    work: str,
    source: Source,
    path: str,
    request: Callable[..., Json],
    check: Callable[[Json, pl.DataFrame], Check],
) -> Iterator[Finding]:
    """`request(data, rows)` at both sizes, the smaller first, since a peak can only rise."""
    frames, costs = source.frames(bench), []
    with bench.serve() as api:
        stored = [api.stored(source.make.__name__, frame) for frame in frames]
        with memory.watch(api.service) as peak:
            for frame, dataset in zip(frames, stored, strict=True):
                seconds, result = api.job(path, request(dataset, frame.height))
                costs.append(Cost(frame.height, seconds, peak(), check(result, frame)))
        yield from _rows(work, source.unit, *costs, api)


def _rows(
    work: str, unit: str, small: Cost, large: Cost, api: Api, most: float = MOST_BYTES
) -> Iterator[Row]:
    """The ratio of memory is that of the computing process. The ceiling holds for the API's too."""
    work, beside = f"{work}, {large.rows:,} {unit}", f"{small.rows:,} {unit}"
    check = large.check if small.check.agrees else small.check
    slower, larger = large.seconds / small.seconds, large.peak / small.peak
    front = memory.high_water(api.service.process.pid)
    yield Row(
        f"{work}: time",
        duration(large.seconds),
        check,
        against=f"{beside}: {duration(small.seconds)}",
        ratio=times(slower),
        target=f"≤ {MOST_TIME}×",
        met=slower <= MOST_TIME,
    )
    yield Row(
        f"{work}: peak memory",
        f"{megabytes(large.peak)} (API process: {megabytes(front)})",
        Check(check.agrees, "as above"),
        against=f"{beside}: {megabytes(small.peak)}",
        ratio=times(larger),
        target=f"≤ {MOST_MEMORY}×, < {most / 1e9:g} GB",
        met=larger <= MOST_MEMORY and max(large.peak, front) < most,
    )
