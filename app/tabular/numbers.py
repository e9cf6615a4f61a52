"""The number that each cell spells, under its column's decimal mark. Cells are never changed.

"1,5" and "1.234,5" can only have a decimal comma, and "1.5" and "1,234.5" only a point. "1,234" and
"1.234" can have either, so they follow the rest of their column, or else the other columns.
A sign that all of a column's numbers have is their unit: "$5" is 5, and "5%" is 0.05.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import polars as pl

from app.core.text import NUMBER, as_text, quote

DecimalMark = Literal["point", "comma"]

SET_DECIMAL = "upload the file with `decimal=point` (1,234.5) or `decimal=comma` (1.234,5)"
SIGN = "[%$¢-¥₠-₿]"
"""Percent, and the currencies."""

_UNIT = f"(?:[A-Z]{{1,2}}[$]|{SIGN})"
_DIGITS = r"[0-9.,][0-9.,\s'’]*"
_SIGNED = rf"^[+-]?(?:{_UNIT}\s?[+-]?{_DIGITS}|{_DIGITS}{SIGN})$"
_GAPS = " \u00a0\u202f\u2009'’"
_MARKED = f"[.,{_GAPS}][0-9]"
_THOUSANDS = {"point": ",", "comma": "."}
_SAMPLE = 1_000
_NEVER_STORED = r"\.(?:[0-9]{2}0$|[0-9]{3}[.,])"
"""As in "52.000" and "1.250,5", which show that a sheet's column of numbers holds text."""
_NEEDS_POINT = r"^[+-]?(?:0?\.[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))$"
_CODE = "^[0-9]+(?:(?:[.][0-9]{3}){2,}|(?: [0-9]{3})+)$"


class Numbers(NamedTuple):
    """One number per value, null where there is none, and what a job that uses them must know."""

    numbers: pl.Series
    warning: str | None = None
    follows_others: bool = False
    """Whether columns that are still to be read could change the answer."""


def to_numbers(texts: pl.Series) -> pl.Series:
    """`as_number` for a whole series, with null for NaN."""
    numbers = texts.cast(pl.Float64, strict=False)
    # Polars reads the same spellings, and also the words for infinity and NaN.
    if (odd := ~numbers.is_finite()).any():
        return numbers.set(odd.fill_null(False) & ~texts.str.contains(f"^{NUMBER}$"), None)
    return numbers


def not_plain(texts: pl.Series, numbers: pl.Series) -> dict[str, float]:
    """The texts whose numbers are not the ones that they spell plainly, with those numbers."""
    local = numbers.is_not_null() & numbers.ne_missing(to_numbers(texts))
    return dict(zip(texts.filter(local), numbers.filter(local), strict=True))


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


class Spelling(NamedTuple):
    """A column's numbers as they are spelled plainly, and under each mark. Null is no number."""

    plain: pl.Series
    point: pl.Series
    comma: pl.Series

    @classmethod
    def of(cls, texts: pl.Series, plain: pl.Series) -> "Spelling":
        return cls(plain, under_mark(texts, "point"), under_mark(texts, "comma"))

    def any_way(self) -> pl.Series:
        return self.plain.fill_null(self.point).fill_null(self.comma)

    def needed(self) -> set[DecimalMark]:
        """The marks under which some value is a number, while it is none under the other."""
        point, comma = self.point.is_not_null(), self.comma.is_not_null()
        alone: dict[DecimalMark, pl.Series] = {"point": point & ~comma, "comma": comma & ~point}
        return {mark for mark, values in alone.items() if values.any()}

    def in_doubt(self) -> pl.Series:
        """The positions of the values that are another number under each mark."""
        return (self.point != self.comma).arg_true()

    def under(self, mark: DecimalMark) -> pl.Series:
        """A column that needs a point keeps it in a file of decimal commas."""
        if mark == "comma" and "point" not in self.needed():
            return self.comma.fill_null(self.plain)
        return self.plain.fill_null(self.point if mark == "point" else self.comma)


def every_reading(texts: pl.Series) -> list[pl.Series]:
    """The numbers that texts would be under any decimal mark, with or without their unit."""
    bare = texts.str.replace(rf"\s?{_UNIT}\s?", "")
    spelling = Spelling.of(bare, to_numbers(bare))
    marked = [spelling.plain.fill_null(spelling.point), spelling.comma.fill_null(spelling.plain)]
    return [to_numbers(texts), *marked]


