"""Groups against a reference within strata, such as departments or months.

`favored` and `people` have the shape (S, G): one row per stratum and one column per group.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from app.core.audits.amounts import Tested
from app.core.stats.comparisons import (
    difference_interval,
    normal_p_values,
    ratio_interval,
)
from app.core.stats.intervals import Intervals, normal_quantile
from app.core.stats.rates import share
from app.core.types import Bools, Floats

FEW = 10
"""Below this count in any cell of a table, intervals from a normal curve are too narrow."""


@dataclass(frozen=True)
class Pooled:
    """Shape (G,), and NaN for a group that shares no stratum with the reference.

    `compared` counts the group's own people in shared strata, and `against` the reference's.
    `information` is the sum of the strata's weights.
    """

    difference: Intervals
    ratio: Intervals
    p_value: Floats
    compared: Floats
    against: Floats
    information: Floats


def mantel_haenszel(
    favored: Floats, people: Floats, reference: int, *, confidence: float
) -> Pooled:
    """Each stratum has the weight n m / (n + m), for n in the group and m in the reference.

    The difference has Sato's variance, which unlike Greenland and Robins's holds in strata of one
    or two people. The ratio has theirs. The test is Cochran, Mantel and Haenszel's, with no
    continuity correction. Where few people stand behind the weighted rates, the intervals are those
    of two plain rates with the same effective sizes.
    """
    shared = (people > 0) & (people[:, [reference]] > 0)
    x, n = favored * shared, people * shared
    y, m = favored[:, [reference]] * shared, people[:, [reference]] * shared
    total = np.where(shared, n + m, 1)
    weight = (n * m / total).sum(axis=0)
    own, theirs = (x * m / total).sum(axis=0), (y * n / total).sum(axis=0)
    sizes = [share(weight**2, (a * b * b / total**2).sum(axis=0)) for a, b in ((n, m), (m, n))]
    plain = share(own, weight) * sizes[0], sizes[0], share(theirs, weight) * sizes[1], sizes[1]
    few = np.min([plain[0], plain[1] - plain[0], plain[2], plain[3] - plain[2]], axis=0) < FEW
    z = normal_quantile(confidence)
    difference = difference_interval(*plain, confidence=confidence)
    ratio = ratio_interval(*plain, confidence=confidence)

    p = ((n * n * y - m * m * x + n * m * (m - n) / 2) / total**2).sum(axis=0)
    q = ((x * (m - y) + y * (n - x)) / (2 * total)).sum(axis=0)
    margin = z * share(np.sqrt(np.maximum(difference.value * p + q, 0)), weight)
    log_variance = share(((n * m * (x + y) - x * y * total) / total**2).sum(axis=0), own * theirs)
    factor = np.exp(z * np.sqrt(np.where(few, 0, np.maximum(log_variance, 0))))
    # Where the strata decide every outcome, these variances are 0 and would claim certainty.
    few |= ~(margin > 0)

    yes = x + y
    variance = n * m * yes * (total - yes) / (total**2 * np.maximum(total - 1, 1))
    p_value = normal_p_values(own - theirs, variance.sum(axis=0))
    difference = _unless(few, difference, difference.value - margin, difference.value + margin)
    tested = _in_agreement(difference, np.where(weight > 0, p_value, np.nan), confidence)
    ratio = _unless(few, ratio, ratio.value / factor, ratio.value * factor)
    unsure = ~(tested.p_value <= 1 - confidence)
    ratio = _unless(~unsure, ratio, np.minimum(ratio.low, 1), np.maximum(ratio.high, 1))
    return Pooled(tested.intervals, ratio, tested.p_value, n.sum(axis=0), m.sum(axis=0), weight)


def _in_agreement(found: Intervals, p_value: Floats, confidence: float) -> Tested:
    """Where the test and the interval disagree about 0, the less sure one holds."""
    z, size = normal_quantile(confidence), np.abs(found.value)
    excludes, rejects = (found.low > 0) | (found.high < 0), p_value <= 1 - confidence
    toward_zero = np.where(found.value > 0, found.value - found.low, found.high - found.value)
    by_interval = normal_p_values(size, (toward_zero / z) ** 2)
    by_test = np.minimum(share(size * z, -ndtri(p_value.clip(max=0.999) / 2)), 1 + size)
    wider = _unless(rejects | ~excludes, found, found.value - by_test, found.value + by_test)
    wider = Intervals(found.value, wider.low.clip(-1), wider.high.clip(max=1))
    return Tested(wider, np.where(rejects & ~excludes, by_interval, p_value))


def _unless(few: Bools, plain: Intervals, low: Floats, high: Floats) -> Intervals:
    return Intervals(plain.value, np.where(few, plain.low, low), np.where(few, plain.high, high))


def trends(
    favored: Floats, people: Floats, times: Floats, reference: int, *, confidence: float
) -> tuple[Intervals, Floats]:
    """How much each group's difference from the reference changes per unit of time, and p-values.

    It is the slope of the strata's differences by least squares, with Mantel and Haenszel's
    weights. NaN for a group that shares fewer than two strata with the reference.
    """
    n, m = people, people[:, [reference]]
    differences = share(favored, n) - share(favored[:, [reference]], m)
    # A few people understate their own variance, so that of both groups together is its floor.
    own, both = (favored + 0.5) / (n + 1), (favored + favored[:, [reference]] + 0.5) / (n + m + 1)
    own, both = own * (1 - own), both * (1 - both)
    noise = share(np.maximum(own, both), n) + share(
        np.maximum(own[:, [reference]], both), m + 0 * n
    )
    return slopes(differences, noise, share(n * m, n + m), times, confidence=confidence)


def slopes(
    values: Floats, variances: Floats, weights: Floats, times: Floats, *, confidence: float
) -> tuple[Intervals, Floats]:
    """Each column's weighted slope over `times`, and p-values. A NaN value has no weight."""
    weight = np.where(np.isnan(values), 0, np.nan_to_num(weights))
    centered = times[:, None] - np.nan_to_num(share(times @ weight, weight.sum(axis=0)))
    spread = (weight * centered**2).sum(axis=0) * (np.count_nonzero(weight, axis=0) > 1)
    parts = weight * centered / np.where(spread > 0, spread, np.nan)
    slope = (parts * np.nan_to_num(values)).sum(axis=0)
    variance = (parts**2 * np.nan_to_num(variances)).sum(axis=0)
    margin = normal_quantile(confidence) * np.sqrt(variance)
    return Intervals(slope, slope - margin, slope + margin), normal_p_values(slope, variance)
