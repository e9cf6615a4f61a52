"""Several processes on one database: starting, sharing the jobs, and stopping."""

from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.props.jobs import PATH, Prop
from tests.service import until


def test_workers_of_different_sizes_start_together_and_each_fills_up(new_database, start, tmp_path):
    url = new_database()
    api, small, large = start(url, workers=0), start(url, "worker"), start(url, "worker", workers=2)
    client = api.ready().client()
    props = [Prop(tmp_path).submit(client) for _ in range(4)]
    until(lambda: sum(len(prop.starts()) for prop in props) == 3)
    parents = [psutil.Process(pid).ppid() for prop in props for pid in prop.starts()]
    assert sorted(parents) == sorted([small.process.pid] + 2 * [large.process.pid])
    statuses = [client.get(prop.url).json()["status"] for prop in props]
    assert sorted(statuses) == ["queued", "running", "running", "running"]
    # Whichever job ends, its worker takes the one that waits.
    next(prop for prop in props if prop.starts()).release()
    until(lambda: all(prop.starts() for prop in props))
    assert [prop.release().ended(client)["status"] for prop in props] == ["succeeded"] * 4
    assert [len(prop.starts()) for prop in props] == [1, 1, 1, 1]


def test_deploys_hand_a_job_back_however_many_there_are(new_database, start, tmp_path):
    url, prop = new_database(), Prop(tmp_path)
    first = start(url).ready()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(first.client().post, PATH, json=prop.body)
        prop.started()
        assert first.stop() == 0
        assert waiting.result().status_code == 202
    prop.url = waiting.result().headers["Location"]
    for deploy in (2, 3):
        worker = start(url, "worker")
        prop.started(deploy)
        assert worker.stop() == 0
        assert len(worker.events("job_handed_back")) == 1
    last = start(url).ready()
    assert prop.started(4).release().ended(last.client())["status"] == "succeeded"
    assert not last.events("job_recovered")


def test_a_second_caller_gets_one_spare_process_until_the_shared_ones_are_free(start, tmp_path):
    service = start("sqlite:///fair.db", workers=2, api_keys="one:1,two:2").ready()
    one, two = service.client("1"), service.client("2")
    long = [Prop(tmp_path).submit(one).started() for _ in range(2)]
    first = Prop(tmp_path).submit(two).started()
    waiting = [Prop(tmp_path).submit(two) for _ in range(3)]
    assert waiting[0].release().ended(two, seconds=1)["status"] == "queued"
    # With only the spare process, its jobs run one after another, in the order of submission.
    first.release()
    waiting[1].started()
    assert (waiting[0].ended(two)["status"], waiting[2].starts()) == ("succeeded", [])
    for prop in long:
        prop.release()
    waiting[2].started()
    assert two.get(waiting[1].url).json()["status"] == "running"
