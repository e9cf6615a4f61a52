"""Controls as the columns of a sparse matrix, and least squares and logits on such a matrix."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.special import expit

from app.core.audits.cases import Control
from app.core.types import Bools, Floats, Ints

Matrix: TypeAlias = Any
"""A `csr_array`. SciPy's stubs do not know that its product with an array is an array."""

_CELLS_AT_ONCE = 500_000
_ROWS_AT_ONCE = 200_000
_DENSE = 12
"""With up to this many columns for each entry of a row, dense products are the quicker."""
_RIDGE = 1e-11
_MOST_STEPS = 60


def indicators(codes: Ints) -> Matrix:
    """One column per code, with a 1 in each of its rows."""
    starts = np.arange(len(codes) + 1, dtype=np.int32)
    return sparse.csr_array((np.ones(len(codes)), codes.astype(np.int32), starts))


def line(numbers: Floats) -> Matrix:
    """The numbers as one column."""
    starts = np.arange(len(numbers) + 1, dtype=np.int32)
    return sparse.csr_array((numbers, np.zeros(len(numbers), np.int32), starts))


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


class Design:
    """A matrix X as blocks of columns. Joining them would double the memory that they take."""

    def __init__(self, blocks: Sequence[Matrix]) -> None:
        self.blocks, self.rows = blocks, blocks[0].shape[0]
        self._ends = np.cumsum([block.shape[1] for block in blocks])
        self.width = int(self._ends[-1])

    def split(self, coefficients: Floats) -> list[Floats]:
        """Those of each block."""
        return np.split(coefficients, self._ends[:-1])

    def __matmul__(self, coefficients: Floats) -> Floats:
        parts = zip(self.blocks, self.split(coefficients), strict=True)
        return np.asarray(sum(block @ own for block, own in parts))

    def totals(self, values: Floats) -> Floats:
        """Xᵀ times the values."""
        return np.concatenate([block.T @ values for block in self.blocks])

    def take(self, rows: Ints | Bools) -> "Design":
        return Design([block[rows] for block in self.blocks])

    def dense_parts(self) -> Iterator[tuple[slice, Floats]]:
        """The rows, a few at a time. Slicing and joining the blocks takes three times as long."""
        step = max(1, _CELLS_AT_ONCE // self.width)
        for start in range(0, self.rows, step):
            rows = np.zeros((min(step, self.rows - start), self.width))
            for block, end in zip(self.blocks, self._ends, strict=True):
                bounds = block.indptr[start : start + step + 1]
                firsts = end - block.shape[1] + self.width * np.arange(len(rows))
                entries = slice(bounds[0], bounds[-1])
                places = np.repeat(firsts, np.diff(bounds)) + block.indices[entries]
                rows.ravel()[places] = block.data[entries]
            yield slice(start, start + step), rows

    def gram(self, weights: Floats) -> Matrix:
        """XᵀWX, for weights that are not negative."""
        total: Matrix = 0
        if self.width <= _DENSE * (sum(block.nnz for block in self.blocks) / self.rows + 1):
            for part, rows in self.dense_parts():
                rows *= np.sqrt(weights[part, None])
                total += rows.T @ rows
            return sparse.csr_array(total)
        for start in range(0, self.rows, _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            joined: Matrix = sparse.hstack([block[part] for block in self.blocks], format="csr")
            total += joined.T @ sparse.csr_array(joined.multiply(weights[part, None]))
        return sparse.csr_array(total)


class LeastSquares:
    """Weighted least squares. Columns may depend on each other, and then share their effect."""

    def __init__(self, design: Design, weights: Floats, penalty: float = 0.0) -> None:
        self.design, self._weights = design, weights
        identity = sparse.eye_array(design.width)
        products = design.gram(weights) + penalty * identity
        self._scale = 1 / np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
        scaling = sparse.diags_array(self._scale)
        self._products = sparse.csc_array(scaling @ products @ scaling)
        self._factors = sparse.linalg.splu(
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
        return self.solve(self.design.totals(self._weights * values))

    def residuals(self, values: Floats) -> Floats:
        return np.asarray(values - self.design @ self.coefficients(values))

    def freedom(self, counts: Floats) -> Floats:
        """About 1 less each person's leverage, for blocks of columns that each sum to 1 in a row.

        It takes the blocks to be unrelated. Where they are related, it is too small.
        """
        blocks = zip(self.design.blocks, self.design.split(self._scale**2), strict=True)
        own = sum(block.power(2) @ inverse for block, inverse in blocks)
        own -= (len(self.design.blocks) - 1) / self._weights.sum()
        return np.asarray(np.clip(1 - own * self._weights / counts, 0.25, 1))


def logit(
    design: Design, yes: Floats, weights: Floats, penalty: float = 0.0
) -> tuple[Floats, Floats]:
    """The coefficients by Newton's method, and how far its last step moved each row's log odds.

    Without a penalty, rows that the columns separate never stop moving.
    """

    def loss(index: Floats, coefficients: Floats) -> float:
        misfit = weights @ (np.logaddexp(0, index) - yes * index)
        return float(misfit + penalty * coefficients @ coefficients / 2)

    coefficients = np.zeros(design.width)
    if len(yes) > _ROWS_AT_ONCE:
        # Starting from a sample's answer spares most passes over all the rows.
        some = np.arange(0, len(yes), 10)
        coefficients = logit(design.take(some), yes[some], weights[some], penalty or 0.01)[0]
    index = design @ coefficients
    before = loss(index, coefficients)
    for _ in range(_MOST_STEPS):
        chance = expit(index)
        slope = design.totals(weights * (yes - chance)) - penalty * coefficients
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
