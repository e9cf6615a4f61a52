import numpy as np
import pytest
from numpy.testing import assert_allclose

from app.core.selection.outcome_model import (
    Categories,
    Numbers,
    fit_outcome,
    residual_distribution,
)


def fit(features, outcome, seed=0):
    return fit_outcome(features, outcome, rng=np.random.default_rng(seed))


@pytest.fixture
def cohort():
    rng = np.random.default_rng(0)
    x, school = rng.normal(500, 80, 400), rng.integers(3, size=400)
    outcome = 0.01 * x + np.array([0, 2, -1])[school] + rng.normal(0, 0.5, 400)
    return [Numbers(x), Categories(school, 3)], outcome


def test_equals_ridge_solved_as_least_squares(cohort):
    (x, school), outcome = cohort
    result = fit([x, school], outcome)
    design = np.column_stack([x.values / x.values.std(), np.eye(3)[school.codes]])
    design -= design.mean(axis=0)
    stacked = np.vstack([design, np.sqrt(400 * result.penalty) * np.eye(4)])
    weights = np.linalg.lstsq(stacked, np.append(outcome - outcome.mean(), np.zeros(4)))[0]

    assert_allclose(result.model.predict([x, school]), outcome.mean() + design @ weights, 1e-9)
    assert result.rmse == pytest.approx(0.5, rel=0.1)
    assert result.beats_the_mean


def test_a_rows_residual_comes_from_a_model_that_never_saw_it(cohort):
    features, outcome = cohort
    changed = outcome.copy()
    changed[7] += 100

    assert fit(features, changed).residuals[7] - fit(features, outcome).residuals[7] == (
        pytest.approx(100, abs=1e-8)
    )


def test_unknown_features_count_as_the_training_average(cohort):
    features, outcome = cohort
    blank = [Numbers(np.array([np.nan])), Categories(np.array([-1]), 3)]

    assert fit(features, outcome).model.predict(blank) == pytest.approx([outcome.mean()])


def test_rows_without_the_outcome_are_left_out(cohort):
    (x, school), outcome = cohort
    holed = np.where(np.arange(400) < 300, outcome, np.nan)
    short = fit([Numbers(x.values[:300]), Categories(school.codes[:300], 3)], outcome[:300])

    assert_allclose(fit([x, school], holed).residuals, short.residuals, atol=1e-10)


@pytest.mark.parametrize(("rows", "width"), [(5, 1), (30, 60), (2000, 5)])
def test_noise_does_not_beat_the_mean(rows, width):
    rng = np.random.default_rng(1)
    features = [Numbers(column) for column in rng.normal(size=(width, rows))]

    assert not fit(features, rng.random(rows)).beats_the_mean


def test_a_constant_outcome_has_no_r2(cohort):
    result = fit(cohort[0], np.full(400, 0.1))

    assert (result.r2, result.rmse, result.model.intercept) == (None, 0, 0.1)


def test_constant_and_repeated_features_do_no_harm():
    x = np.arange(50.0)
    features = [Numbers(x), Numbers(x), Numbers(np.full(50, 0.1)), Numbers(np.full(50, np.nan))]

    assert_allclose(fit(features, 3 * x + 1).model.predict(features), 3 * x + 1, atol=1e-5)


def test_many_residuals_are_thinned_to_slice_means():
    residuals = np.random.default_rng(2).normal(size=1003)
    thinned = residual_distribution(residuals, most=100)

    assert len(thinned) == 100
    assert thinned.mean() == pytest.approx(residuals.mean(), abs=1e-12)
    assert thinned.std() == pytest.approx(residuals.std(), rel=0.005)
