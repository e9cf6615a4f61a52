"""What kept one candidate out of a set, and which of their own values would have been enough."""

import math
from dataclasses import replace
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


class Prospects(NamedTuple):
    """How the best set with the candidate compares with the one selected.

    It is "unknown" where none as good was found, and none is ruled out. With any one column above
    its entry in `thresholds`, and all else the same, every best set would hold the candidate.
    """

    best_with: Literal["better", "equal", "worse", "unknown"]
    thresholds: dict[str, float]


def prospects(
    utility: Utility, constraints: Constraints, members: Bools, candidate: int, seconds: float
) -> Prospects:
    """For a candidate outside `members`. Raises Infeasible if they are in no valid set.

    There are no thresholds if `members` is found not to be the best set, because the utility then
    did not decide.
    """

    value = utility.value(members)
    noise = negligible(utility, value)
    within = _best(utility, constraints, candidate, seconds, within=True)
    if within.value >= value - noise:
        return Prospects("better" if within.value > value + noise else "equal", {})
    thresholds: dict[str, float] = {}
    if columns := utility.own_values():
        without = _best(utility, constraints, candidate, seconds, within=False)
        if without.value <= value + noise and np.isfinite(without.bound):
            gain, chosen = without.bound - within.value, within.p > 0
            for name, own in columns.items():
                rise = utility.rise_to_gain(chosen, candidate, name, gain)
                thresholds |= {name: float(own[candidate] + rise)} if np.isfinite(rise) else {}
    return Prospects("worse" if within.bound < value else "unknown", thresholds)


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


def round_figure_above(threshold: float, values: Floats) -> float:
    """A round number above `threshold`, in steps of at least a twentieth of the values' range.

    A threshold is often exactly what one other person has, which this does not give away.
    """
    least = float(np.ptp(values) or abs(threshold) or 1.0) / _STEPS_IN_RANGE
    least = max(least, 1e-9 * abs(threshold), 1e-300)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    steps = math.floor(threshold / step + 1e-6) + 1
    figures = [float(f"{step * (steps + more):.14g}") for more in (0, 0.5)]
    return next((figure for figure in figures if figure not in values), figures[0])
