"""Controls as the columns of a sparse matrix, and least squares and logits on such a matrix."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import expit

from app.core.audits.cases import Control
from app.core.types import Floats, Ints

Matrix: TypeAlias = Any
"""A `csr_array`. SciPy's stubs do not know that its product with an array is an array."""

_CELLS_AT_ONCE = 4_000_000
_RIDGE = 1e-11
_MOST_STEPS = 60


def indicators(codes: Ints) -> Matrix:
    """One column per code, with a 1 in each of its rows."""
    starts = np.arange(len(codes) + 1, dtype=np.int32)
    return sparse.csr_array((np.ones(len(codes)), codes.astype(np.int32), starts))


def membership(groups: Ints | Floats) -> Matrix:
    """Of shape (N, G), from codes or probabilities."""
    return sparse.csr_array(groups) if groups.ndim == 2 else indicators(groups.astype(np.intp))


def broken_line(control: Control, mass: Floats, pieces: int) -> Matrix:
    """A basis of the lines that bend at an amount's quantiles, in up to this many `pieces`."""
    assert control.amounts is not None
    amounts, below = control.amounts, np.cumsum(np.bincount(control.codes, mass))
    inner = np.searchsorted(below, np.arange(1, pieces) / pieces * below[-1])
    knots = amounts[np.unique([0, *inner, len(amounts) - 1])]
    if len(knots) < 2:
        return indicators(control.codes)
    left = np.searchsorted(knots[1:-1], amounts, side="right").astype(np.int32)
    along = (amounts - knots[left]) / np.diff(knots)[left]
    values, columns = np.column_stack([1 - along, along]), np.column_stack([left, left + 1])
    starts = 2 * np.arange(len(control.codes) + 1, dtype=np.int32)
    return sparse.csr_array((values[control.codes].ravel(), columns[control.codes].ravel(), starts))


def side_by_side(blocks: Sequence[Matrix]) -> Matrix:
    return sparse.csr_array(sparse.hstack(blocks, format="csr"))


def in_parts(design: Matrix, width: int) -> Iterator[tuple[slice, Matrix]]:
    """The rows, in parts that are small enough to be given this many columns each."""
    rows, step = design.shape[0], max(1, _CELLS_AT_ONCE // width)
    for start in range(0, rows, step):
        part = slice(start, start + step)
        yield part, design if rows <= step else design[part]


def gram(design: Matrix, weights: Floats) -> Matrix:
    """XᵀWX, for weights that are not negative."""
    rows, width = design.shape
    filled = design.nnz // rows + 1
    is_dense = width <= 8 * filled
    total: Matrix = sparse.csr_array((width, width))
    for part, block in in_parts(design, width if is_dense else filled):
        roots = np.sqrt(weights[part])[:, None]
        scaled = block.toarray() * roots if is_dense else sparse.csr_array(block.multiply(roots))
        total += sparse.csr_array(scaled.T @ scaled)
    return total


class LeastSquares:
    """Weighted least squares. Columns may depend on each other, and then share their effect."""

    def __init__(self, design: Matrix, weights: Floats, penalty: float = 0.0) -> None:
        self.design, self._weights = design, weights
        identity = sparse.eye_array(design.shape[1])
        products = gram(design, weights) + penalty * identity
        self._scale = 1 / np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
        scaling = sparse.diags_array(self._scale)
        self._products = sparse.csc_array(scaling @ products @ scaling)
        self._factors = splu(
            sparse.csc_array(self._products + _RIDGE * identity),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )

    def solve(self, totals: Floats) -> Floats:
        """(XᵀWX)⁻¹ times `totals`, which has a row for each column of X."""
        scaled = (totals.T * self._scale).T
        first = self._factors.solve(scaled)
        # A second step takes out what the ridge put in.
        refined = first + self._factors.solve(scaled - self._products @ first)
        return np.asarray((refined.T * self._scale).T)

    def coefficients(self, values: Floats) -> Floats:
        return self.solve(self.design.T @ (self._weights * values))

    def residuals(self, values: Floats) -> Floats:
        return np.asarray(values - self.design @ self.coefficients(values))

    def freedom(self, counts: Floats) -> Floats:
        """About 1 less each person's leverage, for blocks of columns that each sum to 1 in a row.

        It takes the blocks to be unrelated. Where they are related, it is too small.
        """
        repeats = self.design.sum() / len(counts) - 1
        own = self.design.power(2) @ self._scale**2 - repeats / self._weights.sum()
        return np.asarray(np.clip(1 - own * self._weights / counts, 0.25, 1))


def logit(
    design: Matrix, yes: Floats, weights: Floats, penalty: float = 0.0
) -> tuple[Floats, Floats]:
    """The coefficients by Newton's method, and how far its last step moved each row's log odds.

    Without a penalty, rows that the columns separate never stop moving.
    """

    def loss(index: Floats, coefficients: Floats) -> float:
        misfit = weights @ (np.logaddexp(0, index) - yes * index)
        return float(misfit + penalty * coefficients @ coefficients / 2)

    coefficients, index = np.zeros(design.shape[1]), np.zeros(len(yes))
    before = loss(index, coefficients)
    for _ in range(_MOST_STEPS):
        chance = expit(index)
        slope = design.T @ (weights * (yes - chance)) - penalty * coefficients
        step = LeastSquares(design, weights * chance * expit(-index), penalty).solve(slope)
        moves, size = design @ step, 1.0
        while (after := loss(index + size * moves, coefficients + size * step)) > before:
            if (size := size / 2) < 1e-6:
                return coefficients, moves
        coefficients, index, before = coefficients + size * step, index + size * moves, after
        if not penalty and ((2 * yes - 1) * index > 0).all() and (yes % 1 == 0).all():
            return coefficients, np.full(len(yes), np.inf)
        if slope @ step < (0.01 if penalty else 1e-10 * weights.sum()):
            break
    return coefficients, moves
