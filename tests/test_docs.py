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
from tests.reports.cases import Page
from tests.service import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?")
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *MANUAL]
PAGES += [*sorted((ROOT / "studies").glob("*.md"))]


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
def test_programs_work_as_pasted_and_give_the_stated_figures(pasted, monkeypatch, capsys, page):
    opened, program = [], pasted(page, "python")
    monkeypatch.setattr(webbrowser, "open", opened.append)
    exec(compile(program, f"<{page.name}>", "exec"), {})
    findings = [Page(file.read_text()).sections["finding"] for file in Path().glob("*.html")]
    files = [Path(name) for name in re.findall(r"app/examples/\w+\.csv", program)]
    rows = [str(len(file.read_text().splitlines()) - 1) for file in files]
    shown = " ".join([program, capsys.readouterr().out, *findings, *rows])
    if page.parent.name == "guides":
        assert unfounded(page.read_text(), shown) == []
    if page == PAGES[0]:
        assert opened == [Path("audit.html").absolute().as_uri()]
        assert unfounded(re.search(r"It finds .*?\n\n", page.read_text(), re.S)[0], shown) == []


def unfounded(text, shown):
    """The numbers in a page's sentences that round from none in `shown`, or from 100 times one."""
    prose = re.sub(r"(?ms)^```.*?^```|^#.*?$|`[^`\n]*`|\]\([^)]*\)", " ", text)
    prose = re.sub(r"Law \d+|(?:of|the) (?:19|20)\d\d\b|per 1,000", " ", prose)
    known = {float(each.replace(",", "")) for each in NUMBER.findall(shown)}
    known |= {100 * each for each in known}
    return [
        stated
        for stated in NUMBER.findall(prose)
        if float(stated.replace(",", ""))
        not in {round(each, len(stated.partition(".")[2])) for each in known}
    ]


def test_a_figure_that_the_program_does_not_give_is_found():
    text = "## 2\nMen were 16 points ahead of 2,000 `top=5` people, at a ratio of 0.75."
    assert unfounded(text, "0.1624 2000 0.761") == ["0.75"]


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
