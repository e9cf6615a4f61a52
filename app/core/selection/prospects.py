"""What decided one candidate's case, and which of their own values would have been enough."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.optimizers.solution import Solution, negligible
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats

_STEPS_IN_RANGE = 20


Verdict = Literal["better", "equal", "worse", "unknown"]


class Prospects(NamedTuple):
    """How the best set that treats the candidate the other way compares with the actual one.

    It is "unknown" where none as good was found, and none is ruled out. With any one column above
    its entry in `thresholds`, and all else the same, every best set would hold the candidate.
    """

    otherwise: Verdict
    thresholds: dict[str, float]


@dataclass
class Selected:
    """A set that meets the constraints. Each search about it may take `seconds`."""

    utility: Utility
    constraints: Constraints
    members: Bools
    seconds: float

    @cached_property
    def _best_of_all(self) -> Solution:
        problem = Problem(self.utility, self.constraints, deadline=Deadline(self.seconds))
        return Optimizer(problem).optimize("set")

    def prospects(self, candidate: int) -> Prospects:
        """Raises Infeasible if no valid set decides their case the other way.

        Only an outsider has thresholds, and none if `members` is found not to be the best set,
        because the utility then did not decide.
        """
        utility, outside = self.utility, not self.members[candidate]
        value = utility.value(self.members)
        noise = negligible(utility, value)
        other = _best(utility, self.constraints, candidate, self.seconds, within=outside)
        if other.value >= value - noise:
            return Prospects("better" if other.value > value + noise else "equal", {})
        thresholds: dict[str, float] = {}
        if outside and (columns := utility.own_values()):
            best = self._best_of_all
            if best.value <= value + noise and np.isfinite(best.bound):
                gain, chosen = best.bound - other.value, other.p > 0
                for name, own in columns.items():
                    rise = utility.rise_to_gain(chosen, candidate, name, gain)
                    thresholds |= {name: float(own[candidate] + rise)} if np.isfinite(rise) else {}
        return Prospects("worse" if other.bound < value else "unknown", thresholds)


def could_differ(
    utility: Utility, constraints: Constraints, members: Bools, candidate: int, seconds: float
) -> bool:
    """Whether some best set under these constraints decides the candidate's case the other way."""
    same, other = (
        _best(utility, constraints, candidate, seconds, within=bool(within)).value
        for within in (members[candidate], not members[candidate])
    )
    return other >= same - negligible(utility, same)


def _best(
    utility: Utility, constraints: Constraints, candidate: int, seconds: float, *, within: bool
) -> Solution:
    if within:
        constraints = replace(constraints, include=np.append(constraints.include, candidate))
    else:
        constraints = replace(constraints, exclude=np.append(constraints.exclude, candidate))
    return Optimizer(Problem(utility, constraints, deadline=Deadline(seconds))).optimize("set")


def round_figure_above(threshold: float, values: Floats) -> float | None:
    """A round number above `threshold` and not above all `values`, or None if there is none.

    A threshold is often exactly what one other person has. Steps of a twentieth of the values'
    range do not give that away. Only near the top of the range are they a tenth as long.
    """
    for steps_in_range in (_STEPS_IN_RANGE, 10 * _STEPS_IN_RANGE):
        least = max(float(np.ptp(values)) / steps_in_range, 1e-9 * abs(threshold), 1e-300)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        steps = math.floor(threshold / step + 1e-6) + 1
        figures = [float(f"{step * (steps + more):.14g}") for more in (0, 0.5)]
        if figures := [figure for figure in figures if figure <= values.max()]:
            return next((figure for figure in figures if figure not in values), figures[0])
    return None
