"""Each group against the reference inside each stratum, with intervals that hold together."""

from typing import Any, NamedTuple

import numpy as np

from app.core.audits.alike import Alike
from app.core.audits.amounts import student
from app.core.stats.comparisons import fisher_p_values
from app.core.stats.intervals import Intervals, clopper_pearson
from app.core.stats.rates import share
from app.core.stats.verdicts import ratio_at_least
from app.core.types import Bools, Floats, Ints

_FEWEST_AMOUNTS = 5


class Sides(NamedTuple):
    """The K pairs of a stratum and a group that can be compared with the reference there.

    The last three are of shape (2, K): the group's, and then the reference's. People are weighted
    as in the adjusted difference, so `sizes` are effective ones, and the reference's mean is what
    the group's would be without the difference.
    """

    strata: Ints
    groups: Ints
    people: Floats
    sizes: Floats
    means: Floats
    variances: Floats


class Within(NamedTuple):
    """One comparison for each of the `sides`. `p_value` allows for none of the others."""

    sides: Sides
    difference: Intervals
    p_value: Floats
    ratio: Intervals | None = None

    def disagree(self, pooled: Floats) -> Bools:
        """Where the difference is surely not its group's `pooled` one."""
        whole, rounding = pooled[self.sides.groups], 1e-6 * np.abs(self.sides.means).max(axis=0)
        low, high = self.difference.low - rounding, self.difference.high + rounding
        return np.asarray((low > whole) | (high < whole))


def _sides(alike: Alike, fewest: float = 0) -> Sides:
    """Those in which each side has more than `fewest` people, in effect."""
    cases, found = alike.cases, []
    for g, pair in enumerate(alike.pairs):
        strata, places = np.unique(alike.strata[pair.rows], return_inverse=True)
        cells, counts = places + len(strata) * ~pair.own, cases.counts[pair.rows]
        pull = np.where(pair.own, pair.contrast, -pair.contrast).clip(0)
        left = (pair.residuals + pair.value * pair.own) * cases.unit
        terms = 1, pull, pull**2, pull * cases.outcome[pair.rows], pull * left, pull * left**2
        people, weight, squares, outcome, first, second = (
            np.bincount(cells, counts * each, 2 * len(strata)).reshape(2, -1).astype(np.float64)
            for each in terms
        )
        own, left = share(outcome[0], weight[0]), share(first, weight)
        means, variances = np.array([own, own - left[0] + left[1]]), share(second, weight) - left**2
        sizes, groups = share(weight**2, squares), np.full(len(strata), g)
        columns: list[Any] = [strata, groups, people[0], sizes, means, variances]
        found.append([each[..., (sizes > fewest).all(axis=0)] for each in columns])
    return Sides(*(np.concatenate(each, axis=-1) for each in zip(*found, strict=True)))


def decisions_within(alike: Alike, *, confidence: float) -> Within:
    """Fisher's test, and exact binomial bounds joined as by Newcombe and by Donner and Zou."""
    sides = _sides(alike)
    sides = sides._replace(means=sides.means.round(12).clip(0, 1))
    favored, tail = sides.means * sides.sizes, (1 - confidence) / 2 / max(len(sides.strata), 1)
    own, theirs = (clopper_pearson(favored[k], sides.sizes[k], tail=tail) for k in (0, 1))
    value, ratio = own.value - theirs.value, share(own.value, theirs.value)
    low = value - np.hypot(own.value - own.low, theirs.high - theirs.value)
    high = value + np.hypot(own.high - own.value, theirs.value - theirs.low)
    most = np.nan_to_num(share(1 + 0 * value, ratio_at_least(theirs, own)), nan=np.inf)
    tables = favored[0], sides.sizes[0], favored[1], sides.sizes[1]
    return Within(
        sides,
        Intervals(value, low, high),
        fisher_p_values(*tables) if len(value) else value,
        Intervals(ratio, ratio_at_least(own, theirs), most),
    )


def amounts_within(alike: Alike, *, confidence: float) -> Within:
    """Student's intervals with the smaller side's degrees of freedom, where it has five people."""
    sides = _sides(alike, _FEWEST_AMOUNTS - 1e-6)
    error = np.sqrt((sides.variances.clip(0) / (sides.sizes - 1)).sum(axis=0))
    together = 1 - (1 - confidence) / max(len(error), 1)
    value, freedom = sides.means[0] - sides.means[1], sides.sizes.min(axis=0) - 1
    found = student(value, error, freedom, confidence=together)
    return Within(sides, found.intervals, found.p_value)
