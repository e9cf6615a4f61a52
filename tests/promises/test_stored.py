"""What users stored with a release opens whole in this one."""

import gzip
import json
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command

from app.settings import Settings
from app.storage.database import Database
from app.storage.migrate import alembic_config
from tests.features.monitors.test_routes import create, events
from tests.promises.freeze import KEYS, RELEASES
from tests.web.strays import strays


def restore(release, url, tmp_path):
    """Put the release's database at `url`: on PostgreSQL, its rows in the schema of its time."""
    file = Path(sa.make_url(url).database) if url.startswith("sqlite") else tmp_path / "release.db"
    file.write_bytes(gzip.decompress((release / "database.sqlite.gz").read_bytes()))
    if url.startswith("sqlite"):
        return
    source, target = sa.create_engine(f"sqlite:///{file}"), Database(Settings(database_url=url))
    with source.connect() as old, target.transaction() as new:
        revision = old.scalar(sa.text("SELECT version_num FROM alembic_version"))
        command.upgrade(alembic_config(new), revision)
        schema = sa.MetaData()
        schema.reflect(new, only=lambda name, _: name != "alembic_version")
        for table in schema.sorted_tables:
            if rows := old.execute(sa.select(table)).mappings().all():
                new.execute(sa.insert(table), rows)
    source.dispose()
    target.close()


def as_worded_today(monitor):
    """A monitor's sentences are not stored, but written whenever it is read."""
    text = json.dumps(monitor).replace("limits that need labels", "limits that need outcomes")
    return json.loads(text.replace("labels in label_column", "outcomes, from `label_column`"))


def holds(new, old):
    """Whether `new` has everything that `old` has. It may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda release: release.name)
def test_a_released_database_and_rule_still_give_their_answers(
    release, new_database, start, tmp_path
):
    url = new_database()
    restore(release, url, tmp_path)
    client = start(url, lean=False, api_keys=KEYS).ready().client("key")
    answers = json.loads(gzip.decompress((release / "answers.json.gz").read_bytes()))
    for path, answer in answers["reads"].items():
        expected = as_worded_today(answer) if "/monitors/" in path else answer
        assert holds(client.get(path).json(), expected), path
        if answer.get("status") == "succeeded":
            report = client.get(f"{path}/report").raise_for_status()
            assert not strays(report.text, own=["age_band", "p_a", "p_b"]), path
            assert client.get(f"{path}/table.csv").status_code == 200
            assert client.get(f"{path}/table.xlsx").status_code == 200

    imported = client.post("/v1/classifier/rules", content=(release / "rule.json").read_bytes())
    for rule in (answers["rule"], imported.headers["Location"]):
        decisions = client.post(f"{rule}/decisions", json=answers["people"]).json()["decisions"]
        assert holds(decisions, answers["decisions"])

    event = events({"id": ["a"], "g": ["F"], "p": [1]})
    assert client.post(f"{create(client)}/events", json=event).json()["added"] == 1
    for monitor, recorded in answers.get("recorded", {}).items():
        assert client.post(f"{monitor}/events", json=recorded).json()["added"] == 0
        assert client.post(f"{monitor}/events", json=event).json()["added"] == 1
        assert client.get(f"{monitor}/report").status_code == 200

    evaluated = client.post("/v1/selection/evaluations", json=answers["evaluation"]).json()
    assert evaluated["result"]["expected_utility"] == pytest.approx(answers["expected_utility"])
    jobs = [client.post("/v1/classifier/fits", json=answers["fit"])]
    if url.startswith("sqlite"):  # Only that copy has the queue engine's tables.
        jobs.append(client.get(answers["queued"], headers={"Prefer": "wait=60"}))
    for job in jobs:
        assert job.json()["result"]["expected_loss"] == pytest.approx(answers["expected_loss"])
