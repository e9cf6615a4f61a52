"""`evenhand backup`, and restoring what it wrote."""

import itertools
import os
import random
import shutil
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from typer.testing import CliRunner

from app import logs
from app.cli import cli
from tests.postgres import find_programs
from tests.props.jobs import PATH, Prop
from tests.service import EVENHAND, environment, until

MONITORS = "/v1/classifier/monitors"
MONITOR = {"name": "m", "group_columns": ["g"], "prediction_column": "p"}
MONITOR["limits"] = {"min_impact_ratio": 0.8}


def test_a_backup_made_under_load_is_restored(engine, new_database, start, tmp_path, monkeypatch):
    monkeypatch.setenv("PROP_QUICK_FAILOVER", "1")
    if engine == "postgresql":
        monkeypatch.setenv("PATH", str(find_programs()), prepend=os.pathsep)
    service = start(new_database()).ready()
    client, file = service.client(), tmp_path / "backup"
    done = client.post(PATH, json=Prop(tmp_path).release().body).json()
    running = Prop(tmp_path).submit(client).started()
    rows = "".join(f"{random.randbytes(50).hex()},1\n" for _ in range(50_000))
    dataset = client.post("/v1/datasets", content=f"a,b\n{rows}").headers["Location"]
    monitor = client.post(MONITORS, json=MONITOR).raise_for_status().headers["Location"]
    sent, stop = [], threading.Event()

    def send(client, number):
        columns = {"id": [f"{number}a", f"{number}b"], "g": ["a", "b"], "p": [0, 1]}
        body = {"data": {"columns": columns}, "id_column": "id"}
        client.post(f"{monitor}/events", json=body).raise_for_status()

    def load():
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            send(client, number)
            sent.append(number)

    with ThreadPoolExecutor() as threads:
        loading = threads.submit(load)
        try:
            before = len(until(lambda: sent))
            command = [EVENHAND, "backup", file]
            subprocess.run(command, env=environment(service.database_url), check=True, timeout=120)
        finally:
            stop.set()
        loading.result()
    assert file.stat().st_mode & 0o777 == 0o600
    described = client.get(dataset).json()
    service.kill()

    url = new_database()
    if engine == "sqlite":
        shutil.copy(file, url.removeprefix("sqlite:///"))
    else:
        subprocess.run(["pg_restore", "--exit-on-error", f"--dbname={url}", file], check=True)
    client = start(url).ready().client()
    assert client.get(done["links"]["self"]).json() == done
    assert client.get(dataset).json() == described
    # Events and their counts are of one moment, so sending the last ones again counts each once.
    calls, odd = divmod(client.get(monitor).json()["events"], 2)
    assert before <= calls <= len(sent) and not odd
    for number in (calls - 1, calls):
        send(client, number)
    assert client.get(monitor).json()["events"] == 2 * calls + 2
    assert running.release().ended(client)["status"] == "succeeded"


@pytest.fixture
def backup(tmp_path, monkeypatch):
    """Runs the command in a folder that holds only a small evenhand.db."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVENHAND_DATABASE_URL", raising=False)
    monkeypatch.setattr(logs, "configure", lambda level: None)
    with closing(sqlite3.connect("evenhand.db")) as connection:
        connection.executescript("CREATE TABLE t AS SELECT randomblob(3000000)")
    return lambda *arguments: CliRunner().invoke(cli, ["backup", *arguments])


def test_a_file_is_replaced_only_on_request(backup, tmp_path):
    (old := tmp_path / "old").write_text("kept")
    done = backup("old")
    assert (done.exit_code, old.read_text()) == (2, "kept") and "--overwrite" in done.stderr
    assert backup("old", "--overwrite").exit_code == 0
    assert old.read_bytes().startswith(b"SQLite") and old.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("url", "target", "message"),
    [
        ("sqlite:///evenhand.db", "./evenhand.db", "database itself"),
        ("sqlite:///evenhand.db", "evenhand.db-wal", "database itself"),
        ("sqlite:///evenhand.db", ".", "not a regular file"),
        ("sqlite:///evenhand.db", "absent/new", "no folder"),
        ("sqlite:///mistyped.db", "new", "no database at"),
        ("postgresql:///unused", "new", "needs its program pg_dump"),
    ],
)
def test_a_refusal_leaves_nothing(backup, tmp_path, monkeypatch, url, target, message):
    monkeypatch.setenv("EVENHAND_DATABASE_URL", url)
    monkeypatch.setenv("PATH", "")
    done = backup(target, "--overwrite")
    assert done.exit_code == 2 and message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["evenhand.db"]


@pytest.mark.slow
def test_a_backup_that_fails_halfway_leaves_the_last_one(backup, tmp_path):
    (old := tmp_path / "old").write_text("kept")
    command = ["prlimit", "--fsize=1000000", EVENHAND, "backup", "old", "--overwrite"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "No backup was made" in done.stderr
    assert old.read_text() == "kept"
    assert {path.name for path in tmp_path.iterdir()} == {"evenhand.db", "old"}
