"""How well a score ranks and how well it is calibrated, within each group."""

from dataclasses import dataclass

import numpy as np

from app.core.stats.counts import ScoreCounts, sum_between
from app.core.stats.intervals import Intervals, normal_quantile
from app.core.types import Floats

_BISECTIONS = 40


@dataclass(frozen=True)
class Roc:
    """Points of a ROC curve from (0, 0) to (1, 1), with the area under the whole curve.

    A point selects `score >= threshold`. The first selects nobody, and its threshold is NaN.
    """

    thresholds: Floats
    false_positive_rate: Floats
    true_positive_rate: Floats
    auc: float
    positives: float
    negatives: float


@dataclass(frozen=True)
class Calibration:
    """A group's bins of scores, ascending, without the empty ones."""

    min_score: Floats
    max_score: Floats
    mean_score: Floats
    size: Floats
    positives: Floats


@dataclass(frozen=True)
class Crossing:
    """Where two ROC curves meet, with each one's nearest threshold."""

    false_positive_rate: float
    true_positive_rate: float
    thresholds: tuple[float, float]


def roc_curve(group: ScoreCounts, *, max_points: int) -> Roc | None:
    """The curve, thinned evenly along both axes. None unless the group has both labels.

    AUC = P(a positive outscores a negative) + P(they tie) / 2, from every score.
    """
    fn, tn = group.below
    positives, negatives = float(fn[-1]), float(tn[-1])
    if positives == 0 or negatives == 0:
        return None
    wins = float(group.positive @ tn[:-1] + group.positive @ group.negative / 2)
    kept = np.arange(len(fn))
    if len(fn) > max_points:
        # The points on both sides of each mark are kept, so that a long tie keeps its corners.
        marks = np.linspace(0, 1, (max_points + 2) // 4 + 1)[1:-1]
        after = np.concatenate([np.searchsorted(total, marks * total[-1]) for total in (fn, tn)])
        kept = np.unique(np.concatenate(([0, len(group.scores)], after - 1, after)))
    kept = kept[::-1]
    return Roc(
        thresholds=np.concatenate(([np.nan], group.scores[kept[1:]])),
        false_positive_rate=(negatives - tn[kept]) / negatives,
        true_positive_rate=(positives - fn[kept]) / positives,
        auc=min(wins / (positives * negatives), 1.0),
        positives=positives,
        negatives=negatives,
    )


def auc_intervals(
    auc: Floats, positives: Floats, negatives: Floats, *, confidence: float
) -> Intervals:
    """Newcombe's score interval: every θ with (θ − AUC)² ≤ z² V(θ). NaN where the AUC is.

    For m positives and n negatives, and k = (m + n)/2 − 1,
    V(θ) = θ (1 − θ) [1 + k (1 − θ)/(2 − θ) + k θ/(1 + θ)] / (m n).
    Unlike an interval from the sample's variance, it stays wide when a few rows separate perfectly.
    """
    z = normal_quantile(confidence)
    k = np.maximum((positives + negatives) / 2 - 1, 0)
    inside = np.stack((auc, auc))
    outside = np.stack((0 * auc, 0 * auc + 1))
    for _ in range(_BISECTIONS):
        t = (inside + outside) / 2
        scaled_variance = t * (1 - t) * (1 + k * ((1 - t) / (2 - t) + t / (1 + t)))
        holds = (t - auc) ** 2 * positives * negatives <= z * z * scaled_variance
        inside, outside = np.where(holds, t, inside), np.where(holds, outside, t)
    return Intervals(auc, outside[0], outside[1])


def calibration(group: ScoreCounts, cuts: Floats) -> Calibration:
    """The group's labels in the bins that ascending `cuts` make; a cut opens the bin above it."""
    edges = np.unique(np.searchsorted(group.scores, cuts))
    edges = edges[(edges > 0) & (edges < len(group.scores))]
    weight = group.positive + group.negative
    size = sum_between(weight, edges)
    lowest, highest = group.scores[np.append(0, edges)], group.scores[np.append(edges, 0) - 1]
    weight *= group.scores
    mean = np.clip(sum_between(weight, edges) / size, lowest, highest)
    return Calibration(lowest, highest, mean, size, sum_between(group.positive, edges))


def crossings(first: Roc, second: Roc, *, margin: float) -> list[Crossing]:
    """Where the curves change places, having been more than `margin` apart on both sides.

    Each curve is a height TPR − FPR over a position TPR + FPR, which unlike FPR always advances.
    """
    curves = (first, second)
    positions = [c.true_positive_rate + c.false_positive_rate for c in curves]
    knots = np.union1d(*positions)
    heights = [
        np.interp(knots, position, c.true_positive_rate - c.false_positive_rate)
        for c, position in zip(curves, positions, strict=True)
    ]
    lead = heights[0] - heights[1]
    apart = np.flatnonzero(np.abs(lead) > margin)
    found = []
    for i in apart[:-1][np.diff(lead[apart] > 0)]:
        j = i + int(np.argmax(lead[i:] * lead[i] <= 0))
        at = knots[j - 1] + (knots[j] - knots[j - 1]) * lead[j - 1] / (lead[j - 1] - lead[j])
        height = np.interp(at, knots, heights[0])
        a, b = (
            float(c.thresholds[1 + np.argmin(np.abs(position[1:] - at))])
            for c, position in zip(curves, positions, strict=True)
        )
        fpr, tpr = np.clip([(at - height) / 2, (at + height) / 2], 0, 1).tolist()
        found.append(Crossing(fpr, tpr, (a, b)))
    return found