class NumberReader:
    """Reads one column after another, and remembers the marks that they needed.

    `format` is None for inline data. `locate` names the first cell that holds a value.
    """

    def __init__(
        self,
        format: str | None = None,
        separator: str | None = None,
        decimal: DecimalMark | None = None,
    ) -> None:
        self._format, self._separator, self._given = format, separator, decimal
        self._seen: set[DecimalMark] = set()

    @property
    def mark(self) -> DecimalMark | None:
        """The file's decimal mark, where it has just one."""
        return self._given or (min(self._seen) if len(self._seen) == 1 else None)

    def read(self, values: pl.Series, locate: Callable[[str], str]) -> Numbers:
        if values.dtype != pl.String:
            return Numbers(values)
        plain = to_numbers(values)
        if len(others := (plain.is_null() & (values != "")).arg_true()):
            if values.gather(others.head(_SAMPLE)).str.contains(SIGN).any():
                return self._read_signed(values, plain, locate)
        # This spares a large column of ordinary numbers every other pass.
        elif self._format == "csv" and values.head(_SAMPLE).str.contains(_NEEDS_POINT).any():
            self._seen.add("point")
            return Numbers(plain)
        if (spelling := self._spell(values, plain)) is None:
            return Numbers(plain)
        return self._settle(spelling) or _follow(self._usual(spelling), spelling, values, locate)

    def _spell(self, values: pl.Series, plain: pl.Series) -> Spelling | None:
        """None for a column that has no marks to read, or that holds words or codes."""
        typed_by_hand = self._format in ("csv", "xlsx")
        if not (typed_by_hand or self._given) or not values.str.contains(_MARKED).any():
            return None
        # Outside CSV a plain number was stored as a number, and says nothing of how people type.
        all_typed = self._format == "csv" or values.str.contains(_NEVER_STORED).any()
        typed = values if all_typed else values.set(plain.is_not_null(), "")
        numbers = (spelling := Spelling.of(typed, plain)).any_way()
        are_codes = not self._given and _are_codes(typed, numbers)
        return spelling if mostly_numbers(values, numbers) and not are_codes else None

    def _read_signed(
        self, values: pl.Series, plain: pl.Series, locate: Callable[[str], str]
    ) -> Numbers:
        signed = values.str.contains(_SIGNED)
        if not signed.any() or not mostly_numbers(values, plain.set(signed, 0)):
            return Numbers(plain)
        # A bare 0 is the same in any unit.
        amounts = values.filter(signed | (plain != 0))
        units = amounts.str.extract(_UNIT, 0).fill_null("")
        if len(others := amounts.filter(units != units[0])):
            clash = f"{locate(others[0])} has another unit than {quote(amounts[0])}."
            return Numbers(plain, f"{clash} Give all its numbers the same sign, or none.")
        # An exponent gives exactly the float of 0.523, which 52.3 / 100 does not.
        bare = values.set(~signed, "").str.replace(rf"\s?{_UNIT}\s?", "")
        bare = bare + "e-2" if units[0] == "%" else bare
        spelling = Spelling.of(bare, to_numbers(bare).fill_null(plain))
        if settled := self._settle(spelling):
            return settled
        if units[0] == "%":
            return _follow(self._usual(spelling), spelling, values, locate)
        mark = _of_money(amounts)
        if mark and self.mark in (None, mark):
            return Numbers(spelling.under(mark), follows_others=True)
        return _follow(None, spelling, values, locate)

    def _settle(self, spelling: Spelling) -> Numbers | None:
        """None where neither the upload nor the column itself tells the mark, and it matters."""
        self._seen |= (needed := spelling.needed())
        if self._given or len(needed) == 1:
            return Numbers(spelling.under(self._given or min(needed)))
        if needed:
            return Numbers(spelling.plain)
        return None if len(spelling.in_doubt()) else Numbers(spelling.under("point"))

    def _usual(self, spelling: Spelling) -> DecimalMark | None:
        """Semicolons go with either mark. Elsewhere, 1.234 has a point unless a comma was seen."""
        if self._separator == "semicolon":
            return self.mark
        is_plain = spelling.plain.count() == spelling.any_way().count()
        usual = is_plain and (self._separator == "comma" or not self._seen)
        return "point" if usual or self.mark == "point" else None


def _follow(
    mark: DecimalMark | None, spelling: Spelling, values: pl.Series, locate: Callable[[str], str]
) -> Numbers:
    """A column in doubt, under the mark of the others. Without one, the doubtful are no numbers."""
    at = (doubtful := spelling.in_doubt())[0]
    both = f"{as_text(spelling.comma[at])} or {as_text(spelling.point[at])}"
    doubt = f"{locate(values[at])} could be {both}."
    if mark is None:
        unsure = spelling.plain.clone().scatter(doubtful, None)
        return Numbers(unsure, f"{doubt} To say which, {SET_DECIMAL}.", follows_others=True)
    numbers = spelling.under(mark)
    warning = (
        f"{doubt} As a number it is read as {as_text(numbers[at])}, to agree with the other "
        f"columns. If that is wrong, {SET_DECIMAL}."
    )
    return Numbers(numbers, warning if numbers[at] != spelling.plain[at] else None, True)


def _of_money(amounts: pl.Series) -> DecimalMark | None:
    """The mark of "$52,000" or of "52.000 €". But "$3.459" and "1,459 €" may be prices of fuel."""
    if amounts.str.contains(f"^[+-]?{_UNIT}[^.]*$").all():
        return "point"
    return "comma" if amounts.str.contains(f"^[^,]*{SIGN}$").all() else None


def _are_codes(values: pl.Series, numbers: pl.Series) -> bool:
    """Whether the numbers are groups of digits of one length, as identity numbers are."""
    filled = values.filter(numbers.is_not_null())
    return filled.str.len_chars().n_unique() == 1 and filled.str.contains(_CODE).all()
