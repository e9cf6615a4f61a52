"""The `set` family: the best set of whole people that meets the constraints exactly.

The continuous relaxation puts nearly every candidate clearly in or out. Those near its cut-off form
a small integer program, the core, which HiGHS solves. The other candidates' reduced gains bound
what a set loses by treating them differently, so the bound covers all sets (reduced-cost fixing).
"""

from dataclasses import replace

import numpy as np

from app.core.selection.optimizers.cutting_planes import solve_core
from app.core.selection.optimizers.eigenvalue_bound import bound_by_eigenvalue
from app.core.selection.optimizers.enumeration import (
    best_of_all,
    best_of_table,
    can_enumerate,
    proven,
)
from app.core.selection.optimizers.feasibility import feasible_point, nearest_set
from app.core.selection.optimizers.group_counts import best_by_counts
from app.core.selection.optimizers.headcounts import Headcounts, highest
from app.core.selection.optimizers.local_search import improve, tabu_search
from app.core.selection.optimizers.policy_gradient import STATIONARY, ascend
from app.core.selection.optimizers.problem import MOST_FOR_SOLVER, Problem
from app.core.selection.optimizers.relaxation import Relaxation, relax
from app.core.selection.optimizers.small_teams import TeamSearch, most_added
from app.core.selection.optimizers.solution import Solution, negligible
from app.core.selection.utilities import Additive
from app.core.selection.utilities.majorant import affine
from app.core.types import Bools, Ints, Progress, no_progress, stage

_FIRST_CORE = 100
_RESTARTS = 6
_MAX_TABU_STEPS = 300
# Where most pairs count, HiGHS starts far above a small gap, and takes minutes to get back to it.
_SMALL_GAP, _FEW_UNFIXED = 0.03, 16


def best_set(problem: Problem, progress: Progress = no_progress) -> tuple[Solution, Bools | None]:
    """The best set found, and whom equally good sets treat otherwise, if all were seen."""
    utility, constraints = problem.utility, problem.constraints
    if can_enumerate(utility, constraints) and (found := best_of_all(utility, constraints)):
        return found
    if (members := best_by_counts(problem)) is not None:
        return _without_idle(problem, proven(utility, members)), None
    feasible = feasible_point(constraints, whole=True) > 0.5
    if utility.listed_sets() is not None:
        return best_of_table(utility, constraints, feasible, problem.deadline)
    # A feasible set is a feasible lottery too, which spares the relaxation a search for one.
    problem.feasible = feasible.astype(np.float64)
    branches = _branches(problem)
    search = _Search(problem, feasible)
    bounds = [
        search.explore(branch, stage(progress, index / len(branches), (index + 1) / len(branches)))
        for index, branch in enumerate(branches)
    ]
    return _without_idle(problem, search.finish(max(bounds))), None


def _without_idle(problem: Problem, found: Solution) -> Solution:
    """The set with as few as the constraints allow of its members who add nothing to it."""
    utility, constraints, members = problem.utility, problem.constraints, found.p > 0
    idle = members & constraints.free & (utility.with_finite_gains().gradient(found.p)[1] == 0)
    if not idle.any() or utility.value(members & ~idle) < found.value:
        return found
    among = replace(
        constraints, include=np.flatnonzero(members & ~idle), exclude=np.flatnonzero(~members)
    )
    p = best_set(Problem(Additive(-1.0 * idle), among, problem.seed, problem.deadline))[0].p
    return found if utility.value(p > 0) < found.value else replace(found, p=p)


def _branches(problem: Problem) -> list[Problem]:
    """The problem split into smaller and larger sets than the relaxation's, if parity is tight.

    Tight parity may allow no set of nearly that size. Each branch then begins at the nearest size
    that is feasible, which makes its relaxation much tighter.
    """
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


def _is_small_knapsack(branch: Problem) -> bool:
    """Whether to solve the core before rounding, which would take as long and fix few people."""
    constraints = branch.constraints
    return (
        branch.utility.majorant_fit == "exact"
        and bool(constraints.sums)
        and not constraints.parity
        and constraints.count <= MOST_FOR_SOLVER
    )


