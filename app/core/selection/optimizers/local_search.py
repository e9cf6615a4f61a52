"""Adds, drops and swaps. Putting j in the place of i gains exactly D_j − D_i − H_ij."""

from typing import NamedTuple

import numpy as np

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.feasibility import highest
from app.core.selection.optimizers.solution import Solution, negligible
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats, Ints

_MAX_MOVES = 1000
# How many swaps are weighed at once: few while one of them gains, then many to be sure.
_NARROW, _WIDE = 10_000, 4_000_000
_TIES_TRIED = 4
# For how many moves someone who has left stays out, and someone who has joined stays in.
_STAYS_OUT, _STAYS_IN = 8, 2


class _Moves(NamedTuple):
    """gains[l, j] is −∞ where the move is forbidden. The last of each side is −1, for nobody."""

    leaving: Ints
    joining: Ints
    gains: Floats
    complete: bool

    def applied(self, selection: Floats, move: int) -> Floats:
        row, column = divmod(move, len(self.joining))
        moved = np.append(selection, 0.0)
        moved[[self.leaving[row], self.joining[column]]] = 0.0, 1.0
        return moved[:-1]


def improve(
    utility: Utility, constraints: Constraints, members: Bools, deadline: Deadline
) -> Solution:
    """Make the best move until none gains. Converged if every move was then weighed."""
    p, width, converged = members.astype(np.float64), _NARROW, False
    trace = [utility.value(members)]
    while len(trace) <= _MAX_MOVES and not deadline.stops():
        moves = _weigh(utility, constraints, p > 0, width)
        best = int(moves.gains.argmax())
        if moves.gains.flat[best] > negligible(utility, trace[-1], 1e-11):
            moved = moves.applied(p, best)
            value = utility.value(moved > 0)
            if value <= trace[-1] or constraints.violations(moved > 0):
                break
            p, width = moved, _NARROW
            trace.append(value)
        elif moves.complete or width == _WIDE:
            converged = moves.complete
            break
        else:
            width = _WIDE
    return Solution(p, trace[-1], converged, trace)


def wander(
    utility: Utility, constraints: Constraints, members: Bools, steps: int, deadline: Deadline
) -> Bools:
    """Tabu search: make the best move even at a loss, and do not undo it soon. The best set met."""
    p, best = members.astype(np.float64), members
    value = highest_value = utility.value(members)
    held_until = np.zeros(len(p) + 1)
    for step in range(steps):
        if deadline.stops():
            break
        moves = _weigh(utility, constraints, p > 0, _NARROW)
        held = (held_until[moves.leaving, None] > step) | (held_until[moves.joining] > step)
        gains = np.where(held, -np.inf, moves.gains)
        move = int(gains.argmax())
        if moves.gains.max() == -np.inf:
            break
        if gains.flat[move] == -np.inf:
            continue
        moved = moves.applied(p, move)
        held_until[np.flatnonzero(moved < p)] = step + 1 + _STAYS_OUT
        held_until[np.flatnonzero(moved > p)] = step + 1 + _STAYS_IN
        p, value = moved, value + gains.flat[move]
        is_record = value > highest_value + negligible(utility, value)
        if is_record and not constraints.violations(p > 0):
            best, highest_value = p > 0, value
    return best


def tied_move(
    utility: Utility, constraints: Constraints, selection: Floats | Bools
) -> Floats | None:
    """A set or lottery one feasible move away that is worth exactly as much, if one is found."""
    p = selection.astype(np.float64)
    moves = _weigh(utility, constraints, selection, _NARROW)
    changes = np.abs(moves.gains).ravel()
    for move in np.argsort(changes, kind="stable")[:_TIES_TRIED]:
        if changes[move] > 1e-9 * utility.scale:
            break
        moved = moves.applied(p, int(move))
        value = utility.expected(p)
        if abs(utility.expected(moved) - value) <= 4e-15 * (abs(value) + utility.scale):
            return moved
    return None


