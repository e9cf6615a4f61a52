"""Evenhand as it is shipped: a wheel, and the client alone. `.ci/image` checks the image."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.service import ROOT, Service, environment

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
