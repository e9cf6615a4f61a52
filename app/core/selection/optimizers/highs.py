"""Linear and integer programs, assembled from named blocks of variables."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from app.core.selection.constraints import Constraints, Rows
from app.core.selection.optimizers.deadline import Deadline
from app.core.solver import SolverFailed, solve_integer
from app.core.types import Floats

# HiGHS accepts a row that is off by 1e-6. Rows tightened by this much hold in exact arithmetic.
SAFE_MARGIN = 1e-5


@dataclass(frozen=True)
class Answer:
    """What the solver found. `values` is None if it found no feasible point.

    `bound` is an upper bound on the gain, and −∞ if the program is infeasible. `finished` says that
    the solver proved optimality or infeasibility.
    """

    values: dict[str, Floats] | None
    bound: float
    finished: bool


class Program:
    """Maximize the gain of bounded variables, subject to rows."""

    def __init__(self) -> None:
        self._columns: dict[str, Floats] = {}
        self._rows: list[tuple[dict[str, Any], ArrayLike, ArrayLike]] = []

    def add_variables(
        self,
        name: str,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        gain: ArrayLike = 0.0,
        whole: ArrayLike = False,
    ) -> None:
        fields = np.broadcast_arrays(np.atleast_1d(lower), upper, gain, whole)
        self._columns[name] = np.array(fields, dtype=np.float64)

    def add_rows(self, low: ArrayLike, high: ArrayLike, **blocks: Any) -> None:
        """low ≤ Σ blocks[name] @ variables[name] ≤ high. A block is dense or sparse."""
        self._rows.append(({k: sparse.csr_array(v) for k, v in blocks.items()}, low, high))

    def add_constraints(
        self, constraints: Constraints, rows: Rows, *, whole: bool, margin: float = 0.0
    ) -> None:
        """Add `rows`, which state `constraints` in terms of the variables named "chosen"."""
        parity, high, steps = constraints.parity, rows.high.copy(), 0
        if parity:
            groups = len(parity.sizes)
            room = (rows.high - rows.low)[:groups]
            high[:groups] -= np.minimum(room, margin)
            # Equal rates are multiples of 1 / gcd. Branching would take long to discover that.
            if whole and np.array_equal(high[:groups], rows.low[:groups]):
                steps = int(np.gcd.reduce(parity.sizes))
        low = rows.low.copy()
        sums = slice(len(low) - len(constraints.units) + constraints.count_rows, None)
        inward = np.clip((high - low)[sums] / 2, 0, margin)
        low[sums] += inward
        high[sums] -= inward
        self.add_variables("level", 0, steps or 1, whole=steps > 0)
        self.add_rows(low, high, chosen=rows.matrix, level=rows.level[:, None] / (steps or 1))

    @property
    def entries(self) -> int:
        return sum(block.nnz for blocks, _, _ in self._rows for block in blocks.values())

    def solve(self, *, seconds: float, nodes: int | None = None, gap: float = 0.0) -> Answer:
        """Solve within `seconds` in all, however many attempts that takes.

        An answer within a share `gap` of the bound counts as optimal. With ∞, any answer does.
        """
        deadline = Deadline(seconds)
        # HiGHS can "improve" an answer by 1e-6 through overstepping a row by as much, and then
        # fail its own check. With smaller gains that no longer counts as an improvement.
        for shrink in (1.0, 0.07, 0.003):
            with suppress(SolverFailed):
                return self._attempt(shrink, deadline.remaining, nodes, gap)
        return Answer(None, np.inf, finished=False)

    def _attempt(self, shrink: float, seconds: float, nodes: int | None, gap: float) -> Answer:
        lower, upper, gain, whole = np.hstack(list(self._columns.values()))
        found = solve_integer(
            -shrink * gain,
            [(self._assemble(blocks), low, high) for blocks, low, high in self._rows],
            lower=lower,
            upper=upper,
            whole=whole,
            seconds=seconds,
            nodes=nodes,
            gap=gap,
        )
        if found is None:
            return Answer(None, -np.inf, finished=True)
        if found.x is None:
            return Answer(None, np.inf, finished=False)
        ends = np.cumsum([fields.shape[1] for fields in self._columns.values()])
        values = dict(zip(self._columns, np.split(found.x, ends[:-1]), strict=True))
        return Answer(values, -found.bound / shrink, found.finished)

    def _assemble(self, blocks: dict[str, Any]) -> Any:
        height = next(iter(blocks.values())).shape[0]
        parts = [
            blocks[name] if name in blocks else sparse.csr_array((height, fields.shape[1]))
            for name, fields in self._columns.items()
        ]
        return sparse.hstack(parts, format="csr", dtype=np.float64)
