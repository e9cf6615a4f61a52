"""Which difference between two groups matters most: one that is large, certain and concerns many.

The widest gap is usually between the two smallest groups, whose rates are the noisiest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.intervals import pair_intervals, rate_differences
from app.core.stats.missing_labels import shown
from app.core.stats.rates import FALSE_OMISSION_RATE, Rate
from app.core.types import Bools, Floats, Ints

SMALL_GROUP = 30
"""A rate among fewer people than this is too uncertain to pass without a warning."""
TINY_GROUP = 10

_MOST_COMPARED = 500
_NOTABLE_MISSING = 0.05
_GLARING_MISSING = 0.5


@dataclass(frozen=True)
class Disparity:
    """`rate` is higher in one group than in another, by between `low` and `high`, both above 0."""

    rate: Rate
    higher: int
    lower: int
    value: float
    low: float
    high: float


def large_enough(people: Floats) -> Bools:
    """Which groups may set a headline: those of 30 or more, where there are two of them.

    Otherwise only a group of under 10, and under half of the largest, is passed over.
    """
    large = people >= SMALL_GROUP
    if large.sum() >= 2:
        return large
    return (people > 0) & (people >= min(TINY_GROUP, people.max(initial=0) / 2))


def leading_disparities(
    counts: Counts, rates: Sequence[Rate], *, confidence: float
) -> list[Disparity]:
    """The differences beyond chance between the leading pair of groups, the surest first.

    A pair's strength is the largest lower bound on its difference in any rate. Of the pairs with
    at least half of the greatest strength, the one whose smaller group is largest leads. The list
    is empty if no two groups that are `large_enough` differ beyond chance.
    """
    among = _largest(counts.everyone)
    found = []
    for rate in rates:
        people = shown(rate, counts)[1]
        usable = among[large_enough(people)[among] & large_enough(counts.everyone)[among]]
        # This rate is only ever tested beside precision, so the two share one risk.
        risk = (1 - confidence) / (2 if rate is FALSE_OMISSION_RATE else 1)
        found.append((rate, usable, rate_differences(rate, counts, usable, risk=risk)))
    strongest = max(pairs.low.max(initial=0) for _, _, pairs in found)
    if strongest <= 0:
        return []
    leaders = []
    for _, usable, pairs in found:
        smaller = np.minimum.outer(counts.everyone[usable], counts.everyone[usable])
        reach = np.where(pairs.low >= strongest / 2, smaller, 0)
        if reach.any():
            best = np.argmax(np.where(reach == reach.max(), pairs.low, 0))
            pair = usable[list(divmod(int(best), len(usable)))].tolist()
            leaders.append((reach.max(), pairs.low.flat[best], pair))
    disparities = []
    for rate, usable, pairs in found:
        places = np.flatnonzero(np.isin(usable, max(leaders)[2])).tolist()
        for i, j in [(i, j) for i in places for j in places if pairs.low[i, j] > 0]:
            bounds = pairs.value[i, j], pairs.low[i, j], min(pairs.high[i, j], 1.0)
            disparities.append(Disparity(rate, int(usable[i]), int(usable[j]), *bounds))
    return sorted(disparities, key=lambda each: -each.low)


def uneven_missing(missing: Floats, people: Floats) -> tuple[int, int] | None:
    """Two parts of the data, where the first lacks labels much more often than the second.

    Much more is 5 points and beyond chance at 95%, or 50 points whatever the sample's size.
    """
    among = _largest(people)
    among = among[people[among] > 0]
    pairs = pair_intervals(missing, people, among, risk=0.05)
    large = large_enough(people)[among]
    uneven = (pairs.low > 0) & (pairs.value >= _NOTABLE_MISSING)
    uneven |= (pairs.value >= _GLARING_MISSING) & large[:, None] & large
    if not uneven.any():
        return None
    more, less = divmod(int(np.argmax(np.where(uneven, pairs.low, -np.inf))), len(among))
    return int(among[more]), int(among[less])


def has_uneven_labels(counts: Counts) -> bool:
    """Whether labels are `uneven_missing` by prediction, by group, or by both. Shape (G,)."""
    people = np.array([counts.all_selected, counts.all_rejected])
    missing = people - [counts.selected, counts.rejected]
    if not missing.any():
        return False
    parts = [(missing.sum(axis), people.sum(axis)) for axis in (0, 1)]
    return any(uneven_missing(*each) for each in [*parts, (missing.ravel(), people.ravel())])


def _largest(people: Floats) -> Ints:
    return np.sort(np.argsort(-people, kind="stable")[:_MOST_COMPARED])
