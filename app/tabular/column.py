"""A column as text cells, and the one place where text becomes a number.

Files and inline data both end here, so a value means the same however it arrived.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.core.text import Cell, as_text
from app.core.types import Bools, Floats, Ints

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
YES_NO = {"yes": True, "true": True, "no": False, "false": False}

_match_number = re.compile(NUMBER).fullmatch


def as_number(text: str) -> float:
    """The number that a cell spells, or NaN."""
    return float(text) if _match_number(text) else math.nan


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

    def blank(self) -> Bools:
        """Which values are missing."""
        return np.array([not value for value in self.values], dtype=np.bool_)

    def pick(self, positions: Ints) -> Sequence[str]:
        """The values at some positions."""
        values = self.values
        return [values[position] for position in positions.tolist()]

    def spread(self, per_value: NDArray[Any]) -> NDArray[Any]:
        """One entry per row, from one per value."""
        return per_value if self.codes is None else per_value.take(self.codes)

    def text_at(self, row: int) -> str:
        return self.values[row if self.codes is None else int(self.codes[row])]

    def texts(self) -> list[str]:
        """Every row's text."""
        values = list(self.values)
        return values if self.codes is None else [values[code] for code in self.codes.tolist()]


class InlineColumn(Column):
    """JSON values from a request."""

    def __init__(self, name: str, cells: Sequence[Cell]) -> None:
        self.name = name
        self._values = [as_text(cell) for cell in cells]

    @property
    def values(self) -> Sequence[str]:
        return self._values


class ColumnSubset(Column):
    """Some rows of another column."""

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

    def blank(self) -> Bools:
        return self._whole.blank()[self._used[0]]
