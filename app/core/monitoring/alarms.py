"""Watching a stream for a limit that is really exceeded, however often one looks.

Each rate, pair of groups and stretch of the stream has bounds that hold at all times, and their
risks add up to 1 − confidence. Events of one time count together: no stretch begins or ends among
them, so their order cannot matter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.core.monitoring.bounds import evidence_needed, joint_bounds, plausible
from app.core.stats.counts import Counts
from app.core.stats.rates import Rate
from app.core.types import Bools, Floats, Ints

STEP = 50
"""After each multiple of this many events, the limits are tested and a new stretch begins, as soon
as the time moves on."""
NEARBY = 2_000
"""A group is compared over a stretch that reaches at most this many events beyond its own."""
CELLS = 6
"""An event's cell is its prediction, plus 2 for a negative label or 4 for a positive one."""

_KEPT_PER_DOUBLING = 4
_STEPS_AT_ONCE = 20
_TWO_STANDARD_ERRORS = np.array(4.0)
"""With this evidence, `plausible` is Wilson's interval for z = 2."""


def as_counts(cells: Ints) -> Counts:
    """From an array whose last axis is the cell."""
    rejected, selected, tn, fp, fn, tp = np.moveaxis(cells.astype(np.float64), -1, 0)
    return Counts(tp, fp, tn, fn, selected, rejected)


