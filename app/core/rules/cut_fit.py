"""The best mixture of thresholds under any linear limits.

It serves where a group's hull is not enough: where groups share their thresholds, where the number
selected is limited, and where the limits must hold across confidence bands. One chance for
everyone meets every limit, so there is always a solution.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.core.rules.cut_program import CutProgram, CutSolution, option_sums
from app.core.rules.cuts import Cuts
from app.core.rules.goal import ANY_SHARE, Goal
from app.core.rules.guarantee import Bands
from app.core.rules.rule import Steps, apply_rule
from app.core.rules.ties import SOLVER_TOLERANCE, first_least, fixed_lot
from app.core.stats.counts import Counts, unlabelled_parts
from app.core.types import Ints

_FIRST_CUTS = 40
_BANDED_CUTS = 400
_MOST_COLUMNS = 8_000
"""Many groups share this many first cuts."""
_WINDOWS = (0.003, 0.03, 0.2)
_FOR_LESS_CHANCE = 0.003
"""The share of a rule's gain over a lottery that may be given up to leave fewer to chance."""
_OUTSIDE_WINDOW = 10.0
"""The extra cost of a cut outside a window. A constant rule costs about 1."""


class Mixed(NamedTuple):
    """Each group's steps, their total `Goal.regret`, and the least that the program allows."""

    rule: list[Steps]
    regret: float
    least_regret: float


def best_mixture(
    blocks: Sequence[Cuts],
    totals: Counts,
    goal: Goal,
    *,
    bands: Bands | None = None,
    narrow: bool = False,
) -> Mixed:
    """One mixture for each block of groups, in their order. `totals` count them under any rule.

    It is exact, unless `bands` are given: then the limits hold for all rates within them, and the
    cuts come from a grid. With `narrow`, a slightly costlier mixture of nearby cuts is preferred.
    """
    free = goal.capacity == ANY_SHARE and not (goal.limits and len(totals.tp) > 1)
    if free and not any(block.reversible for block in blocks):
        return _cheapest_cuts(blocks, goal)
    program = CutProgram(blocks, totals, goal, bands)
    count = _FIRST_CUTS if bands is None else _BANDED_CUTS
    cuts = [block.spaced(min(count, max(_MOST_COLUMNS // len(blocks), 8))) for block in blocks]
    # Banded rates are not sums over people, so no further cut can be priced.
    chosen = best = _untied(program, program.minimize(program.regrets, cuts, grow=bands is None))
    if narrow and not any(block.reversible for block in blocks):
        gain = goal.constant_regret(totals) - best.regret
        allowed = max(_FOR_LESS_CHANCE * gain, SOLVER_TOLERANCE * program.scale)
        chosen = _narrowed(program, best, best.regret + allowed)
    return Mixed(program.rule(chosen), chosen.regret, best.regret)


def _cheapest_cuts(blocks: Sequence[Cuts], goal: Goal) -> Mixed:
    rule, regret = [], 0.0
    for block in blocks:
        cut = np.array([block.cheapest(goal)])
        counts = block.counts(cut)
        rule += [block.steps(cut, np.ones(1))] * len(block.members)
        regret += float(goal.regret(counts.selected, counts.tp).sum())
    return Mixed(rule, regret, regret)


def _untied(program: CutProgram, best: CutSolution) -> CutSolution:
    """Of the mixtures that are as good as `best`, the one that ties.py chooses."""
    if best.unique:
        return best
    blocks, sign = program.blocks, program.goal.good_sign / program.everyone
    tallies = [tally for block in blocks for tally in block.tallies]
    if unlabelled_parts(tallies):
        best = program.among_equals(best, [option_sums(b, sign * b.unlabelled()) for b in blocks])
    people = [option_sums(block, block.people) for block in blocks]
    # At a given mean, the least mean square draws each block's cuts together.
    squares = [(own / own.max()) ** 2 for own in people]
    lot = [fixed_lot(len(own), key) for key, own in enumerate(people)]
    ends = []
    for direction in (-sign, sign):
        end = best
        for costs in ([direction * own for own in people], squares, lot):
            end = program.among_equals(end, costs)
        if not (drawn := apply_rule(program.rule(end), tallies).randomized_share):
            return end
        ends.append((drawn, end))
    return ends[first_least([drawn for drawn, _ in ends], SOLVER_TOLERANCE)][1]


def _narrowed(program: CutProgram, best: CutSolution, most_regret: float) -> CutSolution:
    """The solution in the narrowest window around each median cut that costs little more."""
    medians, spread = [], 0.0
    for block, cuts, weights in zip(program.blocks, best.cuts, best.weights, strict=True):
        middle = np.searchsorted(np.cumsum(weights), 0.5 - SOLVER_TOLERANCE)
        medians.append(block.people[cuts[middle]])
        spread = max(spread, np.ptp(block.people[cuts[weights > 0]]) / block.people[-1])
    for reach in (window for window in _WINDOWS if 2 * window < spread):
        near = [
            block.spaced(2 * _FIRST_CUTS, *(at + reach * block.people[-1] * np.array([-1, 1])))
            for block, at in zip(program.blocks, medians, strict=True)
        ]
        if (found := _within(program, near, best)) and found.regret <= most_regret:
            return _untied(program, found)
    return best


def _within(program: CutProgram, near: list[Ints], best: CutSolution) -> CutSolution | None:
    """The best mixture of the cuts `near`, or None where the limits need others.

    The solver often cannot prove that cuts miss the limits. So those of `best` stay in the program,
    at a cost that keeps them out wherever they are not needed.
    """
    costs = [regrets + _OUTSIDE_WINDOW for regrets in program.regrets]
    for own, regrets, cuts in zip(costs, program.regrets, near, strict=True):
        own[cuts] = regrets[cuts]
    found = program.minimize(costs, list(map(np.union1d, near, best.used)), grow=False)
    return found if all(inside.all() for inside in map(np.isin, found.used, near)) else None
