"""Every family on every utility, against enumeration and a plain linear program over all sets."""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from app.core.errors import Infeasible
from app.core.selection.constraints import Constraints
from app.core.selection.merit import measure
from app.core.selection.optimizers import best_set, enumeration, small_teams
from app.core.selection.optimizers.greedy import greedy
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.policies import Independent
from app.core.selection.stability import assess_stability
from tests.core.selection import brute_force as brute
from tests.core.selection.conformance.minimal import Minimal
from tests.core.selection.optimizers import cases


def slow_except(quick, values):
    return [pytest.param(v, marks=() if v in quick else pytest.mark.slow) for v in values]


def seeds(count):
    """A quick run takes the first seed only."""
    return pytest.mark.parametrize("seed", slow_except([0], range(count)))


every_kind = pytest.mark.parametrize("kind", brute.KINDS)
# For long searches, a quick run takes only the minimal utility.
every_kind_slowly = pytest.mark.parametrize("kind", slow_except(["minimal"], brute.KINDS))
# A table of all values cannot have forty candidates.
every_large_kind = pytest.mark.parametrize(
    "kind", slow_except(["minimal"], [kind for kind in brute.KINDS if kind != "dense"])
)

# These give no bound beyond enumeration.
NO_BOUND = {"minimal"}
# Beyond enumeration these need not prove the best set, as their majorant is above it or missing.
NO_PROOF = {"predicted", "bounded", *NO_BOUND}


@pytest.fixture(params=["enumeration", "solver"])
def route(request, monkeypatch):
    """Small cases also take the route of large ones, with a core too small to hold the answer."""
    if request.param == "solver":
        monkeypatch.setattr(enumeration, "_MOST_FREE", -1)
        monkeypatch.setattr(best_set, "_FIRST_CORE", 2)
        monkeypatch.setattr(small_teams, "_MOST_PLACES", 0)
    return request.param


def case(kind, seed, size=7):
    """A utility, its values, random constraints that some set meets, and all sets."""
    rng = np.random.default_rng([seed, brute.KINDS.index(kind)])
    utility, table = brute.random_case(kind, size, rng)
    return utility, table, cases.feasible_constraints(size, rng), brute.all_sets(size)


@pytest.mark.slow
@every_kind
@seeds(6)
def test_the_best_set_is_the_best_of_all_sets(kind, seed, route):
    utility, table, constraints, sets = case(kind, seed)
    optimizer, allowed = Optimizer(Problem(utility, constraints)), cases.allowed(constraints, sets)
    found = optimizer.optimize("set")
    assert cases.allowed(constraints, found.p)
    assert found.converged
    assert found.value == pytest.approx(table[allowed].max(), abs=1e-9)
    assert found.bound >= table[allowed].max() - 1e-9
    assert (found.bound == np.inf) == (route == "solver" and kind in NO_BOUND)
    if route == "enumeration" or kind not in NO_PROOF:
        assert found.bound <= found.value + 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["additive", "pairwise", "log_linear"])
def test_seventeen_candidates_take_the_solver_and_still_equal_enumeration(kind):
    utility, table = brute.random_case(kind, 17, np.random.default_rng(17))
    constraints = Constraints(17, sums=cases.budget(np.arange(17) % 5 + 1.5, 14))
    sets = brute.all_sets(17)
    best = table[cases.allowed(constraints, sets)].max()
    found = Optimizer(Problem(utility, constraints)).optimize("set")
    assert found.converged
    assert (found.value, found.bound) == pytest.approx((best, best), abs=1e-6)


@every_kind_slowly
@seeds(3)
def test_lotteries_lie_between_the_best_set_and_a_bound_on_every_mixture(kind, seed, route):
    utility, table, constraints, sets = case(kind, seed)
    optimizer = Optimizer(Problem(utility, constraints))
    ceiling = cases.best_mixture(constraints, sets, table)
    for family in ("linear", "softmax"):
        found = optimizer.optimize(family)
        assert cases.allowed(constraints, found.p, 1e-9)
        assert found.converged
        assert found.value == pytest.approx(brute.set_probabilities(found.p) @ table, abs=1e-9)
        assert found.value >= table[cases.allowed(constraints, sets)].max() - 1e-8
        assert found.bound >= ceiling - 1e-8
        assert (found.bound == np.inf) == (route == "solver" and kind in NO_BOUND)
        assert (np.diff(found.trace) >= -1e-11).all()
    assert (expit(found.parameters) == found.p).all()


@every_kind_slowly
def test_what_cannot_hold_is_refused_and_half_a_person_needs_a_lottery(kind, route):
    utility, table, _, sets = case(kind, 0)
    conflict = Constraints(7, counts=(cases.size(7, high=1),), include=np.arange(2))
    half = Constraints(7, counts=(cases.size(7, 2.5, 2.5),))
    for constraints, family in [
        (half, "set"),
        *((conflict, f) for f in ("set", "linear", "softmax")),
    ]:
        with pytest.raises(Infeasible):
            Optimizer(Problem(utility, constraints)).optimize(family)
    found = Optimizer(Problem(utility, half)).optimize("linear")
    assert found.p.sum() == pytest.approx(2.5)
    assert found.value == pytest.approx(brute.set_probabilities(found.p) @ table, abs=1e-9)
    assert found.bound >= cases.best_mixture(half, sets, table) - 1e-8


