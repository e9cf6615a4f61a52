"""The report of an assignment to programs."""

import polars as pl

from app.features.selection.assignment.schemas import AssignmentResult
from app.features.selection.shared.assignments import report
from app.features.selection.shared.assignments.schemas import AssignmentRequest
from app.reports.parts import Report


def describe(request: AssignmentRequest, result: AssignmentResult) -> Report:
    people, effect = result.candidates.frame, result.reserve_effect
    tables = [
        report.programs_table(result.programs),
        *report.groups_table(result.groups, effect.groups_without if effect else None),
    ]
    if effect:
        changed = people.filter(pl.col("program").ne_missing(pl.col("program_without_reserves")))
        other = {"Without reserves": "program_without_reserves"}
        tables += report.people_table("What the reserves changed", changed, other)
    return Report(
        title="Applicants and their programs",
        figures=report.figures(result),
        charts=report.charts(result, people["rank"]),
        tables=[*tables, *report.people_table("Every applicant", people, {})],
        method=report.METHOD,
    )
