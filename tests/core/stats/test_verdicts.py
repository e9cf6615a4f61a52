import numpy as np
import pytest

from app.core.stats.reference import most_favored
from app.core.stats.verdicts import lowest_ratio


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rates", "sizes"),
    [
        ([0.5] * 8, [60] * 8),
        ([0.5, 0.4, 0.5, 0.95], [300, 300, 40, 5]),
        ([0.3, 0.3], [40, 2000]),
        ([0.05, 0.9], [500, 4]),
    ],
)
def test_the_lowest_ratio_is_covered_although_the_data_picks_the_reference(rates, sizes):
    rng, rates, sizes = np.random.default_rng(0), np.array(rates), np.array(sizes)
    top = np.where(sizes >= 30, rates, 0).argmax()
    truth, covered = np.delete(rates, top).min() / rates[top], []
    for favored in rng.binomial(sizes, rates, (200, len(sizes))) * 1.0:
        found = lowest_ratio(favored, sizes * 1.0, None, risk=0.05)
        assert found.groups[1] == most_favored(favored / sizes, sizes)
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.93


def test_a_group_with_nobody_favored_has_a_ratio_of_0():
    found = lowest_ratio(np.array([0.0, 50]), np.array([100.0, 100]), None, risk=0.05)
    assert found.value == found.low == 0 and 0 < found.high < 0.1
