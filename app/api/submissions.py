"""The route of each job kind, which checks the request, stores the job and waits for it."""

import hashlib
import json
from contextlib import suppress
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Header, Response

from app.api.caller import SMALL_BODY, Caller, Calling
from app.api.jobs import Prefer, job_response, load, seconds_to_wait, summarize
from app.api.openapi import json_body, problems, tag_of
from app.api.problems import problem, respond
from app.api.resources import json_response
from app.core.errors import NotFound
from app.jobs.checks import check_request
from app.jobs.queue import Idempotency
from app.kinds import JobKind
from app.schemas.jobs import Job
from app.storage import jobs
from app.storage.errors import DatabaseRefused, DatabaseUnavailable
from app.storage.owned import Row

DEFAULT_WAIT = 30

IdempotencyKey = Annotated[
    str | None, Header(description="Sending the same key and body again gives the same job.")
]


def router_for(kind: JobKind[Any, Any]) -> APIRouter:
    router = APIRouter(tags=[tag_of(kind.path)])
    job = Job[kind.result]  # type: ignore[name-defined]

    @router.post(
        kind.path,
        name=f"submit_{kind.name}",
        summary=kind.summary,
        description=kind.description,
        response_model=job,
        response_description="The job, with its result.",
        responses={
            202: {"model": job, "description": "The job has not ended. Follow `Location`."},
            **problems(409, 413, 429),
        },
        openapi_extra=json_body(kind.request, kind.example, kind.example_on_an_upload),
    )
    async def submit(
        caller: Calling, prefer: Prefer = None, idempotency_key: IdempotencyKey = None
    ) -> Response:
        row = await accept(caller, kind.name, await caller.json_body(), idempotency_key)
        caller.request.scope["job_id"] = row.id
        return await _answer(caller, row, seconds_to_wait(caller, prefer, DEFAULT_WAIT))

    return router


async def accept(caller: Caller, kind: str, body: bytes, key: str | None) -> Row:
    """Check and queue a job, unless the idempotency `key` has made one already."""
    queue = caller.runtime.queue
    idempotency = None
    if key:
        idempotency = Idempotency(key, await to_thread.run_sync(_fingerprint, kind, body))
        # This comes before the checks, so that a retry gets its job even if its data is gone.
        if earlier := await to_thread.run_sync(queue.earlier, caller.owner, idempotency):
            return earlier
    perform = caller.in_thread if len(body) <= SMALL_BODY else caller.in_process
    summary = await perform(check_request, kind, body)
    return await to_thread.run_sync(queue.submit, caller.owner, kind, body, summary, idempotency)


def _fingerprint(kind: str, body: bytes) -> str:
    """A hash of the request. It ignores spacing and the order of keys, except in large bodies."""
    if len(body) <= SMALL_BODY:
        with suppress(ValueError, RecursionError):
            body = json.dumps(json.loads(body), sort_keys=True).encode()
    return hashlib.sha256(kind.encode() + b" " + body).hexdigest()


async def _answer(caller: Caller, row: Row, seconds: float) -> Response:
    job: dict[str, Any] = summarize(row) | {"result": None}
    if row.status in jobs.OPEN:
        await caller.runtime.waiters.wait(row.id, seconds)
    try:
        if seconds or row.status not in jobs.OPEN:
            job = await caller.query(load, row.id)
    except NotFound:
        job["status"] = "cancelled"
    except (DatabaseUnavailable, DatabaseRefused):
        # The job is stored, and a 503 would tell the caller to send it again.
        if row.status not in jobs.OPEN:
            raise
    if job["status"] == "failed":
        return respond(job["error"])
    if job["status"] == "cancelled":
        return respond(problem("cancelled", "The job was cancelled.", job_id=row.id))
    if job["status"] == "succeeded":
        return job_response(job)
    return json_response(job, 202, job["links"]["self"])
