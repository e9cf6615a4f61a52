"""Differences between groups after least squares on other columns, with HC3 standard errors."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy import linalg, sparse

from app.core.audits.amounts import Tested, student
from app.core.stats.rates import share
from app.core.types import Floats, Ints

Matrix: TypeAlias = "sparse.csr_array[np.float64]"

_CELLS_AT_ONCE = 4_000_000
_ROUNDING = 1e-9


def indicators(codes: Ints) -> Matrix:
    """One column per code, with a 1 in each of its rows."""
    return sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))


def as_term(numbers: Floats) -> Matrix:
    """A numeric control as one column, centered and scaled so that its unit does not matter."""
    centered = numbers - numbers.mean()
    return sparse.csr_array((centered / (np.abs(centered).max() or 1))[:, None])


def adjusted_differences(
    values: Floats,
    membership: Matrix,
    controls: Sequence[Matrix],
    weights: Floats,
    reference: int,
    *,
    confidence: float,
) -> Tested:
    """Each group's coefficient less the reference's. `membership` is (N, G), and its rows sum to 1.

    A difference is a weighted sum Σ aᵢ yᵢ, so its variance is Σ aᵢ² eᵢ² / (1 − hᵢ)², for residuals
    e and leverages h. It has (Σ a²)² / Σ a⁴ − 1 degrees of freedom, which is about the size of the
    smaller group, or Satterthwaite's for the variance's own terms if those are fewer. It is NaN
    where the controls alone tell the group from the reference, and it has no interval where one
    person decides it.
    """
    design = sparse.csr_array(sparse.hstack([membership, *controls]))
    groups, width = membership.shape[1], design.shape[1]
    unit = np.ptp(values) or 1.0
    values = (values - values[0]) / unit
    gram = sparse.csr_array(design.T @ design.multiply(weights[:, None])).toarray()
    norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    inverse = linalg.pinvh(gram / np.outer(norms, norms), rtol=1e-12) / np.outer(norms, norms)
    coefficients = inverse @ (design.T @ (weights * values))
    contrasts = np.eye(width, groups) - np.eye(width)[:, [reference]]
    estimable = np.abs(gram @ inverse @ contrasts - contrasts).max(axis=0) < 1e-6
    variance, noise, second, fourth, alone = np.zeros((5, groups))
    step = max(1, _CELLS_AT_ONCE // width)
    for start in range(0, len(values), step):
        rows, w = design[start : start + step], weights[start : start + step]
        spread = rows @ inverse
        free = 1 - np.asarray(rows.multiply(spread).sum(axis=1))
        squares = (spread[:, :groups] - spread[:, [reference]]) ** 2
        residuals = values[start : start + step] - rows @ coefficients
        errors = (residuals / np.where(free > _ROUNDING, free, np.inf)) ** 2
        variance, noise = variance + (w * errors) @ squares, noise + (w * errors**2) @ squares**2
        second, fourth = second + w @ squares, fourth + w @ squares**2
        alone += (w * (free <= _ROUNDING)) @ squares
    value = np.where(estimable, coefficients @ contrasts, np.nan)
    error = np.where(estimable & (alone <= _ROUNDING * second), np.sqrt(variance), np.nan)
    value, error = (np.where(np.abs(each) < 1e-12, 0, each) * unit for each in (value, error))
    freedom = np.fmin(share(second**2, fourth) - 1, share(2 * variance**2, noise))
    return student(value, error, np.maximum(freedom, 1), confidence=confidence)
