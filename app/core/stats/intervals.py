"""Confidence intervals for rates and for the gaps between groups."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv, ndtri

from app.core.stats.counts import Counts
from app.core.stats.criteria import Criterion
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


def gap_interval(
    criterion: Criterion, counts: Counts, *, confidence: float, exact: bool = False
) -> GapInterval | None:
    """The gap, with bounds that hold for all its rates and all pairs of groups at once.

    The gap is the largest difference within a pair, so it lies between the largest lower bound (or
    0) and the largest upper bound. Groups whose rate is undefined are left out of that rate. None
    if this leaves a rate with fewer than two groups, or if the criterion has no rates. Under
    `selective_labels` the bounds hold whatever the missing labels are.

    Two groups make one comparison, which has the interval of `difference_interval` unless `exact`
    asks for the more cautious bounds that several groups get.
    """
    gaps = []
    for rate in criterion.rates:
        gap = _rate_gap(rate, counts, risk=(1 - confidence) / len(criterion.rates), exact=exact)
        if gap is None:
            return None
        gaps.append(gap)
    if not gaps:
        return None
    widest = max(gaps, key=lambda gap: np.nan_to_num(gap.value, nan=np.inf))
    low, high = max(gap.low for gap in gaps), max(gap.high for gap in gaps)
    return replace(widest, low=low, high=high, complete=all(gap.complete for gap in gaps))


def pair_intervals(successes: Floats, trials: Floats, among: Ints, *, risk: float) -> Intervals:
    """The difference in rates, row less column, between each two of the groups `among`.

    The bounds hold at once for all pairs of the groups that have trials, as a gap's do.
    """
    rates = clopper_pearson(successes[among], trials[among], tail=_tail(risk, trials))
    return _differences(rates, rates, slice(None))


def rate_differences(rate: Rate, counts: Counts, among: Ints, *, risk: float) -> Intervals:
    """As `pair_intervals`, with bounds that hold whatever selectively missing labels are."""
    pairs = _differences(*_extreme_rates(rate, counts, among, risk), slice(None))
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


def _rate_gap(rate: Rate, counts: Counts, *, risk: float, exact: bool) -> GapInterval | None:
    """One rate's spread."""
    trials = rate.denominator(extremes(rate, counts)[0])
    defined = np.flatnonzero(trials > 0)
    if len(defined) < 2:
        return None
    low, high = _largest_difference_bounds(*_extreme_rates(rate, counts, defined, risk, exact))
    values = share(*shown(rate, counts)).clip(0, 1)
    order = np.argsort(values, kind="stable")[: max(np.count_nonzero(~np.isnan(values)), 2)]
    value = float(values[order[-1]] - values[order[0]])
    # Groups whose rate is hidden may prove a wider gap than the others have.
    value = value if value >= low else np.nan
    return GapInterval(value, low, high, rate, int(order[-1]), int(order[0]), bool(trials.all()))


def _extreme_rates(
    rate: Rate, counts: Counts, among: Ints, risk: float, exact: bool = False
) -> tuple[Intervals, Intervals]:
    """The groups' rates at their lowest and at their highest, with bounds that hold together."""

    def bounded(filled: Counts) -> Intervals:
        trials = rate.denominator(filled)
        successes = rate.numerator(filled)[among]
        if np.count_nonzero(trials) == 2 and not exact:
            return wilson(successes, trials[among], confidence=1 - risk)
        return clopper_pearson(successes, trials[among], tail=_tail(risk, trials))

    lowest, highest = extremes(rate, counts)
    least = bounded(lowest)
    return least, least if highest is lowest else bounded(highest)


def _tail(risk: float, trials: Floats) -> float:
    """Bonferroni's inequality shares the risk among the ordered pairs."""
    compared = max(int(np.count_nonzero(trials)), 2)
    return risk / (compared * (compared - 1))


def clopper_pearson(successes: Floats, trials: Floats, *, tail: float) -> Intervals:
    """Exact binomial bounds, each wrong with probability at most `tail`.

    Wilson's would not do here: far out in the tails they are too narrow for small groups with rare
    outcomes, and a fair classifier with many such groups would be called unfair.
    """
    successes = np.clip(successes, 0, trials)
    failures = trials - successes
    value = successes / trials
    # The quantile is NaN for a count of zero, where the bound is the end of the range.
    low = np.nan_to_num(betaincinv(successes, failures + 1, tail))
    high = 1 - np.nan_to_num(betaincinv(failures, successes + 1, tail))
    return Intervals(value, np.minimum(low, value), np.maximum(high, value))


def _largest_difference_bounds(least: Intervals, most: Intervals) -> tuple[float, float]:
    """The largest lower and upper bounds on p_i − p_j over all i ≠ j, within [0, 1]."""
    low = high = 0.0
    step = max(1, _PAIRS_PER_BLOCK // len(least.value))
    for start in range(0, len(least.value), step):
        pairs = _differences(least, most, slice(start, start + step))
        np.fill_diagonal(pairs.high[:, start:], 0)
        low, high = max(low, float(pairs.low.max())), max(high, float(pairs.high.max()))
    return low, min(high, 1.0)


def _differences(least: Intervals, most: Intervals, rows: slice) -> Intervals:
    """p_i − p_j for the groups i of `rows` and every j.

    By Newcombe's square-and-add method, with l and u the bounds on each rate, the bounds are
    p_i − p_j − √((p_i − l_i)² + (u_j − p_j)²) and p_i − p_j + √((u_i − p_i)² + (p_j − l_j)²).
    Where a rate is known only to lie from `least` to `most`, each bound takes its worse end.
    """
    down, up = (least.value - least.low) ** 2, (most.high - most.value) ** 2
    return Intervals(
        least.value[rows, None] - least.value,
        least.value[rows, None] - most.value - np.sqrt(down[rows, None] + up),
        most.value[rows, None] - least.value + np.sqrt(up[rows, None] + down),
    )
