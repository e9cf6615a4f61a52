"""A job that has ended, read back for a report, a table or its next steps."""

from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import orjson

from app.core.errors import Conflict
from app.services.context import Context
from app.storage import jobs
from app.storage.owned import JOBS, summary_of


class Finished:
    """One of the caller's jobs. Its result may be long, and is read only when it is needed."""

    def __init__(self, context: Context, job_id: str) -> None:
        self.context = context
        with context.database.transaction() as connection:
            self._row = row = JOBS.get(connection, context.owner, job_id)
            self.body = jobs.request(connection, job_id)
        self.id: str = row.id
        self.kind: str = row.kind
        self.continued_by: str | None = row.continued_by
        self.name: str | None = summary_of(row).get("name")
        self.problem: dict[str, Any] = orjson.loads(row.error or b"{}")

    @property
    def finished_at(self) -> datetime:
        return datetime.fromtimestamp(self._row.finished_at, UTC)

    @cached_property
    def asked(self) -> dict[str, Any]:
        """The request as it was sent."""
        request: dict[str, Any] = orjson.loads(self.body)
        return request

    @cached_property
    def result(self) -> dict[str, Any]:
        with self.context.database.transaction() as connection:
            if (status := JOBS.get(connection, self.context.owner, self.id).status) != "succeeded":
                raise Conflict(f"The job has no result: its status is {status}.", job_id=self.id)
            pieces = jobs.result(connection, self.id)
        result: dict[str, Any] = orjson.loads(b"".join(pieces))
        return result
