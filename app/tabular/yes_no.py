"""A column as yes and no, in the standard spellings or in the caller's own words."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import as_text, quote, quote_all, yes_no_key
from app.core.types import Bools
from app.core.warnings import Code
from app.tabular.column import Column, absent
from app.tabular.table import Table

MOST_VALUES = 1_000
"""A column with more different values than this holds scores or ids, and not outcomes."""
_LETTERS = {"y": "yes", "n": "no"}

Key = Callable[[str], bool | str]


class Coding(NamedTuple):
    """Which values mean yes.

    `yes` is None for 1, true, yes or Y. One value allows one other, which means no. With a list,
    every other value means no. `no` holds the values that meant no in earlier data, as in a fit.
    """

    yes: str | list[str] | None = None
    no: list[str] | None = None

    @property
    def listed(self) -> list[str]:
        return self.yes if isinstance(self.yes, list) else [self.yes or "yes"]


def read_yes_no(
    table: Table, name: str, pointer: str, coding: Coding, *, advice: str = ""
) -> tuple[Bools, list[str]]:
    """Which rows say yes, and the values that were read as no.

    `advice` ends the error where the values do not fit the coding, such as which field to set.
    """
    column, yes = table.complete(name, pointer), coding.listed
    if len(column.distinct(MOST_VALUES + 1)) > MOST_VALUES:
        detail = f"Column {quote(column.name)} has over {MOST_VALUES:,} different values."
        raise InvalidInput(f"{detail} {advice}".strip(), pointer=pointer, column=column.name)
    known = [*yes, *(coding.no or ())]
    key = _with_letters if _may_read_letters(coding) else yes_no_key
    found = column.find(known, key)
    is_yes = (found >= 0) & (found < len(yes))
    negatives = _meanings(column, ~is_yes, key)
    if coding.no is None:
        if not isinstance(coding.yes, list):
            _require_two_values(table, column, coding.yes, is_yes, pointer, advice, key)
        lacking = absent(yes, np.where(is_yes, found, -1), yes_no_key)
        # Among 0s and 1s, that nobody has a 1 is no sign of a typing error.
        if lacking and not all(isinstance(k, bool) for k in [*negatives, *map(yes_no_key, yes)]):
            effect = "" if is_yes.any() else " Every row was therefore read as no."
            table.warn(Code.ABSENT_VALUE, f"{table.no_row_has(name, lacking)}{effect}")
    elif (strange := found < 0).any():
        seen = quote_all(known, 12)
        if not isinstance(coding.yes, list):
            reason = f"is not one of the rule's values: {seen}"
            table.refuse(name, column.spread(strange), reason, pointer)
        unseen = _meanings(column, strange, key).values()
        table.warn(
            Code.UNSEEN_VALUE,
            f"Column {quote(column.name)} has {quote_all(unseen)}, "
            f"which the fit never saw and which was read as no. The fit saw {seen}.",
        )
    return column.spread(is_yes), sorted(negatives.values())


def _may_read_letters(coding: Coding) -> bool:
    """Y and N are yes and no only where they would otherwise be refused.

    So a stored rule decides as before. Beside a list they mean no, as any other value does, and a
    value that the caller named, such as N for "normal", is just that value.
    """
    if not isinstance(coding.yes, str):
        return coding.yes is None
    named = [coding.yes, *(coding.no or ())]
    return coding.no is not None and all(isinstance(yes_no_key(text), bool) for text in named)


def _with_letters(text: str) -> bool | str:
    return yes_no_key(_LETTERS.get(text.casefold(), text))


def _meanings(column: Column, chosen: Bools, key: Key) -> dict[bool | str, str]:
    """The first spelling of each different value among the chosen ones, in order of appearance."""
    local, meanings = column.local_numbers(), dict[bool | str, str]()
    for text in dict.fromkeys(column.pick(np.flatnonzero(chosen))):
        meanings.setdefault(key(as_text(local.get(text, text))), text)
    return meanings


def _require_two_values(
    table: Table,
    column: Column,
    yes: str | None,
    is_yes: Bools,
    pointer: str,
    advice: str,
    key: Key,
) -> None:
    meanings = _meanings(column, np.ones_like(is_yes), key)
    if len(meanings) > 2:
        third = column.find([list(meanings.values())[2]]) == 0
        reason = f"is a third value in a yes/no column, which has {column.listing()}. {advice}"
        table.refuse(column.name, column.spread(third), reason.rstrip(". "), pointer)
    standard = all(isinstance(meaning, bool) for meaning in meanings)
    if not standard if yes is None else len(meanings) == 2 and not is_yes.any():
        expected = "1, true, yes or Y and 0, false, no or N" if yes is None else quote(yes)
        detail = f"Column {quote(column.name)} has {column.listing()}, not {expected}."
        raise InvalidInput(f"{detail} {advice}".strip(), pointer=pointer, column=column.name)
