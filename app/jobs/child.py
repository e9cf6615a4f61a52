"""What runs inside a computing process: a loop that takes one task at a time from its parent.

The parent imports this module to start the process, and does so sooner without the database.
"""

import importlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from app import logs, startup
from app.core.errors import Crashed, EvenhandError, OutOfMemory
from app.settings import Settings

if TYPE_CHECKING:
    from app.core.types import Progress
    from app.storage.database import Database

PROGRESS_INTERVAL = 0.1


class Workspace(NamedTuple):
    """What a task gets as its first argument."""

    database: "Database"
    settings: Settings
    progress: "Progress"


def serve(
    pipe: multiprocessing.connection.Connection, settings: Settings, preload: Sequence[str]
) -> None:
    """Send ("ready", None), then for each task any ("progress", share) and one last message."""
    # A signal to the process group is meant for the parent, which first hands the jobs back.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # On a busy machine, requests go ahead of computation.
    os.nice(5)
    logs.configure(settings.log_level)
    with startup.importing():
        from app.storage.database import Database

        for module in preload:
            importlib.import_module(module)
    workspace = Workspace(Database(settings, connections=2), settings, _reporter(pipe))
    try:
        pipe.send(("ready", None))
        while True:
            pipe.send(_perform(workspace, *pipe.recv()))
    except (EOFError, ConnectionError):
        return


def _perform(
    workspace: Workspace, tags: dict[str, str], task: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[str, Any]:
    from app.storage.errors import disk_full

    try:
        return "returned", task(workspace, *arguments)
    except MemoryError:
        return "raised", OutOfMemory("The computation needs more memory than the machine has.")
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        if known := disk_full(error) or (error if isinstance(error, EvenhandError) else None):
            return "raised", known.with_traceback(None)
        logs.event("task_crashed", level="ERROR", **tags, **logs.describe(error))
        return "raised", Crashed("The computation hit a fault in the service. It has been logged.")


def _reporter(pipe: multiprocessing.connection.Connection) -> "Progress":
    due = 0.0

    def report(share: float) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + PROGRESS_INTERVAL
            pipe.send(("progress", float(share)))

    return report


def _exit_with_parent() -> NoReturn:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
