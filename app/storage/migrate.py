"""Bringing the schema up to date, safely when several processes start at once."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.storage.database import Database
from app.storage.tables import metadata

_ADVISORY_LOCK = int.from_bytes(b"evenhand")


class NewerDatabase(Exception):
    """The database was written by a later version of the program."""


@contextmanager
def migration_lock(database: Database) -> Iterator[None]:
    """A lock that one process holds at a time. It is released if that process dies."""
    if database.is_sqlite:
        path = Path(f"{database.url.database}-lock")
        path.touch(0o600)
        with path.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    # The lock is polled outside any transaction. A session that waits inside one holds a snapshot,
    # and the lock holder's CREATE INDEX CONCURRENTLY would wait for that snapshot for ever.
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        while not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_ADVISORY_LOCK))):
            connection.execute(sa.select(sa.func.pg_sleep(0.05)))
        try:
            yield
        finally:
            connection.execute(sa.select(sa.func.pg_advisory_unlock(_ADVISORY_LOCK)))


def alembic_config(connection: sa.Connection) -> Config:
    package = Path(__file__).parents[1]
    installed = package / "_migrations"
    folder = installed if installed.is_dir() else package.parent / "migrations"
    config = Config(attributes={"connection": connection, "metadata": metadata})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def upgrade(database: Database) -> None:
    """Apply every migration that is still to come, all or none."""
    with database.transaction() as connection:
        config = alembic_config(connection)
        current = MigrationContext.configure(connection).get_current_revision()
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if current is not None and current not in known:
            raise NewerDatabase(
                f"The database is at revision {current}, from a later version of Evenhand. "
                "Upgrade the program; the database needs no change."
            )
        if database.is_sqlite:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            # The driver would otherwise commit each CREATE on its own.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        command.upgrade(config, "head")
