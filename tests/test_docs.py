"""The manual works as pasted: ```bash and ```python blocks run, and ```sh blocks do not."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from app.api.problems import TYPES
from app.settings import Settings
from tests.service import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *sorted((ROOT / "studies").glob("*.md"))]
INTERPRETERS = {"bash": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def script(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in INTERPRETERS if script(page, language)],
    ids=lambda value: getattr(value, "name", value),
)
def test_requests_work_as_pasted(service, require, tmp_path, page, language):
    require(shutil.which("jq"), "jq is not installed")
    (tmp_path / "app").symlink_to(ROOT / "app")
    code = script(page, language).replace("http://127.0.0.1:8000", service.url)
    done = subprocess.run(
        [*INTERPRETERS[language], code],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr + done.stdout[-2000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.+)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_every_page_setting_and_problem_is_listed():
    for page in MANUAL:
        assert str(page.relative_to(ROOT)) in PAGES[0].read_text()
    for name in Settings.model_fields:
        assert f"`EVENHAND_{name.upper()}`" in (ROOT / "docs/operations.md").read_text()
    for code in TYPES:
        assert f"`{code}`" in (ROOT / "docs/api.md").read_text()
