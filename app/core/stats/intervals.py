"""Confidence intervals for rates and for the gaps between groups."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy.special import betaincinv, ndtri

from app.core.stats.counts import Counts
from app.core.stats.criteria import Criterion
from app.core.stats.dominance import contenders
from app.core.stats.missing_labels import extremes, shown
from app.core.stats.rates import Rate, share
from app.core.types import Floats, Ints

_PAIRS_PER_BLOCK = 1 << 16


@dataclass(frozen=True)
class Intervals:
    """Estimates with their bounds, as arrays of one shape. All three are NaN where undefined."""

    value: Floats
    low: Floats
    high: Floats

    def of(self, position: int) -> "Intervals":
        return Intervals(self.value[position], self.low[position], self.high[position])


@dataclass(frozen=True)
class GapInterval:
    """A criterion's gap and its bounds, with the rate and the two groups that make the gap.

    `value` is NaN where the labels cannot show it. `complete` is false where the bounds leave out
    a group.
    """

    value: float
    low: float
    high: float
    rate: Rate
    highest: int
    lowest: int
    complete: bool


def normal_quantile(confidence: float) -> float:
    """The z for which a standard normal lies within ±z with this probability."""
    return -float(ndtri((1 - confidence) / 2))


def wilson(successes: Floats, trials: Floats, *, confidence: float) -> Intervals:
    """Wilson's score interval, (x + z²/2 ± z √(x (1 − x/n) + z²/4)) / (n + z²). NaN at n = 0."""
    z = normal_quantile(confidence)
    value = np.clip(share(successes, trials), 0, 1)
    center = successes + z * z / 2
    margin = z * np.sqrt(value * (1 - value) * trials + z * z / 4)
    return Intervals(
        value,
        np.clip((center - margin) / (trials + z * z), 0, value),
        np.clip((center + margin) / (trials + z * z), value, 1),
    )


def rate_intervals(rate: Rate, counts: Counts, *, confidence: float) -> Intervals:
    """Each group's rate, with its Wilson interval. NaN where the labels cannot show it."""
    return wilson(*shown(rate, counts), confidence=confidence)


def gap_interval(criterion: Criterion, counts: Counts, *, confidence: float) -> GapInterval | None:
    """The gap, with bounds that hold for all its rates and all pairs of groups at once.

    The gap is the largest difference within a pair, so it lies between the largest lower bound (or
    0) and the largest upper bound. Groups whose rate is undefined are left out of that rate. None
    if this leaves a rate with fewer than two groups, or if the criterion has no rates. Under
    `selective_labels` the bounds hold whatever the missing labels are.
    """
    return gap_intervals(criterion, counts.as_one_part(), confidence=confidence)[0]


def gap_intervals(
    criterion: Criterion, counts: Counts, *, confidence: float, exact: bool = False
) -> list[GapInterval | None]:
    """The `gap_interval` of each part, such as a month, from counts of shape (G, parts).

    Two groups make one comparison, which has the interval of `difference_interval` unless `exact`
    asks for the more cautious bounds that several groups get.
    """
    if not criterion.rates or len(counts.tp) < 2:
        return [None] * counts.tp.shape[1]
    risk = (1 - confidence) / len(criterion.rates)
    by_rate = [_rate_gaps(rate, counts, risk=risk, exact=exact) for rate in criterion.rates]
    return [_widest(gaps) if all(gaps) else None for gaps in zip(*by_rate, strict=True)]


def _widest(gaps: Sequence[GapInterval]) -> GapInterval:
    widest = max(gaps, key=lambda gap: math.inf if math.isnan(gap.value) else gap.value)
    low, high = max(gap.low for gap in gaps), max(gap.high for gap in gaps)
    return replace(widest, low=low, high=high, complete=all(gap.complete for gap in gaps))


def pair_intervals(successes: Floats, trials: Floats, among: Ints, *, risk: float) -> Intervals:
    """The difference in rates, row less column, between each two of the groups `among`.

    The bounds hold at once for all pairs of the groups that have trials, as a gap's do.
    """
    rates = clopper_pearson(successes[among], trials[among], tail=_tail(risk, trials))
    return _differences(rates, rates)


def rate_differences(rate: Rate, counts: Counts, among: Ints, *, risk: float) -> Intervals:
    """As `pair_intervals`, with bounds that hold whatever selectively missing labels are."""
    pairs = _differences(*_extreme_rates(rate, counts, among, risk))
    values = rate(counts)[among]
    return replace(pairs, value=values[:, None] - values)


def loss_interval(counts: Counts, costs: tuple[float, float], *, confidence: float) -> Intervals:
    """The mean cost, with Wilson's interval for it as a share of the larger cost. Shape (1,).

    A row's cost lies between 0 and that cost, so it varies no more than a coin with the same mean.
    """
    size, largest = counts.pooled().size, max(costs)
    if not size.any():
        return wilson(size, size, confidence=confidence)
    loss = counts.loss(*costs)[None]
    share = wilson(loss / largest * size, size, confidence=confidence)
    low, high = share.low * largest, share.high * largest
    return Intervals(loss, np.minimum(low, loss), np.maximum(high, loss))


