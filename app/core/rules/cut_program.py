"""The best mixture of thresholds under any linear limits, by column generation.

It serves where a group's hull is not enough: where groups share their thresholds, where the number
selected is limited, and where the limits must hold across confidence bands. One chance for
everyone meets every limit, so the program over all cuts always has a solution.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from app.core.rules.cuts import Cuts
from app.core.rules.goal import ANY_SHARE, Goal
from app.core.rules.guarantee import Bands
from app.core.rules.rule import Steps
from app.core.solver import SolverFailed, solve_linear
from app.core.stats.counts import Counts
from app.core.types import Bools, Floats, Ints

_DUST = 1e-11
_FIRST_CUTS = 40
_NEW_CUTS = 10
_BANDED_CUTS = 400
_MOST_COLUMNS = 8_000
"""Many groups share this many first cuts."""
_MANY_GROUPS = 100
"""From here the simplex method takes many rounds, and the interior point method few."""
_WINDOWS = (0.003, 0.03, 0.2)
_FOR_LESS_CHANCE = 0.003
"""The share of a rule's gain over a lottery that may be given up to leave fewer to chance."""


class Mixed(NamedTuple):
    """Each group's steps, their total `Goal.regret`, and the least that the program allows."""

    rule: list[Steps]
    regret: float
    least_regret: float


@dataclass(frozen=True)
class _Solution:
    """Each block's descending cuts and their weights.

    `prices` (G, 3) is the regret of selecting one more positive, negative or unlabelled person of
    each group, with the limits' multipliers added.
    """

    cuts: list[Ints]
    weights: list[Floats]
    regret: float
    prices: Floats


def best_mixture(
    blocks: Sequence[Cuts],
    totals: Counts,
    goal: Goal,
    *,
    bands: Bands | None = None,
    narrow: bool = False,
) -> Mixed:
    """One mixture for each block of groups. `totals` are the groups' counts under any rule.

    It is exact, unless `bands` are given: then the limits hold for all rates within them, and the
    cuts come from a grid. With `narrow`, a slightly costlier mixture of nearby cuts is preferred.
    """
    program = _Program(blocks, totals, goal, bands)
    best = program.optimum()
    chosen = program.narrowed(best) if narrow else best
    steps: dict[int, Steps] = {}
    for block, cuts, weights in zip(blocks, chosen.cuts, chosen.weights, strict=True):
        steps |= dict.fromkeys(block.members.tolist(), block.steps(cuts, weights))
    return Mixed([steps[g] for g in range(len(steps))], chosen.regret, best.regret)


