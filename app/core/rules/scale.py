"""Whether scores are plainly on another scale than their thresholds, or than those of a fit."""

from typing import NamedTuple

import numpy as np

from app.core.types import Floats

FEWEST_SCORES = 20
"""Fewer scores than this can all be very low or very high by chance."""
_FACTOR = 5
_NEARLY_ALL = 0.9
_TYPICAL_FACTOR, _LARGEST_FACTOR = 4, 2


def is_off_scale(scores: Floats, thresholds: Floats) -> bool:
    """All scores are far smaller than the middle threshold, or nearly all far beyond the largest.

    Sizes up to 1 count as one scale, because the chances of a rare event are all tiny.
    """
    if len(scores) < FEWEST_SCORES or not len(thresholds):
        return False
    sizes = np.abs(thresholds)
    if np.median(sizes) > _FACTOR * max(scores.max(), -scores.min(), 1):
        return True
    far = _FACTOR * max(sizes.max(), 1)
    return bool(max((scores > far).mean(), (scores < -far).mean()) >= _NEARLY_ALL)


class Sizes(NamedTuple):
    """How far scores are from 0: nine in ten are within `typical`, and all within `largest`."""

    typical: float
    largest: float


def sizes_of(scores: Floats, weights: Floats) -> Sizes:
    """Shapes (N,). The quantile comes from an even sample by weight, which needs no sorting."""
    sizes, total = np.abs(scores), np.cumsum(weights)
    sample = sizes[total.searchsorted(np.linspace(0, total[-1], 2_000, endpoint=False), "right")]
    return Sizes(float(np.quantile(sample, _NEARLY_ALL)), float(sizes.max()))


def is_rescaled(fitted: Sizes, given: Sizes) -> bool:
    """Both sizes have moved far in one direction.

    A few wild scores move only the largest, and a riskier part of the people only the typical.
    """
    return any(
        high.typical > _TYPICAL_FACTOR * low.typical
        and high.largest > _LARGEST_FACTOR * low.largest
        for low, high in ((fitted, given), (given, fitted))
    )