def _rate_gaps(rate: Rate, counts: Counts, *, risk: float, exact: bool) -> list[GapInterval | None]:
    """One rate's spread in each part."""
    least, most = _extreme_rates(rate, counts, slice(None), risk, exact)
    down, up = _squared_margins(least, most)
    lows = _largest_difference(least.value, down, most.value, up, sign=-1)
    highs = _largest_difference(most.value, up, least.value, down, sign=1).clip(max=1)
    values = share(*shown(rate, counts)).clip(0, 1)
    order, parts = np.argsort(values, axis=0, kind="stable"), np.arange(values.shape[1])
    lowest, highest = order[0], order[np.maximum((~np.isnan(values)).sum(axis=0), 2) - 1, parts]
    spreads = values[highest, parts] - values[lowest, parts]
    # Groups whose rate is hidden may prove a wider gap than the others have.
    spreads[spreads < lows] = np.nan
    compared = (~np.isnan(least.value)).sum(axis=0)
    columns = (each.tolist() for each in (spreads, lows, highs, highest, lowest, compared))
    return [
        GapInterval(value, low, high, rate, top, bottom, n == len(values)) if n > 1 else None
        for value, low, high, top, bottom, n in zip(*columns, strict=True)
    ]


def _extreme_rates(
    rate: Rate, counts: Counts, among: Ints | slice, risk: float, exact: bool = False
) -> tuple[Intervals, Intervals]:
    """The groups' rates at their lowest and at their highest, with bounds that hold together."""

    def bounded(filled: Counts) -> Intervals:
        trials = rate.denominator(filled)
        own = rate.numerator(filled)[among], trials[among]
        cautious = clopper_pearson(*own, tail=_tail(risk, trials))
        if exact or not np.any(paired := (trials > 0).sum(axis=0) == 2):
            return cautious
        usual = wilson(*own, confidence=1 - risk)
        return Intervals(*np.where(paired, astuple(usual), astuple(cautious)))

    lowest, highest = extremes(rate, counts)
    least = bounded(lowest)
    return least, least if highest is lowest else bounded(highest)


def _tail(risk: float, trials: Floats) -> Floats:
    """Bonferroni's inequality shares the risk among the ordered pairs of each part."""
    compared = np.maximum((trials > 0).sum(axis=0), 2)
    return np.asarray(risk / (compared * (compared - 1)))


def clopper_pearson(successes: Floats, trials: Floats, *, tail: float | Floats) -> Intervals:
    """Exact binomial bounds, each wrong with probability at most `tail`. NaN without trials.

    Wilson's would not do here: far out in the tails they are too narrow for small groups with rare
    outcomes, and a fair classifier with many such groups would be called unfair.
    """
    successes = np.clip(successes, 0, trials)
    failures = trials - successes
    value = share(successes, trials)
    # The quantile is NaN for a count of zero, where the bound is the end of the range.
    low = np.fmax(betaincinv(successes, failures + 1, tail), 0)
    high = 1 - np.fmax(betaincinv(failures, successes + 1, tail), 0)
    return Intervals(value, np.minimum(low, value), np.maximum(high, value))


def _largest_difference(p: Floats, of_p: Floats, q: Floats, of_q: Floats, *, sign: int) -> Floats:
    """The largest of one bound of `_differences` over all i ≠ j, or 0, in each part.

    That bound is p_i − q_j + sign √(of_p_i + of_q_j). Arrays have the shape (G, parts).
    """
    rows, columns = contenders(p, sign * of_p), contenders(-q, sign * of_q)
    q, of_q, largest = q[columns], of_q[columns], np.zeros(p.shape[1])
    step = 1 + _PAIRS_PER_BLOCK // max(q.size, 1)
    for start in range(0, len(rows), step):
        block = rows[start : start + step, None]
        bounds = p[block] - q + sign * np.sqrt(of_p[block] + of_q)
        bounds[block == columns] = 0
        largest = np.fmax(largest, np.fmax.reduce(bounds, axis=(0, 1)))
    return largest


def _squared_margins(least: Intervals, most: Intervals) -> tuple[Floats, Floats]:
    return (least.value - least.low) ** 2, (most.high - most.value) ** 2


def _differences(least: Intervals, most: Intervals) -> Intervals:
    """p_i − p_j for every two groups.

    By Newcombe's square-and-add method, with l and u the bounds on each rate, the bounds are
    p_i − p_j − √((p_i − l_i)² + (u_j − p_j)²) and p_i − p_j + √((u_i − p_i)² + (p_j − l_j)²).
    Where a rate is known only to lie from `least` to `most`, each bound takes its worse end.
    """
    down, up = _squared_margins(least, most)
    return Intervals(
        least.value[:, None] - least.value,
        least.value[:, None] - most.value - np.sqrt(down[:, None] + up),
        most.value[:, None] - least.value + np.sqrt(up[:, None] + down),
    )
