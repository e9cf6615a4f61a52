"""Rendered reports, kept in memory so that each is rendered once.

A job's result never changes, so a report changes only when the job or a dataset that it names is
renamed or deleted. Every use asks the database for their names, and so a change by another replica
or by retention takes effect at once. Nothing outlives the process, so an upgraded program never
serves an old report.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakValueDictionary

import sqlalchemy as sa
from cachetools import LRUCache

from app.catalog import job_kinds
from app.core.errors import NotFound
from app.jobs.downloads import job_report
from app.schemas.common import Data
from app.schemas.parsing import parse
from app.services.context import Context
from app.storage import jobs
from app.storage.owned import DATASETS, JOBS, summary_of


class _Rendered(NamedTuple):
    html: bytes
    dataset_ids: list[str]
    names: list[str | None]


class ReportCache:
    """Holds up to `most_bytes` of the latest used reports. Only the event loop may use it."""

    def __init__(self, most_bytes: int) -> None:
        self._reports: LRUCache[str, _Rendered] = LRUCache(most_bytes, lambda one: len(one.html))
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def get(
        self,
        owner: str,
        job_id: str,
        query: Callable[..., Awaitable[bool]],
        in_process: Callable[..., Awaitable[_Rendered]],
    ) -> bytes:
        """`query` and `in_process` are those of the caller who is the `owner`."""
        # Requests that arrive while a report is being rendered wait for that one.
        async with self._locks.setdefault((owner, job_id), asyncio.Lock()):
            report = self._reports.get(job_id)
            if not await query(_is_current, job_id, report) or report is None:
                report = await in_process(_render, job_id)
                if len(report.html) <= self._reports.maxsize:
                    self._reports[job_id] = report
            return report.html

    def forget(self, id_: str) -> None:
        """Drop the reports that show anything of a deleted job or dataset."""
        for job_id, report in list(self._reports.items()):
            if id_ == job_id or id_ in report.dataset_ids:
                del self._reports[job_id]


def _is_current(
    connection: sa.Connection, owner: str, job_id: str, report: _Rendered | None
) -> bool:
    """Whether `report` can be served. Raises `NotFound` unless `owner` has the job."""
    names = _names(connection, owner, job_id, report.dataset_ids if report else [])
    return report is not None and report.names == names


def _names(
    connection: sa.Connection, owner: str, job_id: str, dataset_ids: list[str]
) -> list[str | None]:
    """The names of the job, and of those datasets that are still there."""
    rows = [JOBS.get(connection, owner, job_id)]
    for id_ in dataset_ids:
        with suppress(NotFound):
            rows.append(DATASETS.get(connection, owner, id_))
    return [summary_of(row).get("name") for row in rows]


def _render(context: Context, job_id: str) -> _Rendered:
    # The names are looked up first, so one that changes meanwhile makes the report outdated.
    with context.database.transaction() as connection:
        kind = job_kinds()[JOBS.get(connection, context.owner, job_id).kind]
        body = jobs.request(connection, job_id)
    named = [value.dataset_id for _, value in parse(kind.request, body) if isinstance(value, Data)]
    dataset_ids = list(filter(None, named))
    with context.database.transaction() as connection:
        names = _names(connection, context.owner, job_id, dataset_ids)
    return _Rendered(job_report(context, job_id), dataset_ids, names)
