"""The manual works as pasted: ```bash and ```python blocks run, and ```sh blocks do not."""

import os
import re
import shutil
import subprocess
import sys
import webbrowser
from pathlib import Path

import pytest

from app.api.problems import TYPES
from app.settings import Settings
from evenhand.methods import JobMethods
from tests.service import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *sorted((ROOT / "studies").glob("*.md"))]


def script(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))


def pages_with(language):
    pages = [page for page in PAGES if script(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def pasted(service, monkeypatch, tmp_path):
    """A page's code, to run in a folder like the checkout. One service stands in for all."""
    (tmp_path / "app").symlink_to(ROOT / "app")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVENHAND_URL", service.url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return lambda *block: script(*block).replace("http://127.0.0.1:8000", service.url)


@pages_with("bash")
def test_commands_work_as_pasted(pasted, require, page):
    require(shutil.which("jq"), "jq is not installed")
    command = ["bash", "-euo", "pipefail", "-c", pasted(page, "bash")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr + done.stdout[-2000:]


@pages_with("python")
@pytest.mark.filterwarnings("ignore::evenhand.EvenhandWarning")
def test_programs_work_as_pasted(pasted, monkeypatch, page):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    exec(compile(pasted(page, "python"), f"<{page.name}>", "exec"), {})
    if page == PAGES[0]:
        assert opened == [Path("audit.html").absolute().as_uri()]
        assert "16.2 percentage points" in Path("audit.html").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.+)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_every_page_setting_problem_and_method_is_listed():
    for page in MANUAL:
        assert str(page.relative_to(ROOT)) in PAGES[0].read_text()
    for name in Settings.model_fields:
        assert f"`EVENHAND_{name.upper()}`" in (ROOT / "docs/operations.md").read_text()
    for code in TYPES:
        assert f"`{code}`" in (ROOT / "docs/api.md").read_text()
    for name in vars(JobMethods):
        assert name.startswith("_") or f"`{name}`" in (ROOT / "docs/client.md").read_text()
