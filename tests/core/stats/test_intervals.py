from itertools import permutations

import numpy as np
import pytest
from scipy.stats import binomtest

from app.core.stats.counts import Counts
from app.core.stats.criteria import CRITERIA
from app.core.stats.intervals import gap_interval, wilson


def selections(selected, size):
    selected, size = np.asarray(selected, dtype=float), np.asarray(size, dtype=float)
    return Counts(tp=0 * size, fp=selected, tn=size - selected, fn=0 * size)


def simulate(rng, size, base_rate, tpr, fpr):
    positives = rng.binomial(size, base_rate)
    tp, fp = rng.binomial(positives, tpr), rng.binomial(size - positives, fpr)
    return Counts(*np.array([tp, fp, size - positives - fp, positives - tp], dtype=float))


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(("x", "n"), [(0, 1), (2, 2), (1, 29), (81, 263), (3, 10**7)])
def test_wilson_matches_scipy(x, n, confidence):
    expected = binomtest(x, n).proportion_ci(confidence, method="wilson")
    got = wilson(np.array([x]), np.array([n]), confidence=confidence)
    assert (got.low[0], got.high[0]) == pytest.approx(expected, abs=1e-12)


def test_a_rate_without_trials_is_undefined():
    got = wilson(np.zeros(1), np.zeros(1), confidence=0.95)
    assert np.isnan([got.value, got.low, got.high]).all()


@pytest.mark.slow
@pytest.mark.parametrize("group_count", [2, 5, 260])
def test_gap_bounds_match_a_loop_over_pairs(group_count):
    rng = np.random.default_rng(group_count)
    size = rng.integers(1, 300, group_count)
    selected = rng.binomial(size, rng.uniform(0.2, 0.8, group_count))
    level = 1 - 0.05 / (group_count * (group_count - 1) / 2)
    method = "wilson" if group_count == 2 else "exact"
    rates = [
        (x / n, *binomtest(x, n).proportion_ci(level, method))
        for x, n in zip(selected, size, strict=True)
    ]
    pairs = list(permutations(rates, 2))
    low = max(p - q - np.hypot(p - lp, uq - q) for (p, lp, _), (q, _, uq) in pairs)
    high = max(p - q + np.hypot(up - p, q - lq) for (p, _, up), (q, lq, _) in pairs)

    gap = gap_interval(CRITERIA["demographic_parity"], selections(selected, size), confidence=0.95)

    assert (gap.low, gap.high) == pytest.approx((max(low, 0), min(high, 1)), abs=1e-8)
    assert gap.value == pytest.approx(np.ptp(selected / size))
    assert gap.value == pytest.approx(rates[gap.highest][0] - rates[gap.lowest][0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "tpr", "fpr", "runs"),
    [
        ([5000, 5000], 0.7, 0.2, 1500),
        ([30, 30], 0.7, 0.2, 400),
        ([5000, 2000, 500, 100, 20, 2], 0.7, 0.2, 400),
        ([1000] * 8, 0.7, 0.2, 400),
        ([100_000] + [4] * 50, 0.98, 0.01, 200),
        ([50] * 200, 0.7, 0.2, 60),
    ],
    ids=["two", "two small", "uneven", "eight", "tiny with rare errors", "two hundred"],
)
def test_a_fair_classifiers_interval_holds_zero(sizes, tpr, fpr, runs):
    rng = np.random.default_rng(0)
    held = {name: [] for name in ("equalized_odds", "demographic_parity", "test_fairness")}
    for _ in range(runs):
        counts = simulate(rng, np.array(sizes), 0.4, tpr, fpr)
        for name, outcomes in held.items():
            outcomes.append(gap_interval(CRITERIA[name], counts, confidence=0.95).low == 0)
    two_standard_errors = 2 * np.sqrt(0.95 * 0.05 / runs)
    for name, outcomes in held.items():
        assert np.mean(outcomes) >= 0.95 - two_standard_errors, name


def test_an_unfair_classifiers_interval_holds_its_true_gap_and_not_zero():
    rng = np.random.default_rng(0)
    tpr = np.array([0.7, 0.65, 0.5])
    gaps = [
        gap_interval(
            CRITERIA["equalized_odds"],
            simulate(rng, np.full(3, 1000), 0.4, tpr, 0.2),
            confidence=0.95,
        )
        for _ in range(400)
    ]
    assert np.mean([gap.low <= 0.2 <= gap.high for gap in gaps]) >= 0.95
    assert np.mean([gap.low > 0 for gap in gaps]) >= 0.95


@pytest.mark.parametrize("scale", [1e-100, 1e-3, 1, 1e13])
def test_bounds_surround_the_gap_at_any_scale_of_weights(scale):
    counts = selections(scale * np.array([0, 3, 5]), scale * np.array([5, 9, 10]))
    gap = gap_interval(CRITERIA["demographic_parity"], counts, confidence=0.95)
    assert 0 <= gap.low <= gap.value <= gap.high <= 1
    assert (gap.high - gap.low < 1e-6) == (scale > 1)


def test_no_gap_without_two_groups_for_every_rate():
    counts = selections([1, 2], [5, 5])
    assert gap_interval(CRITERIA["predictive_equality"], counts, confidence=0.95) is not None
    assert gap_interval(CRITERIA["equalized_odds"], counts, confidence=0.95) is None
    assert np.isnan(CRITERIA["equalized_odds"].gap(counts))
