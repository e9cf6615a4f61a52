"""One model against another on the same people, so that the intervals are paired."""

import numpy as np

from app.core.stats.intervals import Intervals, normal_quantile
from app.core.types import Floats, Ints

MOST_GROUPS = 40
"""The interval for the lowest impact ratio looks at every pair of groups."""

_DRAWS = 4_000


def threshold_selecting(scores: Floats, weights: Floats, target: float) -> float:
    """The score at or above which the weight is nearest to `target`. Ties move together."""
    distinct, places = np.unique(scores, return_inverse=True)
    selected = np.append(np.cumsum(np.bincount(places, weights)[::-1])[::-1], 0)
    thresholds = np.append(distinct, np.nextafter(distinct[-1], np.inf))
    return float(thresholds[np.argmin(np.abs(selected - target))])


def paired_difference(
    changes: Floats, weights: Floats, largest: float, *, confidence: float
) -> Intervals:
    """The mean of each person's change in cost, which is at most `largest` either way. Shape (1,).

    One imagined person at each extreme keeps the interval honest where the models differ for few
    people (Bonett and Price 2012).
    """
    size, changes = weights.sum(), changes / largest
    value, center = weights @ changes / size, weights @ changes / (size + 2)
    variance = ((weights @ changes**2 + 2) / (size + 2) - center**2) / (size + 2)
    margin = normal_quantile(confidence) * np.sqrt(variance)
    ends = np.array([[value], [min(center - margin, value)], [max(center + margin, value)]])
    return Intervals(*(largest * ends.clip(-1, 1)))


def ratio_change(
    groups: Ints,
    first: Floats,
    other: Floats,
    weights: Floats,
    *,
    confidence: float,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """Bounds on the other model's lowest impact ratio, less the first's.

    `first` and `other` are each person's chance of the favorable decision. Each group's table of
    the two decisions is simulated from its Dirichlet distribution. Percentiles of the lowest ratio
    would be biased, since noise lowers a minimum, so each pair of groups is bounded on its own.
    """
    cells = [first * other, first * (1 - other), (1 - first) * other, (1 - first) * (1 - other)]
    table = np.array([np.bincount(groups, weights * cell) for cell in cells])
    draws = rng.standard_gamma(table + 0.5, (_DRAWS, *table.shape))
    both, only_first, only_other, _ = (draws / draws.sum(axis=1, keepdims=True)).swapaxes(0, 1)
    above, below = np.nonzero(~np.eye(table.shape[1], dtype=np.bool_))
    before, after = (r[:, above] / r[:, below] for r in (both + only_first, both + only_other))
    tail = (1 - confidence) / 2
    return _gain_at_least(after, before, tail), -_gain_at_least(before, after, tail)


def _gain_at_least(new: Floats, old: Floats, tail: float) -> float:
    """A lower bound on min(new) − min(old), from draws of shape (draws, pairs).

    The old minimum is at most the ratio of any one pair, and the pair that looks lowest is used.
    The tail is shared among those that could have looked lowest.
    """
    lowest = old[:, [np.median(old, axis=0).argmin()]]
    rivals = np.count_nonzero((old <= lowest).mean(axis=0) > tail)
    return max(float(np.quantile(new - lowest, tail / rivals, axis=0).min()), -1.0)
