"""The best set under linear limits and parity, and the best teams, in CP-SAT on every core."""

from itertools import pairwise, permutations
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


def split(repeats: int, marks: Array, teams: Array, cap: Array) -> Timed[Any]:
    """Each person's team, for the highest sum of log(1 + a team's total) in each column of `marks`.

    The teams are equal in size. Chords between whole totals state the logarithm to eight decimals
    near an equal share. Further off there are fewer, which keeps the model small. It starts from
    the people dealt out in turn, and the answer is empty if `cap` seconds found no split.
    """

    def call() -> list[int]:
        model, size, logs = cp_model.CpModel(), len(marks) // int(teams), []
        places = np.array([[model.new_bool_var("") for _ in range(int(teams))] for _ in marks])
        for person, own in enumerate(places.tolist()):
            model.add_exactly_one(own)
            for team, place in enumerate(own):
                model.add_hint(place, team == person % int(teams))
        for inside in places.T.tolist():
            model.add(sum(inside) == size)
            for column in marks.T:
                low, high = size * int(column.min()), size * int(column.max())
                heights = (1e8 * np.log1p(np.arange(low, high + 1))).round().astype(int).tolist()
                total = model.new_int_var(low, high, "")
                logs.append(log := model.new_int_var(0, heights[-1], ""))
                model.add(total == cp_model.LinearExpr.weighted_sum(inside, column.tolist()))
                for at, (here, following) in enumerate(pairwise(heights), start=low):
                    if abs(at - size * column.mean()) <= 10 or at % 20 == 0:
                        model.add(log <= here + (following - here) * (total - at))
        model.maximize(sum(logs))
        solver = cp_model.CpSolver()
        solver.parameters.max_time_in_seconds = float(cap)
        if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return []
        return [[solver.value(place) for place in own].index(1) for own in places]

    return median_call(call, repeats)


if __name__ == "__main__":
    answer(best, split)
