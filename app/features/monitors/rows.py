"""The rows of one call to a monitor, each of which may leave out what an earlier call has said."""

from dataclasses import dataclass
from datetime import datetime
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from app.core.errors import InvalidInput
from app.core.rules.scale import is_off_scale
from app.core.text import id_key, quote, quote_all, yes_no_key
from app.core.types import Bools, Ints
from app.features.monitors.schemas import EventsRequest, MonitorRequest
from app.features.monitors.state import UNKNOWN
from app.inputs.rows import LIST_AS_UNKNOWN, read_output, warn_of_idle_threshold
from app.schemas.common import Group
from app.tabular.dates import read_times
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
    The rows are in the order of their `times`, which are all alike where none were sent.
    """

    request: EventsRequest
    table: Table
    keys: list[bytes]
    groups: list[Group]
    codes: Ints
    output: str | None
    predictions: Ints
    labels: Ints
    days: list[int | None]
    times: Ints
    negative_predictions: list[str]
    negative_labels: list[str]

    def refuse(self, row: int, column: str, reason: str) -> NoReturn:
        self.table.refuse(column, np.arange(self.table.rows) == row, reason, "/data")

    def refuse_id(self, row: int, reason: str) -> NoReturn:
        self.refuse(row, self.request.id_column, f"{reason}. No row of this call was stored")

    def moment(self, row: int, now: datetime) -> datetime:
        if self.days[row] is None:
            return now
        name, order = self.request.time_column or "", self.request.date_order
        dated = filled(self.table, name)
        times = read_times(self.table.take(dated), name, order, "/time_column", "/date_order")
        return times.moment(int(dated[:row].sum()))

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


def read_rows(
    monitor: MonitorRequest, request: EventsRequest, table: Table, decisions: Bools | None
) -> EventRows:
    """A rule's `decisions` take the place of the monitor's prediction column."""
    output = None if decisions is not None else monitor.prediction_column or monitor.score_column
    days, times = _read_times(request, table, output)
    if (np.diff(times) < 0).any():
        order = np.argsort(times, kind="stable")
        table, days, times = table.pick(order), days[order], times[order]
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
    if (given := filled(table, monitor.label_column)).any():
        labels[given], no_labels = read_yes_no(
            table.take(given),
            monitor.label_column or "",
            "/data",
            Coding(monitor.positive_label),
            advice="A monitor's positive_label names the value that means yes.",
        )
    groups, codes = _read_groups(monitor, table)
    keys = _read_keys(table, request.id_column)
    return EventRows(
        *(request, table, keys, groups, codes, output, predictions, labels, days.tolist(), times),
        negative_predictions=no_predictions or [],
        negative_labels=no_labels,
    )


def _read_times(
    request: EventsRequest, table: Table, output: str | None
) -> tuple[NDArray[np.object_], Ints]:
    """Each row's day or None, and its place in time.

    A row that is no dated decision stays behind all rows above it, so a label follows its decision.
    """
    days, times = np.full(table.rows, None), np.zeros(table.rows, dtype=np.intp)
    if not (given := filled(table, request.time_column)).any():
        return days, times
    dated, name = table.take(given), request.time_column or ""
    read = read_times(dated, name, request.date_order, "/time_column", "/date_order")
    days[given] = read.days.tolist()
    times[given] = read.instants * 1e6
    decided = given & filled(table, output)
    latest = np.maximum.accumulate(np.where(decided, times, times.min()))
    return days, np.where(decided, times, latest)


def _read_keys(table: Table, name: str) -> list[bytes]:
    keys = [id_key(text) for text in table.texts(name, "/id_column")]
    if (long := np.array(list(map(len, keys))) > LONGEST_ID).any():
        table.refuse(name, long, f"is longer than {LONGEST_ID} characters", "/id_column")
    return [key.encode() for key in keys]


def _read_groups(monitor: MonitorRequest, table: Table) -> tuple[list[Group], Ints]:
    listed = [value for value in monitor.unknown_values if value is not None]
    complete, unknown = np.ones(table.rows, dtype=np.bool_), np.zeros(table.rows, dtype=np.bool_)
    for name in monitor.group_columns:
        complete &= (given := filled(table, name))
        if listed and given.any():
            unknown |= table.matches(name, listed)[0]
    codes = np.where(unknown, UNKNOWN, ABSENT)
    if not (known := complete & ~unknown).any():
        return [], codes
    table = table.take(known)
    for name in monitor.group_columns:
        column = table.column(name)
        if (long := np.array(list(map(len, column.values))) > LONGEST_ID).any():
            table.refuse(name, column.spread(long), "is too long for a group's name", "/data")
        # A group may have several spellings, so `record` makes the exact count.
        if len(column.distinct(10 * MOST_GROUPS)) == 10 * MOST_GROUPS:
            detail = f"Column {quote(name)} has too many different values. {GROUP_LIMIT}."
            raise InvalidInput(detail, pointer="/data", column=name)
    codes[known], groups = table.groups(monitor.group_columns, "/data", if_unknown=LIST_AS_UNKNOWN)
    return groups, codes
