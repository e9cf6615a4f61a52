"""One rate against another, in two separate sets of people: difference, ratio and p-value.

Arguments are arrays of one shape: x of n people in a group, and y of m in the reference.
"""

import numpy as np
from scipy.special import gammaln, ndtr

from app.core.stats.intervals import Intervals, normal_quantile, wilson
from app.core.stats.rates import share
from app.core.types import Floats

_BISECTIONS = 50
_TERMS_AT_ONCE = 2_000_000
# With a larger standard deviation, the normal curve agrees with the exact test to four digits.
_WIDEST_EXACT = 20_000


def difference_interval(
    x: Floats, n: Floats, y: Floats, m: Floats, *, confidence: float
) -> Intervals:
    """x/n − y/m, with Newcombe's interval from the two Wilson intervals. NaN if n or m is 0."""
    a, b = wilson(x, n, confidence=confidence), wilson(y, m, confidence=confidence)
    value = a.value - b.value
    low = value - np.hypot(a.value - a.low, b.high - b.value)
    return Intervals(value, low, value + np.hypot(a.high - a.value, b.value - b.low))


def ratio_interval(x: Floats, n: Floats, y: Floats, m: Floats, *, confidence: float) -> Intervals:
    """(x/n) / (y/m), with Miettinen and Nurminen's score interval. NaN if n or y is 0."""
    value = share(share(x, n), share(y, m))
    known, (low, high) = ~np.isnan(value), np.array([value, value])
    z = normal_quantile(confidence)
    low[known], high[known] = _score_bounds(x[known], n[known], y[known], m[known], z)
    return Intervals(value, np.minimum(low, value), np.maximum(high, value))


def _score_bounds(x: Floats, n: Floats, y: Floats, m: Floats, z: float) -> Floats:
    """The ratios r at which (x/n − r y/m)² reaches z² times its variance under r. Shape (2, K)."""
    start = np.log(np.maximum(x / n / (y / m), 1e-200))
    inside, outside = np.array([start, start]), np.array([start - 100, np.maximum(start, 0) + 100])
    limit = z * z * (n + m) / np.maximum(n + m - 1, (n + m) / 2)
    own, theirs, pooled = x / n, y / m, 2 * (x + y) / (n + m)
    slope, height, of_own, of_theirs = (n + y) / (n + m), (x + m) / (n + m), limit / n, limit / m
    for _ in range(_BISECTIONS):
        r = np.exp(np.maximum(middle := (inside + outside) / 2, -300))
        # The group's likeliest rate given r is the smaller root of a quadratic.
        b, scaled = r * slope + height, r * pooled
        rate = scaled / (b + np.sqrt(np.maximum(b * b - 2 * scaled, 0)))
        holds = (own - r * theirs) ** 2 <= rate * ((1 - rate) * of_own + (r - rate) * of_theirs)
        inside, outside = np.where(holds, middle, inside), np.where(holds, outside, middle)
    return np.asarray(np.exp(inside) * [x > 0, n > 0])


def fisher_p_values(x: Floats, n: Floats, y: Floats, m: Floats) -> Floats:
    """Fisher's exact test, two-sided, on counts rounded to whole people. NaN if n or m is 0.

    SciPy's takes one table at a time, and an audit has up to 100,000 of them.
    """
    a, b, c, d = np.rint([x, np.maximum(n - x, 0), y, np.maximum(m - y, 0)])
    # Mirrored where needed, so that the observed count lies in the upper tail.
    a, b, c, d = np.where(a * d >= b * c, [a, b, c, d], [b, a, d, c])
    row, other, column = a + b, c + d, a + c
    total = np.maximum(row + other, 2)
    mean = row * column / total
    spread = np.sqrt(mean * (other / total) * (b + d) / (total - 1))
    p = 2 * ndtr(-np.maximum(a - mean - 0.5, 0) / np.maximum(spread, 1))
    if (exact := spread <= _WIDEST_EXACT).any():
        p[exact] = _both_tails(a[exact], row[exact], other[exact], column[exact], spread[exact])
    return np.where((n > 0) & (m > 0), np.minimum(p, 1), np.nan)


def _both_tails(a: Floats, row: Floats, other: Floats, column: Floats, spread: Floats) -> Floats:
    """The chance of `a` or more in the first row, plus that of the no likelier counts below."""
    limit = _log_chance(a, row, other, column) + 1e-7
    mode = np.floor((row + 1) * (column + 1) / (row + other + 2))
    below, above = np.maximum(column - other, 0) - 1, np.minimum(mode, a - 1) + 1
    while (above - below > 1).any():
        middle = np.ceil((below + above) / 2)
        unlikely = (middle < above) & (
            _log_chance(np.minimum(middle, a), row, other, column) <= limit
        )
        below, above = np.where(unlikely, middle, below), np.where(unlikely, above, middle)
    tails = np.hstack(
        [[a, row, other, column, spread], [row - below, row, other, row + other - column, spread]]
    )
    return np.asarray(_upper_tail(*tails).reshape(2, -1).sum(axis=0))


def _log_chance(k: Floats, row: Floats, other: Floats, column: Floats) -> Floats:
    def ways(size: Floats, taken: Floats) -> Floats:
        return np.asarray(gammaln(size + 1) - gammaln(taken + 1) - gammaln(size - taken + 1))

    return np.asarray(ways(row, k) + ways(other, column - k) - ways(row + other, column))


def _upper_tail(k: Floats, row: Floats, other: Floats, column: Floats, spread: Floats) -> Floats:
    """The hypergeometric chance of k or more, summed term by term until the rest is negligible."""
    first = np.exp(_log_chance(k, row, other, column))
    sums, terms = np.ones(len(k)), np.where(first > 0, 1.0, 0.0)
    k, width = k.copy(), int(np.median(spread)) + 16
    while len(open_ := np.flatnonzero(terms > 1e-17 * sums)[: 1 + _TERMS_AT_ONCE // width]):
        j = k[open_, None] + np.arange(width)
        gained = np.maximum(row[open_, None] - j, 0) * np.maximum(column[open_, None] - j, 0)
        factors = gained / ((j + 1) * np.maximum((other - column)[open_, None] + j + 1, 1))
        more = terms[open_, None] * np.cumprod(factors, axis=1)
        sums[open_] += more.sum(axis=1)
        terms[open_], k[open_] = more[:, -1], k[open_] + width
    return np.asarray(first * sums)


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment for making all of these tests. A NaN is no test, and stays NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(adjusted, 1))


def all_pairs(p_values: Floats) -> Floats:
    """Bonferroni's adjustment of tests against a reference that was picked for being highest.

    Any of the groups could have been picked, so k tests stand for k (k + 1) / 2 pairs. A NaN is no
    test, and stays NaN.
    """
    tests = np.count_nonzero(~np.isnan(p_values))
    return np.asarray(np.minimum(p_values * tests * (tests + 1) / 2, 1))


def normal_p_values(value: Floats, variance: Floats) -> Floats:
    """Two-sided. Without any variance, a value of 0 has a p-value of 1."""
    z = np.abs(value) / np.sqrt(np.maximum(variance, 1e-300))
    return np.asarray(2 * ndtr(-np.where(np.abs(value) < 1e-12, 0, z)))
