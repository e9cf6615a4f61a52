"""Rendered reports, kept in memory so that each is rendered once.

A job's result never changes, so a report changes only when a dataset that it names is deleted.
Every use asks the database whether the job and those datasets are still there, and so a deletion
by another replica or by retention takes effect at once. Nothing outlives the process, so an
upgraded program never serves an old report.
"""

import asyncio
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

import sqlalchemy as sa
from cachetools import LRUCache

from app.reports.report import job_report
from app.schemas.common import Data
from app.schemas.parsing import parse
from app.services.catalog import job_kinds
from app.services.context import Context
from app.storage import datasets, jobs
from app.storage.owned import JOBS

if TYPE_CHECKING:
    from app.api.caller import Caller


class _Rendered(NamedTuple):
    html: bytes
    dataset_ids: list[str]


class ReportCache:
    """Holds up to `most_bytes` of the latest used reports. Only the event loop may use it."""

    def __init__(self, most_bytes: int) -> None:
        self._reports: LRUCache[str, _Rendered] = LRUCache(most_bytes, lambda one: len(one.html))
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def get(self, caller: "Caller", job_id: str) -> bytes:
        # Requests that arrive while a report is being rendered wait for that one.
        async with self._locks.setdefault((caller.owner, job_id), asyncio.Lock()):
            report = self._reports.get(job_id)
            if not await caller.query(_is_current, job_id, report) or report is None:
                report = await caller.in_process(_render, job_id)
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
    JOBS.get(connection, owner, job_id)
    return report is not None and all(datasets.exists(connection, d) for d in report.dataset_ids)


def _render(context: Context, job_id: str) -> _Rendered:
    # The datasets are looked up first, so one that is deleted meanwhile makes the report outdated.
    with context.database.transaction() as connection:
        kind = job_kinds()[JOBS.get(connection, context.owner, job_id).kind]
        body = jobs.request(connection, job_id)
    named = [value.dataset_id for _, value in parse(kind.request, body) if isinstance(value, Data)]
    with context.database.transaction() as connection:
        existing = [id_ for id_ in named if id_ and datasets.exists(connection, id_)]
    return _Rendered(job_report(context, job_id), existing)
