"""A row of totals would pass for a person with the best marks of all."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.types import Floats
from app.tabular.files.cells import Cells, RawColumn
from app.tabular.files.reading import Reading

LAST_ROWS = 5

_is_label = re.compile(
    r"(?:sub-?)?(?:total(?:s|e|es|t)?|totaal|sum(?:me|ma|a)?|gesamt(?:summe|ergebnis)?"
    r"|average|mean|итого|合计|合計)(?: \(.*\))?:?|.+ total|total .+",
    re.IGNORECASE,
).fullmatch


@dataclass
class _Signs:
    """What speaks for one row being totals."""

    label: str | None = None
    sums: list[str] = field(default_factory=list)
    means: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


class Totals:
    """Watches the first row and the last few, one column at a time."""

    def __init__(self, cells: Cells, reading: Reading) -> None:
        self._cells = cells
        self._reading = reading
        rows = [*range(cells.rows)[-LAST_ROWS:], 0] if cells.rows > 2 else []
        self._signs = {} if reading.options.keep_totals else {row: _Signs() for row in rows}

    def observe(self, column: RawColumn, numbers: pl.Series) -> None:
        """`numbers` has the number that each of the column's values spells."""
        texts, by_row = column.texts, None
        if self._signs and numbers.null_count() < len(numbers):
            by_row = numbers if column.values is texts else texts.cast(float, strict=False)
        floats = None if by_row is None else by_row.to_numpy()
        for row, signs in self._signs.items():
            text = texts[row]
            if _is_label(text) and (texts == text).sum() == 1:
                signs.label = column.locate(text)
            # A gap counts only in a column that the rows away from both ends all fill.
            if not text and (texts[1 : max(2, row - 2) if row else -2] != "").all():
                signs.gaps.append(column.name)
            if floats is not None and np.isfinite(floats[row]):
                _compare(floats[:row] if row else floats[1:], floats[row], text, column.name, signs)

    def check(self) -> None:
        for row, signs in self._signs.items():
            last = row == self._cells.rows - 1
            if signs.label and (signs.sums or signs.means or signs.gaps):
                self._refuse(row, f"{signs.label} looks like a row of totals", signs)
            if last and signs.gaps and signs.sums and (row > 5 or len(signs.sums) > 1):
                self._refuse(row, f"The last {self._cells.row(row)} looks like totals", signs)
            if (signs.label and last) or (last and row > 5 and len(signs.sums) > 1):
                self._reading.warn(
                    "possible_totals",
                    f"The last {self._cells.row(row)} may hold totals. It was kept as data; "
                    "`skip_footer=1` leaves it out.",
                )

    def _refuse(self, row: int, finding: str, signs: _Signs) -> None:
        if signs.sums or signs.means:
            name, measure = (signs.sums[0], "sum") if signs.sums else (signs.means[0], "mean")
            evidence = f"its {quote(name)} is the {measure} of the other rows"
        else:
            evidence = f"it has no {quote(signs.gaps[0])}"
        options = self._reading.options
        if options.format not in ("csv", "xlsx"):
            remedy = "Remove it"
        elif row:
            count = self._cells.rows - row
            what = "it out" if count == 1 else f"out the last {count} rows, if none is data,"
            remedy = f"Leave {what} with `skip_footer={options.skip_footer + count}`"
        else:
            remedy = f"Leave it out with `skip_rows={options.skip_rows + 1}`"
        raise InvalidInput(
            f"{finding}: {evidence}. {remedy}, or keep it as data with `keep_totals=true`.",
            row=row + 1,
        )


def _compare(others: Floats, value: float, text: str, name: str, signs: _Signs) -> None:
    """A total may be rounded, or be the total of values that were rounded afterwards."""
    known = np.isfinite(others)
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(others.sum(where=known))
    count, value = int(known.sum()), float(value)
    if value == 0 or np.count_nonzero(others[:1000]) < 2 or count < 2:
        return
    decimals = len(text.partition(".")[2])
    rounding = 0.5 * 10.0**-decimals if decimals else 0.0
    if abs(total - value) <= rounding * count**0.5 + 1e-9 * abs(value):
        signs.sums.append(name)
    elif abs(total / count - value) <= rounding + 1e-9 * abs(value):
        signs.means.append(name)
