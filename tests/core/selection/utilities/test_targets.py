"""Targets in populations too large to enumerate, against the binomial and plain convolution."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from app.core.selection.utilities import Targets


def one_target(size, count):
    return Targets(np.ones((1, size), dtype=bool), np.array([count]), np.ones(1))


@pytest.mark.parametrize(
    ("chance", "count"), [(0.5, 100_100), (2**-17, 2), (0.999, 199_790), (0.3, 5)]
)
def test_equal_chances_give_binomial_tails(chance, count):
    size = 200_000
    utility, p = one_target(size, count), np.full(size, chance)
    expected, slopes = utility.gradient(p)
    assert expected == pytest.approx(
        stats.binom.sf(np.arange(count), size, chance).sum(), rel=1e-12
    )
    assert_allclose(slopes, stats.binom.cdf(count - 1, size - 1, chance), rtol=0, atol=1e-11)
    second = utility.curvature(p).block(np.array([0]), np.array([1]))
    assert_allclose(-second, stats.binom.pmf(count - 1, size - 2, chance), rtol=0, atol=1e-12)


def test_unequal_chances_give_the_convolution():
    p = np.random.default_rng(0).beta(0.4, 0.6, 1500)
    p[:3] = 0, 1, 0.5
    count = round(p.sum()) + 7
    slopes = one_target(1500, count).gradient(p)[1]
    for i in range(5):
        pmf = np.ones(1)
        for chance in np.delete(p, i):
            pmf = np.convolve(pmf, [1 - chance, chance])
        assert slopes[i] == pytest.approx(pmf[:count].sum(), abs=1e-13)
