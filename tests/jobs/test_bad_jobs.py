"""Jobs that take too much, or take their worker down."""

import os
import signal

from tests.props.jobs import PATH, Prop
from tests.service import until


def test_running_out_of_memory_or_being_killed_harms_no_neighbor(new_database, start, tmp_path):
    client = start(new_database(), workers=2, max_job_memory_bytes=500 * 2**20).ready().client()
    neighbor = Prop(tmp_path).submit(client).started()
    response = client.post(PATH, json=Prop(tmp_path, "hoard").body)
    assert (response.status_code, response.json()["type"]) == (422, "/problems/memory-limit")
    assert "500 MiB" in response.json()["detail"]
    victim = Prop(tmp_path).submit(client).started()
    os.kill(victim.starts()[0], signal.SIGKILL)
    assert "operating system" in victim.ended(client)["error"]["detail"]
    assert neighbor.release().ended(client)["status"] == "succeeded"
    assert len(neighbor.starts()) == 1


def test_running_out_of_time_frees_the_process(new_database, start, tmp_path):
    client = start(new_database(), max_job_seconds=1.5).ready().client()
    slow, next_in_line = Prop(tmp_path).submit(client), Prop(tmp_path).release().submit(client)
    error = slow.ended(client)["error"]
    assert (error["type"], "1.5 s" in error["detail"]) == ("/problems/time-limit", True)
    assert next_in_line.ended(client)["status"] == "succeeded"


def test_a_job_that_kills_its_worker_is_tried_three_times(
    new_database, start, tmp_path, monkeypatch
):
    monkeypatch.setenv("PROP_QUICK_FAILOVER", "1")
    url = new_database()
    api, worker = start(url, workers=0), start(url, "worker")
    client = api.ready().client()
    poison = Prop(tmp_path, "kill_worker").submit(client)
    for _ in range(3):
        until(lambda doomed=worker: doomed.process.poll() is not None)
        worker = start(url, "worker")
    job = poison.ended(client)
    assert (job["status"], len(poison.starts())) == ("failed", 3)
    assert "died each of the 3 times" in job["error"]["detail"]
    assert client.post(PATH, json=Prop(tmp_path).release().body).status_code == 200
