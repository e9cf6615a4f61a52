"""Empties SQLite's write-ahead log, when it has grown and after something was deleted.

A checkpoint copies the log into the database file. In most releases of SQLite before 3.51.3, a
checkpoint that starts while another connection writes can lose that write (the "WAL-reset bug").
So automatic checkpoints are off, and every checkpoint here runs while a second connection holds
the write lock. That is safe in every release. SQLite's own TRUNCATE mode is not used: it goes on
without the lock where it cannot get it, and it blocks all writers while it waits for a reader.
"""

import sqlite3
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from app import logs
from app.storage.sqlite_space import Space

BUSY_SECONDS = 60
PRAGMAS = (
    "wal_autocheckpoint = 0",
    # The first write after a complete checkpoint then cuts off all that the log held before.
    "journal_size_limit = 0",
)
LARGE_BYTES = 16 * 2**20
INTERVAL = 1.0


class WriteAheadLog:
    def __init__(self, database_file: Path) -> None:
        self._database_file = database_file
        self._holds_deleted_data = threading.Event()
        self._stopped = threading.Event()
        self.fault: str | None = None
        """Why the log cannot be emptied, in SQLite's name for it."""

    def start(self) -> None:
        """Keep the log small from now on, in a thread."""
        # An earlier process may have died between a deletion and its erasure.
        self._holds_deleted_data.set()
        threading.Thread(target=self._watch, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def erase(self) -> None:
        """Empty the log now or, where a long read such as a backup prevents it, once that ends."""
        deadline = time.monotonic() + INTERVAL
        while not self.empty():
            if time.monotonic() > deadline:
                self._holds_deleted_data.set()
                logs.event("erasure_postponed", level="WARNING")
                return
            time.sleep(0.05)

    def _watch(self) -> None:
        while not self._stopped.wait(INTERVAL):
            if self._holds_deleted_data.is_set():
                self._holds_deleted_data.clear()
                if not self.empty():
                    self._holds_deleted_data.set()
            elif self.fault or Space.of(self._database_file).log > LARGE_BYTES:
                self.empty()

    def empty(self, *, wait: bool = True) -> bool:
        """Returns whether all that the log held is gone from it. It may `wait` for a writer, and
        never for a reader."""
        open_ = partial(connect, self._database_file, BUSY_SECONDS if wait else 0)
        try:
            with closing(open_()) as writer, closing(open_()) as copier:
                before, copied = _checkpoint(writer, copier)
                if not 0 <= copied == before:
                    return False
                # Any write now starts the log afresh, unless a reader is still using it.
                (version,) = writer.execute("PRAGMA user_version").fetchone()
                writer.execute(f"PRAGMA user_version = {version}")
                after, _ = _checkpoint(writer, copier)
        except sqlite3.DatabaseError as error:
            name = error.sqlite_errorname
            if not name.startswith("SQLITE_BUSY") and name != self.fault:
                self.fault = name
                logs.event("checkpoint_failed", level="WARNING", error=name)
            return False
        self.fault = None
        return 0 <= after <= max(before, 1)


def connect(file: Path, timeout: float = BUSY_SECONDS) -> sqlite3.Connection:
    """A connection to an existing file, which never starts a checkpoint by itself."""
    address = f"{file.as_uri()}?mode=rw"
    connection = sqlite3.connect(address, timeout, isolation_level=None, uri=True)
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    return connection


def _checkpoint(writer: sqlite3.Connection, copier: sqlite3.Connection) -> tuple[int, int]:
    """How many pages the log holds and how many of them are copied, or -1 where none was tried."""
    writer.execute("BEGIN IMMEDIATE")
    try:
        _, pages, copied = copier.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
    finally:
        writer.rollback()
    return pages, copied
