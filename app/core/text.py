"""What counts as the same value, wherever it was written, and how messages quote values.

Every comparison of ids, groups and yes/no values goes through `id_key`, `value_key` or
`yes_no_key`. They are keys only: what is stored and shown is the text as it was written.
"""

import math
import re
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import islice

Cell = str | int | float | bool | None

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
WHOLE_WITH_DECIMALS = r"(-?(?:0|[1-9][0-9]*))\.0+"
"""How data frames write a whole number once its column has a missing value. Group 1 is its key."""
ERROR_CELL = r"^#(?:N/A|NV|(?:DIV/0|VALUE|WERT|REF|NUM|NULL|SPILL|CALC)!|NAME\?|#+)$"
"""What a spreadsheet writes where a formula has failed."""
YES_NO = {"yes": True, "true": True, "no": False, "false": False}

LONGEST_NAME = 200
"""Up to this many characters a name is shown whole, since any cut could drop a "Not"."""

_match_number = re.compile(NUMBER).fullmatch
_match_whole = re.compile(WHOLE_WITH_DECIMALS).fullmatch
# Outside quotes, a part of such a column's name could be taken for one of a request's fields.
_like_a_field = re.compile(r"`|_\w*\W|/\d").search


def as_text(cell: Cell) -> str:
    """A value as trimmed, NFC-composed text. 7, 7.0 and "7" give "7"; a missing value gives ""."""
    if isinstance(cell, str):
        return cell.strip() if cell.isascii() else unicodedata.normalize("NFC", cell.strip())
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return repr(cell).removesuffix(".0")


def fold(text: str) -> str:
    """The key under which trimmed, composed texts that differ only by case are equal."""
    return text.casefold()


def as_number(text: str) -> float:
    """The number that a text spells plainly, or NaN."""
    return float(text) if _match_number(text) else math.nan


def id_key(text: str) -> str:
    """The key of an id: "7.0" is "7", while "007" is not, and case counts."""
    whole = _match_whole(text) if "." in text else None
    return whole[1] if whole else text


def value_key(text: str) -> str:
    """The key of a group or a category: as `id_key`, and ignoring case."""
    return fold(id_key(text))


def yes_no_key(text: str) -> bool | str:
    """True or False for a spelling of yes or no, and otherwise the text's `value_key`."""
    if (number := as_number(text)) in (0, 1):
        return number == 1
    key = value_key(text)
    return YES_NO.get(key, key)


def points(share: float) -> str:
    """A difference between two shares, as messages write it: 0.125 is "12.5 points"."""
    return f"{100 * share:.4g} points"


def shorten(text: str, most: int = LONGEST_NAME) -> str:
    """The whole text, or its start and a checksum, which tells it from others that start alike."""
    if len(text) <= most:
        return text
    return f"{text[: most * 2 // 5]}… [{zlib.crc32(text.encode(errors='replace')):08x}]"


def plain(number: float, digits: int = 6) -> str:
    """A number to so many digits, with an exponent only where it would be too long to read."""
    rounded = Decimal(f"{number:.{digits}g}")
    return f"{rounded:,f}" if abs(rounded.adjusted()) < 16 else f"{rounded:g}"


def quote(text: str) -> str:
    """A user's text in quotes."""
    return f'"{shorten(text)}"'


def first_few(parts: Iterable[str], most: int, separator: str = ", ", *, of: int) -> str:
    """The first `most` of `of` things, and how many more there are. Every long list is cut here."""
    shown = separator.join(islice(parts, most))
    return shown if of <= most else f"{shown} and {of - most:,} more"


def quote_all(texts: Collection[str], most: int = 8) -> str:
    return first_few(map(quote, texts), most, of=len(texts))


def name_group(group: Mapping[str, str]) -> str:
    """A group as messages write it: race "Asian" × sex "F"."""
    return " × ".join(f"{quote(c) if _like_a_field(c) else c} {quote(v)}" for c, v in group.items())


def name_groups(groups: Sequence[Mapping[str, str]], most: int = 5) -> str:
    return first_few(map(name_group, groups), most, of=len(groups))
