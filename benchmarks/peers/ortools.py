"""The best set under linear limits and parity, in CP-SAT on every core."""

from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ortools.sat.python import cp_model

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call

Array = NDArray[Any]


def best(
    repeats: int, values: Array, rows: Array, ends: Array, groups: Array, one_in: Array, cap: Array
) -> Timed[Any]:
    """The best value found within `cap` seconds, and whether it is proved.

    Each of `rows` has a total within its two `ends`, and the rates of `groups` differ by at most
    1 / `one_in`. All are whole numbers.
    """

    def call() -> tuple[float, bool]:
        model = cp_model.CpModel()
        chosen = np.array([model.new_bool_var("") for _ in values])

        def total(weights: Array) -> cp_model.LinearExpr:
            used = weights != 0
            return cp_model.LinearExpr.weighted_sum(chosen[used].tolist(), weights[used].tolist())

        for row, (low, high) in zip(rows, ends.tolist(), strict=True):
            model.add_linear_constraint(total(row), low, high)
        sizes = np.bincount(groups).tolist()
        counts = [model.new_int_var(0, size, "") for size in sizes]
        for group, count in enumerate(counts):
            model.add(count == total(1 * (groups == group)))
        for (one, m), (other, n) in permutations(zip(counts, sizes, strict=True), 2):
            model.add(n * one - m * other <= m * n // int(one_in))
        model.maximize(total(values))
        solver = cp_model.CpSolver()
        solver.parameters.max_time_in_seconds = float(cap)
        status = solver.solve(model)
        return solver.objective_value, status == cp_model.OPTIMAL

    return median_call(call, repeats)


if __name__ == "__main__":
    answer(best)
