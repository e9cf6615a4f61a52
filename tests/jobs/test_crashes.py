"""Workers and whole services that are killed or frozen without warning."""

import os
import signal

import psycopg
import pytest
import sqlalchemy as sa

from app.settings import Settings
from app.storage.database import Database
from app.storage.tables import job_results
from tests.props.jobs import PATH, Prop, is_gone
from tests.service import until


@pytest.fixture(scope="module")
def service(new_database, start_for_module):
    """An API alone. Each test starts workers of its own beside it."""
    return start_for_module(new_database(), workers=0).ready()


@pytest.fixture
def quick_failover(monkeypatch):
    monkeypatch.setenv("PROP_QUICK_FAILOVER", "1")


def count_results(url, *props):
    ids = [prop.url.rpartition("/")[2] for prop in props]
    database = Database(Settings(database_url=url))
    with database.transaction() as connection:
        count = connection.scalar(sa.select(sa.func.count()).where(job_results.c.id.in_(ids)))
    database.close()
    return count


def test_another_worker_takes_over_from_a_killed_one(service, client, start, tmp_path):
    url = service.database_url
    doomed = start(url, "worker")
    prop = Prop(tmp_path).submit(client).started()
    start(url, "worker").ready()
    os.kill(doomed.process.pid, signal.SIGKILL)
    first, second = prop.started(2, seconds=30).starts()
    assert is_gone(first), "a computing process must not outlive its worker"
    assert prop.release().ended(client)["result"]["pid"] == second
    assert count_results(url, prop) == 1


def test_a_job_that_kills_its_worker_is_tried_three_times(
    service, client, start, tmp_path, quick_failover
):
    poison = Prop(tmp_path, "kill_worker").submit(client)
    for _ in range(3):
        assert start(service.database_url, "worker").process.wait(120) == -signal.SIGKILL
    start(service.database_url, "worker")
    job = poison.ended(client)
    assert (job["status"], len(poison.starts())) == ("failed", 3)
    assert "died each of the 3 times" in job["error"]["detail"]
    assert client.post(PATH, json=Prop(tmp_path).release().body).status_code == 200


def test_a_frozen_worker_loses_its_job_and_cannot_write_a_second_result(
    service, client, start, tmp_path, quick_failover
):
    url = service.database_url
    frozen = start(url, "worker")
    prop = Prop(tmp_path).submit(client).started()
    until(lambda: client.get(prop.url).json()["progress"])
    start(url, "worker").ready()
    if url.startswith("sqlite"):
        freeze_without_the_write_lock(frozen, url)
    else:
        freeze_with_a_lock_on_the_job(frozen, url, prop)
    first, second = prop.started(2).starts()
    assert prop.release().ended(client)["result"]["pid"] == second != first
    os.killpg(frozen.process.pid, signal.SIGCONT)
    assert until(lambda: frozen.events("job_ended"))[0]["outcome"] == "overtaken"
    assert count_results(url, prop) == 1


def freeze_without_the_write_lock(worker, url):
    """A process that froze with SQLite's one write lock would stop everyone until it went on."""
    database = Database(Settings(database_url=url))
    with database.transaction() as connection:
        connection.execute(sa.delete(job_results).where(sa.false()))
        os.kill(worker.process.pid, signal.SIGSTOP)
    database.close()


def freeze_with_a_lock_on_the_job(worker, url, prop):
    """Freezes the worker while its write waits for our lock, which it then gets and keeps."""
    waiting = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    with psycopg.connect(url) as connection:
        connection.execute("SELECT 1 FROM jobs WHERE status = 'running' FOR UPDATE")
        prop.release()
        until(lambda: connection.execute(waiting).fetchone())
        os.killpg(worker.process.pid, signal.SIGSTOP)


def test_every_accepted_job_ends_once_after_the_whole_service_is_killed(
    new_database, start, tmp_path, quick_failover
):
    url = new_database()
    before = start(url).ready()
    done = before.client().post(PATH, json=Prop(tmp_path).release().body).json()
    props = [Prop(tmp_path).submit(before.client()) for _ in range(4)]
    props[0].started()
    before.kill()
    client = start(url).ready().client()
    assert client.get(done["links"]["self"]).json() == done
    for prop in props:
        prop.release()
    assert [prop.ended(client)["status"] for prop in props] == ["succeeded"] * 4
    assert [len(prop.starts()) for prop in props] == [2, 1, 1, 1]
    assert count_results(url, *props) == 4
