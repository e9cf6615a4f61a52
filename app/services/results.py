"""A finished job, read back for a report or a table."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson

from app.core.errors import Conflict
from app.services.context import Context
from app.storage import jobs
from app.storage.owned import JOBS, Row, summary_of


class Finished(NamedTuple):
    id: str
    kind: str
    name: str | None
    finished_at: datetime
    request: bytes
    result: dict[str, Any]


def read_result(context: Context, job_id: str) -> Finished:
    with context.database.transaction() as connection:
        row = JOBS.get(connection, context.owner, job_id)
        if row.status != "succeeded":
            raise Conflict(f"The job has no result: its status is {row.status}.", job_id=job_id)
        request, result = jobs.request(connection, job_id), jobs.result(connection, job_id)
    return _finished(row, request, orjson.loads(b"".join(result)))


def read_infeasible(context: Context, job_id: str) -> Finished | None:
    """A selection that failed on its constraints, with its problem as `result`. Else None."""
    with context.database.transaction() as connection:
        row = JOBS.get(connection, context.owner, job_id)
        if not row.error or "relaxation" not in (problem := orjson.loads(row.error)):
            return None
        request = jobs.request(connection, job_id)
    return _finished(row, request, problem)


def _finished(row: Row, request: bytes, result: dict[str, Any]) -> Finished:
    finished_at = datetime.fromtimestamp(row.finished_at, UTC)
    return Finished(row.id, row.kind, summary_of(row).get("name"), finished_at, request, result)
