"""A job that leaves its process id in a folder, and does not end until a file there says so."""

import os
import signal
import time
from pathlib import Path

from app.schemas.common import JobRequest, Result
from app.services.kind import JobKind


class PropRequest(JobRequest):
    folder: str
    action: str = "wait"


class PropResult(Result):
    pid: int


def run(request, context):
    folder = Path(request.folder)
    with (folder / "starts").open("a") as starts:
        starts.write(f"{os.getpid()}\n")
    if request.action == "kill_worker":
        os.kill(os.getppid(), signal.SIGKILL)
    if request.action == "crash":
        raise KeyError("a-row-of-personal-data")
    hoard = []
    while not (folder / "go").exists():
        context.progress(0.5)
        if request.action == "hoard":
            hoard.append(b"x" * 2**24)
        time.sleep(0.02)
    return PropResult(pid=os.getpid(), warnings=[], provenance=context.provenance())


KIND = JobKind(
    name="prop",
    path="/v1/classifier/props",
    summary="A prop",
    description="For tests.",
    request=PropRequest,
    result=PropResult,
    run=run,
    table="warnings",
    example={},
)
