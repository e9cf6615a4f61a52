"""What a group can reach: the convex hull of its ROC points, upper and lower.

A point is (selected, tp): the weight that a rule selects, and the positive part of that weight.
This is the ROC plane sheared so that no edge is vertical and no rate needs to be defined.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import isotonic_regression

from app.core.stats.counts import Counts, ScoreCounts
from app.core.types import Floats, Ints


@dataclass(frozen=True)
class Curve:
    """Every way to cut S scores. Cut k selects `scores[:k]`; `selected` and `tp` are (S + 1,)."""

    scores: Floats
    selected: Floats
    tp: Floats

    def points(self, cuts: Ints) -> Floats:
        return np.column_stack((self.selected[cuts], self.tp[cuts]))


@dataclass(frozen=True)
class Region:
    """The points that one group's rules can reach.

    `upper` and `lower` are its boundary: vertices of shape (V, 2), from nobody to everybody.
    Every point inside is a mixture of the cuts of one of `curves`.
    """

    tally: ScoreCounts
    curves: tuple[Curve, ...]
    upper: Floats
    lower: Floats

    @property
    def size(self) -> float:
        return float(self.upper[-1, 0])

    @property
    def positives(self) -> float:
        return float(self.upper[-1, 1])

    @property
    def negatives(self) -> float:
        return max(self.size - self.positives, 0.0)

    @property
    def vertices(self) -> Floats:
        """Once around the boundary, clockwise from selecting nobody. Shape (V, 2)."""
        return np.concatenate((self.upper, self.lower[-2:0:-1]))

    @property
    def is_reversed(self) -> bool:
        """Whether higher scores go with negative labels: the AUC is below one half."""
        curve = self.curves[0]
        area = float((curve.tp[1:] + curve.tp[:-1]) @ np.diff(curve.selected))
        return area < self.size * self.positives * (1 - 1e-9)

    def outline(self, most: int) -> Floats:
        """At most `most` of the vertices, evenly spaced in ROC space, as (FPR, TPR).

        The group must have both labels.
        """
        counts = self.counts(self.vertices)
        points = np.column_stack((counts.fp / self.negatives, counts.tp / self.positives))
        points = points.clip(0, 1)
        if len(points) <= most:
            return points
        walked = np.cumsum(np.abs(np.diff(points, axis=0, prepend=0)).sum(axis=1))
        kept = np.searchsorted(walked, np.linspace(0, walked[-1], most - 1))
        return points[np.union1d(kept, [len(self.upper) - 1])]

    def counts(self, points: Floats) -> Counts:
        """The confusion counts of shape (N,) at N points."""
        tp = points[:, 1]
        fp = points[:, 0] - tp
        return Counts(tp=tp, fp=fp, tn=self.negatives - fp, fn=self.positives - tp)


def score_region(tally: ScoreCounts) -> Region:
    """Mixtures of the rules `score >= threshold`. Tied scores move together."""
    return _region(tally, (_curve(tally, slice(None, None, -1)),))


def prediction_region(tally: ScoreCounts) -> Region:
    """Any probability for "no" (score 0) and any for "yes" (score 1): a parallelogram.

    Its halves are the triangles of the prediction and of its opposite.
    """
    return _region(tally, (_curve(tally, slice(None, None, -1)), _curve(tally, slice(None))))


def prediction_tallies(counts: Counts) -> list[ScoreCounts]:
    """Each group's yes/no predictions as the scores 0 and 1, without one that has no weight."""
    tallies = _as_scores(counts.fn, counts.tp, counts.tn, counts.fp)
    nobody = np.zeros_like(counts.tp)
    rejected, selected = nobody + counts.unlabelled_rejected, nobody + counts.unlabelled_selected
    if not (rejected.any() or selected.any()):
        return tallies
    others = _as_scores(nobody, nobody, rejected, selected)
    return [replace(own, unlabelled=other) for own, other in zip(tallies, others, strict=True)]


def _as_scores(fn: Floats, tp: Floats, tn: Floats, fp: Floats) -> list[ScoreCounts]:
    positive, negative = np.column_stack((fn, tp)), np.column_stack((tn, fp))
    return [
        ScoreCounts(np.array([0.0, 1.0])[seen], yes[seen], no[seen])
        for yes, no, seen in zip(positive, negative, positive + negative > 0, strict=True)
    ]


def _curve(tally: ScoreCounts, order: slice) -> Curve:
    selected, tp = np.zeros((2, len(tally.scores) + 1))
    np.cumsum(tally.positive[order], out=tp[1:])
    np.cumsum(tally.negative[order], out=selected[1:])
    selected += tp
    return Curve(tally.scores[order], selected, tp)


def _region(tally: ScoreCounts, curves: tuple[Curve, ...]) -> Region:
    corners = [_corners(curve) for curve in curves]
    ends = np.array([[0.0, 0.0], [curves[0].selected[-1], curves[0].tp[-1]]])
    upper = _hull(np.concatenate([peaks for peaks, _ in corners]), ends, upper=True)
    lower = _hull(np.concatenate([dips for _, dips in corners]), ends, upper=False)
    return Region(tally, curves, upper, lower)


def _corners(curve: Curve) -> tuple[Floats, Floats]:
    """The cuts that can be vertices: peaks above the diagonal, and dips below it."""
    selected, tp = curve.selected, curve.tp
    run, rise = np.diff(selected), np.diff(tp)
    # A weight too small to move the running total makes a slope NaN, and then hides no corner.
    with np.errstate(invalid="ignore", divide="ignore"):
        slope = np.divide(rise, run, out=rise)
    above = tp[1:-1] > selected[1:-1] * (tp[-1] / selected[-1])
    peaks = np.flatnonzero(above & ~(slope[:-1] <= slope[1:])) + 1
    dips = np.flatnonzero(~(above | (slope[:-1] >= slope[1:]))) + 1
    return curve.points(peaks), curve.points(dips)


def _hull(corners: Floats, ends: Floats, *, upper: bool) -> Floats:
    """The concave majorant (or convex minorant) of corners in order of selected weight.

    Its slopes are the isotonic regression of the slopes between the corners, in linear time.
    """
    points = np.concatenate((ends[:1], corners[corners[:, 0] < ends[1, 0]], ends[1:]))
    points = points[np.diff(points[:, 0], prepend=-1.0) > 0]
    run, rise = np.diff(points[:, 0]), np.diff(points[:, 1])
    blocks = isotonic_regression(rise / run, weights=run, increasing=not upper).blocks
    return points[blocks]
