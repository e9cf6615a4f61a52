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


def equal_chance(places: float, people: int, included: int, excluded: int) -> float:
    """What each of those who are not named has, if they share the other places equally."""
    return max(places - included, 0.0) / max(people - included - excluded, 1)


def pressure(constraints: Constraints, chances: Floats) -> Pressure:
    """Equal chances share the same number of places among those neither included nor excluded."""
    totals, free = constraints.totals, constraints.free
    named = len(constraints.include), len(constraints.exclude)
    equal = np.where(free, equal_chance(chances.sum(), constraints.count, *named), chances)
    expected, if_equal, near = totals.of(chances), totals.of(equal), _NEAR * constraints.units
    people = np.diff(totals.matrix.indptr).astype(np.intp)
    mean_chance = np.asarray(abs(totals.matrix.sign()) @ chances) / np.maximum(people, 1)
    capped, lifted = if_equal > totals.high + near, if_equal < totals.low - near
    return Pressure(people, expected, if_equal, mean_chance, capped, lifted)
