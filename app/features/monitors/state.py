"""What a monitor remembers between calls. It is stored as JSON, so a new field needs a default."""

from datetime import date, timedelta

import numpy as np
from pydantic import BaseModel

from app.core.monitoring.alarms import CELLS, Limit, Watch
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
    """A `Watch` with its arrays as flat lists, and the day on which each of its stretches began."""

    cells: list[int] = []
    before: dict[int, list[int]] = {}
    first: list[int] = []
    last: list[int] = []
    revisions: dict[int, int] | None = None
    days: dict[int, int] = {}

    @property
    def seen(self) -> int:
        return sum(self.cells)

    def watch(self) -> Watch:
        return Watch(
            _by_cell(self.cells),
            {restart: _by_cell(cells) for restart, cells in self.before.items()},
            np.array(self.first, dtype=np.intp),
            np.array(self.last, dtype=np.intp),
            self.revisions,
        )

    def keep(self, watch: Watch, days: Ints) -> None:
        """Take the state of a watch that has since counted events of these days."""
        seen, self.cells = self.seen, watch.cells.ravel().tolist()
        self.before = {restart: was.ravel().tolist() for restart, was in watch.before.items()}
        self.first, self.last = watch.first.tolist(), watch.last.tolist()
        self.revisions = watch.revisions
        self.days = {
            j: self.days[j] if j in self.days else int(days[sum(was) - seen])
            for j, was in self.before.items()
        }
        self.days[0] = int(days.min(initial=self.days[0]))


class LabelStream(Stream):
    """Labels from `placed_from` on have their `label_position` stored. Release 0.2.0 kept none."""

    revisions: dict[int, int] | None = {}
    placed_from: int | None = None


def _by_cell(flat: list[int]) -> Ints:
    return np.array(flat, dtype=np.intp).reshape(-1, CELLS)


class State(BaseModel):
    """Groups are in order of appearance. Events before `watched_from` raise no more alarms.

    `columns` are those that had values in calls that added events, where that is known.
    `set_aside` has some of each group column's values that plainly meant "not known".
    """

    groups: list[Group] = []
    columns: list[str] | None = None
    set_aside: dict[str, list[str]] = {}
    negative_predictions: list[str] = []
    negative_labels: list[str] = []
    left_out_decisions: int = 0
    left_out_labels: int = 0
    alarms: list[Alarm] = []
    watched_from: int = 0
    decisions: Stream = Stream()
    labels: LabelStream = LabelStream()

    @property
    def open_alarms(self) -> list[Alarm]:
        return [alarm for alarm in self.alarms if alarm.acknowledged_at is None]

    @property
    def status(self) -> MonitorStatus:
        return "alarm" if self.open_alarms else "watching"
