"""The group that the others are compared with, where the request names none."""

import numpy as np

from app.core.stats.disparities import large_enough
from app.core.types import Bools, Floats


def possible_references(size: Floats, doubtful: Bools | None = None) -> Bools:
    """The groups that are `large_enough`, without the `doubtful` ones if that leaves any.

    This ignores how the groups fare, so a bound that holds against each of them also holds against
    whichever turns out to be the most favored.
    """
    large = large_enough(size)
    return large if doubtful is None or not (large & ~doubtful).any() else large & ~doubtful


def most_favored(favor: Floats, size: Floats, doubtful: Bools | None = None) -> int:
    """Of the `possible_references`, the one with most `favor`; among equals, the largest.

    `favor` is any figure of which more is better, such as a rate or a negated price. Shapes (G,).
    """
    possible = possible_references(size, doubtful) & ~np.isnan(favor)
    return int(np.lexsort((-size, -favor, ~possible))[0])
