"""Exchanges between a lottery's sets keep every set valid and every chance as it was."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from app.core.selection.constraints import Constraints
from app.core.selection.limits import Limit
from app.core.selection.lottery import mixing
from app.core.selection.lottery.households import Households
from app.core.selection.lottery.leximin import leximin_lottery
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.policies import Distribution
from tests.core.selection import brute_force as brute
from tests.core.selection.optimizers import cases
from tests.core.selection.test_lottery import check


def one_for_each(homes):
    homes = np.unique(homes, return_inverse=True)[1]
    labels = list(map(str, range(homes.max() + 1)))
    return Limit("limits/9", "the number", np.ones(len(homes)), high=1, each=homes, labels=labels)


def pool(people, places, rng):
    """Half of the seats are for a third of the people, and seven homes hold ten."""
    homes = one_for_each(rng.integers(0, people * 7 // 10, people))
    scarce = cases.quota(0, np.arange(people) % 3 == 0, places // 2)
    return Constraints(people, counts=(cases.size(people, places, places), scarce, homes))


@pytest.mark.parametrize("most_rows", [1, 100])
@pytest.mark.parametrize("seed", range(8))
def test_mixed_sets_are_valid_and_give_the_same_chances(seed, most_rows, monkeypatch):
    monkeypatch.setattr(mixing, "_MOST_ROWS", most_rows)
    monkeypatch.setattr(mixing, "_DRAWS", 500)
    rng, sets = np.random.default_rng(seed), brute.all_sets(9)
    constraints = cases.feasible_constraints(9, rng, limits=seed % 2 == 1).with_size(0, 9)
    valid = rng.permutation(sets[cases.allowed(constraints, sets)])[:4]
    start = Distribution(sparse.csr_array(valid * 1.0), rng.dirichlet(np.ones(len(valid))))
    mixed = mixing.mix_sets(start, constraints, np.arange(9), rng)
    assert cases.allowed(constraints, mixed.sets.toarray()).all()
    assert_allclose(mixed.probabilities, start.probabilities, atol=1e-12)


def test_two_go_for_two_where_exact_quotas_forbid_every_single_exchange():
    """Everyone has a row and a column of a square, and a set has one from each of both."""
    lines = [*np.eye(4)[:, np.arange(16) // 4], *np.eye(4)[:, np.arange(16) % 4]]
    constraints = Constraints(
        16, counts=tuple(cases.quota(k, x, 1, 1) for k, x in enumerate(lines))
    )
    start = np.array([np.roll(np.eye(4), shift, axis=1).ravel() for shift in range(4)])
    listed = Distribution(sparse.csr_array(start), np.full(4, 0.25))
    mixed = mixing.mix_sets(listed, constraints, np.arange(16), np.random.default_rng(0))
    assert cases.allowed(constraints, mixed.sets.toarray()).all()
    assert len(mixed.chances) > 2 * len(start)


@pytest.mark.parametrize("guess", ["as usual", "all can be parted"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in (1, 2, 3))])
def test_chances_with_households_are_those_of_enumeration(seed, guess, monkeypatch):
    if guess != "as usual":
        monkeypatch.setattr(Households, "hard_to_part", lambda self: np.zeros_like(self.shared))
    check(pool(9, 2 + seed % 2, np.random.default_rng(seed)), brute.all_sets(9))


@pytest.mark.slow
def test_a_large_pool_needs_no_household_in_its_search(monkeypatch):
    rng = np.random.default_rng(0)
    constraints = pool(300, 20, rng)
    assert not Households(constraints).hard_to_part().any()
    monkeypatch.setattr(
        Households, "keeping", lambda self, kept: None if kept.any() else self.others
    )
    found = leximin_lottery(constraints, rng, Deadline())
    listed = found.distribution.sets.toarray()
    assert cases.allowed(constraints, listed).all()
    assert_allclose(found.distribution.chances @ listed, [0.1, 0.05, 0.05] * 100, atol=1e-11)


def test_the_housemates_of_someone_who_is_included_have_no_chance():
    homes = one_for_each([0, 0, 1, 1, 2, 3])
    constraints = replace(Constraints(6, counts=(homes,)).with_size(2, 2), include=np.array([0]))
    found = leximin_lottery(constraints, np.random.default_rng(0), Deadline())
    assert_allclose(found.chances, [1, 0, 0.25, 0.25, 0.25, 0.25], atol=1e-6)
