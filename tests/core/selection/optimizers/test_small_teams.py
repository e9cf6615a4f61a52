"""Pairwise utilities beyond enumeration's reach, and the search that proves small teams best."""

from itertools import combinations

import numpy as np
import pytest

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers import small_teams
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.local_search import improve, tabu_search
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.optimizers.small_teams import TeamSearch, most_added
from app.core.selection.utilities import Pairwise
from tests.core.selection import brute_force as brute
from tests.core.selection.optimizers import cases


def team(n, rng, *, density=1.0, mean=0.0, unit=1.0):
    pairs = np.argwhere(np.triu(rng.random((n, n)) < density, 1))
    values = rng.normal(mean, 1, len(pairs)).round(rng.choice([0, 6]))
    return Pairwise(unit * rng.normal(size=n), pairs, unit * values)


@pytest.mark.parametrize("seed", range(60))
def test_from_the_worst_set_the_search_finds_and_proves_the_best(seed, monkeypatch):
    monkeypatch.setattr(small_teams, "_BATCH", 100)
    rng, sets = np.random.default_rng(seed), brute.all_sets(10)
    unit = rng.choice([1e-6, 1, 1e9])
    utility = team(10, rng, density=rng.choice([0.3, 1]), mean=rng.choice([-2, 0, 1]), unit=unit)
    constraints = cases.feasible_constraints(10, rng)
    allowed = sets[cases.allowed(constraints, sets)]
    values, sizes = utility.values(allowed), allowed.sum(axis=1)
    search = TeamSearch(utility, constraints, sizes.min(), sizes.max(), allowed[values.argmin()])
    assert search.prove(Deadline()) == pytest.approx(values.max(), abs=1e-9 * unit)
    assert utility.value(search.best) == pytest.approx(values.max(), abs=1e-9 * unit)
    assert cases.allowed(constraints, search.best)
    assert (allowed @ most_added(utility, sizes.max()) >= values - 1e-9 * unit).all()


@pytest.mark.slow
def test_a_team_of_four_among_forty_is_proved_best():
    utility = team(40, np.random.default_rng(0))
    sets = np.eye(40, dtype=bool)[list(combinations(range(40), 4))].any(axis=1)
    best = utility.values(sets).max()
    problem = Problem(utility, Constraints(40, counts=(cases.size(40, 4, 4),)))
    found = Optimizer(problem).optimize("set")
    assert found.converged
    assert (found.value, found.bound) == pytest.approx((best, best), abs=1e-9)


@pytest.mark.slow
def test_without_a_proof_the_bound_still_knows_that_the_team_is_small(monkeypatch):
    utility = team(80, np.random.default_rng(1))
    problem = Problem(utility, Constraints(80, counts=(cases.size(80, high=5),)))
    proved = Optimizer(problem).optimize("set")
    assert proved.bound == pytest.approx(proved.value, abs=1e-9)
    monkeypatch.setattr(small_teams, "_WORK_LIMIT", 0)
    assert proved.value + 1e-6 < Optimizer(problem).optimize("set").bound <= 2 * proved.value


def test_tabu_search_leaves_a_local_optimum():
    utility = Pairwise(np.zeros(6), np.array([[0, 1], [4, 5]]), np.array([1.0, 2.0]))
    constraints, start = Constraints(6, counts=(cases.size(6, 2, 2),)), np.arange(6) < 2
    assert improve(utility, constraints, start, Deadline()).value == 1
    assert utility.value(tabu_search(utility, constraints, start, 12, Deadline())) == 2
