"""Which decimal mark each column has: by the caller's word, its own values, or its neighbors."""

import polars as pl

from app.core.errors import InvalidInput
from app.tabular.files import numbers
from app.tabular.files.cells import RawColumn
from app.tabular.files.reading import DecimalMark, Reading

SET_DECIMAL = "Set `decimal=point` (1,234.5) or `decimal=comma` (1.234,5)."


class Decimals:
    """Remembers the marks that earlier columns needed."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._given = reading.options.decimal
        self._is_csv = reading.options.format == "csv"
        self._seen: set[DecimalMark] = set()

    @property
    def mark(self) -> DecimalMark | None:
        """The file's decimal mark, where it has just one."""
        return self._given or (next(iter(self._seen)) if len(self._seen) == 1 else None)

    def spelling(self, values: pl.Series) -> numbers.Spelling | None:
        """None where there is nothing to rewrite."""
        if self._is_csv:
            return numbers.spelling(values)
        if self._given or self._reading.options.format == "xlsx":
            # Here a plain number was stored as a number, and says nothing of how people type them.
            return numbers.spelling(values.set(numbers.is_plain(values), "0"))
        return None

    def needs_neighbors(self, spelling: numbers.Spelling) -> bool:
        return spelling.either is not None and not (spelling.marks or self._given)

    def make_plain(self, column: RawColumn, spelling: numbers.Spelling) -> pl.Series:
        """The column's values, with those that spell a number as plain ones."""
        values = column.values
        if spelling.like_codes and not self._given:
            return values
        self._seen |= spelling.marks
        mark = self._given or self._infer(column, spelling)
        keep_plain = mark == "point" or "point" in spelling.marks or not self._is_csv
        if mark is not None and not (keep_plain and spelling.plain):
            values = numbers.rewrite(values, mark, keep_plain=keep_plain)
            # Beside semicolons, a decimal comma is the usual way and no news.
            usual = self._reading.options.separator == "semicolon" and "comma" in spelling.marks
            usual = usual and column.values.str.contains(",", literal=True).any()
            if not (self._given or usual) and (changed := values != column.values).any():
                first = changed.arg_max() or 0
                self._reading.warn(
                    "numbers_rewritten",
                    f"{column.locate(column.values[first])} was read as {values[first]}, and "
                    "the rest of the column likewise.",
                )
        return numbers.without_zero_decimals(values) if self._is_csv else values

    def _infer(self, column: RawColumn, spelling: numbers.Spelling) -> DecimalMark | None:
        """None where the values are best left as they are written."""
        if spelling.marks or not spelling.either:
            return None if len(spelling.marks) > 1 else next(iter(spelling.marks), "point")
        separator = self._reading.options.separator
        if separator == "semicolon":
            if self.mark:
                return self.mark
        elif self.mark == "point" or (spelling.plain and (separator == "comma" or not self._seen)):
            return "point"
        value = spelling.either
        doubt = (
            f"{column.locate(value)} could be {value.replace(',', '.')} or "
            f"{value.replace(',', '').replace('.', '')}. {SET_DECIMAL}"
        )
        # A job would take 1.234 for a number without a word, but it refuses 1,234 by itself.
        if spelling.plain:
            raise InvalidInput(doubt, column=column.name)
        self._reading.warn("ambiguous_number", f"{doubt} Until then the column is text.")
        return None
