"""Pruning, sums from moments and sampling, against the sum over every pair."""

import numpy as np
import pytest
from scipy import sparse

from app.core.selection import swaps
from app.core.selection.merit import measure
from app.core.selection.policies import Distribution, Independent
from app.core.selection.stability import assess_stability
from app.core.selection.swap_tiles import pair_tiles
from app.core.selection.swaps import SwapGains
from app.core.selection.utilities import Additive, Coverage, LogLinear, Pairwise, base

SIZE = 600


def make_utility(kind, rng):
    data = rng.random((SIZE, 2))
    if kind == "additive":
        return Additive(data[:, 0])
    if kind == "pairwise":
        pairs = np.argwhere(np.triu(rng.random((SIZE, SIZE)) < 0.01, 1))
        return Pairwise(data[:, 0], pairs, rng.normal(size=len(pairs)))
    if kind == "coverage":
        return Coverage(data / 100, np.ones(2))
    return LogLinear(data, np.ones(2), cost=0.01)


def make_policy(shape, rng):
    p = rng.random(SIZE)
    shapes = {"set": p.round(), "spread": p, "mostly whole": (3 * p - 1).clip(0, 1), "few": p / 100}
    return Independent(shapes[shape])


def assess(utility, policy, seed=0, **options):
    merit = measure(utility, policy)
    return assess_stability(utility, policy, merit, rng=np.random.default_rng(seed), **options)


def every_term(utility, policy):
    p, everyone = policy.probabilities, np.arange(utility.size)
    slopes, gaps = utility.gradient(p)[1], p[:, None] - p
    gains = slopes - slopes[:, None] - gaps * utility.curvature(p).block(everyone, everyone)
    return gaps.clip(0) * gains.clip(0)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["additive", "pairwise", "coverage", "log_linear"])
@pytest.mark.parametrize("shape", ["set", "spread", "mostly whole", "few"])
def test_tiles_lose_nothing(kind, shape):
    rng = np.random.default_rng(0)
    utility, policy = make_utility(kind, rng), make_policy(shape, rng)
    terms = every_term(utility, policy)

    stability = assess(utility, policy, tile=16)

    assert stability.swap_error is None
    assert stability.swap_deviation == pytest.approx(terms.sum(), rel=1e-11)
    assert [terms[swap.removed, swap.added] for swap in stability.worst_swaps] == pytest.approx(
        np.sort(terms, axis=None)[:-11:-1], rel=1e-11
    )


def test_factors_too_large_to_hold_give_the_same_answer(monkeypatch):
    rng = np.random.default_rng(1)
    utility, policy = make_utility("log_linear", rng), make_policy("spread", rng)
    exact = every_term(utility, policy).sum()
    monkeypatch.setattr(base, "HELD_FACTORS", 0)

    assert assess(utility, policy).swap_deviation == pytest.approx(exact, rel=1e-11)


@pytest.mark.slow
def test_a_sample_is_as_far_off_as_its_standard_error_says():
    rng = np.random.default_rng(2)
    utility, policy = make_utility("log_linear", rng), make_policy("spread", rng)
    exact = every_term(utility, policy).sum()

    samples = [assess(utility, policy, seed, tile=8, exact_pairs=0) for seed in range(20)]
    scores = np.array([(s.swap_deviation - exact) / s.swap_error for s in samples])

    assert abs(scores.mean()) < 0.7
    assert 0.5 < scores.std() < 1.5
    assert all(sample.swap_stable is False for sample in samples)


def test_a_good_policy_on_100_000_candidates_leaves_few_pairs_to_look_at():
    outcomes = np.random.default_rng(3).random((100_000, 3))
    utility = LogLinear(outcomes, np.ones(3))
    policy = Independent((outcomes.sum(axis=1) > 2).astype(float))

    gains = SwapGains(utility, policy, measure(utility, policy).contribution)
    pairs = pair_tiles(gains, noise=0)

    assert pairs.count.sum() < 1_000_000


def test_rounding_among_many_ties_is_not_instability():
    utility = LogLinear(np.full((3000, 1), 0.1), np.ones(1))

    stability = assess(utility, Independent((np.arange(3000) < 1000).astype(float)))

    assert (stability.swap_deviation, stability.worst_swaps) == (0, [])


def test_one_gaining_pair_among_100_000_candidates_is_found():
    # Everyone selected clashes with one outsider, and only the last would do better in their place.
    pairs = np.arange(100_000).reshape(2, -1).T
    worth = np.repeat([2, 1, 0, 1.25], [49_999, 1, 49_999, 1])
    utility = Pairwise(worth, pairs, np.full(50_000, -3.0))

    stability = assess(utility, Independent(np.repeat([1.0, 0.0], 50_000)))

    assert (stability.swap_deviation, stability.swap_error) == (0.25, None)
    assert [(swap.removed, swap.added) for swap in stability.worst_swaps] == [(49_999, 99_999)]


def test_a_distribution_too_large_to_hold_gives_the_same_answer(monkeypatch):
    rng = np.random.default_rng(4)
    utility = make_utility("log_linear", rng)
    sets = sparse.csr_array((rng.random((3, SIZE)) < 0.3).astype(float))
    policy = Distribution(sets, np.array([0.5, 0.3, 0.2]))
    held = assess(utility, policy, tile=32).swap_deviation
    monkeypatch.setattr(swaps, "HELD_ENTRIES", 0)

    assert assess(utility, policy).swap_deviation == pytest.approx(held, rel=1e-11)


def test_probabilities_from_a_coarse_score_still_settle_most_pairs():
    rng = np.random.default_rng(5)
    utility = LogLinear(rng.random((40_000, 1)), np.ones(1))
    policy = Independent(rng.integers(130, size=40_000) / 130)

    pairs = pair_tiles(SwapGains(utility, policy, measure(utility, policy).contribution), noise=0)

    assert pairs.count[~pairs.settled].sum() < 40_000**2 / 6
