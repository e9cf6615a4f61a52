"""The linear program over mixtures of thresholds, solved by column generation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.core.rules.cuts import Cuts
from app.core.rules.goal import Goal, Limit
from app.core.rules.guarantee import Bands
from app.core.rules.rule import Steps
from app.core.rules.ties import SOLVER_TOLERANCE
from app.core.solver import SolverFailed, solve_linear
from app.core.stats.counts import Counts
from app.core.types import Bools, Floats, Ints

_DUST = 1e-11
_NEW_CUTS = 10
_MANY_GROUPS = 100
"""From here the simplex method takes many rounds, and the interior point method few."""


@dataclass(frozen=True)
class CutSolution:
    """Each block's descending cuts, and their weights. With `grown`, no other cut is cheaper.

    A mixture is just as good if it uses only options that are `tied`, and leaves no room in the
    rows that are `binding`. Where the solution is `unique`, there is no other such mixture.
    """

    cuts: list[Ints]
    weights: list[Floats]
    regret: float
    grown: bool
    tied: list[Bools]
    binding: Bools
    unique: bool

    @property
    def used(self) -> list[Ints]:
        """The cuts that have weight, where no block is reversible."""
        return [own[mix > 0] for own, mix in zip(self.cuts, self.weights, strict=True)]


class CutProgram:
    """The variables are the options' weights, then a ceiling for each limit and pair of `_sides`.

    A block's options are its cuts and then, where it is reversible, the reversed prediction.
    `regrets` has the regret of each, in units of `scale`.
    """

    def __init__(
        self, blocks: Sequence[Cuts], totals: Counts, goal: Goal, bands: Bands | None
    ) -> None:
        self.blocks, self.goal, self._totals, self._bands = blocks, goal, totals, bands
        self._groups = len(totals.tp)
        self._limits = goal.limits if self._groups > 1 else []
        self.everyone = float(sum(block.people[-1] for block in blocks))
        # About the better constant rule's cost, so that rare labels are not lost in tolerances.
        # The floor keeps the costs small enough for the solver where one mistake costs nothing.
        constants = np.abs(goal.regrets[:2]) * [totals.positives.sum(), totals.negatives.sum()]
        self.scale = max(float(constants.min()), 0.01 * float(totals.size.sum()))
        self.regrets = [option_sums(b, b.totals(goal.regrets) / self.scale) for b in blocks]

    def rule(self, solution: CutSolution) -> list[Steps]:
        rule = []
        for block, cuts, weights in zip(self.blocks, solution.cuts, solution.weights, strict=True):
            rule += [block.steps(cuts, weights)] * len(block.members)
        return rule

    def minimize(
        self, costs: list[Floats], cuts: list[Ints], binding: Bools | None = None, *, grow: bool
    ) -> CutSolution:
        """The cheapest mixture of these ascending cuts, and with `grow` of any between them.

        `costs` has each option's, with ∞ for one that is barred. The `binding` rows must leave no
        room. Some mixture of these cuts must meet the limits.
        """
        while True:
            options = [
                np.append(own[::-1], np.arange(len(block.people), len(all_costs)))
                for block, own, all_costs in zip(self.blocks, cuts, costs, strict=True)
            ]
            weights, reduced, multipliers = self._solve(costs, options, binding)
            if not grow:
                break
            reduced = self._reduced_costs(costs, multipliers)
            more = list(map(_with_cheaper, cuts, reduced))
            if sum(map(len, more)) == sum(map(len, cuts)):
                break
            cuts = more
        tied = [own <= own.min() + SOLVER_TOLERANCE for own in reduced]
        regret = 0.0
        for own, among, mix, regrets in zip(tied, options, weights, self.regrets, strict=True):
            own[among[mix > 0]] = True
            regret += float(regrets[among] @ mix) * self.scale
        priced = np.abs(multipliers) > SOLVER_TOLERANCE
        # Rows with a price are independent. The solution is unique if they, and each block's sum
        # of 1, are as many as the variables in them that may move.
        ceilings = priced[:-2].reshape(-1, 2 * self._groups).any(axis=1).sum()
        unique = bool(sum(map(np.count_nonzero, tied)) + ceilings <= len(tied) + priced.sum())
        binding = priced if binding is None else priced | binding
        return CutSolution(
            [own[::-1] for own in cuts], weights, regret, grow, tied, binding, unique
        )

    def among_equals(self, best: CutSolution, costs: list[Floats]) -> CutSolution:
        """Of the mixtures that are as good as `best`, the cheapest by other costs."""
        if best.unique:
            return best
        cuts = []
        for block, own, tied in zip(self.blocks, best.cuts, best.tied, strict=True):
            # New cuts are sought between old ones, so the ends stay in the list.
            keep = tied[own] | block.reversible | (own == own[0]) | (own == own[-1])
            cuts.append(own[keep][::-1])
        costs = [np.where(tied, own, np.inf) for own, tied in zip(costs, best.tied, strict=True)]
        return self.minimize(costs, cuts, best.binding, grow=best.grown)

    def _columns(self, block: Cuts, options: Ints) -> tuple[Floats, Floats, Floats]:
        """The weight that each option selects, and its `limit_values`."""
        selected = option_sums(block, block.people)[options]
        return selected, *limit_values(block, options, self._limits, self._bands)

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
    ) -> tuple["sparse.csr_array[np.float64]", Floats]:
        """A and b of Ax ≤ b. Each ceiling has G rows above it and G below; the capacity is last."""
        widths = [part.shape[2] for part in lows]
        spans = np.split(np.arange(len(selected)), np.cumsum(widths[:-1], dtype=int))
        pairs = list(zip(self.blocks, spans, strict=True))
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
        for sign, end in zip((-1, 1), self.goal.capacity, strict=True):
            row = np.full(len(selected), len(ends))
            entries.append((sign * selected / self.everyone, row, np.arange(len(selected))))
            # A bound that is no limit is moved out of reach, where it cannot take a multiplier.
            ends.append(sign * end + (end == (sign > 0)))
        values, *places = map(np.concatenate, zip(*entries, strict=True))
        matrix = sparse.csc_array((values, tuple(places)), shape=(len(ends), ceiling)).tocsr()
        matrix.eliminate_zeros()
        return matrix, np.array(ends)

    def _solve(
        self, costs: list[Floats], options: list[Ints], binding: Bools | None
    ) -> tuple[list[Floats], list[Floats], Floats]:
        """The weights of `options`, each option's reduced cost, and the rows' multipliers.

        The reduced cost is ∞ for an option that is barred, or that is not among these.
        """
        selected, lows, highs = zip(*map(self._columns, self.blocks, options), strict=True)
        matrix, ends = self._matrix(lows, highs, np.concatenate(selected))
        cost = np.concatenate([own[among] for own, among in zip(costs, options, strict=True)])
        count, barred = len(cost), np.isinf(cost)
        starts = np.cumsum([0, *map(len, options)])
        owners = sparse.csr_array(
            (np.ones(count), np.arange(count), starts), (len(options), matrix.shape[1])
        )
        tight = np.zeros(len(ends), dtype=np.bool_) if binding is None else binding
        # The ceilings' own bounds are out of reach, so that only rows take multipliers.
        bounds = np.tile([-1, np.inf], (matrix.shape[1], 1))
        bounds[:count] = np.column_stack((np.zeros(count), np.where(barred, 0, np.inf)))
        found = solve_linear(
            np.append(np.where(barred, 0, cost), np.zeros(len(bounds) - count)),
            at_most=(matrix[~tight], ends[~tight]),
            equal=(
                sparse.vstack((matrix[tight], owners)),
                np.r_[ends[tight], [1.0] * len(options)],
            ),
            bounds=bounds,
            method="highs-ds" if self._groups < _MANY_GROUPS else "highs-ipm",
            tolerance=SOLVER_TOLERANCE,
            presolve=False,
        )
        if found is None:
            raise SolverFailed("it found no rule, though there is one.")
        multipliers = np.empty(len(ends))
        multipliers[~tight], multipliers[tight] = found.prices, found.equal_prices[: tight.sum()]
        mixes = np.split(np.where(found.x > _DUST, found.x, 0)[:count], starts[1:-1])
        known = np.split(np.where(barred, np.inf, found.reduced_costs[:count]), starts[1:-1])
        reduced = [np.full(len(own), np.inf) for own in costs]
        for own, among, values in zip(reduced, options, known, strict=True):
            own[among] = values
        return [mix / mix.sum() for mix in mixes], reduced, multipliers

    def _reduced_costs(self, costs: list[Floats], multipliers: Floats) -> list[Floats]:
        """Each option's cost with its part in every row priced in, up to a constant per block."""
        prices = np.zeros((self._groups, 3))
        pairs = multipliers[:-2].reshape(len(self._limits), 2, self._groups)
        for limit, (above, below) in zip(self._limits, pairs, strict=True):
            prices += (above - below)[:, None] * limit.slopes(self._totals)
        place = (multipliers[-1] - multipliers[-2]) / self.everyone
        return [
            own + option_sums(block, block.totals(prices[block.members]) + place * block.people)
            for block, own in zip(self.blocks, costs, strict=True)
        ]


