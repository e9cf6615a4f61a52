"""SQLite's files: who may read them, and how the write-ahead log is emptied."""

import sqlite3
import stat
from contextlib import closing

import pytest

from app.settings import Settings
from app.storage import datasets, sqlite_log
from app.storage.database import Database
from app.storage.migrate import upgrade
from app.storage.owned import DATASETS, new_id
from tests.service import until

SECRET = b"Zq81-a-private-value"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "a file#1.db"


@pytest.fixture
def database(file, monkeypatch):
    monkeypatch.setattr(sqlite_log, "INTERVAL", 0.05)
    database = Database(Settings(database_url=f"sqlite:///{file}"))
    upgrade(database)
    yield database
    database.close()


def store(database, content):
    with database.transaction() as connection:
        datasets.add(connection, "", id_ := new_id(), b"{}", [{"values": content}])
    return id_


def test_only_the_owner_may_read_a_new_database(database, file, capsys):
    store(database, SECRET)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in file.parent.iterdir()}
    assert modes == {file.name + suffix: 0o600 for suffix in ("", "-wal", "-shm")}
    database.warn_if_exposed()
    assert capsys.readouterr().err == ""
    file.chmod(0o644)
    database.warn_if_exposed()
    assert "chmod 600" in capsys.readouterr().err


def test_nobody_can_write_during_a_checkpoint(database, file, monkeypatch):
    """A write at that moment is what the WAL-reset bug needs."""
    connect, attempts = sqlite3.connect, []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(file, timeout=0)) as other:
                try:
                    other.execute("BEGIN IMMEDIATE")
                    attempts.append("allowed")
                except sqlite3.OperationalError as error:
                    attempts.append(error.sqlite_errorname)

    def connect_with_trace(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(try_to_write)
        return connection

    store(database, SECRET)
    monkeypatch.setattr(sqlite3, "connect", connect_with_trace)
    database.erase_log()
    assert set(attempts) == {"SQLITE_BUSY"}


def test_only_our_own_checkpoints_copy_a_large_log(database, file):
    log = file.with_name(f"{file.name}-wal")
    database.start_checkpoints()
    until(lambda: log.stat().st_size < 20_000)
    with database.transaction() as connection:
        assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
    store(database, bytes(sqlite_log.LARGE_BYTES))
    until(lambda: log.stat().st_size < 20_000 and file.stat().st_size > sqlite_log.LARGE_BYTES)


@pytest.mark.slow
@pytest.mark.parametrize("reader_starts", ["before", "after"])
def test_a_reader_postpones_the_erasure_and_blocks_no_writer(database, file, capsys, reader_starts):
    def is_in_files():
        return any(SECRET in path.read_bytes() for path in (file, file.parent / f"{file.name}-wal"))

    def start_reading():
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM datasets").fetchall()

    id_ = store(database, SECRET)
    with closing(sqlite3.connect(file)) as reader:
        if reader_starts == "before":
            start_reading()
        with database.transaction() as connection:
            DATASETS.delete(connection, "", id_)
        if reader_starts == "after":
            start_reading()
        database.erase_log()
        assert "erasure_postponed" in capsys.readouterr().err
        database.start_checkpoints()
        store(database, b"written while the reader reads")
        assert is_in_files()
    until(lambda: not is_in_files())
