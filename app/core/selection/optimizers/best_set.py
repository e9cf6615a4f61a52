"""The `set` family: the best set of whole people that meets the constraints exactly.

The relaxation settles nearly everyone. Those near its cut-off form a core for HiGHS. The others'
reduced gains say how much any set that overrules them must lose, which keeps the proof small.
"""

from dataclasses import replace

import numpy as np

from app.core.selection.optimizers.cutting_planes import solve_core
from app.core.selection.optimizers.enumeration import best_of_all, best_of_table, can_enumerate
from app.core.selection.optimizers.feasibility import (
    Headcounts,
    feasible_point,
    highest,
    nearest_set,
)
from app.core.selection.optimizers.local_search import improve, wander
from app.core.selection.optimizers.policy_gradient import STATIONARY, ascend
from app.core.selection.optimizers.problem import MOST_FOR_SOLVER, Problem
from app.core.selection.optimizers.relaxation import Relaxation, relax
from app.core.selection.optimizers.small_teams import TeamSearch, most_added
from app.core.selection.optimizers.solution import Solution, negligible
from app.core.selection.utilities.majorant import affine
from app.core.types import Bools, Progress, no_progress, stage

_FIRST_CORE = 100
_RESTARTS = 6
_MOST_WANDERING = 300


def best_set(problem: Problem, progress: Progress = no_progress) -> tuple[Solution, Bools | None]:
    """The best set found, and another of equal worth where the search happened to prove one."""
    utility, constraints = problem.utility, problem.constraints
    if can_enumerate(utility, constraints) and (found := best_of_all(utility, constraints)):
        return found
    feasible = feasible_point(constraints, whole=True) > 0.5
    if utility.listed_sets() is not None:
        return best_of_table(utility, constraints, feasible, problem.deadline)
    branches = _branches(problem)
    search = _Search(problem, feasible)
    bounds = [
        search.explore(branch, stage(progress, index / len(branches), (index + 1) / len(branches)))
        for index, branch in enumerate(branches)
    ]
    return search.finish(max(bounds)), None


def _branches(problem: Problem) -> list[Problem]:
    """Split where parity leaves no set near the relaxation's size: sets are smaller, or larger."""
    constraints, relaxation = problem.constraints, problem.relaxation
    parity = constraints.parity
    if not parity or not relaxation or parity.fits_any_rate:
        return [problem]
    size = np.floor(relaxation.p.sum() + 1e-6)
    branches = []
    for low, high in ((0.0, size), (size + 1, float(constraints.count))):
        side = Headcounts(constraints.with_size(low, high), whole=True, deadline=problem.deadline)
        end = side.extreme_size(largest=low == 0) if low <= high else None
        if end is not None:
            narrowed = constraints.with_size(*((low, end) if low == 0 else (end, high)))
            branches.append(replace(problem, constraints=narrowed))
    return branches or [problem]


