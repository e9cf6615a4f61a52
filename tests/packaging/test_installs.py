"""Evenhand as it is shipped: a wheel, the client alone, and the container image's own commands."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from tests.service import ROOT, Service, environment, free_port, until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        "EVENHAND_TEST_EVERYTHING" not in os.environ,
        reason="installs packages from the network; set EVENHAND_TEST_EVERYTHING=1 to run it",
    ),
]
UV = ROOT / ".tools/bin/uv"
LOANS = ROOT / "app/examples/loans.csv"


def assert_works(client):
    """A job of each half with its report, an upload and the pages, which need the data files."""
    paths = client.get("/openapi.json").json()["paths"]
    for path in ("/v1/selection/optimizations", "/v1/classifier/fits"):
        example = paths[path]["post"]["requestBody"]["content"]["application/json"]["example"]
        job = client.post(path, json=example).raise_for_status().json()
        assert client.get(job["links"]["report"]).status_code == 200
    assert client.post("/v1/datasets", content="a;b\n1;2\n").status_code == 201
    assert client.get("/").status_code == client.get("/docs").status_code == 200


def build_wheel(project, folder):
    subprocess.run([UV, "build", "--quiet", "--wheel", "-o", folder], cwd=project, check=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(package, folder):
    """The programs of a new environment that has only `package` and what it needs."""
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable], cwd=folder, check=True)
    command = [UV, "pip", "install", "--quiet", "--python", folder / ".venv", package]
    subprocess.run(command, cwd=folder, check=True)
    return folder / ".venv/bin"


def test_the_wheel_serves_outside_the_checkout(tmp_path):
    command = install(build_wheel(ROOT, tmp_path), tmp_path) / "evenhand"
    service = Service(tmp_path, "sqlite:///evenhand.db", program=[command])
    try:
        assert_works(service.ready().client())
        audit = ["audit", LOANS, "--group=gender", "--prediction=approved", "--url", service.url]
        assert b"43.9%" in subprocess.check_output([command, *audit], cwd=tmp_path)
    finally:
        service.kill()


def git_url(project, folder):
    """Of a new repository, so that changes which are not yet committed are tested too."""
    shutil.copytree(project, folder / "repository/client")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add the client"]):
        subprocess.run([*git, *step], cwd=folder / "repository", check=True)
    return f"git+{(folder / 'repository').as_uri()}#subdirectory=client"


CLIENT_ALONE = """
import sys, evenhand
from importlib.util import find_spec

assert not any(map(find_spec, ["app", "fastapi", "numpy", "pandas", "polars", "pyarrow"]))
hires = {"sex": ["F", "F", "M"], "hired": [0, 1, 1]}
audit = evenhand.connect(sys.argv[1]).audit(hires, group_columns=["sex"], prediction_column="hired")
assert audit.table()["rates.selection_rate.value"] == [0.5, 1]
evenhand.connect()
"""


@pytest.mark.parametrize("source", [build_wheel, git_url])
def test_the_client_alone_needs_nothing_of_the_service(service, tmp_path, source):
    python = install(source(ROOT / "client", tmp_path), tmp_path) / "python"
    command = [python, "-I", "-c", CLIENT_ALONE, service.url]
    done = subprocess.run(command, env=environment(""), capture_output=True, text=True)
    assert "A private service needs the whole package" in done.stderr.splitlines()[-1], done.stderr
    assert list(tmp_path.glob(".venv/lib/*/site-packages/evenhand/py.typed"))


class Image:
    """Follows the Dockerfile with /opt and /data moved into a folder. It adds no user and no
    system package."""

    def __init__(self, root, port):
        text = (ROOT / "Dockerfile").read_text().replace("\\\n", "").replace("8000", str(port))
        # Tests listen on loopback only.
        text = text.replace("0.0.0.0", "127.0.0.1")
        # Compiling every module, used or not, would double the time that this takes.
        text = text.replace("UV_COMPILE_BYTECODE=1", "UV_COMPILE_BYTECODE=0")
        text = re.sub(r"(?<=[ =])/(opt|data)\b", rf"{root}/\1", text)
        self.steps = re.findall(r"^([A-Z]+) (.*)", text, re.M)
        self.last = dict(self.steps)
        self.root = root
        self.env = self.folder = None

    def build(self):
        for instruction, argument in self.steps:
            if instruction == "FROM":
                self.env = environment("sqlite:///evenhand.db", api_keys="test:key")
                self.env["PATH"] = f"{Path(sys.base_prefix, 'bin')}:{os.defpath}"
                self._discard_all_but_the_copy()
            elif instruction == "ENV":
                pairs = shlex.split(argument.replace("$PATH", self.env["PATH"]))
                self.env |= dict(pair.split("=", 1) for pair in pairs)
            elif instruction == "WORKDIR":
                self.folder = Path(argument)
                self.folder.mkdir(parents=True, exist_ok=True)
            elif instruction == "COPY" and not argument.startswith("--from"):
                self._copy(*argument.split())
            elif instruction == "RUN" and not argument.startswith(("useradd", "apt-get")):
                subprocess.run(argument, shell=True, cwd=self.folder, env=self.env, check=True)

    def _discard_all_but_the_copy(self):
        """A new stage keeps only what it copies from the one before."""
        for path in self.root.glob("opt/*"):
            if str(path) not in self.last["COPY"].split():
                shutil.rmtree(path)

    def _copy(self, *paths):
        allowed = (ROOT / ".dockerignore").read_text().split()
        for source in paths[:-1]:
            assert f"!{source}" in allowed
            copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
            copy(ROOT / source, self.folder / paths[-1])

    def is_healthy(self):
        probe = json.loads(self.last["HEALTHCHECK"].partition("CMD")[2])
        return subprocess.run(probe, env=self.env, capture_output=True).returncode == 0


def test_the_images_install_and_start_commands_work(tmp_path):
    port = free_port()
    image = Image(tmp_path, port)
    image.build()
    assert image.last["USER"] not in ("0", "root")
    assert not image.is_healthy()
    entry = json.loads(image.last["ENTRYPOINT"])
    process = subprocess.Popen(
        entry + json.loads(image.last["CMD"]), cwd=image.folder, env=image.env
    )
    try:
        until(image.is_healthy, 120)
        headers = {"Authorization": "Bearer key"}
        assert_works(httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60))
    finally:
        process.terminate()
    assert process.wait(60) == 0
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    for name in ("api", "worker"):
        subprocess.run([*entry, *services[name]["command"], "--help"], env=image.env, check=True)
