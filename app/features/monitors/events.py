"""Recording a call's rows in a monitor: each event once, and all of the call or none."""

import time
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import sqlalchemy as sa

from app.core.errors import InvalidInput
from app.core.monitoring.alarms import NEARBY
from app.core.monitoring.runs import looks_sorted
from app.core.stats.rates import SELECTION_RATE
from app.core.text import name_group, quote, value_key
from app.core.types import Bools, Ints
from app.core.warnings import Code
from app.features.monitors.rows import (
    ABSENT,
    GROUP_LIMIT,
    MOST_GROUPS,
    EventRows,
    filled,
    has_column,
    read_rows,
)
from app.features.monitors.schemas import Alarm, EventsRequest, MonitorRequest, Recorded
from app.features.monitors.state import UNKNOWN, State, Stream, limits_of, to_date
from app.inputs.schemas import Favorable
from app.schemas.common import Group
from app.schemas.parsing import parse
from app.services.context import Context, referred_to
from app.storage import monitors
from app.storage.monitors import MONITORS, Event
from app.tabular.table import Table

_ROWS_PER_PART = 5_000
"""The database hears from a long call this often, so it does not take the transaction for idle."""


def record_events(context: Context, monitor_id: str, body: bytes) -> Recorded:
    monitor, request = _settings(context, monitor_id), parse(EventsRequest, body)
    return _record(context, monitor_id, monitor, request, context.table(request.data), None)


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
                f'The rule has favorable "{favorable}" and the monitor "{monitor.favorable}", '
                "so the monitor would take the bad decision for the good one.",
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
            f"The data has {table.rows:,} rows, and a monitor takes {most:,} in one call "
            "(EVENHAND_MAX_EVENTS). Send them in several.",
            pointer="/data",
        )
    rows = read_rows(monitor, request, table, decisions)
    with context.database.transaction() as connection:
        stored = monitors.lock(connection, context.owner, monitor_id)
        state = State.model_validate_json(stored.content)
        call = _Call(monitor, state, rows, stored.events, stored.labelled)
        for start in range(0, table.rows, _ROWS_PER_PART):
            call.store(connection, monitor_id, slice(start, start + _ROWS_PER_PART))
        call.check_order(context)
        call.watch(connection)
        totals = {"events": call.events, "labelled": call.labelled}
        content = state.model_dump_json().encode()
        monitors.save(connection, monitor_id, content, **totals, in_alarm=bool(state.open_alarms))
    if dropped := call.outcomes["dropped"]:
        message = f"Rows with a missing value were dropped: {dropped:,} of {table.rows:,}."
        context.warn(
            Code.DROPPED_ROWS, f"{message} If they differ from the others, rates are biased."
        )
    unchanged = decisions is None and not call.outcomes["added"] + call.outcomes["labelled"]
    if unchanged and monitor.label_column and (rows.labels == ABSENT).all():
        context.warn(
            Code.NO_LABELS,
            f"This call changed nothing, and no value of {quote(monitor.label_column)} was sent. "
            "If it was meant to bring labels, send them in a column of that name.",
        )
    # One call may well hold no yes. The monitor itself warns if none ever comes.
    context.warnings[:] = [each for each in context.warnings if each.code != Code.ABSENT_VALUE]
    return Recorded(**call.outcomes, status=state.status, warnings=context.warnings)


