"""The best one threshold for everyone, with nothing left to chance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.core.rules.cuts import Cuts
from app.core.rules.goal import Goal
from app.core.rules.mixture import between
from app.core.rules.ties import ROUNDING
from app.core.stats.counts import ScoreCounts, count_at_thresholds, unlabelled_parts

_COARSE = 1_000


def with_unknown_group(tallies: Sequence[ScoreCounts], unknown: ScoreCounts) -> list[ScoreCounts]:
    """The tallies, and one more in which the people of no known group have no label."""
    nobody = ScoreCounts(*np.zeros((3, 0)))
    known = [replace(tally, unlabelled=tally.unlabelled or nobody) for tally in tallies]
    return [*known, replace(nobody, unlabelled=unknown)]


def best_threshold(tallies: Sequence[ScoreCounts], goal: Goal) -> float:
    """The t for which `score >= t` costs least, of those in the capacity or else nearest to it.

    It is ∞ where that selects nobody, and the lowest score where it selects everybody. Only the
    goal's costs and capacity count.
    """
    low, high = _promising(tallies, goal)
    cuts = Cuts([_within(tally, low, high) for tally in tallies], range(len(tallies)))
    excess = goal.outside_capacity(cuts.people / cuts.people[-1])
    # Outside the range people have been moved, so an inner cut there is not a real one.
    excess[1:-1][(cuts.scores[:-1] < low) | (cuts.scores[1:] >= high)] = np.inf
    cut = cuts.cheapest(goal, excess <= excess.min() + ROUNDING)
    if cut in (0, len(cuts.scores)):
        parts = [*tallies, *unlabelled_parts(tallies)]
        return min(float(p.scores[0]) for p in parts if len(p.scores)) if cut else np.inf
    return between(float(cuts.scores[cut]), float(cuts.scores[cut - 1]))


def _promising(tallies: Sequence[ScoreCounts], goal: Goal) -> tuple[float, float]:
    """A range of scores that holds the best threshold, so that only those need to be merged.

    Between two thresholds of a coarse grid, no cut has more true positives than the lower one, or
    fewer false positives than the higher one.
    """
    parts = [*tallies, *unlabelled_parts(tallies)]
    stride = 1 + sum(len(part.scores) for part in parts) // _COARSE
    grid = np.unique(
        np.concatenate([[-np.inf, np.inf], *(p.scores[stride::stride] for p in parts)])
    )
    counts = count_at_thresholds(list(tallies), grid).pooled()
    shares, tp, fp = (counts.all_selected / counts.everyone)[0], counts.tp[0], counts.fp[0]
    best = goal.regret(tp + fp, tp)[goal.outside_capacity(shares) == 0].min(initial=np.inf)
    least, most = goal.capacity
    reachable = (shares[:-1] >= least - ROUNDING) & (shares[1:] <= most + ROUNDING)
    hopeful = goal.regret(tp[:-1] + fp[1:], tp[:-1]) <= best + ROUNDING * counts.size[0, 0]
    stretches = np.flatnonzero(reachable & hopeful)
    return float(grid[stretches[0]]), float(grid[stretches[-1] + 1])


def _within(tally: ScoreCounts, low: float, high: float) -> ScoreCounts:
    """The tally with those below `low`, and those from `high` up, moved to their inmost score."""
    if not len(tally.scores):
        return tally
    first, end = np.searchsorted(tally.scores, [low, high])
    kept = slice(max(first - 1, 0), end + 1)
    positive, negative = tally.positive[kept].copy(), tally.negative[kept].copy()
    for part, whole in ((positive, tally.positive), (negative, tally.negative)):
        part[0] += whole[: kept.start].sum()
        part[-1] += whole[kept.stop :].sum()
    inner = ScoreCounts(tally.scores[kept], positive, negative)
    others = tally.unlabelled
    return inner if others is None else replace(inner, unlabelled=_within(others, low, high))
