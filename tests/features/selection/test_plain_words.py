"""What a committee reads has no term of the API, and calls each rule by what it says."""

import re

import pytest

from app.core.errors import Infeasible
from app.features.selection.shared.report import infeasible
from app.jobs.downloads import job_report
from tests.features.dossiers.bundles import make
from tests.features.selection.committee import FAILING, jobs
from tests.reports.cases import Page

JARGON = re.compile(
    r"(?i)\b(utility|polic(y|ies)|family|parity|constraints?|EMC|gradient|Shapley|deviation"
    r"|egalitarian|features?|r2|quota \d|[a-z]+/\d|[a-z]+_[a-z]+|\de-\d+|[0-9a-f]{32})\b|`"
)
TECHNICAL = ("method", "provenance", "asked", "methods", "checking")


def jargon_in(html):
    sections = Page(html).sections.items()
    read = [text for name, text in sections if name and not name.endswith(TECHNICAL)]
    return [found[0] for text in read for found in JARGON.finditer(text)]


@pytest.mark.slow
def test_no_report_or_dossier_speaks_the_api_s_language(run):
    ids = {}
    for name, kind, request in jobs(run):
        if name in FAILING:
            with pytest.raises(Infeasible) as caught:
                run(kind, request)
            assert not JARGON.search(caught.value.detail.replace("`family=linear`", "")), name
        else:
            run(kind, request)
            ids[name] = run.job_id
            assert jargon_in(job_report(run.context(), run.job_id).decode()) == [], name
    dossier = make(run, ids["drawn"], ids["letters"])
    assert jargon_in(dossier.files["report.html"].decode()) == []


def test_a_problem_that_an_earlier_release_stored_shows_no_path():
    change = {"constraint": "quotas/1", "bound": "min", "from": 3, "to": 2}
    detail = "This cannot hold: quotas/1. The smallest change that works is to lower quotas/1."
    finding, _ = infeasible.describe({"detail": detail, "relaxation": [change]})
    assert finding.headline.endswith("lower the minimum of `quotas/1` from 3 to 2.")
    assert finding.notes == ["This cannot hold: quota 2."]


def test_a_conflict_of_many_rules_lists_every_one_and_every_change(run):
    clubs = [f"club {letter}" for letter in "abcdefghijklmn"]
    quotas = [{"column": "club", "value": club, "min": 1} for club in clubs]
    data = {"columns": {"club": clubs}}

    def described(size):
        with pytest.raises(Infeasible) as caught:
            run("lottery", {"data": data, "constraints": {"size": size, "quotas": quotas}})
        return infeasible.describe(caught.value.record())

    _, report = described({"max": 13})
    assert len(report.tables[-1].rows) == 15
    finding, report = described({"max": 9, "fixed": True})
    assert "after 5 changes" in finding.headline and len(report.tables[0].rows) == 5
