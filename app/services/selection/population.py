"""A request's candidates: their ids, columns and groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.types import Bools, Floats, Ints
from app.schemas.common import Data
from app.schemas.selection.population import PopulationRequest
from app.services.context import Context
from app.tabular.groups import Groups
from app.tabular.table import Table

# Probabilities that sum to within this of 1 are taken to have been rounded, such as 0.333.
ROUNDING = 1.5e-3


@dataclass(frozen=True)
class Population:
    """`data`, read from `source`, is None for a bare list of ids.

    `numbered` says that the ids are only row numbers.
    """

    ids: list[str]
    data: Table | None = None
    groups: Groups | None = None
    source: Data | None = None
    numbered: bool = False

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

    def position(self, id_: str, pointer: str) -> int:
        if id_ not in self.position_of:
            hint = " Without `id_column`, ids are row numbers from 1." if self.numbered else ""
            raise InvalidInput(f"{quote(id_)} is not one of the candidates.{hint}", pointer=pointer)
        return self.position_of[id_]

    def positions(self, ids: Sequence[str], pointer: str) -> Ints:
        """Where each of some distinct candidates stands. `pointer` is that of the list."""
        found = [self.position_of.get(id_, -1) for id_ in ids]
        if -1 in found:
            self.position(ids[found.index(-1)], f"{pointer}/{found.index(-1)}")
        require_distinct(ids, pointer)
        return np.array(found, dtype=np.intp)

    def mask(self, ids: Sequence[str], pointer: str) -> Bools:
        members = np.zeros(self.size, dtype=np.bool_)
        members[self.positions(ids, pointer)] = True
        return members

    def ids_of(self, members: Bools) -> list[str]:
        return [self.ids[position] for position in np.flatnonzero(members).tolist()]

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
        _require_within_limit(len(ids), context, "/candidates")
        require_distinct(ids, "/candidates")
        return Population(ids)
    table = context.table(request.data)
    _require_within_limit(table.rows, context, "/data")
    columns = request.group_columns
    groups = table.groups(columns, "/group_columns") if columns else None
    if request.id_column is None:
        ids = list(map(str, table.row_numbers().tolist()))
    else:
        ids = table.ids(request.id_column, "/id_column")
    return Population(ids, table, groups, request.data, numbered=request.id_column is None)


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
            "probabilities_rescaled",
            "Some probabilities summed to nearly 1, and were rescaled to sum to exactly 1.",
        )
    return np.asarray(chances / total)


def _require_within_limit(count: int, context: Context, pointer: str) -> None:
    if count > (most := context.limits.max_candidates):
        raise InvalidInput(
            f"There are {count:,} candidates, and the limit is {most:,}.", pointer=pointer
        )
