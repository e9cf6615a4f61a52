from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from app.core.errors import VerificationFailed
from app.core.rules.best_steps import fit_rule
from app.core.rules.check import check_steps
from app.core.rules.goal import Goal
from app.core.rules.hull import prediction_region, score_region
from app.core.rules.rule import Steps
from app.core.stats.criteria import CRITERIA
from tests.core.rules.plain_fits import (
    LINEAR,
    loss_and_gap,
    plain_loss,
    plain_program,
    random_regions,
    tally,
)


def random_goal(rng, criterion):
    costs = (1, 1) if rng.random() < 0.5 else rng.choice([0, 0.2, 1, 3], 2, replace=False)
    return Goal(CRITERIA[criterion], rng.choice([0, 0, 0.02, 0.1, 0.3]), *costs)


@pytest.mark.slow
@pytest.mark.parametrize("yes_no", [True, False])
@pytest.mark.parametrize("criterion", LINEAR)
def test_loss_equals_a_plain_linear_programs_and_the_gap_is_within_tolerance(criterion, yes_no):
    rng = np.random.default_rng(1)
    for case in range(20):
        shape = {"groups": rng.integers(1, 6), "levels": rng.integers(1, 12), "whole": case % 2}
        regions = random_regions(rng, yes_no=yes_no, **shape)
        tallies, goal = [region.tally for region in regions], random_goal(rng, criterion)
        fit = fit_rule(regions, goal)
        loss, gap = loss_and_gap(fit.rule, tallies, goal)
        assert loss == pytest.approx(plain_loss(tallies, goal, yes_no=yes_no), abs=1e-9)
        assert gap <= goal.tolerance + 1e-9
        assert (fit.loss, fit.gap) == pytest.approx((loss, gap), abs=1e-12)
        for steps in fit.rule:
            assert len(steps.thresholds) <= 3
            assert yes_no or (np.diff(steps.probabilities) >= 0).all()


def least_randomized_share(tallies, goal, loss, *, yes_no):
    """An integer program with a ceiling and a floor for each probability q."""
    cost, constant, rows, limits = plain_program(tallies, goal, yes_no=yes_no)
    weight = np.concatenate([t.positive + t.negative for t in tallies])
    one, zero = np.eye(len(cost)), np.zeros((len(cost), len(cost)))
    optimal = np.pad(np.vstack([rows, 100 * cost]), ((0, 0), (0, 2 * len(cost))))
    constraints = [
        LinearConstraint(optimal, ub=[*limits, 100 * (loss - constant) + 1e-9]),
        LinearConstraint(np.block([[one, -one, zero], [-one, zero, one]]), ub=0),
    ]
    return milp(
        np.concatenate([0 * weight, weight, -weight]) / weight.sum(),
        constraints=constraints,
        bounds=Bounds(0, 1),
        integrality=np.repeat([0, 1, 1], len(cost)),
    ).fun


@pytest.mark.slow
@pytest.mark.parametrize("criterion", LINEAR)
def test_no_equally_good_rule_randomizes_less(criterion):
    rng = np.random.default_rng(2)
    for case in range(16):
        yes_no = case % 4 == 0
        regions = random_regions(rng, yes_no=yes_no, groups=rng.integers(2, 4), whole=True)
        tallies, goal = [region.tally for region in regions], random_goal(rng, criterion)
        fit = fit_rule(regions, goal)
        least = least_randomized_share(tallies, goal, fit.loss, yes_no=yes_no)
        assert fit.outcome.randomized_share == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("criterion", LINEAR[1:])
def test_rare_positives_still_get_the_exact_optimum(criterion):
    rng = np.random.default_rng(3)
    negative = rng.integers(9_000, 11_000, (3, 30))
    positive = rng.poisson(np.linspace(1, 39, 30), (3, 30))
    tallies = [tally(*pair) for pair in zip(positive, negative, strict=True)]
    assert positive.sum() / negative.sum() == pytest.approx(0.002, rel=0.1)
    goal = Goal(CRITERIA[criterion], false_negative_cost=500)
    fit = fit_rule([score_region(group) for group in tallies], goal)
    assert fit.loss == pytest.approx(plain_loss(tallies, goal, yes_no=False), rel=1e-9)
    assert 0 < fit.outcome.counts.selected.sum() < negative.sum()


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("unit", [1e-90, 1e12])
def test_the_unit_of_weight_does_not_matter(criterion, unit):
    regions = random_regions(np.random.default_rng(4), yes_no=False, groups=3)
    scaled = [
        score_region(tally(r.tally.positive * unit, r.tally.negative * unit)) for r in regions
    ]
    goal = Goal(CRITERIA[criterion], 0.15)
    assert fit_rule(scaled, goal).loss == pytest.approx(fit_rule(regions, goal).loss, abs=1e-9)


def test_weights_of_very_different_sizes():
    rng = np.random.default_rng(5)
    for case in range(40):
        weights = 10 ** rng.uniform(-6, 6, (3, 2, 6))
        tallies = [tally(*group) for group in weights]
        goal = random_goal(rng, LINEAR[case % 5])
        fit = fit_rule([score_region(group) for group in tallies], goal)
        assert loss_and_gap(fit.rule, tallies, goal)[1] <= goal.tolerance + 1e-7


def test_the_check_refuses_a_rule_that_is_not_as_promised():
    regions = [prediction_region(tally([1, 3], [3, 1])), prediction_region(tally([2, 3], [4, 1]))]
    goal = Goal(CRITERIA["equalized_odds"])
    fit, tallies = fit_rule(regions, goal), [region.tally for region in regions]
    plain = [Steps(np.array([0.5]), np.array([0.0, 1.0]))] * 2
    nobody = [Steps(np.array([]), np.array([0.0]))] * 2
    with pytest.raises(VerificationFailed, match="gap"):
        check_steps(plain, tallies, goal, fit.loss)
    with pytest.raises(VerificationFailed, match="loss"):
        check_steps(nobody, tallies, goal, fit.loss)
    with pytest.raises(VerificationFailed, match="gap is nan"):
        check_steps(nobody, tallies, replace(goal, criterion=CRITERIA["predictive_parity"]), 0.5)
