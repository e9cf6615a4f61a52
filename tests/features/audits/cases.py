"""What the tests of several kinds of audit share."""

import numpy as np

from app.catalog import job_kinds
from app.jobs.downloads import job_table
from tests.reports.cases import report


def data(**columns):
    return {
        "data": {"columns": {name: np.asarray(cells).tolist() for name, cells in columns.items()}}
    }


def assert_has_a_table(run, kind):
    result = run(kind, job_kinds()[kind].example)
    lines = job_table(run.context(), run.job_id).decode().splitlines()
    assert len(lines) == 1 + len(result[job_kinds()[kind].table]) > 1


def assert_reported(run, kind, asked):
    page = report(run, kind, asked)
    assert page.lead.endswith(".") and "nan" not in page.html.lower().replace("provenance", "")
