"""The conventional regressions, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm

from app.core.audits.cases import Cases, Control
from app.core.audits.regression import least_squares, logistic

LEVEL = {"confidence": 0.95}


def sample(groups=3):
    rng = np.random.default_rng(4)
    group, branch = rng.integers(0, groups, 400), rng.integers(0, 4, 400)
    years, times = rng.normal(2000, 3, 400), rng.integers(1, 3, 400)
    index = 0.5 * group + 0.3 * branch + 0.2 * (years - 2000) - 1
    design = np.c_[np.ones(400), np.eye(groups)[group][:, 1:], np.eye(4)[branch][:, 1:], years]
    return rng, group, [Control(branch), Control.of(years)], index, design, times


def assert_agrees(found, theirs):
    assert found.coefficients.intervals.value == pytest.approx(theirs.params, rel=1e-5)
    assert found.errors == pytest.approx(theirs.bse, rel=1e-4)
    assert found.coefficients.intervals.low == pytest.approx(theirs.conf_int()[:, 0], rel=1e-3)
    assert found.coefficients.p_value == pytest.approx(theirs.pvalues, rel=1e-2, abs=1e-9)


def test_least_squares_with_counts_is_that_of_the_repeated_rows():
    rng, group, controls, index, design, times = sample()
    values = 1000 * index + rng.normal(size=400) * 500 * (1 + group)
    theirs = sm.OLS(values.repeat(times), design.repeat(times, axis=0))
    found = least_squares(Cases.of(controls, group, values, times * 1.0), 0, **LEVEL)
    assert_agrees(found, theirs.fit(cov_type="HC3", use_t=True))
    assert found.freedom == theirs.df_resid


def test_least_squares_with_sampling_weights_is_weighted_least_squares():
    rng, group, controls, index, design, _ = sample()
    values, weights = index + rng.normal(size=400), rng.random(400) + 0.2
    found = least_squares(Cases.of(controls, group, values, weights, sampled=True), 0, **LEVEL)
    assert_agrees(found, sm.WLS(values, design, weights).fit(cov_type="HC3", use_t=True))


def test_a_logit_and_its_marginal_effect():
    rng, group, controls, index, design, times = sample(groups=2)
    yes = 1.0 * (rng.logistic(size=400) < index)
    theirs = sm.Logit(yes.repeat(times), design.repeat(times, axis=0)).fit(disp=False)
    found = logistic(Cases.of(controls, group, yes, times * 1.0), 0, **LEVEL)
    assert_agrees(found, theirs)
    effect, ours = theirs.get_margeff(dummy=True), found.marginal.intervals
    assert [ours.value[0], ours.low[0], ours.high[0]] == pytest.approx(
        [effect.margeff[0], *effect.conf_int()[0]], rel=1e-4
    )


@pytest.mark.parametrize("level", [0, 2])
def test_a_category_that_decides_has_no_coefficient_and_spoils_no_other(level):
    rng, group, controls, index, design, _ = sample()
    rest = controls[0].codes != level
    yes = 1.0 * ((rng.logistic(size=400) < index) | ~rest)
    found = logistic(Cases.of(controls, group, yes), 0, **LEVEL)
    kept = np.delete(design[rest], 2 + max(level, 1), axis=1)
    theirs = sm.Logit(yes[rest], kept).fit(disp=False)
    assert found.separated.tolist() == [k in ([4] if level else [0, 3, 4, 5]) for k in range(7)]
    assert found.coefficients.intervals.value[1:3] == pytest.approx(theirs.params[1:3], rel=1e-4)
    assert found.errors[1:3] == pytest.approx(theirs.bse[1:3], rel=1e-4)


@pytest.mark.parametrize("by", ["a cut-off", "the group"])
def test_separation_gives_no_number(by):
    rng, group, controls, _, design, _ = sample()
    yes = design[:, -1] > 2001 if by == "a cut-off" else (group != 1) & (rng.random(400) < 0.5)
    found = logistic(Cases.of(controls, group, 1.0 * yes), 0, **LEVEL)
    assert found.separated[1] and found.separated[2] == (by == "a cut-off")
    assert np.isnan(
        [found.coefficients.intervals.value[1], found.marginal.intervals.value[0]]
    ).all()


def test_a_control_that_repeats_another_has_no_coefficient():
    rng, group, controls, index, design, _ = sample()
    values, twice = index + rng.normal(size=400), Control.of(2 * design[:, -1])
    found = least_squares(Cases.of([*controls, twice], group, values), 0, **LEVEL)
    value = found.coefficients.intervals.value
    assert np.isnan(value[-2:]).all() and not found.separated.any()
    assert value[:-2] == pytest.approx(sm.OLS(values, design).fit().params[:-1])
