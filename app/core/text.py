"""What counts as the same value, wherever it was written, and how messages quote values."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

Cell = str | int | float | bool | None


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


def quote(text: str) -> str:
    """A user's text in quotes, cut short where it is long."""
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}…"'


def quote_all(texts: Collection[str], most: int = 8) -> str:
    """The first few texts in quotes, and how many more there are."""
    shown = ", ".join(quote(text) for text in islice(texts, most))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def name_group(group: Mapping[str, str]) -> str:
    """A group as messages write it: race "Asian" × sex "F"."""
    return " × ".join(f"{column} {quote(value)}" for column, value in group.items())


def name_groups(groups: Sequence[Mapping[str, str]], most: int = 5) -> str:
    named = ", ".join(name_group(group) for group in groups[:most])
    return named if len(groups) <= most else f"{named} and {len(groups) - most:,} more"
