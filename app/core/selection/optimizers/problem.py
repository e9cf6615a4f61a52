"""A utility under constraints, with the work that every family's search shares."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.cutting_planes import solve_core
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.enumeration import can_enumerate
from app.core.selection.optimizers.feasibility import feasible_point
from app.core.selection.optimizers.mixtures import mixture_bound
from app.core.selection.optimizers.projection import Polytope
from app.core.selection.optimizers.relaxation import Relaxation, relax
from app.core.selection.utilities import Utility
from app.core.types import Floats

MOST_FOR_SOLVER = 3000


@dataclass
class Problem:
    """What to maximize and under which constraints. `seed` fixes the random starts."""

    utility: Utility
    constraints: Constraints
    seed: int = 0
    deadline: Deadline = field(default_factory=Deadline)

    @cached_property
    def feasible(self) -> Floats:
        """Some feasible lottery. Raises Infeasible where there is none."""
        return feasible_point(self.constraints, whole=False)

    @cached_property
    def polytope(self) -> Polytope:
        return Polytope(self.constraints)

    @cached_property
    def relaxation(self) -> Relaxation | None:
        """The maximum of the utility's majorant, or None for a utility that has none."""
        return self.relax()

    @property
    def has_loose_majorant(self) -> bool:
        return self.utility.majorant_fit in ("loose", "local")

    def relax(self, near: Floats | None = None) -> Relaxation | None:
        """Maximize the majorant that is tightest at `near`. None if the utility has none."""
        concave = self.utility.majorant(near)
        return relax(concave, self.constraints, self.feasible, self.deadline) if concave else None

    def nearest(self, p: Floats) -> Floats:
        """The feasible lottery nearest to p."""
        projected = self.polytope.project(self.polytope.lift(p), self.polytope.metric)
        return projected[0][: len(p)] if projected else self.feasible

    def first_guess(self) -> Floats:
        """A lottery to start from: the majorant's maximum, or else the nearest to p = 1/2."""
        if self.relaxation:
            return self.relaxation.p
        return self.nearest(np.full(self.constraints.count, 0.5))

    def lottery_bound(self, near: Floats) -> float:
        """A bound on every policy that meets the constraints in expectation, or ∞ if none is known.

        `near` is the best policy known. Any gives a valid bound, and a good one a tight bound.
        """
        if self.utility.majorant_fit == "local" and (tighter := self.relax(near)):
            return min(self._lottery_bound, tighter.bound)
        return self._lottery_bound

    @cached_property
    def _lottery_bound(self) -> float:
        utility, constraints, relaxation = self.utility, self.constraints, self.relaxation
        bound = relaxation.bound if relaxation else np.inf
        if can_enumerate(utility, constraints) or utility.listed_sets() is not None:
            return min(bound, mixture_bound(utility, constraints, self.deadline))
        free = np.flatnonzero(constraints.free)
        if relaxation and self.has_loose_majorant and 0 < len(free) <= MOST_FOR_SOLVER:
            cut = solve_core(utility, constraints, relaxation, free, self.deadline, whole=False)
            return min(bound, cut.bound) if cut.finished else bound
        return bound
