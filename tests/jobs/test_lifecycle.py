"""Jobs from submission to deletion, on one service with two callers, on both databases."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from app.schemas.records import ROWS_PER_PIECE
from tests.props.jobs import ASYNC, PATH, Prop, is_gone
from tests.service import MOST_OPEN_JOBS, until


@pytest.fixture
def service(engine, keyed_service):
    return keyed_service(engine)


@pytest.fixture
def client(service):
    with service.client("key-one") as client:
        yield client
        for job in client.get("/v1/jobs?limit=500").json()["items"]:
            client.delete(job["links"]["self"])


def test_a_quick_job_answers_with_its_result(client, tmp_path):
    prop = Prop(tmp_path).release()
    response = client.post(PATH, json=prop.body)
    job = response.json()
    assert (response.status_code, job["status"], job["progress"]) == (200, "succeeded", 1)
    assert job["result"]["pid"] == prop.starts()[0]
    assert job["created_at"] <= job["finished_at"]
    assert client.get(job["links"]["self"]).json() == job
    assert client.get(job["links"]["request"]).json() == prop.body


def test_a_result_of_many_pieces_comes_back_whole_and_in_order(client):
    values = list(range(2 * ROWS_PER_PIECE + 1))
    request = {
        "data": {"columns": {"value": values}},
        "utility": {"kind": "additive", "value_column": "value"},
        "policy": {"kind": "linear", "probabilities": 0.5},
        "stability": False,
    }
    response = client.post("/v1/selection/evaluations", json=request)
    job = response.json()
    assert [one["emc"] for one in job["result"]["candidates"]] == [value / 2 for value in values]
    assert int(response.headers["Content-Length"]) == len(response.content)
    assert client.get(job["links"]["self"]).json() == job
    assert len(client.get(job["links"]["table"]).text.splitlines()) == 1 + len(values)


def test_a_slow_job_answers_202_shows_progress_and_can_be_waited_for(client, tmp_path):
    prop = Prop(tmp_path)
    response = client.post(PATH, json=prop.body, headers={"Prefer": "respond-async, wait=1"})
    assert (response.status_code, response.json()["result"]) == (202, None)
    prop.url = response.headers["Location"]
    until(lambda: client.get(prop.url).json()["progress"] == 0.5)
    assert client.get(f"{prop.url}/table.csv").status_code == 409
    assert prop.release().ended(client)["status"] == "succeeded"


def test_cancelling_kills_the_computation_and_tells_whoever_waits(client, tmp_path):
    prop = Prop(tmp_path)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.post, PATH, json=prop.body)
        prop.started()
        (job,) = client.get("/v1/jobs").json()["items"]
        for _ in range(2):
            assert client.post(f"/v1/jobs/{job['id']}/cancel").json()["status"] == "cancelled"
        assert (waiting.result().status_code, waiting.result().json()["job_id"]) == (409, job["id"])
    until(lambda: is_gone(prop.starts()[0]))
    assert client.post(PATH, json=Prop(tmp_path).release().body).status_code == 200


def test_a_job_cancelled_in_the_queue_never_starts(client, tmp_path):
    first = Prop(tmp_path).submit(client).started()
    second = Prop(tmp_path).submit(client)
    client.post(f"{second.url}/cancel")
    first.release()
    assert client.post(PATH, json=Prop(tmp_path).release().body).status_code == 200
    assert second.starts() == []
    assert client.post(f"{first.url}/cancel").status_code == 409


def test_deleting_a_running_job_stops_it(client, tmp_path):
    prop = Prop(tmp_path).submit(client).started()
    assert client.delete(prop.url).status_code == 204
    until(lambda: is_gone(prop.starts()[0]))
    assert client.get(prop.url).status_code == client.get(f"{prop.url}/request").status_code == 404


def test_concurrent_retries_make_one_job(client, service, tmp_path):
    prop, headers = Prop(tmp_path).release(), {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(12) as threads:
        answers = list(
            threads.map(lambda _: client.post(PATH, json=prop.body, headers=headers), range(12))
        )
    (job_id,) = {answer.json()["id"] for answer in answers}
    assert len(prop.starts()) == len(client.get("/v1/jobs").json()["items"]) == 1
    reordered = dict(reversed(prop.body.items()))
    assert client.post(PATH, json=reordered, headers=headers).json()["id"] == job_id
    assert client.post(PATH, json=prop.body | {"seed": 1}, headers=headers).status_code == 422
    assert (
        service.client("key-two").post(PATH, json=prop.body, headers=headers).json()["id"] != job_id
    )


def test_a_full_queue_refuses_its_owner_and_does_not_starve_another(client, service, tmp_path):
    props = [Prop(tmp_path).submit(client) for _ in range(MOST_OPEN_JOBS)]
    props[0].started()
    refusal = client.post(PATH, json=props[0].body, headers=ASYNC)
    assert (refusal.status_code, "Retry-After" in refusal.headers) == (429, True)
    answer = service.client("key-two").post(PATH, json=Prop(tmp_path).release().body)
    assert answer.status_code == 200
    assert [len(prop.starts()) for prop in props] == [1, 0, 0, 0]


def test_more_waiters_than_threads_or_connections_leave_the_service_answering(
    service, client, tmp_path
):
    prop = Prop(tmp_path).submit(client).started()
    with ThreadPoolExecutor(90) as threads:
        waiters = [threads.submit(prop.ended, client) for _ in range(90)]
        until(lambda: len(psutil.Process(service.process.pid).net_connections()) > 90)
        assert service.client("key-two").post(PATH, json=Prop(tmp_path).release().body).is_success
        assert not any(waiter.done() for waiter in waiters)
        prop.release()
        assert {waiter.result()["status"] for waiter in waiters} == {"succeeded"}


def test_a_bug_fails_the_job_and_logs_ids_but_no_data_or_key(client, service, tmp_path):
    response = client.post(PATH, json=Prop(tmp_path, "crash").body, headers={"X-Request-Id": "r-1"})
    job_id = response.json()["job_id"]
    assert (response.status_code, response.headers["X-Request-Id"]) == (500, "r-1")
    assert client.get(f"/v1/jobs/{job_id}").json()["error"] == response.json()
    assert service.events("task_crashed")[-1]["job_id"] == job_id
    (logged,) = until(lambda: [e for e in service.events("request") if e["request_id"] == "r-1"])
    assert (logged["job_id"], logged["caller"]) == (job_id, "one")
    assert "personal-data" not in service.log.read_text() + response.text
    assert "key-one" not in service.log.read_text()


def test_lists_page_from_newest_to_oldest_without_results(client, tmp_path):
    made = [client.post(PATH, json=Prop(tmp_path).release().body).json()["id"] for _ in range(3)]
    first = client.get("/v1/jobs", params={"limit": 2}).json()
    second = client.get("/v1/jobs", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert [job["id"] for job in first["items"] + second["items"]] == made[::-1]
    assert second["next_cursor"] is None
    assert "result" not in first["items"][0]


def test_metrics_show_requests_depth_and_durations(client, tmp_path):
    client.post(PATH, json=Prop(tmp_path).release().body)
    Prop(tmp_path).submit(client).started()
    Prop(tmp_path).submit(client)
    text = client.get("/metrics").text
    for line in (
        'evenhand_queue_depth{status="queued"} 1.0',
        'evenhand_queue_depth{status="running"} 1.0',
        "evenhand_workers 1.0",
        'evenhand_job_duration_seconds_count{kind="prop",status="succeeded"}',
        f'evenhand_requests_total{{method="POST",route="{PATH}",status="202"}}',
    ):
        assert line in text
