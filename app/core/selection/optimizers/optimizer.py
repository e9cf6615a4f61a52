"""The way in: the best policy of each family for one problem, checked before it is returned."""

from dataclasses import replace
from typing import Literal

import numpy as np

from app.core.errors import Infeasible, VerificationFailed
from app.core.selection.optimizers.best_lottery import as_softmax, best_lottery
from app.core.selection.optimizers.best_set import best_set
from app.core.selection.optimizers.local_search import tied_move
from app.core.selection.optimizers.problem import Problem
from app.core.selection.optimizers.solution import Solution, negligible
from app.core.selection.optimizers.threshold import best_threshold
from app.core.types import Bools, Floats, Ints, Progress, no_progress

Family = Literal["set", "linear", "softmax", "threshold"]

# A set is far worse than a lottery where it loses this share of the lottery's worth.
_FAR = 0.01


class Optimizer:
    """Families build on each other's answers, so one of these serves all four."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._set: tuple[Solution, Bools | None] | None = None

    def optimize(
        self, family: Family, features: Floats | None = None, progress: Progress = no_progress
    ) -> Solution:
        """Raises Infeasible where the constraints cannot hold. `threshold` needs `features`."""
        problem = self.problem
        if family == "set":
            return self._checked(self._best_set(progress)[0], whole=True)
        _ = problem.feasible
        if features is not None:
            relaxed = problem.relaxation
            guide = relaxed.p if relaxed else self.optimize("linear").p
            found = best_threshold(problem, features, guide, progress)
            return self._checked(replace(found, bound=problem.lottery_bound(found.p)), whole=False)
        found = best_lottery(problem, self._set_if_any, progress, natural=family == "softmax")
        found = as_softmax(problem, found) if family == "softmax" else found
        return self._checked(found, whole=False)

    def tied(self, family: Family, solution: Solution) -> Ints:
        """Candidates between whom a tie decided: a policy as good treats them otherwise."""
        problem = self.problem
        p = np.where(solution.p < 1e-20, 0.0, solution.p)
        if family == "threshold":
            return np.empty(0, dtype=np.intp)
        if family == "set" and (rival := self._best_set()[1]) is not None:
            return np.flatnonzero(rival != (p > 0))
        moved = tied_move(problem.utility, problem.constraints, p > 0 if family == "set" else p)
        return self._sharing(p) if moved is None else np.flatnonzero(moved != p)

    def far_better_lottery(self, found: Solution) -> float | None:
        """What a lottery is worth, where parity among whole people leaves the set far below it."""
        problem = self.problem
        parity, utility = problem.constraints.parity, problem.utility
        if not parity or parity.fits_any_rate:
            return None
        lottery = self.optimize("linear").value
        nobody = utility.value(np.zeros(utility.size, dtype=np.bool_))
        far = _FAR * min(abs(lottery), abs(lottery - nobody)) + negligible(utility, lottery)
        if lottery - found.value <= far:
            return None
        # A budget alone can also favor a lottery, and then parity is not to blame.
        without = Optimizer(replace(problem, constraints=problem.constraints.without("parity")))
        return lottery if without.optimize("set").value - found.value > far else None

    def _sharing(self, p: Floats) -> Ints:
        """Those of one class who split a place in equal parts, and so leave it to the draw."""
        split = np.flatnonzero((p > 0) & (p < 1))
        keys = np.c_[self.problem.constraints.classes[split], p[split].round(12)]
        _, kind, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
        return split[counts[kind] > 1]

    def _best_set(self, progress: Progress = no_progress) -> tuple[Solution, Bools | None]:
        self._set = self._set or best_set(self.problem, progress)
        return self._set

    def _set_if_any(self) -> Solution | None:
        try:
            return self._best_set()[0]
        except Infeasible:
            return None

    def _checked(self, solution: Solution, *, whole: bool) -> Solution:
        utility = self.problem.utility
        self.problem.constraints.verify(solution.p > 0.5 if whole else solution.p)
        # A lottery may overstep a constraint by a relative 1e-9, and gain about as much.
        allowance = negligible(utility, solution.value, 1e-6) + 1e-8 * abs(solution.value)
        if solution.value > solution.bound + allowance:
            raise VerificationFailed(
                f"The policy found is worth {solution.value:.12g}, which is above the bound "
                f"{solution.bound:.12g} that was proved for it."
            )
        return replace(solution, bound=max(solution.bound, solution.value))
