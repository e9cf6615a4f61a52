"""Typed views of a table's columns, with errors that name the column, row and value."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NoReturn

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import fold, quote, quote_all
from app.core.types import Bools, Floats, Ints
from app.tabular.column import YES_NO, Column, ColumnSubset, as_number
from app.tabular.groups import Categories, Groups, Warn, categorize, intersect
from app.tabular.names import resolve

LARGEST = 1e100
"""The largest magnitude in a number column, so that sums of squares cannot overflow."""


class Table:
    """Columns are loaded when first asked for. Arrays that come back may be read-only.

    `pointer` arguments say which request field named the column. Rows are numbered from 1 in the
    original data, also after `where` or `take`. A missing value is an error in every typed view:
    find such rows with `missing` and leave them out with `take`.
    """

    def __init__(
        self,
        names: Collection[str],
        rows: int,
        load: Callable[[str], Column],
        *,
        max_groups: int,
        warn: Warn,
        origin: Ints | None = None,
    ) -> None:
        self.names = names
        self.rows = rows
        self._load = load
        self._max_groups = max_groups
        self._warn = warn
        self._origin = origin
        self._columns: dict[str, Column] = {}

    def column(self, name: str, pointer: str | None = None) -> Column:
        """The column that `name` means. Its own `name` is spelled as in the data."""
        name = resolve(name, self.names, pointer)
        if name not in self._columns:
            self._columns[name] = self._load(name)
        return self._columns[name]

    def row_numbers(self) -> Ints:
        return (np.arange(self.rows) if self._origin is None else self._origin) + 1

    def row_number(self, position: int) -> int:
        return 1 + int(position if self._origin is None else self._origin[position])

    def take(self, keep: Bools) -> "Table":
        """The rows where `keep` is true."""
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        return Table(
            self.names,
            len(rows),
            lambda name: ColumnSubset(self.column(name), rows),
            max_groups=self._max_groups,
            warn=self._warn,
            origin=rows if self._origin is None else self._origin[rows],
        )

    def refuse(self, name: str, wrong: Bools, reason: str, pointer: str | None = None) -> NoReturn:
        """Raise for the first row where `wrong`: Column "x", row 3: "abc" <reason>."""
        column, position = self.column(name), int(wrong.argmax())
        value, count = column.text_at(position), int(wrong.sum())
        problem = f"{quote(value)} {reason}" if value else "the value is missing"
        others = f" {count:,} rows are affected." if count > 1 else ""
        row = self.row_number(position)
        raise InvalidInput(
            f"Column {quote(column.name)}, row {row}: {problem}.{others}",
            pointer=pointer,
            column=column.name,
            row=row,
        )

    def missing(self, name: str, pointer: str | None = None) -> Bools:
        """Which rows are empty or null. "NA" and "None" are values like any other."""
        column = self.column(name, pointer)
        return column.spread(column.blank())

    def _complete(self, name: str, pointer: str | None) -> Column:
        column = self.column(name, pointer)
        if column.blank().any():
            self.refuse(name, self.missing(name), "is missing", pointer)
        return column

    def numbers(self, name: str, pointer: str | None = None) -> Floats:
        column = self.column(name, pointer)
        numbers = column.parse()
        if len(numbers) and not -LARGEST <= numbers.min() <= numbers.max() <= LARGEST:
            if (unreadable := np.isnan(numbers)).any():
                self.refuse(name, column.spread(unreadable), "is not a number", pointer)
            huge = column.spread(np.abs(numbers) > LARGEST)
            self.refuse(name, huge, f"is beyond ±{LARGEST:g}", pointer)
        return column.spread(numbers)

    def texts(self, name: str, pointer: str | None = None) -> list[str]:
        """Each row's text as written, trimmed."""
        return self._complete(name, pointer).texts()

    def ids(self, name: str, pointer: str | None = None) -> list[str]:
        """As `texts`, and no two rows may be the same."""
        ids = self.texts(name, pointer)
        if len(set(ids)) < len(ids):
            first: dict[str, int] = {}
            repeats = np.array([first.setdefault(id_, i) != i for i, id_ in enumerate(ids)])
            earlier = self.row_number(first[ids[repeats.argmax()]])
            self.refuse(name, repeats, f"is already the id of row {earlier}", pointer)
        return ids

    def categories(self, name: str, pointer: str | None = None) -> Categories:
        """A column's categories. The missing value is one too, labelled ""."""
        column = self.column(name, pointer)
        return categorize(column, most=self._max_groups, warn=self._warn, pointer=pointer)

    def groups(self, names: Sequence[str], pointer: str | None = None) -> Groups:
        """The intersections of one or more columns, keyed by the names as they were given."""
        if len({self._complete(name, pointer).name for name in names}) < len(names):
            raise InvalidInput(f"{quote_all(names)} name a column twice.", pointer=pointer)
        columns = {name: self.categories(name, pointer) for name in names}
        return intersect(columns, most=self._max_groups, pointer=pointer)

    def matches(self, name: str, wanted: Sequence[str | None], pointer: str | None = None) -> Bools:
        """Which rows hold one of `wanted`, ignoring case. A value that no row holds is an error."""
        column = self.column(name, pointer)
        keys = {match_key(value or ""): value for value in wanted}
        found = [key if (key := match_key(value)) in keys else None for value in column.values]
        present = set(found)
        if absent := [value for key, value in keys.items() if value and key not in present]:
            raise InvalidInput(
                f"No row has {quote_all(absent)} in column {quote(column.name)}. "
                f"Its values are {_list_values(column)}.",
                pointer=pointer,
            )
        return column.spread(np.array([key is not None for key in found], dtype=np.bool_))

    def where(self, filters: Mapping[str, Sequence[str | None]], pointer: str) -> "Table":
        keep = np.ones(self.rows, dtype=np.bool_)
        for name, wanted in filters.items():
            keep &= self.matches(name, wanted, pointer)
        if not keep.any():
            raise InvalidInput("No row meets all the conditions of `where`.", pointer=pointer)
        return self.take(keep)

    def yes_no(
        self,
        name: str,
        pointer: str | None = None,
        *,
        positive: str | None = None,
        advice: str = "",
    ) -> Bools:
        """A column of at most two values. Yes is `positive`, or else 1, true or yes.

        `advice` ends the error where the values are not those, such as which field to set.
        """
        column = self._complete(name, pointer)
        meanings: list[bool | str] = []
        distinct: set[bool | str] = set()
        for value in column.values:
            meanings.append(meaning := yes_no_meaning(value))
            distinct.add(meaning)
            if len(distinct) > 2:
                third = np.zeros(self.rows, dtype=np.bool_)
                third[
                    column.spread(np.arange(len(column.values)) == len(meanings) - 1).argmax()
                ] = True
                reason = f"is a third value in a yes/no column, which has {_list_values(column)}"
                reason = f"{reason}. {advice.removesuffix('.')}" if advice else reason
                self.refuse(name, third, reason, pointer)
        yes = True if positive is None else yes_no_meaning(positive)
        standard = all(isinstance(meaning, bool) for meaning in distinct | {yes})
        if not standard and (positive is None or yes not in distinct):
            expected = "1, true or yes and 0, false or no" if positive is None else quote(positive)
            detail = f"Column {quote(column.name)} has {_list_values(column)}, not {expected}."
            raise InvalidInput(f"{detail} {advice}".strip(), pointer=pointer, column=column.name)
        return column.spread(np.array([meaning == yes for meaning in meanings], dtype=np.bool_))


def match_key(text: str) -> str:
    """Ignores case, and the ".0" that data frames add to whole numbers."""
    whole = "." in text and re.fullmatch(r"(-?[0-9]+)\.0+", text)
    return whole[1] if whole else fold(text)


def yes_no_meaning(text: str) -> bool | str:
    """True or False for a spelling of yes or no, and otherwise the text's `match_key`."""
    number = as_number(text)
    if number in (0, 1):
        return number == 1
    key = match_key(text)
    return YES_NO.get(key, key)


def _list_values(column: Column, most: int = 10) -> str:
    seen: dict[str, None] = {}
    for value in column.values:
        seen[value] = None
        if len(seen) > most:
            return f"{quote_all(list(seen)[:most], most)} and more"
    return quote_all(sorted(seen), most)
