"""Constraint checks against pair-by-pair arithmetic, and conflicts against enumeration."""

import numpy as np
import pytest

from app.core.errors import Infeasible, VerificationFailed
from app.core.selection.constraints import Constraints, Parity
from app.core.selection.optimizers.feasibility import feasible_point
from tests.core.selection.brute_force import all_sets
from tests.core.selection.optimizers import cases


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_sets_and_swaps_are_judged_as_plain_arithmetic_judges_them(seed):
    rng = np.random.default_rng(seed)
    sets = all_sets(7)
    # The first may allow no set at all. The second does, so there are sets to swap from.
    for constraints in cases.random_constraints(7, rng), cases.feasible_constraints(7, rng):
        expected = cases.allowed(constraints, sets)
        assert (constraints.allows_sets(sets) == expected).all()
        assert [not constraints.violations(members) for members in sets] == list(expected)
    bits = np.append(2 ** np.arange(7), 0)
    for index in np.flatnonzero(expected):
        leaving, joining = (np.append(np.flatnonzero(sets[index] == s), -1) for s in (True, False))
        swapped = index - bits[leaving, None] + bits[joining]
        assert (constraints.allows_swaps(sets[index], leaving, joining) == expected[swapped]).all()


def test_a_swap_in_a_lottery_exchanges_two_probabilities():
    rng = np.random.default_rng(0)
    p, costs = np.sort(rng.random(12))[::-1], rng.uniform(1, 9, 12)
    groups = np.arange(12) % 3
    constraints = Constraints(12, Parity(groups, 0.25), sums=cases.budget(costs, costs @ p + 0.5))
    allowed = constraints.allows_swaps(p, np.arange(6), np.arange(6, 12))
    for (i, j), verdict in np.ndenumerate(allowed):
        swapped = p.copy()
        swapped[[i, j + 6]] = p[[j + 6, i]]
        assert verdict == cases.allowed(constraints, swapped)
    assert 0 < allowed.mean() < 1


@pytest.mark.slow
@pytest.mark.parametrize("whole", [True, False])
def test_a_point_is_found_or_a_minimal_conflict_is_named(whole):
    sets, conflicts = all_sets(7), 0

    def possible(constraints):
        if whole:
            return cases.allowed(constraints, sets).any()
        return cases.best_mixture(constraints, sets, np.zeros(len(sets))) is not None

    for seed in range(60):
        constraints = cases.random_constraints(7, np.random.default_rng(seed))
        if possible(constraints):
            assert cases.allowed(constraints, feasible_point(constraints, whole=whole), 1e-9)
            continue
        with pytest.raises(Infeasible) as raised:
            feasible_point(constraints, whole=whole)
        named, conflicts = raised.value.members["conflict"], conflicts + 1
        for name in set(constraints.descriptions()) - set(named):
            constraints = constraints.without(name)
        assert not possible(constraints)
        assert all(possible(constraints.without(name)) for name in named)
    assert 5 <= conflicts <= 55


def test_decimal_costs_fit_a_budget_that_they_add_up_to():
    assert not Constraints(2, sums=cases.budget([0.1, 0.2], 0.3)).violations(np.ones(2, bool))


def test_one_unit_over_a_huge_budget_is_over():
    constraints = Constraints(
        3, counts=(cases.size(3, low=2),), sums=cases.budget([1e9, 1e9 + 1, 1e9 + 2], 2e9)
    )
    with pytest.raises(Infeasible):
        feasible_point(constraints, whole=True)


def test_rates_that_differ_by_a_billionth_are_not_equal():
    groups = np.repeat([0, 1], [30_000, 30_001])
    members = np.isin(np.arange(len(groups)), [0, 30_000])
    with pytest.raises(VerificationFailed, match="selection rates"):
        Constraints(len(groups), Parity(groups, 0.0)).verify(members)


def test_a_tolerance_a_hair_below_the_only_attainable_gap_is_infeasible():
    parity = Parity(np.array([0, 0, 0, 1, 1, 1]), 0.3333333)
    with pytest.raises(Infeasible, match="family=linear"):
        feasible_point(Constraints(6, parity, (cases.size(6, 1, 1),)), whole=True)
