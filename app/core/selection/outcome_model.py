"""Ridge regression of outcomes on features, with out-of-fold residuals as its uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import optimize, special

from app.core.types import Floats, Ints, Progress, no_progress

FOLDS = 5
# Tried in turn, per training row, on features of unit variance.
PENALTIES = np.logspace(-9, 3, 49)
MOST_RESIDUALS = 50_000
MOST_CODES = 100
_CODE_SAMPLE = 10_000
# Numbers per block of the design matrix, which is never held whole.
BLOCK = 1_000_000


@dataclass(frozen=True)
class Numbers:
    """A numeric feature. NaN is missing, and counts as the training mean."""

    values: Floats


@dataclass(frozen=True)
class Categories:
    """A feature with `count` categories. Code −1 is unknown, and counts as their average."""

    codes: Ints
    count: int


Feature: TypeAlias = Numbers | Categories


@dataclass(frozen=True)
class Ridge:
    """prediction = intercept + Σ slope × (value − center) + Σ the category's effect.

    Each feature has one entry in `effects`: its slope, of shape (1,), or one effect per category,
    which average to 0 over the training rows. `centers` is 0 for a categorical feature.
    """

    intercept: float
    centers: list[float]
    effects: list[Floats]

    def predict(self, features: Sequence[Feature]) -> Floats:
        parts = (
            np.append(effect, 0)[feature.codes]
            if isinstance(feature, Categories)
            else effect * np.nan_to_num(feature.values - center)
            for feature, center, effect in zip(features, self.centers, self.effects, strict=True)
        )
        return np.asarray(sum(parts, start=self.intercept))


class GroupErrors(NamedTuple):
    """A model's errors in one group. `bias` is mean prediction − mean outcome.

    `rmse` and `bias` are None without rows, and the standard error `bias_error` with under two.
    """

    rows: int
    rmse: float | None
    bias: float | None
    bias_error: float | None


@dataclass(frozen=True)
class Fit:
    """A model of one outcome, and its errors on the training `rows` that had that outcome.

    `residuals` are outcome − prediction, each by a model that had not seen the row, and
    `residuals_of_mean` are the same for the model that always predicts the mean.
    """

    model: Ridge
    penalty: float
    rows: Ints
    residuals: Floats
    residuals_of_mean: Floats
    variance: float

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(self.residuals**2)))

    @property
    def r2(self) -> float | None:
        """1 − mean squared residual / variance. None for an outcome that never varies."""
        return 1 - self.rmse**2 / self.variance if self.variance > 0 else None

    @property
    def beats_the_mean(self) -> bool:
        """Whether R² is at least 1%, and the loss is two standard errors below that of the mean."""
        if self.r2 is None or self.r2 < 0.01:
            return False
        return _clearly_smaller(self.residuals, self.residuals_of_mean)

    def errors_by_group(self, groups: Ints, count: int) -> list[GroupErrors]:
        """The errors in each of `count` groups. `groups` has a code for every row of the data."""
        codes = groups[self.rows]
        ends = np.cumsum(np.bincount(codes, minlength=count))
        return [
            GroupErrors(
                len(part),
                float(np.sqrt(np.mean(part**2))) if len(part) else None,
                -float(part.mean()) if len(part) else None,
                float(part.std(ddof=1) / np.sqrt(len(part))) if len(part) > 1 else None,
            )
            for part in np.split(self.residuals[np.argsort(codes, kind="stable")], ends[:-1])
        ]


def fit_outcome(
    features: Sequence[Feature],
    outcome: Floats,
    *,
    rng: np.random.Generator,
    progress: Progress = no_progress,
) -> Fit:
    """Fit one outcome on the rows where it is not NaN, of which there are at least `FOLDS`.

    The penalty is chosen by generalized cross-validation inside each training set, so the
    held-out rows do not influence it.
    """
    rows = np.flatnonzero(~np.isnan(outcome))
    design = _Design(features, rows)
    center, spread = _center_and_spread(outcome[rows])
    target = (outcome - center) / (spread or 1.0)
    folds = [np.sort(rows[part]) for part in np.array_split(rng.permutation(len(rows)), FOLDS)]
    moments = []
    for done, fold in enumerate(folds, start=1):
        moments.append(_moments(design, target, fold))
        progress(done / (2 * FOLDS))
    total = np.sum(moments, axis=0)
    errors, errors_of_mean = np.zeros((2, len(outcome)))
    for done, (fold, held_out) in enumerate(zip(folds, moments, strict=True), start=FOLDS + 1):
        training = total - held_out
        weights, _ = _solve(training)
        errors_of_mean[fold] = target[fold] - training[0, -1] / training[0, 0]
        for part, block in design.blocks(fold):
            errors[part] = target[part] - block @ weights
        progress(done / (2 * FOLDS))
    weights, penalty = _solve(total)
    model = design.in_raw_units(weights * spread, center)
    return Fit(
        model, penalty, rows, errors[rows] * spread, errors_of_mean[rows] * spread, spread**2
    )


def as_chances(fit: Fit, outcome: Floats) -> Fit:
    """A fit to an outcome of 0 or 1, rescaled so that its model gives the log odds of a 1.

    The scale is a logistic regression on the predictions out of fold (Platt's method), so chances
    keep the order of the linear fit and lie between 0 and 1. The residuals are the chances'.
    """
    seen = outcome[fit.rows]
    ones = seen.sum()
    # Targets that stop short of 0 and 1 keep the slope finite where the classes do not overlap.
    target = np.where(seen, (ones + 1) / (ones + 2), 1 / (len(seen) - ones + 2))
    design = np.c_[np.ones(len(seen)), seen - fit.residuals - seen.mean()]

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = design @ weights
        gradient = design.T @ (special.expit(odds) - target)
        return float(np.sum(np.logaddexp(0, odds) - target * odds)), gradient

    weights = optimize.minimize(loss, [0, 0], jac=True, bounds=[(None, None), (0, None)]).x
    level, slope = map(float, weights)
    intercept = level + slope * (fit.model.intercept - float(seen.mean()))
    model = Ridge(intercept, fit.model.centers, [slope * each for each in fit.model.effects])
    return replace(fit, model=model, residuals=seen - special.expit(design @ weights))


def predicts_as_codes(values: Floats, fit: Fit, rng: np.random.Generator) -> bool:
    """Whether a feature that `fit` took for amounts predicts clearly better as categories.

    What the fit left unexplained is predicted out of fold from the categories, and from a curve
    of up to third degree. So amounts whose effect merely bends stay amounts.
    """
    rows = rng.permutation(len(fit.rows))[:_CODE_SAMPLE]
    values, left = values[fit.rows[rows]], fit.residuals[rows]
    known = ~np.isnan(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    if not 3 <= len(distinct) <= min(MOST_CODES, known.sum() / 10) or (distinct % 1).any():
        return False
    scaled = (values[known] - distinct.mean()) / np.ptp(distinct)
    curve = [Numbers(scaled**power) for power in (1, 2, 3) if 2 * power < len(distinct)]
    seed = rng.integers(2**32)
    as_codes, as_curve = (
        fit_outcome(features, left[known], rng=np.random.default_rng(seed)).residuals
        for features in ([Categories(codes, len(distinct))], curve)
    )
    return _clearly_smaller(as_codes, as_curve)


def _clearly_smaller(residuals: Floats, others: Floats) -> bool:
    """Whether the mean square is lower by two standard errors of the paired differences."""
    saved = (others**2 - residuals**2) / (np.mean(others**2) or 1.0)
    return bool(saved.mean() > 2 * saved.std() / np.sqrt(len(saved)))


def residual_distribution(residuals: Floats, most: int = MOST_RESIDUALS) -> Floats:
    """Equally likely residuals, sorted: all of them, or the means of `most` equal slices."""
    ordered = np.sort(residuals)
    if len(ordered) <= most:
        return ordered
    running = np.append(0, np.cumsum(ordered))
    edges = np.linspace(0, len(ordered), most + 1)
    return np.sort(np.diff(np.interp(edges, np.arange(len(running)), running)) / np.diff(edges))


class _Design:
    """The design matrix: ones, standardized numbers, and centered indicators of categories."""

    def __init__(self, features: Sequence[Feature], rows: Ints) -> None:
        self._features = features
        self._centers: list[Floats] = []
        self._spreads: list[float] = []
        for feature in features:
            if isinstance(feature, Numbers):
                values = feature.values[rows]
                center, spread = _center_and_spread(values[~np.isnan(values)])
                self._centers.append(np.array([center]))
                self._spreads.append(spread or 1.0)
            else:
                counts = np.bincount(feature.codes[rows] + 1, minlength=feature.count + 1)[1:]
                self._centers.append(counts / max(counts.sum(), 1))
                # Unscaled, so that the penalty pulls a rare category hardest toward the average.
                self._spreads.append(1.0)
        self.width = 1 + sum(map(len, self._centers))

    def blocks(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        for part in np.array_split(rows, -(-len(rows) * self.width // BLOCK)):
            columns = [np.ones((len(part), 1))]
            for feature, center, spread in zip(
                self._features, self._centers, self._spreads, strict=True
            ):
                if isinstance(feature, Numbers):
                    columns.append(np.nan_to_num((feature.values[part, None] - center) / spread))
                else:
                    codes = feature.codes[part, None]
                    columns.append(((codes == np.arange(feature.count)) - center) * (codes >= 0))
            yield part, np.hstack(columns)

    def in_raw_units(self, weights: Floats, outcome_center: float) -> Ridge:
        ends = np.cumsum([len(center) for center in self._centers])
        centers, effects = [], []
        for feature, center, spread, own in zip(
            self._features,
            self._centers,
            self._spreads,
            np.split(weights[1:], ends[:-1]),
            strict=True,
        ):
            numeric = isinstance(feature, Numbers)
            centers.append(float(center[0]) if numeric else 0.0)
            effects.append(own / spread if numeric else own - own @ center)
        return Ridge(outcome_center + float(weights[0]), centers, effects)


def _center_and_spread(values: Floats) -> tuple[float, float]:
    """Mean and standard deviation. The second is exactly 0 for equal values, despite rounding."""
    if len(values) == 0 or np.ptp(values) == 0:
        return float(values[0]) if len(values) else 0.0, 0.0
    return float(values.mean()), float(values.std())


def _moments(design: _Design, target: Floats, rows: Ints) -> Floats:
    """ZᵀZ for Z = [1, features, target]: all that a fit needs of these rows."""
    moments = np.zeros((design.width + 1, design.width + 1))
    for part, block in design.blocks(rows):
        joined = np.column_stack([block, target[part]])
        moments += joined.T @ joined
    return moments


def _solve(moments: Floats) -> tuple[Floats, float]:
    """The weights, intercept first and unpenalized, and the penalty per row that gave them."""
    count = moments[0, 0]
    means = moments[0, 1:] / count
    covariance = moments[1:, 1:] / count - np.outer(means, means)
    variances, axes = np.linalg.eigh(covariance[:-1, :-1])
    variances = np.maximum(variances, 0)
    along = axes.T @ covariance[:-1, -1]
    steps = along / (variances + PENALTIES[:, None])
    loss = np.maximum(covariance[-1, -1] - 2 * steps @ along + steps**2 @ variances, 0)
    spare = count - 1 - (variances / (variances + PENALTIES[:, None])).sum(axis=1)
    # With under one degree of freedom to spare the fit interpolates, and its loss says nothing.
    best = int(np.argmin(np.where(spare >= 1, loss / np.maximum(spare, 1) ** 2, np.inf)))
    slopes = axes @ steps[best]
    return np.append(means[-1] - means[:-1] @ slopes, slopes), float(PENALTIES[best])
