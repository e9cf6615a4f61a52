"""Bounds and a search for small sets, under a utility that has a `pair_matrix`.

McCormick's rows do not use the fact that in a team of k, each member has only k − 1 partners. A
member adds at most their own value and half of their k − 1 best pairs (Gilmore and Lawler's bound).
A branch and bound applies this to the open places of every partial team, a batch at a time.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from app.core.selection.constraints import SET_TOLERANCE, Constraints
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.solution import negligible
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats, Ints

_MOST_CANDIDATES, _MOST_PLACES, _MOST_TEAMS = 300, 20, 10**13
# Work is counted in teams × candidates and not in seconds, so that answers repeat.
_WORK_LIMIT = 300_000_000
_BATCH = 100_000


def most_added(utility: Utility, largest: int) -> Floats:
    """The most that each candidate adds to a set of up to `largest` members, of shape (N,).

    No such set is worth more than U(nobody) plus the sum of its members' entries.
    """
    pairs, alone = _pair_matrix(utility).tocoo(), utility.gradient(np.zeros(utility.size))[1]
    order = np.lexsort((-pairs.data, pairs.row))
    people, bonuses = pairs.row[order], np.maximum(pairs.data[order], 0)
    counted = np.arange(len(people)) - np.searchsorted(people, people) < largest - 1
    return np.asarray(alone + np.bincount(people, bonuses * counted, utility.size) / 2)


def _pair_matrix(utility: Utility) -> sparse.csr_array:
    pairs = utility.pair_matrix()
    assert pairs is not None
    return pairs


class _Teams(NamedTuple):
    """Partial teams of one size. Each may take only the candidates after its `last`."""

    members: Bools
    last: Ints
    values: Floats
    slopes: Floats

    def only(self, rows: Ints | Bools) -> "_Teams":
        return _Teams(self.members[rows], self.last[rows], self.values[rows], self.slopes[rows])


class TeamSearch:
    """Looks among the sets of `smallest` to `largest` members for one better than `best`."""

    def __init__(
        self, utility: Utility, constraints: Constraints, smallest: int, largest: int, best: Bools
    ) -> None:
        self.utility, self.constraints = utility, constraints
        self.best, self.value = best, utility.value(best)
        included = len(constraints.include)
        self._needed, self._places = smallest - included, largest - included
        matrix = constraints.totals.matrix
        slack = SET_TOLERANCE * abs(matrix).sum(axis=1)
        # Later members with negative costs can bring a total back under its maximum.
        self._most_spent = constraints.totals.high + slack - matrix.minimum(0).sum(axis=1)
        free = np.flatnonzero(constraints.free)
        # With the strongest first, most branches hold only weak candidates and are pruned early.
        self._order = free[np.argsort(-most_added(utility, largest)[free], kind="stable")]

    def prove(self, deadline: Deadline) -> float:
        """An upper bound on those sets, which `best` then attains.

        It is ∞ if the problem is too large, or if the search reaches its limit on work or time.
        """
        count, places = len(self._order), self._places
        if self.utility.size > _MOST_CANDIDATES or not 0 < places <= _MOST_PLACES:
            return np.inf
        if math.comb(count, min(places, count // 2)) > _MOST_TEAMS:
            return np.inf
        pairs = _pair_matrix(self.utility).toarray()[np.ix_(self._order, self._order)]
        partners = _best_partners(pairs, self._needed, places)
        value, slopes = self.utility.gradient(self.constraints.lower)
        included = self.constraints.lower[None] > 0
        root = _Teams(included, np.array([-1]), np.array([value]), slopes[None, self._order])
        self._keep_best(root)
        stack, work = [(root, 0, 0)], 0
        while stack:
            if work > _WORK_LIMIT or deadline.stops():
                return np.inf
            teams, size, done = stack.pop()
            rows = np.arange(done, min(done + 1 + 4 * _BATCH // count**2, len(teams.last)))
            if rows[-1] + 1 < len(teams.last):
                stack.append((teams, size, int(rows[-1]) + 1))
            grown = self._grow(teams.only(rows), pairs)
            work += grown.slopes.size
            self._keep_best(grown)
            if size + 1 < places:
                promising = self._promising(grown, size + 1, partners[size + 1])
                if promising.any():
                    stack.append((grown.only(promising), size + 1, 0))
        return self._cutoff

    @property
    def _cutoff(self) -> float:
        return self.value + negligible(self.utility, self.value, 1e-12)

    def _grow(self, teams: _Teams, pairs: Floats) -> _Teams:
        """Every team that results from adding one later candidate to one of `teams`."""
        rows, joining = np.nonzero(np.arange(len(pairs)) > teams.last[:, None])
        members = teams.members[rows]
        members[np.arange(len(rows)), self._order[joining]] = True
        values = teams.values[rows] + teams.slopes[rows, joining]
        return _Teams(members, joining, values, teams.slopes[rows] + pairs[joining])

    def _keep_best(self, teams: _Teams) -> None:
        better = np.flatnonzero(teams.values > self._cutoff)
        if len(better) and (allowed := self.constraints.allows_sets(teams.members[better])).any():
            row = better[allowed][teams.values[better[allowed]].argmax()]
            self.best, self.value = teams.members[row], float(teams.values[row])

    def _promising(self, teams: _Teams, size: int, partners: Floats) -> Bools:
        """Which teams could still grow into a better set."""
        shares = teams.slopes + partners[teams.last + 1]
        shares.sort(axis=1)
        gains = _best_total(shares[:, ::-1], max(self._needed - size, 1), self._places - size)
        promising = teams.values + gains > self._cutoff
        totals = self.constraints.totals
        spent = (totals.matrix @ teams.members[promising].T).T
        promising[promising] = (spent <= self._most_spent).all(axis=1)
        return promising


def _best_total(descending: Floats, least: int, most: int) -> Floats:
    """The highest sum of `least` to `most` entries of each row."""
    optional = np.maximum(descending[:, least:most], 0)
    return np.asarray(descending[:, :least].sum(axis=1) + optional.sum(axis=1))


def _best_partners(pairs: Floats, needed: int, places: int) -> Floats:
    """[size, start, i]: half of i's best pairs with others who complete a team of `size`.

    Only the candidates from `start` on can still join, and the entry is −∞ for those before.
    """
    count = len(pairs)
    others = np.where(np.eye(count, dtype=np.bool_), -np.inf, pairs)
    halves = np.full((places, count + 1, count), -np.inf)
    for start in range(count):
        descending = np.sort(others[start:, start:], axis=1)[:, ::-1]
        for size in range(1, places):
            total = _best_total(descending, max(needed - size - 1, 0), places - size - 1)
            halves[size, start, start:] = total / 2
    return halves
