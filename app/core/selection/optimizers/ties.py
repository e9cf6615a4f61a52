"""Choosing by lot among policies that are equally good. Candidates stand in the order of the lot.

People are *level* if the utility cannot tell them apart. Where a policy treats level people
differently, it is replaced by the one that gives their places to the earliest of them, as far as
the constraints allow: the one with the least sum of their positions.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from app.core.errors import Infeasible
from app.core.selection.constraints import Constraints
from app.core.selection.limits import Limit
from app.core.selection.optimizers.cutting_planes import solve_core
from app.core.selection.optimizers.problem import MOST_FOR_SOLVER, Problem
from app.core.selection.optimizers.relaxation import Relaxation
from app.core.selection.optimizers.solution import Solution, negligible
from app.core.selection.utilities import Additive, Utility
from app.core.types import Bools, Floats, Ints

_SAME_GAIN = 1e-13
_SAME_CHANCE = 1e-6
_MOST_PAIRS = 4_000_000


class _Contest(NamedTuple):
    """The ascending `people` whose `level`, a code from 0, has someone with another chance."""

    people: Ints
    level: Ints


def settle_by_lot(
    problem: Problem, found: Solution, solve: Callable[[Problem], Solution], *, whole: bool
) -> tuple[Solution, Bools]:
    """The policy that the lot picks, and who could be treated otherwise at no loss.

    `solve` finds the best policy of the same family, for a problem without ties.
    """
    utility, constraints = problem.utility, problem.constraints
    tied = np.zeros(utility.size, dtype=np.bool_)
    people, level = contest = _contest(utility, constraints, found.p)
    if not len(people):
        return found, tied
    places = _codes(level, *_as_constraints_see(constraints, people))
    p = found.p.copy()
    if places.max() == level.max():
        p[people[np.argsort(level, kind="stable")]] = p[people][np.lexsort((-p[people], level))]
    else:
        try:
            lot = _lot_problem(problem, found.p, contest)
            p = solve(lot).p if (direct := _solve_directly(lot, whole=whole)) is None else direct
        except Infeasible:  # A lottery's totals can miss their bounds by rounding.
            p = found.p
    selection = p > 0.5 if whole else p
    value = utility.value(p > 0.5) if whole else utility.expected(p)
    loses = value < found.value - negligible(utility, found.value, 1e-12)
    if loses or constraints.violations(selection):
        p, value = found.p, found.value
    tied[people] = _can_exchange(constraints, p > 0.5 if whole else p, contest, places)
    tied |= np.abs(p - found.p) > _SAME_CHANCE
    return replace(found, p=p, value=value), tied


def _contest(utility: Utility, constraints: Constraints, p: Floats) -> _Contest:
    """Level people gain alike wherever everyone has one chance, and exchange theirs at no loss."""
    people = np.flatnonzero(constraints.free)
    finite, level = utility.with_finite_gains(), np.zeros(len(people), dtype=np.intp)
    for chance in (0.7 * max(p.sum(), 1) / len(p), 0.0):
        if len(people):
            gains = finite.gradient(np.full(len(p), chance))[1][people]
            people, level = _uneven(p, people, _codes(level, _clusters(gains)))
    if not len(people):
        return _Contest(people, level)
    gains = finite.gradient(p)[1]
    state = _codes(level, np.rint(p[people] / _SAME_CHANCE), _clusters(gains[people]))
    first = np.unique(state, return_index=True)[1]
    if len(first) ** 2 > _MOST_PAIRS:
        return _Contest(people, level)
    one = people[first]
    # With d = p_i − p_j, exchanging the chances of i and j gains d (D_j − D_i − d H_ij).
    d = p[one, None] - p[one]
    slope = gains[one] - gains[one, None] - d * finite.curvature(p).block(one, one)
    at_no_loss = (np.abs(slope) <= 1e-11 * utility.scale) & (level[first, None] == level[first])
    linked = connected_components(sparse.csr_array(at_no_loss), directed=False)[1]
    return _uneven(p, people, linked[state])


def _uneven(p: Floats, people: Ints, level: NDArray[Any]) -> _Contest:
    low, high = np.ones(level.max() + 1), np.zeros(level.max() + 1)
    np.minimum.at(low, level, p[people])
    np.maximum.at(high, level, p[people])
    keep = (high - low > _SAME_CHANCE)[level]
    return _Contest(people[keep], np.unique(level[keep], return_inverse=True)[1])


def _clusters(values: Floats) -> Ints:
    """A code for each value, which is the same where they differ by rounding alone."""
    distinct, position = np.unique(values, return_inverse=True)
    apart = np.diff(distinct) > _SAME_GAIN * np.abs(distinct[1:])
    return np.asarray(np.r_[0, np.cumsum(apart)][position])


def _codes(first: NDArray[Any], *more: NDArray[Any]) -> Ints:
    """A code from 0 for each combination of the keys."""
    codes = np.asarray(first, dtype=np.intp)
    for key in more:
        distinct, position = np.unique(key, return_inverse=True)
        codes = np.unique(codes * len(distinct) + position, return_inverse=True)[1]
    return codes


def _as_constraints_see(constraints: Constraints, people: Ints) -> tuple[Ints, Floats]:
    """Keys that are equal for people whom no constraint tells apart."""
    classes, costs, _ = constraints.cost_classes
    return classes[people], costs[people]


def _lot_problem(problem: Problem, p: Floats, contest: _Contest) -> Problem:
    """Everyone else stays as they are, and each level keeps its number of places."""
    people, level = contest
    constraints, luck = problem.constraints, np.zeros(len(p))
    luck[people] = np.arange(len(people), 0, -1)
    others = np.ones(len(p), dtype=np.bool_)
    others[people] = False
    # Someone else with a chance between 0 and 1 is a level of their own.
    split = np.flatnonzero(others & (p > 0) & (p < 1))
    levels = np.split(people[np.argsort(level, kind="stable")], np.cumsum(np.bincount(level))[:-1])
    kept = [
        Limit(f"level {k}", "", np.ones(len(own)), p[own].sum(), p[own].sum(), members=own)
        for k, own in enumerate([*levels, *split[:, None]])
    ]
    narrowed = replace(
        constraints,
        counts=(*constraints.counts, *kept),
        include=np.flatnonzero(others & (p == 1)),
        exclude=np.flatnonzero(others & (p == 0)),
    )
    return Problem(Additive(luck), narrowed, problem.seed, problem.deadline)


def _solve_directly(lot: Problem, *, whole: bool) -> Floats | None:
    """A small contest is one program for HiGHS, which spares a search over all the candidates."""
    constraints, majorant = lot.constraints, lot.utility.majorant(None)
    free = np.flatnonzero(constraints.free)
    if majorant is None or len(free) > MOST_FOR_SOLVER:
        return None
    unpriced = Relaxation(majorant, constraints.lower, 0 * constraints.lower, np.inf)
    found = solve_core(lot.utility, constraints, unpriced, free, lot.deadline, whole=whole)
    if not (found.finished and found.points):
        return None
    p = found.points[-1]
    return None if constraints.violations(p > 0.5 if whole else p) else p


def _can_exchange(
    constraints: Constraints, selection: Floats | Bools, contest: _Contest, places: Ints
) -> Bools:
    """Who of the contest may exchange chances with someone level, within the constraints."""
    people, level = contest
    p = selection[people].astype(np.float64)
    state = _codes(places, np.rint(p / _SAME_CHANCE))
    first = np.unique(state, return_index=True)[1]
    above, below = first[p[first] > 0], first[p[first] < 1]
    if len(above) * len(below) > _MOST_PAIRS:
        return np.ones(len(people), dtype=np.bool_)
    allowed = constraints.allows_swaps(selection, people[above], people[below])
    allowed &= (level[above, None] == level[below]) & (p[above, None] - p[below] > _SAME_CHANCE)
    can = np.r_[state[above[allowed.any(axis=1)]], state[below[allowed.any(axis=0)]]]
    return np.isin(state, can)
