"""Faults of a real database become errors that say whether to try again."""

import pytest
import sqlalchemy as sa

from app.core.errors import TooLarge
from app.settings import Settings
from app.storage import database as database_module
from app.storage.database import Database
from app.storage.errors import DatabaseRefused, DatabaseUnavailable


@pytest.fixture(scope="module")
def on_postgresql(postgres):
    database = Database(Settings(database_url=postgres.new_database()), connections=1)
    yield database
    database.close()


def execute(database, *statements):
    with database.transaction() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("deadlock_detected", DatabaseUnavailable),
        ("too_many_connections", DatabaseUnavailable),
        ("cannot_connect_now", DatabaseUnavailable),
        ("disk_full", DatabaseRefused),
        ("query_canceled", DatabaseRefused),
        ("data_corrupted", DatabaseRefused),
        ("program_limit_exceeded", TooLarge),
        ("unique_violation", sa.exc.IntegrityError),
        ("undefined_table", sa.exc.ProgrammingError),
    ],
)
def test_postgresql_errors_are_told_apart_by_sqlstate(on_postgresql, condition, expected):
    with pytest.raises(expected) as caught:
        execute(on_postgresql, f"DO $$ BEGIN RAISE {condition} USING MESSAGE = 'a row'; END $$")
    assert issubclass(expected, sa.exc.DBAPIError) or "a row" not in caught.value.detail


def test_a_read_only_connection_is_replaced(on_postgresql):
    execute(on_postgresql, "SET default_transaction_read_only = on")
    with pytest.raises(DatabaseUnavailable):
        execute(on_postgresql, "CREATE TABLE t (x int)")
    execute(on_postgresql, "CREATE TABLE t (x int)")


def test_a_full_sqlite_file_is_refused_and_a_bug_is_not_hidden(tmp_path):
    database = Database(Settings(database_url=f"sqlite:///{tmp_path}/full.db"))
    execute(database, "CREATE TABLE t (x)")
    with pytest.raises(DatabaseRefused, match="SQLITE_FULL"):
        execute(database, "PRAGMA max_page_count = 3", "INSERT INTO t VALUES (zeroblob(100000))")
    with pytest.raises(sa.exc.OperationalError, match="no such table"):
        execute(database, "SELECT * FROM absent")


def test_only_an_unavailable_database_is_retried_and_not_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(database_module, "RETRY_INTERVAL", 0)
    settings = Settings(database_url=f"sqlite:///{tmp_path}/unused.db", max_outage_seconds=0.05)
    calls = []

    def fail(error):
        calls.append(error)
        raise error("No.")

    for error in (DatabaseRefused, DatabaseUnavailable):
        with pytest.raises(error):
            Database(settings).retry(lambda error=error: fail(error))
    assert calls.count(DatabaseRefused) == 1 < calls.count(DatabaseUnavailable)
