"""Any number of candidates in one chart or table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from app.reports.charts import Look, Mark, Plot, Scale, Series, plot_chart
from app.reports.parts import Drawing

MOST_NAMED = 30
MOST_LISTED = 100
_MOST_DOTS = 300
_CURVE_POINTS = 201
FROM_ZERO = Mark("line", [0], [0])
"""A line of one point draws nothing, but starts the axis at 0, which keeps ratios honest."""


class Subset(NamedTuple):
    """Those candidates who are drawn alike, such as the selected."""

    name: str
    who: pl.Expr
    look: Look


def in_order(people: pl.DataFrame, column: str) -> pl.DataFrame:
    """Highest first, with their `place` in that order from 1."""
    people = people.sort(column, descending=True, maintain_order=True)
    return people.with_row_index("place", offset=1)


def bars(people: pl.DataFrame, column: str, subsets: Sequence[Subset]) -> list[Series]:
    values = people.select(pl.when(s.who).then(column).alias(s.name) for s in subsets)
    return [Series(values[s.name].to_list(), s.name, s.look, bars=True) for s in subsets]


def ranked_plot(
    people: pl.DataFrame, column: str, subsets: Sequence[Subset], scale: Scale, *beneath: Mark
) -> Drawing:
    """A dot each for people `in_order`. Where dots would hide each other, a curve per subset."""
    dots, marks = len(people) <= _MOST_DOTS, list(beneath)
    for name, who, look in subsets:
        if not len(some := people.filter(who)):
            continue
        label = f"{name} ({len(some):,})"
        if dots:
            marks.append(
                Mark("points", some["place"].to_list(), some[column].to_list(), label, look)
            )
        else:
            shares = np.linspace(0, 1, _CURVE_POINTS)
            values = some[column].gather((shares * (len(some) - 1)).round().astype(int))
            marks.append(Mark("line", shares.tolist(), values.to_list(), label, look))
    order = Scale("Candidates, from highest to lowest", "whole")
    if not dots:
        order = Scale("The candidates of each line, from its highest to its lowest", "share")
    return plot_chart(Plot(marks, order, scale), height=2.7)


def first_of(people: pl.DataFrame) -> str:
    """A caption's remark where a table lists only MOST_LISTED."""
    if len(people) <= MOST_LISTED:
        return ""
    return f" These are the first {MOST_LISTED} of {len(people):,}; the workbook has them all."
