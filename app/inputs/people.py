"""The people whom a request is about: their rows, their weights and their groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import name_group, name_groups, quote, quote_all
from app.core.types import Bools, Floats, Ints
from app.core.warnings import Code
from app.inputs.missing_labels import warn_of_selective_labels
from app.inputs.rows import (
    LIST_AS_UNKNOWN,
    Needed,
    find_unknown,
    listed,
    read_rows,
    required,
)
from app.inputs.schemas import WithGroups, WithOutcomes
from app.schemas.common import Group
from app.services.context import Context
from app.tabular.names import resolve
from app.tabular.table import Table


@dataclass(frozen=True)
class People:
    """Row i of `table` is in `groups[codes[i]]`. A request without groups has a single one.

    `unlabelled` says which rows have no label, where there are any.
    """

    table: Table
    groups: list[Group]
    codes: Ints
    weights: Floats | None
    unlabelled: Bools | None
    rows: int
    dropped_rows: int
    unknown_rows: int

    @property
    def frequencies(self) -> Floats:
        """How many people each row stands for."""
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    def summary(self) -> dict[str, Any]:
        """The fields of a result that count rows."""
        return {
            "rows": self.rows,
            "dropped_rows": self.dropped_rows,
            "unknown_rows": self.unknown_rows,
            "unlabelled_rows": 0 if self.unlabelled is None else int(self.unlabelled.sum()),
        }


def read_people(
    request: WithOutcomes,
    everyone: Table,
    context: Context,
    also_needed: Sequence[Needed],
    *,
    groups: list[Group] | None = None,
) -> People:
    """`groups` holds the rows to those of earlier data."""
    columns: list[str] = []
    known = everyone
    if isinstance(request, WithGroups):
        columns, known = request.group_columns, _known_rows(request, everyone, warn=not groups)
    needed = required(request, listed("/group_columns", columns)) + _label_needed(request, known)
    rows = read_rows(request, known, context, [*needed, *also_needed])
    table, label, unlabelled = rows.table, request.label_column, None
    if label is not None and table.column(label).blank().any():
        unlabelled = table.missing(label)
        if unlabelled.all():
            table.warn(
                Code.NO_LABELS, f"Column {quote(label)} is empty, so no error can be measured."
            )
    if groups:
        codes = _find_groups(table, groups)
    elif columns:
        codes, groups = table.groups(columns, "/group_columns", if_unknown=LIST_AS_UNKNOWN)
    else:
        codes, groups = np.zeros(table.rows, dtype=np.intp), [{}]
    unknown = everyone.rows - known.rows
    return People(table, groups, codes, rows.weights, unlabelled, rows.read, rows.dropped, unknown)


def find_reference(named: dict[str, str] | None, people: People) -> int | None:
    """The position of the group that a request's `reference_group` names."""
    if named is None:
        return None
    pointer, columns = "/reference_group", list(people.groups[0])
    wanted = {resolve(name, columns, pointer): value for name, value in named.items()}
    if not len(wanted) == len(named) == len(columns):
        detail = f"reference_group needs one value for each of {quote_all(columns)}."
        raise InvalidInput(detail, pointer=pointer)
    if (members := people.table.find_groups([wanted], pointer) == 0).any():
        return int(people.codes[members.argmax()])
    raise InvalidInput(
        f"There is no group {name_group(wanted)}. The groups are {name_groups(people.groups, 10)}.",
        pointer=pointer,
    )


def _known_rows(request: WithGroups, table: Table, *, warn: bool) -> Table:
    if not request.unknown_values:
        return table
    unknown = np.logical_or.reduce(find_unknown(request, table, warn=warn))
    if unknown.all():
        detail = "Every row has one of the unknown_values, so no group is left to compare."
        raise InvalidInput(detail, pointer="/unknown_values")
    return table.take(~unknown)


def _label_needed(request: WithOutcomes, table: Table) -> list[Needed]:
    name, choice = request.label_column, request.missing_labels or request.missing
    if name is None or not table.column(name, "/label_column").blank().any():
        return []
    if choice != "error":
        warn_of_selective_labels(request, table, kept=choice == "keep")
    advice = (
        'To count such rows wherever no label is needed, set missing_labels to "keep". To leave '
        f'them out, set {"missing_labels" if request.missing_labels else "missing"} to "drop".'
    )
    return [] if choice == "keep" else [Needed("/label_column", name, choice == "drop", advice)]


def _find_groups(table: Table, groups: list[Group]) -> Ints:
    codes = table.find_groups(groups)
    if (codes < 0).any():
        unseen = table.take(codes < 0).groups(list(groups[0])).labels
        raise InvalidInput(
            f"There are rows of {name_groups(unseen)}, and data has none, so the rule cannot "
            "decide for them.",
            groups=unseen[:20],
        )
    return codes
