"""The bounds for distances, for 0/1 skills and for parity alone, against every set."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import pdist

from app.core.selection.constraints import Constraints, Parity
from app.core.selection.optimizers import best_set
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.eigenvalue_bound import bound_by_eigenvalue
from app.core.selection.optimizers.group_counts import best_by_counts
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.utilities import Additive, Coverage, Pairwise
from tests.core.selection import brute_force as brute
from tests.core.selection.optimizers import cases

N = 10
SETS = brute.all_sets(N)


def distances(n, rng, *, unit=1.0, cost=0.0):
    values = unit * pdist(rng.normal(size=(n, 3)))
    return Pairwise(np.zeros(n), np.c_[np.triu_indices(n, 1)], values, cost=unit * cost)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(45))
def test_the_eigenvalue_bound_and_its_reduced_gains_hold_for_every_set(seed):
    rng = np.random.default_rng(seed)
    if kind := [None, "pairwise", "quadratic_sum"][seed % 3]:
        utility, table = brute.random_case(kind, N, rng)
    else:
        utility = distances(N, rng, unit=rng.choice([1e-6, 1, 1e9]), cost=rng.choice([0, 8]))
        table = SETS[:, utility.pairs].all(axis=2) @ utility.pair_values - utility.cost * SETS.sum(
            1
        )
    constraints = cases.feasible_constraints(N, rng, limits=seed % 2)
    allowed = cases.allowed(constraints, SETS)
    sets, sizes = SETS[allowed], SETS[allowed].sum(axis=1)
    every_size = np.arange(sizes.min(), sizes.max() + 1)
    bound, reduced = bound_by_eigenvalue(
        utility, constraints, every_size, 1.0 * rng.choice(sets), Deadline()
    )
    losses = (np.abs(reduced) * (sets != (reduced > 0)) * constraints.free).max(axis=1)
    assert (table[allowed] <= bound - losses + 1e-9 * utility.scale).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_core_cut_by_the_eigenvalue_bound_loses_no_better_set(seed, monkeypatch):
    monkeypatch.setattr(best_set._Search, "_bound_by_size", lambda *_: np.inf)
    monkeypatch.setattr(best_set._Search, "_restart", lambda *_: None)
    monkeypatch.setattr(best_set, "_FIRST_CORE", 4)
    utility = distances(18, np.random.default_rng(seed), cost=seed)
    found = Optimizer(Problem(utility, Constraints(18, counts=(cases.size(18, high=4),))))
    found, best = found.optimize("set"), utility.values(brute.small_sets(18, 4)).max()
    assert (found.value, found.bound) == pytest.approx((best, best), abs=1e-6)


@pytest.mark.slow
def test_the_most_varied_team_is_bounded_within_a_percent():
    constraints = Constraints(70, counts=(cases.size(70, high=21),))
    found = Optimizer(Problem(distances(70, np.random.default_rng(0)), constraints)).optimize("set")
    assert found.value <= found.bound <= 1.01 * found.value


@pytest.mark.parametrize("seed", range(20))
def test_whole_skills_are_bounded_between_the_best_set_and_the_linear_relaxation(seed):
    rng, count = np.random.default_rng(seed), 12
    skills, weights = 1.0 * (rng.random((N, count)) < 0.25), rng.uniform(0, 5, count)
    cost, constraints = rng.choice([0, 2.0]), cases.feasible_constraints(N, rng)
    sets = SETS[cases.allowed(constraints, SETS)]
    best = ((sets @ skills > 0) @ weights - cost * sets.sum(axis=1)).max()
    at_nobody = cases.excesses(constraints, np.zeros(N))[0]
    rows = (cases.excesses(constraints, np.eye(N)) - at_nobody).T
    relaxed = -linprog(
        np.r_[np.full(N, cost), -weights],
        np.block([[-skills.T, np.eye(count)], [rows, np.zeros((len(rows), count))]]),
        np.r_[np.zeros(count), -at_nobody],
        bounds=(0, 1),
    ).fun
    bound = Problem(Coverage(skills, weights, cost=cost), constraints).relaxation.bound
    assert best - 1e-9 <= bound <= relaxed + 1e-7


@pytest.mark.parametrize("seed", range(4))
def test_the_search_over_counts_finds_the_best_set_or_none(seed):
    rng = np.random.default_rng(seed)
    for _ in range(50):
        groups = np.unique(rng.integers(rng.integers(1, 5), size=N), return_inverse=True)[1]
        constraints = replace(
            cases.random_constraints(N, rng).without("budget", "quotas/0", "quotas/1"),
            parity=Parity(groups, rng.choice([0, 0.05, 0.1, 1 / 6, 0.25, 0.5])),
        )
        values = rng.normal(rng.choice([-1, 0, 2]), 1, N).round(rng.choice([0, 6]))
        members = best_by_counts(Problem(Additive(values), constraints))
        allowed = SETS[cases.allowed(constraints, SETS)]
        assert (members is None) == (len(allowed) == 0)
        if len(allowed):
            assert cases.allowed(constraints, members)
            assert members @ values == pytest.approx((allowed @ values).max(), abs=1e-12)


def test_the_search_over_counts_leaves_other_problems_alone():
    additive, parity = Additive(np.ones(N)), Constraints(N, Parity(np.arange(N) % 2, 0.2))
    for utility, constraints in (
        (distances(N, np.random.default_rng(0)), parity),
        (additive, replace(parity, counts=(cases.quota(0, np.arange(N) < 3, high=5),))),
        (additive, replace(parity, sums=cases.budget([0.5, 1.5] * 5, N))),
    ):
        assert best_by_counts(Problem(utility, constraints)) is None


def test_a_knapsack_is_still_rounded_where_the_solver_finds_nothing(monkeypatch):
    values, costs = np.random.default_rng(0).uniform(1, 9, (2, 30))
    problem = Problem(Additive(values), Constraints(30, sums=cases.budget(costs, 40)))
    proved = Optimizer(problem).optimize("set")
    assert proved.bound == pytest.approx(proved.value)
    monkeypatch.setattr(best_set._Search, "_solve_core", lambda *_: (np.inf, False))
    found = Optimizer(problem).optimize("set")
    assert 0.9 * proved.value < found.trace[1] <= proved.value <= found.bound
