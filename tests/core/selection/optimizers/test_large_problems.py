"""Problems beyond enumeration, against plain solvers and answers known by construction."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from app.core.errors import Infeasible
from app.core.selection.constraints import Constraints, Parity
from app.core.selection.optimizers import (
    feasibility,
    highs,
    local_search,
    policy_gradient,
    projection,
)
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.greedy import greedy
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.utilities import Additive, LogLinear, Pairwise, SparseTable
from tests.core.selection import brute_force as brute
from tests.core.selection.optimizers import cases


def optimize(utility, constraints, family, features=None):
    """The answer of a search, which must have converged."""
    found = Optimizer(Problem(utility, constraints)).optimize(family, features)
    assert found.converged
    return found


def everything(n, groups, rng):
    costs = rng.uniform(100, 900, n)
    return Constraints(
        n,
        Parity(np.arange(n) % groups, 0.04),
        (cases.size(n, high=n // 3), cases.quota(0, rng.random(n) < 0.2, low=n // 12)),
        sums=cases.budget(costs, 120 * n),
        include=np.array([0, 1]),
        exclude=np.array([2]),
    )


def as_inequalities(constraints):
    """A p ≤ b, read off the excesses, which are affine in p."""
    origin = cases.excesses(constraints, np.zeros(constraints.count))[0]
    return (cases.excesses(constraints, np.eye(constraints.count)) - origin).T, -origin


@pytest.mark.slow
@pytest.mark.parametrize("groups", [2, 5, 30])
def test_an_additive_lottery_equals_a_plain_linear_program(groups, monkeypatch):
    # Many groups then take the sparse route, as they do in a large population.
    monkeypatch.setattr(projection, "_DENSE_ENTRIES", 0)
    rng = np.random.default_rng(groups)
    values, constraints = rng.normal(1, 1, 600), everything(600, groups, rng)
    best = -linprog(-values, *as_inequalities(constraints), bounds=(0, 1)).fun
    found = optimize(Additive(values), constraints, "linear")
    assert (found.value, found.bound) == pytest.approx((best, best), abs=1e-7)


@pytest.mark.slow
def test_an_additive_set_equals_a_plain_integer_program():
    rng = np.random.default_rng(0)
    values, constraints = rng.normal(1, 1, 300), everything(300, 2, rng)
    matrix, limits = as_inequalities(constraints)
    best = -milp(
        -values,
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(matrix, ub=limits),
        options={"mip_rel_gap": 0},
    ).fun
    found = optimize(Additive(values), constraints, "set")
    assert (found.value, found.bound) == pytest.approx((best, best), abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["set", "linear"])
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_the_unit_of_the_outcomes_does_not_change_the_answer(family, unit):
    rng = np.random.default_rng(1)
    outcomes, constraints = rng.gamma(2, 1, (120, 3)), everything(120, 2, rng)
    plain, scaled = (
        optimize(LogLinear(outcomes * u, np.ones(3), offset=u, cost=0.1), constraints, family)
        for u in (1.0, unit)
    )
    assert scaled.value - 3 * np.log(unit) == pytest.approx(plain.value, abs=1e-7)
    assert scaled.bound - 3 * np.log(unit) == pytest.approx(plain.bound, abs=1e-7)


def test_exact_parity_between_coprime_groups_leaves_nobody_or_everybody():
    n = 4001
    utility = LogLinear(np.random.default_rng(2).gamma(9, 9, (n, 2)), np.ones(2), cost=0.004)
    found = optimize(utility, Constraints(n, Parity(np.arange(n) % 2, 0.0)), "set")
    assert found.p.all()
    assert found.bound == pytest.approx(found.value, abs=1e-8)


def test_a_lottery_can_beat_the_best_set_so_that_set_is_no_bound():
    utility, constraints = (
        Additive(np.array([3.0, 1.0])),
        Constraints(2, sums=cases.budget([4, 1], 2)),
    )
    assert optimize(utility, constraints, "set").bound == 1
    assert optimize(utility, constraints, "linear").value == pytest.approx(1 + 3 / 4)


def test_a_sparse_table_finds_an_unlisted_set_when_every_listed_one_is_worse():
    n = 40
    singles = sparse.csr_array(np.vstack([np.eye(n), np.zeros(n)]))
    table = SparseTable(singles, -1.0 - np.arange(n + 1), default=0.0)
    assert optimize(table, Constraints(n), "set").value == 0
    found = optimize(table, Constraints(n, counts=(cases.size(n, high=1),)), "set")
    assert (found.value, found.bound, found.converged) == (-1, -1, True)


@pytest.mark.slow
def test_with_no_time_the_answer_is_feasible_and_the_bound_valid():
    rng = np.random.default_rng(3)
    pairs = np.argwhere(np.triu(rng.random((30, 30)) < 0.1, 1))
    utility = Pairwise(rng.normal(size=30), pairs, rng.normal(size=len(pairs)))
    constraints = Constraints(30, Parity(np.arange(30) % 2, 0.1), (cases.size(30, 4, 9),))
    best = optimize(utility, constraints, "set").value
    for family in ("set", "linear", "softmax", "threshold"):
        features = rng.normal(size=(30, 2)) if family == "threshold" else None
        problem = Problem(utility, constraints, deadline=Deadline(0))
        hurried = Optimizer(problem).optimize(family, features)
        assert problem.deadline.cut_short
        assert not hurried.converged
        assert cases.allowed(constraints, hurried.p, 1e-9)
        assert best - 1e-9 <= hurried.bound < np.inf


def test_rounding_among_many_groups_is_held_to_the_time_limit(monkeypatch):
    allowances, solve = [], highs.Program.solve

    def timed(program, *, seconds, **options):
        allowances.append(seconds)
        return solve(program, seconds=seconds, **options)

    monkeypatch.setattr(highs.Program, "solve", timed)
    counts = cases.size(100, high=30), cases.quota(0, np.arange(100) < 50, high=20)
    constraints = Constraints(100, Parity(np.arange(100) % 9, 0.05), counts)
    Optimizer(Problem(Additive(np.arange(100.0)), constraints, deadline=Deadline(2))).optimize(
        "set"
    )
    assert 0 < max(allowances) <= 2


def test_a_size_that_the_solver_did_not_prove_extreme_narrows_nothing(monkeypatch):
    unproved = highs.Answer({"chosen": np.array([3.0, 0.0])}, np.inf, finished=False)
    monkeypatch.setattr(highs.Program, "solve", lambda *_, **__: unproved)
    headcounts = feasibility.Headcounts(Constraints(9, counts=(cases.size(9, 1, 5),)), whole=True)
    assert headcounts.extreme_size(largest=True) >= 5
    assert headcounts.extreme_size(largest=False) <= 1


def test_a_full_intake_among_many_is_seen_to_have_converged():
    n = 30_000
    values, groups = np.arange(n, dtype=float), np.arange(n) // (n // 2)
    constraints = Constraints(n, Parity(groups, 0.0), (cases.size(n, high=3000),))
    best = np.arange(n) % (n // 2) >= n // 2 - 1500
    found = local_search.improve(Additive(values), constraints, best, Deadline())
    assert found.converged
    assert (found.p == best).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(k, marks=pytest.mark.slow) for k in range(4, 20))]
)
def test_pruning_misses_no_gaining_move(seed, monkeypatch):
    monkeypatch.setattr(local_search, "_SHORT_LIST", 1)
    monkeypatch.setattr(local_search, "_LONG_LIST", 500)
    rng, n = np.random.default_rng(seed), 80
    utility = LogLinear(rng.gamma(20, 1, (n, 2)), np.ones(2), cost=rng.choice([0, 0.1]))
    limits = (cases.size(n, high=30), cases.quota(0, np.arange(n) < 30, low=10))
    money = cases.budget(rng.uniform(1, 9, n), 150) if seed % 2 else ()
    constraints = Constraints(n, Parity(np.arange(n) % 2, 0.1), limits, sums=money)
    found = local_search.improve(utility, constraints, np.arange(n) < 12, Deadline())
    assert found.converged
    flips = np.eye(n + 1, n, dtype=bool)
    leaving, joining = (flips[np.append(found.p == end, True)] for end in (1, 0))
    moved = ((found.p > 0) ^ leaving[:, None] ^ joining).reshape(-1, n)
    best = utility.values(moved[cases.allowed(constraints, moved)]).max()
    assert best <= found.value + 1e-10


def test_a_climb_that_runs_out_of_steps_has_not_converged(monkeypatch):
    monkeypatch.setattr(policy_gradient, "_MAX_STEPS", 1)
    utility = LogLinear(np.random.default_rng(4).gamma(2, 1, (50, 2)), np.ones(2), cost=0.1)
    problem = Problem(utility, Constraints(50))
    start = np.full(50, 0.5)
    found = policy_gradient.ascend(utility, problem.polytope, start, Deadline(), natural=False)
    assert not found.converged


def test_a_threshold_on_the_value_itself_nearly_finds_the_best_set():
    values = np.random.default_rng(5).normal(size=400)
    features = np.c_[1e6 + 1e3 * values, np.full(400, 7.0)]
    constraints = Constraints(400, counts=(cases.size(400, high=50),))
    found = optimize(Additive(values), constraints, "threshold", features)
    assert found.converged
    assert found.value == pytest.approx(np.sort(values)[-50:].sum(), rel=1e-3)


@pytest.mark.slow
def test_a_threshold_rule_converges_where_a_much_higher_cap_would_break_parity():
    rng = np.random.default_rng([3, 2])
    utility = brute.random_case("additive", 7, rng)[0]
    features = np.random.default_rng(6).normal(500, 100, (7, 2))
    constraints = Constraints(7, Parity(np.repeat([0, 1], [3, 4]), 0.1), (cases.size(7, 1, 3),))
    assert cases.allowed(constraints, optimize(utility, constraints, "threshold", features).p, 1e-8)


@pytest.mark.slow
def test_a_threshold_that_cannot_see_a_quota_says_so():
    constraints = Constraints(
        4, counts=(cases.size(4, high=2), cases.quota(0, [1, 1, 0, 0], low=2))
    )
    with pytest.raises(Infeasible, match="No formula"):
        optimize(Additive(np.ones(4)), constraints, "threshold", np.array([[0.0], [1], [0], [1]]))


def test_greedy_adds_the_best_affordable_candidate_each_time():
    rng = np.random.default_rng(6)
    outcomes, costs = rng.gamma(1, 1, (60, 3)), rng.uniform(1, 9, 60)
    utility, members = LogLinear(outcomes, np.ones(3), cost=0.1), np.zeros(60, dtype=bool)
    while True:
        grown = members | np.eye(60, dtype=bool)
        gains = np.where(grown @ costs <= 70, utility.values(grown) - utility.value(members), 0)
        if gains.max() <= 1e-12:
            break
        members = grown[gains.argmax()]
    assert (greedy(utility, Constraints(60, sums=cases.budget(costs, 70))) == members).all()


def test_greedy_starts_from_nobody_with_offset_zero():
    utility = LogLinear(np.array([[9.0, 0], [2, 2], [1, 1], [0, 5]]), np.ones(2), offset=0)
    members = greedy(utility, Constraints(4, counts=(cases.size(4, high=2),)))
    assert members.tolist() == [True, True, False, False]


def test_greedy_in_batches_stops_at_the_size_and_serves_a_quota_first():
    n = 20_000
    values, holders = np.arange(n, dtype=float), np.arange(n) < 5000
    constraints = Constraints(n, counts=(cases.size(n, high=3000), cases.quota(0, holders, 1000)))
    expected = np.r_[4000:5000, 18_000:n]
    assert (np.flatnonzero(greedy(Additive(values), constraints)) == expected).all()
