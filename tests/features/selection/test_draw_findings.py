"""What the report of a draw concludes."""

from app.catalog import job_kinds
from tests.reports.cases import report


def test_a_draw_says_who_chose_its_seed(run):
    request = job_kinds()["draw"].example
    assert "nobody could foresee" in report(run, "draw", request).sections["finding"]
    assert "whoever chose it" in report(run, "draw", request | {"seed": 1}).sections["finding"]
