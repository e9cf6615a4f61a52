"""The best set under parity and a size alone, where nobody's worth depends on anyone else.

Each group then gives its best members, so only the number from each is open. If every number has a
range of its own, it is best to take people in order of worth. A branch and bound narrows those
ranges, by splitting on the lowest selection rate, until that choice meets parity.
"""

import heapq
from bisect import bisect_left

import numpy as np

from app.core.selection.constraints import SET_TOLERANCE, Constraints
from app.core.selection.optimizers.problem import Problem
from app.core.selection.utilities.base import as_affine
from app.core.types import Bools, Floats, Ints

# Work is counted in branches and not in seconds, so that answers repeat.
_MOST_BRANCHES = 5_000


def best_by_counts(problem: Problem) -> Bools | None:
    """The best set. None if the problem is of another form, has no set or takes too long."""
    constraints, parity = problem.constraints, problem.constraints.parity
    only_size = constraints.totals.matrix.sum() == constraints.count * len(constraints.totals.low)
    if not parity or not only_size or len(constraints.counts) < len(constraints.limits):
        return None
    if (line := as_affine(problem.utility)) is None:
        return None
    ranking, sizes = _Ranking(line.linear, constraints, parity.groups), parity.sizes
    tolerance = parity.tolerance + SET_TOLERANCE
    ranges, heap = [(ranking.fewest, ranking.most)], list[tuple[float, int, Ints, Ints, Ints]]()
    for branch in range(_MOST_BRANCHES):
        for side, (low, high) in enumerate(ranges):
            if (counts := ranking.best_counts(low, high)) is not None:
                heapq.heappush(heap, (-ranking.worth(counts), 2 * branch + side, counts, low, high))
        if not heap or problem.deadline.stops():
            break
        _, _, counts, low, high = heapq.heappop(heap)
        rates = counts / sizes
        if np.ptp(rates) <= tolerance:
            members = ranking.members(counts)
            return None if constraints.violations(members) else members
        # A set's lowest rate is on one side of this, and either side rules out these counts.
        split = (rates.min() + rates.max() - tolerance) / 2
        ranges = [
            (low, np.minimum(high, np.floor((split + tolerance) * sizes).astype(np.intp))),
            (np.maximum(low, np.ceil(split * sizes).astype(np.intp)), high),
        ]
    return None


class _Ranking:
    """Each group's free members from the best down. Counts are per group, with those included."""

    def __init__(self, worth: Floats, constraints: Constraints, groups: Ints) -> None:
        self._included, free = constraints.lower > 0, np.flatnonzero(constraints.free)
        self._ranked = free[np.argsort(-worth[free], kind="stable")]
        self._gainful = int(np.count_nonzero(worth[free] > 0))
        ranks = np.argsort(groups[self._ranked], kind="stable")
        self._people, self._groups = self._ranked[ranks], groups[self._ranked[ranks]]
        # One sorted array of group and rank lets a single search count in every group.
        self._keys = self._groups * len(free) + ranks
        self._first_keys = np.arange(groups.max() + 1) * len(free)
        self._starts = np.searchsorted(self._keys, self._first_keys)
        self.fewest = np.bincount(groups[self._included], minlength=len(self._starts))
        self.most = self.fewest + np.diff(self._starts, append=len(free))
        # Each group is summed alone, so that no group's rounding error reaches another.
        parts = np.split(worth[self._people], self._starts[1:])
        self._sums = np.concatenate([np.r_[0.0, part.cumsum()] for part in parts])
        self._first_sums = self._starts + np.arange(len(parts)) - self.fewest
        self._smallest = np.ceil(constraints.totals.low.max(initial=0))
        self._largest = np.floor(constraints.totals.high.min(initial=constraints.count))

    def best_counts(self, low: Ints, high: Ints) -> Ints | None:
        """The best counts within these ranges and the size, or None if there are none."""
        if (low > high).any() or max(low.sum(), self._smallest) > min(high.sum(), self._largest):
            return None

        def down_to(rank: int) -> Ints:
            above = np.searchsorted(self._keys, self._first_keys + rank) - self._starts
            return np.asarray(np.minimum(np.maximum(self.fewest + above, low), high))

        size = min(max(down_to(self._gainful).sum(), self._smallest), self._largest)
        ranks = range(len(self._ranked))
        return down_to(bisect_left(ranks, size, key=lambda rank: down_to(rank).sum()))

    def worth(self, counts: Ints) -> float:
        return float(self._sums[self._first_sums + counts].sum())

    def members(self, counts: Ints) -> Bools:
        members, ends = self._included.copy(), self._starts + counts - self.fewest
        members[self._people] = np.arange(len(self._people)) < ends[self._groups]
        return members
