"""The optimizers' entry point: the best policy of each family, checked before it is returned."""

from dataclasses import replace
from typing import Literal

import numpy as np

from app.core.errors import Infeasible, VerificationFailed
from app.core.selection.optimizers.best_lottery import as_softmax, best_lottery
from app.core.selection.optimizers.best_set import best_set
from app.core.selection.optimizers.local_search import tied_move
from app.core.selection.optimizers.problem import Problem
from app.core.selection.optimizers.solution import Solution, negligible
from app.core.selection.optimizers.threshold import NoRuleFound, best_threshold
from app.core.selection.optimizers.ties import settle_by_lot
from app.core.types import Bools, Floats, Ints, Progress, no_progress

Family = Literal["set", "linear", "softmax", "threshold"]

# A set is far worse than a lottery where it loses this share of the lottery's worth.
_LARGE_LOSS = 0.01


def _best_lottery(problem: Problem) -> Solution:
    return best_lottery(problem, lambda: None, no_progress, natural=False)


class Optimizer:
    """Solves one problem in any family. Reuse it, because the families share work.

    Ties go to the earlier candidate, so the candidates must stand in the order of a lot.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._set: tuple[Solution, Bools | None] | None = None
        self._tied: dict[Family, Bools] = {}

    def optimize(
        self, family: Family, features: Floats | None = None, progress: Progress = no_progress
    ) -> Solution:
        """The best policy found in `family`. Raises Infeasible if the constraints cannot hold.

        `features`, of shape (N, d), is for the `threshold` family and for no other.
        """
        problem = self.problem
        if family == "set":
            found, self._tied[family] = settle_by_lot(
                problem, self._best_set(progress)[0], lambda lot: best_set(lot)[0], whole=True
            )
            return self._checked(found, whole=True)
        _ = problem.feasible
        if features is not None:
            relaxed = problem.relaxation
            target = relaxed.p if relaxed else self.optimize("linear").p
            found = best_threshold(problem, features, target, progress)
            return self._checked(replace(found, bound=problem.lottery_bound(found.p)), whole=False)
        found = best_lottery(problem, self._set_if_any, progress, natural=family == "softmax")
        found, self._tied[family] = settle_by_lot(problem, found, _best_lottery, whole=False)
        found = as_softmax(problem, found) if family == "softmax" else found
        return self._checked(found, whole=False)

    def nearest_miss(self, features: Floats) -> Floats | None:
        """The chances under the nearest threshold rule, or None if one meets the constraints."""
        try:
            self.optimize("threshold", features)
        except NoRuleFound as error:
            return error.nearest
        return None

    def tied(self, family: Family, solution: Solution) -> Ints:
        """The candidates among whom the lot decided. Empty if no tie is found."""
        problem = self.problem
        p = np.where(solution.p < 1e-20, 0.0, solution.p)
        if family == "threshold":
            return np.empty(0, dtype=np.intp)
        tied = self._tied[family].copy()
        if family == "set" and (proven := self._best_set()[1]) is not None:
            return np.flatnonzero(tied | proven)
        moved = tied_move(problem.utility, problem.constraints, p > 0 if family == "set" else p)
        tied[self._equal_shares(p) if moved is None else moved != p] = True
        return np.flatnonzero(tied)

    def far_better_lottery(self, found: Solution) -> float | None:
        """The best lottery's value, if parity makes the set `found` far worse, or else None."""
        problem = self.problem
        parity, utility = problem.constraints.parity, problem.utility
        if not parity or parity.fits_any_rate:
            return None
        lottery = self.optimize("linear").value
        nobody = utility.value(np.zeros(utility.size, dtype=np.bool_))
        far = _LARGE_LOSS * min(abs(lottery), abs(lottery - nobody)) + negligible(utility, lottery)
        if lottery - found.value <= far:
            return None
        # A budget alone can also favor a lottery, and then parity is not to blame.
        without = Optimizer(replace(problem, constraints=problem.constraints.without("parity")))
        return lottery if without.optimize("set").value - found.value > far else None

    def _equal_shares(self, p: Floats) -> Ints:
        """Candidates of one class who have the same fractional chance, so a draw decides."""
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
