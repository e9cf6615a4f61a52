"""score = mean + candidate + reviewer + noise, with both effects random and variances by REML."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import optimize, sparse, special

from app.core.selection.ratings.equations import Effects, Equations, Posterior
from app.core.types import Floats, Ints, Progress, no_progress

MOST_LEVELS = 6_000
"""Of candidates or of reviewers, whichever are fewer. A fit takes the cube of this in time."""
MOST_PAIRS = 100_000_000
LEAST_REPEATS = 3
"""Scores beyond each candidate's first. Only those tell noise from merit."""

# Beyond this many scores, the error of the variances adds next to nothing to that of a merit.
_FEW_SCORES = 2_000
# Where reviewers agree exactly, the search ends here, with noise of under a thousandth.
_LARGEST = 16.0
_GRID = 9


@dataclass(frozen=True)
class Ratings:
    """Arrays of shape (candidates,) or (reviewers,), and the three standard deviations.

    `merit` is the posterior mean of mean + candidate, with the standard error `merit_error`.
    `relative_error` is that of a merit less the average merit: what all share changes no ranking.
    `effect` is what a reviewer adds, and `effect_error` is likewise against their average.
    """

    merit: Floats
    merit_error: Floats
    relative_error: Floats
    effect: Floats
    effect_error: Floats
    candidate_deviation: float
    reviewer_deviation: float
    noise_deviation: float


def fit_ratings(
    candidates: Ints, reviewers: Ints, scores: Floats, progress: Progress = no_progress
) -> Ratings:
    """Score k was given to `candidates[k]` by `reviewers[k]`, and every code from 0 occurs.

    The scores must not all be equal, and at least `LEAST_REPEATS` of them are not a first one.
    """
    swapped = reviewers.max() > candidates.max()
    sides = (reviewers, candidates) if swapped else (candidates, reviewers)
    center, spread = scores.mean(), np.ptp(scores)
    standard = (scores - center) / spread
    search = _Search(*sides, standard)
    best = search.best(progress)
    found = search.equations.posterior(search.ratios(best))
    if len(scores) <= _FEW_SCORES:
        found = search.widened(found, best)
    of_candidates, of_reviewers = found.rows, found.columns
    deviations = spread * np.sqrt(search.ratios(best) * found.noise_variance)
    if swapped:
        of_candidates, of_reviewers, deviations = of_reviewers, of_candidates, deviations[::-1]
    return Ratings(
        merit=center + spread * (found.mean + of_candidates.value),
        merit_error=spread * np.sqrt(of_candidates.variance),
        relative_error=spread * np.sqrt(of_candidates.relative_variance),
        effect=spread * of_reviewers.value,
        effect_error=spread * np.sqrt(of_reviewers.relative_variance),
        candidate_deviation=float(deviations[0]),
        reviewer_deviation=float(deviations[1]),
        noise_deviation=float(spread * np.sqrt(found.noise_variance)),
    )


class _Search:
    """Works on points log(1 + ratio × scores per level), one coordinate for each side.

    There the likelihood is nearly quadratic, and a variance of 0 is an ordinary bound.
    """

    def __init__(self, rows: Ints, columns: Ints, scores: Floats) -> None:
        self.equations = Equations(rows, columns, scores)
        self._count = len(scores)
        self._levels = np.array([rows.max(), columns.max()]) + 1
        start = np.log1p(_moment_ratios(rows, columns, scores) * self._count / self._levels)
        self._start = start.clip(max=_LARGEST)

    def ratios(self, point: Floats) -> Floats:
        return np.asarray(np.expm1(point) * self._levels / self._count)

    def best(self, progress: Progress) -> Floats:
        steps = 0

        def deviance(point: Floats) -> float:
            nonlocal steps
            progress(1 - 0.9 ** (steps := steps + 1))
            return self.equations.deviance(self.ratios(point))

        # With thousands of levels a step takes seconds, and a hundredth changes no merit.
        first, last = (0.02, 0.01) if self._levels[1] > 1_000 else (0.5, 1e-6)
        found = optimize.minimize(
            deviance,
            self._start,
            method="COBYQA",
            bounds=[(0, _LARGEST)] * 2,
            options={"initial_tr_radius": first, "final_tr_radius": last},
        )
        return np.where(found.x < 1e-5, 0.0, found.x)

    def widened(self, found: Posterior, best: Floats) -> Posterior:
        """`found`, with its mean squared errors over all the variances that the scores allow.

        The prior is uniform on each side's shrinkage, exp(−point), and on the noise's logarithm.
        """
        spare = max(self._count - self._levels.sum() + 1, 1)
        reach = 4 * np.sqrt(2 / self._levels + 2 / spare)
        low, high = np.maximum(best - reach, 0), np.minimum(best + reach, _LARGEST)
        middles = low + np.outer((np.arange(_GRID) + 0.5) / _GRID, high - low)
        points = np.array(list(product(*middles.T)))
        others = [self.equations.posterior(self.ratios(point)) for point in points]
        weights = special.softmax(-np.array([o.deviance for o in others]) / 2 - points.sum(axis=1))
        unknown_noise = (self._count - 1) / (self._count - 3)
        shifts = np.array([[other.mean - found.mean] for other in others])

        def mixed(own: Effects, each: list[Effects]) -> Effects:
            values, variances, relative = np.array(each).swapaxes(0, 1)
            return Effects(
                own.value,
                weights @ (unknown_noise * variances + (values - own.value + shifts) ** 2),
                weights @ (unknown_noise * relative + (values - own.value) ** 2),
            )

        return found._replace(
            rows=mixed(found.rows, [other.rows for other in others]),
            columns=mixed(found.columns, [other.columns for other in others]),
        )


def _moment_ratios(rows: Ints, columns: Ints, scores: Floats) -> Floats:
    """A start for the search: the variance within one side's levels lacks only that side's part."""
    total, parts = scores.var(ddof=1), []
    for codes in (rows, columns):
        counts = np.bincount(codes)
        within = scores - (np.bincount(codes, scores) / counts)[codes]
        parts.append(max(total - within @ within / max(len(scores) - len(counts), 1), 0))
    return np.asarray(np.array(parts) / max(total - sum(parts), 0.01 * total))


def pairs(candidates: Ints, reviewers: Ints) -> int:
    """The pairs of scores that a fit multiplies in each step."""
    counts = np.bincount(reviewers if reviewers.max() > candidates.max() else candidates)
    return int(counts @ counts)


def reviewer_sets(candidates: Ints, reviewers: Ints) -> Ints:
    """For each reviewer, a code that they share with all to whom common candidates link them."""
    count = reviewers.max() + 1
    size = count + candidates.max() + 1
    links = sparse.csr_array(
        (np.ones(len(reviewers)), (reviewers, count + candidates)), (size, size)
    )
    return sparse.csgraph.connected_components(links, directed=False)[1][:count].astype(np.intp)
