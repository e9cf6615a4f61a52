"""Who sees which metrics, and the alerts that are shipped for them."""

import re
import shutil
import subprocess

import pytest
import yaml
from pydantic import ValidationError

from app.api.metrics import Metrics
from app.settings import Settings
from app.storage import monitors
from app.storage.database import Database
from app.storage.migrate import upgrade
from app.storage.owned import new_id
from tests.service import ROOT

RULES = ROOT / "prometheus/rules.yml"
ACTIVITY = ("evenhand_requests_total", "evenhand_queue_depth", "evenhand_job_duration_seconds")
DAY = 1440


@pytest.fixture(scope="module")
def scrape(new_database):
    """`scrape(caller, **settings)` is the text, and whose monitors are in it."""
    database = Database(Settings(database_url=new_database()))
    upgrade(database)
    ids, metrics = {owner: new_id() for owner in ("", "ana", "ben", "gone")}, Metrics(database)
    with database.transaction() as connection:
        for owner, id_ in ids.items():
            monitors.add(connection, owner, id_, b"{}", b"{}")
        monitors.disown(connection, "gone", ids["gone"])
    metrics.observe("GET", "/v1/jobs", 200, 0.1)

    def read(caller, **settings):
        text = metrics.render(caller, Settings(**settings)).decode()
        return text, {owner for owner, id_ in ids.items() if id_ in text}

    yield read
    database.close()


@pytest.mark.parametrize(
    ("caller", "settings", "owners", "sees_activity"),
    [
        ("ana", {"api_keys": "ana:1,ben:2"}, {"ana"}, False),
        ("ana", {"api_keys": "ana:1,ben:2", "operators": "ben"}, {"ana"}, False),
        ("ben", {"api_keys": "ana:1,ben:2,cy:3", "operators": "cy, ben"}, {"", "ana", "ben"}, True),
        ("ana", {"api_keys": "ana:1,ana:2"}, {"ana"}, True),
        ("", {"operators": ","}, {""}, True),
    ],
)
def test_only_operators_see_what_others_do(scrape, caller, settings, owners, sees_activity):
    text, found = scrape(caller, **settings)
    assert found == owners
    assert [name in text for name in ACTIVITY] == [sees_activity] * 3
    assert "evenhand_workers 0.0" in text and "evenhand_database_up 1.0" in text


def test_an_operator_without_a_key_is_refused():
    with pytest.raises(ValidationError, match="EVENHAND_OPERATORS"):
        Settings(api_keys="prometheus:1", operators="promethues")


def test_the_rules_use_only_what_every_caller_gets(scrape):
    used = set(re.findall(r"(?<![:\w])evenhand_\w+", RULES.read_text()))
    text, _ = scrape("ana", api_keys="ana:1,ben:2")
    assert len(used) == 5 and used <= set(re.findall(r"(?m)^\w+", text))


def story(series, firing):
    """Each series has a value for every minute, and `firing` all that fires at some minutes."""
    alerts = 'count by (alertname) (ALERTS{alertstate="firing"})'
    return {
        "interval": "1m",
        "input_series": [
            {"series": f'{name}{{job="e", instance="a"{label}}}', "values": values}
            for short, values in series.items()
            for name in [short if short == "up" else f"evenhand_{short}"]
            for label in [', monitor="m"' if short.startswith("monitor") else ""]
        ],
        "promql_expr_test": [
            {
                "expr": alerts,
                "eval_time": f"{minute}m",
                "exp_samples": [
                    {"labels": f'{{alertname="{name}"}}', "value": 1} for name in names
                ],
            }
            for minute, names in firing.items()
        ],
    }


HEALTHY = {"up": "1x2000", "database_up": "1x2000", "workers": "2x2000"}
ALARM, SILENT, BLIND = "FairnessLimitExceeded", "MonitorGetsNoEvents", "MonitorCannotTest"
IDLE, DOWN = "EvenhandHasNoWorkers", "EvenhandDatabaseDown"
STORIES = {
    "a monitor is loaded at once, and gets its next event after more than a day": story(
        HEALTHY
        | {
            "monitor_events_total": "_x10 5000x1500 5001x10",
            "monitor_untested": "_x10 1x60 0x1450",
            "monitor_alarm": "_x10 0x1510",
        },
        {12: [], 60: [], DAY + 9: [], DAY + 11: [SILENT], 1515: []},
    ),
    "everything goes on firing through an outage of hours, and ends when it is mended": story(
        {
            "up": "1x1800",
            "database_up": "1x1499 0x199 1x100",
            "workers": "0x1499 stale _x199 2x100",
            "monitor_events_total": "7x1499 stale _x199 8+1x100",
            "monitor_untested": "1x1499 stale _x199 0x100",
            "monitor_alarm": "1x1499 stale _x199 0x100",
        },
        {
            1499: [ALARM, SILENT, BLIND, IDLE],
            1500: [ALARM, SILENT, BLIND, IDLE],
            1699: [ALARM, SILENT, BLIND, IDLE, DOWN],
            1701: [],
        },
    ),
    "an alarm outlasts the service, but not its monitor": story(
        {
            "up": "1x9 0x59 1x10",
            "database_up": "1x9 stale _x59 1x10",
            "workers": "2x9 stale _x59 2x10",
            "monitor_alarm": "1x9 stale",
        },
        {0: [ALARM], 69: [ALARM, "EvenhandUnreachable"], 71: []},
    ),
    "another program that is down raises nothing": story({"up": "0x10"}, {10: []}),
}


@pytest.mark.slow
def test_promtool_accepts_the_rules_and_they_fire_when_they_should(require, tmp_path):
    promtool = require(shutil.which("promtool"), "promtool is not installed")
    tests = [{"name": name, **test} for name, test in STORIES.items()]
    (file := tmp_path / "test.yml").write_text(
        yaml.dump({"rule_files": [str(RULES)], "tests": tests})
    )
    for arguments in (["check", "rules", RULES], ["test", "rules", file]):
        done = subprocess.run([promtool, *arguments], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
