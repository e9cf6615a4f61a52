"""Ratings where each candidate's true merit is known."""

import numpy as np
import pytest

from app.core.selection.ratings.model import fit_ratings
from studies.worlds.reviews import WORLDS

pytestmark = pytest.mark.slow


def trial(world, samples):
    """The true best 30 that plain means miss, and that merits miss, and the intervals' coverage."""
    found = []
    for seed in range(samples):
        columns = world.draw(np.random.default_rng(seed))
        _, first, who = np.unique(columns["id"], return_index=True, return_inverse=True)
        by, scores = np.unique(columns["reviewer"], return_inverse=True)[1], columns["score"]
        fit, truth = fit_ratings(who, by, np.array(scores)), np.array(columns["truth"])[first]
        means = np.bincount(who, scores) / np.bincount(who)
        best, *others = (set(np.argsort(-each)[:30]) for each in (truth, means, fit.merit))
        covered = np.abs(fit.merit - truth) <= 1.96 * fit.merit_error
        found.append([*(len(best - other) for other in others), covered.mean()])
    return np.mean(found, axis=0)


def test_merits_miss_about_half_as_many_of_the_best_as_plain_means():
    by_means, by_merit, coverage = trial(WORLDS[0], 30)
    assert by_means > 9 and by_merit <= 5.5
    assert 0.92 <= coverage <= 0.98


def test_the_intervals_of_a_small_committee_cover_too():
    (world,) = (each for each in WORLDS if each.name == "A small committee")
    assert 0.92 <= trial(world, 20)[2] <= 0.99
