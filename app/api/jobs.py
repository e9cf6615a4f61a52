"""Reading, waiting for, cancelling and deleting jobs."""

import re
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Any, Literal

import orjson
import sqlalchemy as sa
from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import StreamingResponse

from app.api import openapi
from app.api.browsers import attachment
from app.api.caller import Caller, Calling
from app.api.problems import problem
from app.api.resources import (
    Paged,
    StoredId,
    add_renaming,
    json_response,
    list_page,
    remove,
    to_datetime,
)
from app.catalog import job_kinds
from app.core.errors import Conflict
from app.jobs.downloads import job_summary, job_table
from app.reports.table import MEDIA_TYPES
from app.schemas.jobs import Job, JobSummary, Page, ReportSummary, Status
from app.schemas.records import to_json
from app.storage import jobs
from app.storage.owned import JOBS, Row, summary_of

router = APIRouter(tags=["Jobs"])

Prefer = Annotated[
    list[str] | None,
    Header(description="`wait=N` waits up to N seconds; `respond-async` alone does not wait."),
]


def _list_tables(schema: dict[str, Any]) -> None:
    """It imports every kind, and so it waits until the OpenAPI document is made."""
    further = [
        (name, f"`{name}`: {listing.label.lower()}, for the kind {kind.name}.")
        for kind in job_kinds().values()
        for name, listing in kind.tables.items()
        if name != "main"
    ]
    schema["description"] = " ".join(["Which table.", *(about for _, about in further)])
    schema["enum"] = ["main", *dict(further)]


Of = Annotated[str, Query(description="Which table.", json_schema_extra=_list_tables)]
AnyJob = Job[dict[str, Any]]


def seconds_to_wait(caller: Caller, prefer: list[str] | None, default: float) -> float:
    """Read `Prefer` as RFC 7240 says: the first `wait` counts, and unknown parts are ignored."""
    text = ",".join(prefer or ()).lower()
    if wait := re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+)', text):
        default = float(wait[1])
    elif re.search(r"(?:^|,)\s*respond-async\s*(?:$|[,;])", text):
        default = 0
    return min(default, caller.runtime.settings.max_wait_seconds)


def summarize(row: Row) -> dict[str, Any]:
    here = f"/v1/jobs/{row.id}"
    return {
        "id": row.id,
        "name": None,
        "description": None,
        **summary_of(row),
        "kind": row.kind,
        "status": row.status,
        "progress": row.progress,
        "error": row.error and problem(**orjson.loads(row.error), job_id=row.id),
        "created_at": to_datetime(row.created_at),
        "finished_at": to_datetime(row.finished_at),
        "based_on": row.based_on,
        "continued_by": row.continued_by,
        "links": {
            "self": here,
            "request": f"{here}/request",
            "report": f"{here}/report",
            "table": f"{here}/table.csv",
        },
    }


def load(connection: sa.Connection, owner: str, id_: str) -> dict[str, Any]:
    """A job for `job_response`, with its result as the pieces that were stored."""
    row = JOBS.get(connection, owner, id_)
    result = jobs.result(connection, id_) if row.status == "succeeded" else None
    return summarize(row) | {"result": result}


def job_response(job: dict[str, Any]) -> Response:
    if job["result"] is None:
        return json_response(job)
    summary = {name: value for name, value in job.items() if name != "result"}
    start = orjson.dumps(summary, option=orjson.OPT_UTC_Z).removesuffix(b"}") + b',"result":'
    pieces = [start, *job["result"], b"}"]
    if len(job["result"]) == 1:
        return json_response(b"".join(pieces))

    async def send() -> AsyncIterator[bytes]:
        for piece in pieces:
            yield piece

    headers = {"Content-Length": str(sum(map(len, pieces)))}
    return StreamingResponse(send(), headers=headers, media_type="application/json")


@router.get("/v1/jobs", summary="List jobs", response_model=Page[JobSummary])
async def list_jobs(
    caller: Calling,
    paging: Paged,
    kind: Annotated[
        str | None,
        Query(pattern="^[a-z_]+$", description="Only those of this kind."),
    ] = None,
    status: Annotated[Status | None, Query(description="Only those with this status.")] = None,
) -> Response:
    """The jobs are listed without their results."""
    return await list_page(caller, JOBS, paging, summarize, kind=kind, status=status)


