"""When two groups' rates began to break a limit: the most likely change point, and a range."""

import numpy as np

from app.core.monitoring.alarms import Limit
from app.core.types import Floats, Ints


def change_point(
    cells: Ints, limit: Limit, rates: tuple[float, float], confidence: float
) -> tuple[int, int, int] | None:
    """The most likely first period beyond the limit, and the earliest and latest plausible ones.

    `cells` has the shape (periods, 2, CELLS), with the lower group first, and `rates` are those
    that raised the alarm. None if a group has nobody.

    Groups are compared within each period, so a change for everyone is no change point. The excess
    over the limit is taken as normal, with one mean of at most 0 before the change and one of at
    least 0 after it. The range has each point whose log likelihood is within
    −log(1 − √confidence) of the best.
    """
    tallies = limit.tally(cells)
    if not (starts := _comparable(tallies[1])):
        return None
    hits, people = np.add.reduceat(tallies, starts, axis=1)
    excess = limit.excess(*(hits / people).T)
    # The larger variance of before and after keeps the range from being too narrow.
    pooled = np.array([(hits.sum() + 1) / (people.sum() + 2), np.mean(rates)])
    weights = 1 / ((pooled * (1 - pooled)).max() * ([1, limit.ratio**2] / people).sum(axis=1))
    terms = np.array([weights * excess, weights])
    before = terms.cumsum(axis=1) - terms
    after = terms.sum(axis=1, keepdims=True) - before
    likelihood = after[0].clip(min=0) ** 2 / (2 * after[1])
    likelihood[1:] += before[0, 1:].clip(max=0) ** 2 / (2 * before[1, 1:])
    near = np.flatnonzero(likelihood >= likelihood.max() + np.log(1 - np.sqrt(confidence)))
    # A change late in a period shows only in the next one.
    earliest, latest = starts[max(near[0] - 1, 0)], [*starts, len(cells)][near[-1] + 1] - 1
    return starts[likelihood.argmax()], earliest, latest


def _comparable(people: Floats) -> list[int]:
    """The starts of the shortest runs of periods that have both groups. The last takes the rest."""
    starts, start, found = [], 0, np.zeros(2)
    for period, own in enumerate(people):
        if (found := found + own).all():
            starts.append(start)
            start, found = period + 1, np.zeros(2)
    return starts
