"""The nearest lottery that satisfies the constraints, at a cost linear in N.

With a slack for each row, the feasible region is {x in a box: A x = 0}, for x = (p, r, slacks).
The point of it nearest to v, in the metric Σ (x − v)² / w, is clip(v − w Aᵀy) for the right prices
y. There is one price per row, and Newton's method with an exact line search finds them.
"""

from bisect import bisect_left
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator, cg, splu

from app.core.selection.constraints import Constraints, Rows
from app.core.types import Floats

_EXACT, _ACCEPTABLE = 1e-13, 1e-10
_MAX_NEWTON_STEPS = 300
# In a long row, rounding alone can keep the error just above _EXACT for any number of steps.
_NEAR, _MAX_NEAR_STEPS = 1e-11, 5
# Many limits that cross each other fill in a factorization, so conjugate gradients take over.
_MOST_FACTORED, _MAX_CG_STEPS = 500, 100
_DENSE_ENTRIES = 200_000


class Polytope:
    """The feasible region. Each row of `totals` (k, N) adds a slack that equals row @ p.

    Such a slack stays within its entry of `caps`. Where that is finite, a further variable between
    r and the slacks takes the rest of row @ p.
    """

    def __init__(
        self, constraints: Constraints, totals: Floats | None = None, caps: Floats | None = None
    ) -> None:
        self.constraints, self.count = constraints, constraints.count
        rows = constraints.rows if totals is None else _with_totals(constraints.rows, totals)
        self.rows = rows
        caps = np.empty(0) if caps is None else caps
        self._caps = np.r_[np.full(len(rows.low) - len(caps), np.inf), caps]
        self._capped = capped = np.flatnonzero(np.isfinite(self._caps))
        slacks = -sparse.eye_array(len(rows.low), format="csc")
        blocks = [rows.matrix, sparse.csr_array(rows.level[:, None]), slacks[:, capped], slacks]
        matrix = sparse.hstack(blocks, format="csc")
        dense = np.prod(matrix.shape) <= max(_DENSE_ENTRIES, 3 * matrix.nnz)
        self._matrix = matrix.toarray(order="C") if dense else matrix
        self._magnitudes = abs(self._matrix)
        self.lower = np.r_[constraints.lower, 0.0, np.zeros(len(capped)), rows.low]
        self.upper = np.r_[
            constraints.upper, 1.0, rows.high[capped], rows.high.clip(max=self._caps)
        ]
        # Moving r or a slack should cost no more than moving the candidates whom it stands for.
        sizes: Floats = 1 + rows.matrix.power(2).sum(1)
        self.metric = np.r_[np.ones(self.count), 1 / self.count, sizes[capped], sizes]

    def lift(self, p: Floats) -> Floats:
        """The point x = (p, r, slacks) that belongs to a lottery p."""
        parity = self.constraints.parity
        level = (parity.counts(p) / parity.sizes).min() if parity else 0.0
        slacks = self.rows.matrix @ p + self.rows.level * level
        beyond = (slacks - self._caps)[self._capped]
        return np.asarray(np.clip(np.r_[p, level, beyond, slacks], self.lower, self.upper))

    def pad(self, gradient: Floats) -> Floats:
        """A gradient in p as one in x, with zeros for r and the slacks."""
        return np.concatenate([gradient, np.zeros(len(self.lower) - self.count)])

    def charge(self, prices: Floats) -> Floats:
        """Aᵀy. Subtracting it from a gradient changes no slope in a feasible direction."""
        return np.asarray(prices @ self._matrix)

    def project(self, point: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
        """The nearest x and its prices, or None where rounding error keeps it from being found."""
        prices, near_steps = np.zeros(len(self.rows.low)), 0
        for steps_left in reversed(range(_MAX_NEWTON_STEPS)):
            x = np.clip(point, self.lower, self.upper)
            residual = self._matrix @ x
            error = np.abs(residual / (1 + self._magnitudes @ np.abs(x))).max(initial=0.0)
            near_steps += int(error <= _NEAR)
            if (
                error <= _EXACT
                or not steps_left
                or (error <= _NEAR and near_steps > _MAX_NEAR_STEPS)
            ):
                break
            direction = self._newton_direction(point, weights, residual)
            price_change = self.charge(direction)
            length = self._line_search(
                point, weights * price_change, price_change, direction @ residual
            )
            if length == 0:
                break
            # Updating the point, not rebuilding it from the prices, keeps the digits that matter.
            point = point - length * weights * price_change
            prices += length * direction
        return (x, prices) if error <= _ACCEPTABLE else None

    def _newton_direction(self, point: Floats, weights: Floats, residual: Floats) -> Floats:
        inside = (point >= self.lower) & (point <= self.upper) & (self.lower < self.upper)
        # r is in every group's row, and would fill a matrix that is otherwise nearly diagonal.
        level = self.rows.level * np.sqrt(weights[self.count] * inside[self.count])
        inside[self.count] = False
        columns = self._matrix[:, np.flatnonzero(inside)]
        gram = (columns * weights[inside]) @ columns.T
        # A row whose variables are all at a bound is singular. With a ridge, the line search
        # goes on until one of them leaves its bound.
        typical = weights[: self.count].mean() * min(np.abs(residual).max(), 1.0)
        ridge = 1e-13 * (gram.diagonal() + level**2) + 1e-7 * typical
        if isinstance(gram, np.ndarray):
            gram += np.outer(level, level) + np.diag(ridge)
            return np.asarray(np.linalg.solve(gram, residual), dtype=np.float64)
        if len(self.constraints.units) > _MOST_FACTORED:
            column = aslinearoperator(level[:, None])
            system = aslinearoperator(gram + sparse.diags_array(ridge)) + column @ column.T
            scaling: Any = sparse.diags_array(1 / (gram.diagonal() + ridge + level**2))
            return np.asarray(cg(system, residual, rtol=1e-6, maxiter=_MAX_CG_STEPS, M=scaling)[0])
        border = sparse.csc_array(level[:, None])
        blocks: Any = [[gram + sparse.diags_array(ridge), border], [border.T, -sparse.eye_array(1)]]
        factors = splu(sparse.block_array(blocks, format="csc"), diag_pivot_thresh=0.0)
        return np.asarray(factors.solve(np.append(residual, 0.0))[:-1])

    def _line_search(
        self, point: Floats, move: Floats, price_change: Floats, first_slope: float
    ) -> float:
        """The root of the dual's slope, which is piecewise linear and falls from `first_slope`."""
        if not first_slope > 0:
            return 0.0
        start = np.clip(point, self.lower, self.upper)
        far = 1.0
        while True:
            change = np.clip(point - far * move, self.lower, self.upper) - start
            far_slope = first_slope + price_change @ change
            if abs(far_slope) <= 1e-6 * first_slope:
                return far
            if far_slope < 0:
                break
            if far > 1e12:
                return 0.0
            far *= 8
        moved = np.flatnonzero(change)
        point, move, price_change, start = (
            point[moved],
            move[moved],
            price_change[moved],
            start[moved],
        )
        lower, upper = self.lower[moved], self.upper[moved]

        def slope(length: float) -> float:
            return first_slope + float(
                price_change @ (np.clip(point - length * move, lower, upper) - start)
            )

        breakpoints = np.r_[(point - lower) / move, (point - upper) / move]
        breakpoints = np.r_[0.0, np.sort(breakpoints[(breakpoints > 0) & (breakpoints < far)]), far]
        past = bisect_left(
            breakpoints, True, 1, len(breakpoints) - 1, key=lambda length: slope(length) <= 0
        )
        left, right = breakpoints[past - 1], breakpoints[past]
        above, below = slope(left), slope(right)
        return float(left + (right - left) * above / (above - below) if above > below else right)


def _with_totals(rows: Rows, totals: Floats) -> Rows:
    zeros = np.zeros(len(totals))
    return Rows(
        sparse.vstack([rows.matrix, sparse.csr_array(totals)], format="csr"),
        np.r_[rows.level, zeros],
        np.r_[rows.low, zeros],
        np.r_[rows.high, totals.sum(axis=1) + 1],
    )
