"""The warnings that fits and frontiers share."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import compress

from app.core.rules.check import CHECK_SLACK, Fit
from app.core.rules.cutoff_fit import NeedsChance
from app.core.rules.goal import Goal, is_predictive
from app.core.rules.rule import differs_by_group
from app.core.rules.rule_family import Solution
from app.core.stats.criteria import CRITERIA
from app.core.stats.disparities import SMALL_GROUP
from app.core.text import name_group, name_groups, plain, points, quote
from app.core.warnings import Code
from app.features.rates.measures import warn_of_one_group
from app.features.rules.shared.assessment import lowest_ratio
from app.features.rules.shared.schemas.assessment import ProxyStrength
from app.features.rules.shared.schemas.fits import MOSTLY
from app.features.rules.shared.training import Training
from app.inputs.law import GROUP_USE
from app.services.context import Context

CONFLICT = 0.25
"""Two limits conflict if together they leave this share of the gain that either leaves alone."""


def warn_about_data(training: Training, context: Context) -> None:
    """Warnings that hold at every tolerance."""
    groups, regions = training.groups, training.regions
    output = "score" if training.fitted.counts is None else "prediction"
    if training.goal.limits:
        warn_of_one_group(len(groups), context.warn)
    constant = list(compress(groups, (len(r.tally.scores) == 1 for r in regions)))
    if constant and not training.features:
        context.warn(
            Code.CONSTANT_SCORE if output == "score" else Code.CONSTANT_PREDICTION,
            f"The {output} is the same for everyone with an outcome in {name_groups(constant)}, "
            "so the rule cannot tell people apart there.",
        )
    if backward := list(compress(groups, (region.is_reversed for region in regions))):
        remedy = "Check `score_direction`: the rule never goes against it."
        if output == "prediction":
            remedy = "Check how it is coded: the rule may do the opposite of it."
        elif training.features:
            remedy = "Check `score_direction`: a rule with features may go against it."
        context.warn(
            Code.REVERSED_SCORE if output == "score" else Code.REVERSED_PREDICTION,
            f"The {output} does worse than chance in {name_groups(backward)}. {remedy}",
        )
    if small := training.small_groups:
        context.warn(
            Code.SMALL_GROUP,
            f"Rates that rest on fewer than {SMALL_GROUP} people shape the rule for "
            f"{name_groups([groups[g] for g in small])}, and may not hold on new data.",
        )


def warn_about_search(solution: Solution, goal: Goal, training: Training, context: Context) -> None:
    """Warnings about one tolerance's rule that a frontier gives too."""
    # Under a guarantee the bound is that of rules without one, and so says nothing of the search.
    if is_predictive(goal.criterion) or not (goal.randomize or solution.bands):
        _warn_if_unproven(solution.fit, goal, context)
    if goal.criterion.rates and goal.min_impact_ratio:
        with suppress(NeedsChance):
            _warn_if_limits_conflict(solution, goal, training, context)
    if differs_by_group(solution.fit.rule):
        context.warn(
            Code.USES_PROTECTED_GROUP,
            "The rule can give two people with the same score or prediction different chances "
            f"because of their group. {GROUP_USE}",
        )


def warn_if_mostly_by_lot(fit: Fit, context: Context) -> None:
    if (drawn := fit.outcome.randomized_share) > MOSTLY:
        context.warn(
            Code.MOSTLY_BY_LOT,
            f"The rule decides {drawn:.0%} of people by lot, so people who look the same to it "
            "often get different answers. Looser limits usually leave fewer to chance.",
        )


def warn_about_proxies(strength: ProxyStrength | None, context: Context) -> None:
    """For a rule whose features change decisions. However weak they are, it works through them."""
    told = "There are too few rows to measure how well they tell a person's group."
    if strength is not None:
        first = strength.features[0]
        told = (
            f"They tell {name_group(strength.group)} from the others with an AUC of "
            f"{strength.auc.value:.2f}, where 0.5 is a guess and 1 is certainty. The strongest is "
            f"{quote(first.column)}, with {first.auc:.2f}."
        )
    context.warn(
        Code.PROXY_FEATURES,
        "People with the same score get different decisions because of their features, from which "
        f"the rule estimates their group. {told} Even a weak stand-in for the group can move a "
        "cut-off a long way, and deciding through one can be unlawful too.",
    )


def _warn_if_limits_conflict(
    solution: Solution, goal: Goal, training: Training, context: Context
) -> None:
    """A lottery meets every limit, so limits that conflict leave a rule that is nearly one."""
    gain = training.constant_loss - solution.fit.loss
    if gain >= CONFLICT * (training.constant_loss - training.unconstrained.loss):
        return
    if solution.bands is not None:
        gain = training.constant_loss - training.family.best(goal).fit.loss
    by_gap = training.family.best(replace(goal, min_impact_ratio=0.0)).fit
    by_ratio = training.family.best(replace(goal, criterion=CRITERIA["none"])).fit
    alone = training.constant_loss - max(by_gap.loss, by_ratio.loss)
    if alone <= CHECK_SLACK * sum(goal.costs) or gain >= CONFLICT * alone:
        return
    # Rounded outward, so that the numbers work as printed.
    ratio = lowest_ratio(by_gap.outcome.counts, "yes" if goal.yes_is_good else "no") or 0
    gap = float(goal.criterion.gap(by_ratio.outcome.counts))
    context.warn(
        Code.LIMITS_CONFLICT,
        f"The {goal.criterion.words} tolerance of {points(goal.tolerance)} and the lowest impact "
        f"ratio of {goal.min_impact_ratio:g} conflict: they hold together only in a rule that is "
        f"little better than a lottery. `min_impact_ratio={math.floor(ratio * 1000) / 1000:g}` "
        f"would give a loss of {by_gap.loss:.4g}, and "
        f"`tolerance={math.ceil(gap * 1000) / 1000:g}` a loss of {by_ratio.loss:.4g}.",
    )


def _warn_if_unproven(fit: Fit, goal: Goal, context: Context) -> None:
    if fit.loss - fit.lower_bound > 10 * CHECK_SLACK * sum(goal.costs):
        context.warn(
            Code.OPTIMUM_NOT_PROVEN,
            f"At a tolerance of {points(goal.tolerance)} the search ended before it ruled out a "
            f"rule whose loss is lower by up to {plain(fit.loss - fit.lower_bound, 2)}.",
        )