def _sizes(branch: Problem) -> Ints:
    """From the smallest to the largest feasible set. It is empty if there is none."""
    headcounts = Headcounts(branch.constraints, whole=True, deadline=branch.deadline)
    smallest, largest = (headcounts.extreme_size(largest=end) for end in (False, True))
    if smallest is None or largest is None:
        return np.arange(0)
    return np.arange(int(smallest), int(largest) + 1)


class _Search:
    """The search through the branches, which keeps the best set that any of its steps has found."""

    def __init__(self, problem: Problem, feasible: Bools) -> None:
        self.problem, self.utility = problem, problem.utility
        self.p = feasible.astype(np.float64)
        self.trace = [self.utility.value(feasible)]
        # At a larger scale, rounding error in a bound could exceed what `_rounded_down` allows for.
        self._whole_values = self.utility.scale <= 1e6 and self.utility.has_whole_values()
        self._quadratic = self.utility.pair_matrix() is not None

    def keep_if_best(self, members: Bools | None) -> None:
        """Keep a feasible set if it is the best so far."""
        if members is not None and (value := self.utility.value(members)) > self.trace[-1]:
            self.p = members.astype(np.float64)
            self.trace.append(value)

    def explore(self, branch: Problem, progress: Progress) -> float:
        """Search one branch, and give a bound on its sets, which is ∞ without a majorant."""
        relaxation = branch.relaxation
        if relaxation is None:
            self._restart(branch)
            return np.inf
        if not (is_knapsack := _is_small_knapsack(branch)):
            self._round(branch, relaxation)
        progress(0.2)
        if branch.has_loose_majorant and self._gap(relaxation.bound) > 0:
            self._restart(branch)
            if self.utility.majorant_fit == "local" and (tighter := branch.relax(self.p)):
                relaxation = min(relaxation, tighter, key=lambda found: found.bound)
        progress(0.4)
        bound, size = relaxation.bound, _FIRST_CORE
        if self._quadratic and self._gap(bound) > 0 and len(sizes := _sizes(branch)):
            bound = min(bound, self._bound_by_size(branch, sizes))
            relaxation = self._tightened(relaxation, branch, sizes, bound)
            bound = min(bound, relaxation.bound)
            if self._is_not_worth_proving(branch, relaxation):
                return bound
        while self._gap(bound, relaxation) > 0 and not branch.deadline.stops():
            unfixed = self._count_unfixed(branch, relaxation)
            found, finished = self._solve_core(branch, relaxation, min(size, unfixed))
            bound = min(bound, found)
            unfixed = self._count_unfixed(branch, relaxation)
            unprovable = size > _FIRST_CORE and unfixed > MOST_FOR_SOLVER
            if not finished or unprovable or size >= unfixed:
                break
            size = min(6 * size, MOST_FOR_SOLVER)
            progress(0.7)
        if is_knapsack and self._gap(bound) > 0:
            self._round(branch, relaxation)
        return bound

    def finish(self, bound: float) -> Solution:
        """The best set, after a local search unless `bound` already proves it optimal."""
        problem, local_optimum, bound = self.problem, False, self._rounded_down(bound)
        if self._gap(bound) > 0:
            improved = improve(self.utility, problem.constraints, self.p > 0, problem.deadline)
            self.keep_if_best(improved.p > 0)
            local_optimum = improved.converged
        value = self.trace[-1]
        is_best = bound - value <= negligible(self.utility, value, STATIONARY)
        trace = [value for value in self.trace if np.isfinite(value)]
        converged = is_best or (local_optimum and not problem.deadline.cut_short)
        return Solution(self.p, value, converged, trace, bound)

    def _round(self, branch: Problem, relaxation: Relaxation) -> None:
        self.keep_if_best(
            nearest_set(branch.constraints, relaxation.p, relaxation.reduced, branch.deadline)
        )

    def _model_value(self, relaxation: Relaxation | None) -> float:
        """The best set's value in the integer program, which ignores uncertainty in outcomes."""
        if relaxation and len(relaxation.majorant.weights):
            return relaxation.majorant.gradient(self.p)[0]
        return self.trace[-1]

    def _gap(self, bound: float, relaxation: Relaxation | None = None) -> float:
        return (
            self._rounded_down(bound)
            - self._model_value(relaxation)
            - negligible(self.utility, bound)
        )

    def _rounded_down(self, bound: float) -> float:
        """The bound, rounded down if every set is worth a whole number."""
        if not self._whole_values or not np.isfinite(bound):
            return bound
        return min(bound, float(np.floor(bound + 1e-6 + 1e-11 * abs(bound))))

    def _count_unfixed(self, branch: Problem, relaxation: Relaxation) -> int:
        """How many candidates a better set could treat otherwise than the relaxation does."""
        gap = relaxation.bound - self._model_value(relaxation)
        return max(int((branch.constraints.free & (np.abs(relaxation.reduced) <= gap)).sum()), 1)

    def _solve_core(self, branch: Problem, relaxation: Relaxation, size: int) -> tuple[float, bool]:
        """Solve a core of `size`. Gives a bound on the branch, and whether HiGHS finished."""
        free = np.flatnonzero(branch.constraints.free)
        margins = np.abs(relaxation.reduced[free])
        inside = np.sort(highest(-margins, size))
        result = solve_core(
            self.utility, branch.constraints, relaxation, free[inside], branch.deadline, whole=True
        )
        for point in result.points:
            self.keep_if_best(point > 0.5)
        outside = relaxation.bound - np.delete(margins, inside).min(initial=np.inf)
        return max(result.bound, float(outside)), result.finished

    def _bound_by_size(self, branch: Problem, sizes: Ints) -> float:
        """A bound on sets from the fact that each member of a small set has few partners.

        It does not hold for lotteries, whose size is limited only on average.
        """
        utility, constraints, deadline = self.utility, branch.constraints, branch.deadline
        smallest, largest = int(sizes[0]), int(sizes[-1])
        search = TeamSearch(utility, constraints, smallest, largest, self.p > 0)
        proved = search.prove(deadline)
        self.keep_if_best(search.best)
        nobody = utility.value(np.zeros(utility.size, dtype=np.bool_))
        shares = affine(nobody, most_added(utility, largest))
        return min(proved, relax(shares, constraints, branch.feasible, deadline).bound)

    def _tightened(
        self, relaxation: Relaxation, branch: Problem, sizes: Ints, bound: float
    ) -> Relaxation:
        """`relaxation` with the eigenvalue bound and its reduced gains, if that beats `bound`."""
        if self._gap(bound) <= 0:
            return relaxation
        found = bound_by_eigenvalue(
            self.utility, branch.constraints, sizes, self.p, branch.deadline
        )
        if found is None or found[0] >= bound:
            return relaxation
        return replace(relaxation, bound=found[0], reduced=found[1])

    def _is_not_worth_proving(self, branch: Problem, relaxation: Relaxation) -> bool:
        pairs, value = self.utility.pair_matrix(), self.trace[-1]
        return (
            pairs is not None
            and pairs.nnz > self.utility.size**2 / 2
            and relaxation.bound - value < _SMALL_GAP * abs(value)
            and self._count_unfixed(branch, relaxation) > _FEW_UNFIXED
        )

    def _restart(self, branch: Problem) -> None:
        """Round and improve local optima of F, for when the majorant is loose or missing."""
        rng, seen = np.random.default_rng(branch.seed), set[bytes]()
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
            improved = improve(utility, constraints, rounded, deadline).p > 0
            if improved.tobytes() in seen:
                continue
            seen.add(improved.tobytes())
            if self._quadratic and constraints.count <= MOST_FOR_SOLVER:
                steps = min(2 * constraints.count, _MAX_TABU_STEPS)
                improved = tabu_search(utility, constraints, improved, steps, deadline)
            self.keep_if_best(improved)
