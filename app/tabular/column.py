"""A column as the text that was written, with the numbers that a job may read from it.

Files and inline data both end here, so a value means the same however it arrived.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.core.text import Cell, as_number, as_text, fold, quote, quote_all, value_key
from app.core.types import Bools, Floats, Ints
from app.tabular.numbers import SIGN, NumberReader, Numbers, not_plain


class Column(ABC):
    """Cells as `values`, with `codes` saying which value each row has.

    Values are trimmed, composed text, "" where missing. Every one is used by some row, and they
    need not be distinct. Where `codes` is None, row i has value i. Whatever depends on a cell alone
    is worked out once per value and then `spread` over the rows.
    """

    name: str

    @property
    @abstractmethod
    def values(self) -> Sequence[str]: ...

    @property
    def codes(self) -> NDArray[np.integer[Any]] | None:
        return None

    def parse(self) -> Floats:
        """Each value's number, NaN where it spells none."""
        return np.array([as_number(value) for value in self.values], dtype=np.float64)

    def local_numbers(self) -> dict[str, float]:
        """The values that are numbers without being plain ones, such as "1.234,5" and "$5"."""
        return {}

    def number_warning(self) -> str | None:
        """What a job that reads this column as numbers must be told about its marks or signs."""
        return None

    def blank(self) -> Bools:
        """Which values are missing."""
        return np.array([not value for value in self.values], dtype=np.bool_)

    def pick(self, positions: Ints) -> Sequence[str]:
        """The values at some positions."""
        values = self.values
        return [values[position] for position in positions.tolist()]

    def spread(self, per_value: NDArray[Any]) -> NDArray[Any]:
        """One entry per row, from one per value."""
        if self.codes is None:
            return per_value
        # As for the yes of a yes/no column. Comparing is thirty times as fast as looking up.
        if per_value.dtype == np.bool_ and np.count_nonzero(per_value) == 1:
            return np.asarray(self.codes == int(per_value.argmax()))
        return per_value.take(self.codes)

    def text_at(self, row: int) -> str:
        return self.values[row if self.codes is None else int(self.codes[row])]

    def texts(self) -> list[str]:
        """Every row's text."""
        values = list(self.values)
        return values if self.codes is None else [values[code] for code in self.codes.tolist()]

    def distinct(self, most: int) -> list[str]:
        """The first `most` different values."""
        seen: dict[str, None] = {}
        for value in self.values:
            seen[value] = None
            if len(seen) == most:
                break
        return list(seen)

    def listing(self, most: int = 10) -> str:
        """Its values, for a message."""
        values = self.distinct(most + 1)
        if len(values) > most:
            return f"{quote_all(values[:most], most)} and more"
        return quote_all(sorted(values), most)

    def find(self, known: Sequence[str], key: Callable[[str], object] = value_key) -> Ints:
        """For each value, the position in `known` of the one with the same `key`, or −1.

        The same spelling comes first, since a stored rule may tell "1" from "1.0". A cell such as
        "7,5" is found by its text, and otherwise by its number.
        """
        entries, local = list(enumerate(known))[::-1], self.local_numbers()
        by_spelling = {fold(text): k for k, text in entries}
        by_key = {key(text): k for k, text in entries}
        by_number = {as_number(text): k for k, text in entries}

        @cache
        def position(text: str) -> int:
            if fold(text) in by_spelling:
                return by_spelling[fold(text)]
            if text in local:
                return by_number.get(local[text], by_key.get(key(as_text(local[text])), -1))
            return by_key.get(key(text), -1)

        return np.array([position(text) for text in self.values], dtype=np.intp)


def absent(
    known: Sequence[str | None], found: Ints, key: Callable[[str], object] = value_key
) -> list[str]:
    """Those of `known` that no cell holds, given what `Column.find` found."""
    present = {key(known[k] or "") for k in np.unique(found[found >= 0]).tolist()}
    return [text for text in known if text and key(text) not in present]


def holds_words(column: Column) -> bool:
    return bool(np.isnan(column.parse()).all()) and not column.number_warning()


class InlineColumn(Column):
    """JSON values from a request."""

    def __init__(self, name: str, cells: Sequence[Cell]) -> None:
        self.name = name
        self._values = [as_text(cell) for cell in cells]

    @property
    def values(self) -> Sequence[str]:
        return self._values

    @cached_property
    def _signed(self) -> Numbers | None:
        """What a file would give, where there is a sign such as $ or % to read."""
        if not re.search(SIGN, "".join(self._values)):
            return None
        return NumberReader().read(pl.Series(self._values), self._locate)

    def _locate(self, value: str) -> str:
        return f"Column {quote(self.name)}, row {self._values.index(value) + 1}: {quote(value)}"

    @cached_property
    def _numbers(self) -> Floats:
        numbers = super().parse() if self._signed is None else self._signed.numbers.to_numpy()
        numbers.flags.writeable = False
        return numbers

    def parse(self) -> Floats:
        return self._numbers

    def local_numbers(self) -> dict[str, float]:
        if self._signed is None:
            return {}
        return not_plain(pl.Series(self._values), self._signed.numbers)

    def number_warning(self) -> str | None:
        return None if self._signed is None else self._signed.warning


class ColumnSubset(Column):
    """Some rows of another column, in any order."""

    def __init__(self, whole: Column, rows: Ints) -> None:
        self.name = whole.name
        self._whole = whole
        self._rows = rows

    @cached_property
    def _used(self) -> tuple[Ints, NDArray[np.integer[Any]] | None]:
        """The positions of the values still in use, and each row's place among them."""
        if self._whole.codes is None:
            return self._rows, None
        codes = self._whole.codes[self._rows]
        used = np.bincount(codes) > 0
        return np.flatnonzero(used), (np.cumsum(used) - 1).astype(codes.dtype)[codes]

    @cached_property
    def values(self) -> Sequence[str]:
        return self._whole.pick(self._used[0])

    @property
    def codes(self) -> NDArray[np.integer[Any]] | None:
        return self._used[1]

    def parse(self) -> Floats:
        return self._whole.parse()[self._used[0]]

    def local_numbers(self) -> dict[str, float]:
        return self._whole.local_numbers()

    def number_warning(self) -> str | None:
        return self._whole.number_warning()

    def blank(self) -> Bools:
        return self._whole.blank()[self._used[0]]
