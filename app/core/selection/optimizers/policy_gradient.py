"""Projected policy gradient for the linear and softmax families, with exact gradients.

The linear gradient is D. The softmax gradient is p (1 − p) D; divided by the Fisher information
p (1 − p) it is the natural gradient, which moves p along p (1 − p) D. Either step is projected back
onto the constraints, so every iterate is feasible. Its length comes from the curvature seen on the
last step (Barzilai and Borwein), and is cut back until the expected utility rises.
"""

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.projection import Polytope
from app.core.selection.optimizers.solution import Objective, Solution, negligible
from app.core.types import Floats

STATIONARY = 1e-7
"""Converged means that no feasible move gains this share of the utility's scale, to first order."""

_MAX_STEPS = 400
_GROWTH = 8.0
_MAX_STEP_LENGTH = 1e10
# Without it a softmax policy could never bring back someone whose probability has reached 0 or 1.
_DAMPING = 0.01


def ascend(
    utility: Objective, polytope: Polytope, start: Floats, deadline: Deadline, *, natural: bool
) -> Solution:
    """Gradient ascent from the feasible `start` to a stationary point.

    `natural` uses the softmax family's natural gradient in the place of D.
    """
    count = polytope.count
    x, prices = polytope.lift(start), np.zeros(len(polytope.rows.low))
    value, slopes = utility.gradient(x[:count])
    steepest = max(float(np.abs(slopes).max()), 1e-9 * utility.scale, 1e-250)
    step, trace, converged = 1 / steepest, [value], False
    for _ in range(_MAX_STEPS):
        metric = polytope.metric.copy()
        if natural:
            metric[:count] *= 4 * x[:count] * (1 - x[:count]) + _DAMPING
        reduced = polytope.pad(slopes) - polytope.charge(prices)
        projected = polytope.project(x + step * metric * reduced, step * metric)
        if projected is not None:
            prices = prices + projected[1]
            reduced = polytope.pad(slopes) - polytope.charge(prices)
        to_bound = np.where(reduced > 0, polytope.upper, polytope.lower) - x
        converged = bool(reduced @ to_bound <= negligible(utility, value, STATIONARY))
        if converged or deadline.stops():
            break
        if projected is None:
            step /= _GROWTH
            continue
        found = _line_search(utility, x, projected[0], value, slopes)
        if found is None:
            break
        move = found[0] - x
        curvature = float((slopes - found[2]) @ move[:count])
        x, value, slopes = found
        trace.append(value)
        spectral = float(move @ (move / metric)) / curvature if curvature > 0 else np.inf
        step = min(spectral, _GROWTH**2 * step, _MAX_STEP_LENGTH / steepest)
    return Solution(x[:count], value, converged, trace)


def _line_search(
    utility: Objective, x: Floats, target: Floats, value: float, slopes: Floats
) -> tuple[Floats, float, Floats] | None:
    """Backtrack from `target` toward x until the gain meets Armijo's condition.

    Gives that point with its F and D, or None if no step gains.
    """
    count, length = len(slopes), 1.0
    predicted = max(float(slopes @ (target - x)[:count]), 0.0)
    while length > 1e-8:
        trial = target if length == 1 else x + length * (target - x)
        try:
            reached, next_slopes = utility.gradient(trial[:count])
        except InvalidInput:
            # With offset 0 the expected utility is −∞ there.
            length /= 2
            continue
        gain = reached - value
        if gain >= 1e-4 * length * predicted - negligible(utility, value, 1e-14):
            return trial, reached, next_slopes
        length *= np.clip(length * predicted / (2 * (length * predicted - gain)), 0.1, 0.5)
    return None
