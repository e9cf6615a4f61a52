"""The best rule that leaves nothing to chance: one cut for each group, or one for all."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import isqrt

import numpy as np

from app.core.errors import Infeasible
from app.core.rules.cut_fit import Mixed
from app.core.rules.cut_program import limit_values, option_sums
from app.core.rules.cutoff_search import CutoffSearch, Options, excesses
from app.core.rules.cuts import Cuts
from app.core.rules.goal import Goal, Limit
from app.core.rules.guarantee import Bands
from app.core.rules.ranges import RisingShares
from app.core.rules.rule import Steps
from app.core.rules.ties import ROUNDING, SOLVER_TOLERANCE
from app.core.stats.counts import unlabelled_parts
from app.core.types import Bools, Floats, Ints

_MOST_CELLS = 500_000
"""Shared cuts are tried in batches, of this many cuts times groups."""
_ROUGH_CUTS = 1_000
_UNITS = 10**7
"""A smallest tolerance has seven decimals."""
_ROUGHLY = 1.02


class NeedsChance(Infeasible):
    """No rule without chance was found that meets the goal. If `proven`, there is none."""

    def __init__(self, *, proven: bool) -> None:
        super().__init__("No rule without chance was found that meets the limits.")
        self.proven = proven


def best_cutoffs(blocks: Sequence[Cuts], goal: Goal, bands: Bands | None = None) -> Mixed:
    """As `best_mixture`, with one cut for each block. Raises `NeedsChance` where none will do.

    It is exact for one block, and for two groups. With `bands`, the limits hold for all rates
    within them.
    """
    limits = _in_good_outcomes(goal) if sum(len(block.members) for block in blocks) > 1 else []
    if len(blocks) == 1 and not blocks[0].reversible:
        return _shared_cut(blocks[0], goal, limits, bands)
    cuts = [np.arange(len(block.people)) for block in blocks]
    if len(blocks) == 2 and min(map(len, cuts)) > 4 * _ROUGH_CUTS:
        # A rule on a few cuts rules out every cut that alone would lose more than it does.
        with suppress(NeedsChance):
            rough = _search(blocks, [b.spaced(_ROUGH_CUTS) for b in blocks], goal, limits, bands)
            regrets = [block.totals(goal.regrets) for block in blocks]
            room = rough.regret - sum(own.min() for own in regrets)
            room += SOLVER_TOLERANCE * sum(block.people[-1] for block in blocks)
            cuts = [np.flatnonzero(own <= own.min() + room) for own in regrets]
    return _search(blocks, cuts, goal, limits, bands)


def _search(
    blocks: Sequence[Cuts], cuts: list[Ints], goal: Goal, limits: list[Limit], bands: Bands | None
) -> Mixed:
    """The best of each group's ascending `cuts`. A reversible block needs all of its own."""
    everyone = sum(block.people[-1] for block in blocks)
    lists = [_list_options(*own, goal, limits, bands) for own in zip(blocks, cuts, strict=True)]
    names, regret, good, unlabelled, lows, highs = (
        np.concatenate(parts, axis=-1) for parts in zip(*lists, strict=True)
    )
    sizes, (least, most) = np.array([len(own[0]) for own in lists]), goal.capacity
    below = [RisingShares(low, sizes) for low in lows]
    above = below if bands is None else [RisingShares(high, sizes) for high in highs]
    options = Options(
        sizes,
        regret / everyone,
        RisingShares(good / everyone, sizes),
        unlabelled / everyone,
        (least, most) if goal.yes_is_good else (1 - most, 1 - least),
        list(zip(limits, below, above, strict=True)),
    )
    positions, bound = CutoffSearch(options).run()
    if positions is None:
        raise NeedsChance(proven=bound == np.inf)
    rule = list(map(_steps, blocks, names[positions]))
    return Mixed(rule, float(regret[positions].sum()), bound * everyone)


def nearest_cut(block: Cuts, goal: Goal) -> Steps:
    """The cheapest cut within the goal's capacity, or else of those that are nearest to it."""
    outside = goal.outside_capacity(block.people / block.people[-1])
    return _steps(block, block.cheapest(goal, outside <= outside.min() + ROUNDING))


