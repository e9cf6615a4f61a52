"""A PostgreSQL server that stops, turns read-only or refuses the work."""

from contextlib import contextmanager

import psycopg
import pytest

from tests.props.jobs import ASYNC, PATH, Prop
from tests.service import free_port, until


@pytest.fixture(scope="module")
def service(postgres, start_for_module):
    return start_for_module(postgres.new_database(), workers=2).ready()


@contextmanager
def failing_results(service, condition):
    """Makes every attempt to store a result fail with one of PostgreSQL's error conditions."""
    with psycopg.connect(service.database_url, autocommit=True) as connection:
        connection.execute(
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE {condition}; END $$; "
            "CREATE TRIGGER fail BEFORE INSERT ON job_results EXECUTE FUNCTION fail()"
        )
        try:
            yield
        finally:
            connection.execute("DROP FUNCTION fail CASCADE")


@pytest.mark.parametrize(
    ("condition", "problem"),
    [("disk_full", "database-refused"), ("program_limit_exceeded", "too-large")],
)
def test_a_refused_result_fails_its_job_at_once(service, client, tmp_path, condition, problem):
    with failing_results(service, condition):
        prop = Prop(tmp_path).release().submit(client)
        assert prop.ended(client)["error"]["type"] == f"/problems/{problem}"
    assert len(prop.starts()) == 1


def test_a_job_gives_up_on_a_database_that_stays_unavailable(postgres, start, tmp_path):
    service = start(postgres.new_database(), max_outage_seconds=0.1).ready()
    with failing_results(service, "deadlock_detected"), service.client() as client:
        job = Prop(tmp_path).release().submit(client).ended(client)
    assert job["error"]["type"] == "/problems/unavailable"


def test_a_read_only_server_gives_503_and_loses_nothing(service, client, postgres, tmp_path):
    prop = Prop(tmp_path).submit(client).started()
    with postgres.read_only():
        prop.release()
        upload = client.post("/v1/datasets", content="a,b\n1,2\n")
        assert (upload.status_code, upload.json()["type"]) == (503, "/problems/unavailable")
        assert client.post(PATH, json=prop.body, headers=ASYNC).status_code == 503
        assert client.get(prop.url).json()["status"] == "running"
    assert (prop.ended(client)["status"], len(prop.starts())) == ("succeeded", 1)


def test_a_restart_gives_503_and_loses_nothing(service, client, postgres, start, tmp_path):
    ends_meanwhile, goes_on = (Prop(tmp_path).submit(client).started() for _ in range(2))
    logged = len(service.events("dbos"))
    postgres.stop()
    try:
        early = start(service.database_url, "worker")
        ends_meanwhile.release()
        for response in (
            client.get("/health/ready"),
            client.get(goes_on.url),
            client.post(PATH, json=goes_on.body, headers=ASYNC),
            client.post("/v1/datasets", content="a,b\n1,2\n"),
        ):
            assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
        assert client.get("/health/live").status_code == 200
        assert "evenhand_database_up 0.0" in client.get("/metrics").text
        until(lambda: len(service.events("dbos")) > logged)
        until(lambda: early.events("waiting_for_database") or early.process.poll() is not None)
    finally:
        postgres.start()
    assert "refused" in early.ready().events("waiting_for_database")[0]["cause"]
    assert early.stop() == 0
    assert client.get("/health/ready").status_code == 200
    for prop in (ends_meanwhile, goes_on.release()):
        assert (prop.ended(client)["status"], len(prop.starts())) == ("succeeded", 1)
    assert client.post(PATH, json=Prop(tmp_path).release().body).status_code == 200
    for text_of_an_exception in ("connection failed", "closed the connection", "SELECT"):
        assert text_of_an_exception not in service.log.read_text()


def test_a_worker_does_not_wait_for_a_server_that_turns_it_away(service, start):
    worker = start(f"{service.database_url}_mistyped", "worker")
    assert worker.process.wait(60) == 2
    assert '_mistyped" does not exist' in worker.log.read_text()


def test_several_hosts_and_a_database_without_an_encoding_work(postgres, start, tmp_path):
    url = postgres.new_database("ENCODING SQL_ASCII TEMPLATE template0")
    url = url.replace("@", f"@127.0.0.1:{free_port()},")
    with start(url, api_keys="Māori:key").ready().client("key") as client:
        job = client.post(PATH, json=Prop(tmp_path).release().body | {"name": "Tāne"}).json()
        assert (job["status"], client.get(job["links"]["self"]).json()["name"]) == (
            "succeeded",
            "Tāne",
        )
