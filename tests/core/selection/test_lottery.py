"""Leximin lotteries against a plain linear program over every valid set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from app.core.errors import InvalidInput
from app.core.selection.constraints import Constraints
from app.core.selection.lottery import leximin, peeling, seats
from app.core.selection.lottery.leximin import leximin_lottery
from app.core.selection.optimizers.deadline import Deadline
from tests.core.selection import brute_force as brute
from tests.core.selection.optimizers import cases


def enumerated_leximin(sets):
    """The sorted chances, by maximizing the sum of the k lowest for k = 1, 2, … (Ogryczak)."""
    count, n = sets.shape
    width, sums = count + n * (n + 1), []
    rows, gains = np.zeros((n, n, width)), np.zeros((n, width))
    for k in range(n):
        at = count + k * (n + 1)
        rows[k, :, :count], rows[k, :, at] = -1.0 * sets.T, 1
        rows[k, :, at + 1 : at + 1 + n] = -np.eye(n)
        gains[k, at], gains[k, at + 1 : at + 1 + n] = k + 1, -1
    total = [np.arange(width) < count]
    for k in range(n):
        matrix = np.vstack([*rows, -gains[:k]])
        most = np.r_[np.zeros(n * n), 1e-9 - np.array(sums)]
        sums.append(-linprog(-gains[k], matrix, most, total, [1]).fun)
    return np.diff(sums, prepend=0)


def check(constraints, sets):
    valid = sets[cases.allowed(constraints, sets)]
    found = leximin_lottery(constraints, np.random.default_rng(0), Deadline())
    listed, best = found.distribution.sets.toarray(), enumerated_leximin(valid)
    assert cases.allowed(constraints, listed).all()
    assert len(np.unique(listed, axis=0)) == len(listed)
    assert found.distribution.chances.sum() == pytest.approx(1, abs=1e-12)
    assert_allclose(found.distribution.chances @ listed, found.chances, atol=1e-11)
    assert_allclose(np.sort(found.chances), best, atol=1e-6)
    assert (found.possible == valid.any(axis=0)).all()
    assert found.proven
    assert found.bound == pytest.approx(found.chances[found.possible].min(), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("route", ["peeling", "columns"])
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in range(1, 6))]
)
def test_chances_are_those_of_enumeration(seed, route, monkeypatch):
    if route == "columns":
        monkeypatch.setattr(peeling, "_MAX_STEPS", 0)
    constraints = cases.feasible_constraints(8, np.random.default_rng(seed), limits=seed % 2 == 1)
    check(constraints.with_size(0, 5), brute.all_sets(8))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [31, 67, 73])
def test_nobody_is_held_down_because_the_first_panels_happen_to_reach_the_level(seed):
    check(
        cases.feasible_constraints(8, np.random.default_rng(seed), limits=True), brute.all_sets(8)
    )


def test_someone_whom_only_fractions_could_seat_has_no_chance():
    """Each of three pairs has one seat. Halves of 0, 1 and 2 would fill them; whole ones cannot."""
    holders = [[1, 1, 0, 1, 0], [0, 1, 1, 1, 0], [1, 0, 1, 1, 0]]
    quotas = [cases.quota(k, row, 1, 1) for k, row in enumerate(holders)]
    constraints = Constraints(5, counts=(cases.size(5, 1, 2), *quotas))
    check(constraints, brute.all_sets(5))
    found = leximin_lottery(constraints, np.random.default_rng(0), Deadline())
    assert found.possible.tolist() == [False, False, False, True, True]


@pytest.mark.slow
def test_an_assembly_is_peeled_to_the_bound_without_column_generation(monkeypatch):
    monkeypatch.setattr(leximin, "leximin_mixture", None)
    rng, limits = np.random.default_rng(0), [cases.size(200, 24, 24)]
    for values in (2, 3, 4):
        column = rng.choice(values, 200, p=rng.dirichlet(np.full(values, 9)))
        limits += [
            cases.quota(len(limits), column == v, 24 / values, 24 / values) for v in range(values)
        ]
    constraints = Constraints(200, counts=tuple(limits))
    found = leximin_lottery(constraints, rng, Deadline())
    assert cases.allowed(constraints, found.distribution.sets.toarray()).all()
    assert found.chances.min() == pytest.approx(found.bound, abs=1e-6)


def test_without_time_the_sets_are_still_valid_and_nothing_is_claimed():
    constraints = Constraints(9, counts=(cases.size(9, 3, 3),), sums=cases.budget(range(9), 10))
    found = leximin_lottery(constraints, np.random.default_rng(0), Deadline(0))
    valid = brute.all_sets(9)[cases.allowed(constraints, brute.all_sets(9))]
    assert cases.allowed(constraints, found.distribution.sets.toarray()).all()
    assert not found.proven
    assert 0 < found.chances.min() <= enumerated_leximin(valid)[0] + 1e-9 <= found.bound + 1e-8


@pytest.mark.parametrize("seed", range(20))
def test_seats_are_shared_equally_however_widely_the_counts_vary(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 9, 4)
    codes = rng.permutation(np.repeat(np.arange(4), sizes))
    panels, weights = rng.integers(0, sizes + 1, (6, 4)) * 1.0, rng.dirichlet(np.ones(6))
    found = seats.share_seats(codes, panels, weights, rng)
    listed = found.sets.toarray()
    assert listed.max() == 1
    assert {tuple(np.bincount(codes, row)) for row in listed} == set(map(tuple, panels))
    assert_allclose(found.probabilities, (weights @ panels / sizes)[codes], atol=1e-12)


def test_a_list_of_sets_that_is_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(seats, "MOST_ENTRIES", 20)
    with pytest.raises(InvalidInput, match="needs 11 sets"):
        leximin_lottery(Constraints(11).with_size(3, 3), np.random.default_rng(0), Deadline())