def _weigh(
    utility: Utility, constraints: Constraints, selection: Floats | Bools, width: int
) -> _Moves:
    p = selection.astype(np.float64)
    slopes, curvature = utility.gradient(p)[1], utility.curvature(p)
    members, outsiders = (np.flatnonzero(constraints.free & (p == end)) for end in (1, 0))
    # Pass over those who lose in every move, whatever H is within its reach.
    leeway = curvature.reach * curvature.reach.max() + 1e-9 * utility.scale
    weakest, strongest = slopes[members].min(initial=0), slopes[outsiders].max(initial=0)
    members = members[(slopes - leeway)[members] <= strongest]
    outsiders = outsiders[(slopes + leeway)[outsiders] >= weakest]
    if len(members) * len(outsiders) > width:
        members, outsiders = _hopeful(constraints, selection, members, outsiders, slopes, leeway)
    side = max(int(np.sqrt(width)), width // max(len(outsiders), 1))
    leaving = _shortlist(members, -slopes, constraints.classes, side)
    joining = _shortlist(outsiders, slopes, constraints.classes, width // max(len(leaving), 1))
    complete = len(leaving) + len(joining) == len(members) + len(outsiders)
    gains = np.append(slopes[joining], 0.0) - np.append(slopes[leaving], 0.0)[:, None]
    if len(leaving) and len(joining):
        gains[:-1, :-1] -= curvature.block(leaving, joining)
    leaving, joining = np.append(leaving, -1), np.append(joining, -1)
    gains[~constraints.allows_swaps(selection, leaving, joining)] = -np.inf
    gains[-1, -1] = -np.inf
    return _Moves(leaving, joining, gains, complete)


def _hopeful(
    constraints: Constraints,
    selection: Floats | Bools,
    members: Ints,
    outsiders: Ints,
    slopes: Floats,
    leeway: Floats,
) -> tuple[Ints, Ints]:
    """Pass over those whose every gaining move is forbidden, as in a full intake or under parity.

    If a class's dearest member may not give way to another's cheapest outsider, then none may.
    """
    classes = constraints.classes
    costs = constraints.budget.weights if constraints.budget else np.zeros(len(classes))
    dearest, cheapest = _least(members, -costs, classes), _least(outsiders, costs, classes)
    if len(dearest) * len(cheapest) > _WIDE:
        return members, outsiders
    allowed = constraints.allows_swaps(selection, np.append(dearest, -1), np.append(cheapest, -1))
    weakest = np.append(slopes[_least(members, slopes, classes)], 0.0)
    strongest = np.append(slopes[_least(outsiders, -slopes, classes)], 0.0)
    best_in = np.where(allowed, strongest, -np.inf).max(axis=1)
    best_out = np.where(allowed, weakest[:, None], np.inf).min(axis=0)
    rows = np.searchsorted(classes[dearest], classes[members])
    columns = np.searchsorted(classes[cheapest], classes[outsiders])
    return (
        members[(slopes - leeway)[members] <= best_in[rows]],
        outsiders[(slopes + leeway)[outsiders] >= best_out[columns]],
    )


def _least(people: Ints, values: Floats, classes: Ints) -> Ints:
    """For each class among `people`, in the order of their codes, one with the least value."""
    lowest = np.full(classes.max() + 1, np.inf)
    np.minimum.at(lowest, classes[people], values[people])
    holders = people[values[people] == lowest[classes[people]]]
    return np.asarray(holders[np.unique(classes[holders], return_index=True)[1]])


def _shortlist(people: Ints, promise: Floats, classes: Ints, length: int) -> Ints:
    """About `length` of the most promising, shared among the classes so that each has a move."""
    if len(people) <= length:
        return people
    people = people[np.argsort(classes[people], kind="stable")]
    parts = np.split(people, np.flatnonzero(np.diff(classes[people])) + 1)
    each = max(length // len(parts), 1)
    return np.concatenate([part[highest(promise[part], each)] for part in parts])
