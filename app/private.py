"""The life of the service that `evenhand.connect()` starts for itself.

The client gives it a folder for all that it stores, and a process group of its own.
"""

import os
import select
import shutil
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from app import temporary

if TYPE_CHECKING:
    from app.jobs.pool import Pool
    from app.settings import Settings


def begin(folder: Path, client: int) -> None:
    """Use the folder, and end with the process `client`."""

    def watch() -> None:
        with temporary.holding(folder):
            temporary.remove_abandoned(folder.parent)
            # The client's death closes standard input, unless a fork of the client holds it open.
            while os.getppid() == client and not select.select([sys.stdin], [], [], 0.5)[0]:
                pass
            end(folder)

    threading.Thread(target=watch, daemon=True).start()
    # Limits apply as they are set, but a shared service's database and keys must not.
    for name in list(os.environ):
        if name.upper().startswith("EVENHAND_") and not name.upper().startswith("EVENHAND_MAX_"):
            del os.environ[name]
    os.environ["EVENHAND_DATABASE_URL"] = f"sqlite:///{folder}/evenhand.db"
    os.environ["EVENHAND_LOG_LEVEL"] = "ERROR"
    # Every job comes through this process and wakes its worker, and a notebook is mostly idle.
    os.environ["EVENHAND_POLL_SECONDS"] = "2"
    # Charts use only matplotlib's own font, and its cache of fonts must not stay behind.
    os.environ |= {"MPLCONFIGDIR": str(folder), "MPL_IGNORE_SYSTEM_FONTS": "1"}


def start_pool(settings: "Settings") -> "Pool":
    """One client mostly does one thing at a time, so one process is kept ready for all work.

    It is ready before the API is, even with the imports of an audit, the most usual first job.
    Other mathematics and charts are imported when they are first used.
    """
    from app.jobs.pool import Pool

    modules = [
        "app.services.datasets",
        "app.jobs.inputs",
        "app.jobs.downloads",
        "app.features.audits.audit.run",
    ]
    return Pool(settings, 1, modules)


def end(folder: Path) -> None:
    """Remove the folder, and kill this process with all that it started."""
    # Under another name, no process finds it to write a new file there.
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(f"{folder}-ended"), ignore_errors=True)
    fail()


def fail() -> None:
    """Kill the processes, and leave the folder, in which the client finds the log."""
    os.killpg(os.getpid(), signal.SIGKILL)