def smallest_tolerance(fit: Callable[[float], object], failed: float) -> float | None:
    """A tolerance above `failed` at which `fit` raises no `NeedsChance`. None if 1 fails too.

    It is the least such, to seven decimals, or within 2% once a failure is not proven.
    """
    low, high, proven = int(failed * _UNITS), _UNITS + 1, True
    tried = _UNITS
    while high - low > 1 and (proven or high > _ROUGHLY * low):
        try:
            fit(tried / _UNITS)
            high = tried
        except NeedsChance as failure:
            low, proven = tried, proven and failure.proven
        tried = max(isqrt(max(low, 1) * high), low + 1)
    return high / _UNITS if high <= _UNITS else None


def _in_good_outcomes(goal: Goal) -> list[Limit]:
    """The limits, on values that rise as more people get the good outcome."""
    return [replace(limit, complement=not goal.yes_is_good) for limit in goal.limits]


def _list_options(
    block: Cuts, cuts: Ints, goal: Goal, limits: list[Limit], bands: Bands | None
) -> tuple[Ints, Floats, Floats, Floats, Floats, Floats]:
    """A group's options from the fewest good outcomes to the most, and their columns of `Options`.

    They are numbered as in `option_sums`.
    """
    options = np.array([2, 1, 0, 3]) if block.reversible else cuts[::-1]
    lows, highs = limit_values(block, options, limits, bands)
    order = (np.array([0, 1, 3, 2]) if block.reversible else np.arange(len(cuts)))[
        :: -goal.good_sign
    ]
    options = options[order]

    def good(selected: Floats) -> Floats:
        own = option_sums(block, selected)[options]
        return own if goal.yes_is_good else selected[-1] - own

    # Counts add up exactly, where sums of regrets would drift apart and hide ties.
    tp, fp = (block.totals(prices) for prices in np.eye(3)[:2])
    regret = option_sums(block, goal.regret(tp + fp, tp))[options]
    unlabelled = good(block.unlabelled()) if unlabelled_parts(block.tallies) else 0 * regret
    sums = regret, good(block.people), unlabelled
    return options, *sums, lows[:, 0, order], highs[:, 0, order]


def _steps(block: Cuts, option: int) -> Steps:
    if block.reversible:
        return block.steps(np.array([2, 1, 0]), 1.0 * (np.array([2, 1, 0, 3]) == option))
    return block.steps(np.array([option]), np.ones(1))


def _shared_cut(block: Cuts, goal: Goal, limits: list[Limit], bands: Bands | None) -> Mixed:
    """Cuts are tried from the cheapest up, after a coarse grid has ruled out whole stretches."""

    def meet(cuts: Ints, *, between: bool = False) -> Bools:
        """Whether each of the ascending cuts meets the limits, or one between two of them may."""
        lows, highs = (side[:, :, ::-1] for side in limit_values(block, cuts[::-1], limits, bands))
        met = np.ones(len(cuts) - between, dtype=np.bool_)
        for limit, low, high in zip(limits, lows, highs, strict=True):
            if between:
                low, high = (
                    np.maximum(low[:, 1:], low[:, :-1]),
                    np.minimum(high[:, 1:], high[:, :-1]),
                )
            met &= (excesses(limit, low.T, high.T) <= SOLVER_TOLERANCE).all(axis=1)
        return met

    regrets, count = block.totals(goal.regrets), len(block.people)
    grid = np.append(np.arange(0, count - 1, isqrt(count)), count - 1)
    hopeful = np.append(np.repeat(meet(grid, between=True), np.diff(grid)), True)
    hopeful &= goal.outside_capacity(block.people / block.people[-1]) <= SOLVER_TOLERANCE
    untried, allowed = np.flatnonzero(hopeful), np.zeros(count, dtype=np.bool_)
    untried = untried[np.argsort(regrets[untried])]
    while len(untried):
        cuts, untried = np.split(untried, [max(_MOST_CELLS // len(block.members), 1)])
        cuts.sort()
        allowed[cuts] = meet(cuts)
        least = regrets[allowed].min(initial=np.inf)
        untried = untried[regrets[untried] <= least + ROUNDING * block.people[-1]]
    if not allowed.any():
        raise NeedsChance(proven=True)
    cut = block.cheapest(goal, allowed)
    regret = float(regrets[cut])
    return Mixed([_steps(block, cut)] * len(block.members), regret, regret)
