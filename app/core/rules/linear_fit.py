"""Criteria whose rates have fixed denominators: one linear program over the hulls' vertices.

Each group mixes its vertices. Each rate has a floor shared by all groups, and each group's rate
is that floor plus a slack between 0 and the tolerance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.core.rules.goal import Goal
from app.core.rules.hull import Region
from app.core.solver import Optimum, SolverFailed, solve_linear
from app.core.types import Bools, Floats, Ints

_TIE = 1e-11


@dataclass(frozen=True)
class _Program:
    """Minimize cost·x where matrix·x = totals and 0 <= x <= limits. x begins with the vertices."""

    cost: Floats
    matrix: "sparse.csc_array[np.float64]"
    totals: Floats
    limits: Floats
    vertices: Floats
    owners: Ints

    def solve(self, cost: Floats, low: Floats, high: Floats) -> Optimum | None:
        return solve_linear(
            cost,
            equal=(self.matrix, self.totals),
            bounds=np.column_stack((low, high)),
            method="highs-ds",
            tolerance=1e-10,
            presolve=False,
        )

    def can_move(self, solution: Floats, free: Bools) -> bool:
        """Whether a free variable outside the solution's basis might take a group elsewhere.

        Another vertex adds nothing to a group that mixes three, since those span the plane.
        """
        basic = (solution > _TIE) & (solution < self.limits - _TIE)
        mixed = np.bincount(self.owners, basic[: len(self.owners)])
        basic[: len(self.owners)] |= mixed[self.owners] >= 3
        return bool((free & ~basic).any())

    def points(self, solution: Floats) -> Floats:
        mix = np.maximum(solution[: len(self.owners)], 0)
        sums = [np.bincount(self.owners, mix * column) for column in self.vertices.T]
        return np.column_stack(sums) / np.bincount(self.owners, mix)[:, None]


def linear_optima(regions: Sequence[Region], goal: Goal) -> Iterator[Floats]:
    """Each group's point at an optimum, shape (G, 2); then at the ends of any tie for it."""
    program = _build(regions, goal)
    zeros = np.zeros(len(program.cost))
    best = program.solve(program.cost, zeros, program.limits)
    if best is None:
        raise SolverFailed("it found no rule, though selecting nobody is one.")
    yield program.points(best.x)

    # The optima are the solutions that move only variables whose reduced cost is zero.
    low = np.where(best.reduced_costs < -_TIE, program.limits, 0.0)
    high = np.where(best.reduced_costs > _TIE, 0.0, program.limits)
    if not program.can_move(best.x, low < high):
        return
    selection = zeros.copy()
    sizes = np.array([region.size for region in regions])
    selection[: len(program.owners)] = program.vertices[:, 0] / sizes[program.owners]
    for direction in (selection, -selection):
        if end := program.solve(direction, low, high):
            yield program.points(end.x)


def _build(regions: Sequence[Region], goal: Goal) -> _Program:
    groups, rates = len(regions), goal.criterion.rates
    outlines = [region.vertices for region in regions]
    vertices = np.concatenate(outlines)
    owners = np.repeat(np.arange(groups), [len(outline) for outline in outlines])
    counts = [region.counts(outline) for region, outline in zip(regions, outlines, strict=True)]

    # A vertex's column holds 1 in its group's row of the first block, then one rate per block.
    blocks = [np.ones(len(owners)), *(np.concatenate([rate(c) for c in counts]) for rate in rates)]
    rows = [owners + block * groups for block in range(len(blocks))]
    columns = [np.arange(len(owners))] * len(blocks)
    rate_rows = np.arange(len(rates) * groups)
    for variable in (rate_rows // groups, len(rates) + rate_rows):  # floors, then slacks
        blocks.append(np.full(len(rate_rows), -1.0))
        rows.append(groups + rate_rows)
        columns.append(len(owners) + variable)
    matrix = sparse.csc_array(
        (np.concatenate(blocks), (np.concatenate(rows), np.concatenate(columns)))
    )

    cost = np.zeros(matrix.shape[1])
    cost[: len(owners)] = goal.regret(*vertices.T) / _cost_scale(regions, goal)
    limits = np.full(len(cost), np.inf)
    limits[-len(rate_rows) :] = goal.tolerance
    totals = np.concatenate((np.ones(groups), np.zeros(len(rate_rows))))
    return _Program(cost, matrix, totals, limits, vertices, owners)


def _cost_scale(regions: Sequence[Region], goal: Goal) -> float:
    """About the better constant rule's cost, so that rare labels are not lost in tolerances."""
    nobody = (1 - goal.break_even) * sum(region.positives for region in regions)
    everybody = goal.break_even * sum(region.negatives for region in regions)
    return max(min(nobody, everybody), 1e-5 * sum(region.size for region in regions))
