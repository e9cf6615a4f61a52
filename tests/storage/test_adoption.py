"""Giving what was stored without keys to a name."""

import time

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from app import logs
from app.cli import cli
from app.settings import Settings
from app.storage import documents, jobs, monitors, rounds, tables
from app.storage.database import Database
from app.storage.migrate import upgrade
from app.storage.owned import DATASETS, JOBS, new_id

pytestmark = pytest.mark.slow

OWNED = [table for table in tables.metadata.sorted_tables if "owner" in table.c]


def store_one_of_each(connection, owner):
    """Returns a selection and its second round. Every owner has the same offers and retry key."""
    DATASETS.add(connection, owner, new_id(), summary=b"{}")
    documents.add(connection, owner, documents.Document("rule", new_id(), b"{}", b"{}"))
    monitors.add(connection, owner, new_id(), b"{}", b"{}")
    first, second = new_id(), new_id()
    for id_, key in ((first, "same"), (second, f"of {owner}")):
        jobs.add(connection, owner, id_, "optimization", b"{}", idempotency_key=key)
        jobs.end(connection, id_, "succeeded")
    link = rounds.Link(
        first, is_round=True, changes_offers=True, before="same", after=f"of {owner}"
    )
    rounds.add(connection, owner, second, link)
    time.sleep(0.001)
    return first, second


@pytest.fixture
def adopt(new_database, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATABASE_URL", new_database())
    monkeypatch.setenv("EVENHAND_API_KEYS", "ana:1,ben:2")
    monkeypatch.setattr(logs, "configure", lambda level: None)
    upgrade(database := Database(Settings()))
    yield database, lambda name: CliRunner().invoke(cli, ["adopt", name])
    database.close()


def owners(database):
    with database.transaction() as connection:
        return [sorted(connection.scalars(sa.select(table.c.owner))) for table in OWNED]


def test_everything_goes_to_the_name_or_nothing_does(adopt):
    database, run = adopt
    with database.transaction() as connection:
        own, _ = store_one_of_each(connection, "ana")
        store_one_of_each(connection, "ben")
        first, second = store_one_of_each(connection, "")
        jobs.add(connection, "", waiting := new_id(), "audit", b"{}")
    before = owners(database)
    assert all("" in each for each in before)
    for name, reason in (("anna", 'no key for "anna"'), ("", "no key"), ("ana", "unfinished (1)")):
        refused = run(name)
        assert refused.exit_code == 2 and reason in refused.stderr
    assert owners(database) == before

    with database.transaction() as connection:
        jobs.end(connection, waiting, "cancelled")
    said = run("ana").stdout
    assert said == "Given to ana: 1 file; 3 jobs; 1 rule, model or dossier; 1 monitor.\n"
    after = owners(database)
    assert all(set(each) == {"ana", "ben"} for each in after)
    assert [each.count("ben") for each in after] == [each.count("ben") for each in before]
    with database.transaction() as connection:
        assert rounds.latest(connection, JOBS.get(connection, "ana", first)).id == second
        assert [rounds.with_origin(connection, "ana", h).id for h in ("same", "of ")] == [
            second
        ] * 2
        assert jobs.with_key(connection, "ana", "same").id == own
        assert jobs.with_key(connection, "ana", "of ").id == second
        found, _ = JOBS.page(
            connection, "ana", cursor=None, limit=9, equal={"kind": "optimization"}
        )
        assert [job.ordinal for job in found] == [4, 3, 2, 1]
    assert "0 files; 0 jobs" in run("ana").stdout
