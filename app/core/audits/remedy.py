"""The raises that close adjusted differences in an amount of which more is better."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.core.audits.alike import ROUNDING, Alike, Pair
from app.core.types import Bools, Floats, Ints

_BISECTIONS = 60


class Raises(NamedTuple):
    """Each case's `shortfall` from what is expected and its raise, and how each difference `moves`.

    All are on the scale of the outcome, and positive where the person or group gains. A case is
    `compared` if its group is being raised, and a raise of its own would count toward the gap.
    """

    shortfall: Floats
    amounts: Floats
    moves: Floats
    compared: Bools


def close_gaps(
    alike: Alike,
    gaps: Floats,
    best: int,
    behind: Bools,
    *,
    sign: float,
    cost: Callable[[Floats], float],
    budget: float | None,
) -> Raises:
    """Bring the groups that are `behind` up to the group `best`, which sets what is expected.

    `gaps` has each group's adjusted difference from the reference, which has 0, and `sign` is −1
    where less is better. Those furthest below what is expected are raised first, all to one
    shortfall for their group. Where the raises `cost` more than the `budget`, everyone's shortfall
    is left at least as large as some floor.
    """
    cases, pairs, reference = alike.cases, alike.pairs, alike.reference
    gaps = sign * gaps
    beyond, known = sign * cases.unit * alike.expected.beyond_controls, ~np.isnan(gaps)[cases.codes]
    # The groups' levels are the adjusted differences, so that what is expected agrees with them.
    level = np.average((beyond - gaps[cases.codes])[known], weights=cases.mass[known])
    shortfall = level + gaps[best] - beyond
    amounts, compared = np.zeros(len(shortfall)), np.zeros(len(shortfall), np.bool_)

    def moves(raises: Floats) -> Floats:
        return np.array([(cases.counts * raises)[p.rows] @ p.contrast for p in pairs])

    def lift(pair: Pair, side: float, gap: float) -> None:
        rows, pull = _who_counts(pair, side)
        weights, short = cases.counts[rows] * pull, shortfall[rows]
        floor = _least(lambda floor: weights @ (short - floor).clip(0) <= gap, short.max(initial=0))
        amounts[rows], compared[rows] = (short - floor).clip(0), True

    if best != reference:
        lift(pairs[best], -1, gaps[best])
    left = gaps + moves(amounts)
    for g in np.flatnonzero(behind & (left < 0)):
        lift(pairs[g], 1, -left[g])

    def down_to(floor: float) -> Floats:
        return np.asarray(np.minimum(amounts, (shortfall - floor).clip(0)))

    if budget is not None and cost(amounts) > budget:
        amounts = down_to(_least(lambda floor: cost(down_to(floor)) <= budget, shortfall.max()))
    amounts[amounts < ROUNDING * cases.unit] = 0
    return Raises(shortfall, amounts, moves(amounts), compared)


def _who_counts(pair: Pair, side: float) -> tuple[Ints, Floats]:
    """The cases whose raise moves the difference: the group's, or on `side` −1 the reference's."""
    mine = pair.own == (side > 0)
    pull = side * pair.contrast
    counted = mine & (pull > 0.02 * pull[mine].mean())
    return pair.rows[counted], pull[counted]


def _least(suffices: Callable[[float], bool], most: float) -> float:
    low, high = 0.0, max(most, 0.0)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high