class _Program:
    """The variables are the cuts' weights, then a ceiling for each limit and pair of `_sides`."""

    def __init__(
        self, blocks: Sequence[Cuts], totals: Counts, goal: Goal, bands: Bands | None
    ) -> None:
        self._blocks, self._totals, self._goal, self._bands = blocks, totals, goal, bands
        self._groups = len(totals.tp)
        self._limits = goal.limits if self._groups > 1 else []
        self._most_cuts = max(_MOST_COLUMNS // len(blocks), 8)
        self._everyone = float(totals.everyone.sum())
        # About the better constant rule's cost, so that rare labels are not lost in tolerances.
        # The floor keeps the costs small enough for the solver where one mistake costs nothing.
        constants = np.abs(goal.regrets[:2]) * [totals.positives.sum(), totals.negatives.sum()]
        self._scale = max(float(constants.min()), 0.01 * float(totals.size.sum()))

    def optimum(self) -> _Solution:
        free = not self._limits and self._goal.capacity == ANY_SHARE
        if free and not any(block.reversible for block in self._blocks):
            return self._cheapest_cuts()
        count = min(_FIRST_CUTS if self._bands is None else _BANDED_CUTS, self._most_cuts)
        cuts = [block.spaced(count) for block in self._blocks]
        while True:
            solution = self._solve(cuts)
            if solution is None:
                raise SolverFailed("it found no rule, though one chance for everyone is one.")
            if self._bands is not None:
                return solution
            more = [
                self._with_cheaper(block, own, solution.prices)
                for block, own in zip(self._blocks, cuts, strict=True)
            ]
            if sum(map(len, more)) == sum(map(len, cuts)):
                return solution
            cuts = more

    def narrowed(self, best: _Solution) -> _Solution:
        """The solution in the narrowest window around each median cut that costs little more."""
        gain = self._goal.constant_regret(self._totals) - best.regret
        medians, spread = [], 0.0
        for block, cuts, weights in zip(self._blocks, best.cuts, best.weights, strict=True):
            if block.reversible:
                return best
            medians.append(block.people[cuts[np.searchsorted(np.cumsum(weights), 0.5)]])
            spread = max(spread, np.ptp(block.people[cuts[weights > 0]]) / block.people[-1])
        for reach in (window for window in _WINDOWS if 2 * window < spread):
            near = [
                block.spaced(2 * _FIRST_CUTS, *(at + reach * block.people[-1] * np.array([-1, 1])))
                for block, at in zip(self._blocks, medians, strict=True)
            ]
            found = self._solve(near)
            if found is not None and found.regret <= best.regret + _FOR_LESS_CHANCE * gain:
                return found
        return best

    def _cheapest_cuts(self) -> _Solution:
        prices = np.tile(self._goal.regrets, (self._groups, 1))
        costs = [block.totals(prices[block.members]) for block in self._blocks]
        cuts = [np.argmin(own, keepdims=True) for own in costs]
        return _Solution(cuts, [np.ones(1)] * len(cuts), sum(own.min() for own in costs), prices)

    def _with_cheaper(self, block: Cuts, cuts: Ints, prices: Floats) -> Ints:
        """The ascending cuts, and the best of each stretch between them that beats them all."""
        costs = block.totals(prices[block.members])
        lows = np.minimum.reduceat(costs, cuts)
        better = np.flatnonzero(lows < costs[cuts].min() - _DUST * self._scale)
        stretches = better[np.argsort(lows[better])[:_NEW_CUTS]]
        found = [cuts[k] + np.argmin(costs[cuts[k] : cuts[k + 1]]) for k in stretches]
        return np.union1d(cuts, np.array(found, dtype=np.intp))

    def _columns(self, block: Cuts, cuts: Ints) -> tuple[Floats, Floats, Floats]:
        """Regret and weight selected, (2, K); the limits' low and high values, (L, members, K)."""
        counts = block.counts(cuts)
        regret = self._goal.regret(counts.selected, counts.tp)
        sums = np.array([regret.sum(axis=0), counts.all_selected.sum(axis=0)])
        shape = len(self._limits), len(block.members), len(cuts) + block.reversible
        lows, highs = np.empty(shape), np.empty(shape)
        for k, limit in enumerate(self._limits):
            low = high = limit.rate(counts)
            if self._bands is not None:
                band = self._bands.around(limit.rate, block.members, block.thresholds(cuts))
                # The bands may rest on some of the rows, and the limits must hold on all.
                low, high = np.minimum(low, band[0]), np.maximum(high, band[1])
            if block.reversible:
                low, high = np.c_[low, 1 - high[:, 1]], np.c_[high, 1 - low[:, 1]]
            lows[k], highs[k] = limit.oriented(low, high)
        return np.c_[sums, sums[:, 0] - sums[:, 1]] if block.reversible else sums, lows, highs

    def _sides(self) -> list[tuple[Bools, Bools]]:
        """Pairs of sets of groups, such that any two groups are opposed in one of the pairs.

        A band must not be compared with itself, so then each binary digit of the groups' numbers
        splits them in two. That takes G log G rows, where all pairs would take G².
        """
        if self._bands is None:
            return [(np.ones(self._groups, dtype=np.bool_),) * 2]
        digits = range((self._groups - 1).bit_length())
        halves = [(np.arange(self._groups) >> digit) % 2 == 1 for digit in digits]
        return [pair for half in halves for pair in ((half, ~half), (~half, half))]

    def _matrix(
        self, lows: Sequence[Floats], highs: Sequence[Floats], selected: Floats
    ) -> tuple["sparse.csc_array[np.float64]", Floats]:
        """A and b of Ax ≤ b. Each ceiling has G rows above it and G below; the capacity is last."""
        widths = [part.shape[2] for part in lows]
        spans = np.split(np.arange(len(selected)), np.cumsum(widths[:-1], dtype=int))
        pairs = list(zip(self._blocks, spans, strict=True))
        groups = np.concatenate([np.repeat(block.members, len(span)) for block, span in pairs])
        columns = np.concatenate([np.tile(span, len(block.members)) for block, span in pairs])
        entries, ceiling = [], len(selected)
        ends: list[float] = []
        for k, limit in enumerate(self._limits):
            low, high = (np.concatenate([p[k].ravel() for p in parts]) for parts in (lows, highs))
            for above, below in self._sides():
                for side, values, share, end in (
                    (above, high, -1.0, 0.0),
                    (below, -low, limit.ratio, limit.tolerance),
                ):
                    rows = len(ends) + np.arange(self._groups)
                    entries.append((values * side[groups], rows[groups], columns))
                    entries.append((share * side, rows, np.full(self._groups, ceiling)))
                    ends += [end] * self._groups
                ceiling += 1
        for sign, end in zip((-1, 1), self._goal.capacity, strict=True):
            row = np.full(len(selected), len(ends))
            entries.append((sign * selected / self._everyone, row, np.arange(len(selected))))
            # A bound that is no limit is moved out of reach, where it cannot take a multiplier.
            ends.append(sign * end + (end == (sign > 0)))
        values, *places = map(np.concatenate, zip(*entries, strict=True))
        matrix = sparse.csc_array((values, tuple(places)), shape=(len(ends), ceiling))
        matrix.eliminate_zeros()
        return matrix, np.array(ends)

    def _solve(self, ascending: list[Ints]) -> _Solution | None:
        """None where these cuts cannot meet the limits."""
        cuts = [own[::-1] for own in ascending]
        sums, lows, highs = zip(*map(self._columns, self._blocks, cuts), strict=True)
        regret, selected = np.concatenate(sums, axis=1)
        matrix, ends = self._matrix(lows, highs, selected)
        starts = np.cumsum([0, *(part.shape[1] for part in sums)])
        owners = sparse.csr_array(
            (np.ones(len(regret)), np.arange(len(regret)), starts), (len(cuts), matrix.shape[1])
        )
        found = solve_linear(
            np.append(regret / self._scale, np.zeros(matrix.shape[1] - len(regret))),
            at_most=(matrix, ends),
            equal=(owners, np.ones(len(cuts))),
            method="highs-ds" if self._groups < _MANY_GROUPS else "highs-ipm",
            tolerance=1e-10,
            presolve=False,
        )
        if found is None:
            return None
        mix = np.where(found.x > _DUST, found.x, 0)[: len(regret)]
        weights = [part / part.sum() for part in np.split(mix, starts[1:-1])]
        total = float(regret @ np.concatenate(weights))
        return _Solution(cuts, weights, total, self._prices(found.prices * self._scale))

    def _prices(self, multipliers: Floats) -> Floats:
        """From the multipliers of the rows, in their order. Banded rates have no fixed prices."""
        prices = np.tile(self._goal.regrets, (self._groups, 1))
        if self._bands is None:
            pairs = multipliers[:-2].reshape(len(self._limits), 2, self._groups)
            for limit, (above, below) in zip(self._limits, pairs, strict=True):
                prices += (above - below)[:, None] * limit.slopes(self._totals)
        return np.asarray(prices + (multipliers[-1] - multipliers[-2]) / self._everyone)
