"""Connections to SQLite or PostgreSQL, and the one place that commits."""

import shlex
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from app import logs
from app.settings import MIB, Settings
from app.storage import sqlite_log
from app.storage.address import database_url, libpq_options
from app.storage.errors import READ_ONLY, DatabaseRefused, DatabaseUnavailable, translate
from app.storage.sqlite_space import RESERVE, Space

Value = TypeVar("Value")

RETRY_INTERVAL = 0.5
IDLE_TRANSACTION_SECONDS = 20
"""PostgreSQL ends a transaction that is idle for this long, so a frozen process loses its locks."""

# A server that vanishes without closing its connections is noticed within half a minute.
_POSTGRESQL_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_MOST_PAGES = 2**30
_SQLITE_PRAGMAS = (
    "page_size = 16384",  # Large pages make columns faster to read. Only new files get them.
    "foreign_keys = ON",
    "secure_delete = ON",  # Deleted rows are overwritten, not only unlinked.
    *sqlite_log.PRAGMAS,
)


class Database:
    def __init__(self, settings: Settings, *, connections: int = 10) -> None:
        self.url = database_url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._outage_seconds = settings.max_outage_seconds
        timeouts = {"timeout": sqlite_log.BUSY_SECONDS} if self.is_sqlite else _POSTGRESQL_TIMEOUTS
        self.engine = sa.create_engine(
            self.url,
            pool_size=connections,
            max_overflow=0,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            connect_args=timeouts,
        )
        self._log = None
        if self.is_sqlite:
            self._file = Path(str(self.url.database)).resolve()
            # SQLite gives the log and its index the permissions of this file.
            with suppress(FileExistsError):
                self._file.touch(0o600, exist_ok=False)
            self._log = sqlite_log.WriteAheadLog(self._file)
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            if not settings.is_durable:
                sa.event.listen(self.engine, "connect", _never_wait_for_the_disk)
            sa.event.listen(self.engine, "checkout", self._keep_room)
        else:
            sa.event.listen(self.engine, "connect", _configure_postgresql)
            sa.event.listen(self.engine, "handle_error", _leave_standby)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Commits when the block ends, and rolls back if it raises.

        A fault of the database is raised as one of the errors in `storage.errors`.
        """
        try:
            with self.engine.begin() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            if (known := translate(error)) is None:
                raise
            raise known from error

    def retry(self, action: Callable[[], Value]) -> Value:
        """Repeat `action` while the database is unavailable, for up to `max_outage_seconds`."""
        deadline = None
        while True:
            try:
                return action()
            except DatabaseUnavailable:
                deadline = deadline or time.monotonic() + self._outage_seconds
                if time.monotonic() >= deadline:
                    raise
                time.sleep(RETRY_INTERVAL)

    def wait_until_up(self) -> None:
        """Wait out an outage, but not for a server that is up and turns us away."""
        logged = False

        def connect() -> None:
            nonlocal logged
            was_up = not self.is_sqlite and _is_only_server_up(self.url)
            try:
                with self.transaction():
                    return
            except DatabaseUnavailable as error:
                if was_up and _is_only_server_up(self.url):
                    raise DatabaseRefused(error.detail) from error.__cause__
                if not logged:
                    cause = str(getattr(error.__cause__, "orig", ""))
                    logs.event("waiting_for_database", level="WARNING", cause=cause)
                    logged = True
                raise

        self.retry(connect)

    def check_ready(self) -> None:
        """Raise unless the database answers and, where it is SQLite, has room to delete."""
        with self.transaction() as connection:
            connection.execute(sa.select(1)).all()
        if self._log and (self._log.fault or Space.of(self._file).largest_log < MIB):
            raise DatabaseRefused(
                "The database cannot write, not even to delete. Free some space on its disk, or "
                "raise the limit on a file's size."
            )

    def _keep_room(self, connection: Any, record: Any, _proxy: object) -> None:
        """Stop SQLite's growth before the disk is full, and empty its log when space is short."""
        if (now := time.monotonic()) < record.info.get("next_look", 0):
            return
        space = Space.of(self._file)
        # Looking costs more than a short query does, so it is rare while there is plenty of room.
        record.info["next_look"] = now + 1 if space.largest_log > RESERVE else 0
        if self._log and space.log > space.largest_log / 10:
            self._log.empty(wait=False)
            space = Space.of(self._file)
        # SQLite takes 0 for no change, and never goes below the pages that it has.
        pages = min(max(int(space.largest_file / record.info["page_size"]), 1), _MOST_PAGES)
        connection.execute(f"PRAGMA max_page_count = {pages}").close()

    def start_checkpoints(self) -> None:
        """Keep SQLite's log small. Every process that serves or works calls this once."""
        if self._log:
            self._log.start()

    def erase_log(self) -> None:
        """After a deletion, remove the old pages that SQLite's write-ahead log still holds."""
        if self._log:
            self._log.erase()

    def warn_if_exposed(self) -> None:
        """Log a warning where every user of the machine may read an existing SQLite file."""
        if self.is_sqlite and self._file.stat().st_mode & stat.S_IROTH:
            remedy = f"chmod 600 {shlex.quote(str(self._file))}*"
            logs.event("database_readable_by_all", level="WARNING", remedy=remedy)

    def close(self) -> None:
        if self._log:
            self._log.stop()
        self.engine.dispose()


def _configure_sqlite(connection: Any, record: Any) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    (record.info["page_size"],) = connection.execute("PRAGMA page_size").fetchone()


def _never_wait_for_the_disk(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA synchronous = OFF")


def _is_only_server_up(url: sa.URL) -> bool:
    """Of several hosts, one that is up may be a standby that is about to take over."""
    from psycopg import pq
    from psycopg.conninfo import make_conninfo

    options = {"connect_timeout": "5"} | libpq_options(url)
    address = make_conninfo(**options).encode()
    return "target_session_attrs" not in options and pq.PGconn.ping(address) == pq.Ping.OK


def _configure_postgresql(connection: Any, _record: object) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'")
    connection.commit()


def _leave_standby(context: sa.engine.ExceptionContext) -> None:
    """Drop the connections to a server that has become read-only, so as to find the new primary."""
    if getattr(context.original_exception, "sqlstate", None) == READ_ONLY:
        context.is_disconnect = True
