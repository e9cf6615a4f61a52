"""The report of teams whose rules cannot hold, from the `infeasible` problem."""

from typing import Any

from app.features.selection.shared.report.infeasible import TITLE, conflict_table
from app.reports import words
from app.reports.parts import Report
from app.schemas.common import Caution, Finding


def describe(problem: dict[str, Any]) -> tuple[Finding, Report] | None:
    if not (rules := problem.get("rules")):
        return None
    which = f"{len(rules):,} of the rules cannot hold together"
    if len(rules) == 1:
        which = "one of the rules cannot hold"
    advice = "Loosen or remove a rule, or change the number of teams, and run it again."
    notes: list[str] = [Caution(f"{words.visible(problem['detail'])} {advice}")]
    return Finding.of(f"No teams were formed, because {which}.", notes), Report(
        title=TITLE,
        tables=conflict_table(problem),
        method=[
            "Rules were left out for as long as the rest were proved impossible. There may be "
            "another conflict among those that were left out."
        ],
    )
