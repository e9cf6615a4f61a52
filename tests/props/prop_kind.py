"""A job that leaves its process id in a folder, and does not end until a file there says so."""

import os
import signal
import sys
import time
from pathlib import Path

from pydantic import model_validator

from app.kinds import JobKind, Question
from app.schemas.common import Finding, JobRequest, Result


class PropRequest(JobRequest):
    folder: str
    action: str = "wait"

    @model_validator(mode="after")
    def wait_in_check(self):
        """Keeps the process that checks the request busy, and then refuses the request."""
        if self.action == "wait_in_check":
            record_start(Path(self.folder))
            while not Path(self.folder, "go").exists():
                time.sleep(0.02)
            raise ValueError("The wait is over.")
        return self


class PropResult(Result):
    pid: int


def record_start(folder):
    with (folder / "starts").open("a") as starts:
        starts.write(f"{os.getpid()}\n")


def run(request, context):
    folder = Path(request.folder)
    record_start(folder)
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


class PropKind(JobKind):
    def module(self, name):
        return sys.modules[__name__]

    def find(self, request, result):
        return Finding(headline="It ended.", notes=[])


KIND = PropKind(
    package=__name__,
    name="prop",
    path="/v1/classifier/props",
    summary="A prop",
    description="For tests.",
    request=PropRequest,
    result=PropResult,
    question=Question(title="A prop?", about="", noun="Prop", button="Run"),
    table="warnings",
    example={},
)
