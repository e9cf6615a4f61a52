"""Rates of groups that are known only as probabilities, by least squares on those probabilities.

Weighting by the probabilities mixes every group with the others, and so shrinks each disparity.
Least squares without an intercept undoes the mixing. It is consistent where the probabilities are
calibrated, and tell nothing about the outcome beyond the group (Chen et al. 2019).
"""

from dataclasses import dataclass, replace

import numpy as np

from app.core.audits.amounts import Tested, fieller, student
from app.core.audits.strata import slopes
from app.core.stats.comparisons import (
    difference_interval,
    normal_p_values,
    ratio_interval,
)
from app.core.stats.intervals import Intervals, normal_quantile, wilson
from app.core.stats.rates import share
from app.core.stats.verdicts import Bounds
from app.core.types import Bools, Floats, Ints


@dataclass(frozen=True)
class ProxyRates:
    """One rate of G groups, not yet held to [0, 1], with its (G, G) covariance.

    `people` is the expected number behind each rate. No interval is narrower than it would be if
    the groups were known, since a normal curve alone is too narrow for a small group.
    """

    raw: Floats
    covariance: Floats
    people: Floats

    def grown(self, factor: float) -> "ProxyRates":
        return replace(self, covariance=self.covariance / factor, people=self.people * factor)

    def rates(self, *, confidence: float) -> Intervals:
        value = self.raw.clip(0, 1)
        margin = normal_quantile(confidence) * np.sqrt(self.covariance.diagonal())
        known = wilson(value * self.people, self.people, confidence=confidence)
        return _at_least(known, (self.raw - margin).clip(0, 1), (self.raw + margin).clip(0, 1))

    def contrasts(self, reference: int) -> tuple[Floats, Floats]:
        """Each raw rate less the reference's, and its variance."""
        own, value = self.covariance.diagonal(), self.raw - self.raw[reference]
        return value, np.maximum(own + own[reference] - 2 * self.covariance[reference], 0)

    def differences(self, reference: int, *, confidence: float) -> tuple[Intervals, Floats]:
        """Each rate less the reference's, and the p-values."""
        value, variance = self.contrasts(reference)
        z = normal_quantile(confidence)
        known = difference_interval(*self._table(reference), confidence=confidence)
        margin = z * np.sqrt(variance)
        found = _at_least(known, (value - margin).clip(-1, 1), (value + margin).clip(-1, 1))
        toward_zero = np.where(found.value > 0, found.value - found.low, found.high - found.value)
        return found, normal_p_values(value, np.maximum(variance, (toward_zero / z) ** 2))

    def ratios(self, reference: int, *, confidence: float) -> Intervals:
        """Each rate over the reference's, with Fieller's interval.

        That has no upper end, and `high` is infinite, where the reference's rate may be 0.
        """
        z, own = normal_quantile(confidence), self.covariance.diagonal()
        both = self.covariance[reference]
        low, high = fieller(self.raw, self.raw[reference], own, own[reference], both, z)
        known = ratio_interval(*self._table(reference), confidence=confidence)
        return _at_least(known, low, high)

    def widest_gap(self, *, risk: float) -> Bounds | None:
        """The largest difference, with bounds that hold for all pairs at once."""
        defined = np.flatnonzero(~np.isnan(self.raw))
        if len(defined) < 2:
            return None
        confidence = 1 - risk / (len(defined) * (len(defined) - 1) / 2)
        columns = [self.differences(g, confidence=confidence)[0] for g in defined.tolist()]
        value, low, high = _pairs(columns, defined)
        higher, lower = np.unravel_index(np.nanargmax(value), value.shape)
        ends = np.nanmax(value), max(np.nanmax(low), 0), np.nanmax(high)
        return Bounds(*ends, (int(defined[lower]), int(higher)), len(defined) == len(self.raw))

    def lowest_ratio(self, reference: int, possible: Bools | None, *, risk: float) -> Bounds | None:
        """The lowest ratio to the reference. Where that was picked among the `possible` groups, the
        bounds hold against all of those at once."""
        count, everyone = len(self.raw), np.arange(len(self.raw))
        divisors = everyone == reference if possible is None else possible
        confidence = 1 - risk / ((count - 1) * max(divisors.sum() / 2, 1))
        value, low, high = _pairs(
            [self.ratios(g, confidence=confidence) for g in range(count)], everyone
        )
        if np.isnan(value[:, reference]).all():
            return None
        lower, tops = int(np.nanargmin(value[:, reference])), np.fmin.reduce(high, initial=np.inf)
        ends = value[lower, reference], np.nanmin(low[:, divisors]), tops[divisors].min()
        found = Bounds(*ends, (lower, reference), not np.isnan(self.raw).any())
        if possible is None or possible.all():
            return found
        other = int(np.where(possible, np.inf, tops).argmin())
        return found._replace(passed_over=other, against_it=tops[other])

    def _table(self, reference: int) -> tuple[Floats, Floats, Floats, Floats]:
        x, n = self.raw.clip(0, 1) * self.people, self.people
        return x, n, 0 * x + x[reference], 0 * n + n[reference]


def criterion_gap(rates: list[ProxyRates], *, risk: float) -> Bounds | None:
    """The widest gap in any of a criterion's rates, which share the risk. None if one has none."""
    gaps = [gap for rate in rates if (gap := rate.widest_gap(risk=risk / len(rates)))]
    if not gaps or len(gaps) < len(rates):
        return None
    low, high = max(gap.low for gap in gaps), max(gap.high for gap in gaps)
    return max(gaps)._replace(low=low, high=high, complete=all(gap.complete for gap in gaps))


