"""Selection by group, and the list of those selected."""

from typing import Any

import polars as pl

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


def roll(
    title: str, ids: list[str], caption: str = "", *, people: pl.DataFrame | None = None
) -> list[Table]:
    """Those selected, several to a row. `people` has the `id` and `carried` of the candidates."""
    if not ids:
        return []
    carried = {}
    if people is not None and "carried" in people:
        shown = people.filter(pl.col("id").is_in(ids[:_MOST_NAMED]))
        carried = dict(shown.select("id", "carried").iter_rows())
    named = [words.person(id_, carried.get(id_)) for id_ in ids[:_MOST_NAMED]]
    caption = f"In the order of the data. {caption}"
    if len(named) < len(ids):
        caption += f" These are the first {len(named)} of {len(ids):,}; the job has them all."
    listed = tabulate(
        title,
        range(0, len(named), _PER_ROW),
        {
            "Count": lambda start: f"{start + 1} to {min(start + _PER_ROW, len(named))}",
            "Candidates": lambda start: ", ".join(named[start : start + _PER_ROW]),
        },
        caption,
        text_columns=2,
        excerpt=True,
    )
    return [listed]
