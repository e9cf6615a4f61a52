"""The concave relaxation of log-linear selection, in cvxpy with Clarabel."""

from typing import Any

import cvxpy as cp
from numpy.typing import NDArray

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call

Array = NDArray[Any]


def bound(repeats: int, outcomes: Array, cost: Array, parity: Array) -> Timed[Any]:
    """The solver's status and, if that is "optimal", the maximum."""

    def call() -> tuple[str, float | None]:
        p = cp.Variable(len(outcomes))
        utility = cp.sum(cp.log1p(outcomes.T @ p)) - cost * cp.sum(p)
        problem = cp.Problem(cp.Maximize(utility), [p >= 0, p <= 1, parity @ p == 0])
        try:
            problem.solve(solver=cp.CLARABEL, time_limit=60.0)
        except cp.SolverError:
            return "solver error", None
        return problem.status, float(problem.value) if problem.status == cp.OPTIMAL else None

    return median_call(call, repeats)


if __name__ == "__main__":
    answer(bound)
