"""What a monitor remembers between calls. It is stored as JSON, so a new field needs a default."""

from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
from pydantic import BaseModel

from app.core.monitoring.alarms import CELLS, RESTART_EVERY, Breach, Limit, Watch
from app.core.stats.criteria import CRITERIA
from app.core.stats.rates import SELECTION_RATE
from app.core.types import Ints
from app.features.monitors.schemas import Alarm, MonitorRequest, MonitorStatus
from app.schemas.common import Group

UNKNOWN = -1
"""In place of a group's position, where the group is not known."""


def limits_of(monitor: MonitorRequest) -> list[Limit]:
    limits = [
        Limit(name, rate, gap=gap)
        for name, gap in monitor.limits.max_gap.items()
        for rate in CRITERIA[name].rates
    ]
    if ratio := monitor.limits.min_impact_ratio:
        inverted = monitor.favorable == "no"
        limits.append(Limit("min_impact_ratio", SELECTION_RATE, ratio=ratio, inverted=inverted))
    return limits


def to_date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(days=day)


class Stream(BaseModel):
    """A `Watch` with its arrays as flat lists, and the day on which each of its restarts began."""

    seen: int = 0
    cells: list[int] = []
    before: dict[int, list[int]] = {}
    first: list[int] = []
    last: list[int] = []
    days: dict[int, int] = {}

    def watch(self) -> Watch:
        return Watch(
            self.seen,
            _by_cell(self.cells),
            {restart: _by_cell(cells) for restart, cells in self.before.items()},
            np.array(self.first, dtype=np.intp),
            np.array(self.last, dtype=np.intp),
        )

    def add(
        self, groups: Ints, cells: Ints, days: Ints, limits: Sequence[Limit], risk: float
    ) -> list[tuple[Breach, int, date]]:
        """Each breach, the position of the event that showed it, and its stretch's first date."""
        watch, start = self.watch(), self.seen
        restarts = range(-start % RESTART_EVERY, len(days), RESTART_EVERY)
        began = self.days | {(start + k) // RESTART_EVERY: int(days[k]) for k in restarts}
        breaches = watch.add(groups, cells, limits, risk)
        self.seen, self.cells = watch.seen, watch.cells.ravel().tolist()
        self.before = {restart: was.ravel().tolist() for restart, was in watch.before.items()}
        self.first, self.last = watch.first.tolist(), watch.last.tolist()
        self.days = {restart: began[restart] for restart in watch.before}
        return [(b, b.end - start - 1, to_date(began[b.start // RESTART_EVERY])) for b in breaches]


def _by_cell(flat: list[int]) -> Ints:
    return np.array(flat, dtype=np.intp).reshape(-1, CELLS)


class State(BaseModel):
    """Groups are in order of appearance. Events before `watched_from` raise no more alarms."""

    groups: list[Group] = []
    negative_predictions: list[str] = []
    negative_labels: list[str] = []
    alarms: list[Alarm] = []
    watched_from: int = 0
    decisions: Stream = Stream()
    labels: Stream = Stream()

    @property
    def open_alarms(self) -> list[Alarm]:
        return [alarm for alarm in self.alarms if alarm.acknowledged_at is None]

    @property
    def status(self) -> MonitorStatus:
        return "alarm" if self.open_alarms else "watching"
