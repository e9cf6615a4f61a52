"""Refilling a set beside those who keep their place, and who would get each member's place.

Candidates stand in the order of a lot, so the earliest of those who add the same wins.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.core.errors import Infeasible
from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.feasibility import feasible_point
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.optimizers.solution import Solution
from app.core.selection.utilities import Additive
from app.core.selection.waiting_list import BLOCK_CELLS, level
from app.core.types import Bools, Ints, Progress, no_progress

MOST_SEARCHED = 200_000
"""Members × candidates, up to which each member's successors are found by a search."""


class Refill(NamedTuple):
    """`tied` are all among whom the lot decided."""

    found: Solution
    tied: Ints
    optimizer: Optimizer


def refill(
    problem: Problem, places: int, offered: Bools, progress: Progress = no_progress
) -> Refill:
    """The best set with `places` members or more, or else with as many as the constraints allow.

    `offered` had a place before. The constraints include those who keep it.
    """
    utility, constraints = problem.utility, _filling(problem, places)
    optimizer = Optimizer(replace(problem, constraints=constraints))
    found = optimizer.optimize("set", progress=progress)
    tied, kept = optimizer.tied("set", found), constraints.lower == 1
    if _size_limit(constraints) != kept.sum() + 1 or not (offered & ~kept).any():
        return Refill(found, tied, optimizer)
    # One place goes by the rule that `successors` foretells, whichever equal set a solver prefers.
    free = np.flatnonzero(constraints.free)
    free = free[constraints.allows_swaps(kept, np.array([-1]), free)[0]]
    adds = level(utility.with_finite_gains().gradient(constraints.lower)[1][free], utility)
    if not len(free) or (adds.max() <= 0 and not constraints.violations(kept)):
        return Refill(found, tied, optimizer)
    best = free[adds == adds.max()]
    kept[best[0]] = True
    found = replace(found, p=kept.astype(np.float64), value=utility.value(kept))
    return Refill(found, best if len(best) > 1 else best[:0], optimizer)


def _filling(problem: Problem, places: int) -> Constraints:
    constraints = problem.constraints
    if places <= len(constraints.include):
        return constraints
    try:
        feasible_point(constraints.with_size(places, np.inf), whole=True)
    except Infeasible:
        counting = Problem(Additive(np.ones(constraints.count)), constraints, 0, problem.deadline)
        places = min(places, round(Optimizer(counting).optimize("set").value))
    return constraints.with_size(places, np.inf)


def _size_limit(constraints: Constraints) -> float:
    highs = [limit.high for limit in constraints.counts if limit.name == "size"]
    return float(np.floor(min(highs, default=np.inf)))


def successors(problem: Problem, places: int, members: Bools) -> dict[int, Ints] | None:
    """For each member, whom `refill` would add if they alone declined.

    Where all places are taken, that is the one who adds most. Otherwise several may replace one,
    which takes a search for each member: None past MOST_SEARCHED, or once the time is up.
    """
    rules = problem.constraints.without("include")
    if members.sum() == _size_limit(rules):
        return _best_replacements(problem, rules, members, must_fill=places >= members.sum())
    if members.sum() * len(members) > MOST_SEARCHED:
        return None
    found = {}
    for member in np.flatnonzero(members).tolist():
        others = np.flatnonzero(members & (np.arange(len(members)) != member))
        after = replace(rules, include=others, exclude=np.append(rules.exclude, member))
        try:
            chosen = refill(replace(problem, constraints=after), places, members).found.p > 0
        except Infeasible:
            continue
        if problem.deadline.stops():
            return None
        found[member] = np.flatnonzero(chosen & ~members)
    return found


def _best_replacements(
    problem: Problem, rules: Constraints, members: Bools, *, must_fill: bool
) -> dict[int, Ints]:
    """In the place of i, j adds D_j − H_ij. Outsiders are tried while they could still be best."""
    utility, p = problem.utility.with_finite_gains(), members.astype(np.float64)
    inside, outside = np.flatnonzero(members), np.flatnonzero(~members & rules.free)
    if not len(inside):
        return {}
    slopes, curvature = utility.gradient(p)[1], utility.curvature(p)
    most = level(slopes + curvature.reach * curvature.reach[inside].max(), problem.utility)
    outside = outside[np.argsort(-most[outside], kind="stable")]
    may_stay_empty = rules.allows_swaps(members, inside, np.array([-1]))[:, 0] & (not must_fill)
    # An empty place is -1, and so wins against all who add nothing.
    best, winners = np.where(may_stay_empty, 0.0, -np.inf), np.full(len(inside), -1)
    start = 0
    while start < len(outside):
        first = outside[start]
        rows = np.flatnonzero((most[first] > best) | ((most[first] == best) & (first < winners)))
        if not len(rows):
            break
        block = np.sort(outside[start : (start := start + max(BLOCK_CELLS // len(rows), 1))])
        adds = level(slopes[block] - curvature.block(inside[rows], block), problem.utility)
        adds[~rules.allows_swaps(members, inside[rows], block)] = -np.inf
        gain, who = adds.max(axis=1), block[adds.argmax(axis=1)]
        wins = (gain > best[rows]) | ((gain == best[rows]) & (who < winners[rows]))
        best[rows[wins]], winners[rows[wins]] = gain[wins], who[wins]
    return {int(i): np.array([j]) for i, j in zip(inside, winners, strict=True) if j >= 0}
