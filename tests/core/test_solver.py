"""What the solver's answers mean, and that its failures mean nothing."""

from pathlib import Path

import numpy as np
import pytest
from scipy import optimize

import app
from app.core.solver import SolverFailed, solve_integer, solve_linear

ROW = np.ones((1, 2))
BOX = {"lower": np.zeros(2), "upper": np.full(2, 9.0), "whole": [True, True], "seconds": 60}


def test_an_optimum_has_the_prices_of_its_rows_and_bounds():
    # The second variable is worth 3 and stops at 1. The first, worth 2, takes the rest.
    found = solve_linear(np.array([-2.0, -3]), at_most=(ROW, [4.0]), bounds=[(0, 9), (0, 1)])
    assert (found.x.tolist(), found.cost) == ([3, 1], -9)
    assert (found.prices.tolist(), found.reduced_costs.tolist()) == ([2], [0, -1])


def test_only_a_program_that_is_proven_infeasible_has_no_answer():
    assert solve_linear(np.ones(2), equal=(ROW, [-1.0])) is None
    assert solve_integer(np.ones(2), [(2 * ROW, 3, 3)], **BOX) is None


def test_a_model_that_the_solver_refuses_is_not_called_infeasible():
    with pytest.raises(SolverFailed):
        solve_linear(np.ones(2), equal=(1e20 * ROW, [1.0]))
    with pytest.raises(SolverFailed):
        solve_integer(np.ones(2), [(1e20 * ROW, 1, 1)], **BOX)


@pytest.mark.parametrize("limit", [{"seconds": 0}, {"seconds": 60, "nodes": 1}])
def test_a_search_that_is_cut_short_is_neither_a_failure_nor_a_proof(limit):
    rows = np.random.default_rng(0).integers(100, size=(4, 30))
    halves = rows.sum(axis=1) // 2
    box = {"lower": np.zeros(30), "upper": np.ones(30), "whole": np.ones(30)}
    found = solve_integer(np.zeros(30), [(rows, halves, halves)], **box, **limit)
    assert (found.x, found.finished) == (None, False)


def test_a_breakdown_is_an_error(monkeypatch):
    broken = optimize.OptimizeResult(status=4, message="Solve error")
    monkeypatch.setattr(optimize, "linprog", lambda *_, **__: broken)
    with pytest.raises(SolverFailed, match="Solve error"):
        solve_linear(np.ones(2))


def test_nothing_else_calls_the_solver():
    sources = {path: path.read_text() for path in Path(app.__file__).parent.rglob("*.py")}
    callers = [path.name for path, text in sources.items() if "linprog" in text or "milp" in text]
    assert callers == ["solver.py"]
