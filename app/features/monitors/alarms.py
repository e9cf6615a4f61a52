"""Testing the limits on what a call has brought, and describing each breach as an alarm."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import sqlalchemy as sa

from app.core.monitoring.alarms import CELLS, Breach, Limit, Watch, as_counts, with_labels
from app.core.monitoring.change import change_point
from app.core.monitoring.labels import doubt
from app.core.stats.rates import SELECTION_RATE
from app.core.types import Floats, Ints
from app.features.monitors.rows import EventRows
from app.features.monitors.schemas import Alarm, Began, MonitorRequest
from app.features.monitors.state import LabelStream, State, limits_of, to_date
from app.storage import monitors
from app.storage.monitors import Event

_EVENTS_PER_PART = 20_000

Entry = tuple[int, int, int, int, int, int]
"""An event's group, cell, day and row, and the numbers of events and watched decisions by then."""


@dataclass
class Counted:
    """What a call adds to the watched events, in the order of each row's entry in `times`.

    `corrections` has events as they were, each with its new cell. `events` is the monitor's total.
    `by_day` has the changes by day, group and cell, of all events whether watched or not.
    """

    now: float
    times: Floats
    events: int = 0
    decisions: list[Entry] = field(default_factory=list)
    labels: list[Entry] = field(default_factory=list)
    corrections: list[tuple[Event, int]] = field(default_factory=list)
    by_day: Counter[tuple[int, int, int]] = field(default_factory=Counter)


def raise_alarms(
    connection: sa.Connection,
    monitor_id: str,
    monitor: MonitorRequest,
    state: State,
    rows: EventRows,
    counted: Counted,
) -> None:
    """Bring the state up to date. The call's counts by day must not be stored yet."""
    limits, raised = limits_of(monitor), {alarm.limit for alarm in state.open_alarms}
    unbroken = [limit for limit in limits if limit.name not in raised]
    risk = (1 - monitor.confidence) / len({limit.rate for limit in limits})
    if state.labels.placed_from is None:
        state.labels.placed_from = state.labels.seen
    if counted.corrections:
        _correct(state.labels, counted.corrections)
    for stream, added in ((state.decisions, counted.decisions), (state.labels, counted.labels)):
        of_labels = stream is state.labels
        if not (added or (of_labels and counted.corrections)):
            continue
        own = [x for x in unbroken if (x.rate is not SELECTION_RATE) == of_labels]
        entries = np.array(added, dtype=np.intp).reshape(-1, 6)
        watch, seen, first_days = stream.watch(), stream.seen, stream.days
        breaches = _watch(connection, watch, entries, counted.times, own, risk)
        stream.keep(watch, days := entries[:, 2])
        if of_labels:
            breaches = _despite_missing_labels(breaches, state, own, risk)
        for breach in breaches:
            so_far = entries[: breach.end - seen]
            moment = _latest_moment(rows, so_far[:, 3], counted.now)
            since = first_days[breach.restart] if breach.start < seen else days[breach.start - seen]
            # Labels and late batches may be of earlier days than those that came before them.
            last_day = so_far[:, 2].max(initial=max([since, *first_days.values()]))
            new = [(*place, change) for place, change in counted.by_day.items() if change]
            daily = [*monitors.daily_counts(connection, monitor_id), *new]
            events, position = so_far[-1, 4:] if added else (counted.events, state.decisions.seen)
            is_ratio = breach.limit.name == "min_impact_ratio"
            state.alarms.append(
                Alarm(
                    limit=breach.limit.name,
                    rate="favorable_rate" if is_ratio else breach.limit.rate.name,
                    groups=[state.groups[g] for g in breach.groups],
                    rates=list(breach.rates),
                    bound=breach.most_ratio if is_ratio else breach.least_gap,
                    began=_began(daily, stream.days[0], last_day, breach, monitor.confidence),
                    raised_at=moment,
                    events=events,
                    position=position,
                    since=min(to_date(int(since)), moment.date()),
                    stretch=breach.end - breach.start,
                )
            )
    state.alarms.sort(key=lambda alarm: alarm.events)


def _watch(
    connection: sa.Connection,
    watch: Watch,
    entries: Ints,
    row_times: Floats,
    limits: list[Limit],
    risk: float,
) -> list[Breach]:
    times, breaches = row_times[entries[:, 3]], list[Breach]()
    # A part must not end among events of one time.
    cuts = np.searchsorted(times, times[_EVENTS_PER_PART::_EVENTS_PER_PART])
    for start, end in pairwise([*np.union1d([0], cuts), len(times)]):
        if start:
            monitors.keep_open(connection)
        broken = {breach.limit.name for breach in breaches}
        unbroken = [limit for limit in limits if limit.name not in broken]
        groups, cells = entries[start:end, :2].T
        breaches += watch.add(groups, cells, times[start:end], unbroken, risk)
    return breaches


def _correct(stream: LabelStream, corrections: list[tuple[Event, int]]) -> None:
    watch = stream.watch()
    if any(old.label_position is None for old, _ in corrections):
        # These stretches may or may not hold such a label, so their counts cannot be put right.
        unsure = range(1, stream.placed_from or 0)
        watch.before = {j: was for j, was in watch.before.items() if int(was.sum()) not in unsure}
    moves = [(old.group, old.cell, cell, old.label_position or 0) for old, cell in corrections]
    watch.correct(*np.array(moves).T)
    stream.keep(watch, np.zeros(0, dtype=np.intp))


def _despite_missing_labels(
    breaches: list[Breach], state: State, limits: list[Limit], risk: float
) -> list[Breach]:
    """Each limit's breach, with the gap that is left whatever unevenly missing labels are.

    A first breach has only just passed its limit, so where that is too little, the latest counts
    are tried too.
    """
    if not breaches:
        return []
    decisions, labels = state.decisions.watch(), state.labels.watch()
    found: dict[str, Breach] = {}
    nothing = np.zeros(0, dtype=np.intp)
    for breach in [*breaches, *labels.add(nothing, nothing, np.zeros(0), limits, risk)]:
        cells = with_labels(decisions.cells, labels.cells)[list(breach.groups)]
        least_gap = breach.least_gap - doubt(breach.limit.rate, as_counts(cells))
        if least_gap > breach.limit.gap:
            found.setdefault(breach.limit.name, breach._replace(least_gap=least_gap))
    return list(found.values())


def _latest_moment(rows: EventRows, among: Ints, now: float) -> datetime:
    if len(among) and rows.dated[among].all():
        return rows.times.moment(among[rows.times.instants[among].argmax()])
    return datetime.fromtimestamp(now, UTC)


def _began(
    daily: Sequence[Sequence[int]], first: int, last: int, breach: Breach, confidence: float
) -> Began:
    """From the two groups' counts on the days from `first` to `last`."""
    own = [tuple(row) for row in daily if first <= row[0] <= last and row[1] in breach.groups]
    day, group, cell, events = np.array(own, dtype=np.intp).reshape(-1, 4).T
    days, places = np.unique(day, return_inverse=True)
    cells = np.zeros((len(days), 2, CELLS), dtype=np.intp)
    np.add.at(cells, (places, (group == breach.groups[1]).astype(np.intp), cell), events)
    found = change_point(cells, breach.limit, breach.rates, confidence)
    value, low, high = (first, first, last) if found is None else days[list(found)]
    return Began(value=to_date(int(value)), low=to_date(int(low)), high=to_date(int(high)))
