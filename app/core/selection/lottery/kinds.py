"""People who are alike in every constraint are one kind, and a panel is a count for each kind."""

from typing import NamedTuple

import numpy as np

from app.core.selection.constraints import Constraints, Rows
from app.core.selection.limits import split_by_columns
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.highs import SAFE_MARGIN, Program
from app.core.types import Floats, Ints


class Found(NamedTuple):
    """A valid `panel` or None, and a `bound` on the gain of every valid panel."""

    panel: Floats | None
    bound: float


class Kinds:
    """Candidate i is of kind `codes[i]`. Kind k has `sizes[k]` people.

    A panel takes from `lower[k]` to `upper[k]` of them, and `rows` are the constraints on panels.
    """

    def __init__(self, constraints: Constraints) -> None:
        self.constraints = constraints
        named = (constraints.lower + constraints.upper).astype(np.intp)
        sums = constraints.totals.matrix[constraints.count_rows :]
        self.codes: Ints = split_by_columns(3 * constraints.classes + named, sums)
        self.sizes = np.bincount(self.codes)
        order, starts = np.argsort(self.codes, kind="stable"), np.cumsum(self.sizes) - self.sizes
        self._place = np.empty(constraints.count, dtype=np.intp)
        self._place[order] = np.arange(constraints.count) - np.repeat(starts, self.sizes)
        self.lower = np.bincount(self.codes, constraints.lower)
        self.upper = np.bincount(self.codes, constraints.upper)
        rows = constraints.rows
        matrix, low, high = rows.matrix[:, order[starts]], rows.low.copy(), rows.high.copy()
        first = len(low) - len(constraints.units)
        counts = slice(first, first + constraints.count_rows)
        low[counts], high[counts] = np.ceil(low[counts] - 1e-12), np.floor(high[counts] + 1e-12)
        self.rows = Rows(matrix, rows.level, low, high)

    def find(
        self,
        gains: Floats,
        deadline: Deadline,
        *,
        gap: float = 0.0,
        nodes: int | None = None,
        within: tuple[Floats, Floats] | None = None,
    ) -> Found:
        """The valid panel of highest gains · panel, with `gap` and `nodes` as in `Program.solve`.

        `within` gives narrower bounds on the counts, followed by bounds on the rows.
        """
        count, bound = len(self.sizes), np.inf
        low, high = within or (np.r_[self.lower, self.rows.low], np.r_[self.upper, self.rows.high])
        # The solver's time goes mostly with the number of variables, also those that must be 0.
        used = np.flatnonzero(high[:count] > 0)
        rows = Rows(self.rows.matrix[:, used], self.rows.level, low[count:], high[count:])
        for margin in (0.0, SAFE_MARGIN):
            program = Program()
            program.add_variables("chosen", low[used], high[used], gain=gains[used], whole=True)
            program.add_constraints(self.constraints, rows, whole=True, margin=margin)
            answer = program.solve(seconds=deadline.remaining, nodes=nodes, gap=gap)
            bound = bound if margin else answer.bound
            if answer.values is None:
                break
            panel = np.zeros(count)
            panel[used] = answer.values["chosen"]
            if not self.constraints.violations(self._place < panel[self.codes]):
                return Found(panel, bound)
        return Found(None, bound)
