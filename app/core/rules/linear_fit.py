"""Criteria whose rates have fixed denominators: one linear program over the hulls' vertices.

Each group mixes its vertices. Each rate has a floor shared by all groups, and each group's rate
is that floor plus a slack between 0 and the tolerance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from app.core.rules.goal import Goal
from app.core.rules.hull import Region
from app.core.rules.ties import SOLVER_TOLERANCE, fixed_lot
from app.core.solver import SolverFailed, solve_linear
from app.core.types import Floats, Ints

_DUST = 1e-11


@dataclass(frozen=True)
class _Program:
    """The x with matrix·x = totals and low <= x <= high. It begins with the vertices' weights."""

    matrix: "sparse.csc_array[np.float64]"
    totals: Floats
    low: Floats
    high: Floats
    vertices: Floats
    owners: Ints

    def minimize(self, costs: Floats) -> tuple[Floats, "_Program"]:
        """A solution of least cost, given each vertex's, and the program of all such solutions.

        They are those that move only variables whose reduced cost is zero.
        """
        x, reduced = np.zeros((2, len(self.high)))
        used = np.flatnonzero(self.high)
        found = solve_linear(
            np.append(costs, x[len(costs) :])[used],
            equal=(self.matrix[:, used], self.totals),
            bounds=np.column_stack((self.low, self.high))[used],
            method="highs-ds",
            tolerance=SOLVER_TOLERANCE,
            presolve=False,
        )
        if found is None:
            raise SolverFailed("it found no rule, though there is one.")
        x[used], reduced[used] = found.x, found.reduced_costs
        fixed = np.abs(reduced) > SOLVER_TOLERANCE
        return x, replace(
            self, low=np.where(fixed, x, self.low), high=np.where(fixed, x, self.high)
        )

    def can_move(self, solution: Floats) -> bool:
        """Whether a free variable outside the solution's basis might take a group elsewhere.

        Another vertex adds nothing to a group that mixes three, since those span the plane.
        """
        basic = (solution > _DUST) & (solution < self.high - _DUST)
        mixed = np.bincount(self.owners, basic[: len(self.owners)])
        basic[: len(self.owners)] |= mixed[self.owners] >= 3
        return bool(((self.low < self.high) & ~basic).any())

    def points(self, solution: Floats) -> Floats:
        mix = np.maximum(solution[: len(self.owners)], 0)
        sums = [np.bincount(self.owners, mix * column) for column in self.vertices.T]
        return np.column_stack(sums) / np.bincount(self.owners, mix)[:, None]


def linear_optima(regions: Sequence[Region], goal: Goal) -> Iterator[Floats]:
    """Each group's point at the optimum, shape (G, 2), or at the two ends of a tie (ties.py)."""
    program = _build(regions, goal)
    vertices, owners = program.vertices, program.owners
    best, optima = program.minimize(goal.regret(*vertices.T) / _cost_scale(regions, goal))
    if not optima.can_move(best):
        yield program.points(best)
        return
    sizes = np.array([region.size for region in regions])
    good = goal.good_sign * vertices[:, 0] / sizes.sum()
    lot = fixed_lot(2 * len(regions)).reshape(-1, 2) / sizes[:, None]
    for direction in (-good, good):
        end, tied = optima.minimize(direction)
        if tied.can_move(end):
            end, _ = tied.minimize((vertices * lot[owners]).sum(axis=1))
        yield program.points(end)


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

    limits = np.full(matrix.shape[1], np.inf)
    limits[-len(rate_rows) :] = goal.tolerance
    totals = np.concatenate((np.ones(groups), np.zeros(len(rate_rows))))
    return _Program(matrix, totals, np.zeros(len(limits)), limits, vertices, owners)


def _cost_scale(regions: Sequence[Region], goal: Goal) -> float:
    """About the better constant rule's cost, so that rare labels are not lost in tolerances."""
    nobody = (1 - goal.break_even) * sum(region.positives for region in regions)
    everybody = goal.break_even * sum(region.negatives for region in regions)
    return max(min(nobody, everybody), 1e-5 * sum(region.size for region in regions))