@router.get(
    "/v1/jobs/{id}", summary="Read a job", response_model=AnyJob, responses=openapi.problems(404)
)
async def read_job(caller: Calling, id: StoredId, prefer: Prefer = None) -> Response:
    """Answers 200 whatever the job's status. The result is that of the route that made the job."""
    job = await caller.query(load, id)
    if job["status"] in jobs.OPEN and (seconds := seconds_to_wait(caller, prefer, 0)):
        await caller.runtime.waiters.wait(id, seconds)
        job = await caller.query(load, id)
    return job_response(job)


def cancel(connection: sa.Connection, owner: str, id_: str) -> dict[str, Any]:
    JOBS.get(connection, owner, id_)
    jobs.end(connection, id_, "cancelled")
    row = JOBS.get(connection, owner, id_)
    if row.status != "cancelled":
        raise Conflict(f"The job has already {row.status}.", job_id=id_)
    return summarize(row) | {"result": None}


@router.post(
    "/v1/jobs/{id}/cancel",
    summary="Cancel a job",
    response_model=AnyJob,
    responses=openapi.problems(404, 409),
)
async def cancel_job(caller: Calling, id: StoredId) -> Response:
    """Stops the computation. Cancelling twice is the same as once."""
    job = await caller.query(cancel, id)
    caller.request.scope["job_id"] = id
    return json_response(job)


@router.delete(
    "/v1/jobs/{id}", summary="Delete a job", status_code=204, responses=openapi.problems(404)
)
async def delete_job(caller: Calling, id: StoredId) -> None:
    """Stops the job, and removes its request, with any inline data, and its result."""
    await remove(caller, JOBS, id)
    caller.request.scope["job_id"] = id


def _request(connection: sa.Connection, owner: str, id_: str) -> bytes:
    return jobs.request(connection, JOBS.get(connection, owner, id_).id)


@router.get(
    "/v1/jobs/{id}/request",
    summary="Read a job's request",
    response_model=dict[str, Any],
    responses=openapi.problems(404),
)
async def read_job_request(caller: Calling, id: StoredId) -> Response:
    """The body as it was sent."""
    return json_response(await caller.query(_request, id))


@router.get(
    "/v1/jobs/{id}/summary",
    summary="Read the start of a job's report as data",
    response_model=ReportSummary,
    responses=openapi.problems(404, 409),
)
async def read_job_summary(caller: Calling, id: StoredId) -> Response:
    """The finding and the tables that it rests on, in the report's words, to show elsewhere."""
    work = partial(caller.in_process, job_summary, id)
    return json_response(to_json(await caller.runtime.request_pool.in_turn(caller.owner, work)))


@router.get(
    "/v1/jobs/{id}/table.csv",
    summary="Download a job's table",
    response_class=Response,
    responses={
        200: {
            "content": {"text/csv": {"schema": {"type": "string"}}},
            "headers": openapi.headers("Content-Disposition"),
        },
        **openapi.problems(404, 409, 422),
    },
)
async def read_job_table(caller: Calling, id: StoredId, of: Of = "main") -> Response:
    """The result's candidates, groups or policies, one to a row."""
    return await table_response(caller, id, "csv", of)


@router.get(
    "/v1/jobs/{id}/table.xlsx",
    summary="Download a job's table for Excel",
    response_class=Response,
    responses={
        200: {
            "content": {MEDIA_TYPES["xlsx"]: {"schema": {"type": "string", "format": "binary"}}},
            "headers": openapi.headers("Content-Disposition"),
        },
        **openapi.problems(404, 409, 422),
    },
)
async def read_job_workbook(caller: Calling, id: StoredId, of: Of = "main") -> Response:
    """For a reader: the finding, and then every table on a sheet of its own. `of` gives one."""
    return await table_response(caller, id, "xlsx", of)


async def table_response(
    caller: Caller,
    id_: str,
    extension: Literal["csv", "xlsx"],
    of: str,
    *,
    for_readers: bool = False,
) -> Response:
    name = file_name(await caller.query(JOBS.get, id_))
    work = partial(caller.in_process, job_table, id_, extension, of, for_readers=for_readers)
    content = await caller.runtime.request_pool.in_turn(caller.owner, work)
    headers = attachment(name if of == "main" else f"{name} {of}", extension)
    return Response(content, headers=headers, media_type=MEDIA_TYPES[extension])


def file_name(row: Row) -> str:
    """What a job's downloads are called: its name, or else its kind and time."""
    unnamed = f"{row.kind.replace('_', ' ')} {to_datetime(row.created_at):%Y-%m-%d %H%M}"
    return summary_of(row).get("name") or unnamed


add_renaming(router, "/v1/jobs", JOBS)
