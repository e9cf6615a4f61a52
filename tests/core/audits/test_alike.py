"""Comparisons among people who are alike, against formulas and against what must not matter."""

from itertools import permutations

import numpy as np
import pytest
import statsmodels.api as sm

from app.core.audits import boosting
from app.core.audits.alike import Alike
from app.core.audits.alike_by_proxy import AlikeByProxy
from app.core.audits.cases import Cases, Control
from app.core.audits.design import indicators
from app.core.audits.drivers import drivers
from app.core.audits.strata import mantel_haenszel
from app.core.errors import Crashed

LEVEL = {"confidence": 0.95}


def ends(found, g=1):
    intervals = found.difference.intervals
    return intervals.value[g], intervals.low[g], intervals.high[g], found.difference.p_value[g]


def adjusted(columns, groups, outcome, weights=None, **options):
    cases = Cases.of(list(map(Control.of, columns)), groups, outcome, weights, **options)
    return Alike(cases, 0).amounts(**LEVEL)


def stepped(people=400, seed=0):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 2, people)
    columns = rng.normal(size=(2, people)) + 0.5 * groups
    return columns, groups, 3.0 * (columns > 0).all(axis=0) + groups + rng.normal(size=people)


@pytest.mark.slow
@pytest.mark.parametrize("sampled", [False, True])
def test_the_order_of_rows_changes_nothing(sampled):
    columns, groups, outcome = stepped()
    rng = np.random.default_rng(1)
    rows = rng.integers(0, 400, 500)
    weights = rng.integers(1, 4, 500) * 1.0
    first, second = (
        ends(adjusted(columns[:, r], groups[r], outcome[r], w, sampled=sampled))
        for r, w in ((rows, weights), (rows[::-1], weights[::-1]))
    )
    assert first == second and first[1] < 1 < first[2]


def test_a_count_is_that_many_rows_and_units_do_not_matter():
    columns, groups, outcome = stepped()
    times = np.random.default_rng(1).integers(1, 4, 400)
    counted = ends(adjusted(columns, groups, outcome, times * 1.0))
    repeated = columns.repeat(times, axis=1), groups.repeat(times), outcome.repeat(times)
    assert ends(adjusted(*repeated)) == counted
    rescaled = ends(adjusted(1e6 + 1000 * columns, groups, outcome, times * 1.0))
    assert rescaled == pytest.approx(counted, rel=1e-4)


def test_within_strata_an_amount_has_the_coefficient_and_error_of_fixed_effects():
    rng = np.random.default_rng(2)
    job, groups = rng.integers(0, 8, 600), rng.integers(0, 2, 600)
    pay = job**2 + groups + rng.normal(size=600) * (1 + groups)
    theirs = sm.OLS(pay, np.c_[groups, np.eye(8)[job]]).fit(cov_type="HC2")
    found = ends(adjusted([job * 1.0], groups, pay))
    assert found[0] == pytest.approx(theirs.params[0])
    assert found[1:3] == pytest.approx(theirs.conf_int()[0], abs=0.003)


def test_sampling_weights_on_strata_give_mantel_and_haenszels_difference_and_ratio():
    rng = np.random.default_rng(3)
    job, groups, weights = rng.integers(0, 5, 900), rng.integers(0, 2, 900), rng.random(900) + 0.5
    hired = 1.0 * (rng.random(900) < 0.2 + 0.1 * job - 0.1 * groups)
    tables = (np.bincount(2 * job + groups, w).reshape(5, 2) for w in (weights * hired, weights))
    theirs = mantel_haenszel(*tables, 0, **LEVEL)
    cases = Cases.of([Control(job)], groups, hired, weights, sampled=True)
    found = Alike(cases, 0).decisions(**LEVEL)
    assert ends(found)[0] == pytest.approx(theirs.difference.value[1])
    assert found.ratio.value[1] == pytest.approx(theirs.ratio.value[1])
    assert found.ratio.low[1] == pytest.approx(theirs.ratio.low[1], abs=0.02)


