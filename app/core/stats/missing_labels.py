"""What labels can show where they are missing for a reason, as for everyone refused a loan."""

import numpy as np

from app.core.stats.counts import Counts, ScoreCounts
from app.core.stats.rates import Rate
from app.core.types import Bools, Floats

MOST_SWAY = 0.05
"""A rate is not given where the missing labels could move it over a wider range than this."""


def extremes(rate: Rate, counts: Counts) -> tuple[Counts, Counts]:
    """The counts with the missing labels filled in to make the rate lowest, and highest.

    A rate is monotone in how many of the selected, and of the rejected, have a positive label, so
    its extremes are among the four ways to make all or none of each positive (Manski's bounds).
    Without `selective_labels`, those who have a label stand for the rest, and both are `counts`.
    """
    if not counts.selective_labels:
        return counts, counts
    yes, no = counts.unlabelled_selected, counts.unlabelled_rejected
    tp, fp, tn, fn = counts.tp, counts.fp, counts.tn, counts.fn
    filled = np.array(
        [
            [tp + a * yes, fp + (1 - a) * yes, tn + (1 - b) * no, fn + b * no]
            for a in (0, 1)
            for b in (0, 1)
        ]
    )
    rates = np.array([rate(Counts(*cells)) for cells in filled])
    lowest, highest = (
        Counts(*np.choose(np.nan_to_num(sign * rates, nan=np.inf).argmin(axis=0), filled))
        for sign in (1, -1)
    )
    return lowest, highest


def sway(rate: Rate, counts: Counts) -> tuple[Floats, Floats]:
    """The lowest and the highest that the rate can be, whatever the missing labels are."""
    lowest, highest = extremes(rate, counts)
    return rate(lowest), rate(highest)


def hidden(rate: Rate, counts: Counts) -> Bools:
    """Where the labels cannot show the rate. It has the shape of the counts."""
    if not counts.selective_labels:
        return np.zeros(counts.tp.shape, dtype=np.bool_)
    lowest, highest = sway(rate, counts)
    return np.asarray(highest - lowest > MOST_SWAY)


def shown(rate: Rate, counts: Counts) -> tuple[Floats, Floats]:
    """The rate's numerator and denominator, which are 0 where it is `hidden`."""
    known = ~hidden(rate, counts)
    return rate.numerator(counts) * known, rate.denominator(counts) * known


def hides_ranking(counts: ScoreCounts) -> bool:
    """Whether so many of a group lack a selective label that its ROC curve is not known."""
    lacking = 0.0 if counts.unlabelled is None else counts.unlabelled.negative.sum()
    return bool(lacking > MOST_SWAY * (lacking + counts.positive.sum() + counts.negative.sum()))
