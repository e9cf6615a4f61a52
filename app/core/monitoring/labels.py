"""How far missing labels can mislead a test that is made on the labelled events alone."""

from dataclasses import replace

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.disparities import uneven_missing
from app.core.stats.missing_labels import sway
from app.core.stats.rates import FALSE_POSITIVE_RATE, TRUE_POSITIVE_RATE, Rate


def is_distorted(rate: Rate, counts: Counts) -> bool:
    """Whether the rate mixes both decisions, and some group has labels more often after one.

    A rate among people with one decision, such as precision, is not changed by that. Shape (G,).
    """
    if rate not in (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE):
        return False
    people = np.array([counts.all_selected, counts.all_rejected])
    missing = people - [counts.selected, counts.rejected]
    return any(map(uneven_missing, missing.T, people.T))


def doubt(rate: Rate, counts: Counts) -> float:
    """How much of the gap from a lower group to a higher one may come from missing labels.

    It is 0 unless the rate `is_distorted`. The counts have the shape (2,).
    """
    if not is_distorted(rate, counts):
        return 0.0
    (lowest, highest), seen = sway(rate, replace(counts, selective_labels=True)), rate(counts)
    return float(highest[0] - seen[0] + seen[1] - lowest[1])
