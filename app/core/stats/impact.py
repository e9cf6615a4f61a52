"""Impact ratios and the four-fifths flag, in exact arithmetic: 60/100 against 75/100 is 4/5."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from app.core.types import Bools, Floats

FOUR_FIFTHS = Fraction(4, 5)
SMALL_CATEGORY = Fraction(2, 100)

# Whole counts are exact. Sums of fractional weights carry rounding, which must not decide a flag.
_ROUNDING = Fraction(1, 10**9)


@dataclass(frozen=True)
class Impact:
    """Each group's selection rate over the reference group's, and whether that is below 4/5.

    Both are None for a group that was left out, and for all if the reference selects nobody.
    """

    reference: int | None
    ratios: list[float | None]
    flagged: list[bool | None]


def impact_ratios(
    selected: Floats, size: Floats, *, reference: int | None = None, included: Bools | None = None
) -> Impact:
    """Compare groups of positive size with `reference`: by default, the one selected most often.

    Among equal rates the largest group is the reference. There is none if no group is included.
    """
    members = range(len(size)) if included is None else np.flatnonzero(included).tolist()
    rates = {g: Fraction(selected[g]) / Fraction(size[g]) for g in members}
    if reference is None:
        reference = max(rates, key=lambda g: (rates[g], size[g]), default=None)
    ratios: list[float | None] = [None] * len(size)
    flagged: list[bool | None] = [None] * len(size)
    if reference is not None and rates[reference] > 0:
        limit = FOUR_FIFTHS * (1 - _slack(selected, size))
        for g, rate in rates.items():
            ratio = rate / rates[reference]
            ratios[g], flagged[g] = float(ratio), ratio < limit
    return Impact(reference, ratios, flagged)


def small_categories(size: Floats, total: float) -> Bools:
    """Which categories hold less than 2% of the total."""
    limit = SMALL_CATEGORY * Fraction(total) * (1 - _slack(size, np.array([total])))
    return np.array([Fraction(count) < limit for count in size], dtype=np.bool_)


def above_median(scores: Floats, weights: Floats | None) -> tuple[float, Bools]:
    """The median, with positive weights as frequencies, and which scores are strictly above it."""
    if weights is None:
        middle = [(len(scores) - 1) // 2, len(scores) // 2]
        lower, upper = np.partition(scores, middle)[middle]
    else:
        half, slack = weights.sum() / 2, float(_slack(weights))
        lower = upper = _lowest_reaching(scores, weights, half * (1 - slack))
        if (weights * (scores <= lower)).sum() <= half * (1 + slack):
            upper = np.where(scores > lower, scores, np.inf).min()
    # No score lies between the two, and their midpoint may round onto the upper one.
    return float(lower if lower == upper else lower / 2 + upper / 2), scores > lower


def _lowest_reaching(scores: Floats, weights: Floats, target: float) -> float:
    """The lowest score with at least `target` weight at or below it, by halving: no full sort."""
    while True:
        sample = np.sort(scores[:: 1 + len(scores) // 1000])
        pivot = float(sample[len(sample) // 2])
        side = scores < pivot
        if (weights * side).sum() < target:
            side = scores > pivot
            target -= (weights * ~side).sum()
            if target <= 0 or not side.any():
                return pivot
        rows = np.flatnonzero(side)
        scores, weights = scores.take(rows), weights.take(rows)


def _slack(*counts: Floats) -> Fraction:
    whole = all(np.array_equal(count, np.rint(count)) for count in counts)
    return Fraction(0) if whole else _ROUNDING
