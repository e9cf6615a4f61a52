"""A finding says what the result shows, and no more. The figures here are worked out by hand."""

import pytest

from app.catalog import job_kinds
from tests.reports.cases import report


@pytest.mark.parametrize("kind", job_kinds())
def test_every_report_says_which_outcome_is_good(run, kind):
    assert "good outcome" in report(run, kind, job_kinds()[kind].example).sections["finding"]
