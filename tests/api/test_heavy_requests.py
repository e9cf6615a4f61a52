"""Reports and other requests that need a process."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from app.api.caller import SMALL_BODY
from app.jobs.request_pool import AT_ONCE
from app.settings import Settings
from app.storage.database import Database
from app.storage.owned import DATASETS, JOBS
from tests.props.jobs import PATH, Prop

CSV = "g,p\na,1\na,0\nb,1\nb,1\n"


@pytest.fixture
def service(keyed_service):
    return keyed_service("sqlite")


@pytest.fixture
def client(service):
    with service.client("key-busy") as client:
        yield client


@contextmanager
def without_processes(service):
    """Freezes the computing processes, so that only what needs none can be answered."""
    processes = service.computing()
    assert processes
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


def audit(client):
    """The id of a new dataset named "payroll", and an audit of it."""
    dataset = client.post("/v1/datasets?name=payroll", content=CSV).json()["id"]
    request = {"data": {"dataset_id": dataset}, "group_columns": ["g"], "prediction_column": "p"}
    return dataset, client.post("/v1/classifier/audits", json=request).raise_for_status().json()


def test_a_report_is_rendered_once_and_only_for_its_owner(service, client):
    report = audit(client)[1]["links"]["report"]
    first = client.get(report).raise_for_status()
    with without_processes(service):
        assert client.get(report).content == first.content
        assert service.client("key-idle").get(report).status_code == 404


def test_a_kept_report_follows_deletions_by_another_process(service, client):
    dataset, job = audit(client)
    report = job["links"]["report"]
    assert "payroll" in client.get(report).text
    database = Database(Settings(database_url=service.database_url))
    with database.transaction() as connection:
        DATASETS.delete(connection, "busy", dataset)
    later = client.get(report).text
    assert "since deleted" in later and "payroll" not in later
    with without_processes(service):
        assert client.get(report).text == later
    with database.transaction() as connection:
        JOBS.delete(connection, "busy", job["id"])
    assert client.get(report).status_code == 404
    database.close()


def test_one_callers_heavy_requests_do_not_hold_up_anothers_upload(service, client, tmp_path):
    prop = Prop(tmp_path, "wait_in_check")
    body = json.dumps(prop.body).ljust(SMALL_BODY + 1)
    with ThreadPoolExecutor(AT_ONCE + 1) as threads:
        heavy = [threads.submit(client.post, PATH, content=body) for _ in range(AT_ONCE + 1)]
        try:
            prop.started(AT_ONCE)
            assert service.client("key-idle").post("/v1/datasets", content=CSV).status_code == 201
            assert len(prop.starts()) == AT_ONCE
        finally:
            prop.release()
    # Each is refused once its check ends, so none leaves a job behind.
    assert {request.result().status_code for request in heavy} == {422}
    assert len(prop.starts()) == AT_ONCE + 1
