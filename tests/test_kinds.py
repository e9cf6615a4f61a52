"""Every kind of job keeps the same promises, and the shared layers know none by name."""

import ast
import csv
import inspect
import io
import re
import subprocess
import sys
from importlib.util import find_spec

import openpyxl
import polars as pl
import pytest

import evenhand
from app.catalog import FOLDERS, job_kinds
from app.core.warnings import Code
from app.jobs.downloads import job_report, job_summary, job_table
from app.services.results import Finished
from app.web.asking import fill
from app.web.sections import forms, topics
from scripts import generate_warnings
from tests.reports.cases import Page
from tests.service import ROOT

APP = ROOT / "app"


@pytest.fixture(scope="module", params=job_kinds())
def job(request, run):
    """A kind's example, after it has run."""
    run(request.param, job_kinds()[request.param].example)
    return Finished(run.context(), run.job_id)


def test_its_finding_is_stored_and_says_which_outcome_is_good(job):
    headline, notes, _ = job.result["finding"].values()
    assert re.fullmatch(r"[^.]*(\.\d[^.]*)*\.", headline), "one sentence"
    assert "good outcome" in " ".join(notes)


def test_its_report_and_its_summary_show_that_finding(job):
    page, summary = Page(job_report(job.context, job.id).decode()), job_summary(job.context, job.id)
    assert page.lead == job.result["finding"]["headline"]
    assert summary.finding.model_dump() == job.result["finding"]
    assert summary.tables and page.titles
    assert [cell.text for cell in summary.tables[0].rows[0]] in page.rows


def test_its_warnings_are_those_of_the_enumeration(job):
    assert all(each["severity"] == Code(each["code"]).severity for each in job.result["warnings"])


def test_each_of_its_tables_is_a_csv_file_and_a_workbook(job):
    kind = job_kinds()[job.kind]
    listed = [
        of for of, each in kind.listings().items() if not each.applies or each.applies(job.result)
    ]
    tables = {of: pl.read_csv(job_table(job.context, job.id, "csv", of)) for of in listed}
    assert tables["main"].height == len(job.result[kind.table]) > 0
    for of in tables:
        book = openpyxl.load_workbook(io.BytesIO(job_table(job.context, job.id, "xlsx", of)))
        assert max(sheet.max_row for sheet in book) > tables[of].height
        text = job_table(job.context, job.id, "csv", of, for_readers=True).decode("utf-8-sig")
        headings, *rows = csv.reader(io.StringIO(text))
        assert bool(rows) == bool(tables[of].height)
        assert not re.search(r"`|\w[._][a-z]", " ".join(headings))
        assert "`" not in text and not {"true", "false"} & {cell for row in rows for cell in row}


def test_it_has_a_question_and_its_next_steps_lead_to_forms_that_open(job):
    kind = job_kinds()[job.kind]
    assert forms()[kind.name] in topics()[kind.question.topic]
    asked = [re.fullmatch(r"ask/(\w+)\?(.*)", step.address) for step in kind.next_steps(job)]
    for name, query in [(kind.name, f"job={job.id}"), *(a.groups() for a in asked if a)]:
        start = dict(pair.split("=") for pair in query.split("&"))
        assert fill(job.context, forms()[name], start, {})[0].children


def test_it_has_a_client_method_with_every_field(job):
    kind = job_kinds()[job.kind]
    method = getattr(evenhand.Client, kind.method or kind.name)
    fields = kind.request.model_json_schema()["properties"]
    assert set(fields) <= set(inspect.signature(method).parameters)


@pytest.mark.parametrize("kind", job_kinds().values(), ids=job_kinds())
def test_it_is_one_folder_of_the_catalog(kind):
    assert kind.package.removeprefix("app.features.") in FOLDERS
    assert all(find_spec(f"{kind.package}.{m}") for m in ("schemas", "run", "finding", "report"))


def test_the_shared_layers_name_no_kind():
    """`comparison` and the like are ordinary words too, so only whole strings count."""
    for layer in ("api", "web", "jobs", "reports"):
        for path in (APP / layer).rglob("*.py"):
            nodes = ast.walk(ast.parse(path.read_text()))
            strings = {node.value for node in nodes if isinstance(node, ast.Constant)}
            assert not strings & job_kinds().keys(), path
        for path in (APP / layer).rglob("*.html"):
            assert not set(re.findall(r"[\"'/](\w+)[\"']", path.read_text())) & job_kinds().keys()


@pytest.mark.slow
def test_the_catalog_loads_no_kind_s_work_and_a_job_draws_no_chart():
    script = """
import sys
from app.catalog import job_kinds
kinds = job_kinds().values()
assert not [name for name in sys.modules if name.startswith("app.") and name.endswith(".run")]
import app.jobs.warm_up
assert all(f"{kind.package}.finding" in sys.modules for kind in kinds)
assert "matplotlib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_warning_is_given_somewhere_and_has_its_line_in_the_manual():
    source = "".join(path.read_text() for path in APP.rglob("*.py"))
    assert [code for code in Code if f"Code.{code.name}" not in source] == []
    for path, text in generate_warnings.generate():
        assert path.read_text() == text, "Run `make generate`."
