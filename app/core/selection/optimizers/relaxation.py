"""The maximum of a majorant over all feasible p, with a proof from its dual.

For any tangent g · p + c of the majorant and any prices y on the constraints' rows A,

    majorant(p) ≤ c + support(y) + Σ_i max over p_i of (g − Aᵀy)_i p_i.

So the bound is valid wherever the search stops. The search is a proximal Newton method: each step
is one projection, and its length grows until all but a few of the p_i are exactly 0 or 1.
"""

from dataclasses import dataclass

import numpy as np

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.projection import Polytope
from app.core.selection.utilities.majorant import Majorant
from app.core.types import Floats

_MAX_STEPS = 200
_GROWTH = 6.0
_MAX_STEP_LENGTH = 1e13


@dataclass(frozen=True)
class Relaxation:
    """`p` is feasible, and `reduced` is g − Aᵀy: what each candidate adds beyond their price.

    A set that leaves out someone free with reduced_i > 0, or takes someone with reduced_i < 0, is
    worth at most bound − |reduced_i|.
    """

    majorant: Majorant
    p: Floats
    reduced: Floats
    bound: float


def relax(
    majorant: Majorant, constraints: Constraints, feasible: Floats, deadline: Deadline
) -> Relaxation:
    """Maximize `majorant` under the constraints. `feasible` is any p that satisfies them."""
    polytope = Polytope(constraints, majorant.totals, majorant.shapes[1])
    centre = polytope.project(polytope.lift(np.full(constraints.count, 0.5)), polytope.metric)
    x = centre[0] if centre else polytope.lift(feasible)
    prices = np.zeros(len(polytope.rows.low))
    best, excess_gap = _certify(majorant, constraints, x, prices)
    step_length = 1.0
    for _ in range(_MAX_STEPS):
        if excess_gap <= 0 or step_length > _MAX_STEP_LENGTH or deadline.stops():
            break
        step = _newton_step(majorant, polytope, x, prices, step_length)
        if step is None:
            step_length /= _GROWTH**2
            continue
        x, prices, was_full = step
        step_length *= _GROWTH if was_full else 1.0
        latest, excess_gap = _certify(majorant, constraints, x, prices)
        best = latest if latest.bound <= best.bound or excess_gap <= 0 else best
    return best


def _newton_step(
    majorant: Majorant, polytope: Polytope, x: Floats, prices: Floats, step_length: float
) -> tuple[Floats, Floats, bool] | None:
    """The next x and prices, and whether the quadratic model held for the whole step."""
    totals = slice(len(x) - len(majorant.weights), None)
    heights, slopes, curvatures = majorant.curves(np.minimum(x[totals], majorant.shapes[1]))
    steepest = np.abs(majorant.linear).max() + (slopes @ majorant.totals).max()
    weights = polytope.metric * (step_length / max(steepest, 1e-200))
    weights[totals] = 1 / (curvatures + 1 / weights[totals])
    gradient = polytope.pad(majorant.linear)
    gradient[totals] = slopes
    reduced = gradient - polytope.charge(prices)
    projected = polytope.project(x + weights * reduced, weights)
    if projected is None:
        return None
    target, change = projected
    move, length = target - x, 1.0
    predicted, noise = reduced @ move, 1e-14 * np.abs(heights).sum()
    while length > 1e-9:
        shift = length * move[totals]
        ahead = majorant.curves(np.maximum(x[totals] + shift, 0))[0]
        if (heights + slopes * shift - ahead).sum() <= 0.9 * length * predicted + noise:
            break
        length /= 2
    return (target if length == 1 else x + length * move), prices + change, length == 1


def _certify(
    majorant: Majorant, constraints: Constraints, x: Floats, prices: Floats
) -> tuple[Relaxation, float]:
    """The bound that these prices prove, and how far p is from it beyond rounding error."""
    rows, p = constraints.rows, x[: constraints.count]
    prices, term_prices = np.split(prices, [len(rows.low)])
    z, caps = majorant.totals @ p, majorant.shapes[1]
    heights, rates, _ = majorant.curves(z)
    value = majorant.constant + majorant.linear @ p + heights.sum()
    # Any line through the corner of w min(z, cap) with a slope from 0 to w lies above it.
    capped = np.isfinite(caps)
    rates[capped] = np.clip(-term_prices, 0, majorant.weights)[capped]
    corners = (majorant.weights - rates)[capped] @ caps[capped]
    slopes = majorant.linear + rates @ majorant.totals
    reduced = slopes - rows.charge(prices)
    most = np.where(reduced > 0, constraints.upper, constraints.lower)
    gap = rows.support(prices) - prices @ rows.loads(p) + reduced @ (most - p)
    gap += corners + (rates * z - heights)[capped].sum()
    magnitude = abs(value - majorant.constant) + np.abs(majorant.linear) @ p
    excess_gap = gap - 1e-12 * (magnitude + np.abs(slopes).max())
    return Relaxation(majorant, p, reduced, float(value + gap)), float(excess_gap)
