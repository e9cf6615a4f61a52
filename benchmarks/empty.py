"""A FastAPI route that does nothing: the most that any route could reach on this stack."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import FastAPI

from tests.service import ROOT, free_port, until

app = FastAPI()


@app.get("/")
async def nothing() -> None:
    return None


@contextmanager
def serve() -> Iterator[tuple[int, int]]:
    """The port and process id of a uvicorn with Evenhand's loop and parser, and no logging."""
    port = free_port()
    options = f"--port {port} --no-access-log --no-proxy-headers --no-server-header".split()
    command = [sys.executable, "-m", "uvicorn", f"{__name__}:app", "--log-level", "error"]
    with subprocess.Popen([*command, *options], cwd=ROOT) as server:
        try:
            until(lambda: _listens(port))
            yield port, server.pid
        finally:
            server.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
