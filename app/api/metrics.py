"""Prometheus metrics: requests of this process, and the queue and monitors in the database."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from app.storage import jobs, monitors, workers
from app.storage.database import Database
from app.storage.errors import DatabaseRefused, DatabaseUnavailable
from app.storage.owned import Row

_REQUEST_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 30)
_METHODS = ("GET", "HEAD", "POST", "DELETE")


class Metrics(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._requests = Histogram(
            "evenhand_request_duration_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=_REQUEST_BUCKETS,
            registry=None,
        )
        self._series = cache(self._requests.labels)
        self._registry = CollectorRegistry()
        self._registry.register(self)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._series(method if method in _METHODS else "other", route, status).observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        (durations,) = self._requests.collect()
        yield durations
        total = CounterMetricFamily(
            "evenhand_requests", "Requests answered.", labels=["method", "route", "status"]
        )
        for sample in durations.samples:
            if sample.name.endswith("_count"):
                total.add_metric(list(sample.labels.values()), sample.value)
        yield total
        try:
            queue = [*self._queue(), *self._monitors()]
        except (DatabaseUnavailable, DatabaseRefused):
            queue = []
        yield GaugeMetricFamily("evenhand_database_up", "Whether it answered.", bool(queue))
        yield from queue

    def _monitors(self) -> Iterator[Metric]:
        with self._database.transaction() as connection:
            rows = monitors.statuses(connection)
        for family, name, column, meaning in (
            (GaugeMetricFamily, "alarm", "in_alarm", "1 while a monitor has an open alarm."),
            (CounterMetricFamily, "events", "events", "Decisions that a monitor has recorded."),
            (CounterMetricFamily, "labels", "labelled", "Labels that a monitor has recorded."),
        ):
            metric = family(f"evenhand_monitor_{name}", meaning, labels=["monitor"])
            for row in rows:
                metric.add_metric([row.id], float(getattr(row, column)))
            yield metric

    def _queue(self) -> Iterator[Metric]:
        with self._database.transaction() as connection:
            counts = jobs.depth(connection)
            processes = sum(workers.living(connection).values())
            rows = jobs.durations(connection)
        depth = GaugeMetricFamily("evenhand_queue_depth", "Unfinished jobs.", labels=["status"])
        for status, count in counts.items():
            depth.add_metric([status], count)
        yield depth
        yield GaugeMetricFamily("evenhand_workers", "Living computing processes.", processes)
        series: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in rows:
            series[row.kind, row.status].append(row)
        durations = HistogramMetricFamily(
            "evenhand_job_duration_seconds",
            "From a job's start to its end.",
            labels=["kind", "status"],
        )
        for labels, buckets in series.items():
            durations.add_metric(labels, _cumulate(buckets), sum(row.seconds for row in buckets))
        yield durations


def _cumulate(rows: list[Row]) -> list[tuple[str, float]]:
    names = [*map(str, jobs.DURATION_BUCKETS[:-1]), "+Inf"]
    return [
        (name, sum(row.jobs for row in rows if row.bucket <= bound))
        for name, bound in zip(names, jobs.DURATION_BUCKETS, strict=True)
    ]
