"""Rows of totals, which would pass for people with the best marks of all.

Rows are totals for certain where they have a label such as "Total", and their numbers add up to
those of the other rows. Either sign alone may be a person's, so it only raises a doubt.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.core.text import first_few
from app.core.types import Floats, Ints
from app.tabular.column import Column
from app.tabular.table import LARGEST

LAST_ROWS = 5
"""Notes may stand below the totals."""

_TOTAL = r"(?:(?:sub|grand)[ -]?)?(?:totals?|summe|gesamt\w*)"
_END = r"(?: \(.*\))?:?$"
SUM_LABEL = rf"(?i)^(?:{_TOTAL}\b|(?:sum|all|overall){_END})|\b{_TOTAL}:?$"
_MEAN_LABEL = rf"(?i)^(?:average|mean){_END}"
LABEL_IN_TEXT = (
    r"(?i-u)totals?\b|summe\b|gesamt|\b(?:sum|all|overall|average|mean)\b(?u:[^ a-z]| [^a-z])"
)
"""It is found in any lines that have a cell with one of those labels."""
_is_total = re.compile(rf"(?i){_TOTAL}{_END}").match
_is_never_a_name = re.compile(rf"(?i)(?=sub|grand){_TOTAL}\b").match


class Totals(NamedTuple):
    """The positions of the rows that are totals, and of those that may be."""

    certain: list[int]
    doubtful: list[int]

    def left_out(self) -> str:
        rows = first_few((str(row + 1) for row in self.certain), 8, of=len(self.certain))
        said = f"Rows {rows} are" if len(self.certain) > 1 else f"Row {rows} is"
        return (
            f"{said} labelled as totals of the other rows, and left out for that reason. If that "
            "is wrong, upload the data with `keep_totals=true`."
        )

    def doubt(self) -> str:
        return (
            f"Row {self.doubtful[0] + 1} looks like totals or averages, which are no person. If it "
            "is, remove it, or upload the file with `skip_footer` (rows at the end) or `skip_rows` "
            "(rows below the header). If it is not, upload the data with `keep_totals=true`."
        )


@dataclass
class _Suspects:
    """Some rows, and what the columns say of them."""

    rows: Ints
    filled: int = 0
    """How many columns have a number there."""
    sums: int = 0
    """In how many they add up to the other rows."""
    addends: int = 0
    """The most different numbers in one of those sums. With mixed signs, a sum may be chance."""
    is_mean: bool = False
    has_gap: bool = False
    """Whether some column is empty there, and hardly anywhere else."""

    def weigh(self, numbers: Floats, blank: Ints) -> None:
        self.has_gap |= len(blank) < len(self.rows) + LAST_ROWS and all(np.isin(self.rows, blank))
        if np.isnan(own := numbers[self.rows]).all():
            return
        self.filled += 1
        others = np.delete(numbers, self.rows)
        others, amount = others[~np.isnan(others)], np.nansum(own)
        self.is_mean |= len(others) > 0 and np.isclose(amount, others.mean(), rtol=0.02)
        # Subtotals and their grand total count everything twice, and the margins of a table thrice.
        times = np.arange(1, min(len(own), 3) + 1)
        fits = np.isclose(amount, times * others.sum(), rtol=1e-4, atol=0).any()
        # In a group of people called "Total", the numbers are like everyone's.
        if fits and amount and len(own) < len(others) and np.nanmax(own) not in others:
            self.sums += 1
            if others.min() >= 0:
                self.addends = max(self.addends, len(np.unique(others[others > 0])))

    def add_up(self) -> bool:
        """The third of the ids 1, 2 and 3 is a sum too, so a sum of two needs all the columns."""
        return self.addends > 2 or self.sums == self.filled > 0

    def add_up_beyond_chance(self) -> bool:
        return self.addends > 7 or (self.addends > 2 and self.sums + self.has_gap > 1)


def may_hold_totals(
    values: pl.Series, numbers: pl.Series, spread: Callable[[NDArray[Any]], NDArray[Any]]
) -> bool:
    """A quick look at one column of an upload, which spares most files the search."""
    label = f"{SUM_LABEL}|{_MEAN_LABEL}"
    if values.dtype == pl.String and values.filter(numbers.is_null()).str.contains(label).any():
        return True
    # A sum with no label counts only where it has three different parts, and exceeds them all.
    if numbers.count() < 4:
        return False
    is_largest = spread((numbers == numbers.max()).fill_null(False).to_numpy())
    if not is_largest[_ends(len(is_largest))].any():
        return False
    return _ends_in_a_sum(spread(numbers.fill_null(np.nan).to_numpy()))


def _ends_in_a_sum(numbers: Floats) -> bool:
    with np.errstate(all="ignore"):
        ends = numbers[_ends(len(numbers))]
        return bool(np.isclose(2 * ends[ends != 0], np.nansum(numbers), rtol=1e-4, atol=0).any())


def find_totals(names: Collection[str], rows: int, load: Callable[[str], Column]) -> Totals:
    """Columns are loaded one at a time, once for their labels and once for their numbers."""
    if rows < 3:
        return Totals([], [])
    labels, means, has_sum = list[dict[int, str]](), dict[int, str](), False
    for column in map(load, names):
        labels += filter(None, [_labelled(column, SUM_LABEL)])
        means |= found if len(found := _labelled(column, _MEAN_LABEL)) == 1 else {}
        has_sum |= _ends_in_a_sum(column.spread(column.parse()))
    if not (labels or means or has_sum):
        return Totals([], [])
    in_any_column = {row: text for own in labels for row, text in own.items()}
    labels += [in_any_column] if len(labels) > 1 else []
    labelled = [_Suspects(np.array(list(own))) for own in labels]
    ends = {row: _Suspects(np.array([row])) for row in _ends(rows)}
    for column in map(load, names):
        numbers = column.spread(column.parse()).clip(-LARGEST, LARGEST)
        blank = np.flatnonzero(column.spread(column.blank()))
        for suspects in labelled:
            suspects.weigh(numbers, blank)
        for suspects in ends.values():
            suspects.weigh(numbers, blank)
    certain = {row for each in labelled if each.add_up() for row in each.rows.tolist()}
    doubtful = {row for row, each in ends.items() if each.add_up_beyond_chance()}
    doubtful |= {r for r in means.keys() & ends.keys() if ends[r].is_mean or ends[r].has_gap}
    for own, each in zip(labels, labelled, strict=True):
        plainly = [row for row, text in own.items() if _is_total(text)]
        if each.has_gap or (len(plainly) == 1 and plainly[0] in ends):
            doubtful.update(plainly)
        doubtful.update(row for row, text in own.items() if _is_never_a_name(text))
    return Totals(sorted(certain), sorted(doubtful - certain))


def _ends(rows: int) -> list[int]:
    return sorted({0, *range(rows)[-LAST_ROWS:]})


def _labelled(column: Column, pattern: str) -> dict[int, str]:
    """The rows whose cell matches, with its text."""
    words = np.flatnonzero(np.isnan(column.parse()))
    if not len(words):
        return {}
    matches = np.zeros(len(column.parse()), dtype=np.bool_)
    matches[words] = pl.Series(column.pick(words), dtype=pl.String).str.contains(pattern)
    return {row: column.text_at(row) for row in np.flatnonzero(column.spread(matches)).tolist()}
