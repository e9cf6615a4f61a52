"""The audits' estimates agree with SciPy and statsmodels, and keep their promises in simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep

from app.core.audits.amounts import Moments, medians
from app.core.audits.proxies import ProxyFit
from app.core.audits.strata import mantel_haenszel, trends
from app.core.stats.comparisons import (
    difference_interval,
    fisher_p_values,
    holm,
    ratio_interval,
)
from studies import audit_promises as promises

LEVEL = {"confidence": 0.95}


def ends(intervals, at=0):
    return pytest.approx((intervals.low[at], intervals.high[at]), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("table", [(805, 1795, 349, 1488), (3, 12, 40, 90), (19, 20, 7, 31)])
def test_intervals_for_two_rates_are_those_of_statsmodels(table):
    arrays = np.array(table, dtype=float)[:, None]
    newcombe = confint_proportions_2indep(*table, method="newcomb")
    assert newcombe == ends(difference_interval(*arrays, **LEVEL))
    ratio = confint_proportions_2indep(*table, method="score", compare="ratio")
    assert tuple(ratio) == ends(ratio_interval(*arrays, **LEVEL))


def test_a_ratio_with_nobody_above_or_below():
    found = ratio_interval(*np.array([[0.0, 5], [10, 10], [5, 0], [10, 10]]), **LEVEL)
    assert found.value[0] == found.low[0] == 0 < found.high[0] < 1 and np.isnan(found.value[1])


def test_fishers_test_is_scipys():
    rng = np.random.default_rng(0)
    n, m = np.rint(10 ** rng.uniform(0, rng.choice([1.2, 3, 5.5], 150), (2, 150))).astype(int)
    m[:30] = n[:30]
    p = rng.choice([0.002, 0.3, 0.5, 0.99], 150)
    x, y = rng.binomial(n, p), rng.binomial(m, p * rng.choice([1, 0.97, 0.5], 150))
    expected = [stats.fisher_exact(t).pvalue for t in np.array([[x, n - x], [y, m - y]]).T]
    found = fisher_p_values(*np.array([x, n, y, m], dtype=float))
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-290)


def test_fishers_test_on_billions_meets_the_normal_curve():
    found = fisher_p_values(*np.array([[5e11 + 1e6], [1e12], [5e11], [1e12]]))
    assert found == pytest.approx(2 * stats.norm.sf(2**0.5), rel=1e-4)


@pytest.mark.slow
def test_holms_adjustment_is_that_of_statsmodels():
    p = np.random.default_rng(1).random(9) ** 3
    assert holm(np.append(p, np.nan))[:-1] == pytest.approx(multipletests(p, method="holm")[1])


def test_strata_agree_with_statsmodels_and_one_stratum_with_the_plain_comparison():
    rng = np.random.default_rng(2)
    people = rng.integers(20, 90, (5, 2))
    favored = rng.binomial(people, [0.4, 0.5])
    table = sm.stats.StratifiedTable(np.array([favored.T, (people - favored).T]).swapaxes(0, 1))
    found = mantel_haenszel(favored * 1.0, people * 1.0, 1, **LEVEL)
    assert found.ratio.value[0] == pytest.approx(table.riskratio_pooled)
    assert found.p_value[0] == pytest.approx(table.test_null_odds().pvalue)
    one = mantel_haenszel(np.array([[30.0, 50]]), np.array([[100.0, 120]]), 1, **LEVEL)
    assert confint_proportions_2indep(30, 100, 50, 120, method="wald") == ends(one.difference)
    assert confint_proportions_2indep(30, 100, 50, 120, "log", "ratio") == ends(one.ratio)


def test_a_trend_is_the_weighted_slope_of_the_differences():
    people, times = np.array([[100.0, 50], [0, 80], [60, 60], [200, 90]]), np.array([0.0, 1, 2, 5])
    favored = people * np.c_[0.5 - 0.02 * times, 0.6 + 0.01 * times]
    assert trends(favored, people, times, 1, **LEVEL)[0].value[0] == pytest.approx(-0.03)


def test_means_agree_with_scipy_and_weights_are_repeats():
    rng = np.random.default_rng(3)
    groups, values, times = np.arange(40) % 2, rng.lognormal(size=40), rng.integers(1, 4, 40)
    a, b = (np.repeat(values[g::2], times[g::2]) for g in (0, 1))
    moments, welch = (
        Moments.of(groups, values, times * 1.0, group_count=2),
        stats.ttest_ind(a, b, equal_var=False),
    )
    assert tuple(stats.ttest_1samp(a, 0).confidence_interval()) == ends(moments.means(**LEVEL))
    found = moments.differences(1, **LEVEL)
    assert tuple(welch.confidence_interval()) == ends(found.intervals)
    assert found.p_value[0] == pytest.approx(welch.pvalue)
    cohen = stats.ttest_ind(a, b).statistic * np.sqrt(1 / len(a) + 1 / len(b))
    assert moments.standardized(1, **LEVEL).value[0] == pytest.approx(cohen)
    assert medians(groups, values, times * 1.0) == pytest.approx([np.median(a), np.median(b)])


def test_proxy_rates_are_those_of_statsmodels_and_plain_rates_where_groups_are_known():
    rng = np.random.default_rng(5)
    chances, selected, ones = (
        rng.dirichlet([1, 1, 1], 400),
        rng.integers(0, 2, 400) * 1.0,
        np.ones(400),
    )
    found, theirs = (
        ProxyFit(chances, ones).rates(selected, ones),
        sm.OLS(selected, chances).fit(cov_type="HC3"),
    )
    assert found.raw == pytest.approx(theirs.params)
    terms = (np.linalg.pinv(chances) * theirs.get_influence().resid_press) ** 2
    widening = 1 + 1.25 * (terms**2).sum(axis=1) / terms.sum(axis=1) ** 2
    assert found.covariance == pytest.approx(theirs.cov_params() * np.outer(widening, widening))
    known, label = np.eye(3)[chances.argmax(axis=1)], rng.integers(0, 2, 400) * 1.0
    rates = ProxyFit(known, ones).rates(selected * label, label)
    assert rates.raw == pytest.approx((selected * label) @ known / (label @ known))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("simulate", "runs", "case"),
    [
        (promises.two_rates, 500, {"sizes": (30, 200), "rates": (0.5, 0.6)}),
        (promises.controls, 400, {"sizes": (15, 300), "strata": 4}),
        (promises.amounts, 400, {"sizes": (6, 200)}),
        (promises.proxies, 400, {"people": 600}),
        (promises.models, 200, {"sizes": (300, 25)}),
    ],
)
def test_intervals_cover_with_small_and_unequal_groups(simulate, runs, case):
    assert min(simulate(runs, **case).values()) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(2000, 2000), (900, 600, 300, 100, 50, 30, 15, 8)])
def test_a_classifier_at_its_limit_rarely_gets_a_verdict(sizes):
    assert max(promises.verdicts(400, sizes).values()) <= 0.05
