"""A request's candidates: their ids, columns and groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from app.core.errors import InvalidInput
from app.core.selection.lot import lot_order
from app.core.text import as_text, id_key, quote
from app.core.types import Bools, Floats, Ints
from app.core.warnings import Code
from app.features.selection.shared.schemas.population import PopulationRequest
from app.schemas.common import Data
from app.services.context import Context
from app.services.data import Source, to_table
from app.tabular.column import Column
from app.tabular.groups import Groups
from app.tabular.table import Table

# Probabilities that sum to within this of 1 are taken to have been rounded, such as 0.333.
ROUNDING = 1.5e-3

Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True)
class Population:
    """`data`, read from `source`, is None for a bare list of ids.

    `id_column` is None there too, and where the ids are only row numbers.
    """

    ids: list[str]
    data: Table | None = None
    groups: Groups | None = None
    source: Data | None = None
    id_column: Column | None = None
    carry_columns: Sequence[str] = ()
    rows: Ints | None = None
    """Each one's place in the request, where they stand in another order."""
    is_known: Callable[[str, str], bool] = lambda column, value: False
    """Whether a value that no candidate has in a column is known to be no typing error."""

    @property
    def numbered(self) -> bool:
        return self.data is not None and self.id_column is None

    @property
    def size(self) -> int:
        return len(self.ids)

    def table(self, pointer: str) -> Table:
        """The columns, which the field at `pointer` needs."""
        if self.data is None:
            raise InvalidInput(
                "This reads a column, so give the population as `data` in place of `candidates`.",
                pointer=pointer,
            )
        return self.data

    def require_known(self, column: str, absent: Sequence[str], what: str, pointer: str) -> None:
        """Refuse values that nobody has, as a mistyped one would leave `what` unapplied."""
        if unknown := [value for value in absent if not self.is_known(column, value)]:
            raise InvalidInput(
                f"{self.table(pointer).no_row_has(column, unknown)} Correct {what}, or take it out "
                "if it is right that nobody has this value.",
                pointer=pointer,
            )

    def numbers(self, column: str, pointer: str) -> Floats:
        return self.table(pointer).numbers(column, pointer)

    def shares(self, column: str, pointer: str) -> Floats:
        """A column of numbers from 0 to 1."""
        values = self.numbers(column, pointer)
        if (outside := (values < 0) | (values > 1)).any():
            self.table(pointer).refuse(column, outside, "is not between 0 and 1", pointer)
        return values

    def per_candidate(self, values: Sequence[float], pointer: str) -> Floats:
        if len(values) != self.size:
            raise InvalidInput(
                f"The list has {len(values):,} numbers, and there are {self.size:,} candidates.",
                pointer=pointer,
            )
        return np.array(values, dtype=np.float64)

    @cached_property
    def position_of(self) -> dict[str, int]:
        return dict(zip(self.ids, range(self.size), strict=True))

    @cached_property
    def _position_by_key(self) -> dict[str, int]:
        local = self.id_column.local_numbers() if self.id_column else {}
        return {id_key(as_text(local.get(id_, id_))): i for i, id_ in enumerate(self.ids)}

    def find(self, id_: str) -> int:
        """Where the candidate stands, or −1. An id as written comes first, and then 7 for "7.0"."""
        position = self.position_of.get(id_)
        return self._position_by_key.get(id_key(id_), -1) if position is None else position

    def position(self, id_: str, pointer: str) -> int:
        if (position := self.find(id_)) < 0:
            hint = " Without `id_column`, ids are row numbers from 1." if self.numbered else ""
            raise InvalidInput(f"{quote(id_)} is not one of the candidates.{hint}", pointer=pointer)
        return position

    def positions(self, ids: Sequence[str], pointer: str) -> Ints:
        """Where each of some distinct candidates stands. `pointer` is that of the list."""
        found = list(map(self.find, ids))
        if -1 in found:
            self.position(ids[found.index(-1)], f"{pointer}/{found.index(-1)}")
        if len(set(found)) < len(found):
            require_distinct([self.ids[position] for position in found], pointer)
        return np.array(found, dtype=np.intp)

    def mask(self, ids: Sequence[str], pointer: str) -> Bools:
        members = np.zeros(self.size, dtype=np.bool_)
        members[self.positions(ids, pointer)] = True
        return members

    def ids_of(self, members: Bools) -> list[str]:
        return [self.ids[position] for position in np.flatnonzero(members).tolist()]

    def order_by_id(self) -> Ints:
        """The positions in an order that does not depend on that of the rows."""
        return np.array(sorted(range(self.size), key=self.ids.__getitem__), dtype=np.intp)

    def pick(self, order: Ints) -> "Population":
        """The same candidates in another order. Their columns have been read, and warn no more."""
        data = self.data and self.data.pick(order)
        if data:
            data.warn = lambda code, message: None
        groups = self.groups and Groups(self.groups.codes[order], self.groups.labels)
        ids, rows = (
            [self.ids[i] for i in order.tolist()],
            order if self.rows is None else self.rows[order],
        )
        return replace(self, ids=ids, data=data, groups=groups, rows=rows)

    def in_lot_order(self, seed: int) -> "Population":
        """The candidates as the lot ranks them, luckiest first, and their groups likewise.

        A search sees only this order, so that of the rows cannot change its answer.
        """
        drawn = self.pick(lot_order(self.ids, seed))
        if drawn.groups is None:
            return drawn
        codes, labels = drawn.groups
        order = np.argsort(np.unique(codes, return_index=True)[1])
        return replace(drawn, groups=Groups(np.argsort(order)[codes], [labels[g] for g in order]))

    def restore(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """One value for each of these candidates, put back in the order of the request."""
        restored = values.copy()
        restored[slice(None) if self.rows is None else self.rows] = values
        return restored

    def carried(self) -> pl.Series | None:
        """Each candidate's cells in `carry_columns`, as a column for `Records`."""
        return self.data.carried(self.carry_columns) if self.data else None

    def group_of_each(self) -> pl.Series | None:
        """Each candidate's group, as a column for `Records`."""
        return pl.Series(self.groups.labels).gather(self.groups.codes) if self.groups else None

    def sets(self, listed: Sequence[Sequence[str]], pointer: str) -> sparse.csr_array:
        """Distinct sets as the rows of a matrix of ones. Set k is at `pointer`/k/members."""
        rows: dict[bytes, int] = {}
        members = [np.empty(0, dtype=np.intp)]
        for k, ids in enumerate(listed):
            members.append(np.sort(self.positions(ids, f"{pointer}/{k}/members")))
            if (first := rows.setdefault(members[-1].tobytes(), k)) != k:
                names = ", ".join(quote(id_) for id_ in ids[:8]) + (", …" if len(ids) > 8 else "")
                raise InvalidInput(
                    f"The set {{{names}}} is listed twice: at {pointer}/{first} and {pointer}/{k}.",
                    pointer=f"{pointer}/{k}/members",
                )
        starts = np.cumsum([len(row) for row in members])
        return sparse.csr_array(
            (np.ones(starts[-1]), np.concatenate(members), starts), shape=(len(listed), self.size)
        )


def read_population(request: PopulationRequest, context: Context) -> Population:
    if request.data is None:
        ids = request.candidates or []
        require_within_limit(len(ids), context, "/candidates")
        require_distinct(ids, "/candidates")
        return Population(ids)
    table = context.table(request.data)
    require_within_limit(table.rows, context, "/data")
    columns = request.group_columns
    groups = table.groups(columns, "/group_columns") if columns else None
    population = population_of(table, request.id_column)
    account = context.source(request.data).account() if population.numbered else None
    if account and account.options.header_row:
        context.say(
            "People are known here by their row among the data. Number 1 is the first row below "
            "the headings, which a spreadsheet calls row 2 or later."
        )
    if request.data.where:
        whole = context.source(request.data)
        population = replace(population, is_known=partial(_is_in_any_row, whole, context))
    return replace(
        population, groups=groups, source=request.data, carry_columns=request.carry_columns
    )


def _is_in_any_row(source: Source, context: Context, column: str, value: str) -> bool:
    table = to_table(source, context.limits, context.warn, "/data")
    return not table.matches(column, [value], "/data")[1]


def population_of(table: Table, id_column: str | None) -> Population:
    if id_column is None:
        return Population(list(map(str, table.row_numbers().tolist())), table)
    return Population(table.ids(id_column, "/id_column"), table, id_column=table.column(id_column))


def require_distinct(names: Sequence[str], pointer: str) -> None:
    """Refuse a list, at `pointer`, that names something twice."""
    if len(set(names)) == len(names):
        return
    first: dict[str, int] = {}
    for position, name in enumerate(names):
        if first.setdefault(name, position) != position:
            raise InvalidInput(f"{quote(name)} is listed twice.", pointer=f"{pointer}/{position}")


def distinct_columns(table: Table, columns: Sequence[str], pointer: str) -> list[str]:
    """The columns as the data spells them. No two may be the same."""
    names = [table.column(name, f"{pointer}/{k}").name for k, name in enumerate(columns)]
    require_distinct(names, pointer)
    return names


def normalized(probabilities: Sequence[float], context: Context, pointer: str) -> Floats:
    """The probabilities of alternatives, which must sum to 1."""
    chances = np.array(probabilities, dtype=np.float64)
    total = chances.sum()
    if abs(total - 1) > ROUNDING:
        raise InvalidInput(f"The probabilities sum to {total:.9g}, not 1.", pointer=pointer)
    if abs(total - 1) > 1e-9:
        context.warn(
            Code.PROBABILITIES_RESCALED,
            "Some probabilities summed to nearly 1, and were rescaled to sum to exactly 1.",
        )
    return np.asarray(chances / total)


def require_within_limit(count: int, context: Context, pointer: str) -> None:
    if count > (most := context.limits.max_candidates):
        raise InvalidInput(
            f"There are {count:,} candidates, and the limit is {most:,}.", pointer=pointer
        )
