"""Runs a script in a fork of a process that has already imported the large libraries.

Imports are most of a service's start, and the tests of faults start dozens of services.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
# Polars and pyarrow start threads when they are imported, which makes a fork unsafe.
_CONTEXT.set_forkserver_preload(
    [
        "app.cli",
        "app.jobs.worker",
        "app.core.rules.best_steps",
        "app.core.selection.optimizers.optimizer",
        "alembic.command",
        "fastapi",
        "jinja2",
        "openpyxl",
        "psycopg",
        "uvicorn",
    ]
)


class Fork:
    """The part of `subprocess.Popen` that tests use, for a script in a session of its own."""

    def __init__(self, arguments, folder, environment, log):
        started = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(
            target=_run, args=(arguments, folder, environment, log, started[1])
        )
        self._process.start()
        started[1].close()
        self.pid = started[0].recv()
        self.terminate = self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.poll()


def _run(arguments, folder, environment, log, started):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    started.send(os.getpid())
    sys.argv = [str(each) for each in arguments]
    sys.path.insert(0, str(arguments[0].parent))
    runpy.run_path(sys.argv[0], run_name="__main__")
