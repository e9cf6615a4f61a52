"""Merit against Shapley's axioms, and the checks around it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.core.errors import VerificationFailed
from app.core.selection.merit import measure, shapley_values
from app.core.selection.policies import Egalitarian, Independent, top_ranked
from app.core.selection.utilities import Additive, DenseTable
from tests.core.selection import brute_force as brute

every_mixture = pytest.mark.parametrize("shape", ["set", "independent", "distribution"])


@pytest.mark.parametrize("shape", ["set", "independent", "distribution", "egalitarian"])
def test_linearity_and_null_players(shape):
    rng = np.random.default_rng(3)
    first, second = np.tile(rng.normal(size=(2, 16)), 2)  # Candidate 4 changes nothing.
    policy = Egalitarian() if shape == "egalitarian" else brute.random_policy(shape, 5, rng)[0]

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

    emc = measure(DenseTable(table.ravel()), brute.random_policy(shape, 5, rng)[0]).emc

    assert emc[0] == pytest.approx(emc[1], abs=1e-12)


def test_shapley_values_that_miss_their_sum_are_withheld():
    class Faulty(Additive):
        def shapley(self, progress):
            return self.net * 1.000001

    with pytest.raises(VerificationFailed):
        shapley_values(Faulty(np.ones(3)))


@pytest.mark.parametrize(
    ("size", "chosen", "tied"),
    [(0, [], []), (1, [3], []), (2, [0, 3], [0, 2]), (3, [0, 2, 3], []), (4, [0, 1, 2, 3], [])],
)
def test_without_a_lot_the_earlier_wins_a_tie_and_the_tied_are_listed(size, chosen, tied):
    mask, found = top_ranked(np.array([5.0, 1.0, 5.0, 9.0]), size)

    assert (np.flatnonzero(mask).tolist(), found.tolist()) == (chosen, tied)
