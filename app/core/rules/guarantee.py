"""Bounds on the groups' true rates that hold at every threshold at once.

Since they hold at every threshold, they hold for whatever mixture of thresholds a fit picks after
it has seen the rows. docs/methods-rules.md has the proof.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from app.core.rules.goal import Goal, Limit
from app.core.rules.rule import Steps
from app.core.stats.counts import Counts, ScoreCounts, count_at_thresholds
from app.core.stats.rates import Rate, share
from app.core.types import Floats, Ints

# Each bound of the band is tightest at one rate, given here as log odds, and has a share of the
# risk. Most goes to the middle, where the band is widest.
_LOG_ODDS = np.array([-4.5, -2.5, -0.75, 0.75, 2.5, 4.5])
_SHARES = np.array([0.04, 0.09, 0.37, 0.37, 0.09, 0.04])


def lower_band(successes: Floats, trials: Floats, risk: float) -> Floats:
    """A bound below the true share, at all thresholds together, except with probability `risk`.

    For k of n, it is the largest of θ / (exp((n log(1 + θ) + L) / k) − 1) over six pairs of θ
    and L, whose e^−L sum to the risk. Each follows from Ville's inequality. It is 0 for k = 0.
    """
    best = np.zeros(np.broadcast(successes, trials).shape)
    for log_odds, part in zip(_LOG_ODDS, _SHARES, strict=True):
        surprise = -np.log(risk * part)
        theta = np.sqrt(2 * surprise * np.exp(log_odds) / np.maximum(trials, 1))
        with np.errstate(divide="ignore", over="ignore"):
            bound = theta / np.expm1((trials * np.log1p(theta) + surprise) / np.abs(successes))
        np.maximum(best, bound, out=best)
    return best


def _lower_binomial(successes: Floats, trials: Floats, risk: float) -> Floats:
    """Clopper and Pearson's exact bound, which is enough where there is only one threshold."""
    return np.asarray(np.nan_to_num(betaincinv(successes, trials - successes + 1, risk)))


@dataclass(frozen=True)
class Bands:
    """Confidence bands around each group's rates, from `tallies` of independent people.

    Each side of each band fails with probability at most `risk`. With `yes_no`, the scores can
    only be 0 and 1.
    """

    tallies: Sequence[ScoreCounts]
    risk: float
    yes_no: bool = False

    def interval(self, successes: Floats, trials: Floats) -> tuple[Floats, Floats]:
        lower = _lower_binomial if self.yes_no else lower_band
        failures = np.maximum(trials - successes, 0)
        return lower(successes, trials, self.risk), 1 - lower(failures, trials, self.risk)

    def around(self, rate: Rate, members: Ints, thresholds: Floats) -> tuple[Floats, Floats]:
        """Bounds on the members' true rates at T ascending thresholds, each (members, T).

        An infinite threshold treats everybody alike, so its rate is known.
        """
        counts = count_at_thresholds([self.tallies[g] for g in members], thresholds)
        low, high = self.interval(rate.numerator(counts), rate.denominator(counts))
        known, everybody = np.isinf(thresholds), thresholds < 0
        return np.where(known, everybody, low), np.where(known, everybody, high)

    def worst_pair(self, limit: Limit, rule: Sequence[Steps]) -> tuple[Floats, Floats]:
        """For each group, the lowest that its value can be, and the highest of any other group.

        A rule's rate is its first probability, plus each later rise times its threshold's rate.
        """
        bounds = np.empty((2, len(rule)))
        for g, steps in enumerate(rule):
            low, high = self.around(limit.rate, np.array([g]), steps.thresholds)
            ends = np.concatenate((low, high)) * np.diff(steps.probabilities)
            bounds[:, g] = steps.probabilities[0] + np.sort(ends, axis=0).sum(axis=1)
        low, high = limit.oriented(*bounds)
        second, first = np.sort(high)[-2:]
        return low, np.where(high == first, second, first)


def band_risk(goal: Goal, groups: int, confidence: float) -> float:
    """1 − confidence, shared among both sides of every group's band for every limited rate."""
    return (1 - confidence) / (2 * groups * len({limit.rate.name for limit in goal.limits}))


def excess(rule: Sequence[Steps], goal: Goal, bands: Bands) -> float:
    """The most by which rates within the bands can break one of the goal's limits."""
    worst = []
    for limit in goal.limits:
        low, high = bands.worst_pair(limit, rule)
        worst.append(limit.ratio * high - low - limit.tolerance)
    return float(np.max(worst))


def gap_bound(rule: Sequence[Steps], goal: Goal, bands: Bands) -> float:
    """The widest gap that the bands allow, for two groups or more. 0 without a criterion."""
    pairs = (bands.worst_pair(Limit(rate), rule) for rate in goal.criterion.rates)
    return max([0.0, *(float((high - low).max()) for low, high in pairs)])


def impact_bound(rule: Sequence[Steps], goal: Goal, bands: Bands) -> float:
    """The lowest impact ratio that the bands allow, for two groups or more. At most 1."""
    return float(np.fmin.reduce(share(*bands.worst_pair(goal.impact, rule)), initial=1.0))


def shortfall(counts: Counts, goal: Goal, bands: Bands) -> tuple[float, int]:
    """About how many times as many rows would let a rule with these rates pass, and who lacks most.

    A band narrows as 1/√n. The factor is that at which, for every limit, the two widest margins
    together take no more than the room that equal rates would leave.
    """
    everyone = count_at_thresholds(list(bands.tallies), np.array([-np.inf]))
    worst = (0.0, 0)
    for limit in goal.limits:
        trials = limit.rate.denominator(everyone)[:, 0]
        pooled = float(limit.rate(counts.pooled())[0])
        # Small samples have wider bands than the square root law says, so it is applied at 10⁶.
        low, high = bands.interval(np.array(1e6 * pooled), np.array(1e6))
        margins = (high - low) / 2 * np.sqrt(1e6 / np.maximum(trials, 1))
        room = limit.tolerance + (1 - limit.ratio) * float(limit.values(counts.pooled())[0])
        second, first = np.sort(margins)[-2:]
        if room > 0:
            factor = float((first + limit.ratio * second) / room) ** 2
            worst = max(worst, (factor, int(np.argmax(margins))))
    return worst
