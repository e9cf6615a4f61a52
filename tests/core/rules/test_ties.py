"""Among equally good rules, a stated order chooses, and rounding does not."""

from dataclasses import replace

import numpy as np
import pytest

from app.core.rules.goal import Goal
from app.core.rules.hull import prediction_region, score_region
from app.core.rules.rule_family import RuleFamily
from app.core.rules.single_threshold import best_threshold
from app.core.stats.criteria import CRITERIA
from tests.core.rules.plain_fits import LINEAR, probabilities, random_tally, tally


def chances(tallies, goal, levels, *, blind=False, guarantee=None, build=score_region):
    family = RuleFamily(list(map(build, tallies)), blind=blind)
    found = family.best(goal)
    if guarantee:
        found = family.guaranteed(goal, guarantee, found)
    return np.array([probabilities(steps, range(levels)) for steps in found.fit.rule])


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("criterion", ["none", "demographic_parity", "equalized_odds"])
@pytest.mark.parametrize(("yes_is_good", "expected"), [(True, [0, 1, 1]), (False, [0, 0, 1])])
def test_those_who_cost_the_same_either_way_get_the_good_outcome(
    criterion, blind, yes_is_good, expected
):
    tallies = [tally([1, 3, 9], [9, 6, 1])] * 2
    goal = Goal(CRITERIA[criterion], false_negative_cost=2, yes_is_good=yes_is_good)
    assert chances(tallies, goal, 3, blind=blind).tolist() == [expected] * 2
    assert best_threshold(tallies, goal) == (0.5 if yes_is_good else 1.5)


@pytest.mark.parametrize(("yes_is_good", "expected"), [(True, [0, 1, 1]), (False, [0, 0, 1])])
def test_a_predictive_fit_gives_a_tie_to_the_good_outcome(yes_is_good, expected):
    tallies = [tally([1, 3, 9], [9, 6, 1])] * 2
    goal = Goal(CRITERIA["predictive_parity"], 0.05, 1, 2, yes_is_good=yes_is_good)
    assert chances(tallies, goal, 3).tolist() == [expected] * 2


@pytest.mark.parametrize("blind", [False, True])
def test_a_plain_threshold_is_kept_where_more_good_outcomes_would_take_a_draw(blind):
    goal = Goal(CRITERIA["none"], capacity=(0.0, 0.5))
    assert chances([tally([1, 5, 9], [9, 5, 1])], goal, 3, blind=blind).tolist() == [[0, 0, 1]]


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("criterion", ["none", "demographic_parity"])
def test_people_without_a_label_are_not_selected_merely_because_no_loss_is_seen(criterion, blind):
    approved = replace(tally([9], [1], [2]), unlabelled=tally([0, 0], [10, 10]))
    found = chances([approved] * 2, Goal(CRITERIA[criterion]), 3, blind=blind)
    assert found.tolist() == [[0, 0, 1]] * 2


def test_a_capacity_among_many_equally_good_people_is_met_by_neighboring_thresholds():
    tallies = [tally(np.ones(1_000), np.zeros(1_000))] * 2
    goal = Goal(CRITERIA["demographic_parity"], capacity=(0.0, 0.3335))
    found = chances(tallies, goal, 1_000, blind=True)[0]
    assert found == pytest.approx([0] * 666 + [0.5] + [1] * 333)


def shaken(own, rng):
    """The tally, with the last bits of each weight changed."""
    positive, negative = (
        weights * (1 + 3e-16 * rng.integers(-3, 4, len(weights)))
        for weights in (own.positive, own.negative)
    )
    return replace(own, positive=positive, negative=negative)


@pytest.mark.slow
@pytest.mark.parametrize("sort", ["hull", "limits", "blind", "guarantee"])
def test_the_last_bits_of_weights_and_costs_do_not_change_the_rule(sort):
    for seed in range(50):
        rng = np.random.default_rng(seed)
        levels, people = rng.choice([2, 3, 6, 12, 60]), 300 if sort == "guarantee" else 1
        tallies = [random_tally(rng, levels, whole=True) for _ in range(rng.integers(2, 5))]
        tallies = [tally(people * t.positive, people * t.negative, t.scores) for t in tallies]
        costs = [(1, 1), (1, 1), (1, 2), (0, 1), (1, 0)][seed % 5]
        criterion = CRITERIA[rng.choice(LINEAR[sort == "guarantee" :])]
        goal = Goal(criterion, rng.choice([0.05, 0.25]), *costs, yes_is_good=seed % 3 > 0)
        if sort == "limits":
            goal = replace(goal, capacity=(0.25, 0.5), min_impact_ratio=rng.choice([0, 0.8]))
        options = {
            "blind": sort == "blind",
            "guarantee": 0.95 if sort == "guarantee" else None,
            "build": prediction_region if levels == 2 else score_region,
        }
        other = replace(goal, false_positive_cost=costs[0] * (1 + rng.choice([-1e-15, 1e-15])))
        first = chances(tallies, goal, levels, **options)
        second = chances([shaken(own, rng) for own in tallies], other, levels, **options)
        assert second == pytest.approx(first, abs=1e-7), seed
