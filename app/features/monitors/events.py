"""Recording a call's rows in a monitor: each event once, and all of the call or none."""

import time
from typing import NoReturn

import numpy as np
import sqlalchemy as sa

from app.core.errors import InvalidInput
from app.core.text import name_group, quote, quote_all, value_key
from app.core.types import Bools, Floats, Ints
from app.core.warnings import Code
from app.features.monitors.alarms import Counted, raise_alarms
from app.features.monitors.doubts import is_untested
from app.features.monitors.rows import (
    ABSENT,
    GROUP_LIMIT,
    MOST_GROUPS,
    EventRows,
    filled,
    read_rows,
    where_labels_go,
)
from app.features.monitors.schemas import EventsRequest, MonitorRequest, Recorded
from app.features.monitors.state import UNKNOWN, State, to_date
from app.inputs.schemas import Favorable
from app.schemas.common import Group
from app.schemas.parsing import parse
from app.services.context import Context, referred_to
from app.storage import monitors
from app.storage.monitors import MONITORS, ROWS_PER_PART, SECONDS_PER_DAY, Event
from app.tabular.names import candidates
from app.tabular.table import Table
from app.tabular.yes_no import MOST_VALUES

_COLUMNS_LOOKED_AT, _COLUMNS_REMEMBERED = 100, 1_000


def record_events(context: Context, monitor_id: str, body: bytes) -> Recorded:
    monitor, request = _settings(context, monitor_id), parse(EventsRequest, body)
    table = context.table(request.data, is_batch=True)
    return _record(context, monitor_id, monitor, request, table, None)


def record_decisions(
    context: Context,
    monitor_id: str,
    request: EventsRequest,
    table: Table,
    decisions: Bools,
    favorable: Favorable | None,
) -> None:
    """Record what a rule decided. `favorable` is the rule's, where it has one."""
    with referred_to("/monitor_id"):
        monitor = _settings(context, monitor_id)
        if favorable not in (None, monitor.favorable):
            raise InvalidInput(
                f"The rule has `favorable={favorable}` and the monitor "
                f"`favorable={monitor.favorable}`, so the monitor would take the bad decision for "
                "the good one.",
                pointer="/monitor_id",
            )
        _record(context, monitor_id, monitor, request, table, decisions)


def _settings(context: Context, monitor_id: str) -> MonitorRequest:
    with context.database.transaction() as connection:
        row = MONITORS.get(connection, context.owner, monitor_id)
    return MonitorRequest.model_validate_json(row.summary)


def _record(
    context: Context,
    monitor_id: str,
    monitor: MonitorRequest,
    request: EventsRequest,
    table: Table,
    decisions: Bools | None,
) -> Recorded:
    if table.rows > (most := context.limits.max_events):
        raise InvalidInput(
            f"The data has {table.rows:,} rows, and a monitor takes {most:,} at once "
            "(EVENHAND_MAX_EVENTS). Send them in several parts, divided by time or at random: a "
            "monitor takes the order of the parts for the order of time.",
            pointer="/data",
        )
    file = context.source(request.data).sha256 if request.id_column is None else None
    rows = read_rows(monitor, request, table, decisions, file or "")
    with monitors.changing(context.database, context.owner, monitor_id) as (connection, stored):
        state = State.model_validate_json(stored.content)
        call = _Call(monitor, state, rows, stored.events, stored.labelled)
        call.apply(connection, monitor_id)
        call.check_columns()
        raise_alarms(connection, monitor_id, monitor, state, rows, call.counted)
        totals = {"events": call.events, "labelled": call.labelled}
        status = {"in_alarm": bool(state.open_alarms), "untested": is_untested(monitor, state)}
        monitors.save(connection, monitor_id, state.model_dump_json().encode(), **totals, **status)
        monitors.write_events(connection, monitor_id, call.changed.values(), new_from=stored.events)
        monitors.count(connection, monitor_id, call.counted.by_day)
    if dropped := call.outcomes["dropped"]:
        message = f"Rows with an empty cell were dropped: {dropped:,} of {table.rows:,}."
        context.warn(
            Code.DROPPED_ROWS, f"{message} If they differ from the others, rates are biased."
        )
    if decisions is None and call.only_repeats:
        context.warn(
            Code.NO_LABELS,
            "These rows changed nothing, and no outcome was read from them. "
            f"{where_labels_go(monitor)}",
        )
    # One call may well hold no yes. The monitor itself warns if none ever comes.
    context.warnings[:] = [each for each in context.warnings if each.code != Code.ABSENT_VALUE]
    return Recorded(**call.outcomes, status=state.status, warnings=context.warnings)


