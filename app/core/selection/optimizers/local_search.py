"""Local search by adds, drops and swaps. Putting j in the place of i gains D_j − D_i − H_ij."""

from typing import NamedTuple

import numpy as np

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.headcounts import highest
from app.core.selection.optimizers.solution import Solution, negligible
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats, Ints

_MAX_MOVES = 1000
# How many swaps a step evaluates: few while one of them gains, then many to confirm that none does.
_SHORT_LIST, _LONG_LIST = 10_000, 4_000_000
_MOST_CLASSES = 300
_TIES_TRIED = 4
# For how many moves someone who has left stays out, and someone who has joined stays in.
_TENURE_OUT, _TENURE_IN = 8, 2


class _Moves(NamedTuple):
    """`gains[l, j]` is what it gains to replace `leaving[l]` by `joining[j]`, or −∞ if forbidden.

    Both lists end in −1, which stands for nobody and makes the move an add or a drop. `complete`
    says that no move that could gain was left off the lists.
    """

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
    """Make the best add, drop or swap until none gains.

    The result has converged if the last step evaluated every move that could have gained.
    """
    p, width, converged = members.astype(np.float64), _SHORT_LIST, False
    trace = [utility.value(members)]
    while len(trace) <= _MAX_MOVES and not deadline.stops():
        moves = _evaluate_moves(utility, constraints, p > 0, width)
        best = int(moves.gains.argmax())
        if moves.gains.flat[best] > negligible(utility, trace[-1], 1e-11):
            moved = moves.applied(p, best)
            value = utility.value(moved > 0)
            if value <= trace[-1] or constraints.violations(moved > 0):
                break
            p, width = moved, _SHORT_LIST
            trace.append(value)
        elif moves.complete or width == _LONG_LIST:
            converged = moves.complete
            break
        else:
            width = _LONG_LIST
    return Solution(p, trace[-1], converged, trace)


def tabu_search(
    utility: Utility, constraints: Constraints, members: Bools, steps: int, deadline: Deadline
) -> Bools:
    """The best set seen in `steps` moves, which may lose value and may not soon be undone."""
    p, best = members.astype(np.float64), members
    value = highest_value = utility.value(members)
    tabu_until = np.zeros(len(p) + 1)
    for step in range(steps):
        if deadline.stops():
            break
        moves = _evaluate_moves(utility, constraints, p > 0, _SHORT_LIST)
        tabu = (tabu_until[moves.leaving, None] > step) | (tabu_until[moves.joining] > step)
        gains = np.where(tabu, -np.inf, moves.gains)
        move = int(gains.argmax())
        if moves.gains.max() == -np.inf:
            break
        if gains.flat[move] == -np.inf:
            continue
        moved = moves.applied(p, move)
        tabu_until[np.flatnonzero(moved < p)] = step + 1 + _TENURE_OUT
        tabu_until[np.flatnonzero(moved > p)] = step + 1 + _TENURE_IN
        p, value = moved, value + gains.flat[move]
        is_best = value > highest_value + negligible(utility, value)
        if is_best and not constraints.violations(p > 0):
            best, highest_value = p > 0, value
    return best


def tied_move(
    utility: Utility, constraints: Constraints, selection: Floats | Bools
) -> Floats | None:
    """A set or lottery one feasible swap away that is worth exactly as much, if one is found.

    Adding or dropping someone is no swap: no lot decides between a person and an empty place.
    """
    p = selection.astype(np.float64)
    moves = _evaluate_moves(utility, constraints, selection, _SHORT_LIST)
    is_swap = (moves.leaving[:, None] >= 0) & (moves.joining >= 0)
    changes = np.where(is_swap, np.abs(moves.gains), np.inf).ravel()
    for move in np.argsort(changes, kind="stable")[:_TIES_TRIED]:
        if changes[move] > 1e-9 * utility.scale:
            break
        moved = moves.applied(p, int(move))
        value = utility.expected(p)
        if abs(utility.expected(moved) - value) <= 4e-15 * (abs(value) + utility.scale):
            return moved
    return None


def _evaluate_moves(
    utility: Utility, constraints: Constraints, selection: Floats | Bools, width: int
) -> _Moves:
    """The gains of about `width` of the most promising moves from `selection`."""
    p = selection.astype(np.float64)
    slopes, curvature = utility.gradient(p)[1], utility.curvature(p)
    members, outsiders = (np.flatnonzero(constraints.free & (p == end)) for end in (1, 0))
    # Leave out those who lose in every move, even if H is as favorable as its bound allows.
    error_bound = curvature.reach * curvature.reach.max() + 1e-9 * utility.scale
    weakest, strongest = slopes[members].min(initial=0), slopes[outsiders].max(initial=0)
    members = members[(slopes - error_bound)[members] <= strongest]
    outsiders = outsiders[(slopes + error_bound)[outsiders] >= weakest]
    if len(members) * len(outsiders) > width:
        members, outsiders = _prune_by_class(
            constraints, selection, members, outsiders, slopes, error_bound
        )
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


def _prune_by_class(
    constraints: Constraints,
    selection: Floats | Bools,
    members: Ints,
    outsiders: Ints,
    slopes: Floats,
    error_bound: Floats,
) -> tuple[Ints, Ints]:
    """Leave out candidates for whom the constraints forbid every move that could gain.

    That is common when all places are filled, or under parity. Candidates of one class differ only
    in cost. So if a class's costliest member may not be swapped for another class's cheapest
    outsider, no swap between those two classes is allowed.
    """
    classes, costs, _ = constraints.cost_classes
    costliest, cheapest = (
        _argmin_by_class(members, -costs, classes),
        _argmin_by_class(outsiders, costs, classes),
    )
    if len(costliest) * len(cheapest) > _LONG_LIST:
        return members, outsiders
    allowed = constraints.allows_swaps(selection, np.append(costliest, -1), np.append(cheapest, -1))
    weakest = np.append(slopes[_argmin_by_class(members, slopes, classes)], 0.0)
    strongest = np.append(slopes[_argmin_by_class(outsiders, -slopes, classes)], 0.0)
    best_in = np.where(allowed, strongest, -np.inf).max(axis=1)
    best_out = np.where(allowed, weakest[:, None], np.inf).min(axis=0)
    rows = np.searchsorted(classes[costliest], classes[members])
    columns = np.searchsorted(classes[cheapest], classes[outsiders])
    return (
        members[(slopes - error_bound)[members] <= best_in[rows]],
        outsiders[(slopes + error_bound)[outsiders] >= best_out[columns]],
    )


def _argmin_by_class(people: Ints, values: Floats, classes: Ints) -> Ints:
    """For each class among `people`, in the order of their codes, one with the least value."""
    lowest = np.full(classes.max() + 1, np.inf)
    np.minimum.at(lowest, classes[people], values[people])
    holders = people[values[people] == lowest[classes[people]]]
    return np.asarray(holders[np.unique(classes[holders], return_index=True)[1]])


def _shortlist(people: Ints, scores: Floats, classes: Ints, length: int) -> Ints:
    """About `length` of `people` with the highest scores, with at least one from each class.

    Where that would make the list far too long, it has one each from the best classes.
    """
    if len(people) <= length:
        return people
    best = _argmin_by_class(people, -scores, classes)
    if len(best) > length:
        return best[highest(scores[best], max(length, _MOST_CLASSES))]
    people = people[np.argsort(classes[people], kind="stable")]
    parts = np.split(people, np.flatnonzero(np.diff(classes[people])) + 1)
    return np.concatenate([part[highest(scores[part], length // len(parts))] for part in parts])
