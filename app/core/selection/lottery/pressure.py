"""Which limits pull a lottery's chances away from being equal."""

from typing import NamedTuple

import numpy as np

from app.core.selection.constraints import Constraints
from app.core.types import Bools, Floats, Ints

_NEAR = 1e-6


class Pressure(NamedTuple):
    """One entry per row of the constraints' totals. `mean_chance` is 0 where a row has nobody.

    A row is `capped` if equal chances would take its total above its maximum, and `lifted` if they
    would leave it below its minimum.
    """

    people: Ints
    expected: Floats
    if_equal: Floats
    mean_chance: Floats
    capped: Bools
    lifted: Bools


def pressure(constraints: Constraints, chances: Floats) -> Pressure:
    """Equal chances share the same number of places among those neither included nor excluded."""
    totals, free = constraints.totals, constraints.free
    equal = np.where(free, chances[free].sum() / max(free.sum(), 1), chances)
    expected, if_equal, near = totals.of(chances), totals.of(equal), _NEAR * constraints.units
    people = np.diff(totals.matrix.indptr).astype(np.intp)
    mean_chance = np.asarray(abs(totals.matrix.sign()) @ chances) / np.maximum(people, 1)
    capped, lifted = if_equal > totals.high + near, if_equal < totals.low - near
    return Pressure(people, expected, if_equal, mean_chance, capped, lifted)
