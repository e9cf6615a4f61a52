"""The people whom a request is about: their rows, their weights and their groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from app.core.errors import InvalidInput
from app.core.stats.reference import most_favored
from app.core.stats.weights import effective_sizes, effective_weights
from app.core.text import name_group, name_groups, quote, quote_all
from app.core.types import Bools, Floats, Ints
from app.core.warnings import Code
from app.inputs.groups import LIST_AS_UNKNOWN, doubtful_groups, find_unknown_values
from app.inputs.left_out import Say, decided_rows, without_outcome
from app.inputs.missing_labels import find_selective_labels
from app.inputs.rows import RequiredColumn, Rows, listed, read_rows, required
from app.inputs.schemas import WeightsAre, WithGroups, WithLabels, WithOutcomes
from app.schemas.common import Group
from app.services.context import Context
from app.tabular.names import resolve
from app.tabular.table import Table


@dataclass(frozen=True)
class People:
    """Row i of `table` is in `groups[codes[i]]`. A request without groups has a single one.

    Sampling `weights` are scaled to each group's effective sample, so they are right for figures
    within groups. A figure over several groups needs `as_given`. `unlabelled` says which rows have
    no label, where there are any. `doubtful` says which groups may only mean "not known".
    """

    table: Table
    groups: list[Group]
    codes: Ints
    weights: Floats | None
    given_weights: Floats | None
    weights_are: WeightsAre | None
    unlabelled: Bools | None
    selective_labels: bool
    doubtful: Bools
    rows: int
    dropped_rows: int
    unknown_rows: int
    unknown_values: list[str | None]

    @property
    def frequencies(self) -> Floats:
        """How many people each row stands for."""
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    @cached_property
    def sizes(self) -> Floats:
        """The people in each group. Shape (G,)."""
        sizes = np.bincount(self.codes, self.weights, len(self.groups)).astype(np.float64)
        sizes.flags.writeable = False
        return sizes

    @property
    def effective_sizes(self) -> Floats:
        """How many independent people each group is worth, also after `as_given`. Shape (G,)."""
        if self.weights is None or self.weights_are != "sampling":
            return self.sizes
        return effective_sizes(self.codes, self.weights, group_count=len(self.groups))

    def as_given(self) -> Self:
        """With the groups in their given proportions, and everyone's effective size in all."""
        if self.given_weights is None or self.weights_are != "sampling":
            return self
        return replace(self, weights=effective_weights(self.given_weights))

    def summary(self) -> dict[str, Any]:
        """The fields of a result that say how the rows were read."""
        return {
            "rows": self.rows,
            "dropped_rows": self.dropped_rows,
            "unknown_rows": self.unknown_rows,
            "unknown_values": self.unknown_values,
            "unlabelled_rows": 0 if self.unlabelled is None else int(self.unlabelled.sum()),
            "weights_are": self.weights_are,
        }


def read_people(
    request: WithOutcomes,
    everyone: Table,
    context: Context,
    also_needed: Sequence[RequiredColumn],
    *,
    groups: list[Group] | None = None,
    say: Say | None = None,
) -> People:
    """With `groups`, which are those of earlier data, a row of any other group is refused."""
    grouped = request if isinstance(request, WithGroups) and request.group_columns else None
    columns: list[str] = grouped.group_columns if grouped else []
    say = say or context.say
    everyone = decided_rows(everyone, request, say)
    known, unknown_values = _known_rows(grouped, everyone, is_first=not groups)
    needed = required(request, listed("/group_columns", columns)) + _label_needed(request, known)
    rows = read_rows(request, known, context, [*needed, *also_needed])
    rows, unlabelled, selective = _find_unlabelled(request, rows, say)
    table, weights = rows.table, rows.weights
    if groups:
        codes = _find_groups(table, groups)
    elif columns:
        codes, groups = table.groups(columns, "/group_columns", if_unknown=LIST_AS_UNKNOWN)
    else:
        codes, groups = np.zeros(table.rows, dtype=np.intp), [{}]
    if weights is not None and rows.weights_are == "sampling":
        weights = effective_weights(weights, codes)
    return People(
        table=table,
        groups=groups,
        codes=codes,
        weights=weights,
        given_weights=rows.weights,
        weights_are=rows.weights_are,
        unlabelled=unlabelled,
        selective_labels=selective,
        doubtful=doubtful_groups(groups, grouped.unknown_values if grouped else None),
        rows=rows.read,
        dropped_rows=rows.dropped,
        unknown_rows=everyone.rows - known.rows,
        unknown_values=unknown_values,
    )


