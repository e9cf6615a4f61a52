"""Which groups can make the most extreme pair, so that the other pairs need not be tried."""

import numpy as np

from app.core.types import Floats, Ints

_FEW = 30
"""Among so few groups, trying every pair is quicker than ruling some out."""


def contenders(first: Floats, second: Floats) -> Ints:
    """The groups that are left after dropping each that two others match or beat in both arrays.

    A figure of two different groups that rises with one's `first` and `second` is highest at a
    contender: whoever the partner is, one of those two others can take a dropped group's place.
    The shape is (G,), or (G, K) for the contenders in any of K parts. A NaN beats nobody.
    """
    if len(first) <= _FEW:
        return np.arange(len(first))
    order = np.lexsort((-second, -first), axis=0)
    ordered = np.take_along_axis(second, order, axis=0)
    best = np.maximum.accumulate(ordered)
    runner_up = np.maximum.accumulate(np.minimum(ordered[1:], best[:-1]))
    return np.union1d(order[:2], order[2:][ordered[2:] > runner_up[:-1]])
