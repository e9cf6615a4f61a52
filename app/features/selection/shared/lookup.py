"""The rows that hold a value, and their numbers, for requests that ask thousands of times."""

from collections.abc import Sequence

import numpy as np

from app.core.text import value_key
from app.core.types import Floats, Ints
from app.core.warnings import Code
from app.tabular.table import LARGEST, Table

# Indexing a column takes about as long as matching it this many times.
_DIRECT = 3


class Lookup:
    """`Table.matches` and `Table.numbers` on row positions, at a cost that follows the answer."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._asked: dict[str, int] = {}
        self._indexes: dict[str, dict[str, Ints]] = {}
        self._numbers: dict[str, Floats] = {}

    def rows(self, name: str, wanted: Sequence[str | None], pointer: str) -> tuple[Ints, list[str]]:
        """The rows that hold one of `wanted`, and those of `wanted` that no row holds."""
        self._asked[name] = self._asked.get(name, 0) + 1
        if self._asked[name] == _DIRECT and not self.table.column(name).local_numbers():
            self._indexes[name] = self._index(name)
        if (index := self._indexes.get(name)) is None:
            holders, absent = self.table.matches(name, wanted, pointer)
            return np.flatnonzero(holders), absent
        found = [index[key] for key in {value_key(value or "") for value in wanted} & index.keys()]
        absent = [value for value in wanted if value and value_key(value) not in index]
        return np.sort(np.concatenate([np.empty(0, dtype=np.intp), *found])), absent

    def _index(self, name: str) -> dict[str, Ints]:
        column = self.table.column(name)
        keys: dict[str, int] = {}
        codes = [keys.setdefault(value_key(value), len(keys)) for value in column.values]
        by_row = column.spread(np.array(codes, dtype=np.intp))
        ends = np.cumsum(np.bincount(by_row))[:-1]
        return dict(zip(keys, np.split(np.argsort(by_row, kind="stable"), ends), strict=True))

    def numbers(self, name: str, rows: Ints, pointer: str) -> Floats:
        """The column in these rows. Other rows need not hold a number."""
        if name not in self._numbers:
            column = self.table.column(name, pointer)
            self._numbers[name] = column.spread(column.parse())
            if caution := column.number_warning():
                self.table.warn(Code.AMBIGUOUS_NUMBER, caution)
        numbers = self._numbers[name][rows]
        readable = (np.abs(numbers) <= LARGEST).all()
        return numbers if readable else self.table.pick(rows).numbers(name, pointer)
