"""The rows of one call to a monitor, each of which may leave out what an earlier call has said."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from app.core.errors import InvalidInput
from app.core.rules.scale import is_off_scale
from app.core.text import id_key, quote, quote_all, yes_no_key
from app.core.types import Bools, Ints
from app.features.monitors.schemas import EventsRequest, MonitorRequest
from app.features.monitors.state import UNKNOWN
from app.inputs.groups import LIST_AS_UNKNOWN, find_unknown_values
from app.inputs.left_out import find_left_out, undecided
from app.inputs.rows import read_output, warn_of_idle_threshold
from app.schemas.common import Group
from app.tabular.dates import Times, read_times
from app.tabular.groups import means_unknown
from app.tabular.names import candidates
from app.tabular.table import Table
from app.tabular.yes_no import MOST_VALUES, Coding, read_yes_no

MOST_GROUPS = 100
GROUP_LIMIT = (
    f"A monitor takes at most {MOST_GROUPS} groups. Check that no id or amount is sent as a group"
)
LONGEST_ID = 200
ABSENT = -2
"""In place of a group, a prediction or a label that the row does not give."""


@dataclass(frozen=True)
class EventRows:
    """Row i is in `groups[codes[i]]`, unless its code is `UNKNOWN` or `ABSENT`.

    `output` is the column that holds the predictions, and is None where a rule made them.
    `times` mean something only in the rows that are `dated`.
    """

    request: EventsRequest
    table: Table
    keys: list[bytes]
    groups: list[Group]
    codes: Ints
    output: str | None
    predictions: Ints
    labels: Ints
    dated: Bools
    times: Times
    negative_predictions: list[str]
    negative_labels: list[str]
    left_out_decisions: int
    left_out_labels: int

    def refuse(self, row: int, column: str, reason: str) -> NoReturn:
        self.table.refuse(column, np.arange(self.table.rows) == row, reason, "/data")

    def refuse_id(self, row: int, reason: str) -> NoReturn:
        reason = f"{reason}. None of these rows was stored"
        if self.request.id_column is None:
            detail = f"The number of row {self.table.row_number(row)} {reason}."
            raise InvalidInput(detail, pointer="/data")
        self.refuse(row, self.request.id_column, reason)

    def set_aside(self, name: str) -> list[str]:
        """Some values of a group column that plainly meant "not known"."""
        if not ((unknown := self.codes == UNKNOWN).any() and has_column(self.table, name)):
            return []
        return sorted(filter(means_unknown, self.table.take(unknown).column(name).distinct(100)))

    def add_negatives(
        self, column: str | None, yes: str | list[str] | None, known: list[str], sent: list[str]
    ) -> list[str]:
        """The values that have meant no. One value for yes allows one other, in all calls."""
        keys = set(map(yes_no_key, known))
        new = [text for text in sent if yes_no_key(text) not in keys]
        if column is not None and isinstance(yes, str) and known and new:
            reason = (
                f"is a third value in a yes/no column, which has had {quote_all([yes, *known])}. "
                "A monitor that is given a list of the values that mean yes reads any other as no"
            )
            self.table.refuse(column, self.table.matches(column, new)[0], reason, "/data")
        return [*known, *new][:MOST_VALUES]


def has_column(table: Table, name: str | None) -> bool:
    return name is not None and bool(candidates(name, table.names))


def filled(table: Table, name: str | None) -> Bools:
    """Which rows have a value in a column that the call may lack."""
    if name is None or not has_column(table, name):
        return np.zeros(table.rows, dtype=np.bool_)
    return ~table.missing(name, "/data")


def where_labels_go(monitor: MonitorRequest) -> str:
    if monitor.label_column is None:
        return "This monitor has no `label_column`, so outcomes need a new monitor that has one."
    return f"Outcomes belong in a column named {quote(monitor.label_column)}."


def read_rows(
    monitor: MonitorRequest,
    request: EventsRequest,
    table: Table,
    decisions: Bools | None,
    file: str,
) -> EventRows:
    """A rule's `decisions` take the place of the monitor's prediction column.

    Without an id column, the hash of the `file` and a row's number are its id.
    """
    output = None if decisions is not None else monitor.prediction_column or monitor.score_column
    if output and not (has_column(table, output) or has_column(table, monitor.label_column)):
        try:
            table.column(output)
        except InvalidInput as error:
            detail = f"The data has no decisions and no outcomes. {where_labels_go(monitor)}"
            raise InvalidInput(f"{detail} {error.detail}", pointer="/data") from None
    if request.correct_labels and monitor.label_column is None:
        raise InvalidInput(where_labels_go(monitor), pointer="/correct_labels")
    sent = table.rows
    if has_column(table, output):
        table = table.take(~undecided(monitor, table, "/data"))
    predictions, labels = np.full((2, table.rows), ABSENT)
    no_predictions: list[str] | None = None
    no_labels: list[str] = []
    if decisions is not None:
        predictions[:] = decisions
    elif (given := filled(table, output)).any():
        scores, said, no_predictions = read_output(monitor, table.take(given))
        # An ordinary batch may hold no yes at all, so only another scale is worth a warning.
        if scores is not None and is_off_scale(scores, np.array([monitor.threshold])):
            warn_of_idle_threshold(monitor, scores, table)
        predictions[given] = said
    name, left_out = monitor.label_column or "", np.zeros(table.rows, dtype=np.bool_)
    if (given := filled(table, monitor.label_column)).any():
        left_out = find_left_out(table, name, monitor.positive_label, monitor.other_labels, "/data")
    if (given := given & ~left_out).any():
        labels[given], no_labels = read_yes_no(
            table.take(given),
            name,
            "/data",
            Coding(monitor.positive_label),
            advice="The monitor's `positive_label` names the value that means yes.",
        )
    groups, codes = _read_groups(monitor, table)
    keys = _read_keys(table, request.id_column, file)
    return EventRows(
        *(request, table, keys, groups, codes, output, predictions, labels),
        *_read_times(request, table),
        negative_predictions=no_predictions or [],
        negative_labels=no_labels,
        left_out_decisions=sent - table.rows,
        left_out_labels=int(left_out.sum()),
    )


def _read_times(request: EventsRequest, table: Table) -> tuple[Bools, Times]:
    times = Times(np.zeros(table.rows, dtype=np.intp), *np.zeros((2, table.rows)))
    if (dated := filled(table, request.time_column)).any():
        name, pointers = request.time_column or "", ("/time_column", "/date_order")
        read = read_times(table.take(dated), name, request.date_order, *pointers)
        for whole, part in zip(times, read, strict=True):
            whole[dated] = part
    return dated, times


def _read_keys(table: Table, name: str | None, file: str) -> list[bytes]:
    if name is None:
        return [f"{file[:32]} {row}".encode() for row in table.row_numbers().tolist()]
    keys = [id_key(text) for text in table.texts(name, "/id_column")]
    if (long := np.array(list(map(len, keys))) > LONGEST_ID).any():
        table.refuse(name, long, f"is longer than {LONGEST_ID} characters", "/id_column")
    return [key.encode() for key in keys]


def _read_groups(monitor: MonitorRequest, table: Table) -> tuple[list[Group], Ints]:
    """A column that the call lacks is like an empty one."""
    names, listed = monitor.group_columns, monitor.unknown_values
    complete = np.logical_and.reduce([filled(table, name) for name in names])
    codes = np.full(table.rows, ABSENT)
    if sent := [name for name in names if has_column(table, name)]:
        # A row with only a label has no group to give, so an empty cell is judged with its event.
        values = listed and ([value for value in listed if value is not None] or None)
        codes[find_unknown_values(table, sent, values, warn_of_unused=False).rows] = UNKNOWN
    if not (known := complete & (codes != UNKNOWN)).any():
        return [], codes
    table = table.take(known)
    for name in monitor.group_columns:
        column = table.column(name)
        if (long := np.array(list(map(len, column.values))) > LONGEST_ID).any():
            table.refuse(name, column.spread(long), "is too long for a group's name", "/data")
        # A group may have several spellings, so the exact count is made with the events.
        if len(column.distinct(10 * MOST_GROUPS)) == 10 * MOST_GROUPS:
            detail = f"Column {quote(name)} has too many different values. {GROUP_LIMIT}."
            raise InvalidInput(detail, pointer="/data", column=name)
    codes[known], groups = table.groups(monitor.group_columns, "/data", if_unknown=LIST_AS_UNKNOWN)
    return groups, codes
