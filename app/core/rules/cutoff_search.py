"""One cut-off for each group, by branch and bound over boxes: a range of options for each group.

The sum of each range's least regret bounds a box. Where those options also meet the limits, they
solve it. Otherwise it is split in two, and the limits narrow both halves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from app.core.rules.goal import ANY_SHARE, Limit
from app.core.rules.ranges import RangeMinimum, RisingShares
from app.core.rules.ties import ROUNDING, SOLVER_TOLERANCE, fixed_lot
from app.core.types import Bools, Floats, Ints

_ROUNDS = 120
_RANGES_PER_ROUND = 4_000
"""With three groups or more, these two bound the work. A clock would make the rule depend on it."""
_BOXES_OF_TWO = 100_000
_ROUNDS_PER_PRICE = 8
_NARROWINGS = 3
_ROOM = 2 * SOLVER_TOLERANCE
"""Narrowing keeps a little more than the limits allow, so that rounding loses nothing."""


@dataclass(frozen=True)
class Options:
    """What each of G groups can be given, in one list that has `sizes` options for each.

    `regret`, `good` and `unlabelled` are shares of everyone: the last two count those who get the
    good outcome, and `capacity` limits the sum of `good`. Each of `limits` has a low and a high
    value for every option. The search is fast where all of these but `regret` rise within a group.
    """

    sizes: Ints
    regret: Floats
    good: RisingShares
    unlabelled: Floats
    capacity: tuple[float, float]
    limits: Sequence[tuple[Limit, RisingShares, RisingShares]]


class Found(NamedTuple):
    """Each group's option, if any were found, and a regret that no options are below.

    The bound is ∞ where it is proven that none meet the limits.
    """

    positions: Ints | None
    bound: float


def highest_other(values: Floats) -> Floats:
    """For each of two or more columns, the highest value of the other columns."""
    top = np.partition(values, -2, axis=1)
    return np.where(values == top[:, -1:], top[:, -2:-1], top[:, -1:])


def excesses(limit: Limit, low: Floats, high: Floats) -> Floats:
    """How far each group's low value is under what the others' high values need: (N, G)."""
    return limit.ratio * highest_other(high) - low - limit.tolerance


class CutoffSearch:
    """Points and the boxes' `first` and `last` corners are positions in the list, shape (N, G)."""

    def __init__(self, options: Options) -> None:
        self._options, self._groups = options, len(options.sizes)
        self._order = np.lexsort((-options.good.values, options.unlabelled))
        self._cheapest = self._priced_cheapest = self._tree(0.0)
        self._price, self._slack = 0.0, ROUNDING * self._groups
        self._best = np.empty((0, self._groups), dtype=np.intp)
        self._regret = np.inf

    def run(self) -> Found:
        """With one or two groups the search always ends with a proof."""
        ends = np.cumsum(self._options.sizes)[None]
        first, last, bounds = ends - self._options.sizes, ends - 1, np.array([-np.inf])
        self._offer(np.concatenate((first, last)))
        exact, rounds = self._groups <= 2, 0
        batch = _BOXES_OF_TWO if exact else max(_RANGES_PER_ROUND // self._groups, 8)
        while len(bounds) and (exact or rounds < _ROUNDS):
            now, later = np.split(np.argsort(bounds, kind="stable"), [batch])
            if self._options.capacity != ANY_SHARE and rounds % _ROUNDS_PER_PRICE == 0:
                self._set_price(first[now[0]], last[now[0]])
            firsts, lasts, more = self._divide(first[now], last[now], bounds[now], rounds)
            first, last = np.r_[first[later], firsts], np.r_[last[later], lasts]
            bounds = np.r_[bounds[later], more]
            hopeful = bounds <= self._regret + self._slack
            first, last, bounds = first[hopeful], last[hopeful], bounds[hopeful]
            rounds += 1
        positions = self._best[0] if len(self._best) else None
        return Found(positions, float(bounds.min(initial=self._regret)))

    def _divide(
        self, first: Ints, last: Ints, bounds: Floats, turn: int
    ) -> tuple[Ints, Ints, Floats]:
        """The halves of the boxes that remain open, with their bounds."""
        for _ in range(_NARROWINGS):
            first, last = self._narrowed(first, last)
            filled = (first <= last).all(axis=1)
            first, last, bounds = first[filled], last[filled], bounds[filled]
        points = self._cheapest(first, last)
        own = self._options.regret[points].sum(axis=1)
        unsolved = ~self._offer(points) & (first < last).any(axis=1)
        if self._price:
            priced = self._priced_cheapest(first, last)
            costs = self._options.regret[priced] + self._price * self._options.good.values[priced]
            dual = costs.sum(axis=1) - self._worth_of_capacity(self._price) - _ROOM
            points, own = np.where((dual > own)[:, None], priced, points), np.maximum(dual, own)
        if self._groups > 2:
            for tried in (points, first, last):
                self._offer(self._within_capacity(tried, first, last, turn))
        bounds = np.maximum(bounds, own)
        unsolved &= bounds <= self._regret + self._slack
        first, last, bounds = first[unsolved], last[unsolved], bounds[unsolved]
        upper_first, lower_last = self._split(first, last, points[unsolved])
        return np.r_[first, upper_first], np.r_[lower_last, last], np.r_[bounds, bounds]

    def _narrowed(self, first: Ints, last: Ints) -> tuple[Ints, Ints]:
        """Without the options that break a limit whatever the other groups take from the box."""
        firsts, lasts, good = [first], [last], self._options.good
        for limit, low, high in self._options.limits:
            room = limit.tolerance + _ROOM
            floors = limit.ratio * highest_other(high.least_from(first)) - room
            firsts.append(low.first_at_least(floors))
            ceilings = (room - highest_other(-low.most_up_to(last))) / limit.ratio
            lasts.append(high.last_at_most(ceilings))
        if self._options.capacity != ANY_SHARE:
            least, most = self._options.capacity
            fewest, greatest = good.least_from(first), good.most_up_to(last)
            firsts.append(good.first_at_least(least - _ROOM - _sum_of_others(greatest)))
            lasts.append(good.last_at_most(most + _ROOM - _sum_of_others(fewest)))
        return np.max(firsts, axis=0), np.min(lasts, axis=0)

    def _split(self, first: Ints, last: Ints, points: Ints) -> tuple[Ints, Ints]:
        """Where each box's upper half begins, and where its lower half ends.

        The longest range is halved. Among more than two groups that would take too many steps, so
        the limit that `points` break most is split instead: either no group is above some level, or
        one is, and all the others must come near it.
        """
        longest = np.arange(self._groups) == (last - first).argmax(axis=1)[:, None]
        middle = (first + last) // 2
        upper, lower = np.where(longest, middle + 1, first), np.where(longest, middle, last)
        worst = np.full(len(first), SOLVER_TOLERANCE)
        for limit, low, high in self._options.limits if self._groups > 2 else ():
            excess = excesses(limit, low.values[points], high.values[points]).max(axis=1)
            level = (high.values[points].max(axis=1) - excess / limit.ratio / 2)[:, None]
            below = np.minimum(high.last_at_most(level), last)
            near = low.first_at_least(limit.ratio * level - limit.tolerance - _ROOM)
            above = np.maximum(np.minimum(near, high.first_at_least(level)), first)
            better = (excess > worst) & (below < last).any(axis=1) & (above > first).any(axis=1)
            upper[better], lower[better], worst[better] = (
                a[better] for a in (above, below, excess)
            )
        # An empty half shrinks to one corner, so that every position stays within its group.
        empty_upper, empty_lower = (upper > last).any(axis=1), (lower < first).any(axis=1)
        upper[empty_upper], lower[empty_lower] = last[empty_upper], first[empty_lower]
        return upper, lower

    def _within_capacity(self, points: Ints, first: Ints, last: Ints, turn: int) -> Ints:
        """The points, with one group moved as far as the capacity needs. The groups take turns."""
        good = self._options.good
        shares = good.values[points]
        total = shares.sum(axis=1, keepdims=True)
        lacking = total.clip(*self._options.capacity) - total
        more = good.first_at_least(shares + lacking - ROUNDING)
        moved = np.where(lacking > 0, more, good.last_at_most(shares + lacking + ROUNDING))
        turns = (np.arange(len(points))[:, None] + turn) % self._groups == np.arange(self._groups)
        return np.where(turns & (lacking != 0), moved.clip(first, last), points)

    def _offer(self, points: Ints) -> Bools:
        """Which points meet every limit. The best so far is kept, with ties as ties.py says."""
        options = self._options
        total = options.good.values[points].sum(axis=1)
        meets: Bools = np.abs(total - total.clip(*options.capacity)) <= SOLVER_TOLERANCE
        for limit, low, high in options.limits:
            excess = excesses(limit, low.values[points], high.values[points])
            meets &= (excess <= SOLVER_TOLERANCE).all(axis=1)
        if meets.any():
            tied = np.concatenate((self._best, points[meets]))
            for values, weights in (
                (options.regret, 1.0),
                (options.unlabelled, 1.0),
                (options.good.values, -1.0),
                (options.good.values, fixed_lot(self._groups)),
            ):
                sums = (values[tied] * weights).sum(axis=1)
                tied = tied[sums <= sums.min() + self._slack]
            self._best, self._regret = tied[:1], float(options.regret[tied[0]].sum())
        return meets

    def _set_price(self, first: Ints, last: Ints) -> None:
        """Any price on a place gives every box a bound. This one gives this box its highest."""
        inside = np.concatenate(list(map(np.arange, first, last + 1)))
        regret, good = self._options.regret[inside], self._options.good.values[inside]
        starts = np.searchsorted(inside, first)

        def negated_bound(price: float) -> float:
            least = np.minimum.reduceat(regret + price * good, starts)
            return self._worth_of_capacity(price) - float(least.sum())

        self._price = round(float(minimize_scalar(negated_bound, bounds=(-1, 1)).x), 4)
        self._priced_cheapest = self._tree(self._price)

    def _worth_of_capacity(self, price: float) -> float:
        return max(price * end for end in self._options.capacity)

    def _tree(self, price: float) -> RangeMinimum:
        costs = self._options.regret + price * self._options.good.values
        return RangeMinimum(np.rint(costs / ROUNDING), self._order)


def _sum_of_others(values: Floats) -> Floats:
    return np.asarray(values.sum(axis=1, keepdims=True) - values)