class _Call:
    """Applies rows to a locked monitor's state, in their order."""

    def __init__(
        self, monitor: MonitorRequest, state: State, rows: EventRows, events: int, labelled: int
    ) -> None:
        self.events, self.labelled = events, labelled
        self.outcomes = dict.fromkeys(("added", "labelled", "repeated", "dropped"), 0)
        self._monitor, self._state, self._rows, self._now = monitor, state, rows, time.time()
        self._decided: list[tuple[int, ...]] = []
        self._labelled: list[tuple[int, ...]] = []
        self._late: list[tuple[int, int]] = []
        """For each label of a known event: that event's number, and its place in `_labelled`."""
        self._may_lack_label = has_column(rows.table, monitor.label_column)
        known = {_key(group): g for g, group in enumerate(state.groups)}
        # A group gets its position with its first event, so that batching cannot change it.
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

    def store(self, connection: sa.Connection, monitor_id: str, part: slice) -> None:
        rows = self._rows
        known = monitors.known_events(connection, monitor_id, rows.keys[part])
        changed: dict[bytes, Event] = {}
        counts: Counter[tuple[int, int, int]] = Counter()
        decided, labelled = self._decided, self._labelled
        columns = (each[part].tolist() for each in (rows.codes, rows.predictions, rows.labels))
        sent = zip(rows.keys[part], *columns, rows.days[part], strict=True)
        for row, (key, code, prediction, label, day) in enumerate(sent, part.start):
            if (old := known.get(key)) is not None:
                event = self._amend(old, row, code, prediction, label, day)
                self.outcomes["repeated" if event is old else "labelled"] += 1
            elif (new := self._new(row, key, code, prediction, label, day)) is not None:
                event = new
                self.outcomes["added"] += 1
                self.events += 1
            else:
                self.outcomes["dropped"] += 1
                continue
            if event is old:
                continue
            known[key] = changed[key] = event
            day = event.counted_day
            counts[day, event.group, event.cell] += 1
            if old is not None:
                counts[day, old.group, old.cell] -= 1
            self.labelled += label != ABSENT
            if event.group != UNKNOWN and event.number >= self._state.watched_from:
                position = self._state.decisions.seen + len(decided) + (old is None)
                entry = event.group, event.cell, day, row, self.events, position
                if old is None:
                    decided.append(entry)
                else:
                    self._late.append((event.number, len(labelled)))
                if label != ABSENT:
                    labelled.append(entry)
        monitors.write_events(connection, monitor_id, list(changed.values()))
        monitors.count(connection, monitor_id, counts)

    def check_order(self, context: Context) -> None:
        """Sorted decisions would raise a false alarm. Where times differ, they settle the order."""
        if not self._decided:
            return
        groups, cells, _, rows, *_ = np.array(self._decided).T
        times, known = self._rows.times[rows], cells > 1
        remedy = "Sort the rows by time or by id"
        if self._rows.request.time_column:
            remedy = "Sort rows of the same date by id, or give time_column their times of day"
        elif self._rows.output:
            remedy += ", or give time_column"
        for what, is_sorted in (
            ("decision", looks_sorted(cells % 2, groups, times)),
            ("label", looks_sorted(cells[known] // 4, groups[known], times[known])),
        ):
            if is_sorted:
                raise InvalidInput(
                    f"The rows seem to be sorted by their {what}, overall or within groups. A "
                    "monitor counts rows in order, so that could raise a false alarm. "
                    f"{remedy}. No row of this call was stored.",
                    pointer="/data",
                )
        if len(groups) > NEARBY and looks_sorted(groups, times):
            context.warn(
                Code.SORTED_BY_GROUP,
                "The rows seem to be sorted by group. Groups are compared only where their events "
                f"are near each other, so an alarm may be missed. {remedy} in later calls.",
            )

    def watch(self, connection: sa.Connection) -> None:
        """Late labels count in the order of their decisions, however their file was sorted."""
        decided, labelled = np.array(self._decided), np.array(self._labelled)
        if self._late:
            numbers, places = np.array(self._late).T
            # The last two columns say how far the call had got, and stay in their order.
            labelled[places, :-2] = labelled[places[numbers.argsort()], :-2]
        for start in range(0, max(len(decided), len(labelled)), _ROWS_PER_PART):
            if start:
                connection.execute(sa.select(1))
            part = slice(start, start + _ROWS_PER_PART)
            self._watch(self._state.decisions, decided[part])
            self._watch(self._state.labels, labelled[part])

    def _new(
        self, row: int, key: bytes, code: int, prediction: int, label: int, day: int | None
    ) -> Event | None:
        """None if the row is dropped."""
        if code == ABSENT and None in self._monitor.unknown_values:
            code = UNKNOWN
        if ABSENT in (code, prediction) or (day is None and self._rows.request.time_column):
            if self._monitor.missing == "drop":
                return None
            self._refuse_incomplete(row, code)
        group = UNKNOWN if code == UNKNOWN else self._place(row, code)
        return Event(key, self.events, group, prediction + _label_part(label), day, self._now)

    def _place(self, row: int, code: int) -> int:
        if (place := self._places[code]) is None:
            group, groups = self._rows.groups[code], self._state.groups
            if len(groups) == MOST_GROUPS:
                reason = f"puts the row in a new group, {name_group(group)}. {GROUP_LIMIT}"
                self._rows.refuse(row, self._monitor.group_columns[0], reason)
            place = self._places[code] = len(groups)
            groups.append(group)
        return place

    def _refuse_incomplete(self, row: int, code: int) -> None:
        rows, groups = self._rows, self._monitor.group_columns if code == ABSENT else []
        needed = filter(None, [*groups, rows.output, rows.request.time_column])
        lacking = next(name for name in needed if not filled(rows.table, name)[row])
        rows.refuse_id(
            row,
            f"is the id of no event that the monitor has, and the row lacks {quote(lacking)}, "
            "which a new event needs. A label must follow its decision, before retention removes "
            "that",
        )

    def _amend(
        self, old: Event, row: int, code: int, prediction: int, label: int, day: int | None
    ) -> Event:
        """The event with the row's label, or `old` itself if the row says nothing new."""
        rows, said = self._rows, None
        if code != ABSENT and (code if code == UNKNOWN else self._places[code]) != old.group:
            groups = self._state.groups
            said = "no known group" if old.group == UNKNOWN else name_group(groups[old.group])
        elif prediction not in (ABSENT, old.cell % 2):
            said = f"the decision {'yes' if old.cell % 2 else 'no'}"
        elif label != ABSENT and old.cell // 2 not in (0, label + 1):
            said = f"the label {'no' if label else 'yes'}"
        # Beside a label, a time may well be that of the outcome.
        elif label == ABSENT and None not in (day, old.day) and day != old.day:
            said = f"the date {to_date(old.counted_day)}"
        if said:
            rows.refuse_id(row, f"is the id of an event with {said}, which the row contradicts")
        if (
            label == ABSENT == prediction
            and self._monitor.missing == "error"
            and not self._may_lack_label
        ):
            name = self._monitor.label_column or rows.output or ""
            rows.refuse_id(row, f"comes with no decision and no value in {quote(name)}")
        if label == ABSENT or old.cell // 2:
            return old
        return old._replace(cell=old.cell + _label_part(label))

    def _watch(self, stream: Stream, entries: Ints) -> None:
        if not len(entries):
            return
        state, (groups, cells, days, rows, events, positions) = self._state, entries.T
        limits, of_decisions = limits_of(self._monitor), stream is state.decisions
        risk = (1 - self._monitor.confidence) / len({x.rate for x in limits})
        raised = {alarm.limit for alarm in state.open_alarms}
        watched = [
            x for x in limits if (x.rate is SELECTION_RATE) == of_decisions and x.name not in raised
        ]
        for breach, at, since in stream.add(groups, cells, days, watched, risk):
            (most, least), is_ratio = breach.bounds, breach.limit.name == "min_impact_ratio"
            moment = self._rows.moment(rows[at], datetime.fromtimestamp(self._now, UTC))
            state.alarms.append(
                Alarm(
                    limit=breach.limit.name,
                    rate="favorable_rate" if is_ratio else breach.limit.rate.name,
                    groups=[state.groups[g] for g in breach.groups],
                    rates=list(breach.rates),
                    bound=most / least if is_ratio else least - most,
                    raised_at=moment,
                    events=events[at],
                    position=positions[at],
                    since=min(since, moment.date()),
                    stretch=breach.end - breach.start,
                )
            )
        state.alarms.sort(key=lambda alarm: alarm.events)


def _label_part(label: int) -> int:
    """What a label adds to an event's cell."""
    return 0 if label == ABSENT else 2 + 2 * label


def _key(group: Group) -> tuple[str, ...]:
    return tuple(map(value_key, group.values()))