def option_sums(block: Cuts, sums: Floats) -> Floats:
    """A sum over the people of each option, from that of each cut."""
    return np.append(sums, sums[2] - sums[1]) if block.reversible else sums


def limit_values(
    block: Cuts, options: Ints, limits: Sequence[Limit], bands: Bands | None
) -> tuple[Floats, Floats]:
    """The limits' low and high values, each (L, members, K), which differ only under `bands`.

    The K options are descending cuts. A reversible block's are all three, and then the reversal.
    """
    cuts = options[: len(options) - block.reversible]
    counts = block.counts(cuts)
    shape = len(limits), len(block.members), len(options)
    lows, highs = np.empty(shape), np.empty(shape)
    for k, limit in enumerate(limits):
        low = high = limit.rate(counts)
        if bands is not None:
            band = bands.around(limit.rate, block.members, block.thresholds(cuts))
            # The bands may rest on some of the rows, and the limits must hold on all.
            low, high = np.minimum(low, band[0]), np.maximum(high, band[1])
        if block.reversible:
            low, high = np.c_[low, 1 - high[:, 1]], np.c_[high, 1 - low[:, 1]]
        lows[k], highs[k] = limit.oriented(low, high)
    return lows, highs


def _with_cheaper(cuts: Ints, costs: Floats) -> Ints:
    """The ascending cuts, and the best of each stretch between them that beats them all."""
    lows = np.minimum.reduceat(costs[: cuts[-1] + 1], cuts)
    better = np.flatnonzero(lows < costs[cuts].min() - _DUST)
    stretches = better[np.argsort(lows[better], kind="stable")[:_NEW_CUTS]]
    found = [cuts[k] + np.argmin(costs[cuts[k] : cuts[k + 1]]) for k in stretches]
    return np.union1d(cuts, np.array(found, dtype=np.intp))
