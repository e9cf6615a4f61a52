"""From a point of a group's region to the rule that reaches it with the least left to chance.

A mixture of cuts randomizes everyone between its first and its last cut. So the rule wanted is
the lightest stretch of the ROC curve whose own hull holds the point, and three cuts suffice.
"""

from dataclasses import dataclass

import numpy as np

from app.core.errors import VerificationFailed
from app.core.rules.hull import Curve, Region
from app.core.rules.rule import Steps
from app.core.rules.ties import ROUNDING, first_least
from app.core.types import Floats

_LAST_BITS = 1e-14


@dataclass(frozen=True)
class Mixture:
    """Ascending cuts of a curve, each used with its weight. The weights sum to 1."""

    curve: Curve
    cuts: tuple[int, ...]
    weights: tuple[float, ...] = (1.0,)

    @property
    def randomized(self) -> float:
        return float(self.curve.selected[self.cuts[-1]] - self.curve.selected[self.cuts[0]])

    @property
    def point(self) -> Floats:
        return np.asarray(np.dot(self.weights, self.curve.points(np.array(self.cuts))))

    def steps(self) -> Steps:
        """The same rule as a step function of the score."""
        scores = self.curve.scores
        thresholds: list[float] = []
        probabilities = [1.0] if self.cuts[0] > 0 else []
        for index, cut in enumerate(self.cuts):
            if 0 < cut < len(scores):
                thresholds.append(between(*sorted(scores[cut - 1 : cut + 1].tolist())))
            if cut < len(scores):
                probabilities.append(min(sum(self.weights[index + 1 :]), 1.0))
        order = -1 if scores[0] > scores[-1] else 1
        return Steps(np.array(thresholds[::order]), np.array(probabilities[::order], dtype=float))


def least_random_mixture(region: Region, point: Floats, *, snap: float) -> Mixture:
    """The mixture at `point`, or within `snap` of its true and false positive rates.

    Snapping keeps a solver's rounding from becoming a probability of 1e-13.
    """
    rounding = _LAST_BITS * region.size
    slack = snap * region.positives + rounding, snap * region.negatives + rounding
    found = [_mix(curve, point[0], point[1], *slack) for curve in region.curves]
    mixtures = [mixture for mixture in found if mixture is not None]
    if not mixtures:
        raise VerificationFailed("The solver chose rates that no rule reaches.")
    return mixtures[first_least([each.randomized for each in mixtures], ROUNDING * region.size)]


def _mix(
    curve: Curve, selected: float, tp: float, tp_slack: float, fp_slack: float
) -> Mixture | None:
    """None where the point lies outside the curve's hull."""
    after = min(max(int(np.searchsorted(curve.selected, selected)), 1), len(curve.scores))
    for cut in (after - 1, after):
        tp_error = curve.tp[cut] - tp
        fp_error = curve.selected[cut] - selected - tp_error
        if abs(tp_error) <= tp_slack and abs(fp_error) <= fp_slack:
            return Mixture(curve, (cut,))
    slack = min(tp_slack, fp_slack)
    chord = _chord(curve, after - 1, after, selected)
    height = chord.point[1] - tp
    if abs(height) <= slack:
        return chord
    side = float(np.sign(height))
    window = _lightest_window(curve, after, selected, tp + side * slack, side)
    if window is None:
        return None
    chord = _chord(curve, *window, selected)
    if side * (tp - chord.point[1]) <= slack:
        return chord
    return _triangle(curve, *window, selected, tp, side)


def _chord(curve: Curve, first: int, last: int, selected: float) -> Mixture:
    """The mixture of two cuts that selects this much."""
    along = float(np.interp(selected, curve.selected[[first, last]], (0.0, 1.0)))
    return Mixture(curve, (first, last), (1 - along, along))


def _lightest_window(
    curve: Curve, after: int, selected: float, tp: float, side: float
) -> tuple[int, int] | None:
    """The nearest two cuts whose chord passes on the other side of the point than the curve.

    Seen from the point, a cut on its left and one on its right have such a chord where their
    slopes toward the curve sum to zero or less. Only a cut that is lower than all nearer ones
    matters, and those are sorted already.
    """
    run = np.abs(curve.selected - selected)
    slope = curve.tp - tp
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        slope /= run
    slope *= side
    left = np.fmin.accumulate(slope[after - 1 :: -1])
    right = np.fmin.accumulate(slope[after:])
    nearest = int(np.searchsorted(-left, right[-1]))
    if nearest == len(left):
        return None
    lows = np.concatenate(([0], np.flatnonzero(left[nearest + 1 :] < left[nearest:-1]) + 1))
    firsts = after - 1 - nearest - lows
    lasts = after + np.searchsorted(-right, left[nearest + lows])
    best = first_least(run[firsts] + run[lasts], ROUNDING * curve.selected[-1])
    return int(firsts[best]), int(lasts[best])


def _triangle(
    curve: Curve, first: int, last: int, selected: float, tp: float, side: float
) -> Mixture:
    """The window's ends and the cut farthest from their chord.

    No lighter window holds the point, so any cut between the ends completes a triangle around it.
    """
    run = curve.selected[first : last + 1] - curve.selected[first]
    rise = curve.tp[first : last + 1] - curve.tp[first]
    slope = rise[-1] / run[-1]
    heights = rise - slope * run
    apex = first_least(-side * heights, ROUNDING * np.abs(heights).max())
    along = selected - curve.selected[first]
    middle = min(float((tp - curve.tp[first] - slope * along) / heights[apex]), 1.0)
    end = float(np.clip((along - middle * run[apex]) / run[-1], 0, 1 - middle))
    return Mixture(curve, (first, first + apex, last), (1 - middle - end, middle, end))


def between(low: float, high: float) -> float:
    """A short decimal near the middle of two neighboring scores, with low < it <= high.

    A threshold away from both survives a score that is rounded differently at decision time.
    """
    middle, reach = low / 2 + high / 2, high / 8 - low / 8
    for digits in range(1, 18):
        threshold = float(f"{middle:.{digits}g}")
        if abs(threshold - middle) <= reach and low < threshold <= high:
            return threshold
    return high
