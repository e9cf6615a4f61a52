"""Warnings about a file's values. None blocks the upload, since the file may be meant as it is."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from app.core.text import ERROR_CELL, quote
from app.core.warnings import Code
from app.tabular.files.cells import Cells, RawColumn
from app.tabular.files.numbers import SET_DECIMAL, Numbers, mostly_numbers, under_mark
from app.tabular.files.pieces import Codes
from app.tabular.files.reading import Reading
from app.tabular.groups import lookalikes
from app.tabular.table import LARGEST

MOST_CATEGORIES = 1_000
LAST_ROWS = 5

_is_totals_label = re.compile(
    r"(?:sub-?|grand )?(?:totals?|sum|average|mean|summe|gesamt\w*)(?: \(.*\))?:?", re.IGNORECASE
).fullmatch


def check_column(column: RawColumn, read: Numbers, reading: Reading) -> None:
    if column.is_typed:
        return
    others = column.values.filter(read.numbers.is_null() & (column.values != ""))
    if read.warning:
        reading.warn(Code.AMBIGUOUS_NUMBER, read.warning)
    elif others.is_empty():
        if not read.numbers.count():
            reading.warn(Code.EMPTY_COLUMN, f"Column {quote(column.name)} has no values.")
    elif len(errors := others.filter(others.str.contains(ERROR_CELL))):
        finding = f"{column.locate(errors[0])} is a spreadsheet error."
        reading.warn(Code.ERROR_CELL, f"{finding} {_remedy(column, errors[0], reading)}")
    elif mostly_numbers(column.values, read.numbers):
        finding = f"{column.locate(others[0])} is text among numbers."
        reading.warn(Code.TEXT_AMONG_NUMBERS, f"{finding} {_remedy(column, others[0], reading)}")
    elif len(others) <= MOST_CATEGORIES and (pair := lookalikes(others.to_list())):
        reading.warn(
            Code.SIMILAR_VALUES,
            f"{column.locate(pair[1])} is nearly {quote(pair[0])}, but counts as another value. "
            "If they are the same, correct the file.",
        )


def _remedy(column: RawColumn, value: str, reading: Reading) -> str:
    if any(under_mark(pl.Series([value]), mark).count() for mark in ("point", "comma")):
        return f"If it is a number, {SET_DECIMAL}."
    remedy = "If it means that there is no value, list it in `missing_values`."
    if column.text_at(0) == value and reading.options.header_row is not None:
        return f"{remedy} If its row holds units or notes, set `skip_rows=1`."
    return remedy


class TotalsCheck:
    """A row of totals would pass for a person with the best marks of all.

    The first row and the last few are suspected where they have a label such as "Total", or where
    a number is the sum of its column and a second sum or an empty cell speaks for it too.
    """

    def __init__(self, cells: Cells, reading: Reading) -> None:
        self._cells, self._reading = cells, reading
        watched = cells.rows > 2 and not reading.options.keep_totals
        self._rows = sorted({0, *range(cells.rows)[-LAST_ROWS:]}) if watched else []
        self._labelled: set[int] = set()
        self._gaps: set[int] = set()
        self._sums: Counter[int] = Counter()

    def observe(self, column: RawColumn, numbers: pl.Series) -> None:
        for row in self._rows:
            text = column.text_at(row)
            if _is_totals_label(text) and column.count(text) == 1:
                self._labelled.add(row)
            if not text and column.count("") < LAST_ROWS:
                self._gaps.add(row)
        if not (self._rows and numbers.count()):
            return
        floats = numbers.fill_null(0)
        if not floats.is_between(-LARGEST, LARGEST).all():
            floats = floats.set(~floats.is_finite(), 0).clip(-LARGEST, LARGEST)
        for row, (own, others, count) in zip(
            self._rows, _beside_others(floats, column.codes, self._rows), strict=True
        ):
            if own and np.isclose(others, own, rtol=1e-4):
                # Among a few small numbers, one is often the sum of the others by chance.
                self._sums[row] += (row or column.rows - 1) > 5 and count > 2

    def warn(self) -> None:
        options = self._reading.options
        for row in self._rows:
            if row in self._labelled or self._sums[row] + (row in self._gaps) > 1:
                count = self._cells.rows - row
                remedy = f"upload the file with `skip_footer={options.skip_footer + count}`"
                if count > 1:
                    remedy += f", which leaves out the last {count} rows"
                if row == 0:
                    remedy = f"upload the file with `skip_rows={options.skip_rows + 1}`"
                self._reading.warn(
                    Code.POSSIBLE_TOTALS,
                    f"The file's {self._cells.row(row)} looks like totals, but was kept as data. "
                    f"If it is totals, {'remove it' if options.header_row is None else remedy}. "
                    "If it is not, `keep_totals=true` says so.",
                )


def _beside_others(
    floats: pl.Series, codes: Codes | None, rows: list[int]
) -> Iterator[tuple[float, float, int]]:
    """Each row's number, the sum of the others, and how many of those are not 0.

    The others are the rows before it or, for the first row, those after it. No copy is made of a
    whole column.
    """
    if codes is None:
        filled = floats != 0
        for row in rows:
            others = slice(row) if row else slice(1, None)
            yield floats[row], float(floats[others].sum()), int(filled[others].sum())
        return
    values = floats.to_numpy()
    count = partial(np.bincount, minlength=len(values))
    uses = sum(map(count, np.array_split(codes, 1 + len(codes) // 2**16)))
    for row in rows:
        rest = uses - count(codes[row:] if row else codes[:1])
        yield values[codes[row]], rest @ values, int(rest @ (values != 0))
