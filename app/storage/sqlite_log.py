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
from contextlib import closing, suppress
from pathlib import Path

from app import logs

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
        while not self._empty():
            if time.monotonic() > deadline:
                self._holds_deleted_data.set()
                logs.event("erasure_postponed", level="WARNING")
                return
            time.sleep(0.05)

    def _watch(self) -> None:
        while not self._stopped.wait(INTERVAL):
            if self._holds_deleted_data.is_set():
                self._holds_deleted_data.clear()
                if not self._empty():
                    self._holds_deleted_data.set()
            elif self._size() > LARGE_BYTES:
                self._empty()

    def _size(self) -> int:
        with suppress(OSError):
            return Path(f"{self._database_file}-wal").stat().st_size
        return 0

    def _empty(self) -> bool:
        """Returns whether all that the log held is gone from it. It never waits for a reader."""
        try:
            with closing(self._connect()) as writer, closing(self._connect()) as copier:
                before, copied = _checkpoint(writer, copier)
                if not 0 <= copied == before:
                    return False
                # Any write now starts the log afresh, unless a reader is still using it.
                (version,) = writer.execute("PRAGMA user_version").fetchone()
                writer.execute(f"PRAGMA user_version = {version}")
                after, _ = _checkpoint(writer, copier)
        except sqlite3.DatabaseError as error:
            logs.event("checkpoint_failed", level="WARNING", error=error.sqlite_errorname)
            return False
        return 0 <= after <= max(before, 1)

    def _connect(self) -> sqlite3.Connection:
        address = f"{self._database_file.as_uri()}?mode=rw"
        connection = sqlite3.connect(address, BUSY_SECONDS, isolation_level=None, uri=True)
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