class _Search:
    """Keeps the best set that any step has offered."""

    def __init__(self, problem: Problem, feasible: Bools) -> None:
        self.problem, self.utility = problem, problem.utility
        self.p = feasible.astype(np.float64)
        self.trace = [self.utility.value(feasible)]
        # At a larger scale, rounding error in a bound could exceed what `_attainable` allows for.
        self._whole_values = self.utility.scale <= 1e6 and self.utility.has_whole_values()
        self._quadratic = self.utility.pair_matrix() is not None

    def offer(self, members: Bools | None) -> None:
        if members is not None and (value := self.utility.value(members)) > self.trace[-1]:
            self.p = members.astype(np.float64)
            self.trace.append(value)

    def explore(self, branch: Problem, progress: Progress) -> float:
        """Search one branch, and give a bound on its sets, which is ∞ without a majorant."""
        relaxation = branch.relaxation
        if relaxation is None:
            self._restart(branch)
            return np.inf
        self.offer(
            nearest_set(branch.constraints, relaxation.p, relaxation.reduced, branch.deadline)
        )
        progress(0.2)
        if branch.has_loose_majorant and self._gap(relaxation.bound) > 0:
            self._restart(branch)
            tighter = branch.relax(self.p) or relaxation
            relaxation = min(relaxation, tighter, key=lambda found: found.bound)
        progress(0.4)
        bound, size = relaxation.bound, _FIRST_CORE
        if self._quadratic and self._gap(bound) > 0:
            bound = min(bound, self._bound_by_size(branch))
        while self._gap(bound, relaxation) > 0 and not branch.deadline.stops():
            in_doubt = self._in_doubt(branch, relaxation)
            found, finished = self._solve_core(branch, relaxation, min(size, in_doubt))
            bound = min(bound, found)
            in_doubt = self._in_doubt(branch, relaxation)
            unprovable = size > _FIRST_CORE and in_doubt > MOST_FOR_SOLVER
            if not finished or unprovable or size >= in_doubt:
                break
            size = min(6 * size, MOST_FOR_SOLVER)
            progress(0.7)
        return bound

    def finish(self, bound: float) -> Solution:
        problem, settled, bound = self.problem, False, self._attainable(bound)
        if self._gap(bound) > 0:
            polished = improve(self.utility, problem.constraints, self.p > 0, problem.deadline)
            self.offer(polished.p > 0)
            settled = polished.converged
        value = self.trace[-1]
        proven = bound - value <= negligible(self.utility, value, STATIONARY)
        trace = [value for value in self.trace if np.isfinite(value)]
        converged = proven or (settled and not problem.deadline.cut_short)
        return Solution(self.p, value, converged, trace, bound)

    def _worth(self, relaxation: Relaxation | None) -> float:
        """The best set's value as the solver sees it, which is without outcomes' uncertainty."""
        if relaxation and len(relaxation.majorant.weights):
            return relaxation.majorant.gradient(self.p)[0]
        return self.trace[-1]

    def _gap(self, bound: float, relaxation: Relaxation | None = None) -> float:
        return self._attainable(bound) - self._worth(relaxation) - negligible(self.utility, bound)

    def _attainable(self, bound: float) -> float:
        """Where every set is worth a whole number, so is the best."""
        if not self._whole_values or not np.isfinite(bound):
            return bound
        return min(bound, float(np.floor(bound + 1e-6 + 1e-11 * abs(bound))))

    def _in_doubt(self, branch: Problem, relaxation: Relaxation) -> int:
        """How many candidates a better set could treat otherwise than the relaxation does."""
        gap = relaxation.bound - self._worth(relaxation)
        return max(int((branch.constraints.free & (np.abs(relaxation.reduced) <= gap)).sum()), 1)

    def _solve_core(self, branch: Problem, relaxation: Relaxation, size: int) -> tuple[float, bool]:
        free = np.flatnonzero(branch.constraints.free)
        margins = np.abs(relaxation.reduced[free])
        inside = np.sort(highest(-margins, size))
        result = solve_core(
            self.utility, branch.constraints, relaxation, free[inside], branch.deadline, whole=True
        )
        for point in result.points:
            self.offer(point > 0.5)
        outside = relaxation.bound - np.delete(margins, inside).min(initial=np.inf)
        return max(result.bound, float(outside)), result.finished

    def _bound_by_size(self, branch: Problem) -> float:
        """Use that each member of a small set has few partners. No such bound holds a lottery."""
        utility, constraints, deadline = self.utility, branch.constraints, branch.deadline
        headcounts = Headcounts(constraints, whole=True, deadline=deadline)
        smallest, largest = (headcounts.extreme_size(largest=end) for end in (False, True))
        if smallest is None or largest is None:
            return np.inf
        search = TeamSearch(utility, constraints, int(smallest), int(largest), self.p > 0)
        proved = search.prove(deadline)
        self.offer(search.best)
        nobody = utility.value(np.zeros(utility.size, dtype=np.bool_))
        shares = affine(nobody, most_added(utility, int(largest)))
        return min(proved, relax(shares, constraints, branch.feasible, deadline).bound)

    def _restart(self, branch: Problem) -> None:
        """Round and improve local optima of F, for when the majorant is loose or missing."""
        rng = np.random.default_rng(branch.seed)
        utility, constraints, deadline = self.utility, branch.constraints, branch.deadline
        for attempt in range(_RESTARTS if constraints.count <= MOST_FOR_SOLVER else 1):
            if deadline.stops():
                return
            start = (
                branch.nearest(rng.random(constraints.count)) if attempt else branch.first_guess()
            )
            p = ascend(utility, branch.polytope, start, deadline, natural=False).p
            merit = p + utility.gradient(p)[1] / utility.scale
            if (rounded := nearest_set(constraints, p, merit, deadline)) is None:
                continue
            polished = improve(utility, constraints, rounded, deadline).p > 0
            if self._quadratic and constraints.count <= MOST_FOR_SOLVER:
                steps = min(2 * constraints.count, _MOST_WANDERING)
                polished = wander(utility, constraints, polished, steps, deadline)
            self.offer(polished)
