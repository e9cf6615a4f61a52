"""Retries and rounds share one time limit. The clock is simulated, so nothing is timed."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers import deadline
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.headcounts import Headcounts
from app.core.selection.optimizers.highs import Program
from tests.core.selection.optimizers import cases

SOLVE = 0.125


@pytest.fixture
def solver(monkeypatch):
    """Each call of HiGHS takes `SOLVE` seconds and notes its limit. The first `failures` fail."""
    state, milp = SimpleNamespace(limits=[], failures=0), optimize.milp

    def solve(*arguments, options, **keywords):
        state.limits.append(options["time_limit"])
        if len(state.limits) <= state.failures:
            return optimize.OptimizeResult(status=4, x=None, fun=None, message="Solve error")
        return milp(*arguments, options=options | {"time_limit": np.inf}, **keywords)

    monkeypatch.setattr(optimize, "milp", solve)
    clock = SimpleNamespace(monotonic=lambda: SOLVE * len(state.limits))
    monkeypatch.setattr(deadline, "time", clock)
    return state


@pytest.mark.parametrize(
    ("seconds", "limits"), [(1, [1, 0.875, 0.75]), (SOLVE, [SOLVE, 0, 0]), (np.inf, [np.inf] * 3)]
)
def test_a_retry_gets_only_the_time_that_is_left(solver, seconds, limits):
    solver.failures = 2
    program = Program()
    program.add_variables("x", 0, 5, gain=2.0)
    program.add_rows(0, 3, x=np.ones((1, 1)))

    assert program.solve(seconds=seconds).bound == pytest.approx(6)
    assert solver.limits == limits


@pytest.mark.parametrize(("seconds", "allowed"), [(None, 60), (500, 60), (5, 5), (0, 1)])
def test_the_rounds_of_a_headcount_search_share_one_limit(solver, seconds, allowed):
    constraints = Constraints(500, sums=cases.budget(np.arange(1.0, 501), 20_000))
    limit = None if seconds is None else Deadline(seconds)

    largest = Headcounts(constraints, whole=True, deadline=limit).extreme_size(largest=True)

    assert largest == 199  # 1 + 2 + … + 199 is 19,900.
    assert len(solver.limits) > 1
    assert solver.limits == [allowed - SOLVE * k for k in range(len(solver.limits))]


def test_solving_again_with_a_margin_shares_the_limit_too(solver):
    parity = cases.Parity(np.array([0, 0, 0, 1, 1, 1]), 0.3333333)
    headcounts = Headcounts(Constraints(6, parity, (cases.size(6, 1, 1),)), whole=True)

    assert headcounts.nearest(np.zeros(6), np.zeros(6)) is None
    assert solver.limits == [60, 60 - SOLVE]
