"""Which values of the group columns mean that a person's group is not known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import quote, quote_all
from app.core.types import Bools
from app.core.warnings import Code, Warn
from app.schemas.common import Group
from app.tabular.groups import Categories, may_mean_unknown, means_unknown, warn_of_placeholders
from app.tabular.table import Table

LIST_AS_UNKNOWN = "list it in `unknown_values`"

UnknownValues = Sequence[str | None] | None
"""A request's `unknown_values`. Only an empty list keeps the values that plainly mean unknown."""


class Unknown(NamedTuple):
    """For each column, the rows whose value is not known; and the values that those rows have."""

    by_column: list[Bools]
    values: list[str | None]

    @property
    def rows(self) -> Bools:
        return np.asarray(np.logical_or.reduce(self.by_column))


def find_unknown_values(
    table: Table, columns: Sequence[str], listed: UnknownValues, *, warn_of_unused: bool = True
) -> Unknown:
    """The rows with a value that is `listed`, or that plainly means unknown, which is warned of."""
    by_column: list[Bools] = []
    found: dict[str | None, None] = {}
    for k, name in enumerate(columns):
        column = table.column(name, f"/group_columns/{k}")
        rows, absent = table.matches(name, listed) if listed else (np.zeros(table.rows, bool), [])
        blank = column.blank().any()
        found |= {v: None for v in listed or () if v not in absent and (v is not None or blank)}
        # A column with more values than this is refused as soon as its groups are read.
        values = [] if listed == [] else column.distinct(10 * table.max_groups)
        plain = sorted(filter(means_unknown, values))
        if plain and (more := table.matches(name, plain)[0] & ~rows).any():
            plain = sorted(table.take(more).column(name).distinct(len(plain)))
            warn_of_set_aside(column.name, plain, table.warn)
            rows, found = rows | more, found | dict.fromkeys(plain)
        by_column.append(rows)
    if warn_of_unused and (unused := [v for v in listed or () if v and v not in found]):
        message = f"`unknown_values` lists {quote_all(unused)}, which no group column has."
        table.warn(Code.UNUSED_UNKNOWN_VALUES, message)
    return Unknown(by_column, list(found))


def warn_of_set_aside(name: str, values: Sequence[str], warn: Warn) -> None:
    warn(
        Code.PLACEHOLDER_GROUP,
        f"In column {quote(name)}, {quote_all(values)} was read as not known, so those people "
        "join no comparison. With `unknown_values=[]` they are compared as a group.",
    )


def read_categories(
    table: Table, columns: Sequence[str], listed: UnknownValues
) -> tuple[dict[str, Categories], list[str | None]]:
    """Each column by itself, with "" as the label of unknown and empty cells; and those values."""
    pointer = "/group_columns"
    if len({table.column(name, pointer).name for name in columns}) < len(columns):
        raise InvalidInput(f"{quote_all(columns)} name a column twice.", pointer=pointer)
    categories = {name: table.categories(name, pointer) for name in columns}
    unknown = find_unknown_values(table, columns, listed)
    for (name, (codes, labels)), rows in zip(categories.items(), unknown.by_column, strict=True):
        for code in np.unique(codes[rows]).tolist():
            labels[code] = ""
        warn_of_placeholders(name, labels, table.warn, LIST_AS_UNKNOWN)
    return categories, unknown.values


def doubtful_groups(groups: Sequence[Group], listed: UnknownValues) -> Bools:
    """Which groups have a code that may be real or may mean unknown, such as NA."""
    doubts = [listed != [] and any(map(may_mean_unknown, group.values())) for group in groups]
    return np.array(doubts, dtype=np.bool_)
