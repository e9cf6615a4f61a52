"""Who is next in line for a set, and whose place each of them could take."""

from typing import NamedTuple

import numpy as np

from app.core.selection.constraints import Constraints
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats, Ints

BLOCK_CELLS = 2**20


class Waiting(NamedTuple):
    """`adds` is the most that the candidate would add in one of the places that they can take."""

    candidate: int
    adds: float
    can_replace: Ints


def level(adds: Floats, utility: Utility) -> Floats:
    """Gains on a scale on which those that differ by rounding alone are equal."""
    return np.round(adds / utility.scale, 11)


def waiting_list(
    utility: Utility, constraints: Constraints, members: Bools, length: int
) -> list[Waiting]:
    """Up to `length` outsiders who can take some member's place, best first and then in order.

    In the place of i, j adds U(a − i + j) − U(a − i) = D_j − H_ij. Any member may leave, even one
    whom the constraints include.
    """
    return _best(utility, constraints, members, length, -np.inf, blocked=False)


def passed_over(
    utility: Utility, constraints: Constraints, members: Bools, length: int, least: float
) -> list[Waiting]:
    """Likewise those who can take nobody's place, but would add `least` or more if they could."""
    found = _best(utility, constraints, members, length, least, blocked=True)
    return [each for each in found if each.adds >= least and np.isfinite(each.adds)]


def _best(
    utility: Utility,
    constraints: Constraints,
    members: Bools,
    length: int,
    least: float,
    *,
    blocked: bool,
) -> list[Waiting]:
    rules, p = constraints.without("include"), members.astype(np.float64)
    inside, outside = np.flatnonzero(members), np.flatnonzero(~members & rules.free)
    if not len(inside) or not length:
        return []
    slopes, curvature = utility.gradient(p)[1], utility.curvature(p)
    most = slopes + curvature.reach * curvature.reach[inside].max()
    outside = outside[np.argsort(-most[outside], kind="stable")]
    width = max(BLOCK_CELLS // len(inside), 1)
    found: list[Waiting] = []
    for start in range(0, len(outside), width):
        block = outside[start : start + width]
        if most[block[0]] < (found[-1].adds if len(found) == length else least):
            break
        allowed = rules.allows_swaps(members, inside, block)
        counted = np.broadcast_to(~allowed.any(axis=0), allowed.shape) if blocked else allowed
        adds = np.where(counted, slopes[block] - curvature.block(inside, block), -np.inf).max(
            axis=0
        )
        best = np.lexsort((block, -level(adds, utility)))[: min(length, counted.any(axis=0).sum())]
        found += [Waiting(int(block[j]), float(adds[j]), inside[allowed[:, j]]) for j in best]
        gains = level(np.array([each.adds for each in found]), utility)
        order = np.lexsort((np.array([each.candidate for each in found]), -gains))
        found = [found[k] for k in order[:length]]
    return found
