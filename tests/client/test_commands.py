"""`evenhand audit` and `evenhand run`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

from app.cli import cli
from tests.service import ROOT

LOANS = ROOT / "app/examples/loans.csv"
AUDIT = ["audit", LOANS, "--group", "gender", "--prediction", "approved"]


def invoke(*arguments, **options):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.fixture
def evenhand(service, monkeypatch, tmp_path):
    monkeypatch.setenv("EVENHAND_URL", service.url)
    monkeypatch.chdir(tmp_path)
    return invoke


@pytest.mark.slow
def test_an_audit_needs_no_service_and_leaves_only_its_report(monkeypatch):
    monkeypatch.delenv("EVENHAND_URL", raising=False)
    before = psutil.Process().children()
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        done = invoke(*AUDIT, "--min-impact-ratio", 0.8, "--report", Path(folder, "audit.html"))
        assert [path.name for path in Path(folder).iterdir()] == ["audit.html"]
    assert psutil.Process().children() == before
    assert done.exit_code == 1, done.output
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["F", "957", "420", "43.9%", "0.730"] in rows
    assert "The verdict is fail" in done.stdout


@pytest.mark.parametrize(
    ("limit", "status", "verdict"),
    [
        ([], 0, None),
        (["--min-impact-ratio", 0.6], 0, "pass"),
        (["--min-impact-ratio", 0.73], 3, "inconclusive"),
        (["--label", "repaid", "--max-gap", "equalized_odds=0.05"], 1, "fail"),
    ],
)
def test_the_exit_status_is_the_verdict(evenhand, limit, status, verdict):
    done = evenhand(*AUDIT, *limit, "--json")
    assert done.exit_code == status
    assert (json.loads(done.stdout)["verdict"] or {}).get("status") == verdict


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--set", "missing_labels=keep", "--max-gap", "equalized_odds=0.05"], 3),
        (["--set", "missing=drop", "--min-impact-ratio", 0.8], 1),
    ],
)
def test_a_gate_does_not_open_on_labels_that_only_the_approved_have(evenhand, options, status):
    rows = {"A,1,1": 400, "A,1,0": 100, "A,0,": 500, "B,1,1": 200, "B,1,0": 50, "B,0,": 750}
    Path("in.csv").write_text("g,p,y\n" + "".join(f"{row}\n" * n for row, n in rows.items()))
    done = evenhand(
        "audit", "in.csv", "--group", "g", "--prediction", "p", "--label", "y", *options
    )
    assert done.exit_code == status, done.output


def test_a_file_is_read_as_asked_and_its_text_stays_text(evenhand):
    Path("in.csv").write_text("g;said\n[bold]é;Hired\nb\x1b[2J;No\nTotal;\n", "latin-1")
    options = ["--read", "encoding=latin-1", "--read", "skip_footer=1"]
    options += ["--set", 'positive_prediction=["Hired"]', "--set", "unknown_values=Declined"]
    done = evenhand("audit", "in.csv", "--group", "g", "--prediction", "said", *options)
    assert done.exit_code == 0, done.output
    assert "[bold]é" in done.stdout and "\x1b" not in done.output
    assert (
        done.stderr.startswith("warning: ") and '`unknown_values` lists "Declined"' in done.stderr
    )


def test_run_does_any_job(evenhand):
    request = {
        "data": {"where": {"region": ["coast"]}},
        "id_column": "id",
        "utility": {"kind": "additive", "value_column": "math"},
        "constraints": {"size": {"max": 1}},
    }
    options = ["--data", ROOT / "app/examples/applicants.csv", "--table", "table.csv"]
    done = evenhand("run", "selection/optimizations", "-", *options, input=json.dumps(request))
    assert done.exit_code == 0, done.output
    people = [line.split(",") for line in options[1].read_text().splitlines()]
    coast = [person for person in people if "coast" in person]
    best = max(coast, key=lambda person: float(person[people[0].index("math")]))[0]
    chosen = [line for line in Path("table.csv").read_text().splitlines() if line.endswith("true")]
    assert [line.split(",")[0] for line in chosen] == [best]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["audit", "absent.csv", *AUDIT[2:]], "Cannot read absent.csv"),
        ([*AUDIT, "--group", "age"], 'There is no column "age"'),
        ([*AUDIT, "--max-gap", "0.05"], '--max-gap takes a name, "=" and a value'),
        ([*AUDIT, "--max-gap", "odds=0.05"], "equalized_odds"),
        ([*AUDIT, "--min-impact-ratio", "nan"], "JSON"),
        ([*AUDIT, "--report", "absent/audit.html"], "there is no folder absent"),
        (["audit", "list.json", *AUDIT[2:], "--table", "list.json"], "would be overwritten"),
        ([*AUDIT, "--table", "table.xls"], "must end in .csv or .xlsx"),
        ([*AUDIT, "--url", "no-scheme"], "must begin with http"),
        (["run", "audit", "empty.json"], "The jobs are classifier/audits"),
        (["run", "classifier/audits", "empty.json"], "group_columns"),
        (["run", "classifier/audits", "list.json"], "one JSON object"),
        (["run", "classifier/audits", LOANS], "is not JSON"),
        (["run", "classifier/audits", "absent.json"], "Cannot read absent.json"),
    ],
)
def test_an_error_is_one_line_and_the_status_2(evenhand, arguments, message):
    Path("empty.json").write_text("{}")
    Path("list.json").write_text("[]")
    done = evenhand(*arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith("evenhand: ") and message in line


@pytest.mark.slow
def test_help_loads_neither_the_service_nor_the_client():
    code = "import sys, app.cli; app.cli.cli(['audit', '--help'], standalone_mode=False)"
    printed = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)"])
    words = set(printed.decode().split())
    assert "app.cli" in words and not words & {"numpy", "narwhals", "sqlalchemy", "httpx"}


@pytest.mark.slow
def test_amounts_are_gated_among_people_who_are_alike(evenhand):
    cells = [("F", "junior", 40, 60), ("M", "junior", 40, 20), ("X", "junior", 40, 1)]
    cells += [("F", "senior", 60, 20), ("M", "senior", 60, 60)]
    rows = [f"{g},{job},{pay + k % 4}" for g, job, pay, people in cells for k in range(people)]
    Path("pay.csv").write_text("\n".join(["gender,job,pay", *rows]))
    gate = ["audit", "pay.csv", "--group", "gender", "--value", "pay", "--max-difference", 2]
    gate += ["--control", "job"]
    assert evenhand(*gate).exit_code == 1
    assert evenhand(*gate, "--adjusted").exit_code == 3
    done = evenhand(*gate, "--adjusted", "--min-group-size", 10, "--report", "pay.html")
    assert done.exit_code == 0, done.output
    assert "let off" in Path("pay.html").read_text()


@pytest.mark.parametrize("options", [["--max-difference", 2], ["--min-group-size", 50]])
def test_an_option_that_sets_no_limit_on_decisions_is_an_error(evenhand, options):
    assert evenhand(*AUDIT, *options).exit_code == 2
