"""How far a SQLite file may grow, so that its data can still be deleted.

Every write goes into the log first, and a deletion writes as much as it overwrites. A database that
had filled its disk could neither delete anything nor copy the log into its file to make room.
"""

import resource
import shutil
import sys
from pathlib import Path
from typing import NamedTuple, Self

from app.settings import GIB

RESERVE = GIB
"""The room that is kept for the log. A smaller database keeps a little more than its own size."""
_LOG_PER_BYTE = 1.2


class Space(NamedTuple):
    """Sizes in bytes."""

    file: int
    log: int
    free: int
    file_limit: int

    @classmethod
    def of(cls, file: Path) -> Self:
        limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
        limit = sys.maxsize if limit == resource.RLIM_INFINITY else limit
        disk = shutil.disk_usage(file.parent)
        # Some file systems report no sizes at all.
        free = disk.free if disk.total else sys.maxsize
        return cls(_size(file), _size(f"{file}-wal"), free, limit)

    @property
    def largest_log(self) -> int:
        return min(self.log + self.free, self.file_limit)

    @property
    def largest_file(self) -> float:
        total = self.file + self.log + self.free
        return min(
            max(total / (1 + _LOG_PER_BYTE), total - RESERVE),
            # What is added lies in both the log and the file for a moment.
            self.file + self.free / (1 + _LOG_PER_BYTE),
            self.file_limit / _LOG_PER_BYTE,
        )


def _size(path: Path | str) -> int:
    try:
        return Path(path).stat().st_size
    except FileNotFoundError:
        return 0