def _at_least(known: Intervals, low: Floats, high: Floats) -> Intervals:
    return Intervals(known.value, np.minimum(known.low, low), np.maximum(known.high, high))


def _pairs(columns: list[Intervals], groups: Ints) -> Floats:
    """Values, lows and highs of shape (G, columns), with NaN for a group against itself."""
    stacked = np.stack([[each.value, each.low, each.high] for each in columns], axis=-1)
    stacked[:, groups, np.arange(len(groups))] = np.nan
    return stacked


@dataclass(frozen=True)
class ProxyMeans:
    """The mean amounts of G groups. Their (G, G) `covariance` is in squares of the `unit`."""

    value: Floats
    covariance: Floats
    unit: float

    def means(self, *, confidence: float) -> Intervals:
        return self._tested(self.value, self.covariance.diagonal(), confidence).intervals

    def differences(self, reference: int, *, confidence: float) -> Tested:
        own = self.covariance.diagonal()
        variance = own + own[reference] - 2 * self.covariance[reference]
        return self._tested(self.value - self.value[reference], variance, confidence)

    def _tested(self, value: Floats, variance: Floats, confidence: float) -> Tested:
        error, freedom = np.sqrt(variance.clip(0)) * self.unit, np.full(len(value), np.inf)
        return student(value, error, freedom, confidence=confidence)


class ProxyFit:
    """`probabilities` is (N, G). `informative` is false if they cannot tell the groups apart."""

    def __init__(self, probabilities: Floats, weights: Floats) -> None:
        self._probabilities, self._weights = probabilities, weights
        gram = probabilities.T @ (probabilities * weights[:, None])
        self.informative = bool(np.linalg.matrix_rank(gram, rtol=1e-10) == len(gram))
        inverse = np.linalg.inv(gram) if self.informative else np.full_like(gram, np.nan)
        self._influence = probabilities @ inverse
        self._free = np.maximum(1 - np.einsum("ij,ij->i", self._influence, probabilities), 1e-6)
        self.expected_size = weights @ probabilities
        self.effective_size = 1 / inverse.diagonal()
        """How many people of known group would tell as much."""

    @property
    def signals(self) -> Floats:
        """Of shape (N, G). Each has the mean 1 among a group's members, and 0 among the others."""
        return np.asarray(self._influence * self.expected_size)

    def totals(self, part: Floats) -> Floats:
        """The sum of `part` in each group."""
        return np.asarray((self._weights * part) @ self.signals)

    def means(self, values: Floats) -> ProxyMeans:
        origin, unit = values.min(), float(np.ptp(values)) or 1.0
        found = self.rates((values - origin) / unit, np.ones(len(values)))
        return ProxyMeans(origin + unit * found.raw, found.covariance, unit)

    def medians(self, values: Floats) -> Floats:
        """For each group, the least value at which its estimated share up to there reaches half."""
        distinct, codes = np.unique(values, return_inverse=True)
        below = np.cumsum([np.bincount(codes, self._weights * s) for s in self.signals.T], axis=1)
        return np.asarray(distinct[(below >= below[:, [-1]] / 2).argmax(axis=1)])

    def weighted(self, part: Floats) -> Floats:
        """The mean of `part` with the probabilities as weights, which understates disparities."""
        return share((self._weights * part) @ self._probabilities, self.expected_size)

    def rates(self, part: Floats, whole: Floats) -> ProxyRates:
        """Each group's mean `part` over its mean `whole`, with HC3 errors by the delta method.

        Both are fitted on all rows. Among only those in `whole`, such as those with a positive
        label, the probabilities would no longer be calibrated.
        """
        top, bottom = ((self._weights * y) @ self._influence for y in (part, whole))
        bottom = np.where(bottom > 1e-9, bottom, 0 * bottom)
        raw = share(top, bottom)
        above, below = part - self._probabilities @ top, whole - self._probabilities @ bottom
        scale = self._influence * (np.sqrt(self._weights) / self._free)[:, None]
        scale /= np.where(bottom > 0, bottom, np.nan)
        # The delta method is too sure of a ratio whose divisor is itself uncertain.
        widening = np.sqrt(1 + 4 * below**2 @ scale**2)
        scores = scale * (above[:, None] - below[:, None] * raw) * widening
        # Few people carry a small group's estimate, so it is widened as Student's t would be.
        squares = scores**2
        fourth = np.nan_to_num(share(np.ones(len(scores)), self._weights)) @ squares**2
        inverse_freedom = np.nan_to_num(share(fourth, squares.sum(axis=0) ** 2))
        scores *= 1 + 1.25 * inverse_freedom
        return ProxyRates(raw, scores.T @ scores, self.expected_size * bottom.clip(0, 1))


def proxy_trends(
    periods: list[tuple[ProxyFit, Floats]], times: Floats, reference: int, *, confidence: float
) -> tuple[Intervals, Floats]:
    """As `trends`, from each period's fit and each of its people's chance of being favored."""
    rates = [fit.rates(favored, np.ones_like(favored)) for fit, favored in periods]
    values, variances = np.array([each.contrasts(reference) for each in rates]).swapaxes(0, 1)
    sizes = np.array([fit.effective_size for fit, _ in periods])
    weights = 1 / (1 / sizes + 1 / sizes[:, [reference]])
    # A period in which everyone fared alike has no variance of its own.
    variances = np.maximum(variances, 1 / (weights * (weights + 2)))
    return slopes(values, variances, weights, times, confidence=confidence)
