"""How a fit chooses among equally good rules, so that rounding never does.

1. Keep those that give the good outcome to the fewest people without a label.
2. Take the one that gives it to the most people, and the one that gives it to the fewest. Where
   either is not unique, a fixed lot settles it, after mixtures of cuts have been drawn together.
3. Of these two, keep the one that leaves less to chance, or else the first.
"""

import numpy as np
from numpy.typing import ArrayLike

from app.core.types import Floats

ROUNDING = 1e-12
"""Sums over people that differ by less than this share of all their weight are equal."""
SOLVER_TOLERANCE = 1e-10
"""The precision of a linear program. A price or a reduced cost below this is 0."""


def first_least(values: ArrayLike, slack: float) -> int:
    """The first position whose value is within `slack` of the least."""
    values = np.asarray(values)
    return int(np.argmax(values <= values.min() + slack))


def fixed_lot(count: int, key: int = 0) -> Floats:
    """Costs from 0 to 1 under which no two rules tie. They are the same in every fit."""
    return np.random.default_rng(key).random(count)
