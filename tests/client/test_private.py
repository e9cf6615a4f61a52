"""The service that `connect()` starts for itself."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import evenhand
from tests.props.jobs import is_gone
from tests.service import ROOT, environment, until

pytestmark = pytest.mark.slow

NOTEBOOK = """
import multiprocessing, sys, time, warnings, evenhand
client = evenhand.connect()
try:
    print("ready", flush=True)
    time.sleep(600)
except KeyboardInterrupt:
    audit = client.audit(sys.argv[1], group_columns=["gender"], prediction_column="approved")
    with warnings.catch_warnings(record=True) as caught:
        limits = {"min_impact_ratio": 0.8}
        client.monitors.create(name="m", group_columns=["g"], prediction_column="p", limits=limits)
    # Its processes inherit every open pipe, and this one is still busy when the notebook is killed.
    pool = multiprocessing.get_context("fork").Pool(2)
    pool.apply_async(time.sleep, [600])
    print(audit.rows, "<svg" in audit.report(), caught[0].message.code, flush=True)
    time.sleep(600)
"""


@pytest.fixture
def home(monkeypatch):
    """The only folder for temporary files. Its path is short enough for a socket."""
    monkeypatch.delenv("EVENHAND_URL", raising=False)
    with tempfile.TemporaryDirectory(prefix="home") as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


def test_it_is_closed_to_others_survives_ctrl_c_and_ends_with_a_killed_client(home):
    # A shared service's settings are not meant for it.
    settings = environment(f"sqlite:///{home}/shared.db", api_keys="a:b")
    settings = {k: v for k, v in settings.items() if not k.startswith(("XDG_", "MPL"))}
    with subprocess.Popen(
        [sys.executable, "-c", NOTEBOOK, ROOT / "app/examples/loans.csv"],
        cwd=home,
        env=settings | {"HOME": str(home), "TMPDIR": str(home)},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as notebook:
        try:
            assert notebook.stdout.readline() == "ready\n"
            os.killpg(notebook.pid, signal.SIGINT)
            assert notebook.stdout.readline() == "2000 True private_monitor\n"
            children = psutil.Process(notebook.pid).children(recursive=True)
            started = [child for child in children if os.getpgid(child.pid) != notebook.pid]
            assert started and not any(process.net_connections("inet") for process in started)
            assert [path.stat().st_mode & 0o777 for path in home.iterdir()] == [0o700]
            notebook.kill()
            until(lambda: all(is_gone(process.pid) for process in started), 20)
            assert not all(is_gone(child.pid) for child in children)
        finally:
            os.killpg(notebook.pid, signal.SIGKILL)
    assert not list(home.iterdir())


def test_a_failed_start_names_its_cause_and_leaves_nothing(home, monkeypatch):
    before = psutil.Process().children()
    monkeypatch.setenv("EVENHAND_MAX_ROWS", "many")
    with pytest.raises(evenhand.EvenhandError, match="did not start: EVENHAND_MAX_ROWS"):
        evenhand.connect()
    assert psutil.Process().children() == before and not list(home.iterdir())
