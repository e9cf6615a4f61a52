"""What one threshold, the same for every group, can and cannot achieve."""

from dataclasses import dataclass

import numpy as np

from app.core.stats.counts import ScoreCounts, count_at_thresholds, unlabelled_parts
from app.core.stats.criteria import FAIRNESS_CRITERIA
from app.core.stats.rates import RATES, SELECTION_RATE
from app.core.types import Bools, Floats, Ints

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Sweep:
    """Outcomes of `score >= threshold` at T ascending thresholds, the first of which selects all.

    `loss` is the share of wrong decisions, and `constant_loss` that of the better of selecting
    everybody and nobody. A gap is NaN where it is undefined. `complete` says where a criterion's
    gap covers every group that it covers at any threshold.
    """

    thresholds: Floats
    exhaustive: bool
    selection_rate: Floats
    loss: Floats
    constant_loss: float
    gaps: dict[str, Floats]
    complete: dict[str, Bools]

    def most_accurate(self) -> int:
        return int(np.argmin(self.loss))

    def fairest(self, criterion: str) -> int | None:
        """The threshold with the smallest gap, and then the smallest loss, among the useful ones.

        Any gap can be closed by treating everybody alike, so a threshold counts only if it gains
        at least half of what the most accurate one gains over a constant decision.
        """
        gain = self.constant_loss - self.loss
        useful = (gain >= gain.max() / 2) & (gain > _ROUNDING)
        gap = self.gaps[criterion]
        candidates = np.flatnonzero(useful & self.complete[criterion] & ~np.isnan(gap))
        if not len(candidates):
            return None
        return int(candidates[np.lexsort((self.loss[candidates], gap[candidates].round(12)))[0]])

    def spaced(self, count: int) -> Ints:
        """Up to `count` thresholds, by index, at about even steps of the share that is selected.

        All of them if there are no more. Ties can merge steps.
        """
        if len(self.thresholds) <= count:
            return np.arange(len(self.thresholds))
        return _quantile_positions(np.append(1 - self.selection_rate[1:], 1), count)


def sweep_thresholds(
    groups: list[ScoreCounts], *, max_thresholds: int, include: float | None = None
) -> Sweep:
    """Try every distinct score, or if there are too many, ones spread evenly over the rows."""
    thresholds, exhaustive = _candidates([*groups, *unlabelled_parts(groups)], max_thresholds)
    if include is not None:
        thresholds = np.union1d(thresholds, [include])
    counts = count_at_thresholds(groups, thresholds)
    everyone = counts.pooled()
    rarer_label = min(everyone.positives[0, 0], everyone.negatives[0, 0])
    covered = {name: (rate.denominator(counts) > 0).sum(axis=0) for name, rate in RATES.items()}
    return Sweep(
        thresholds=thresholds,
        exhaustive=exhaustive,
        selection_rate=SELECTION_RATE(everyone)[0],
        loss=everyone.loss(),
        constant_loss=float(rarer_label / everyone.size[0, 0]),
        gaps={c.name: c.gap(counts) for c in FAIRNESS_CRITERIA},
        complete={
            c.name: np.all([covered[r.name] == covered[r.name].max() for r in c.rates], axis=0)
            for c in FAIRNESS_CRITERIA
        },
    )


def _candidates(groups: list[ScoreCounts], limit: int) -> tuple[Floats, bool]:
    """At most `limit` ascending scores from the lowest up, and whether they are all there are."""
    summaries = [_summary(group, limit) for group in groups]
    scores, index = np.unique(np.concatenate([s for s, _ in summaries]), return_inverse=True)
    if len(scores) <= limit:
        return scores, all(len(group.scores) <= limit for group in groups)
    weight = np.bincount(index, np.concatenate([w for _, w in summaries]))
    return scores[_quantile_positions(np.cumsum(weight), limit)], False


def _summary(group: ScoreCounts, limit: int) -> tuple[Floats, Floats]:
    """At most `limit` of a group's scores, each with the weight from it up to the next."""
    if len(group.scores) <= limit:
        return group.scores, group.positive + group.negative
    below = np.add(*group.below)
    kept = _quantile_positions(below[1:], limit)
    return group.scores[kept], np.diff(below[kept], append=below[-1])


def _quantile_positions(cumulative: Floats, count: int) -> Ints:
    """The positions of `count` even quantiles, starting with position 0.

    A heavy tie, which holds several, brings the next position too, so that a threshold can fall on
    either side of it.
    """
    marks = (np.arange(count) / count + _ROUNDING) * cumulative[-1]
    positions = np.searchsorted(cumulative, marks, side="right")
    positions[0] = 0
    positions[1:] += positions[1:] == positions[:-1]
    return np.unique(np.minimum(positions, len(cumulative) - 1))
