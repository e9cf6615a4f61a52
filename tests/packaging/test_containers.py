"""What a container's limits and settings do to the service."""

import yaml
from typer.testing import CliRunner

from app import cli
from app.jobs import worker
from app.settings import Settings
from tests.service import ROOT


def test_compose_passes_every_setting_on():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    names = {f"EVENHAND_{name.upper()}" for name in Settings.model_fields}
    assert names - set(services["api"]["environment"]) == set()
    assert names - set(services["worker"]["environment"]) == {"EVENHAND_API_KEYS"}


def test_the_default_number_of_workers_is_that_of_the_usable_cores(tmp_path, monkeypatch):
    """loky takes the least of the cores, the affinity, the cgroup's quota and this variable."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setenv("EVENHAND_DATABASE_URL", f"sqlite:///{tmp_path}/cores.db")
    sizes = []
    monkeypatch.setattr(worker, "work", lambda settings, processes: sizes.append(processes))
    monkeypatch.setattr(cli, "_run_and_exit", lambda service: service())
    monkeypatch.setattr(cli.logs, "configure", lambda level: None)
    assert CliRunner().invoke(cli.cli, ["worker"]).exit_code == 0
    assert sizes == [1]
