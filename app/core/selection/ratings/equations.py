"""Henderson's equations for score = mean + a[row] + b[column] + noise, with a and b random.

The effects of the rows are independent once the others are known, so they are eliminated in closed
form. What remains is one dense system, with an unknown for each column and one for the mean.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from app.core.types import Floats, Ints

_BLOCK = 2_000_000


class Effects(NamedTuple):
    """The posterior of the rows' or the columns' effects, each of shape (levels,).

    `variance` is that of an effect plus the mean, and `relative_variance` is that of an effect less
    the average of all of them.
    """

    value: Floats
    variance: Floats
    relative_variance: Floats


class Posterior(NamedTuple):
    deviance: float
    mean: float
    noise_variance: float
    rows: Effects
    columns: Effects


class _Solved(NamedTuple):
    deviance: float
    noise_variance: float
    pull: Floats
    scale: Floats
    factor: Floats
    unknowns: Floats


class Equations:
    """Score k is in row `rows[k]` and column `columns[k]`. The scores must not all be equal.

    `ratios` are the variances of a and of b, each over that of the noise. Either may be 0.
    """

    def __init__(self, rows: Ints, columns: Ints, scores: Floats) -> None:
        self._rows, self._columns, self._scores = rows, columns, scores
        self._counts = np.bincount(rows).astype(np.float64)
        cells = sparse.csr_array((np.ones(len(rows)), (rows, columns)))
        self._links = sparse.hstack([cells, sparse.csr_array(self._counts[:, None])], format="csr")
        design = sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), columns)))
        design = sparse.hstack([design, sparse.csr_array(np.ones((len(rows), 1)))])
        self._products = sparse.csr_array(design.T @ design)
        self._row_totals = np.bincount(rows, scores)
        self._totals = np.append(np.bincount(columns, scores), scores.sum())

    def deviance(self, ratios: Floats) -> float:
        """−2 × the restricted log likelihood at the best noise variance, less a constant."""
        return self._solve(ratios).deviance

    def posterior(self, ratios: Floats) -> Posterior:
        deviance, noise, pull, scale, factor, unknowns = self._solve(ratios)
        covariance = _inverse(factor)
        covariance *= scale
        covariance *= scale[:, None]
        of_rows = sparse.csr_array(sparse.diags_array(-pull) @ self._links)
        of_columns = sparse.eye_array(len(scale) - 1, len(scale), format="csr")
        row_values = pull * self._row_totals + of_rows @ unknowns
        return Posterior(
            deviance,
            float(unknowns[-1]),
            noise,
            _effects(row_values, of_rows, pull, covariance, noise),
            _effects(unknowns[:-1], of_columns, 0 * unknowns[:-1], covariance, noise),
        )

    def _solve(self, ratios: Floats) -> _Solved:
        """The columns' effects are in units of their own deviation, which may then be 0."""
        count, links = len(self._scores), self._links
        pull = ratios[0] / (1 + ratios[0] * self._counts)
        scale = np.append(np.full(links.shape[1] - 1, np.sqrt(ratios[1])), 1.0)
        system = (self._products - links.T @ (links * pull[:, None])).toarray(order="F")
        system *= scale
        system *= scale[:, None]
        system[np.diag_indices(len(scale) - 1)] += 1
        factor = linalg.cholesky(system, overwrite_a=True, check_finite=False)
        right = scale * (self._totals - links.T @ (pull * self._row_totals))
        scaled = linalg.cho_solve((factor, False), right, check_finite=False)
        unknowns = scale * scaled
        left = self._row_totals - links @ unknowns
        residuals = (
            self._scores - unknowns[-1] - unknowns[self._columns] - (pull * left)[self._rows]
        )
        # A sum of squares, since a difference of totals would cancel where reviewers agree closely.
        penalty = pull / (1 + ratios[0] * self._counts) @ left**2 + scaled[:-1] @ scaled[:-1]
        noise = float(residuals @ residuals + penalty) / (count - 1)
        volume = np.log1p(ratios[0] * self._counts).sum() + 2 * np.log(factor.diagonal()).sum()
        deviance = float((count - 1) * np.log(noise) + volume)
        return _Solved(deviance, noise, pull, scale, factor, unknowns)


def _inverse(factor: Floats) -> Floats:
    """(UᵀU)⁻¹, in the memory of the upper triangular U."""
    inverse: Floats = linalg.lapack.dpotri(factor, overwrite_c=True)[0].T
    for k in range(len(inverse)):
        inverse[k, k:] = inverse[k:, k]
    return inverse


def _effects(
    values: Floats, loadings: sparse.csr_array, own: Floats, covariance: Floats, noise: float
) -> Effects:
    """Effect i is loadings[i] · unknowns, plus an independent part with the variance own[i]."""
    count, height = len(values), max(_BLOCK // len(covariance), 1)
    blocks = (loadings[start : start + height] for start in range(0, count, height))
    alone = own + np.concatenate([(b * (b @ covariance)).sum(axis=1) for b in blocks])
    with_mean = alone + 2 * (loadings @ covariance[-1]) + covariance[-1, -1]
    with_average = loadings @ (covariance @ loadings.sum(axis=0)) / count + own / count
    relative = alone - 2 * with_average + with_average.mean()
    return Effects(values, noise * with_mean, noise * relative.clip(min=0))
