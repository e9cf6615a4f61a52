import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.core.selection import brute_force as brute

pytestmark = pytest.mark.parametrize("kind", brute.KINDS)


def cases(kind, count=30):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        yield *brute.random_case(kind, 1 + seed % 6, rng), rng


def test_values_of_all_sets(kind):
    for utility, table, _ in cases(kind):
        sets = brute.all_sets(utility.size)
        assert_allclose(utility.values(sets), table, rtol=0, atol=1e-11)
        assert utility.value(sets[-1]) == pytest.approx(table[-1], abs=1e-11)


@pytest.mark.parametrize("whole_people", [False, True])
def test_expectation_and_derivatives(kind, whole_people):
    for utility, table, rng in cases(kind):
        p = brute.awkward_probabilities(utility.size, rng)
        p = p.round() if whole_people else p
        chances = brute.set_probabilities(p)
        everyone = np.arange(utility.size)
        expected, slopes = utility.gradient(p)
        curvature = utility.curvature(p)
        second = curvature.block(everyone, everyone)

        assert_allclose([expected, utility.expected(p)], chances @ table, rtol=0, atol=1e-11)
        assert_allclose(slopes, brute.contributions(table, chances), rtol=0, atol=1e-11)
        assert_allclose(second, brute.interactions(table, chances), rtol=0, atol=1e-11)
        assert (np.abs(second) <= np.outer(curvature.reach, curvature.reach) + 1e-12).all()


def test_shapley_values(kind):
    for utility, table, _ in cases(kind, 12):
        assert_allclose(utility.shapley(), brute.shapley(table), rtol=0, atol=1e-11)
