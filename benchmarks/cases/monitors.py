"""Events sent to a monitor on PostgreSQL, as its history grows."""

from collections.abc import Iterator
from statistics import median

import numpy as np
import orjson
import sqlalchemy as sa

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
# Ids that are spread over the whole range of the random ones.
_FILL = sa.text(
    'INSERT INTO monitor_events (id, key, number, "group", cell, recorded_at) '
    "SELECT :id, lpad(to_hex(n * :step), 16, '0')::bytea, n, 0, 0, extract(epoch FROM now()) "
    "FROM generate_series(1, :rows) AS n"
)


class Sender:
    """Eight groups that are treated alike, with random ids, which an index finds hardest."""

    def __init__(self, api: Api, database: postgres.Scratch) -> None:
        self._client, self._database, self._rng = api.client, database, np.random.default_rng(0)
        self._id, self.sent = read(api.client.post(PATH, json=MONITOR))["id"], 0
        self.url = f"{PATH}/{self._id}"

    def send(self, size: int) -> float:
        columns = {
            "id": [f"{k:016x}" for k in self._rng.integers(2**63, size=size).tolist()],
            "group": self._rng.choice(list("abcdefgh"), size).tolist(),
            "approved": self._rng.integers(2, size=size).tolist(),
        }
        body = orjson.dumps({"data": {"columns": columns}, "id_column": "id"})
        self.sent += size
        return timed(lambda: read(self._client.post(f"{self.url}/events", content=body))).seconds

    def fill(self, stored: int) -> None:
        """Grow the history as calls of `FILLING_BATCH` would, in a fraction of their time.

        Each call adds one stretch to the test whatever its size, so small ones stand in for them.
        The other events go straight into their table.
        """
        for _ in range((stored - self.sent) // FILLING_BATCH):
            self.send(BATCH)
        rows = stored - self.sent
        fill = _FILL.bindparams(id=self._id, step=2**63 // (rows + 1), rows=rows)
        self._database.execute(fill, sa.text("VACUUM ANALYZE monitor_events"))


def events(bench: Bench) -> Iterator[Finding]:
    """Batches of 1,000 events from one sender, at 100,000 and at 10M stored events."""
    if bench.postgres is None:
        raise Skipped("it needs a PostgreSQL server: give --postgres or BENCH_POSTGRES_URL")
    sizes, count = [bench.scaled(100_000), bench.scaled(10_000_000)], bench.scaled(50, least=5)
    with (
        postgres.scratch(bench.postgres) as database,
        bench.serve(workers=0, url=database.url("api")) as api,
    ):
        sender = Sender(api, database)
        sender.send(sizes[0])
        early = [sender.send(BATCH) for _ in range(count)]
        sender.fill(sizes[1])
        late = [sender.send(BATCH) for _ in range(count)]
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
