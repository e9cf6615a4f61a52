"""Connections to SQLite or PostgreSQL, and the one place that commits."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import sqlalchemy as sa

from app.settings import Settings

Value = TypeVar("Value")

UNAVAILABLE = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
"""What a query raises while the database is down, restarting or too busy."""

# A server that vanishes without closing its connections is noticed within half a minute.
_POSTGRESQL_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_SQLITE_PRAGMAS = (
    "page_size = 16384",  # For a new file. A column is then read in a quarter of the calls.
    "foreign_keys = ON",
    "secure_delete = ON",  # Deleted rows are overwritten, not only unlinked.
    "journal_size_limit = 67108864",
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
        self.engine = sa.create_engine(
            self.url,
            pool_size=connections,
            max_overflow=0,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            connect_args={"timeout": 60} if self.is_sqlite else _POSTGRESQL_TIMEOUTS,
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Commits when the block ends, and rolls back if it raises."""
        with self.engine.begin() as connection:
            yield connection

    def erase_log(self) -> None:
        """After a deletion, empty SQLite's write-ahead log, which still holds the old pages."""
        if self.is_sqlite:
            with suppress(*UNAVAILABLE), self.transaction() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()


def retry_while_unavailable(action: Callable[[], Value]) -> Value:
    """Repeat `action` until the database is there to take it."""
    while True:
        try:
            return action()
        except UNAVAILABLE:
            time.sleep(0.5)


def _configure_sqlite(connection: Any, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
