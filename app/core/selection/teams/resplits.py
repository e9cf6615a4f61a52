"""The ways to share the people of two teams between them again. Every search moves by these."""

from functools import cache
from typing import NamedTuple

import numpy as np

from app.core.selection.teams.rules import Rules
from app.core.types import Bools, Floats, Ints

_POOLED, _KEENEST = 5, 2


class Resplits(NamedTuple):
    """Row c of `to_first` says which of the bundles in `pool` go to the first team.

    `misses[c]` is how far the two teams are then from the rules, in the totals that can change.
    `share` is the share of the exchanges of one bundle for another that are among these.
    """

    pool: Ints
    to_first: Bools
    misses: Floats
    share: float


def resplits(
    rules: Rules, placed: Ints, pair: tuple[int, int], keen: Floats, rng: np.random.Generator
) -> Resplits:
    """Those with the best sizes. `placed` is each bundle's team.

    Of a large team, only the bundles that are most `keen` to move and a few random ones take part.
    """
    sides = [np.flatnonzero(placed == team) for team in pair]
    first, second = (_keenest_first(side, keen, rng) for side in sides)
    pool = np.concatenate([first[:_POOLED], second[:_POOLED]])
    share = min(_POOLED / max(len(first), 1), 1) * min(_POOLED / max(len(second), 1), 1)
    rows = np.flatnonzero(rules.weights[np.concatenate(sides)].any(axis=0))
    moving = rules.weights[pool][:, rows]
    kept = [rules.weights[side[_POOLED:]].sum(axis=0)[rows] for side in (first, second)]
    # Where everyone takes part, half of the ways only exchange the two teams' numbers.
    ways = _subsets(len(pool))[: 2 ** (len(pool) - (share == 1))]
    gap = np.abs((2 * ways - 1) @ moving[:, 0] + kept[0][0] - kept[1][0])
    ways = ways[gap == gap.min()]
    totals = np.array([kept[0] + ways @ moving, kept[1] + (1 - ways) @ moving])
    return Resplits(pool, ways > 0, rules.misses(totals, rows).sum(axis=(0, 2)), share)


def _keenest_first(bundles: Ints, keen: Floats, rng: np.random.Generator) -> Ints:
    if len(bundles) <= _POOLED:
        return bundles
    bundles = rng.permutation(bundles)
    order = np.argsort(-keen[bundles], kind="stable")
    # Keenness is only a guess, so it does not always pick.
    picked = int(rng.integers(_KEENEST + 1))
    return bundles.take(np.concatenate([order[:picked], np.sort(order[picked:])]))


@cache
def _subsets(size: int) -> Floats:
    return (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(np.float64)
