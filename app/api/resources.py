"""What routes over stored things have in common: paging, deleting and JSON responses."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Annotated, Any

import orjson
import sqlalchemy as sa
from anyio import to_thread
from fastapi import APIRouter, Depends, Path, Query, Response

from app.api.caller import Caller, Calling
from app.api.openapi import json_body, problems
from app.core.errors import Conflict
from app.reports.words import counted
from app.schemas.jobs import Renaming
from app.schemas.parsing import parse
from app.storage import jobs
from app.storage.owned import ID_PATTERN, Repository, Row
from app.storage.uses import unfinished_jobs

StoredId = Annotated[str, Path(description="The id that was returned when it was stored.")]
CancelJobs = Annotated[bool, Query(description="Cancel the unfinished jobs that need it.")]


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


def cancel_all(connection: sa.Connection, _owner: str, job_ids: Iterable[str]) -> None:
    for id_ in job_ids:
        jobs.end(connection, id_, "cancelled")


async def release(caller: Caller, repository: Repository, id_: str, *, cancel: bool) -> None:
    """Before a deletion: refuse it while unfinished jobs need the thing, or else `cancel` them."""
    job_ids = [job.id for job in await caller.query(unfinished_jobs, repository, id_)]
    if job_ids and not cancel:
        raise Conflict(
            f"{counted(len(job_ids), 'unfinished job')} would fail without this {repository.noun}, "
            "so it was not deleted. Wait, or send this again with cancel_jobs=true.",
            job_ids=job_ids,
        )
    await caller.query(cancel_all, job_ids)


async def remove(caller: Caller, repository: Repository, id_: str) -> None:
    await caller.query(repository.delete, id_)
    caller.runtime.reports.forget(id_)
    await to_thread.run_sync(caller.runtime.database.erase_log)
