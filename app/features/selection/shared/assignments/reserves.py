"""A request's reserves as places in each program, and the applications that count for them."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import quote, value_key
from app.core.types import Ints
from app.features.selection.shared.assignments.schemas import Reserve
from app.tabular.table import Table


class Held(NamedTuple):
    """Places in one program, for the rows that have `value` in `column`."""

    program: int
    column: str
    value: str
    places: int

    def __str__(self) -> str:
        return f"{quote(self.column)} {quote(self.value)}"


def read_reserves(
    reserves: list[Reserve],
    table: Table,
    programs: list[str],
    places: Ints,
    row: Ints,
    program: Ints,
    person_of_row: Ints,
) -> tuple[list[Held], Ints]:
    """The reserves that hold a place, and the pool of the application in each `row` to `program`.

    Reserve k is the pool len(programs) + k.
    """
    held, pool = _in_each_program(reserves, table, programs, places), program.copy()
    for name in dict.fromkeys(each.column for each in held):
        _refuse_gaps(table, name, person_of_row)
        own = [(k, each) for k, each in enumerate(held, len(programs)) if each.column == name]
        values = {value: v for v, value in enumerate(dict.fromkeys(e.value for _, e in own))}
        # The last row is for a cell with any other value, whose position is −1.
        pools = np.zeros((len(values) + 1, len(programs)), dtype=np.int32)
        for k, each in own:
            pools[values[each.value], each.program] = k
        column = table.column(name)
        found = pools[column.spread(column.find(list(values)))[row], program]
        if (twice := (found > 0) & (pool != program)).any():
            at = twice.argmax()
            one, other = (held[k - len(programs)] for k in (pool[at], found[at]))
            number = table.row_number(row[at])
            raise InvalidInput(
                f"Row {number} counts for two reserves of {quote(programs[one.program])}: {one} "
                f"and {other}. Which of them it fills would change who else gets in. Make one "
                "column that puts each applicant under one reserve at most.",
                pointer="/reserves",
                row=number,
            )
        pool = np.where(found > 0, found, pool)
    return held, pool


def _in_each_program(
    reserves: list[Reserve], table: Table, programs: list[str], places: Ints
) -> list[Held]:
    position = {value_key(name): p for p, name in enumerate(programs)}
    spellings: dict[tuple[str, str], str] = {}
    given: dict[tuple[str, str], dict[int | None, Reserve]] = defaultdict(dict)
    for k, reserve in enumerate(reserves):
        name = table.column(reserve.column, f"/reserves/{k}/column").name
        if (name, key := value_key(reserve.value)) not in spellings:
            if absent := table.matches(name, [reserve.value])[1]:
                raise InvalidInput(table.no_row_has(name, absent), pointer=f"/reserves/{k}/value")
            spellings[name, key] = reserve.value
        at = None
        if reserve.program and (at := position.get(value_key(reserve.program))) is None:
            detail = f"{quote(reserve.program)} is not one of the programs."
            raise InvalidInput(detail, pointer=f"/reserves/{k}/program")
        if given[name, spellings[name, key]].setdefault(at, reserve) is not reserve:
            raise InvalidInput("This reserve is listed twice.", pointer=f"/reserves/{k}")
        if reserve.share and not _count(reserve, places.max() if at is None else places[at]):
            detail = "This share is less than one place, and so reserves none. Give `places`."
            raise InvalidInput(detail, pointer=f"/reserves/{k}/share")
    held = [
        Held(p, name, value, count)
        for (name, value), at in given.items()
        for p in (range(len(programs)) if None in at else at)
        if p is not None and (count := _count(at.get(p) or at[None], places[p]))
    ]
    totals = np.bincount([e.program for e in held], [e.places for e in held], len(programs))
    if (over := totals > places).any():
        p = over.argmax()
        raise InvalidInput(
            f"The reserves of {quote(programs[p])} add up to {totals[p]:,.0f}, and its places to "
            f"{places[p]:,}. Give shares, or give that program smaller reserves of its own.",
            pointer="/reserves",
        )
    return held


def _count(reserve: Reserve, places: int) -> int:
    # As floats, 0.29 × 100 is a little less than 29.
    return reserve.places or math.floor((reserve.share or 0) * places + 1e-6)


def _refuse_gaps(table: Table, name: str, person: Ints) -> None:
    """A value in only some of a person's rows may be meant for those, or for all."""
    missing = table.missing(name)
    if (gaps := missing & np.isin(person, person[~missing])).any():
        row = table.row_number(int(gaps.argmax()))
        raise InvalidInput(
            f"Column {quote(name)}, row {row}: the value is missing, and this applicant has one in "
            "another row. Say in each of their rows whether they count for the reserve.",
            pointer="/reserves",
            column=name,
            row=row,
        )
