"""Real service processes for tests."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil

from tests.forks import Fork

ROOT = Path(__file__).parents[1]
EVENHAND = str(Path(sys.executable).with_name("evenhand"))

# The settings of the `keyed_service` fixture.
CALLERS = (
    "one",
    "two",
    "owner",
    "stranger",
    "ana",
    "ben",
    "busy",
    "idle",
    "watcher",
    "passer",
    "retrier",
    "reader",
)
MOST_OPEN_JOBS = 4

# Each client would otherwise load the certificates anew, which takes longer than a request.
_TLS = httpx.create_ssl_context()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=60):
    """The first true value of `condition`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def environment(url, **settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("EVENHAND_")}
    ours = {f"EVENHAND_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | {"EVENHAND_DATABASE_URL": url} | ours


class Service:
    """`evenhand serve` or `evenhand worker` in a process group of its own."""

    def __init__(self, folder, url, command="serve", *, workers=1, program=(EVENHAND,), **settings):
        self.database_url = url
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"{command}-{self.port}.log"
        self._ready_event = "listening" if command == "serve" else "worker_started"
        arguments = ["--workers", str(workers)]
        if command == "serve":
            arguments += ["--port", str(self.port)]
        variables = environment(url, **settings)
        if Path(program[0]).suffix == ".py":
            self.process = Fork([*program, command, *arguments], folder, variables, self.log)
            return
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, command, *arguments],
                cwd=folder,
                env=variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def ready(self):
        until(lambda: self.events(self._ready_event) or self.process.poll() is not None, 120)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, verify=_TLS)

    def events(self, name):
        lines = self.log.read_text().splitlines(keepends=True)
        events = [json.loads(line) for line in lines if line[0] == "{" and line[-1] == "\n"]
        return [event for event in events if event["event"] == name]

    def computing(self):
        """The computing processes."""
        children = psutil.Process(self.process.pid).children()
        found = []
        for child in children:
            with contextlib.suppress(psutil.Error):
                if "spawn_main" in " ".join(child.cmdline()):
                    found.append(child)
        return found

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
