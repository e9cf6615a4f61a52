"""A look at a CSV file's text, which rules out rows of totals without reading every column.

It errs on one side only: where it has a doubt, every column is read and `totals` decides.
"""

import csv
from collections import deque
from collections.abc import Iterator

import numpy as np
import polars as pl

from app.tabular.files.ahead import ahead
from app.tabular.files.reading import SEPARATORS, Options
from app.tabular.numbers import every_reading
from app.tabular.totals import LABEL_IN_TEXT, LAST_ROWS

_SAMPLE = 100
"""How many lines are taken from each end."""
_BLANK = ' ,;|\t\n"'


class Glance:
    """It sees the file before its header is known, so the first block is looked at last."""

    def __init__(self) -> None:
        self._first, self._last, self._is_labelled = "", list[str](), False

    def watch(self, blocks: Iterator[str]) -> Iterator[str]:
        """The same blocks, which it looks at on their way."""
        self._first = next(blocks, "\n")
        yield self._first
        for block, is_labelled in ahead(lambda block: (block, _has_label(block)), blocks):
            self._is_labelled |= is_labelled
            self._last = [*self._last, *_last_lines(block)][-_SAMPLE:]
            yield block

    def may_show_totals(self, options: Options) -> bool:
        body = self._first.split("\n", options.header_row or 0)[-1]
        if self._is_labelled or _has_label(body):
            return True
        *top, rest = body.split("\n", _SAMPLE)
        bottom = [*_last_lines(rest), *self._last][-_SAMPLE:]
        separator = SEPARATORS[options.separator or "comma"]
        first, last = _rows(top, separator), _rows(bottom, separator)
        # Lines of differing widths may be parts of one row, and blank ones hide the real ends.
        if not first or (bottom and len(last) < LAST_ROWS) or len(set(map(len, first + last))) > 1:
            return True
        return _may_end_in_a_sum(first + last)


def _has_label(text: str) -> bool:
    return bool(pl.Series([text]).str.contains(LABEL_IN_TEXT)[0])


def _last_lines(text: str) -> list[str]:
    """Those down to the last that is not blank. Spreadsheets may write a million more."""
    lines, end = deque[str](), len(text) - 1
    while end >= 0 and len(lines) < _SAMPLE:
        line = text[(start := text.rfind("\n", 0, end)) + 1 : end]
        if lines or line.strip(_BLANK):
            lines.appendleft(line)
        end = start
    return list(lines)


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [row for row in rows if "".join(row).strip()]


def _may_end_in_a_sum(rows: list[list[str]]) -> bool:
    """A sum of a column's other numbers is no less than the sum of a sample of them."""
    texts = pl.Series([cell.strip() for row in rows for cell in row], dtype=pl.String)
    for reading in every_reading(texts):
        numbers = reading.fill_null(0).clip(0, 1e300).to_numpy().reshape(len(rows), -1)
        ends = np.concatenate([numbers[:1], numbers[-LAST_ROWS:]])
        if ((ends > 0) & (2.001 * ends >= numbers.sum(axis=0))).any():
            return True
    return False
