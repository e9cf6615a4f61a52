"""Whether scores are plainly on another scale than the thresholds that they are held to."""

import numpy as np

from app.core.types import Floats

FEWEST_SCORES = 20
"""Fewer scores than this can all be very low or very high by chance."""
_FACTOR = 5
_NEARLY_ALL = 0.9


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
