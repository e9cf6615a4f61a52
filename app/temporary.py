"""Temporary folders that even a killed program leaves behind only until the next one starts.

Each holds a file that its process keeps locked. The kernel frees the lock however the process ends,
so a folder whose lock is free is abandoned. A process id could not tell that across containers.
"""

import fcntl
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = "evenhand-"
_LOCK = ".temporary-folder.lock"
_TOUCH_SECONDS = 3_600


@contextmanager
def own_folder() -> Iterator[None]:
    """Make a new folder the default of `tempfile`, here and in the processes started from here."""
    before, variable = tempfile.tempdir, os.environ.get("TMPDIR")
    # First, because `tempfile` passes over a folder that abandoned files have filled.
    remove_abandoned(Path(variable or "/tmp"))
    with folder_in(Path(tempfile.gettempdir())) as folder:
        tempfile.tempdir = os.environ["TMPDIR"] = str(folder)
        try:
            yield
        finally:
            tempfile.tempdir = before
            del os.environ["TMPDIR"]
            os.environ.update({"TMPDIR": variable} if variable else {})


@contextmanager
def folder_in(parent: Path) -> Iterator[Path]:
    """A new folder that only this user can open."""
    remove_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    try:
        with holding(folder):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Mark the folder as temporary, and as in use until the block or the process ends."""
    ended = threading.Event()

    def keep_fresh() -> None:
        """Some systems clear away whatever has lain in /tmp unused for a few days."""
        while not ended.wait(_TOUCH_SECONDS):
            os.utime(folder)
            os.utime(folder / _LOCK)

    # The file gets its name only once it is locked, so that nobody finds it free.
    with (folder / "unlocked").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        Path(lock.name).rename(folder / _LOCK)
        threading.Thread(target=keep_fresh, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*"):
        # It may be in use, not be a temporary folder, or have been removed by another start.
        with suppress(OSError):
            if folder.lstat().st_uid == os.geteuid():
                with (folder / _LOCK).open("r+") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