def choose_reference(named: dict[str, str] | None, people: People, favor: Floats) -> int:
    """The group that a request names, or else the `most_favored` by `favor`, of shape (G,)."""
    found = find_reference(named, people)
    return most_favored(favor, people.effective_sizes, people.doubtful) if found is None else found


def find_reference(named: dict[str, str] | None, people: People) -> int | None:
    """The position of the group that a request's `reference_group` names."""
    if named is None:
        return None
    pointer, columns = "/reference_group", list(people.groups[0])
    wanted = {resolve(name, columns, pointer): value for name, value in named.items()}
    if not len(wanted) == len(named) == len(columns):
        detail = f"`reference_group` needs one value for each of {quote_all(columns)}."
        raise InvalidInput(detail, pointer=pointer)
    if (members := people.table.find_groups([wanted], pointer) == 0).any():
        return int(people.codes[members.argmax()])
    detail = (
        f"There is no group {name_group(wanted)}. The groups are {name_groups(people.groups, 10)}."
    )
    if set_aside := list(filter(None, people.unknown_values)):
        detail += f" {quote_all(set_aside)} was set aside as not known: see `unknown_values`."
    raise InvalidInput(detail, pointer=pointer)


def _known_rows(
    request: WithGroups | None, table: Table, *, is_first: bool
) -> tuple[Table, list[str | None]]:
    """The rows whose group is known, and the values that the others have."""
    if request is None:
        return table, []
    unknown = find_unknown_values(
        table, request.group_columns, request.unknown_values, warn_of_unused=is_first
    )
    if unknown.rows.all():
        raise InvalidInput(
            "Every row has a value that means its group is not known, so no group is left to "
            "compare. With `unknown_values=[]` every value is a group.",
            pointer="/unknown_values",
        )
    return table.take(~unknown.rows), unknown.values


def _label_needed(request: WithOutcomes, table: Table) -> list[RequiredColumn]:
    if (name := request.label_column) is None:
        return []
    table.column(name, "/label_column")
    if (request.missing_labels or request.missing) != "error":
        return []
    advice = "To count such rows wherever no outcome is needed, run it with `missing_labels=keep`."
    return [RequiredColumn("/label_column", name, False, advice)]


def _find_unlabelled(
    request: WithOutcomes, rows: Rows, say: Say
) -> tuple[Rows, Bools | None, bool]:
    """The rows after `missing_labels`, which of them lack a label, and whether that is uneven."""
    table, name, weights = rows.table, request.label_column, rows.weights
    if name is None:
        return rows, None, False
    left_out = np.zeros(table.rows, dtype=np.bool_)
    if isinstance(request, WithLabels):
        left_out = without_outcome(table, name, request.positive_label, request.other_labels, say)
    if not (left_out.any() or table.column(name).blank().any()):
        return rows, None, False
    if (unlabelled := (blank := table.missing(name)) | left_out).all():
        table.warn(Code.NO_LABELS, f"Column {quote(name)} is empty, so no mistake can be measured.")
        return rows, unlabelled, False
    if weights is not None and rows.weights_are == "sampling":
        weights = effective_weights(weights)
    selective = find_selective_labels(request, table, unlabelled, weights)
    if request.missing_labels == "drop" and not selective and blank.any():
        return rows.without(blank), left_out[~blank] if left_out.any() else None, False
    return rows, unlabelled, selective


def _find_groups(table: Table, groups: list[Group]) -> Ints:
    codes = table.find_groups(groups)
    if (codes < 0).any():
        unseen = table.take(codes < 0).groups(list(groups[0])).labels
        raise InvalidInput(
            f"There are rows of {name_groups(unseen)}, and the rows of the fit have none, so the "
            "rule cannot decide for them.",
            groups=unseen[:20],
        )
    return codes
