"""Jobs that take too much memory or time. A worker ends both kinds in the same way."""

import os
import signal

from tests.props.jobs import PATH, Prop


def test_running_out_of_memory_or_being_killed_harms_no_neighbor(start, tmp_path):
    service = start("sqlite:///memory.db", workers=2, max_job_memory_bytes=500 * 2**20)
    client = service.ready().client()
    neighbor = Prop(tmp_path).submit(client).started()
    hoarder = Prop(tmp_path, "hoard")
    response = client.post(PATH, json=hoarder.body)
    assert (response.status_code, response.json()["type"]) == (422, "/problems/memory-limit")
    assert "500 MiB" in response.json()["detail"]
    assert len(hoarder.starts()) == 1

    survivor = Prop(tmp_path).submit(client).started()
    os.kill(survivor.starts()[0], signal.SIGKILL)
    assert survivor.started(2, 30).release().ended(client)["result"]["pid"] == survivor.starts()[1]
    victim = Prop(tmp_path).submit(client)
    for tries in (1, 2, 3):
        os.kill(victim.started(tries).starts()[-1], signal.SIGKILL)
    assert "operating system" in victim.ended(client)["error"]["detail"]
    assert (len(victim.starts()), len(service.events("job_restarted"))) == (3, 3)
    assert neighbor.release().ended(client)["status"] == "succeeded"
    assert len(neighbor.starts()) == 1


def test_running_out_of_time_frees_the_process(postgres, start, tmp_path):
    client = start(postgres.new_database(), max_job_seconds=1.5).ready().client()
    slow, next_in_line = Prop(tmp_path).submit(client), Prop(tmp_path).release().submit(client)
    error = slow.ended(client)["error"]
    assert (error["type"], "1.5 s" in error["detail"]) == ("/problems/time-limit", True)
    assert next_in_line.ended(client)["status"] == "succeeded"
