import numpy as np
import pytest

from app.core.stats.impact import above_median, impact_ratios, small_categories


def test_the_flag_agrees_with_integer_arithmetic():
    for n in range(1, 40):
        selected, size = np.arange(n + 1.0), np.full(n + 1, float(n))
        for top in range(1, n + 1):
            got = impact_ratios(selected, size, reference=top)
            assert got.flagged == [5 * x < 4 * top for x in range(n + 1)]


def test_one_person_in_a_trillion_decides_the_flag():
    got = impact_ratios(np.array([6e11, 6e11 - 1, 7.5e11]), np.full(3, 1e12))
    assert got.flagged == [False, True, False]


@pytest.mark.parametrize("weight", [0.1, 0.3, 0.7, 1 / 3, 1.1])
def test_rounding_in_weights_does_not_decide_the_flag(weight):
    totals = np.cumsum(np.full(100, weight))
    got = impact_ratios(totals[[59, 74]], totals[[99, 99]])
    assert got.flagged == [False, False]


def test_there_is_no_ratio_when_nobody_is_selected():
    got = impact_ratios(np.zeros(2), np.ones(2))
    assert got.ratios == got.flagged == [None, None]


def test_exactly_two_percent_is_not_small():
    assert small_categories(np.array([6.0, 7.0, 337.0]), 350).tolist() == [True, False, False]


@pytest.mark.parametrize("seed", range(40))
def test_weighted_median_is_that_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    size = 5 if seed % 4 else 3000
    scores, weights = rng.integers(2 * size, size=size).astype(float), rng.integers(1, 4, size)
    repeated = np.repeat(scores, weights)
    expected = np.median(repeated)
    for values, w in ((repeated, None), (scores, weights * 1.0), (scores, weights * 0.1)):
        median, above = above_median(values, w)
        assert median == expected
        assert above.tolist() == (values > expected).tolist()
