"""Selection by group, and the list of those selected."""

from typing import Any

from app.features.selection.shared.schemas.merit import GroupSelection
from app.reports import words
from app.reports.charts.rows import Panel, Series, row_chart
from app.reports.parts import Chart, Columns, KeyFigure, Table, largest, tabulate

_MOST_NAMED = 500
_PER_ROW = 10


def parity_figure(gap: float | None) -> list[KeyFigure]:
    if gap is None:
        return []
    return [KeyFigure("Parity gap", words.points(gap), "percentage points")]


def details(groups: list[GroupSelection]) -> list[str]:
    rated = [each for each in groups if each.selection_rate is not None]
    if len(rated) < 2:
        return []
    low, *_, high = sorted(rated, key=lambda each: each.selection_rate or 0)
    lowest, highest = words.percent(low.selection_rate), words.percent(high.selection_rate)
    if lowest == highest:
        return [f"Every group is selected at a rate of {lowest}."]
    least, most = words.group_phrases(low.group, high.group)
    return [f"Selection rates run from {lowest} for {least} to {highest} for {most}."]


def chart(groups: list[GroupSelection]) -> list[Chart]:
    if not groups or groups[0].selection_rate is None:
        return []
    shown, remark = largest(groups, lambda each: each.size)
    bars = Series([each.selection_rate for each in shown], bars=True)
    names = [words.group_text(each.group) for each in shown]
    images = row_chart(names, [Panel("Selection rate", [bars], percent=True)])
    return [Chart("Selection by group", f"Each group's mean chance of selection.{remark}", images)]


def table(groups: list[GroupSelection]) -> list[Table]:
    if not groups:
        return []
    by_group = tabulate(
        "Selection by group",
        groups,
        {
            words.group_header(groups[0].group): lambda each: words.group_name(each.group),
            "Candidates": lambda each: words.count(each.size),
            "Selected, on average": lambda each: words.count(each.expected_selected),
            "Selection rate": lambda each: words.percent(each.selection_rate),
        },
    )
    return [by_group]


def column(rows: list[dict[str, Any]]) -> Columns[dict[str, Any]]:
    """Each candidate's group, for a table of candidates. Nothing where they have none."""
    if not rows or not rows[0]["group"]:
        return {}
    return {words.group_header(rows[0]["group"]): lambda row: words.group_name(row["group"])}


def roll(title: str, ids: list[str], caption: str = "") -> list[Table]:
    """Those selected, several to a row."""
    if not ids:
        return []
    named = ids[:_MOST_NAMED]
    caption = f"In the order of the data. {caption}"
    if len(named) < len(ids):
        caption += f" These are the first {len(named)} of {len(ids):,}; the job has them all."
    listed = tabulate(
        title,
        range(0, len(named), _PER_ROW),
        {
            "Count": lambda start: f"{start + 1} to {min(start + _PER_ROW, len(named))}",
            "Candidates": lambda start: ", ".join(map(words.name, named[start : start + _PER_ROW])),
        },
        caption,
        text_columns=2,
    )
    return [listed]
