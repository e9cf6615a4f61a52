"""The chance that a person belongs to each of several classes: an additive multinomial logit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from app.core.types import Floats, Ints

Features: TypeAlias = Sequence[NDArray[Any]]
"""One array per feature, with an entry per person: floats for numbers, integers for categories."""

_KNOTS = (0, 0.1, 0.5, 0.9, 1)
_PENALTY = 0.5
_NUMBERS_AT_ONCE = 250_000
_MOST_FITTED = 2_500_000
"""The rows that a fit uses, times its classes and coefficients."""


@dataclass(frozen=True)
class Term:
    """What one feature adds to the log odds of C classes: `effects` has shape (K, C).

    A category adds its own row. A number has a row at each of K ascending `knots`, straight lines
    between them, and the end's row beyond either end.
    """

    knots: Floats | None
    effects: Floats


@dataclass(frozen=True)
class ClassModel:
    """The chances are the softmax of `intercepts`, shape (C,), plus each feature's term."""

    intercepts: Floats
    terms: list[Term]

    def chances(self, features: Features) -> Iterator[Floats]:
        """For one stretch of N rows after another, an array of shape (C, N)."""
        slopes = np.concatenate(
            [t.effects if t.knots is None else np.diff(t.effects, axis=0) for t in self.terms]
        )
        start = self.intercepts + sum(t.effects[0] for t in self.terms if t.knots is not None)
        step = 1 + _NUMBERS_AT_ONCE // sum(slopes.shape)
        for first in range(0, len(features[0]), step):
            design = _design(self.terms, [values[first : first + step] for values in features])
            yield _softmax(slopes.T @ design + start[:, None])[0]


def fit_classes(
    features: Features, categories: Sequence[int], classes: Ints, weights: Floats
) -> ClassModel:
    """The most likely model, less a ridge penalty on each rise between knots and each category.

    `categories` has each feature's number of them, and 0 for a number. Every class from 0 to the
    highest must have a row, and weights are positive. Effects are rounded to six decimals.
    """
    count = int(classes.max()) + 1
    terms = [_blank(values, size, count) for values, size in zip(features, categories, strict=True)]
    widths = [len(term.effects) - (term.knots is not None) for term in terms]
    rows, shares = thin(classes, weights, _MOST_FITTED // (sum(widths) + count))
    design = _design(terms, [values[rows] for values in features])
    penalty = _PENALTY / max(len(classes), float(weights.sum()))
    intercepts, slopes = _maximize(design, classes[rows], shares, penalty)
    fitted = []
    for term, own in zip(terms, np.split(slopes, np.cumsum(widths[:-1], dtype=int)), strict=True):
        if term.knots is not None:
            own = np.cumsum(np.vstack((np.zeros(count), own)), axis=0)
        fitted.append(Term(term.knots, own.round(6)))
    return ClassModel(intercepts.round(6), fitted)


def thin(classes: Ints, weights: Floats, most: int) -> tuple[Ints, Floats]:
    """About `most` rows at most, and their shares of the weight, which keep each class's total.

    Only large classes lose rows. A row's fate depends on its position, and on no seed.
    """
    totals = np.bincount(classes, weights) / weights.sum()
    rows = np.arange(len(classes))
    if len(classes) > most:
        sizes = np.bincount(classes)
        kept = np.maximum(most * sizes / len(classes), most / len(sizes) / 2) / np.maximum(sizes, 1)
        # Multiples of the golden ratio spread evenly, and follow no cycle that the rows may have.
        keep = (rows * 0.6180339887498949) % 1 < kept[classes]
        keep |= (np.bincount(classes[keep], minlength=len(sizes)) == 0)[classes]
        rows = rows[keep]
    classes, weights = classes[rows], weights[rows]
    return rows, weights / np.bincount(classes, weights)[classes] * totals[classes]


def _blank(values: NDArray[Any], categories: int, count: int) -> Term:
    if categories:
        return Term(None, np.zeros((categories, count)))
    sample = np.sort(values[:: 1 + len(values) // 20_000])
    inner = sample[(np.array(_KNOTS[1:-1]) * len(sample)).astype(np.intp)]
    knots = np.unique([values.min(), *inner, values.max()]) + 0.0
    return Term(knots, np.zeros((len(knots), count)))


def _design(terms: Sequence[Term], features: Features) -> Floats:
    """Shape (W, N): an indicator per category, and a ramp from 0 to 1 between each two knots."""
    parts = []
    for term, values in zip(terms, features, strict=True):
        if term.knots is None:
            parts.append(values == np.arange(len(term.effects))[:, None])
        else:
            low, high = term.knots[:-1, None], term.knots[1:, None]
            parts.append((np.clip(values, low, high) - low) / (high - low))
    return np.concatenate(parts, dtype=np.float64)


def _softmax(log_odds: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The chances, in the place of `log_odds` (C, N), and the log of each column's divisor."""
    highest = log_odds.max(axis=0)
    log_odds -= highest
    sums = np.exp(log_odds, out=log_odds).sum(axis=0)
    log_odds /= sums
    return log_odds, highest + np.log(sums)


def _maximize(
    design: Floats, classes: Ints, shares: Floats, penalty: float
) -> tuple[Floats, Floats]:
    """Intercepts (C,) and slopes (W, C), by L-BFGS.

    It searches in coordinates where the ramps are uncorrelated and the classes equally curved,
    which takes a few steps where the raw ones take hundreds. Single precision would halve the
    time, but gives another rule on another processor.
    """
    priors, width = np.bincount(classes, shares), len(design)
    count, means = len(priors), design @ shares
    design = np.vstack((design - means[:, None], np.ones(len(shares))))
    ridge = np.append(np.full(width, penalty), 0)
    factor = scipy.linalg.cholesky(
        (design * shares) @ design.T + np.diag(count * ridge + 1e-10), lower=True
    )
    whiten = scipy.linalg.solve_triangular(factor, np.eye(width + 1), lower=True).T
    stretch = np.maximum(priors, 1e-6) ** -0.5
    start = np.vstack((np.zeros((width, count)), np.log(priors)))
    observed = np.array([np.bincount(classes, row * shares) for row in design])

    def coefficients(point: Floats) -> Floats:
        return np.asarray(start + whiten @ point.reshape(width + 1, count) * stretch)

    def loss(point: Floats) -> tuple[float, Floats]:
        beta = coefficients(point)
        chances, divisors = _softmax(beta.T @ design)
        chances *= shares
        shrink = ridge[:, None] * beta
        value = shares @ divisors + ((shrink / 2 - observed) * beta).sum()
        return value, (whiten.T @ (design @ chances.T - observed + shrink) * stretch).ravel()

    options: Any = {"maxiter": 100, "gtol": 1e-3, "ftol": 1e-7}
    found = scipy.optimize.minimize(
        loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
    )
    beta = coefficients(found.x)
    return beta[-1] - means @ beta[:-1], beta[:-1]
