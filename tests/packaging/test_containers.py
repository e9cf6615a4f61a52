"""What a container's limits and settings do to the service."""

import os
from unittest.mock import MagicMock

import pytest
import yaml
from typer.testing import CliRunner

from app import cli
from app.commands import cores
from app.jobs import worker
from app.settings import Settings
from tests.service import ROOT


def test_compose_passes_every_setting_on():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    names = {f"EVENHAND_{name.upper()}" for name in Settings.model_fields}
    assert names - set(services["api"]["environment"]) == set()
    assert names - set(services["worker"]["environment"]) == {"EVENHAND_API_KEYS"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "1600000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
    ],
)
def test_the_default_number_of_workers_respects_a_quota(tmp_path, monkeypatch, files, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    sizes = []
    monkeypatch.setattr(worker, "work", lambda settings, processes: sizes.append(processes))
    monkeypatch.setattr(cli, "_migrated", MagicMock())
    monkeypatch.setattr(cli, "_run_and_exit", lambda service: service())
    monkeypatch.setattr(cli.logs, "configure", lambda level: None)
    assert CliRunner().invoke(cli.cli, ["worker"]).exit_code == 0
    assert sizes == [expected]


def test_the_commands_of_compose_exist():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    for name in ("api", "worker"):
        assert CliRunner().invoke(cli.cli, [*services[name]["command"], "--help"]).exit_code == 0
