"""Jobs that take too much memory or time. A worker ends both kinds in the same way."""

import os
import signal

from tests.props.jobs import PATH, Prop


def test_running_out_of_memory_or_being_killed_harms_no_neighbor(start, tmp_path):
    client = (
        start("sqlite:///memory.db", workers=2, max_job_memory_bytes=500 * 2**20).ready().client()
    )
    neighbor = Prop(tmp_path).submit(client).started()
    response = client.post(PATH, json=Prop(tmp_path, "hoard").body)
    assert (response.status_code, response.json()["type"]) == (422, "/problems/memory-limit")
    assert "500 MiB" in response.json()["detail"]
    victim = Prop(tmp_path).submit(client).started()
    os.kill(victim.starts()[0], signal.SIGKILL)
    assert "operating system" in victim.ended(client)["error"]["detail"]
    assert neighbor.release().ended(client)["status"] == "succeeded"
    assert len(neighbor.starts()) == 1


def test_running_out_of_time_frees_the_process(postgres, start, tmp_path):
    client = start(postgres.new_database(), max_job_seconds=1.5).ready().client()
    slow, next_in_line = Prop(tmp_path).submit(client), Prop(tmp_path).release().submit(client)
    error = slow.ended(client)["error"]
    assert (error["type"], "1.5 s" in error["detail"]) == ("/problems/time-limit", True)
    assert next_in_line.ended(client)["status"] == "succeeded"
