"""Events sent to a monitor on PostgreSQL, as its history grows."""

from collections.abc import Iterator
from statistics import median

import numpy as np
import orjson

from benchmarks import postgres
from benchmarks.harness import Api, Bench, read
from benchmarks.report import Check, Finding, Row, Skipped, duration, times
from benchmarks.timing import timed

PATH = "/v1/classifier/monitors"
MONITOR = {
    "name": "Benchmark",
    "group_columns": ["group"],
    "prediction_column": "approved",
    "label_column": "repaid",
    "limits": {"min_impact_ratio": 0.8, "max_gap": {"equalized_odds": 0.05}},
}
BATCH, FILLING_BATCH, RATE = 1_000, 100_000, 20_000


class Sender:
    """Eight groups that are treated alike, with random ids, which an index finds hardest."""

    def __init__(self, api: Api) -> None:
        self._client, self._rng, self.sent = api.client, np.random.default_rng(0), 0
        self.url = f"{PATH}/{read(api.client.post(PATH, json=MONITOR))['id']}"

    def send(self, size: int) -> float:
        columns = {
            "id": [f"{k:016x}" for k in self._rng.integers(2**63, size=size).tolist()],
            "group": self._rng.choice(list("abcdefgh"), size).tolist(),
            "approved": self._rng.integers(2, size=size).tolist(),
        }
        body = orjson.dumps({"data": {"columns": columns}, "id_column": "id"})
        self.sent += size
        return timed(lambda: read(self._client.post(f"{self.url}/events", content=body))).seconds

    def calls_at(self, stored: int, count: int) -> list[float]:
        while self.sent < stored:
            self.send(min(FILLING_BATCH, stored - self.sent))
        return [self.send(BATCH) for _ in range(count)]


def events(bench: Bench) -> Iterator[Finding]:
    """Batches of 1,000 events from one sender, at 100,000 and at 10M stored events."""
    if bench.postgres is None:
        raise Skipped("it needs a PostgreSQL server: give --postgres or BENCH_POSTGRES_URL")
    sizes, count = [bench.scaled(100_000), bench.scaled(10_000_000)], bench.scaled(50, least=5)
    with (
        postgres.scratch(bench.postgres) as database,
        bench.serve(workers=0, url=database.url("api")) as api,
    ):
        sender = Sender(api)
        early, late = (sender.calls_at(size, count) for size in sizes)
        seconds, monitor = timed(lambda: read(api.client.get(sender.url)))
    counted = monitor["events"] == sender.sent == sum(each["size"] for each in monitor["groups"])
    check = Check(counted and monitor["status"] == "watching", "all counted once, and no alarm")
    for size, calls in zip(sizes, (early, late), strict=True):
        rate = BATCH * len(calls) / sum(calls)
        work = f"Events in batches of {BATCH:,}, with {size:,} stored"
        yield Row(work, f"{rate:,.0f} a second", check, target=f"≥ {RATE:,}", met=rate >= RATE)
    yield Row(
        f"One such call, with {sizes[1]:,} stored",
        duration(median(late)),
        check,
        against=f"with {sizes[0]:,}: {duration(median(early))}",
        ratio=times(median(late) / median(early)),
        target="≤ 2×",
        met=median(late) <= 2 * median(early),
    )
    yield f"Reading the monitor then took {duration(seconds)}."
