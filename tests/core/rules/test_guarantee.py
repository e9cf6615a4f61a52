"""The bands and the guarantee, by simulation from populations whose true rates are known."""

import numpy as np
import pytest
from scipy.optimize import linprog

from app.core.rules.goal import Goal
from app.core.rules.guarantee import gap_bound, impact_bound, lower_band, shortfall
from app.core.rules.rule import Steps
from app.core.rules.rule_family import RuleFamily
from app.core.stats.criteria import CRITERIA
from studies.rule_trials import (
    BASE_RATES,
    SHARES,
    guarantee_trial,
    normal_scores,
    shifted_features,
    true_counts,
)


@pytest.mark.parametrize("people", [1, 10, 400])
def test_a_band_fails_anywhere_at_most_as_often_as_its_risk(people):
    # A threshold at the kth of n uniform draws selects k people, and its true rate is that draw.
    draws = np.sort(np.random.default_rng(0).random((3_000, people)), axis=1)
    band = lower_band(np.arange(1.0, people + 1), np.array(float(people)), 0.2)
    assert 0.002 < (draws < band).any(axis=1).mean() <= 0.2
    assert lower_band(np.zeros(2), np.array([0.0, people]), 0.2).tolist() == [0, 0]


def least_true_loss(criterion, tolerance):
    """The least loss in the population, by a linear program over a grid of thresholds."""
    grid = [true_counts([Steps(np.array([t]), np.array([0, 1]))] * 2) for t in np.r_[-6:7:0.02]]
    costs = np.concatenate(np.transpose([counts.fp + counts.fn for counts in grid]))
    gaps = np.array(
        [np.concatenate(([*map(rate, grid)] * np.array([1, -1])).T) for rate in criterion.rates]
    )
    owners = np.kron(np.eye(2), np.ones(len(grid)))
    return linprog(costs, np.r_[gaps, -gaps], [tolerance] * 2 * len(gaps), owners, [1, 1]).fun


@pytest.mark.slow
@pytest.mark.parametrize(
    ("criterion", "most_loss"), [("equal_opportunity", 0.245), ("equalized_odds", 0.28)]
)
def test_the_true_gap_is_within_the_tolerance_where_a_plain_fit_often_fails(criterion, most_loss):
    """The ceilings are measured: the mean losses in studies/rule_trials.md, 0.234 and 0.267 over
    200 samples of this size, with 5% to spare. The floor is the population's own optimum."""
    (plain_fails, _), (fails, loss) = guarantee_trial(Goal(CRITERIA[criterion], 0.05), 20_000, 20)
    assert plain_fails >= 0.3
    assert fails <= 0.05
    assert least_true_loss(CRITERIA[criterion], 0.05) <= loss <= most_loss


@pytest.mark.slow
@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("yes_is_good", [False, True])
def test_the_bounds_cover_the_true_gap_and_impact_ratio(blind, yes_is_good):
    odds = CRITERIA["equalized_odds"]
    goal = Goal(odds, 0.2, min_impact_ratio=0.75, yes_is_good=yes_is_good)
    for seed in range(4):
        family = RuleFamily(
            normal_scores(3_000, np.random.default_rng(seed)).regions(), blind=blind
        )
        found = family.guaranteed(goal, 0.95, family.best(goal))
        rule, truth = found.fit.rule, true_counts(found.fit.rule)
        good = goal.impact.values(truth)
        assert odds.gap(truth) <= gap_bound(rule, goal, found.bands) <= 0.2 + 1e-9
        assert good.min() / good.max() >= impact_bound(rule, goal, found.bands) >= 0.75 - 1e-9
        # Selecting nobody meets every limit, and loses the base rate: 0.7 × 0.5 + 0.3 × 0.35. The
        # ceiling is measured, and only shows that the guarantee is not kept by doing that.
        assert truth.loss() < 0.42 < SHARES @ BASE_RATES


@pytest.mark.slow
def test_a_rule_with_features_keeps_its_guarantee_on_new_people():
    goal = Goal(CRITERIA["demographic_parity"], 0.1)
    new = shifted_features(60_000, np.random.default_rng(99))
    for seed in range(4):
        rows = shifted_features(8_000, np.random.default_rng(seed))
        family = RuleFamily(rows.regions(), blind=True, people=rows.people(), seed=seed)
        found = family.guaranteed(goal, 0.95, family.best(goal))
        tested = sum(t.positive.sum() + t.negative.sum() for t in found.bands.tallies)
        assert tested == pytest.approx(4_000, abs=200)
        counts = new.counts(found)
        assert goal.criterion.gap(counts) <= 0.1
        # In studies/rule_trials.md, such rules lose 0.30, and blind ones without features 0.44.
        # The ceiling is a tenth above the first, since these samples are smaller.
        assert counts.loss() < 0.33


@pytest.mark.slow
def test_as_many_rows_as_are_said_to_be_needed_make_the_guarantee_cheap():
    goal = Goal(CRITERIA["equal_opportunity"], 0.05)

    def cost_and_factor(rows):
        family = RuleFamily(normal_scores(rows, np.random.default_rng(0)).regions())
        best = family.best(goal)
        found = family.guaranteed(goal, 0.95, best)
        return found.fit.loss - best.fit.loss, *shortfall(
            best.fit.outcome.counts, goal, found.bands
        )

    # The limits on the cost are measured, and show that it falls steeply near the size named.
    cost, factor, group = cost_and_factor(1_500)
    assert cost > 0.05
    assert group == 1
    assert cost_and_factor(round(1_500 * factor))[0] < 0.01
    assert cost_and_factor(round(1_500 * factor / 2))[0] > 0.02
