"""Selection by group, and the list of those selected."""

from typing import Any

import polars as pl

from app.features.selection.shared.schemas.merit import GroupSelection
from app.reports import words
from app.reports.charts import Panel, Series, row_chart
from app.reports.parts import Chart, Columns, KeyFigure, Table, largest, tabulate

_MOST_NAMED = 500
_PER_ROW = 10
_MOST_IN_FRONT, _LONGEST_IN_FRONT = 3, 60
OVER_DRAWS = "These are averages over draws."


def parity_figure(gap: float | None) -> list[KeyFigure]:
    if gap is None:
        return []
    return [KeyFigure("Gap between groups", words.points(gap), "points, in the share selected")]


def chart(groups: list[GroupSelection], caption: str = "") -> list[Chart]:
    if not groups or groups[0].selection_rate is None:
        return []
    shown, remark = largest(groups, lambda each: each.size)
    bars = Series([each.selection_rate for each in shown], bars=True)
    names = [words.group_text(each.group) for each in shown]
    images = row_chart(names, [Panel("Selection rate", [bars], percent=True)])
    return [Chart("Selection by group", f"{caption}{remark}".strip(), images)]


def table(groups: list[GroupSelection], caption: str = "") -> list[Table]:
    if not groups or groups[0].selection_rate is None:
        return []
    by_group = tabulate(
        "Selection by group",
        groups,
        {
            words.group_header(groups[0].group): lambda each: words.group_name(each.group),
            "Candidates": lambda each: words.count(each.size),
            "Selected": lambda each: words.count(each.expected_selected),
            "Selection rate": lambda each: words.percent(each.selection_rate),
        },
        caption,
    )
    return [by_group]


def column(rows: list[dict[str, Any]]) -> Columns[dict[str, Any]]:
    """Each candidate's group, for a table of candidates. Nothing where they have none."""
    if not rows or not rows[0]["group"]:
        return {}
    return {words.group_header(rows[0]["group"]): lambda row: words.group_name(row["group"])}


def _named(ids: list[str], people: pl.DataFrame) -> list[str]:
    """`people` has the `id` and `carried` of the candidates."""
    carried = dict(people.filter(pl.col("id").is_in(ids)).select("id", "carried").iter_rows())
    return [words.person(id_, carried.get(id_)) for id_ in ids]


def few_named(label: str, ids: list[str], people: pl.DataFrame) -> list[KeyFigure]:
    """Who they are, where that is short enough for the first screen."""
    if not 0 < len(ids) <= _MOST_IN_FRONT:
        return []
    names = words.listing(_named(ids, people))
    return [KeyFigure(label, names)] if len(names) <= _LONGEST_IN_FRONT else []


def roll(title: str, ids: list[str], caption: str = "", *, people: pl.DataFrame) -> list[Table]:
    """Those selected, several to a row."""
    if not ids:
        return []
    named = _named(ids[:_MOST_NAMED], people)
    caption = "The order is the file's, and is no ranking. " * (len(ids) > 1) + caption
    if len(named) < len(ids):
        caption += f" These are the first {len(named)} of {len(ids):,}; the workbook has them all."
    listed = tabulate(
        title,
        range(0, len(named), _PER_ROW),
        {words.counted(len(ids), "person", "people"): lambda k: ", ".join(named[k:][:_PER_ROW])},
        caption,
        excerpt=True,
    )
    return [listed]
