"""Columns as categories, and several columns as their intersections."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import fold, quote, quote_all, value_key
from app.core.types import Ints
from app.core.warnings import Code, Warn
from app.tabular.column import Column

_NOT_KNOWN = (
    r"(unknown|missing|declined?|refused?|withheld"
    r"|un(specified|disclosed|reported|recorded|available|identified|determined|answered)"
    r"|not (known|available|applicable|provided|specified|stated|reported|recorded|disclosed"
    r"|given|answered|collected|declared|identified)"
    r"|no (answer|response|data|information)|(do not|don t) (know|wish|want)"
    r"|(prefer|rather|choose|chose) not)"
)
_FILLER = (
    r"(i|d|would|or|and|race|ethnicity|ethnic|origin|sex|gender|age|information|data|value"
    r"|patient|applicant|invalid|say|answer)"
)
_is_placeholder = re.compile(r"[-–—?._*]+|#n/?a|n[./]a\.?|<na>|nan|null|unk|\((blank|empty)\)")
_says_unknown = re.compile(rf"({_FILLER} )*{_NOT_KNOWN}( {_FILLER}| {_NOT_KNOWN})*( (to|by) .*)?")
_hints_at_unknown = re.compile(rf"^(n ?a|none|dk|blank|empty)$|\b({_NOT_KNOWN}|not sure)\b")


class Categories(NamedTuple):
    """Row i has `labels[codes[i]]`. Labels are sorted, and each has at least one row."""

    codes: Ints
    labels: list[str]


class Groups(NamedTuple):
    """Row i is in `labels[codes[i]]`, which maps each group column to its value."""

    codes: Ints
    labels: list[dict[str, str]]


def categorize(
    column: Column, *, most: int, warn: Warn, pointer: str | None, narrow: bool = False
) -> Categories:
    """Values with the same `value_key` are one category, under their commonest spelling.

    With `narrow`, the codes have the smallest type that holds them, so arithmetic can overflow.
    """
    spellings: dict[str, set[str]] = {}
    keys, local = {}, column.local_numbers()
    for value in dict.fromkeys(column.values):
        # Where the file has decimal commas, "1.000" is not another spelling of "1".
        keys[value] = key = value if value in local else value_key(value)
        spellings.setdefault(key, set()).add(value)
        if len(spellings) > most:
            detail = f"Column {quote(column.name)} has more than {most:,} different values."
            raise InvalidInput(f"{detail} That is the limit on groups.", pointer=pointer)
    order = {key: position for position, key in enumerate(sorted(spellings))}
    positions = [order[keys[value]] for value in column.values]
    codes = column.spread(np.array(positions, dtype=np.min_scalar_type(len(order))))
    if mixed := [sorted(texts) for texts in spellings.values() if len(texts) > 1]:
        warn(
            Code.CASE_VARIANTS,
            f'In column {quote(column.name)}, values that differ only by case or a final ".0" '
            f"count as one: {'; '.join(quote_all(texts) for texts in mixed[:5])}.",
        )
    uses = _count_rows(column) if mixed else Counter()
    labels = [max(sorted(spellings[key]), key=uses.__getitem__) for key in order]
    warn_of_lookalikes(column.name, labels, warn)
    return Categories(codes if narrow else codes.astype(np.intp), labels)


def warn_of_lookalikes(name: str, labels: list[str], warn: Warn) -> None:
    if pair := lookalikes(labels):
        warn(
            Code.SIMILAR_VALUES,
            f"In column {quote(name)}, {quote(pair[1])} is nearly {quote(pair[0])}, but "
            "counts as another value. If they are the same, correct the data.",
        )


def means_unknown(label: str) -> bool:
    """Whether a group's name can only mean that the group is not known, as "Not stated" does."""
    text = fold(label[:200])
    return bool(_is_placeholder.fullmatch(text) or _says_unknown.fullmatch(_plain_words(text)))


def may_mean_unknown(label: str) -> bool:
    """Also true of names that may be real, such as "NA", "None" and "Asian, unspecified"."""
    return means_unknown(label) or bool(_hints_at_unknown.search(_plain_words(fold(label[:200]))))


def _plain_words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text))


def warn_of_placeholders(name: str, labels: list[str], warn: Warn, remedy: str) -> None:
    """A group named "Unknown" is a mixture of the others, and can hide or invent a disparity."""
    if found := list(filter(may_mean_unknown, labels)):
        warn(
            Code.PLACEHOLDER_GROUP,
            f"In column {quote(name)}, {quote_all(found)} may only mean that the value is not "
            f"known, but counts as a group. If so, {remedy}.",
        )


def lookalikes(values: list[str]) -> tuple[str, str] | None:
    """Two values that differ only by width, spaces, invisible characters or a final point."""
    first: dict[str, str] = {}
    for value in values:
        letters = unicodedata.normalize("NFKC", value[:200]).replace(" ", "").removesuffix(".")
        if not letters.isprintable():
            letters = "".join(filter(str.isprintable, letters))
        other = first.setdefault(value_key(letters) + value[200:], value)
        if value_key(other) != value_key(value):
            return other, value
    return None


def _count_rows(column: Column) -> Counter[str]:
    if column.codes is None:
        return Counter(column.values)
    return Counter(dict(zip(column.values, np.bincount(column.codes).tolist(), strict=True)))


def intersect(columns: dict[str, Categories], *, most: int, pointer: str | None) -> Groups:
    """The combinations of categories that occur, sorted by the first column, then the next."""
    (name, first), *others = columns.items()
    codes, labels = first.codes, [{name: label} for label in first.labels]
    for name, column in others:
        width = len(column.labels)
        pairs = codes * width + column.codes
        occurs = np.zeros(len(labels) * width, dtype=np.bool_)
        occurs[pairs] = True
        present = np.flatnonzero(occurs)
        if len(present) > most:
            detail = f"Columns {quote_all(columns)} form more than {most:,} groups, the limit."
            raise InvalidInput(detail, pointer=pointer)
        renumbered = np.empty(len(occurs), dtype=np.intp)
        renumbered[present] = np.arange(len(present))
        codes = renumbered[pairs]
        labels = [labels[p // width] | {name: column.labels[p % width]} for p in present.tolist()]
    return Groups(codes, labels)
