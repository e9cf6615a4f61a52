"""The one place that calls HiGHS, for linear and integer programs.

None means that the solver proved a program infeasible. Where it merely broke down, `SolverFailed`
is raised, so that a failure is never taken for an answer.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from app.core.errors import VerificationFailed
from app.core.types import Floats

_OPTIMAL, _INFEASIBLE = 0, 2
_NO_ROWS = (None, None)


class SolverFailed(VerificationFailed):
    """The solver gave neither an answer nor a proof that there is none."""

    def __init__(self, message: str) -> None:
        super().__init__(f"The solver failed, so there is no answer: {message}")


@dataclass(frozen=True)
class Optimum:
    """The point `x` of least `cost`.

    `prices` is the fall in cost per unit of room added to each `at_most` row, and `equal_prices`
    likewise. `reduced_costs` is the rise in cost per unit that each variable is raised.
    """

    x: Floats
    cost: float
    prices: Floats
    reduced_costs: Floats
    equal_prices: Floats


@dataclass(frozen=True)
class Search:
    """The best point found, if any, and a `bound` below its cost. `finished` if that is proven."""

    x: Floats | None
    bound: float
    finished: bool


def solve_linear(
    cost: Floats,
    *,
    at_most: tuple[Any, Floats | None] = _NO_ROWS,
    equal: tuple[Any, Floats | None] = _NO_ROWS,
    bounds: ArrayLike = (0, np.inf),
    method: Literal["highs", "highs-ds", "highs-ipm"] = "highs",
    tolerance: float = 1e-7,
    presolve: bool = True,
) -> Optimum | None:
    """Minimize cost·x, where A·x ≤ b for `at_most` = (A, b) and A·x = b for `equal`.

    A is dense or sparse. `bounds` is one pair for all variables, or has the shape (N, 2).
    """
    options = {
        "presolve": presolve,
        "primal_feasibility_tolerance": tolerance,
        "dual_feasibility_tolerance": tolerance,
    }
    linprog: Any = optimize.linprog  # The stubs lack sparse matrices.
    found = linprog(cost, *at_most, *equal, bounds, method=method, options=options)
    if _is_infeasible(found):
        return None
    if found.status != _OPTIMAL:
        raise SolverFailed(found.message)
    reduced_costs = found.lower.marginals + found.upper.marginals
    prices, equal_prices = -found.ineqlin.marginals, -found.eqlin.marginals
    return Optimum(found.x, float(found.fun), prices, reduced_costs, equal_prices)


def solve_integer(
    cost: Floats,
    rows: list[tuple[Any, ArrayLike, ArrayLike]],
    *,
    lower: Floats,
    upper: Floats,
    whole: ArrayLike,
    seconds: float,
    nodes: int | None = None,
    gap: float = 0.0,
) -> Search | None:
    """Minimize cost·x, where low ≤ A·x ≤ high for each (A, low, high) of `rows`.

    The variables marked in `whole` are integers. The search ends after `seconds` or `nodes`, or
    with a point within a share `gap` of the bound, which then counts as finished.
    """
    options: Any = {"time_limit": seconds, "node_limit": nodes, "mip_rel_gap": gap}
    found = optimize.milp(
        cost,
        integrality=np.asarray(whole, dtype=np.intp),
        bounds=optimize.Bounds(lower, upper),
        constraints=[
            optimize.LinearConstraint(matrix, np.asarray(low), np.asarray(high))
            for matrix, low, high in rows
        ],
        options=options,
    )
    if _is_infeasible(found):
        return None
    if found.x is None or found.fun is None:
        # scipy has no status of its own for the limit on nodes.
        if "limit reached" not in found.message:
            raise SolverFailed(found.message)
        return Search(None, -np.inf, finished=False)
    finished = found.status == _OPTIMAL
    least = found.mip_dual_bound if np.any(whole) else found.fun if finished else None
    point = np.clip(np.where(whole, np.round(found.x), found.x), lower, upper)
    return Search(point, -np.inf if least is None else float(least), finished)


def _is_infeasible(found: Any) -> bool:
    # scipy gives a model that HiGHS refused to load the same status as an infeasible one.
    return bool(found.status == _INFEASIBLE and "infeasible" in found.message.lower())
