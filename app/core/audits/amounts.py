"""Means of an amount by group, and their differences. Weights count as frequencies."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from app.core.stats.impact import above_median
from app.core.stats.intervals import Intervals
from app.core.stats.rates import share
from app.core.types import Floats, Ints


@dataclass(frozen=True)
class Tested:
    """Estimates with Student's intervals, and the two-sided p-values of their being 0."""

    intervals: Intervals
    p_value: Floats


def student(value: Floats, error: Floats, freedom: Floats, *, confidence: float) -> Tested:
    """With a standard `error` of 0, nothing varies and the interval is the value itself."""
    freedom = np.where(error == 0, 1, freedom)
    margin = error * stdtrit(freedom, (1 + confidence) / 2)
    t = np.where(error == 0, np.where(value == 0, 0, np.inf), share(np.abs(value), error))
    return Tested(Intervals(value, value - margin, value + margin), 2 * stdtr(freedom, -t))


def fieller(
    top: Floats | float,
    bottom: float,
    top_variance: Floats | float,
    bottom_variance: float,
    covariance: Floats | float,
    quantile: float,
) -> tuple[Floats, Floats]:
    """The ends of the ratios r ≥ 0 for which top − r × bottom is within `quantile` errors of 0.

    There is no upper end, and the second is infinite, where `bottom` may be 0.
    """
    a = bottom**2 - quantile**2 * bottom_variance
    b = np.asarray(top * bottom - quantile**2 * covariance)
    if not a > 0:
        return 0 * b, 0 * b + np.inf
    root = np.sqrt(np.maximum(b * b - a * (top**2 - quantile**2 * top_variance), 0))
    return np.maximum((b - root) / a, 0), (b + root) / a


@dataclass(frozen=True)
class Moments:
    """Shape (G,). The standard `deviation` is NaN for a group of one person or fewer.

    `skewness` and `kurtosis` are the third and fourth moments in units of that deviation.
    """

    size: Floats
    mean: Floats
    deviation: Floats
    skewness: Floats
    kurtosis: Floats

    @classmethod
    def of(cls, groups: Ints, values: Floats, weights: Floats, *, group_count: int) -> "Moments":
        def total(terms: Floats | float) -> Floats:
            return np.bincount(groups, weights * terms, group_count).astype(np.float64)

        size = total(1.0)
        # Measured from one of its own values, a constant group has no rounding error.
        origin = np.zeros(group_count)
        origin[groups[weights > 0]] = values[weights > 0]
        mean = share(total(values - origin[groups]), size)
        centered = (values - origin[groups] - np.nan_to_num(mean)[groups]) * (weights > 0)
        deviation = np.sqrt(share(total(centered**2), size - 1))
        z = np.nan_to_num(share(centered, deviation[groups]))
        shape = (share(total(z * z * higher), size) for higher in (z, z * z))
        return cls(size, origin + mean, deviation, *shape)

    @property
    def error(self) -> Floats:
        return share(self.deviation, np.sqrt(self.size))

    def means(self, *, confidence: float) -> Intervals:
        return student(self.mean, self.error, self.size - 1, confidence=confidence).intervals

    def differences(self, reference: int, *, confidence: float) -> Tested:
        """Each mean less the reference's, by Welch's method."""
        error, freedom = self._welch(reference)
        return student(self.mean - self.mean[reference], error, freedom, confidence=confidence)

    def standardized(self, reference: int, *, confidence: float) -> Intervals:
        """Each difference over the pooled standard deviation of the two groups (Cohen's d).

        Its variance is the difference's, plus what the uncertainty of that deviation adds. That is
        worked out for normal amounts and from the groups' own shapes, and the larger is used. NaN
        where nothing varies.
        """
        own = np.maximum(self.size - 1, 0)
        both, squares = own + own[reference], own * np.nan_to_num(self.deviation) ** 2
        pooled = np.sqrt(share(squares + squares[reference], both))
        value = share(self.mean - self.mean[reference], pooled)
        part = share(squares, squares + squares[reference])
        error, freedom = self._welch(reference)
        normal = share(error, pooled) ** 2
        normal += (
            value**2 * (share(part**2, own) + share((1 - part) ** 2, 0 * own + own[reference])) / 2
        )
        by_shape = np.zeros(len(value))
        for g, pull in ((slice(None), value * part), (reference, -value * (1 - part))):
            spread = share(0 * pooled + self.deviation[g], pooled)
            terms = (
                spread**2 - spread * pull * self.skewness[g] + pull**2 * (self.kurtosis[g] - 1) / 4
            )
            by_shape += terms / self.size[g]
        error = np.sqrt(np.maximum(normal, by_shape))
        return student(value, error, freedom, confidence=confidence).intervals

    def _welch(self, reference: int) -> tuple[Floats, Floats]:
        error, own = np.hypot(self.error, self.error[reference]), self.size - 1
        part = share(self.error, error) ** 2
        inverse = share(part**2, own) + share((1 - part) ** 2, 0 * own + own[reference])
        return error, share(np.ones_like(error), inverse)


def people_for_skew(residuals: Floats, weights: Floats) -> float:
    """How many people a mean needs before its interval can be trusted: 25 × skewness², by
    Cochran's rule. `residuals` have the mean 0, and are in units in which the amounts are about 1.
    Where all are mere rounding, the answer is 0."""
    if (unit := np.abs(residuals).max()) < 1e-7:
        return 0.0
    second, third = (np.average((residuals / unit) ** k, weights=weights) for k in (2, 3))
    return float(25 * third**2 / second**3)


def medians(groups: Ints, values: Floats, weights: Floats | None) -> list[float]:
    """Each group's median. Every group has a row."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(groups))[:-1])
    return [above_median(values[m], None if weights is None else weights[m])[0] for m in members]
