"""Numbers with decimal commas and thousands marks, rewritten as plain ones where that is sure.

"1,5" and "1.234,5" can only have a decimal comma, and "1.5" and "1,234.5" only a point. "1,234" and
"1.234" can have either, so they follow the rest of their column, or else the other columns.
"""

from typing import NamedTuple

import polars as pl

from app.tabular.column import NUMBER
from app.tabular.files.reading import DecimalMark

_GAPS = " \u00a0\u202f\u2009'’"


def _style(decimal: str, thousands: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:[{thousands}][0-9]{{3}})+|(?:[{_GAPS}][0-9]{{3}})+)"
    in_lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    whole = f"(?:[0-9]+|{grouped}{in_lakhs})"
    return f"^[+-]?(?:{whole}(?:[{decimal}][0-9]+)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


_STYLES = {"point": _style(".", ","), "comma": _style(",", ".")}


class Spelling(NamedTuple):
    """How a column writes its numbers."""

    marks: frozenset[DecimalMark]
    """The decimal marks that some value needs."""
    either: str | None
    """The first value that is a different number under each mark."""
    plain: bool
    """Whether every number is already plain."""
    like_codes: bool
    """Whether the values are groups of digits of one length, as identity numbers are."""


def is_plain(values: pl.Series) -> pl.Series:
    return values.str.contains(f"^{NUMBER}$")


def spelling(values: pl.Series) -> Spelling | None:
    """None where the values are not mostly numbers, or none has a mark of any kind."""
    if not (marked := values.str.contains(f"[.,{_GAPS}]")).any():
        return None
    point, comma = values.str.contains(_STYLES["point"]), values.str.contains(_STYLES["comma"])
    plain = is_plain(values)
    numeric = point | comma | plain
    if not (numeric & marked).any() or not mostly(numeric, values):
        return None
    needs: dict[DecimalMark, pl.Series] = {"point": point & ~comma, "comma": comma & ~point}
    both = values.filter(point & comma & marked)
    either = both.filter(both.str.contains("[.,]"))
    numbers = values.filter(numeric)
    return Spelling(
        marks=frozenset(mark for mark, cells in needs.items() if cells.any()),
        either=either[0] if len(either) else None,
        plain=(plain == numeric).all(),
        like_codes=numbers.str.len_chars().n_unique() == 1
        and numbers.str.contains("^[0-9]+(?:(?:[.][0-9]{3}){2,}|(?: [0-9]{3})+)$").all(),
    )


def mostly(numeric: pl.Series, values: pl.Series) -> bool:
    """Whether there are no more different texts than there are numbers."""
    numbers = int(numeric.sum())
    return numbers > 0 and values.filter(~numeric & (values != "")).n_unique() <= numbers


def rewrite(values: pl.Series, mark: DecimalMark, *, keep_plain: bool) -> pl.Series:
    """Changes only the marks, so that no digit is lost."""
    fits = values.str.contains(_STYLES[mark])
    if keep_plain:
        fits &= ~is_plain(values)
    thousands = "," if mark == "point" else "."
    bare = values.str.replace_all(f"[{thousands}{_GAPS}]", "")
    return bare.str.replace(",", ".", literal=True).zip_with(fits, values)


def without_zero_decimals(values: pl.Series) -> pl.Series:
    """Data frames write a column of whole numbers as 1.0, 2.0 once it has a missing value."""
    whole = values.str.contains(r"^(?:-?(?:0|[1-9][0-9]*)(?:\.0+)?)?$").all()
    if whole and values.str.contains(".", literal=True).any():
        return values.str.replace(r"\.0+$", "")
    return values
