"""One set from a policy that gives each candidate a probability."""

import numpy as np

from app.core.types import Bools, Floats, Ints


def draw_independent(p: Floats, rng: np.random.Generator) -> Bools:
    return rng.random(len(p)) < p


def draw_balanced(p: Floats, groups: Ints | None, rng: np.random.Generator) -> Bools:
    """Dependent rounding by systematic sampling: candidate i is still drawn with probability p_i.

    The undecided stand on a line in random order, each taking a length p_i, and those who cover
    u, u + 1, u + 2, … are drawn, for a uniform u. Any stretch of the line then gets the floor or
    ceiling of its length. Each group stands together, so that holds for it as for the total.
    """
    undecided = rng.permutation(np.flatnonzero((p > 0) & (p < 1)))
    if groups is not None:
        places = rng.permutation(groups.max() + 1)
        undecided = undecided[np.argsort(places[groups[undecided]], kind="stable")]
    # Integers add exactly, so rounding error cannot build up along a line of a million people.
    one = 2**40
    ends = np.cumsum(np.rint(p[undecided] * one).astype(np.int64)) + rng.integers(one)
    drawn = p >= 1
    drawn[undecided] = np.diff(ends // one, prepend=0) > 0
    return drawn
