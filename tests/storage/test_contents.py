"""No stored value is longer than a piece."""

import random

import sqlalchemy as sa
from alembic import command

from app.settings import Settings
from app.storage import contents, datasets, documents, jobs, tables
from app.storage.database import Database
from app.storage.migrate import alembic_config, upgrade
from app.storage.owned import new_id


def longest(connection, table):
    return connection.scalar(sa.select(sa.func.max(sa.func.length(table.c.content))))


def test_every_large_value_is_stored_in_pieces_and_read_whole(new_database, monkeypatch):
    monkeypatch.setattr(contents, "PIECE_BYTES", 10)
    database = Database(Settings(database_url=new_database()))
    upgrade(database)
    id_, value = new_id(), bytes(range(125))
    with database.transaction() as connection:
        datasets.add(connection, "", id_, b"{}", [{"values": value, "empty": b""}])
        jobs.add(connection, "", id_, "audit", value)
        jobs.end(connection, id_, "succeeded", result=[value[:33], value[33:]])
        documents.add(connection, "", documents.Document("rule", id_, b"{}", value, value))

        parts = [datasets.part(connection, id_, 0, name) for name in ("values", "empty", "absent")]
        assert parts == [value, b"", None]
        assert jobs.request(connection, id_) == b"".join(jobs.result(connection, id_)) == value
        assert documents.body(connection, "", "rule", id_) == value
        assert documents.attachment(connection, "", "rule", id_) == value
        stored = [table for table in tables.metadata.tables.values() if "content" in table.c]
        # A monitor's state holds only counts for a limited number of groups, so it is never large.
        stored.remove(tables.monitor_states)
        assert [longest(connection, table) for table in stored] == [10] * 5
    database.close()


def test_the_migration_splits_a_large_value_that_postgresql_already_holds(postgres):
    database = Database(Settings(database_url=postgres.new_database()))
    id_, value = new_id(), random.Random(0).randbytes(2**20 + 1) * 65
    with database.transaction() as connection:
        command.upgrade(alembic_config(connection), "0001")
        dataset = "INSERT INTO datasets (id, owner, created_at, summary) VALUES (:id, '', 0, '{}')"
        connection.execute(sa.text(dataset), {"id": id_})
        insert = sa.text("INSERT INTO dataset_parts VALUES (:id, 0, 'values', :content)")
        connection.execute(insert, {"id": id_, "content": value})
    upgrade(database)
    with database.transaction() as connection:
        assert longest(connection, tables.dataset_parts) == contents.PIECE_BYTES
        is_whole = datasets.part(connection, id_, 0, "values") == value
    assert is_whole
    database.close()
