"""Deleted data is gone from every table and, on SQLite, from the files."""

from pathlib import Path

import sqlalchemy as sa

from app.catalog import job_kinds
from app.settings import Settings
from app.storage import tables
from app.storage.database import Database
from tests.features.monitors.test_routes import create, events
from tests.service import until

SECRET = "Zq81-a-private-value"
CONTENTS = (tables.dataset_parts, tables.job_requests, tables.job_results, tables.monitor_events)


def store_secrets(client):
    """A dataset, and a job with inline data, that both hold the secret. Returns their URLs."""
    dataset = client.post("/v1/datasets", content=f"g,p\n{SECRET},1\nb,0\n")
    request = {
        "data": {"columns": {"g": [SECRET, "b"] * 5_000, "p": [1, 0] * 5_000}},
        "group_columns": ["g"],
        "prediction_column": "p",
    }
    job = client.post("/v1/classifier/audits", json=request)
    assert SECRET in job.text
    return dataset.headers["Location"], job.json()["links"]["self"]


def watch_secret(client):
    """A monitor with two events, one of which has the secret as its id."""
    url = create(client)
    sent = events({"id": [SECRET, "b"], "g": ["F", "M"], "p": [1, 0]})
    assert client.post(f"{url}/events", json=sent).json()["added"] == 2
    return url


def in_files(url):
    file = Path(sa.make_url(url).database)
    return any(SECRET.encode() in path.read_bytes() for path in file.parent.glob(f"{file.name}*"))


def count_contents(url):
    database = Database(Settings(database_url=url))
    with database.transaction() as connection:
        counts = [connection.scalar(sa.select(sa.func.count()).select_from(t)) for t in CONTENTS]
    database.close()
    return counts


def test_deleting_removes_the_data(new_database, start):
    url = new_database()
    service = start(url, lean=False).ready()
    client = service.client()
    links = [*store_secrets(client), watch_secret(client)]
    assert all(count_contents(url))
    assert not url.startswith("sqlite") or in_files(url)
    for link in links:
        assert client.delete(link).status_code == 204
        assert client.get(link).status_code == client.delete(link).status_code == 404
    assert count_contents(url) == [0, 0, 0, 0]
    assert not url.startswith("sqlite") or not in_files(url)
    assert SECRET not in service.log.read_text()


def test_retention_removes_datasets_jobs_and_events_and_keeps_rules_and_counts(new_database, start):
    url = new_database()
    client = start(url, lean=False, retention_days=3 / 86_400).ready().client()
    rule = client.post("/v1/classifier/fits", json=job_kinds()["fit"].example).json()["result"]
    monitor = watch_secret(client)
    counted = client.get(monitor).json()
    links = store_secrets(client)
    until(lambda: all(client.get(link).status_code == 404 for link in links))
    assert count_contents(url) == [0, 0, 0, 0]
    assert client.get(monitor).json() == counted
    assert client.get(f"/v1/classifier/rules/{rule['rule_id']}").status_code == 200
