"""The valid set with the highest total, for many lists of gains under the same constraints."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from app.core.errors import VerificationFailed
from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.highs import SAFE_MARGIN, Program
from app.core.solver import solve_linear
from app.core.types import Bools, Floats

# So many of the people nearest to the line are left to the integer program at first.
_CORE = 20
# Among so few candidates, trying every set is quicker than one call of the solver.
_MOST_ENUMERATED = 16


def size_bounds(constraints: Constraints) -> tuple[float, float]:
    """The fewest and the most people that the limits on size allow."""
    sizes = [limit for limit in constraints.counts if limit.name == "size"]
    least, most = max(each.low for each in sizes), min(each.high for each in sizes)
    return float(np.ceil(least)), float(np.floor(most))


def highest_gains(constraints: Constraints, gains: Floats) -> Bools:
    """The best set if only its size and the people who are named mattered."""
    gains = np.where(constraints.free, gains, np.where(constraints.lower == 1, np.inf, -np.inf))
    count = int(np.clip(np.count_nonzero(gains > 0), *size_bounds(constraints)))
    members = np.zeros(len(gains), dtype=np.bool_)
    members[np.argsort(-gains)[:count]] = True
    return members


class BestSets:
    """Some set must meet the constraints, which must bound the size.

    `searches` counts the lists of gains so far that have needed an integer program.
    """

    def __init__(self, constraints: Constraints, deadline: Deadline) -> None:
        self._constraints, self._deadline = constraints, deadline
        self.searches = 0
        self._rows = rows = constraints.rows
        matrix = sparse.hstack([rows.matrix, sparse.csr_array(rows.level[:, None])])
        self._at_most = sparse.vstack([matrix, -matrix], format="csc"), np.r_[rows.high, -rows.low]
        self._bounds = np.c_[np.r_[constraints.lower, 0], np.r_[constraints.upper, 1]]

    def find(self, gains: Floats) -> Bools | None:
        """None if time ran out. Each step solves a relaxation, and ends if its answer is valid."""
        if self._is_valid(highest := highest_gains(self._constraints, gains)):
            return highest
        if len(gains) <= _MOST_ENUMERATED:
            return np.asarray(self._valid_sets[(self._valid_sets @ gains).argmax()] > 0)
        relaxed = solve_linear(
            -np.r_[gains, 0], at_most=self._at_most, bounds=self._bounds, presolve=False
        )
        if relaxed is None:
            raise VerificationFailed("The solver found no set, though one meets the constraints.")
        shares = relaxed.x[:-1]
        rounded = shares > 0.5
        if np.abs(shares - rounded).max() < 1e-9 and self._is_valid(rounded):
            return rounded
        self.searches += 1
        # A set that treats someone otherwise than the relaxation does loses at least this much.
        losses = np.where(self._constraints.free, np.abs(relaxed.reduced_costs[:-1]), np.inf)
        losses[np.abs(shares - rounded) >= 1e-9] = 0
        reach = np.sort(losses)[: _CORE + int((losses == 0).sum()) + 1][-1]
        while not self._deadline.stops():
            is_open = (losses <= reach) & self._constraints.free
            found = self._search(gains, rounded, is_open)
            gap = np.inf if found is None else -relaxed.cost - gains @ found
            if not (losses[~is_open] < gap).any() and not self._deadline.stops():
                if found is None:
                    raise VerificationFailed("The solver could not find the best valid set.")
                return found
            reach = gap
        return None

    @cached_property
    def _valid_sets(self) -> Floats:
        count = self._constraints.count
        sets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(np.bool_)
        return sets[self._constraints.allows_sets(sets)].astype(np.float64)

    def _is_valid(self, members: Bools) -> bool:
        return bool(self._constraints.allows_sets(members[None])[0])

    def _search(self, gains: Floats, start: Bools, is_open: Bools) -> Bools | None:
        """The best valid set that differs from `start` only among those who are open."""
        used, rows = np.flatnonzero(is_open), self._rows
        # The others who are in the set count as one more person, who is always selected.
        settled = sparse.csr_array(rows.loads((start & ~is_open).astype(np.float64))[:, None])
        rows = replace(rows, matrix=sparse.hstack([rows.matrix[:, used], settled], format="csr"))
        lower, members = np.r_[np.zeros(len(used)), 1], start.copy()
        for margin in (0.0, SAFE_MARGIN):
            program = Program()
            program.add_variables("chosen", lower, 1, gain=np.r_[gains[used], 0], whole=True)
            program.add_constraints(self._constraints, rows, whole=True, margin=margin)
            if (values := program.solve(seconds=self._deadline.remaining).values) is None:
                break
            members[used] = values["chosen"][:-1] > 0.5
            if self._is_valid(members):
                return members
        return None
