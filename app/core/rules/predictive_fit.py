"""Predictive parity and test fairness: the best rule, or the reason that there is none."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.core.errors import Infeasible
from app.core.rules.band_search import PROVEN, BandSearch, Optimum
from app.core.rules.goal import Goal
from app.core.rules.hull import Region
from app.core.rules.ties import SOLVER_TOLERANCE
from app.core.types import Floats, Progress, no_progress

_MOST_PAIRS_TRIED = 60


class GroupConflict(Infeasible):
    """No rule meets the tolerance. Groups are given by position.

    `decisive` are groups that, on their own, already need `smallest_tolerance`.
    `pairs` cannot meet the tolerance asked for even two at a time.
    """

    def __init__(
        self, smallest_tolerance: float, decisive: list[int], pairs: list[tuple[int, int]]
    ) -> None:
        super().__init__(f"No rule has a gap below {smallest_tolerance}.")
        self.smallest_tolerance = smallest_tolerance
        self.decisive = decisive
        self.pairs = pairs


def predictive_optimum(
    regions: Sequence[Region], goal: Goal, progress: Progress = no_progress
) -> Optimum:
    """The points of least loss, or `GroupConflict`. A tie goes to the most good outcomes.

    To that end the good outcome is made very slightly cheaper, and the bound allows for that.
    """
    even = goal.break_even - goal.good_sign * SOLVER_TOLERANCE
    tilted = replace(goal, false_positive_cost=even, false_negative_cost=1 - even)
    found = _search(regions, tilted, progress)
    return replace(found, bound=found.bound - SOLVER_TOLERANCE)


def _search(regions: Sequence[Region], goal: Goal, progress: Progress) -> Optimum:
    search = BandSearch(regions, goal)
    if optimum := search.least_loss(progress=progress):
        return optimum
    tolerance, center, groups = _least_tolerance(search, regions, goal)
    # The search has a bounded number of rounds, and may have missed a very thin solution.
    if tolerance <= goal.tolerance and (optimum := search.least_loss(center)):
        return optimum
    decisive = _decisive(regions, goal, groups, tolerance)
    # Rounded up to seven decimals, so that the number as printed still works.
    printed = min(math.ceil(tolerance * 1e7) / 1e7, 1.0)
    raise GroupConflict(printed, decisive, _conflicting_pairs(regions, goal, decisive))


def _least_tolerance(
    everyone: BandSearch, regions: Sequence[Region], goal: Goal
) -> tuple[float, Floats, list[int]]:
    """The smallest tolerance that works, its center, and a few groups that need as much.

    Few groups decide it, so the group that is worst served is added until all are served.
    """
    groups: list[int] = []
    tolerance, center = 0.0, np.full(2, 0.5)
    while True:
        widths = everyone.widths(center[None], 0.0, 2.0, steps=36)[0]
        worst = int(np.argmax(widths))
        if worst in groups or (groups and widths[worst] <= tolerance + PROVEN):
            return float(widths[worst]), center, groups
        groups.append(worst)
        tolerance, center = BandSearch([regions[g] for g in groups], goal).least_width()


def _decisive(
    regions: Sequence[Region], goal: Goal, groups: list[int], tolerance: float
) -> list[int]:
    """Those of the groups without which a smaller tolerance would do."""
    for group in list(groups):
        others = [g for g in groups if g != group]
        if len(others) > 1:
            needed, _ = BandSearch([regions[g] for g in others], goal).least_width()
            if needed > max(tolerance - 10 * PROVEN, goal.tolerance):
                groups = others
    return sorted(groups)


def _conflicting_pairs(
    regions: Sequence[Region], goal: Goal, decisive: list[int]
) -> list[tuple[int, int]]:
    """The decisive groups, each tried with the others, largest first."""
    by_size = sorted(range(len(regions)), key=lambda g: (g not in decisive, -regions[g].size))
    pairs = dict.fromkeys(
        (min(pair), max(pair))
        for pair in itertools.product(by_size, decisive)
        if len(set(pair)) > 1
    )
    return [
        pair
        for pair in itertools.islice(pairs, _MOST_PAIRS_TRIED)
        if BandSearch([regions[g] for g in pair], goal).is_impossible()
    ]
