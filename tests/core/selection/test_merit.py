"""Merit and stability against their definitions, the slides' lemmas and Shapley's axioms."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

from app.core.errors import VerificationFailed
from app.core.selection.merit import measure, shapley_values
from app.core.selection.policies import Distribution, Egalitarian, Independent, top_ranked
from app.core.selection.stability import assess_stability
from app.core.selection.swaps import SwapGains
from app.core.selection.utilities import Additive, DenseTable
from tests.core.selection import brute_force as brute

every_kind = pytest.mark.parametrize("kind", brute.KINDS)
every_mixture = pytest.mark.parametrize("shape", ["set", "independent", "distribution"])


def random_policy(shape, size, rng):
    """A policy, and the probability that it gives each of the 2^N sets."""
    if shape == "distribution":
        listed = rng.choice(2**size, min(2**size, 5), replace=False)
        chances = np.zeros(2**size)
        chances[listed] = rng.dirichlet(np.ones(len(listed)))
        sets = sparse.csr_array(brute.all_sets(size)[listed].astype(float))
        return Distribution(sets, chances[listed]), chances
    p = brute.awkward_probabilities(size, rng)
    p = p.round() if shape == "set" else p
    return Independent(p), brute.set_probabilities(p)


def stability_of(utility, policy, **options):
    merit = measure(utility, policy)
    return assess_stability(utility, policy, merit, rng=np.random.default_rng(0), **options)


@every_kind
@every_mixture
def test_merit_and_stability_equal_their_definitions(kind, shape):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        utility, table = brute.random_case(kind, 1 + seed % 6, rng)
        policy, chances = random_policy(shape, utility.size, rng)
        merit = measure(utility, policy)
        stability = stability_of(utility, policy, tile=[1, 2, None][seed % 3])
        emc, gains = brute.emc(table, chances), brute.swap_gains(table, chances)

        assert merit.expected_utility == pytest.approx(chances @ table, abs=1e-10)
        assert_allclose(merit.emc, emc, rtol=0, atol=1e-10)
        assert_allclose(merit.contribution, brute.contributions(table, chances), rtol=0, atol=1e-10)
        assert stability.local_deviation == pytest.approx(emc.clip(0).sum(), abs=1e-10)
        assert stability.swap_deviation == pytest.approx(
            brute.swap_deviation(table, chances), abs=1e-10
        )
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


@pytest.mark.parametrize("shape", ["set", "independent", "distribution", "egalitarian"])
def test_linearity_and_null_players(shape):
    rng = np.random.default_rng(3)
    first, second = np.tile(rng.normal(size=(2, 16)), 2)  # Candidate 4 changes nothing.
    policy = Egalitarian() if shape == "egalitarian" else random_policy(shape, 5, rng)[0]

    one, two, both = (
        measure(DenseTable(table), policy).emc for table in (first, second, 2 * first - 3 * second)
    )

    assert_allclose(both, 2 * one - 3 * two, rtol=0, atol=1e-12)
    assert both[4] == pytest.approx(0, abs=1e-12)


def test_interchangeable_candidates_have_equal_merit_when_treated_alike():
    table = np.random.default_rng(4).normal(size=(8, 4))
    table[:, 1] = table[:, 2]
    utility = DenseTable(table.ravel())

    for policy in Egalitarian(), Independent(np.array([0.3, 0.3, 0.9, 0.0, 1.0])):
        emc = measure(utility, policy).emc
        assert emc[0] == pytest.approx(emc[1], abs=1e-12)


@every_mixture
def test_perfect_substitutes_have_equal_emc_under_any_policy(shape):
    """The slides' symmetry: U(a + i) = U(a + j) for every a, also one that holds either."""
    rng = np.random.default_rng(4)
    table = rng.normal(size=(8, 4))
    table[:, 1] = table[:, 2] = table[:, 3]

    emc = measure(DenseTable(table.ravel()), random_policy(shape, 5, rng)[0]).emc

    assert emc[0] == pytest.approx(emc[1], abs=1e-12)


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


def test_shapley_values_that_miss_their_sum_are_withheld():
    class Faulty(Additive):
        def shapley(self, progress):
            return self.net * 1.000001

    with pytest.raises(VerificationFailed):
        shapley_values(Faulty(np.ones(3)))


@pytest.mark.parametrize(
    ("size", "chosen", "tied"),
    [(0, [], 0), (1, [3], 0), (2, [0, 3], 2), (3, [0, 2, 3], 0), (4, [0, 1, 2, 3], 0)],
)
def test_ranking_breaks_ties_by_row_and_counts_them(size, chosen, tied):
    mask, count = top_ranked(np.array([5.0, 1.0, 5.0, 9.0]), size)

    assert (np.flatnonzero(mask).tolist(), count) == (chosen, tied)
