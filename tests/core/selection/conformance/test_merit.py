"""Merit and stability under every utility, against their definitions and the slides' lemmas."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from app.core.selection.merit import measure
from app.core.selection.policies import Egalitarian, Independent
from app.core.selection.stability import assess_stability
from app.core.selection.swaps import SwapGains
from tests.core.selection import brute_force as brute

every_kind = pytest.mark.parametrize("kind", brute.KINDS)
every_mixture = pytest.mark.parametrize("shape", ["set", "independent", "distribution"])


def stability_of(utility, policy, **options):
    merit = measure(utility, policy)
    return assess_stability(utility, policy, merit, rng=np.random.default_rng(0), **options)


@pytest.mark.slow
@every_kind
@every_mixture
@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 12), marks=pytest.mark.slow)])
def test_merit_and_stability_equal_their_definitions(kind, shape, seeds):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        utility, table = brute.random_case(kind, 1 + seed % 6, rng)
        policy, chances = brute.random_policy(shape, utility.size, rng)
        merit = measure(utility, policy)
        stability = stability_of(utility, policy, tile=[1, 2, None][seed % 3])
        emc, gains = brute.emc(table, chances), brute.swap_gains(table, chances)

        assert merit.expected_utility == pytest.approx(chances @ table, abs=1e-10)
        assert_allclose(merit.emc, emc, rtol=0, atol=1e-10)
        assert_allclose(merit.contribution, brute.contributions(table, chances), rtol=0, atol=1e-10)
        assert stability.local_deviation == pytest.approx(emc.clip(0).sum(), abs=1e-10)
        deviation = brute.swap_deviation(table, chances)
        assert stability.swap_deviation == pytest.approx(deviation, abs=1e-10)
        assert bool(stability.worst_swaps) == (deviation > stability.tolerance)
        for swap in stability.worst_swaps:
            assert swap.gain == pytest.approx(gains[swap.removed, swap.added], abs=1e-10)


@every_kind
def test_egalitarian_emc_is_the_shapley_value(kind):
    utility, table = brute.random_case(kind, 5, np.random.default_rng(1))
    sizes = brute.all_sets(5).sum(axis=1)
    weights = np.array([1 / (5 * math.comb(4, k)) if k < 5 else 0 for k in sizes])

    emc = measure(utility, Egalitarian()).emc

    assert_allclose(emc, brute.emc(table, weights), rtol=0, atol=1e-10)
    assert_allclose(emc, brute.shapley(table), rtol=0, atol=1e-10)


@every_kind
def test_shapley_interactions_are_shapley_values_of_what_one_person_adds(kind):
    utility, table = brute.random_case(kind, 5, np.random.default_rng(2))
    without, within = table.reshape(2, -1)

    assert_allclose(
        utility.shapley_interactions(4), [*brute.shapley(within - without), 0], rtol=0, atol=1e-10
    )


@every_kind
def test_gradient_lemmas_against_finite_differences(kind):
    rng = np.random.default_rng(5)
    utility, table = brute.random_case(kind, 5, rng)
    theta, beta, step = rng.normal(size=5), 1.7, 1e-5
    p = expit(beta * theta)
    emc = measure(utility, Independent(p)).emc

    def slopes(function, at):
        def value(point):
            return brute.set_probabilities(function(point)) @ table

        return [(value(at + e) - value(at - e)) / (2 * step) for e in step * np.eye(5)]

    assert_allclose(beta * p * emc, slopes(lambda t: expit(beta * t), theta), rtol=0, atol=1e-8)
    assert_allclose(emc / (1 - p), slopes(lambda q: q, p), rtol=0, atol=1e-8)


@every_kind
def test_swap_lemma(kind):
    """A swap gains the difference of the two EMCs under the policy that selects neither."""
    rng = np.random.default_rng(6)
    utility, _ = brute.random_case(kind, 5, rng)
    policy = Independent(rng.random(5))
    everyone = np.arange(5)
    gains = SwapGains(utility, policy, measure(utility, policy).contribution)

    for i, j in np.argwhere(np.tri(5, k=-1)):
        neither = np.where(np.isin(everyone, [i, j]), 0, policy.probabilities)
        emc = measure(utility, Independent(neither)).emc
        assert gains.block(everyone, everyone)[i, j] == pytest.approx(emc[j] - emc[i], abs=1e-10)


@every_kind
def test_the_best_set_is_stable(kind):
    for seed in range(8):
        utility, table = brute.random_case(kind, 6, np.random.default_rng(seed))
        best = brute.all_sets(6)[table.argmax()].astype(float)

        stability = stability_of(utility, Independent(best))

        assert stability.swap_stable
        assert stability.locally_stable
        assert stability.worst_swaps == []
