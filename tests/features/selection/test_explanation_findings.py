"""What the report of an explanation concludes."""

from app.catalog import job_kinds
from tests.reports.cases import report


def test_an_explanation_says_what_forbids_a_gain(run):
    page = report(run, "explanation", job_kinds()["explanation"].example)
    assert "“B” is not selected" in page.lead
    assert any("must be" in row[1] and row[2] == "0.5" for row in page.rows if len(row) == 3)
    assert "would gain" not in page.sections["finding"]


def test_an_explanation_words_what_did_not_happen_as_such(run):
    request = job_kinds()["explanation"].example | {"constraints": {"size": {"max": 2}}}
    page = report(run, "explanation", request)
    assert "but it would be 3" in page.result["adding"]["forbidden_by"][0]["message"]
    assert "If they were selected" in page.result["summary"]
    assert "by what they would add" in page.lead
