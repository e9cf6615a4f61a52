"""Groups whose rates rest on few people, and what holding the rule to them costs the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.core.rules.best_steps import fit_rule
from app.core.rules.check import CHECK_SLACK, Fit
from app.core.rules.cutoff_fit import NeedsChance
from app.core.rules.goal import Goal, is_predictive
from app.core.rules.hull import Region
from app.core.stats.counts import Counts
from app.core.stats.criteria import Criterion
from app.core.stats.disparities import SMALL_GROUP
from app.core.types import Floats

DRIVING_SHARE = 0.1
"""Small groups drive a fit when they cause this share of what fairness costs."""

# Trying a small group on its own takes a fit, so the tries times the groups are bounded.
_TRIAL_BUDGET = 200
_MOST_TRIALS = 12


def small_groups(counts: Counts, criterion: Criterion) -> list[int]:
    """The groups with few people behind one of the criterion's rates, fewest first."""
    if is_predictive(criterion):
        # These rates divide the group in two, so the smaller part is at most half of it.
        people = counts.size / 2
    else:
        people = np.min([counts.size, *(rate.denominator(counts) for rate in criterion.rates)], 0)
    return [g for g in np.argsort(people, kind="stable").tolist() if people[g] < SMALL_GROUP]


def costly_small_groups(
    small: list[int], fit: Fit, unconstrained: Fit, regions: Sequence[Region], goal: Goal
) -> list[int]:
    """The `small` groups that make the rule notably worse for the large ones, found by refitting.

    The costliest come first. Where none does it alone but together they do, all are listed.
    """
    large = sorted(set(range(len(regions))) - set(small))
    cost_of_fairness = fit.loss - unconstrained.loss
    if not small or not large or cost_of_fairness <= CHECK_SLACK * sum(goal.costs):
        return []

    def cost_to_large(also: list[int]) -> float:
        try:
            refit = fit_rule([regions[g] for g in large + also], goal)
        except NeedsChance:
            refit = fit_rule([regions[g] for g in large + also], replace(goal, randomize=True))
        return float(_group_costs(refit, goal)[: len(large)].sum())

    total = fit.outcome.counts.size.sum()
    notable = cost_to_large([]) + DRIVING_SHARE * cost_of_fairness * total
    if _group_costs(fit, goal)[large].sum() <= notable:
        return []
    tried = small[: min(_TRIAL_BUDGET // len(large), _MOST_TRIALS)]
    costs = {g: cost for g in tried if (cost := cost_to_large([g])) > notable}
    return sorted(costs, key=costs.__getitem__, reverse=True) or small


def _group_costs(fit: Fit, goal: Goal) -> Floats:
    counts = fit.outcome.counts
    return goal.false_positive_cost * counts.fp + goal.false_negative_cost * counts.fn
