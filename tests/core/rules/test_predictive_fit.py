from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

from app.core.rules.bands import Bands
from app.core.rules.best_steps import fit_rule
from app.core.rules.goal import Goal
from app.core.rules.hull import prediction_region, score_region
from app.core.rules.predictive_fit import GroupConflict
from app.core.stats.criteria import CRITERIA
from tests.core.rules.plain_fits import grid_search, loss_and_gap, random_regions, tally

PREDICTIVE = ["predictive_parity", "test_fairness"]


def plain_best_in_band(region, goal, low, high):
    """The least regret over mixtures of the vertices; None if no mixture is in the band."""
    s, t = (region.vertices / region.size).T
    missed, rejected = region.positives / region.size - t, 1 - s
    rows = [low[0] * s - t, t - high[0] * s, low[1] * rejected - missed]
    rows += [missed - high[1] * rejected, goal.min_selection_rate - s]
    rows += [goal.min_selection_rate - rejected]
    return linprog(goal.regret(s, t), rows, np.zeros(6), [np.ones(len(s))], [1]).fun


@pytest.mark.slow
def test_the_closed_form_within_a_band_equals_a_linear_program():
    rng = np.random.default_rng(0)
    reached = 0
    for case in range(60):
        regions = random_regions(rng, yes_no=case % 2, groups=2, whole=case % 3 == 0)
        goal = Goal(CRITERIA["test_fairness"], 0, *rng.random(2), min_selection_rate=0.05)
        low = rng.uniform(-0.1, 0.7, (3, 1, 2))
        high = low + rng.uniform(0, 0.5, low.shape)
        s, t, feasible = Bands(regions, goal).best(low, high)
        for band, g in np.ndindex(feasible.shape):
            expected = plain_best_in_band(regions[g], goal, low[band, 0], high[band, 0])
            assert feasible[band, g] == (expected is not None)
            if expected is not None:
                assert goal.regret(s, t)[band, g] == pytest.approx(expected, abs=1e-9)
                reached += 1
    assert reached > 80


@pytest.mark.slow
@pytest.mark.parametrize("yes_no", [True, False])
@pytest.mark.parametrize("criterion", PREDICTIVE)
def test_never_worse_than_a_brute_force_grid(criterion, yes_no):
    rng = np.random.default_rng(1)
    compared = 0
    for case in range(12):
        regions = random_regions(rng, yes_no=yes_no, groups=2, levels=3, whole=case % 3 == 0)
        tallies = [region.tally for region in regions]
        goal = Goal(CRITERIA[criterion], rng.choice([0.01, 0.1, 0.25]), *rng.uniform(0.2, 2, 2))
        grid_loss, grid_gap = grid_search(*tallies, goal, yes_no=yes_no, ticks=31 if yes_no else 16)
        try:
            fit = fit_rule(regions, goal)
        except GroupConflict as conflict:
            assert goal.tolerance < conflict.smallest_tolerance <= grid_gap + 2e-7
            continue
        loss, gap = loss_and_gap(fit.rule, tallies, goal)
        assert loss - 1e-6 <= fit.lower_bound <= loss + 1e-12 <= grid_loss + 1e-9
        assert gap <= goal.tolerance + 1e-9
        compared += grid_loss < np.inf
    assert compared >= 4


@pytest.mark.slow
@pytest.mark.parametrize("criterion", PREDICTIVE)
def test_the_smallest_tolerance_works_and_a_smaller_one_does_not(criterion):
    # With a margin of 0.2, precision spans 0.1 to 0.3 in one group and 0.7 to 0.9 in another.
    tallies = [tally([1, 3], [9, 7]), tally([4, 6], [6, 4]), tally([7, 9], [3, 1])]
    regions = [prediction_region(group) for group in tallies]
    goal = Goal(CRITERIA[criterion], min_selection_rate=0.2)
    with pytest.raises(GroupConflict) as raised:
        fit_rule(regions, goal)
    conflict = raised.value
    assert conflict.decisive == [0, 2]
    assert sorted(conflict.pairs) == [(0, 1), (0, 2), (1, 2)]
    if criterion == "predictive_parity":
        assert conflict.smallest_tolerance == pytest.approx(0.4, abs=2e-7)
    fit = fit_rule(regions, replace(goal, tolerance=conflict.smallest_tolerance))
    assert fit.gap <= conflict.smallest_tolerance + 1e-9
    with pytest.raises(GroupConflict):
        fit_rule(regions, replace(goal, tolerance=conflict.smallest_tolerance - 3e-7))


def test_equal_base_rates_leave_only_chance_when_one_score_is_constant():
    regions = [score_region(tally([3], [7])), score_region(tally([1, 5], [11, 3]))]
    fit = fit_rule(regions, Goal(CRITERIA["test_fairness"]))
    # Precision must be the base rate 0.3, so selecting is a loss, and only the margin is selected.
    assert fit.loss == pytest.approx(0.3 + 0.01 * (0.7 - 0.3), abs=1e-9)


def test_the_branch_where_precision_is_below_the_false_omission_rate():
    """One score is reversed, so the other group, which could do either, must follow it."""
    regions = [score_region(tally([8, 2], [2, 8])), prediction_region(tally([2, 7], [8, 3]))]
    counts = fit_rule(regions, Goal(CRITERIA["test_fairness"])).outcome.counts
    precision, omission = counts.tp / counts.selected, counts.fn / counts.rejected
    assert np.ptp(precision) < 1e-9
    assert np.ptp(omission) < 1e-9
    assert precision[0] < omission[0]


@pytest.mark.parametrize("margin", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("groups", [1, 2])
def test_a_thin_margin_does_not_hide_the_rule(margin, groups):
    """The score is reversed, so the best is to select all but the margin, blindly."""
    regions = [score_region(tally([1, 0, 0], [0, 1, 1]))] * groups
    goal = Goal(CRITERIA["test_fairness"], 0, 1, 3, min_selection_rate=margin)
    assert fit_rule(regions, goal).loss == pytest.approx(2 / 3 + margin / 3, abs=1e-8)
