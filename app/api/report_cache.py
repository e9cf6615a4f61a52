"""Rendered reports, kept in memory so that each is rendered once.

A job's result never changes, so a report changes only when the job or a dataset that it names is
renamed or deleted. Every use asks the database for their names, and so a change by another replica
or by retention takes effect at once. Nothing outlives the process, so an upgraded program never
serves an old report.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

import sqlalchemy as sa
from cachetools import LRUCache

from app.catalog import job_kind
from app.jobs.downloads import job_report
from app.jobs.names import Stored, names_of, stored_in
from app.schemas.parsing import parse
from app.services.context import Context
from app.storage import jobs
from app.storage.owned import JOBS, summary_of


class _Rendered(NamedTuple):
    html: bytes
    stored: list[Stored]
    names: dict[str, str | None]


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
            if id_ in report.names:
                del self._reports[job_id]


def _is_current(
    connection: sa.Connection, owner: str, job_id: str, report: _Rendered | None
) -> bool:
    """Whether `report` can be served. Raises `NotFound` unless `owner` has the job."""
    names = _names(connection, owner, job_id, report.stored if report else [])
    return report is not None and report.names == names


def _names(
    connection: sa.Connection, owner: str, job_id: str, stored: list[Stored]
) -> dict[str, str | None]:
    """The names of the job, and of what it refers to that is still there."""
    own = summary_of(JOBS.get(connection, owner, job_id)).get("name")
    return {job_id: own, **names_of(connection, owner, stored)}


def _render(context: Context, job_id: str) -> _Rendered:
    # The names are looked up first, so one that changes meanwhile makes the report outdated.
    with context.database.transaction() as connection:
        kind = job_kind(JOBS.get(connection, context.owner, job_id).kind)
        body = jobs.request(connection, job_id)
    stored = stored_in(parse(kind.request, body))
    with context.database.transaction() as connection:
        names = _names(connection, context.owner, job_id, stored)
    return _Rendered(job_report(context, job_id), stored, names)
