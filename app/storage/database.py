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
from app.settings import Settings
from app.storage import sqlite_log
from app.storage.errors import READ_ONLY, DatabaseUnavailable, translate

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
_SQLITE_PRAGMAS = (
    "page_size = 16384",  # Large pages make columns faster to read. Only new files get them.
    "foreign_keys = ON",
    "secure_delete = ON",  # Deleted rows are overwritten, not only unlinked.
    *sqlite_log.PRAGMAS,
)


def database_url(settings: Settings) -> sa.URL:
    url = sa.make_url(settings.database_url.get_secret_value())
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() not in ("postgresql", "sqlite"):
        raise ValueError("EVENHAND_DATABASE_URL must name SQLite or PostgreSQL")
    if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
        raise ValueError("EVENHAND_DATABASE_URL must name a file, which processes can share")
    return url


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


def _configure_sqlite(connection: Any, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _configure_postgresql(connection: Any, _record: object) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'")
    connection.commit()


def _leave_standby(context: sa.engine.ExceptionContext) -> None:
    """Drop the connections to a server that has become read-only, so as to find the new primary."""
    if getattr(context.original_exception, "sqlstate", None) == READ_ONLY:
        context.is_disconnect = True