@seeds(6)
def test_converged_means_that_no_feasible_direction_gains(seed):
    utility, table, constraints, sets = case("pairwise", seed + 10)
    found = Optimizer(Problem(utility, constraints)).optimize("linear")
    slopes = brute.contributions(table, brute.set_probabilities(found.p))
    assert found.converged
    assert cases.best_mixture(constraints, sets, sets @ slopes) <= slopes @ found.p + 1e-6


@every_kind_slowly
def test_a_threshold_rule_is_feasible_valued_rightly_and_below_the_bound(kind):
    utility, table, _, sets = case(kind, 0)
    features = np.random.default_rng(3).normal(500, 100, (7, 2))
    parity = cases.Parity(np.array([0, 0, 0, 1, 1, 1, 1]), 0.1)
    constraints = Constraints(7, parity, (cases.size(7, 1, 3),))
    found = Optimizer(Problem(utility, constraints)).optimize("threshold", features)
    p = expit(features @ found.parameters[:-1] + found.parameters[-1])
    assert cases.allowed(constraints, p, 1e-8)
    assert found.converged
    assert found.value == pytest.approx(brute.set_probabilities(p) @ table, abs=1e-9)
    assert found.bound >= cases.best_mixture(constraints, sets, table) - 1e-8
    assert found.value >= brute.set_probabilities(np.full(7, 2 / 7)) @ table


@pytest.mark.slow
@every_kind
@seeds(3)
def test_an_unconstrained_best_set_is_swap_stable_and_locally_stable(kind, seed, route):
    utility = case(kind, seed)[0]
    policy = Independent(Optimizer(Problem(utility, Constraints(7))).optimize("set").p)
    stability = assess_stability(
        utility, policy, measure(utility, policy), rng=np.random.default_rng(0)
    )
    assert stability.swap_stable
    assert stability.locally_stable


@cache
def forty(kind):
    """Forty candidates under every kind of constraint, with few enough places to try every set."""
    rng, sets = np.random.default_rng(40), brute.small_sets(40, 3)
    utility, values = brute.random_case(kind, 40, rng, sets)
    constraints = Constraints(
        40,
        cases.Parity(np.arange(40) % 2, 0.06),
        (cases.size(40, 2, 3), cases.quota(0, np.arange(40) < 15, low=2)),
        sums=cases.budget(rng.uniform(1, 9, 40), 15),
        include=np.array([20]),
        exclude=np.array([5, 6]),
    )
    return utility, values, constraints, sets


@every_large_kind
def test_forty_candidates_get_at_least_the_best_of_all_sets(kind):
    utility, values, constraints, sets = forty(kind)
    best = values[cases.allowed(constraints, sets)].max()
    optimizer = Optimizer(Problem(utility, constraints))
    for family in ("set", "linear", "softmax"):
        found = optimizer.optimize(family)
        assert cases.allowed(constraints, found.p, 1e-9)
        assert found.converged
        assert found.value == pytest.approx(utility.expected(found.p), abs=1e-9)
        assert best - 1e-8 <= found.value <= found.bound
        assert (found.bound == np.inf) == (kind in NO_BOUND)


@every_large_kind
def test_forty_candidates_get_a_threshold_rule_and_a_greedy_set(kind):
    utility, _, constraints, _ = forty(kind)
    # A threshold rule sees features and not ids, so it cannot include or exclude anyone.
    constraints = constraints.without("include").without("exclude")
    features = np.c_[np.arange(40), constraints.sums[0].weights]
    found = Optimizer(Problem(utility, constraints)).optimize("threshold", features)
    assert cases.allowed(constraints, found.p, 1e-8)
    assert found.converged
    assert (found.bound == np.inf) == (kind in NO_BOUND)
    few = Constraints(40, counts=(cases.size(40, 3, 3),))
    assert greedy(utility, few).sum() == 3


@pytest.mark.parametrize("family", ["set", "linear", "softmax", "threshold"])
def test_a_minimal_utility_works_beyond_the_size_that_the_solver_takes(family):
    """Separate trios can be solved one by one, which gives the best set at any size."""
    count, rng = 3300, np.random.default_rng(0)
    own, bonuses = rng.normal(size=count), rng.normal(0, 0.1, count // 3)
    utility, trio = Minimal(own, np.arange(count).reshape(-1, 3), bonuses), brute.all_sets(3)
    best = (own.reshape(-1, 3) @ trio.T + np.outer(bonuses, trio.all(axis=1))).max(axis=1).sum()
    constraints = Constraints(count, cases.Parity(np.arange(count) % 2, 0.2))
    features = own[:, None] if family == "threshold" else None
    found = Optimizer(Problem(utility, constraints)).optimize(family, features)
    assert cases.allowed(constraints, found.p, 1e-9)
    assert (found.converged, found.bound) == (True, np.inf)
    assert found.value == pytest.approx(best, rel=1e-2 if family == "threshold" else 1e-4)
