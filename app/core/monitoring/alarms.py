"""Watching a stream for a limit that is really exceeded, however often one looks.

For any λ, exp(λ·hits − Σ log(1 − p + p·e^λ)) over events with chances p is a martingale. That
logarithm is concave in p, so Ville's inequality bounds the events' mean chance at all times at
once, even where the chances change. Each rate, group and stretch of the stream has such a band, and
their risks add up to 1 − confidence. docs/monitors.md has the whole argument.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.rates import Rate
from app.core.types import Floats, Ints

LOOK_EVERY = 50
RESTART_EVERY = 1_000
NEARBY = 2_000
"""A group is compared over a stretch that reaches at most this many events beyond its own."""
CELLS = 6
"""An event's cell is its prediction, plus 2 for a negative label or 4 for a positive one."""

_TILTS = 4.0 * 0.5 ** np.arange(12)
_KEPT_PER_DOUBLING = 4


def as_counts(cells: Ints) -> Counts:
    """From an array whose last axis is the cell."""
    rejected, selected, tn, fp, fn, tp = np.moveaxis(cells.astype(np.float64), -1, 0)
    return Counts(tp, fp, tn, fn, selected, rejected)


def band(hits: Floats, people: Floats, risk: Floats | float) -> tuple[Floats, Floats]:
    """Bounds on the mean chance of a hit that, but for `risk`, hold after every event.

    They are 0 and 1 where there are no people.
    """
    evidence = np.log(2 * len(_TILTS) / np.asarray(risk))[..., None]

    def at_least(count: Floats) -> Floats:
        growth = (_TILTS * count[..., None] - evidence) / np.maximum(people, 1)[..., None]
        return np.asarray((np.expm1(growth) / np.expm1(_TILTS)).max(axis=-1).clip(min=0))

    return at_least(hits), 1 - at_least(people - hits)


def restart_share(restart: Ints) -> Floats:
    """The share of the risk for restart 0, 1, 2, … They add up to 1, and fall slowly."""
    return np.asarray(1 / np.log2(restart + 2) - 1 / np.log2(restart + 3))


def group_share(group: Ints) -> Floats:
    """The share of the risk for groups 0, 1, 2, … in order of appearance. They add up to 1."""
    return np.asarray(2 / ((group + 2) * (group + 3)))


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


class Breach(NamedTuple):
    """A limit that is exceeded over the watch's events from `start` up to `end`.

    `groups` are the lower, then the higher, and `rates` are theirs. The first one's mean chance is
    at most `bounds[0]`, and the second one's at least `bounds[1]`.
    """

    limit: Limit
    start: int
    end: int
    groups: tuple[int, int]
    rates: tuple[float, float]
    bounds: tuple[float, float]


@dataclass
class Watch:
    """The counts that the test needs. Their size grows with the logarithm of the stream's length.

    `cells` has the shape (G, CELLS), and `before[j]` is what it held at restart j. `first` and
    `last` are the positions of each group's first and last events, or −1.
    """

    seen: int = 0
    cells: Ints = field(default_factory=lambda: np.zeros((0, CELLS), dtype=np.intp))
    before: dict[int, Ints] = field(default_factory=dict)
    first: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    last: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))

    def add(self, groups: Ints, cells: Ints, limits: Sequence[Limit], risk: float) -> list[Breach]:
        """Count events in order, and return the first breach of each named limit.

        `risk` is that of each rate, however many limits it has. The breaches do not depend on how
        the events are divided among calls.
        """
        self._make_room(int(groups.max(initial=-1)) + 1)
        found: dict[str, Breach] = {}
        cuts = range(-self.seen % RESTART_EVERY or RESTART_EVERY, len(groups), RESTART_EVERY)
        for part in np.split(np.column_stack((groups, cells)), cuts) if len(groups) else ():
            if self.seen % RESTART_EVERY == 0:
                self._restart()
            looks = self._count(part[:, 0], part[:, 1])
            unbroken = [limit for limit in limits if limit.name not in found]
            for breach in sorted(self._test(*looks, unbroken, risk), key=lambda each: each.end):
                found.setdefault(breach.limit.name, breach)
        return list(found.values())

    def _make_room(self, groups: int) -> None:
        if (more := groups - len(self.first)) > 0:
            self.cells = np.pad(self.cells, ((0, more), (0, 0)))
            self.before = {j: np.pad(was, ((0, more), (0, 0))) for j, was in self.before.items()}
            self.first = np.pad(self.first, (0, more), constant_values=-1)
            self.last = np.pad(self.last, (0, more), constant_values=-1)

    def _restart(self) -> None:
        """Begin a stretch. The older a restart, the larger the power of 2 that must divide it."""
        now = self.seen // RESTART_EVERY
        self.before = {
            j: was
            for j, was in self.before.items()
            if j == 0 or now - j < 2 * _KEPT_PER_DOUBLING * (j & -j)
        } | {now: self.cells.copy()}

    def _count(self, groups: Ints, cells: Ints) -> tuple[Ints, Ints, Ints]:
        """The positions of the looks among these events, with `cells` and `last` at each."""
        positions = self.seen + np.arange(len(groups))
        blocks = positions // LOOK_EVERY - self.seen // LOOK_EVERY
        added = np.zeros((blocks[-1] + 1, *self.cells.shape), dtype=np.intp)
        np.add.at(added, (blocks, groups, cells), 1)
        totals = self.cells + added.cumsum(axis=0)
        latest = np.tile(self.last, (len(added), 1))
        np.maximum.at(latest, (blocks, groups), positions)
        latest = np.maximum.accumulate(latest)
        present, earliest = np.unique(groups, return_index=True)
        new = self.first[present] < 0
        self.first[present[new]] = positions[earliest[new]]
        self.seen, self.cells, self.last = self.seen + len(groups), totals[-1], latest[-1]
        ends = positions[(positions + 1) % LOOK_EVERY == 0] + 1
        return ends, totals[: len(ends)], latest[: len(ends)]

    def _test(
        self, ends: Ints, totals: Ints, last: Ints, limits: list[Limit], risk: float
    ) -> Iterator[Breach]:
        """Arrays here have the shape (looks, restarts, groups)."""
        if not (len(ends) and limits):
            return
        restarts = np.array(list(self.before))
        starts = restarts * RESTART_EVERY
        counts = as_counts(totals[:, None] - np.array(list(self.before.values())))
        risks = risk * restart_share(restarts)[:, None] * group_share(np.arange(len(self.first)))
        # A change that affects everyone must not count against a group that came late or has left.
        absent = (self.first > starts[:, None] + NEARBY) | (last < ends[:, None] - NEARBY)[:, None]
        for limit in limits:
            hits, people = limit.rate.numerator(counts), limit.rate.denominator(counts)
            hits = people - hits if limit.inverted else hits
            low, high = band(hits, people, risks)
            low, high = np.where(absent, 0, low), np.where(absent, 1, high)
            excess = limit.ratio * low.max(axis=-1) - high.min(axis=-1) - limit.gap
            if len(beyond := np.flatnonzero(excess.max(axis=1) > 0)):
                at = int(beyond[0]), int(excess[beyond[0]].argmax())
                lower, higher = int(high[at].argmin()), int(low[at].argmax())
                rates = hits[at] / np.maximum(people[at], 1)
                yield Breach(
                    limit,
                    start=int(starts[at[1]]),
                    end=int(ends[at[0]]),
                    groups=(lower, higher),
                    rates=(float(rates[lower]), float(rates[higher])),
                    bounds=(float(high[at][lower]), float(low[at][higher])),
                )
