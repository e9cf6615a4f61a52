"""The best set by exhaustive search, for few candidates or a utility that lists its sets."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.highs import SAFE_MARGIN, Program
from app.core.selection.optimizers.local_search import improve
from app.core.selection.optimizers.solution import Solution
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats

_MOST_FREE = 16
_MOST_CELLS = 2**25
_BLOCK_CELLS = 2**20


def can_enumerate(utility: Utility, constraints: Constraints) -> bool:
    free = int(constraints.free.sum())
    few = free <= _MOST_FREE and constraints.count << free <= _MOST_CELLS
    return few or utility.enumerable


def all_sets(constraints: Constraints) -> Iterator[Bools]:
    """Every set that respects `include` and `exclude`, in blocks of shape (K, N)."""
    free = np.flatnonzero(constraints.free)
    height = max(_BLOCK_CELLS // constraints.count, 1)
    for start in range(0, 1 << len(free), height):
        numbers = np.arange(start, min(start + height, 1 << len(free)))
        sets = np.tile(constraints.lower > 0, (len(numbers), 1))
        sets[:, free] = numbers[:, None] >> np.arange(len(free)) & 1
        yield sets


def best_of_all(utility: Utility, constraints: Constraints) -> tuple[Solution, Bools] | None:
    """The best feasible set, if any, and whom another order of the candidates treats otherwise.

    A set comes after its subsets in every order, so one that holds another best set never wins.
    """
    best, values = np.empty((0, constraints.count), dtype=np.bool_), np.empty(0)
    for sets in all_sets(constraints):
        if len(allowed := sets[constraints.allows_sets(sets)]):
            best, values = np.vstack([best, allowed]), np.r_[values, utility.values(allowed)]
            level = np.isclose(values, values.max(), rtol=1e-14, atol=1e-14 * utility.scale)
            best, values = best[level], values[level]
    if not len(best):
        return None
    can_win = best[~_holds_another(best[:, constraints.free])]
    return proven(utility, best[0]), (can_win != best[0]).any(axis=0)


def _holds_another(sets: Bools) -> Bools:
    """Which of these distinct sets, of shape (K, N), hold another one. It takes N 2^N steps."""
    bits = 1 << np.arange(sets.shape[1])
    numbers, holds_one = sets @ bits, np.zeros(1 << len(bits), dtype=np.bool_)
    holds_one[numbers] = True
    for bit in bits:
        halves = holds_one.reshape(-1, 2, bit)
        halves[:, 1] |= halves[:, 0]
    return np.asarray((sets & holds_one[numbers[:, None] ^ bits]).any(axis=1))


def best_of_table(
    table: Utility, constraints: Constraints, feasible: Bools, deadline: Deadline
) -> tuple[Solution, Bools | None]:
    """The best feasible set of a utility that has `listed_sets`, and whom ties treat otherwise.

    That is the best listed set, unless the default is higher and some unlisted set is feasible.
    `feasible` is any set that meets the constraints.
    """
    listed = table.listed_sets()
    assert listed is not None
    height = max(_BLOCK_CELLS // table.size, 1)
    allowed = np.zeros(len(listed.values), dtype=np.bool_)
    for start in range(0, len(allowed), height):
        block = slice(start, start + height)
        allowed[block] = constraints.allows_sets(listed.sets[block].toarray() > 0)
    ranked = np.flatnonzero(allowed)[np.argsort(-listed.values[allowed], kind="stable")]
    best = list(listed.sets[ranked[:1]].toarray() > 0)
    values: Floats = listed.values[ranked[:1]]
    if not best or values[0] < listed.default:
        nearby = improve(table, constraints, feasible, deadline)
        if nearby.value >= listed.default:
            return proven(table, nearby.p > 0), None
        unlisted, certain = _unlisted(listed.sets[np.flatnonzero(allowed)], constraints, deadline)
        if unlisted is not None:
            return proven(table, unlisted), None
        if not certain:
            value = float(values[0])
            return Solution(1.0 * best[0], value, False, [value], listed.default), None
    level = listed.sets[np.flatnonzero(allowed & (listed.values == values[0]))]
    # The first of them in the order of the candidates, and not in that of the list.
    rows = np.split(level.indices, level.indptr[1:-1])
    members = level[[min(range(len(rows)), key=lambda k: sorted(rows[k]))]].toarray()[0] > 0
    held = level.sum(axis=0)
    # The empty set is the first in every order.
    return proven(table, members), (held > 0) & (held < len(rows)) & members.any()


def proven(utility: Utility, members: Bools) -> Solution:
    """The answer for a set that is known to be the best."""
    value = utility.value(members)
    return Solution(members.astype(np.float64), value, True, [value], bound=value)


def _unlisted(
    sets: sparse.csr_array, constraints: Constraints, deadline: Deadline
) -> tuple[Bools | None, bool]:
    """A feasible set that is no row of `sets`, or None, and whether that answer is certain."""
    for margin in (0.0, SAFE_MARGIN):
        program = Program()
        program.add_variables("chosen", constraints.lower, constraints.upper, whole=True)
        program.add_variables("size", 0, constraints.count)
        program.add_constraints(constraints, constraints.rows, whole=True, margin=margin)
        program.add_rows(0, 0, chosen=np.ones((1, constraints.count)), size=-np.ones((1, 1)))
        # A set a differs from s in |a| + |s| − 2 |a ∩ s| people.
        ones = np.ones((sets.shape[0], 1))
        program.add_rows(1 - sets.sum(axis=1), np.inf, chosen=-2 * sets, size=ones)
        answer = program.solve(seconds=deadline.remaining)
        if answer.values is None:
            if not answer.finished:
                deadline.stops()
            return None, answer.finished and not margin
        if not constraints.violations(members := answer.values["chosen"] > 0):
            return members, True
    return None, False
