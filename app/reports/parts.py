"""What a report is made of. All text here is plain, and the template escapes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")

MOST_ROWS = 300
MOST_CHARTED = 50


class KeyFigure(NamedTuple):
    label: str
    value: str
    note: str = ""


class Images(NamedTuple):
    """SVG images for a desk or paper, and for a phone. Several where one would not fit a page."""

    wide: list[str]
    narrow: list[str]


Drawing = Callable[[], Images]


class Chart(NamedTuple):
    title: str
    caption: str
    draw: Drawing


class Cell(NamedTuple):
    """A value with a smaller note beneath it, such as its interval."""

    text: str
    note: str = ""
    flagged: bool = False


Columns = dict[str, Callable[[Item], str | Cell]]
"""Each header, with the function that gives an item's cell under it."""


class Table(NamedTuple):
    """The first `text_columns` columns hold words and the rest hold numbers."""

    title: str
    headers: list[str]
    rows: list[list[Cell]]
    caption: str
    text_columns: int
    whole: "Callable[[], Table] | None" = None
    """The same with every row, for a workbook. None where it has the job's own list instead."""


@dataclass(kw_only=True)
class Report:
    """What stands behind a finding.

    The first screen has the `figures` and the first of the `charts`, so both show what the headline
    says. A terminal shows the first `leading_tables` of the tables.
    """

    title: str
    facts: list[tuple[str, str]] = field(default_factory=list)
    figures: list[KeyFigure] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    leading_tables: int = 1
    method: list[str]


def tabulate(
    title: str,
    items: Sequence[Item],
    columns: Columns[Item],
    caption: str = "",
    *,
    text_columns: int = 1,
    most: int = MOST_ROWS,
    excerpt: bool = False,
) -> Table:
    """One row per item, up to `most`, and one column per header.

    An `excerpt` shows some of what is in one of the job's downloads, such as its list of people.
    """
    whole = partial(
        tabulate, title, items, columns, caption, text_columns=text_columns, most=len(items)
    )
    cells = [[show(item) for show in columns.values()] for item in items[:most]]
    rows = [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in cells]
    if len(items) > most:
        caption += f" These are the first {most} of {len(items):,} rows; the job has them all."
    return Table(
        title, list(columns), rows, caption.strip(), text_columns, None if excerpt else whole
    )


def largest(groups: Sequence[Item], size: Callable[[Item], float]) -> tuple[list[Item], str]:
    """The groups that fit in a chart, in their order, and a caption's remark if some do not."""
    if len(groups) <= MOST_CHARTED:
        return list(groups), ""
    kept = sorted(range(len(groups)), key=lambda g: -size(groups[g]))[:MOST_CHARTED]
    remark = f" Only the {MOST_CHARTED} largest of {len(groups):,} groups are drawn."
    return [groups[g] for g in sorted(kept)], remark
