"""Workers on PostgreSQL: what a second one gains, and what the database pays."""

import time
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks import load, postgres
from benchmarks.cases.latency import TINY_JOB, cpu_bound_job
from benchmarks.cases.selection import EVALUATIONS
from benchmarks.harness import Api, Bench, Json
from benchmarks.report import Finding, Skipped, close, duration, faster
from benchmarks.timing import Timed, timed


class Work(NamedTuple):
    """What the database does, per second or per job."""

    transactions: float
    rows_written: float
    seconds: float


def workers(bench: Bench) -> Iterator[Finding]:
    """One worker against two on PostgreSQL, and the database's cost per job."""
    if bench.postgres is None:
        raise Skipped("it needs a PostgreSQL server: give --postgres or BENCH_POSTGRES_URL")
    count = 2 * bench.scaled(4, least=2)
    with (
        postgres.scratch(bench.postgres) as database,
        bench.serve(workers=0, url=database.url("api")) as api,
        bench.start("worker", database.url("worker"), 1),
    ):
        path, request = cpu_bound_job(api)
        alone, together = [], []
        # The sides take turns, so that drift in the machine's speed falls on both.
        for _ in range(bench.repeats):
            alone.append(_batch(api, path, request, count))
            with bench.start("worker", database.url("worker"), 1):
                together.append(_batch(api, path, request, count))
        yield faster(
            f"{count} CPU-bound jobs on two workers, PostgreSQL "
            f"{database.setting('server_version').split()[0]}",
            median(batch.seconds for batch in together),
            "one worker",
            median(batch.seconds for batch in alone),
            target=1.7,
            check=close("every job's losses", together[-1].answer, alone[-1].answer, 0),
        )
        with bench.start("worker", database.url("worker"), 1):
            yield from _database_cost(bench, api, database)


def _batch(api: Api, path: str, request: Json, count: int) -> Timed[list[list[float]]]:
    """From the first submission to the last result."""

    def run() -> list[list[float]]:
        addresses = [api.submit(path, request | {"seed": seed}) for seed in range(count)]
        jobs = [list(api.wait(address, 60))[-1] for address in addresses]
        return [[point["expected_loss"] for point in job["result"]["points"]] for job in jobs]

    return timed(run)


def _database_cost(bench: Bench, api: Api, database: postgres.Scratch) -> Iterator[str]:
    """Tiny jobs show the queue's own cost, once what idle workers cost is taken off."""
    start = database.usage()
    time.sleep(bench.seconds(8) + 2)
    rested = database.usage()
    jobs = load.drive(
        api.service.port, [load.post(EVALUATIONS, TINY_JOB)], bench.seconds(8), connections=4
    )
    connections = database.connections("worker") / 2
    time.sleep(postgres.STATISTICS_DELAY)
    end = database.usage()

    resting = _between(start, rested) / (rested.clock - start.clock)
    extra = _between(rested, end) - resting * (end.clock - rested.clock)
    job, idle = Work(*extra / len(jobs.latencies)), Work(*resting / 2)
    spent = "executing statements" if end.cpu is None else "of CPU in the server's backends"
    yield (
        f"Over {len(jobs.latencies):,} tiny jobs ({jobs.rate:.0f} a second), each cost the "
        f"database {job.transactions:.0f} transactions, {job.rows_written:.0f} rows written and "
        f"{duration(job.seconds)} {spent}, apart from any dataset and a large result. An idle "
        f"worker costs {idle.transactions:.0f} transactions and {duration(idle.seconds)} a second. "
        f"A worker with one computing process held {connections:g} connections."
    )
    limit, left = int(database.setting("max_connections")), database.connections("api")
    yield (
        f"By extrapolation, one database core carries about {1 / job.seconds:.0f} jobs a second, "
        f"or {1 / (job.seconds + idle.seconds):.0f} such workers on jobs of one second. This "
        f"server's {limit} connections, less the API's {left}, allow "
        f"{(limit - left) / connections:.0f} of them."
    )


def _between(earlier: postgres.Usage, later: postgres.Usage) -> np.ndarray:
    def totals(usage: postgres.Usage) -> Work:
        seconds = usage.active if usage.cpu is None else usage.cpu
        return Work(usage.transactions, usage.rows_written, seconds)

    return np.subtract(totals(later), totals(earlier))
