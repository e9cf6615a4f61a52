"""Monitors in running services: keys, rules, metrics, and senders that meet faults."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import polars as pl
import sqlalchemy as sa

from app.features.monitors.monitors import PATH
from app.settings import Settings
from app.storage.database import Database
from app.storage.tables import monitor_events
from tests.features.monitors.test_monitors import SETTINGS, stream
from tests.features.rules.fit_requests import cohort, request
from tests.service import until


def create(client, **changes):
    return client.post(PATH, json=SETTINGS | changes).raise_for_status().headers["Location"]


def events(columns):
    return {"data": {"columns": columns}, "id_column": "id"}


def test_a_monitor_is_its_owners_and_its_metrics_hold_no_text(keyed_service):
    own, other = (keyed_service("sqlite").client(f"key-{name}") for name in ("watcher", "passer"))
    url = create(own, name="Zq81")
    id_, body = url.rpartition("/")[2], events(stream(30_000, [0.2, 0.6]))
    assert own.post(f"{url}/events", json=body).json()["status"] == "alarm"
    for answer in (
        other.get(url),
        other.get(f"{url}/report"),
        other.post(f"{url}/events", json=body),
        other.post(f"{url}/acknowledge"),
        other.delete(url),
    ):
        assert answer.status_code == 404
    assert other.get(PATH).json()["items"] == []
    assert [item["status"] for item in own.get(PATH).json()["items"]] == ["alarm"]
    assert "Zq81" in own.get(f"{url}/report").text

    assert id_ not in other.get("/metrics").text
    metrics = own.get("/metrics").text
    assert f'evenhand_monitor_alarm{{monitor="{id_}"}} 1.0' in metrics
    assert f'evenhand_monitor_events_total{{monitor="{id_}"}} 30000.0' in metrics
    assert "Zq81" not in metrics
    assert own.post(f"{url}/acknowledge").json()["status"] == "watching"
    assert f'evenhand_monitor_alarm{{monitor="{id_}"}} 0.0' in own.get("/metrics").text
    assert own.delete(url).status_code == 204
    assert id_ not in own.get("/metrics").text


def test_a_rule_records_what_it_decided_once(client):
    rule = client.post("/v1/classifier/fits", json=request()).json()["result"]["rule_id"]
    url, path = create(client, group_columns=["group"]), f"/v1/classifier/rules/{rule}/decisions"
    body = events(cohort(300, seed=1)) | {"monitor_id": url.rpartition("/")[2]}
    decided = client.post(path, json=body).json()["decisions"]
    assert client.post(f"{path}.csv", json=body).status_code == 200
    read = client.get(url).json()
    selected = sum(g["size"] * g["rates"]["selection_rate"]["value"] for g in read["groups"])
    assert (read["events"], round(selected)) == (300, sum(each["decision"] for each in decided))
    refused = client.post(path, json=body | {"monitor_id": "unknown"})
    assert (refused.status_code, refused.json()["errors"][0]["pointer"]) == (422, "/monitor_id")


def test_a_fair_rule_raises_no_alarm_on_a_file_that_is_sorted_by_score(client):
    fit = request() | {"criterion": "demographic_parity", "tolerance": 0.01}
    rule = client.post("/v1/classifier/fits", json=fit).json()["result"]["rule_id"]
    url, people = create(client, group_columns=["group"]), pl.DataFrame(cohort(4_000, seed=1))
    body = events(people.sort("score").to_dict(as_series=False))
    body["monitor_id"] = url.rpartition("/")[2]
    client.post(f"/v1/classifier/rules/{rule}/decisions", json=body).raise_for_status()
    read = client.get(url).json()
    assert (read["events"], read["status"]) == (4_000, "watching")


def stored_events(url):
    database = Database(Settings(database_url=url))
    with database.transaction() as connection:
        count = connection.scalar(sa.select(sa.func.count()).select_from(monitor_events))
    database.close()
    return count


def test_no_answered_event_is_lost_or_counted_twice(engine, new_database, start, request):
    """Each batch goes to two API processes at once, while one is killed and the database stops.

    On SQLite a database restart is that of every process that has the file open.
    """
    database, size, batches = new_database(), 200, 30
    apis = [start(database, workers=0) for _ in range(2)]
    url = create(apis[0].ready().client())
    apis[1].ready()
    answers, faults_over = [], threading.Event()

    def deliver(side, columns):
        with suppress(httpx.TransportError), apis[side].client() as client:
            if (answer := client.post(f"{url}/events", json=events(columns))).status_code != 503:
                return answer.raise_for_status().json()
        return None

    def send(side):
        for k in range(batches):
            assert k < batches - 1 or faults_over.wait(120)
            columns = stream(size, [0.5, 0.5], k * size, seed=k)
            answers.append((k, until(lambda: deliver(side, columns), 120)))  # noqa: B023
            labels = {"id": columns["id"], "y": columns["p"]}
            until(lambda: deliver(side, labels), 120)  # noqa: B023

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(send, side) for side in (0, 1, 0)]
        until(lambda: len(answers) >= 15)
        apis[0].kill()
        if engine == "sqlite":
            apis[1].kill()
        else:
            postgres = request.getfixturevalue("postgres")
            postgres.stop()
            postgres.start()
        answered = len({k for k, _ in answers})
        assert stored_events(database) >= answered * size
        apis[0] = start(database, workers=0).ready()
        apis[1] = apis[0] if engine == "sqlite" else apis[1]
        faults_over.set()
        for sender in senders:
            sender.result()

    for k in range(batches):
        assert sum(answer["added"] for batch, answer in answers if batch == k) in (0, size)
    read = apis[1].client().get(url).json()
    assert read["events"] == read["labelled"] == stored_events(database) == size * batches
    selected = sum(sum(stream(size, [0.5, 0.5], seed=k)["p"]) for k in range(batches))
    assert sum(group["counts"]["tp"] for group in read["groups"]) == selected
    assert read["stretches"][-1]["end"] == size * batches
