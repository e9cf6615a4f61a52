"""A service for one client: a process of its own, behind a socket in a folder that only its user
can open. The service watches its client, and ends and removes the folder if that one is killed.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

import httpx

from evenhand.errors import EvenhandError

# The path of a Unix socket has room for about 100 bytes.
_LONGEST_PARENT = 70


def service_environment() -> dict[str, str] | None:
    """For a process that runs the service's code. None where the client was installed alone."""
    if (installed := next(iter(distributions(name="evenhand")), None)) is None:
        return None
    environment = dict(os.environ)
    if path := environment.get("PYTHONPATH"):
        # The service's package is named `app`, as the caller's own may be.
        environment["PYTHONPATH"] = f"{installed.locate_file('')}{os.pathsep}{path}"
    return environment


class PrivateService:
    def __init__(self) -> None:
        if (environment := service_environment()) is None or sys.platform == "win32":
            raise EvenhandError.of(
                "unreachable",
                "Give the address of a service as `url` or EVENHAND_URL. A private service needs "
                "the whole package `evenhand`, and Linux or macOS.",
            )
        fits = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_PARENT
        self.folder = Path(tempfile.mkdtemp(prefix="evenhand-", dir=None if fits else "/tmp"))
        self._owner = os.getpid()
        address = str(self.folder / "socket")
        environment["TMPDIR"] = str(self.folder)
        with socket.socket(socket.AF_UNIX) as listener, (self.folder / "log").open("w") as log:
            # It listens already, so the first request waits for the service, or fails if it dies.
            listener.bind(address)
            listener.listen()
            arguments = map(str, [self.folder, listener.fileno(), self._owner])
            self._process = subprocess.Popen(
                [sys.executable, "-m", "app.cli", "private", *arguments],
                pass_fds=[listener.fileno()],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                # Ctrl-C is meant for the job, and must not reach the service.
                start_new_session=True,
            )
        self.transport = httpx.HTTPTransport(uds=address, verify=False)

    def wait_until_ready(self, http: httpx.Client) -> None:
        try:
            http.get("/health/live")
        except httpx.TransportError:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            cause = (self.folder / "log").read_text().strip().rpartition("\n")[2]
            detail = f"The private service did not start: {cause.removeprefix('evenhand: ')}"
            raise EvenhandError.of("unreachable", detail) from None

    def stop(self) -> None:
        # A forked copy of the client must leave the service to the original.
        if os.getpid() != self._owner:
            return
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)
