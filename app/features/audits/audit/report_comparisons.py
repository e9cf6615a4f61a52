"""The parts of an audit's report on the reference group and the periods."""

from collections.abc import Sequence
from functools import partial

from app.features.audits.audit.schemas import AuditRequest, AuditResult, GroupAudit
from app.features.rates.report import estimates, questions, rates
from app.features.rates.report.terms import Terms
from app.features.rates.schemas import Comparison, GroupTally
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.parts import Cell, Chart, Columns, Table, tabulate

_SHOWN = ("favorable_rate", "true_positive_rate", "false_positive_rate", "precision")
_MOST_COLUMNS = 5

Part = tuple[str, float, Sequence[GroupTally]]
"""A stratum or a period: its name, its size and its groups."""


def versus(each: GroupAudit, rate: str = "favorable_rate") -> Comparison | None:
    return (each.versus_reference or {}).get(rate)


def _good(result: AuditResult) -> str:
    return "Selection rate" if result.favorable == "yes" else "Share not selected"


def against(result: AuditResult) -> str:
    return words.group_phrase(result.reference_group or {})


def period_charts(request: AuditRequest, result: AuditResult, terms: Terms) -> list[Chart]:
    if not (request.period and (periods := result.periods)):
        return []
    shown = _largest(result, questions.MOST_LINES)
    lines = [
        questions.Line(words.group_text(e.group), [_rate_in(p.groups, e) for p in periods])
        for e in shown
    ]
    remark = " Only the largest groups are drawn." * (len(shown) < len(result.groups))
    elapsed, first = [period.elapsed for period in periods], periods[0].period
    every = request.period.every
    return [questions.trend_chart(f"Share who {terms.good}", every, first, elapsed, lines, remark)]


def period_tables(result: AuditResult, terms: Terms) -> list[Table]:
    parts = [(each.period, each.size, each.groups) for each in result.periods or ()]
    return [table_by_part("Period", parts, result, terms)] if parts else []


def _largest(result: AuditResult, most: int) -> list[GroupAudit]:
    return sorted(result.groups, key=lambda each: -each.size)[:most]


def _rate_in(tallies: Sequence[GroupTally], of: GroupAudit) -> Estimate | None:
    return next((each.favorable_rate for each in tallies if each.group == of.group), None)


def table_by_part(
    noun: str, parts: Sequence[Part], result: AuditResult, terms: Terms, remark: str = ""
) -> Table:
    """The largest groups' shares with the good outcome, in each part of the data."""
    shown = _largest(result, _MOST_COLUMNS)
    caption = f"The share who {terms.good}, with its interval."
    caption += " Only the largest groups are shown." * (len(shown) < len(result.groups))

    def cell(of: GroupAudit, part: Part) -> Cell:
        rate = _rate_in(part[2], of)
        return Cell(words.ABSENT) if rate is None else rates.rate_cell(rate)

    columns: Columns[Part] = {noun: lambda row: row[0], "People": lambda row: words.count(row[1])}
    headers = words.labels([words.group_text(each.group) for each in shown])
    for header, each in zip(headers, shown, strict=True):
        # The space keeps a group that is named like one of the first columns apart from it.
        columns[f"{header} "] = partial(cell, each)
    return tabulate(f"By {noun.lower()}", parts, columns, caption + remark, excerpt=True)


def versus_tables(request: AuditRequest, result: AuditResult) -> list[Table]:
    rows = [
        (each, rate, comparison)
        for each in result.groups
        for rate in _SHOWN
        if (comparison := versus(each, rate)) and comparison.difference.value is not None
    ]
    if not rows:
        return []
    picked = request.reference_group is None
    allowance = "for having compared each group with it"
    if picked:
        allowance = "for every pair of groups, since the reference was picked for being highest"
    table = tabulate(
        f"Against {against(result)}",
        rows,
        {
            "Group": lambda row: words.group_name(row[0].group),
            "Rate": lambda row: _good(result) if row[1] == _SHOWN[0] else rates.heading(row[1]),
            "Difference, in points": lambda row: estimates.cell(
                row[2].difference, estimates.points
            ),
            "Ratio": lambda row: estimates.cell(row[2].ratio, estimates.ratio),
            "p-value": lambda row: estimates.p_value(row[2].p_value),
            "Adjusted p-value": lambda row: estimates.p_value(
                row[2].p_value_all_pairs if picked else row[2].p_value_adjusted
            ),
        },
        f"Each {words.level(result.confidence)} interval holds on its own. The p-value is from "
        f"Fisher's exact test, and the adjusted one allows {allowance}.",
        text_columns=2,
    )
    return [table]
