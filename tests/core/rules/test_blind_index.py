"""Blind rules with features, against populations whose classes and best rule are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import ndtr, softmax

from app.core.rules.goal import Goal
from app.core.rules.proxy_features import find_proxies
from app.core.rules.rule_family import RuleFamily
from app.core.stats.class_model import fit_classes, thin
from app.core.stats.criteria import CRITERIA
from studies.rule_trials import shifted_features

SHIFT = np.array([-0.2, -1.1, 0, 0.5])


def test_the_model_finds_the_chances_that_made_the_classes():
    rng = np.random.default_rng(0)
    number, category = rng.normal(size=20_000), rng.integers(0, 3, 20_000)
    truth = softmax([0 * number, 1.5 * np.abs(number) - 1, number + category - 2], axis=0)
    classes = (rng.random(20_000) > np.cumsum(truth, axis=0)).sum(axis=0)
    features = [1e6 * number, category, np.ones(20_000)]
    model = fit_classes(features, [0, 3, 0], classes, np.ones(20_000))
    assert np.abs(np.hstack(list(model.chances(features))) - truth).mean() < 0.01


def test_thinning_keeps_a_rare_class_and_every_total():
    classes = np.append(np.tile([0, 1], 50_000), [2, 2])
    weights = np.random.default_rng(0).random(len(classes))
    rows, shares = thin(classes, weights, 1_000)
    assert np.bincount(classes[rows]) == pytest.approx([500, 500, 2], abs=5)
    expected = np.bincount(classes, weights) / weights.sum()
    assert np.bincount(classes[rows], shares) == pytest.approx(expected)


@pytest.mark.slow
def test_the_trial_meets_its_loss_and_gap_on_new_people():
    goal = Goal(CRITERIA["demographic_parity"], 0.05)
    rows, new = (shifted_features(n, np.random.default_rng(n)) for n in (30_000, 200_000))
    found = RuleFamily(rows.regions(), blind=True, people=rows.people()).best(goal)
    counts = new.counts(found)
    assert counts.loss() <= 0.287
    assert goal.criterion.gap(counts) <= 0.07
    assert found.fit.outcome.randomized_share < 0.2  # A mixture with a constant would give 1.


@pytest.mark.slow
@pytest.mark.parametrize(
    "goal",
    [
        Goal(CRITERIA["equalized_odds"], 0.02),
        Goal(CRITERIA["none"], capacity=(0.0, 0.2), min_impact_ratio=0.9),
        Goal(CRITERIA["equal_opportunity"], 0.1, 3, 1, min_impact_ratio=0.9, yes_is_good=False),
    ],
)
def test_the_loss_is_near_that_of_a_linear_program_which_knows_the_true_chances(goal):
    rows = shifted_features(12_000, np.random.default_rng(1))
    found = RuleFamily(rows.regions(), blind=True, people=rows.people()).best(goal)

    new = shifted_features(4_000, np.random.default_rng(2))
    odds = 0.35 / 0.65 * np.exp(SHIFT @ new.features - SHIFT @ SHIFT / 2)
    member, positive = np.array([1 / (1 + odds), odds / (1 + odds)]), new.score
    among = {
        "true_positive_rate": member * positive,
        "false_positive_rate": member * (1 - positive),
    }
    limits = [(np.full(4_000, 1 / 4_000), goal.capacity[1])]
    for g, h in ((0, 1), (1, 0)):
        for weights in (among[rate.name] for rate in goal.criterion.rates):
            gap = weights[g] / weights[g].sum() - weights[h] / weights[h].sum()
            limits.append((gap, goal.tolerance))
        ratio = goal.min_impact_ratio
        favored = ratio * member[g] / member[g].sum() - member[h] / member[h].sum()
        limits.append((favored, 0) if goal.yes_is_good else (-favored, 1 - ratio))
    cost = (goal.costs[0] * (1 - positive) - goal.costs[1] * positive) / 4_000
    matrix, ends = zip(*limits, strict=True)
    best = linprog(cost, sparse.csr_array(np.array(matrix)), ends, bounds=(0, 1)).fun
    steps, index = found.fit.rule[0], found.index(new.people().features)
    chances = steps.probabilities[np.searchsorted(steps.thresholds, index, "right")]
    assert cost @ chances == pytest.approx(best, abs=0.012)


def test_proxies_have_the_auc_of_the_formula_and_noise_has_none():
    rng = np.random.default_rng(3)
    people = shifted_features(6_000, rng).people()
    features = replace(people, features=people.features[1:], categories=[0] * 4)
    found = find_proxies(features, confidence=0.99, rng=rng)
    # Two normal populations whose means are d apart have an AUC of Φ(d / √2).
    assert found.together.low < ndtr(np.linalg.norm(SHIFT) / 2**0.5) < found.together.high
    assert found.alone == pytest.approx(ndtr(np.abs(SHIFT) / 2**0.5), abs=0.035)

    noise = replace(people, features=[rng.integers(0, 250, 6_000)], categories=[250])
    found = find_proxies(noise, confidence=0.99, rng=rng)
    assert found.together.low < 0.5 < found.together.high
