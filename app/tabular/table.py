"""Typed views of a table's columns, with errors that name the column, row and value."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NoReturn

import numpy as np
import polars as pl

from app.core.errors import InvalidInput
from app.core.text import fold, id_key, quote, quote_all
from app.core.types import Bools, Floats, Ints
from app.core.warnings import Code, Warn
from app.tabular.column import Column, ColumnSubset, absent
from app.tabular.groups import Categories, Groups, categorize, intersect, warn_of_placeholders
from app.tabular.names import resolve

LARGEST = 1e100
"""The largest magnitude in a number column, so that sums of squares cannot overflow."""

has_unit = re.compile(r"-?[$€£¥]\s*-?[0-9][0-9., ]*|-?[0-9][0-9.,\s]*[%$€£¥]").fullmatch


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
        left_out: Collection[str] = (),
    ) -> None:
        self.names = names
        self.left_out = left_out
        """The names of the file's columns that its upload did not keep."""
        self.rows = rows
        self._load = load
        self.max_groups = max_groups
        self.warn = warn
        self._origin = origin
        self._columns: dict[str, Column] = {}

    def column(self, name: str, pointer: str | None = None) -> Column:
        """The column that `name` means. Its own `name` is spelled as in the data."""
        name = resolve(name, self.names, pointer, self.left_out)
        if name not in self._columns:
            self._columns[name] = self._load(name)
        return self._columns[name]

    def row_numbers(self) -> Ints:
        return (np.arange(self.rows) if self._origin is None else self._origin) + 1

    def row_number(self, position: int) -> int:
        return 1 + int(position if self._origin is None else self._origin[position])

    def take(self, keep: Bools) -> "Table":
        """The rows where `keep` is true."""
        return self if keep.all() else self.pick(np.flatnonzero(keep))

    def pick(self, rows: Ints) -> "Table":
        """The rows at these positions, in this order."""
        return Table(
            self.names,
            len(rows),
            lambda name: ColumnSubset(self.column(name), rows),
            max_groups=self.max_groups,
            warn=self.warn,
            origin=rows if self._origin is None else self._origin[rows],
            left_out=self.left_out,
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

    def complete(self, name: str, pointer: str | None) -> Column:
        """The column, which must have no missing value."""
        column = self.column(name, pointer)
        if column.blank().any():
            self.refuse(name, self.missing(name), "is missing", pointer)
        return column

    def numbers(self, name: str, pointer: str | None = None) -> Floats:
        column = self.column(name, pointer)
        numbers, caution = column.parse(), column.number_warning()
        if len(numbers) and not -LARGEST <= numbers.min() <= numbers.max() <= LARGEST:
            if (unreadable := np.isnan(numbers)).any():
                wrong = column.spread(unreadable)
                if caution and quote(column.text_at(int(wrong.argmax()))) in caution:
                    raise InvalidInput(caution, pointer=pointer, column=column.name)
                reason = f"is not a number. {caution[:-1]}" if caution else "is not a number"
                self.refuse(name, wrong, reason, pointer)
            huge = column.spread(np.abs(numbers) > LARGEST)
            self.refuse(name, huge, f"is beyond ±{LARGEST:g}", pointer)
        if caution:
            self.warn(Code.AMBIGUOUS_NUMBER, caution)
        return column.spread(numbers)

    def texts(self, name: str, pointer: str | None = None) -> list[str]:
        """Each row's text as written, trimmed."""
        return self.complete(name, pointer).texts()

    def ids(self, name: str, pointer: str | None = None) -> list[str]:
        """As `texts`, and no two rows may be the same."""
        ids = self.texts(name, pointer)
        if len(distinct := set(ids)) < len(ids):
            first: dict[str, int] = {}
            repeats = np.array([first.setdefault(id_, i) != i for i, id_ in enumerate(ids)])
            earlier = self.row_number(first[ids[repeats.argmax()]])
            self.refuse(name, repeats, f"is already the id of row {earlier}", pointer)
        if twin := next((i for i in ids if "." in i and i != id_key(i) in distinct), None):
            self.warn(
                Code.SIMILAR_VALUES,
                f"In column {quote(name)}, the ids {quote_all([id_key(twin), twin])} were taken "
                "for two people. If they are one, correct the data.",
            )
        return ids

    def categories(self, name: str, pointer: str | None = None) -> Categories:
        """A column's categories. The missing value is one too, labelled ""."""
        column = self.column(name, pointer)
        return categorize(column, most=self.max_groups, warn=self.warn, pointer=pointer)

    def groups(
        self,
        names: Sequence[str],
        pointer: str | None = None,
        *,
        if_unknown: str = "leave it out with `where`, or fill it in",
    ) -> Groups:
        """The intersections of one or more columns, keyed by the names as they were given.

        `if_unknown` is the remedy for a value that reads as "not known".
        """
        if len({self.complete(name, pointer).name for name in names}) < len(names):
            raise InvalidInput(f"{quote_all(names)} name a column twice.", pointer=pointer)
        columns = {name: self.categories(name, pointer) for name in names}
        for name, column in columns.items():
            warn_of_placeholders(name, column.labels, self.warn, if_unknown)
        return intersect(columns, most=self.max_groups, pointer=pointer)

    def find_groups(self, known: Sequence[Mapping[str, str]], pointer: str | None = None) -> Ints:
        """For each row, the position of its group among some `known` ones, or −1."""
        columns = {}
        for name in known[0]:
            labels = ["", *dict.fromkeys(fold(group[name]) for group in known)]
            column = self.column(name, pointer)
            columns[name] = Categories(column.spread(column.find(labels).clip(min=0)), labels)
        codes, found = intersect(columns, most=self.rows, pointer=pointer)
        places = {tuple(fold(group[name]) for name in columns): g for g, group in enumerate(known)}
        return np.array([places.get(tuple(g.values()), -1) for g in found], dtype=np.intp)[codes]

    def matches(
        self, name: str, wanted: Sequence[str | None], pointer: str | None = None
    ) -> tuple[Bools, list[str]]:
        """Which rows hold one of `wanted`, and which of those no row holds. None is missing."""
        column = self.column(name, pointer)
        found = column.find([value or "" for value in wanted])
        return column.spread(found >= 0), absent(wanted, found)

    def no_row_has(self, name: str, values: Collection[str]) -> str:
        """A sentence for a message."""
        column = self.column(name)
        return (
            f"No row has {quote_all(values)} in column {quote(column.name)}. "
            f"Its values are {column.listing()}."
        )

    def between(self, name: str, low: float | None, high: float | None, pointer: str) -> Bools:
        """Which rows hold a number in the range. An empty cell does not, and text is refused."""
        inside = ~self.missing(name, pointer)
        if inside.any():
            numbers = self.take(inside).numbers(name, pointer)
            ends = (-np.inf if low is None else low), (np.inf if high is None else high)
            inside[inside] = (ends[0] <= numbers) & (numbers <= ends[1])
        return inside

    def carried(self, names: Sequence[str]) -> pl.Series | None:
        """Each row's cells in `carry_columns`, as a column of structs. None without any."""
        cells = {}
        for k, name in enumerate(names):
            column = self.column(name, f"/carry_columns/{k}")
            values = pl.Series(list(column.values), dtype=pl.String).replace("", None)
            cells[column.name] = values if column.codes is None else values.gather(column.codes)
        return pl.DataFrame(cells).to_struct("carried") if cells else None
