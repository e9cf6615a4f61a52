"""Every family on every utility, against enumeration and a plain linear program over all sets."""

import numpy as np
import pytest
from scipy.special import expit

from app.core.errors import Infeasible
from app.core.selection.constraints import Constraints
from app.core.selection.merit import measure
from app.core.selection.optimizers import best_set, enumeration, small_teams
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.policies import Independent
from app.core.selection.stability import assess_stability
from tests.core.selection import brute_force as brute
from tests.core.selection.optimizers import cases

every_kind = pytest.mark.parametrize("kind", brute.KINDS)


@pytest.fixture(params=["enumeration", "solver"])
def route(request, monkeypatch):
    """Small cases also take the route of large ones, with a core too small to hold the answer."""
    if request.param == "solver":
        monkeypatch.setattr(enumeration, "_MOST_FREE", -1)
        monkeypatch.setattr(best_set, "_FIRST_CORE", 2)
        monkeypatch.setattr(small_teams, "_MOST_PLACES", 0)


def case(kind, seed, size=7):
    rng = np.random.default_rng([seed, brute.KINDS.index(kind)])
    utility, table = brute.random_case(kind, size, rng)
    return utility, table, cases.random_constraints(size, rng), brute.all_sets(size)


@every_kind
@pytest.mark.parametrize("seed", range(6))
def test_the_best_set_is_the_best_of_all_sets(kind, seed, route):
    utility, table, constraints, sets = case(kind, seed)
    optimizer, allowed = Optimizer(Problem(utility, constraints)), cases.allowed(constraints, sets)
    if not allowed.any():
        with pytest.raises(Infeasible):
            optimizer.optimize("set")
        return
    found = optimizer.optimize("set")
    assert cases.allowed(constraints, found.p)
    assert found.converged
    assert found.value == pytest.approx(table[allowed].max(), abs=1e-9)
    assert found.bound >= table[allowed].max() - 1e-9
    assert kind == "predicted" or found.bound <= found.value + 1e-6


@pytest.mark.parametrize("kind", ["additive", "pairwise", "log_linear"])
def test_seventeen_candidates_take_the_solver_and_still_equal_enumeration(kind):
    utility, table = brute.random_case(kind, 17, np.random.default_rng(17))
    constraints = Constraints(17, budget=cases.budget(np.arange(17) % 5 + 1.5, 14))
    sets = brute.all_sets(17)
    best = table[cases.allowed(constraints, sets)].max()
    found = Optimizer(Problem(utility, constraints)).optimize("set")
    assert (found.value, found.bound) == pytest.approx((best, best), abs=1e-6)


@every_kind
@pytest.mark.parametrize("seed", range(3))
def test_lotteries_lie_between_the_best_set_and_a_bound_on_every_mixture(kind, seed, route):
    utility, table, constraints, sets = case(kind, seed)
    optimizer = Optimizer(Problem(utility, constraints))
    ceiling = cases.best_mixture(constraints, sets, table)
    for family in ("linear", "softmax"):
        if ceiling is None:
            with pytest.raises(Infeasible):
                optimizer.optimize(family)
            continue
        found = optimizer.optimize(family)
        assert cases.allowed(constraints, found.p, 1e-9)
        assert found.converged
        assert found.value == pytest.approx(brute.set_probabilities(found.p) @ table, abs=1e-9)
        assert found.value >= table[cases.allowed(constraints, sets)].max(initial=-np.inf) - 1e-8
        assert ceiling - 1e-8 <= found.bound < np.inf
        assert (np.diff(found.trace) >= -1e-11).all()
    assert ceiling is None or (expit(found.parameters) == found.p).all()


@pytest.mark.parametrize("seed", range(6))
def test_converged_means_that_no_feasible_direction_gains(seed):
    utility, table, constraints, sets = case("pairwise", seed + 10)
    if cases.best_mixture(constraints, sets, table) is None:
        constraints = Constraints(7, counts=(cases.size(7, high=2.5),))
    found = Optimizer(Problem(utility, constraints)).optimize("linear")
    slopes = brute.contributions(table, brute.set_probabilities(found.p))
    assert found.converged
    assert cases.best_mixture(constraints, sets, sets @ slopes) <= slopes @ found.p + 1e-6


@every_kind
def test_a_threshold_rule_is_feasible_valued_rightly_and_below_the_bound(kind):
    utility, table, _, sets = case(kind, 0)
    features = np.random.default_rng(3).normal(500, 100, (7, 2))
    parity = cases.Parity(np.array([0, 0, 0, 1, 1, 1, 1]), 0.1)
    constraints = Constraints(7, parity, (cases.size(7, 1, 3),))
    found = Optimizer(Problem(utility, constraints)).optimize("threshold", features)
    p = expit(features @ found.parameters[:-1] + found.parameters[-1])
    assert cases.allowed(constraints, p, 1e-8)
    assert found.value == pytest.approx(brute.set_probabilities(p) @ table, abs=1e-9)
    assert found.bound >= cases.best_mixture(constraints, sets, table) - 1e-8
    assert found.value >= brute.set_probabilities(np.full(7, 2 / 7)) @ table


@every_kind
@pytest.mark.parametrize("seed", range(3))
def test_an_unconstrained_best_set_is_swap_stable_and_locally_stable(kind, seed, route):
    utility = case(kind, seed)[0]
    policy = Independent(Optimizer(Problem(utility, Constraints(7))).optimize("set").p)
    stability = assess_stability(
        utility, policy, measure(utility, policy), rng=np.random.default_rng(0)
    )
    assert stability.swap_stable
    assert stability.locally_stable
