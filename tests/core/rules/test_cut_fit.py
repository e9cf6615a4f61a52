"""Capacities, impact ratios and shared thresholds, against one variable per group and score."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

from app.core.errors import VerificationFailed
from app.core.rules.best_steps import fit_mixture, fit_rule
from app.core.rules.check import check_steps
from app.core.rules.goal import Goal
from app.core.rules.hull import prediction_region, score_region
from app.core.rules.rule import Steps
from app.core.rules.single_threshold import best_threshold
from app.core.stats.counts import count_at_thresholds
from app.core.stats.criteria import CRITERIA
from tests.core.rules.plain_fits import LINEAR, probabilities, random_tally, tally


def random_case(rng, criterion, levels):
    tallies = [
        random_tally(rng, levels, whole=rng.random() < 0.5) for _ in range(rng.integers(1, 5))
    ]
    if rng.random() < 0.4:
        others = [tally(np.zeros(levels), rng.integers(1, 4, levels)) for _ in tallies]
        tallies = [replace(t, unlabelled=other) for t, other in zip(tallies, others, strict=True)]
    least, most = np.sort(rng.random(2))
    goal = Goal(
        CRITERIA[criterion],
        rng.choice([0, 0.03, 0.2]),
        *rng.uniform(0.5, 2, 2),
        capacity=[(0.0, 1.0), (0.0, least), (most, 1.0), (least, least)][rng.integers(4)],
        min_impact_ratio=rng.choice([0, 0.8, 0.95, 1]),
        yes_is_good=rng.random() < 0.5,
    )
    return tallies, goal


def plain_limits(tallies, goal, levels):
    """(cost, constant, A, b) over a probability for every group and level, with A·q <= b."""
    positive, negative, other = np.zeros((3, len(tallies), len(tallies), levels))
    for g, own in enumerate(tallies):
        places = own.scores.astype(int)
        positive[g, g, places], negative[g, g, places] = own.positive, own.negative
        other[g, g] = 0 if own.unlabelled is None else own.unlabelled.negative
    positive, negative, other = (x.reshape(len(tallies), -1) for x in (positive, negative, other))
    people = positive + negative + other
    among = {"true_positive_rate": positive, "false_positive_rate": negative}
    everyone, ratio = people.sum(axis=0) / people.sum(), goal.min_impact_ratio
    rows = [(everyone, goal.capacity[1]), (-everyone, -goal.capacity[0])]
    for g, h in itertools.permutations(range(len(tallies)), 2):
        for weights in (among.get(rate.name, people) for rate in goal.criterion.rates):
            one, two = weights[g] / weights[g].sum(), weights[h] / weights[h].sum()
            rows.append((one - two, goal.tolerance))
        favored = ratio * people[g] / people[g].sum() - people[h] / people[h].sum()
        rows.append((favored, 0) if goal.yes_is_good else (-favored, 1 - ratio))
    total = positive.sum() + negative.sum()
    cost = (goal.costs[0] * negative - goal.costs[1] * positive).sum(axis=0) / total
    matrix, ends = map(np.array, zip(*rows, strict=True))
    return cost, goal.costs[1] * positive.sum() / total, matrix, ends


@pytest.mark.slow
@pytest.mark.parametrize("sort", ["score", "prediction", "shared"])
def test_the_loss_is_that_of_a_plain_linear_program(sort):
    rng = np.random.default_rng(1)
    for criterion in LINEAR * 8:
        # More levels than the first cuts hold make the search add some.
        levels = 2 if sort == "prediction" else rng.choice([5, 90])
        tallies, goal = random_case(rng, criterion, levels)
        if sort == "shared":
            fit = fit_mixture(tallies, goal, shared=True)
        else:
            build = prediction_region if sort == "prediction" else score_region
            fit = fit_rule([build(own) for own in tallies], goal)
        cost, constant, matrix, ends = plain_limits(tallies, goal, levels)
        chances = np.concatenate([probabilities(steps, range(levels)) for steps in fit.rule])
        assert (matrix @ chances <= ends + 1e-8).all()
        assert cost @ chances + constant == pytest.approx(fit.loss, abs=1e-9)

        blocks = np.eye(len(tallies))
        if sort == "shared":
            assert all(steps is fit.rule[0] for steps in fit.rule)
            tied, blocks = np.tile(np.eye(levels), (len(tallies), 1)), np.eye(1)
            cost, matrix = cost @ tied, matrix @ tied
        if sort != "prediction":
            rising = np.kron(blocks, -np.diff(np.eye(levels), axis=0))
            matrix, ends = np.vstack((matrix, rising)), np.append(ends, np.zeros(len(rising)))
        best = linprog(cost, matrix, ends, bounds=(0, 1)).fun + constant
        assert fit.loss == pytest.approx(best, abs=1e-8)


@pytest.mark.slow
def test_a_hundred_groups_have_the_loss_of_the_hulls_program_where_no_limit_binds():
    rng = np.random.default_rng(3)
    regions = [score_region(random_tally(rng, 60, whole=False)) for _ in range(100)]
    goal = Goal(CRITERIA["equalized_odds"], 0.05)
    limited = fit_rule(regions, replace(goal, capacity=(0.001, 0.999)))
    assert limited.loss == pytest.approx(fit_rule(regions, goal).loss, abs=1e-9)


@pytest.mark.parametrize(
    ("limits", "words"),
    [({"capacity": (0.0, 0.3)}, "selection_rate"), ({"min_impact_ratio": 0.8}, "impact ratio")],
)
def test_the_check_refuses_a_rule_beyond_a_limit(limits, words):
    tallies, rule = (
        [tally([1, 1], [1, 1]), tally([3, 1], [3, 1])],
        [Steps(*map(np.array, ([1], [0, 1])))],
    )
    with pytest.raises(VerificationFailed, match=words):
        check_steps(rule * 2, tallies, Goal(CRITERIA["none"], **limits), 0.5)


def test_the_single_threshold_is_the_best_of_all_thresholds():
    rng = np.random.default_rng(2)
    for levels in [3, 20, 2_000] * 12:
        tallies, goal = random_case(rng, "none", levels)
        tallies = [replace(t, scores=t.scores + g / 8) for g, t in enumerate(tallies)]
        every = np.append(np.arange(8 * levels) / 8, np.inf)
        found = [best_threshold(tallies, goal)]
        (excess, loss), (own_excess, own_loss) = (
            (np.abs(share - share.clip(*goal.capacity)), counts.loss(*goal.costs))
            for counts in (count_at_thresholds(tallies, np.array(t)) for t in (every, found))
            for share in [counts.all_selected.sum(axis=0) / counts.everyone.sum(axis=0)]
        )
        assert own_excess[0] == pytest.approx(excess.min(), abs=1e-12)
        assert own_loss[0] == pytest.approx(loss[excess <= excess.min() + 1e-12].min(), abs=1e-12)
