"""Lotteries that respect merit, against plain simulation over every valid set."""

import numpy as np
import pytest

from app.core.errors import Infeasible, OutOfTime
from app.core.selection.constraints import Constraints, Parity
from app.core.selection.limits import Limit
from app.core.selection.lottery import best_sets
from app.core.selection.lottery.merit import merit_lottery
from app.core.selection.optimizers.deadline import Deadline
from tests.core.selection.brute_force import all_sets

N = 12
SETS = all_sets(N) > 0


def quota(members, low, high):
    return Limit("quota", "some", np.isin(np.arange(N), members).astype(float), low, high)


def random_constraints(rng):
    """Quotas that overlap, so that the relaxation is often fractional, and at times more."""
    quotas = tuple(quota(rng.choice(N, 6, replace=False), 2, rng.choice([2, 3])) for _ in range(3))
    budget = Limit("budget", "cost", rng.integers(1, 9, N).astype(float), -np.inf, 22)
    return Constraints(
        N,
        parity=Parity(np.arange(N) % 2, 0.2) if rng.random() < 0.3 else None,
        counts=quotas,
        sums=(budget,) * int(rng.random() < 0.5),
        include=np.array([0] * int(rng.random() < 0.3), dtype=np.intp),
        exclude=np.array([1] * int(rng.random() < 0.3), dtype=np.intp),
    ).with_size(rng.choice([-np.inf, 5]), 5)


def lottery(constraints, merit, error, seed=0, seconds=np.inf):
    merit, error = np.broadcast_arrays(np.array(merit, dtype=float), error)
    return merit_lottery(constraints, merit, error, np.random.default_rng(seed), Deadline(seconds))


@pytest.mark.slow
def test_each_best_set_is_that_of_enumeration(monkeypatch):
    monkeypatch.setattr(best_sets, "_CORE", 0)
    monkeypatch.setattr(best_sets, "_MOST_ENUMERATED", 0)
    rng, searches = np.random.default_rng(0), 0
    for constraints in (random_constraints(rng) for _ in range(25)):
        if len(valid := SETS[constraints.allows_sets(SETS)]):
            search = best_sets.BestSets(constraints, Deadline())
            for gains in rng.normal(300, 1000, (4, N)):
                assert search.find(gains).tolist() == valid[(valid @ gains).argmax()].tolist()
            searches += search.searches
    assert searches > 20


@pytest.mark.slow
def test_the_chances_are_those_of_plain_simulation():
    rng, constraints = np.random.default_rng(1), Constraints(N, counts=(quota(range(5), 2, 3),))
    constraints, merit, error = constraints.with_size(4, 4), rng.normal(5, 1, N), rng.random(N)
    valid = SETS[constraints.allows_sets(SETS)]
    expected = valid[(rng.normal(merit, error, (20_000, N)) @ valid.T).argmax(axis=1)].mean(axis=0)

    found = lottery(constraints, merit, error)

    assert found.chances == pytest.approx(expected, abs=found.simulation_error)
    assert constraints.allows_sets(found.distribution.sets.toarray() > 0).all()
    assert found.best.tolist() == valid[(valid @ merit).argmax()].tolist()


def test_the_alike_have_one_chance_and_more_merit_never_has_less():
    merit = np.array([5, 5, 5, 5.001, 5.002, 4.999, 4, 4, 6, 6, 5, 1])
    found = lottery(Constraints(N).with_size(5, 5), merit, 0.5)
    assert (np.diff(found.chances[np.argsort(merit)]) >= 0).all()
    assert len(set(found.chances[merit == 5])) == 1 and found.chances[-1] == 0
    assert found.distribution.probabilities == pytest.approx(found.chances, abs=1e-12)


@pytest.mark.slow
def test_raising_one_merit_never_lowers_its_chance():
    error, constraints = np.linspace(0.2, 1, N), Constraints(N).with_size(4, 4)
    merits = [np.r_[own, np.linspace(4, 6, N - 1)] for own in (4.9, 5.3, 5.31, 5.6, 7)]
    chances = [lottery(constraints, merit, error).chances[0] for merit in merits]
    assert chances == sorted(chances) and chances[0] < 0.2 and chances[-1] > 0.99


@pytest.mark.slow
@pytest.mark.parametrize("level", [0, 1e12])
def test_without_errors_it_is_the_best_set_with_ties_by_lot(level):
    found = lottery(Constraints(10).with_size(4, 4), level + np.array([5, 5] + [4] * 7 + [3]), 0)
    assert found.chances.tolist() == [1, 1] + [2 / 7] * 7 + [0]
    assert len(found.distribution.chances) == 21


def test_no_valid_set_and_no_time_are_errors():
    with pytest.raises(Infeasible):
        lottery(Constraints(N, counts=(quota([0], 2, 3),)).with_size(4, 4), np.ones(N), 1)
    with pytest.raises(OutOfTime, match="time_limit"):
        lottery(Constraints(N).with_size(4, 4), np.ones(N), 1, seconds=0)