def test_a_pooled_p_value_is_small_exactly_where_the_interval_leaves_out_zero():
    rng = np.random.default_rng(4)
    people = rng.integers(0, 12, (6, 3000)) * 1.0
    people[:, 0] = 9
    favored = rng.binomial(people.astype(int), rng.random((1, 3000))) * 1.0
    found = mantel_haenszel(favored, people, 0, **LEVEL)
    shown = (found.difference.low > 0) | (found.difference.high < 0)
    assert 500 < shown.sum() < 2500 and (shown == (found.p_value <= 0.05)).all()


@pytest.mark.parametrize("inside", [lambda x: x > 0.3, lambda x: abs(x) < 0.5])
def test_groups_that_a_number_separates_have_no_figure(inside):
    x, noise = np.random.default_rng(5).normal(size=(2, 2000))
    found = adjusted([x], inside(x).astype(int), x + noise)
    assert np.isnan(ends(found)).all() and found.share[1] < 0.05


def test_probabilities_of_0_and_1_are_known_groups():
    rng = np.random.default_rng(6)
    groups = rng.integers(0, 3, 3000)
    job = rng.binomial(3, 0.3 + 0.2 * groups)
    pay = 5.0 * job**2 + np.array([0, -2, 1])[groups] + rng.normal(size=3000)
    by_proxy = AlikeByProxy(Cases.of([Control(job)], np.eye(3)[groups], pay), 0).amounts(**LEVEL)
    theirs = sm.OLS(pay, np.c_[np.eye(3)[groups][:, 1:], np.eye(4)[job]]).fit(cov_type="HC2")
    for g in (1, 2):
        assert ends(by_proxy, g)[:3] == pytest.approx(
            [theirs.params[g - 1], *theirs.conf_int()[g - 1]], abs=0.01
        )


def shares_of(columns, groups, outcome):
    alike = Alike(cases := Cases.of(list(map(Control.of, columns)), groups, outcome), 0)
    raw = outcome[groups == 1].mean() - outcome[groups == 0].mean()
    explained = np.array([np.nan, raw - ends(alike.amounts(**LEVEL))[0]])
    found = drivers(alike.expected, indicators(cases.codes), 0, explained, **LEVEL)
    assert found.value[1].sum() == pytest.approx(explained[1])
    return found


def test_a_straight_lines_share_is_its_slope_times_the_difference_in_means():
    rng = np.random.default_rng(7)
    groups = rng.integers(0, 2, 1000)
    columns, slopes = rng.normal(size=(3, 1000)) + np.outer([1, -0.5, 1], groups), [2, 3, 0]
    gaps = columns[:, groups == 1].mean(axis=1) - columns[:, groups == 0].mean(axis=1)
    found = shares_of(columns, groups, slopes @ columns - groups)
    assert found.value[1] == pytest.approx(slopes * gaps, abs=1e-6)
    assert (found.low[1] <= [2, -1.5, 1e-6]).all() and (found.high[1] >= [2, -1.5, -1e-6]).all()


def test_an_interaction_is_shared_as_by_shapleys_formula():
    rng = np.random.default_rng(8)
    groups = rng.integers(0, 2, 6000)
    chances = np.array([[0.6, 0.7, 0.5], [0.3, 0.6, 0.2]])
    columns = 1.0 * (rng.random((3, 6000)) < chances[groups].T)
    expected = np.zeros(3)
    for order in permutations(range(3)):
        means = chances[0].copy()
        for k in order:
            before = 10 * means[0] * means[1] + means[2]
            means[k] = chances[1, k]
            expected[k] += (10 * means[0] * means[1] + means[2] - before) / 6
    found = shares_of(columns, groups, 10 * columns[0] * columns[1] + columns[2])
    assert (found.low[1] < expected).all() and (expected < found.high[1]).all()
    assert (found.high - found.low)[1].max() < 0.5


def test_a_missing_openmp_library_is_named(monkeypatch):
    def fail(name):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(boosting.importlib, "import_module", fail)
    with pytest.raises(Crashed, match="brew install libomp"):
        adjusted(*stepped())
