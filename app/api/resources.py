"""What routes over stored things have in common: paging, deleting and JSON responses."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

import orjson
import sqlalchemy as sa
from anyio import to_thread
from fastapi import APIRouter, Depends, Path, Query, Response

from app.api.caller import Caller, Calling
from app.api.openapi import json_body, problems
from app.core.errors import InvalidInput
from app.schemas.jobs import Renaming
from app.schemas.parsing import parse
from app.storage import jobs
from app.storage.owned import DATASETS, ID_PATTERN, Repository, Row
from app.storage.uses import unfinished_jobs

StoredId = Annotated[str, Path(description="The id that was returned when it was stored.")]


class Paging:
    def __init__(
        self,
        cursor: Annotated[
            str | None, Query(pattern=ID_PATTERN, description="The last page's `next_cursor`.")
        ] = None,
        limit: Annotated[int, Query(ge=1, le=500, description="The most items to return.")] = 50,
        name: Annotated[
            str | None, Query(description="Only those whose name has this in it, ignoring case.")
        ] = None,
    ) -> None:
        self.cursor = cursor
        self.limit = limit
        self.name = name


Paged = Annotated[Paging, Depends()]


def json_response(content: Any, status: int = 200, location: str | None = None) -> Response:
    """A JSON response. Content that is bytes is taken to be JSON already."""
    body = content if isinstance(content, bytes) else orjson.dumps(content, option=orjson.OPT_UTC_Z)
    return Response(body, status, {"Location": location} if location else None, "application/json")


def to_datetime(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


async def list_page(
    caller: Caller,
    repository: Repository,
    paging: Paging,
    show: Callable[[Row], Any],
    **equal: str | None,
) -> Response:
    rows, cursor = await caller.query(
        repository.page, cursor=paging.cursor, limit=paging.limit, equal=equal, name=paging.name
    )
    return json_response({"items": [show(row) for row in rows], "next_cursor": cursor})


def add_renaming(router: APIRouter, path: str, repository: Repository) -> None:
    """Add the route that renames one of the things listed at `path`."""

    @router.patch(
        f"{path}/{{id}}",
        name=f"rename_{repository.noun.replace(' ', '_')}",
        summary=f"Rename one {repository.noun}",
        status_code=204,
        responses=problems(404, 413),
        openapi_extra=json_body(Renaming, {"name": "Spring intake"}),
    )
    async def rename(caller: Calling, id: StoredId) -> None:
        """Nothing but its name in lists, reports and downloads changes."""
        await caller.query(repository.rename, id, parse(Renaming, await caller.json_body()).name)


async def remove(caller: Caller, repository: Repository, id_: str) -> None:
    await caller.query(_delete, repository, id_)
    caller.runtime.reports.forget(id_)
    await to_thread.run_sync(caller.runtime.database.erase_log)


def _delete(connection: sa.Connection, owner: str, repository: Repository, id_: str) -> None:
    # A job reads a dataset's columns as it goes, and would fail at any later moment.
    if repository is DATASETS:
        error = InvalidInput("A file that this job needs was deleted before the job had ended.")
        for job in unfinished_jobs(connection, owner, repository, id_):
            jobs.end(connection, job.id, "failed", error=orjson.dumps(error.record()))
    repository.delete(connection, owner, id_)