class _Call:
    """Applies rows to a locked monitor's state, in the order of their decisions' times."""

    def __init__(
        self, monitor: MonitorRequest, state: State, rows: EventRows, events: int, labelled: int
    ) -> None:
        self.events, self.labelled = events, labelled
        self.outcomes = dict.fromkeys(("added", "labelled", "corrected", "repeated", "dropped"), 0)
        self._monitor, self._state, self._rows, self._now = monitor, state, rows, time.time()
        self.counted = Counted(self._now, np.zeros(rows.table.rows))
        self.changed: dict[bytes, Event] = {}
        self._labels_sent: dict[bytes, int] = {}
        self.outcomes["left_out"] = rows.left_out_decisions
        state.left_out_decisions += rows.left_out_decisions
        state.left_out_labels += rows.left_out_labels
        blank_is_unknown = None in (monitor.unknown_values or ())
        grouped = (rows.codes != ABSENT) | blank_is_unknown
        timed = rows.dated | (rows.request.time_column is None)
        self._complete = grouped & timed & (rows.predictions != ABSENT)
        known = {_key(group): g for g, group in enumerate(state.groups)}
        # A group gets its position with its first event, so a dropped row makes no group.
        self._places = [known.get(_key(group)) for group in rows.groups]
        state.negative_predictions = rows.add_negatives(
            rows.output,
            monitor.positive_prediction,
            state.negative_predictions,
            rows.negative_predictions,
        )
        state.negative_labels = rows.add_negatives(
            monitor.label_column,
            monitor.positive_label,
            state.negative_labels,
            rows.negative_labels,
        )
        for name in monitor.group_columns:
            met = [*state.set_aside.get(name, ()), *rows.set_aside(name)]
            listed = {value_key(value) for value in monitor.unknown_values or () if value}
            if values := [v for v in dict.fromkeys(met) if value_key(v) not in listed]:
                state.set_aside[name] = values[:MOST_VALUES]

    def apply(self, connection: sa.Connection, monitor_id: str) -> None:
        """Work out what the call changes. Nothing is written yet."""
        known = monitors.known_events(connection, monitor_id, self._rows.keys)
        self.counted.times = self._decision_times(known)
        # Groups are numbered as they come, and that must not depend on the file's order either.
        order = np.lexsort((self._rows.codes, self.counted.times))
        for start in range(0, len(order), ROWS_PER_PART):
            if start:
                monitors.keep_open(connection)
            self._apply(order[start : start + ROWS_PER_PART], known)
        self.counted.events = self.events

    def _decision_times(self, known: dict[bytes, Event]) -> Floats:
        """A known event has only its day. A row that cannot make an event waits for all others."""
        rows = self._rows
        times = np.where(rows.dated, rows.times.instants, self._now)
        times[~self._complete] = np.inf
        for row, event in enumerate(map(known.get, rows.keys) if known else ()):
            if event is not None:
                times[row] = event.counted_day * SECONDS_PER_DAY
        return times

    def _apply(self, order: Ints, known: dict[bytes, Event]) -> None:
        rows, state, counted = self._rows, self._state, self.counted
        changed, counts = self.changed, counted.by_day
        decisions_before, labels_before = state.decisions.seen, state.labels.seen
        days = np.where(rows.dated[order], rows.times.days[order], None).tolist()  # type: ignore[call-overload]
        columns = (rows.codes, rows.predictions, rows.labels, self._complete)
        sent = zip(order.tolist(), days, *(each[order].tolist() for each in columns), strict=True)
        for row, day, code, prediction, label, complete in sent:
            if (old := known.get(key := rows.keys[row])) is not None:
                outcome = self._compare(old, row, code, prediction, label, day)
            elif complete or self._monitor.missing == "drop":
                outcome = "added" if complete else "dropped"
            else:
                self._refuse_incomplete(row, code)
            if label != ABSENT and rows.request.correct_labels:
                self._require_one_label(row, label)
            self.outcomes[outcome] += 1
            if outcome in ("repeated", "dropped"):
                continue
            if old is None:
                group = self._place(row, code) if code >= 0 else UNKNOWN
                number, recorded_at, position = self.events, self._now, None
                self.events += 1
            else:
                _, number, group, old_cell, day, recorded_at, position = old
                prediction = old_cell % 2
                counts[old.counted_day, group, old_cell] -= 1
            cell = prediction + (0 if label == ABSENT else 2 + 2 * label)
            watched = group != UNKNOWN and number >= state.watched_from
            if first_label := label != ABSENT and outcome != "corrected":
                self.labelled += 1
                position = labels_before + len(counted.labels) if watched else None
            event = Event(key, number, group, cell, day, recorded_at, position)
            known[key] = changed[key] = event
            counts[(day := event.counted_day), group, cell] += 1
            if not watched:
                continue
            decided = decisions_before + len(counted.decisions) + (old is None)
            entry = group, cell, day, row, self.events, decided
            if old is None:
                counted.decisions.append(entry)
            if first_label:
                counted.labels.append(entry)
            elif old is not None:
                counted.corrections.append((old, cell))

    @property
    def only_repeats(self) -> bool:
        """Whether the call named known events, and brought no new one and no label."""
        unlabelled = bool((self._rows.labels == ABSENT).all()) and not self._rows.left_out_labels
        return unlabelled and self.outcomes["repeated"] > 0 and not self.outcomes["added"]

    def check_columns(self) -> None:
        """Refuse a call whose only news is in columns that the monitor does not read.

        A call that is merely sent again has no column that the monitor has not met.
        """
        monitor, state, rows = self._monitor, self._state, self._rows
        met = state.columns or []
        # A rule's call has the rule's own columns, and is never meant to bring labels.
        names = list(rows.table.names)[:_COLUMNS_LOOKED_AT] if rows.output else []
        new = [name for name in names if name not in met and filled(rows.table, name).any()]
        new += [name for name in rows.table.left_out if rows.output and name not in met]
        if self.outcomes["added"]:
            state.columns = [*met, *new][-_COLUMNS_REMEMBERED:]
        elif state.columns is not None and self.only_repeats:
            own = [rows.request.id_column, rows.request.time_column, rows.output]
            read = [name for name in (*own, *monitor.group_columns) if name]
            if unread := [name for name in new if not candidates(name, read)]:
                raise InvalidInput(
                    f"All that is new in these rows is in {quote_all(unread)}, which the monitor "
                    f"does not read. {where_labels_go(monitor)}",
                    pointer="/data",
                )

    def _place(self, row: int, code: int) -> int:
        if (place := self._places[code]) is None:
            group, groups = self._rows.groups[code], self._state.groups
            if len(groups) == MOST_GROUPS:
                reason = f"puts the row in a new group, {name_group(group)}. {GROUP_LIMIT}"
                self._rows.refuse(row, self._monitor.group_columns[0], reason)
            place = self._places[code] = len(groups)
            groups.append(group)
        return place

    def _refuse_incomplete(self, row: int, code: int) -> NoReturn:
        rows, monitor = self._rows, self._monitor
        ungrouped = code == ABSENT and None not in (monitor.unknown_values or ())
        groups = monitor.group_columns if ungrouped else []
        needed = filter(None, [*groups, rows.output, rows.request.time_column])
        lacking = next(name for name in needed if not filled(rows.table, name)[row])
        rows.refuse_id(
            row,
            f"is the id of no event that the monitor has, and the row lacks {quote(lacking)}, "
            "which a new event needs. An outcome must follow its decision, before retention "
            "removes that",
        )

    def _compare(
        self, old: Event, row: int, code: int, prediction: int, label: int, day: int | None
    ) -> str:
        """What a row does to the event that has its id. One that contradicts it is refused."""
        rows, said, remedy = self._rows, None, ""
        differs = label != ABSENT and old.cell // 2 not in (0, label + 1)
        if code != ABSENT and (code if code == UNKNOWN else self._places[code]) != old.group:
            groups = self._state.groups
            said = "no known group" if old.group == UNKNOWN else name_group(groups[old.group])
        elif prediction not in (ABSENT, old.cell % 2):
            said = f"the decision {'yes' if old.cell % 2 else 'no'}"
        elif differs and not rows.request.correct_labels:
            said = f"the outcome {'no' if label else 'yes'}"
            remedy = ". To change outcomes, send it with `correct_labels=true`"
        # Beside a label, a time may well be that of the outcome.
        elif label == ABSENT and None not in (day, old.day) and day != old.day:
            said = f"the date {to_date(old.counted_day)}"
        if said:
            reason = f"is the id of an event with {said}, which the row contradicts{remedy}"
            rows.refuse_id(row, reason)
        if differs:
            return "corrected"
        return "repeated" if label == ABSENT or old.cell // 2 else "labelled"

    def _require_one_label(self, row: int, label: int) -> None:
        """The rows of a call have no order that could say which of two labels is the correction."""
        if self._labels_sent.setdefault(self._rows.keys[row], label) != label:
            self._rows.refuse_id(row, "has both outcomes in these rows. Send only the right one")


def _key(group: Group) -> tuple[str, ...]:
    return tuple(map(value_key, group.values()))