def with_labels(decisions: Ints, labels: Ints) -> Ints:
    """The cells of all events, from those of the decisions and of the labels. Shapes (G, CELLS).

    The labels may lack the last groups.
    """
    cells = np.pad(labels, ((0, len(decisions) - len(labels)), (0, 0)))
    cells[:, :2] = (decisions - cells).reshape(len(cells), CELLS // 2, 2).sum(axis=1)
    return cells


def share_of_risk(number: Ints) -> Floats:
    """The shares of number 0, 1, 2, … They add up to 1, and fall slowly."""
    return np.asarray(1 / np.log2(number + 2) - 1 / np.log2(number + 3))


def pair_share(later: Ints) -> Floats:
    """The share of the risk for an ordered pair of groups, by the later one's number, from 1."""
    return np.asarray(1 / (2 * later**2 * (later + 1)))


def _is_kept(restarts: Ints, newest: Ints) -> Bools:
    """The older a stretch, the larger the power of 2 that must divide its number."""
    age = newest - restarts
    young = (age >= 0) & (age < 2 * _KEPT_PER_DOUBLING * (restarts & -restarts))
    return np.asarray(young | (restarts == 0))


@dataclass(frozen=True)
class Limit:
    """No group's rate may be below `ratio` × another's − `gap`.

    With `inverted`, the limit is on 1 − the rate.
    """

    name: str
    rate: Rate
    gap: float = 0.0
    ratio: float = 1.0
    inverted: bool = False

    def tally(self, cells: Ints) -> Floats:
        """Hits and people along a new first axis, from an array whose last axis is the cell."""
        counts = as_counts(cells)
        hits, people = self.rate.numerator(counts), self.rate.denominator(counts)
        return np.array([people - hits if self.inverted else hits, people])

    def excess(self, lower: Floats, higher: Floats) -> Floats:
        """Above 0 where two rates break the limit."""
        return self.ratio * higher - lower - self.gap


class Breach(NamedTuple):
    """A limit that is exceeded in stretch number `restart`, from event `start` up to `end`.

    `groups` are the lower, then the higher, and `rates` are theirs. Their mean chances differ by
    at least `least_gap`, and the first is at most `most_ratio` times the second.
    """

    limit: Limit
    restart: int
    start: int
    end: int
    groups: tuple[int, int]
    rates: tuple[float, float]
    least_gap: float
    most_ratio: float


@dataclass
class Watch:
    """The counts that the test needs. Their size grows with the logarithm of the stream's length.

    `cells` has the shape (G, CELLS), and `before[j]` is what it held when stretch j began. `first`
    and `last` bound the positions of each group's events, or are −1. `revisions[j]` says how often
    events of stretch j were corrected, and is None where they never can be.
    """

    cells: Ints = field(default_factory=lambda: np.zeros((0, CELLS), dtype=np.intp))
    before: dict[int, Ints] = field(default_factory=dict)
    first: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    last: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    revisions: dict[int, int] | None = None

    @property
    def seen(self) -> int:
        return int(self.cells.sum())

    def add(
        self, groups: Ints, cells: Ints, times: Floats, limits: Sequence[Limit], risk: float
    ) -> list[Breach]:
        """Count events that are sorted by time, and return the first breach of each named limit.

        `risk` is that of each rate, however many limits it has. The last test comes after the last
        event, and is made even if there is none.
        """
        self._make_room(int(groups.max(initial=-1)) + 1)
        changes = np.flatnonzero(times[1:] != times[:-1]) + 1
        due = np.diff((self.seen + changes) // STEP, prepend=self.seen // STEP) > 0
        edges = np.concatenate(([0], changes[due], [len(groups)]))
        found: dict[str, Breach] = {}
        for k in range(0, len(edges) - 1, _STEPS_AT_ONCE):
            some = edges[k : k + _STEPS_AT_ONCE + 1]
            part = slice(some[0], some[-1])
            looks = self._count(groups[part], cells[part], np.diff(some))
            unbroken = [limit for limit in limits if limit.name not in found]
            for breach in sorted(self._test(*looks, unbroken, risk), key=lambda each: each.end):
                found.setdefault(breach.limit.name, breach)
            self._thin()
        return list(found.values())

    def correct(self, groups: Ints, old: Ints, new: Ints, positions: Ints) -> None:
        """Move events to new cells, as if they had always been there.

        A stretch that holds any of them becomes a new test, with a further share of the risk.
        """
        assert self.revisions is not None

        def move(cells: Ints, start: int) -> None:
            earlier = positions < start
            np.add.at(cells, (groups[earlier], old[earlier]), -1)
            np.add.at(cells, (groups[earlier], new[earlier]), 1)

        move(self.cells, self.seen)
        for j, was in self.before.items():
            move(was, start := int(was.sum()))
            if positions.max() >= start:
                self.revisions[j] = self.revisions.get(j, 0) + 1

    def apart(self) -> Bools:
        """Which pairs of groups came too far apart to be compared, with the shape (G, G).

        No stretch can compare such a pair now, and they were not mixed when the first of them left.
        Their rates prove nothing: a fair rule that changed in between would give the same events.
        """
        if not self.seen:
            return np.zeros((0, 0), dtype=np.bool_)
        before = np.array(list(self.before.values())).sum(axis=2)
        starts, sizes = before.sum(axis=1), self.cells.sum(axis=1)
        usable = self._present(starts, np.array([self.seen]), self.last[None])[0] & (sizes > before)
        came = np.diff(before, axis=0, append=sizes[None]) > 0
        # Thinning joins stretches, so groups that share one may never have overlapped.
        beside = came[np.searchsorted(starts, self.last, side="right") - 1]
        beside &= (self.first <= self.last[:, None]) & (self.last >= self.last[:, None])
        together = (usable.T @ usable) | beside | beside.T
        return np.asarray(~together & np.outer(sizes > 0, sizes > 0))

    def hides(self, limit: Limit) -> bool:
        """Whether the counts of two groups that came apart are clearly beyond the limit."""
        hits, people = limit.tally(self.cells)
        low, high = plausible(hits, people, _TWO_STANDARD_ERRORS)
        return bool((self.apart() & (limit.excess(high[:, None], low) > 0)).any())

    def _present(self, starts: Ints, ends: Ints, last: Ints) -> Bools:
        """A change that affects everyone must not count against a group that came late or has left.

        The shape is (looks, stretches, groups).
        """
        stayed = last >= ends[:, None] - NEARBY
        return np.asarray((self.first <= starts[:, None] + NEARBY) & stayed[:, None])

    def _make_room(self, groups: int) -> None:
        if (more := groups - len(self.first)) > 0:
            self.cells = np.pad(self.cells, ((0, more), (0, 0)))
            self.before = {j: np.pad(was, ((0, more), (0, 0))) for j, was in self.before.items()}
            self.first = np.pad(self.first, (0, more), constant_values=-1)
            self.last = np.pad(self.last, (0, more), constant_values=-1)

    def _thin(self) -> None:
        restarts = np.array(list(self.before))
        self.before = {
            j: self.before[j] for j in restarts[_is_kept(restarts, restarts[-1])].tolist()
        }
        if self.revisions:
            self.revisions = {j: n for j, n in self.revisions.items() if j in self.before}

    def _count(self, groups: Ints, cells: Ints, sizes: Ints) -> tuple[Ints, Ints, Ints]:
        """Count steps of these sizes. Returns each one's end, with `cells` and `last` there."""
        added = np.zeros((len(sizes), *self.cells.shape), dtype=np.intp)
        np.add.at(added, (np.repeat(np.arange(len(sizes)), sizes), groups, cells), 1)
        totals, ends = self.cells + added.cumsum(axis=0), self.seen + sizes.cumsum()
        newest = max(self.before, default=-1)
        # The last call may have ended in the middle of a step.
        goes_on = newest >= 0 and self.before[newest].sum() // STEP == self.seen // STEP
        if len(groups):
            self.before |= enumerate((totals - added)[int(goes_on) :], newest + 1)
        present = added.any(axis=2)
        new = (self.first < 0) & present.any(axis=0)
        self.first[new] = (ends - sizes)[present.argmax(axis=0)][new]
        last = np.maximum.accumulate(np.where(present, ends[:, None] - 1, self.last))
        self.cells, self.last = totals[-1], last[-1]
        return ends, totals, last

    def _test(
        self, ends: Ints, totals: Ints, last: Ints, limits: list[Limit], risk: float
    ) -> Iterator[Breach]:
        """Arrays here have the shape (looks, stretches, groups)."""
        if not limits:
            return
        restarts, before = np.array(list(self.before)), np.array(list(self.before.values()))
        starts, risks = before.sum(axis=(1, 2)), risk * share_of_risk(restarts)
        if self.revisions is not None:
            risks *= share_of_risk(np.array([self.revisions.get(j, 0) for j in self.before]))
        later = np.arange(len(self.first)).clip(min=1)
        needed = evidence_needed(risks[:, None] * pair_share(later))
        kept = _is_kept(restarts, restarts[np.searchsorted(starts, ends) - 1, None])
        present = self._present(starts, ends, last) & kept[..., None]
        for limit in limits:
            tallies = limit.tally(totals)[:, :, None] - limit.tally(before)[:, None]
            hits, people = tallies * present
            # Only pairs whose plausible chances break the limit need the slower, exact bounds.
            low, high = plausible(hits, people, needed / 2)
            suspect = limit.excess(high.min(axis=-1), low.max(axis=-1)) > 0
            for look in np.flatnonzero(suspect.any(axis=1)):
                apart = limit.excess(high[look][:, :, None], low[look][:, None]) > 0
                stretch, *pair = np.nonzero(apart)
                own = hits[look][stretch, pair], people[look][stretch, pair]
                most, least = joint_bounds(*own, needed[stretch, np.maximum(*pair)])
                excess = limit.excess(most, least).min(axis=1)
                if excess[k := excess.argmax()] > 0:
                    lower, higher = own[0][:, k] / own[1][:, k]
                    yield Breach(
                        limit,
                        restart=int(restarts[stretch[k]]),
                        start=int(starts[stretch[k]]),
                        end=int(ends[look]),
                        groups=(int(pair[0][k]), int(pair[1][k])),
                        rates=(float(lower), float(higher)),
                        least_gap=float((least[k] - most[k]).min()),
                        most_ratio=float((most[k] / least[k]).max()),
                    )
                    break
