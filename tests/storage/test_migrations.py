from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command

from app.jobs.queue import migrate
from app.settings import Settings
from app.storage.database import Database
from app.storage.migrate import NewerDatabase, alembic_config
from tests.forks import Fork
from tests.service import EVENHAND, environment


@pytest.fixture
def database(new_database):
    database = Database(Settings(database_url=new_database()))
    migrate(database)
    yield database
    database.close()


def test_alembic_check_finds_that_migrations_and_tables_agree(database):
    with database.transaction() as connection:
        command.check(alembic_config(connection))
        connection.exec_driver_sql("ALTER TABLE jobs ADD COLUMN stray INTEGER")
        with pytest.raises(Exception, match="stray"):
            command.check(alembic_config(connection))


def test_a_database_from_a_later_version_asks_for_a_newer_program(database):
    with database.transaction() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(NewerDatabase, match="Upgrade the program"):
        migrate(database)


@pytest.mark.slow
def test_several_processes_migrate_at_once(new_database, tmp_path):
    env, command = environment(new_database()), [Path(EVENHAND), "migrate"]
    processes = [Fork(command, tmp_path, env, tmp_path / "log") for _ in range(3)]
    assert [process.wait(120) for process in processes] == [0, 0, 0]
