"""Running a job: sending it once, waiting with a progress bar, and cancelling it on Ctrl-C."""

import json
import sys
import uuid
from contextlib import suppress
from typing import Any

import httpx
from tqdm import tqdm

from evenhand.errors import EvenhandError, invalid
from evenhand.transport import Transport
from evenhand.values import to_json

_OPEN = ("queued", "running")
_WAIT = {"Prefer": "wait=1"}
_SECONDS_TO_CANCEL = 5


def encode(request: Any) -> bytes:
    try:
        return json.dumps(request, default=to_json, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise invalid(f"The request cannot be written as JSON. {error}.") from None


def run(transport: Transport, route: str, body: bytes, progress: bool | None) -> dict[str, Any]:
    """The job, once it has succeeded. Every retry has the same key, and so finds the same job."""
    path = f"/v1/{route}"
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
    job = None
    try:
        job = transport.json("POST", path, content=body, headers=headers | _WAIT)
        return wait(transport, job, progress)
    except KeyboardInterrupt:
        with suppress(httpx.HTTPError, ValueError, KeyError):
            post, headers = transport.http.post, headers | {"Prefer": "respond-async"}
            # Until the first answer has come, only its key tells which job it is.
            job = (
                job or post(path, content=body, headers=headers, timeout=_SECONDS_TO_CANCEL).json()
            )
            post(f"/v1/jobs/{job['id']}/cancel", timeout=_SECONDS_TO_CANCEL)
        raise


def shows_progress(progress: bool | None) -> bool:
    """Unless the caller has said, bars are shown in a terminal and in a notebook."""
    watched = (sys.stderr and sys.stderr.isatty()) or "ipykernel" in sys.modules
    return bool(watched if progress is None else progress)


def wait(transport: Transport, job: dict[str, Any], progress: bool | None) -> dict[str, Any]:
    if job["status"] in _OPEN:
        with tqdm(
            desc=job["kind"],
            total=1,
            bar_format="{l_bar}{bar}| {elapsed}{postfix}",
            leave=False,
            disable=not shows_progress(progress),
        ) as bar:
            while job["status"] in _OPEN:
                bar.n = job["progress"]
                bar.set_postfix_str(job["status"])
                job = _read(transport, job["id"])
    if job["status"] == "failed":
        raise EvenhandError(job["error"])
    if job["status"] == "cancelled":
        raise EvenhandError.of("cancelled", "The job was cancelled.", job_id=job["id"])
    return job


def _read(transport: Transport, job_id: str) -> Any:
    try:
        return transport.json("GET", f"/v1/jobs/{job_id}", headers=_WAIT)
    except EvenhandError as error:
        # The job may yet succeed, and its id is the way back to it.
        raise EvenhandError(error.problem | {"job_id": job_id}) from None
