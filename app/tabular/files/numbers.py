"""The number that each cell spells, under its column's decimal mark. Cells are never changed.

"1,5" and "1.234,5" can only have a decimal comma, and "1.5" and "1,234.5" only a point. "1,234" and
"1.234" can have either, so they follow the rest of their column, or else the other columns.
"""

from typing import NamedTuple

import polars as pl

from app.core.text import as_text
from app.tabular.files.cells import RawColumn
from app.tabular.files.reading import DecimalMark, Reading
from app.tabular.stored import to_numbers

SET_DECIMAL = "upload the file with `decimal=point` (1,234.5) or `decimal=comma` (1.234,5)"

_GAPS = " \u00a0\u202f\u2009'’"
_THOUSANDS = {"point": ",", "comma": "."}
_SAMPLE = 100
_CODE = "^[0-9]+(?:(?:[.][0-9]{3}){2,}|(?: [0-9]{3})+)$"


class Numbers(NamedTuple):
    """One number per value, null where there is none, and what a job that uses them must know."""

    numbers: pl.Series
    warning: str | None = None


def under_mark(values: pl.Series, mark: DecimalMark) -> pl.Series:
    """Each value's number under one decimal mark, or null."""
    thousands, decimal = _THOUSANDS[mark], "." if mark == "point" else ","
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:[{thousands}][0-9]{{3}})+|(?:[{_GAPS}][0-9]{{3}})+)"
    in_lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "point" else ""
    digits = f"(?:[0-9]+|{grouped}{in_lakhs})(?:[{decimal}][0-9]+)?|[{decimal}][0-9]+"
    fits = values.str.contains(f"^[+-]?(?:{digits})(?:[eE][+-]?[0-9]+)?$").arg_true()
    bare = values.gather(fits).str.replace_all(f"[{thousands}{_GAPS}]", "")
    numbers = bare.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return pl.repeat(None, len(values), dtype=pl.Float64, eager=True).scatter(fits, numbers)


def mostly_numbers(values: pl.Series, numbers: pl.Series) -> bool:
    """Whether there are no more different texts than there are numbers."""
    count = numbers.count()
    return count > 0 and values.filter(numbers.is_null() & (values != "")).n_unique() <= count


class NumberReader:
    """Reads one column after another, and remembers the marks that they needed."""

    def __init__(self, reading: Reading) -> None:
        self._options = reading.options
        self._seen: set[DecimalMark] = set()

    @property
    def mark(self) -> DecimalMark | None:
        """The file's decimal mark, where it has just one."""
        return self._options.decimal or (min(self._seen) if len(self._seen) == 1 else None)

    def read(self, column: RawColumn, *, may_wait: bool) -> Numbers | None:
        """None, if it `may_wait`, where the answer depends on columns that are still to come."""
        values, given, is_csv = column.values, self._options.decimal, self._options.format == "csv"
        if column.is_typed:
            return Numbers(values)
        plain = to_numbers(values)
        typed_by_hand = is_csv or self._options.format == "xlsx"
        if not (typed_by_hand or given):
            return Numbers(plain)
        # This spares a large column of ordinary numbers every other pass.
        all_plain = plain.count() == (values != "").sum()
        if all_plain and is_csv and _needs_point(values.head(_SAMPLE)):
            self._seen.add("point")
            return Numbers(plain)
        if not values.str.contains(f"[.,{_GAPS}]").any():
            return Numbers(plain)
        if not is_csv:
            # A plain number was stored as a number, and says nothing of how people type them.
            values = values.set(plain.is_not_null(), "")
        # "5." is a rank, with no mark.
        as_written = all_plain and is_csv and not values.str.ends_with(".").any()
        point = plain if as_written else under_mark(values, "point")
        comma = under_mark(values, "comma")
        any_way = plain.fill_null(point).fill_null(comma)
        if not mostly_numbers(column.values, any_way) or (
            not given and _are_codes(values, any_way)
        ):
            return Numbers(plain)
        readings: dict[DecimalMark, pl.Series] = {"point": point, "comma": comma}
        needed = {mark for mark, own in readings.items() if _only(own, point, comma)}
        self._seen |= needed
        either = (point != comma).arg_true()
        mark, warning = given or (min(needed) if len(needed) == 1 else None), None
        if not (given or needed or either.is_empty()):
            if may_wait:
                return None
            at = either[0]
            mark = self._from_other_columns(is_plain=plain.count() == any_way.count())
            place, both = column.locate(values[at]), f"{as_text(comma[at])} or {as_text(point[at])}"
            if mark is None:
                unsure = plain.clone().scatter(either, None)
                return Numbers(unsure, f"{place} could be {both}. To say which, {SET_DECIMAL}.")
            if (number := readings[mark][at]) != plain[at]:
                warning = (
                    f"{place} could be {both}. As a number it is read as {as_text(number)}, to "
                    f"agree with the other columns. If that is wrong, {SET_DECIMAL}."
                )
        if mark is None and needed:
            return Numbers(plain)
        numbers = readings[mark or "point"]
        keep_plain = mark != "comma" or "point" in needed
        return Numbers(
            plain.fill_null(numbers) if keep_plain else numbers.fill_null(plain), warning
        )

    def _from_other_columns(self, *, is_plain: bool) -> DecimalMark | None:
        """Semicolons go with either mark. Elsewhere, 1.234 has a point unless a comma was seen."""
        separator = self._options.separator
        if separator == "semicolon":
            return self.mark
        usual = is_plain and (separator == "comma" or not self._seen)
        return "point" if usual or self.mark == "point" else None


def _needs_point(values: pl.Series) -> bool:
    point = under_mark(values, "point")
    return _only(point, point, under_mark(values, "comma"))


def _only(own: pl.Series, point: pl.Series, comma: pl.Series) -> bool:
    """Whether some value is a number under `own` mark and not under the other."""
    return (own.is_not_null() & (point.is_null() | comma.is_null())).any()


def _are_codes(values: pl.Series, numbers: pl.Series) -> bool:
    """Whether the numbers are groups of digits of one length, as identity numbers are."""
    filled = values.filter(numbers.is_not_null())
    return filled.str.len_chars().n_unique() == 1 and filled.str.contains(_CODE).all()
