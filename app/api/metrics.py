"""Prometheus metrics: requests of this process, and the queue and monitors in the database."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa
from prometheus_client import Histogram, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from app.settings import Settings
from app.storage import jobs, monitors, workers
from app.storage.database import Database
from app.storage.errors import DatabaseRefused, DatabaseUnavailable
from app.storage.owned import Row

_REQUEST_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 30)
_METHODS = ("GET", "HEAD", "POST", "DELETE")


@dataclass
class _Scrape(Collector):
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


class Metrics:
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

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._series(method if method in _METHODS else "other", route, status).observe(seconds)

    def render(self, caller: str, settings: Settings) -> bytes:
        """What `caller` may see. Counts of requests and jobs tell what other callers are doing."""
        is_operator = caller in settings.operator_names
        sees_activity = is_operator or len(settings.names) <= 1
        try:
            with self._database.transaction() as connection:
                stored = [
                    _workers(connection),
                    *_monitors(connection, None if is_operator else caller),
                    *(_jobs(connection) if sees_activity else ()),
                ]
        except (DatabaseUnavailable, DatabaseRefused):
            stored = []
        up = GaugeMetricFamily("evenhand_database_up", "Whether it answered.", bool(stored))
        return generate_latest(_Scrape([*(self._answered() if sees_activity else ()), up, *stored]))

    def _answered(self) -> Iterator[Metric]:
        (durations,) = self._requests.collect()
        yield durations
        total = CounterMetricFamily(
            "evenhand_requests", "Requests answered.", labels=["method", "route", "status"]
        )
        for sample in durations.samples:
            if sample.name.endswith("_count"):
                total.add_metric(list(sample.labels.values()), sample.value)
        yield total


def _workers(connection: sa.Connection) -> Metric:
    processes = sum(workers.living(connection).values())
    return GaugeMetricFamily("evenhand_workers", "Living computing processes.", processes)


def _monitors(connection: sa.Connection, owner: str | None) -> Iterator[Metric]:
    rows = monitors.statuses(connection, owner)
    for family, name, column, meaning in (
        (GaugeMetricFamily, "alarm", "in_alarm", "1 while a monitor has an open alarm."),
        (GaugeMetricFamily, "untested", "untested", "1 while a monitor cannot test a limit."),
        (CounterMetricFamily, "events", "events", "Decisions that a monitor has recorded."),
        (CounterMetricFamily, "labels", "labelled", "Labels that a monitor has recorded."),
    ):
        metric = family(f"evenhand_monitor_{name}", meaning, labels=["monitor"])
        for row in rows:
            metric.add_metric([row.id], float(getattr(row, column)))
        yield metric


def _jobs(connection: sa.Connection) -> Iterator[Metric]:
    depth = GaugeMetricFamily("evenhand_queue_depth", "Unfinished jobs.", labels=["status"])
    for status, count in jobs.depth(connection).items():
        depth.add_metric([status], count)
    yield depth
    series: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in jobs.durations(connection):
        series[row.kind, row.status].append(row)
    durations = HistogramMetricFamily(
        "evenhand_job_duration_seconds", "From a job's start to its end.", labels=["kind", "status"]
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
