"""Workers and whole services killed without warning."""

import os
import signal

import sqlalchemy as sa

from app.settings import Settings
from app.storage.database import Database
from app.storage.tables import job_results
from tests.props.jobs import PATH, Prop, is_gone
from tests.service import until


def count_results(url):
    database = Database(Settings(database_url=url))
    with database.transaction() as connection:
        count = connection.scalar(sa.select(sa.func.count()).select_from(job_results))
    database.close()
    return count


def test_another_worker_takes_over_from_a_killed_one(new_database, start, tmp_path):
    url = new_database()
    api, doomed = start(url, workers=0), start(url, "worker")
    client = api.ready().client()
    prop = Prop(tmp_path).submit(client).started()
    start(url, "worker").ready()
    os.kill(doomed.process.pid, signal.SIGKILL)
    first, second = prop.started(2, seconds=30).starts()
    assert is_gone(first), "a computing process must not outlive its worker"
    assert prop.release().ended(client)["result"]["pid"] == second
    assert count_results(url) == 1


def test_every_accepted_job_ends_once_after_the_whole_service_is_killed(
    new_database, start, tmp_path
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
    assert count_results(url) == 5


def test_a_worker_taken_for_dead_cannot_write_a_second_result(
    new_database, start, tmp_path, monkeypatch
):
    monkeypatch.setenv("PROP_QUICK_FAILOVER", "1")
    url = new_database()
    api, frozen = start(url, workers=0), start(url, "worker")
    client = api.ready().client()
    prop = Prop(tmp_path).submit(client).started()
    start(url, "worker").ready()
    # Frozen while it holds SQLite's write lock, it would freeze everyone: so take that lock first.
    database = Database(Settings(database_url=url))
    with database.transaction() as connection:
        connection.execute(sa.delete(job_results))
        os.kill(frozen.process.pid, signal.SIGSTOP)
    database.close()
    first, second = prop.started(2).starts()
    assert prop.release().ended(client)["result"]["pid"] == second != first
    os.kill(frozen.process.pid, signal.SIGCONT)
    assert until(lambda: frozen.events("job_ended"))[0]["outcome"] == "overtaken"
    assert count_results(url) == 1
