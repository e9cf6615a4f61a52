"""The mixed model, against statsmodels and against Bayes' rule on the whole covariance matrix."""

import numpy as np
import pandas as pd
import pytest

from app.core.selection.ratings.equations import Equations
from app.core.selection.ratings.line import review_values
from app.core.selection.ratings.model import fit_ratings
from studies.worlds.reviews import reviews


def sample(seed=0, **options):
    columns = reviews(np.random.default_rng(seed), **options)
    who, by = (np.unique(columns[name], return_inverse=True)[1] for name in ("id", "reviewer"))
    return who, by, np.array(columns["score"])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The MLE may be on the boundary")
@pytest.mark.parametrize("reviewers", [6, 40])
def test_the_fit_is_that_of_statsmodels(reviewers):
    from statsmodels.formula.api import mixedlm

    who, by, scores = sample(candidates=25, reviewers=reviewers, each=4)
    frame = pd.DataFrame({"y": scores, "a": who, "b": by, "all": 0})
    parts = {"a": "0 + C(a)", "b": "0 + C(b)"}
    theirs = mixedlm("y ~ 1", frame, groups="all", vc_formula=parts).fit(method="bfgs", gtol=1e-8)
    ours, effects = fit_ratings(who, by, scores), theirs.random_effects[0].to_numpy()
    deviations = [ours.candidate_deviation, ours.reviewer_deviation, ours.noise_deviation]
    assert deviations == pytest.approx(np.sqrt([*theirs.vcomp, theirs.scale]), abs=1e-4)
    assert ours.merit == pytest.approx(theirs.fe_params.iloc[0] + effects[:25], abs=1e-4)
    assert ours.effect == pytest.approx(effects[25:], abs=1e-4)


def test_the_variances_are_those_of_the_whole_posterior():
    who, by, scores = sample(candidates=9, reviewers=5, each=2)
    found = Equations(who, by, scores).posterior(np.array([2.0, 0.7]))
    design = np.c_[np.ones(len(who)), np.eye(9)[who], np.eye(5)[by]]
    prior = np.diag(np.r_[0, [1 / 2.0] * 9, [1 / 0.7] * 5])
    covariance = found.noise_variance * np.linalg.inv(design.T @ design + prior)
    for effects, own in (found.rows, np.eye(15)[1:10]), (found.columns, np.eye(15)[10:]):
        with_mean, relative = own + np.eye(15)[0], own - own.mean(axis=0)
        assert effects.variance == pytest.approx(np.diag(with_mean @ covariance @ with_mean.T))
        assert effects.relative_variance == pytest.approx(
            np.diag(relative @ covariance @ relative.T)
        )


def test_reviewers_who_agree_exactly_leave_no_doubt_about_the_order():
    who, by, _ = sample(candidates=12, reviewers=4)
    merit = np.arange(12.0) % 5
    fit = fit_ratings(who, by, merit[who] + by)
    assert fit.merit == pytest.approx(merit + 1.5, abs=1e-3)
    assert fit.relative_error.max() < 0.01


def test_the_value_of_a_review_is_what_a_simulated_one_gains():
    rng, merit, error, noise, line = np.random.default_rng(0), 4.8, 0.6, 0.5, 5.0
    truth = rng.normal(merit, error, 400_000)
    updated = merit + error**2 / (error**2 + noise**2) * (rng.normal(truth, noise) - merit)
    (value,) = review_values(np.array([merit]), np.array([error]), noise, line)
    assert value == pytest.approx(np.mean((truth - line) * (updated > line)), abs=0.002)
