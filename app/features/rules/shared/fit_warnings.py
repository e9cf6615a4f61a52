"""What to know before deploying a rule."""

import math
from dataclasses import replace
from itertools import compress

from app.core.rules.check import CHECK_SLACK, Fit
from app.core.rules.goal import ANY_SHARE, Goal, is_predictive
from app.core.rules.rule import differs_by_group
from app.core.rules.rule_family import Solution
from app.core.rules.small_groups import costly_small_groups, small_groups
from app.core.stats.criteria import CRITERIA
from app.core.stats.disparities import SMALL_GROUP
from app.core.text import name_groups, points
from app.core.warnings import Code
from app.features.rules.fit.schemas import FitRequest, GapChange
from app.features.rules.shared.assessment import lowest_ratio, selected_share
from app.features.rules.shared.training import Training
from app.inputs.law import GROUP_USE
from app.services.context import Context

# A gap that grows by less than this is not worth a reader's attention.
NOTABLE_WIDENING = 0.01
NEARLY_CONSTANT = 0.02
"""A rule is nearly constant if it saves no more than this share of a constant rule's loss."""
CONFLICT = 0.25
"""Two limits conflict if together they leave this share of the gain that either leaves alone."""


def warn_about_data(training: Training, context: Context) -> None:
    """Warnings that hold at every tolerance."""
    groups, regions = training.groups, training.regions
    output = "score" if training.fitted.counts is None else "prediction"
    if len(groups) == 1 and training.goal.limits:
        context.warn(Code.ONE_GROUP, "There is only one group, so every rule meets the criterion.")
    constant = list(compress(groups, (len(r.tally.scores) == 1 for r in regions)))
    if constant and not training.features:
        context.warn(
            Code(f"constant_{output}"),
            f"The {output} is the same for everyone with a label in {name_groups(constant)}, so "
            "the rule cannot tell people apart there.",
        )
    if backward := list(compress(groups, (region.is_reversed for region in regions))):
        remedy = "Check `score_direction`: the rule never goes against it."
        if output == "prediction":
            remedy = "Check how it is coded: the rule may do the opposite of it."
        elif training.features:
            remedy = "Check `score_direction`: a rule with features may go against it."
        context.warn(
            Code(f"reversed_{output}"),
            f"The {output} does worse than chance in {name_groups(backward)}. {remedy}",
        )
    if small := small_groups(training.unconstrained.outcome.counts, training.goal.criterion):
        context.warn(
            Code.SMALL_GROUP,
            f"Rates that rest on fewer than {SMALL_GROUP} people shape the rule for "
            f"{name_groups([groups[g] for g in small])}, and may not hold on new data.",
        )


def warn_about_rule(
    solution: Solution, goal: Goal, training: Training, request: FitRequest, context: Context
) -> None:
    fit = solution.fit
    # Under a tight capacity, even a perfect rule saves only a small share of the loss.
    margin = NEARLY_CONSTANT if goal.capacity == ANY_SHARE else 1e-9
    if fit.loss >= training.constant_loss * (1 - margin):
        counts = fit.outcome.counts
        base_rate = counts.positives.sum() / counts.size.sum()
        whom = "everybody" if base_rate > goal.break_even else "nobody"
        if goal.capacity != ANY_SHARE:
            whom = "by lottery within `selection_rate`"
        better = "no" if fit.loss >= training.constant_loss * (1 - 1e-9) else "barely"
        context.warn(
            Code.NO_BETTER_THAN_CONSTANT,
            f"The rule's loss, {fit.loss:.4g}, is {better} better than that of selecting {whom}, "
            f"{training.constant_loss:.4g}. "
            f"It selects {100 * selected_share(counts):.3g}% of people.",
        )
    warn_about_search(solution, goal, training, context)
    if training.features and solution.index is None:
        context.warn(
            Code.FEATURES_NOT_USED,
            "The features did not lower the loss, so the rule decides without them.",
        )
    if not request.uses_group or solution.bands is not None:
        return
    if drivers := costly_small_groups(fit, training.unconstrained, training.regions, goal):
        context.warn(
            Code.SMALL_GROUP_DRIVES_FIT,
            f"Too few people decide the rule for everyone: the other groups' loss would be lower "
            f"without {name_groups([training.groups[g] for g in drivers])}. Merge small groups, "
            "leave them out with `where`, or allow a tolerance.",
        )


def warn_about_search(solution: Solution, goal: Goal, training: Training, context: Context) -> None:
    """Warnings about one tolerance's rule that a frontier gives too."""
    if is_predictive(goal.criterion):
        _warn_if_unproven(solution.fit, goal, context)
    if goal.criterion.rates and goal.min_impact_ratio:
        _warn_if_limits_conflict(solution, goal, training, context)
    if differs_by_group(solution.fit.rule):
        context.warn(
            Code.USES_PROTECTED_GROUP,
            "The rule can give two people with the same score or prediction different chances "
            f"because of their group. {GROUP_USE}",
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
        f"The {goal.criterion.words} tolerance of {points(goal.tolerance)} and the "
        f"min_impact_ratio of {goal.min_impact_ratio:g} conflict: they hold together only in a "
        f"rule that is little better than a lottery. A min_impact_ratio of "
        f"{math.floor(ratio * 1000) / 1000:g} would give a loss of {by_gap.loss:.4g}, and a "
        f"tolerance of {math.ceil(gap * 1000) / 1000:g} a loss of {by_ratio.loss:.4g}.",
    )


def _warn_if_unproven(fit: Fit, goal: Goal, context: Context) -> None:
    if fit.loss - fit.lower_bound > 10 * CHECK_SLACK * sum(goal.costs):
        context.warn(
            Code.OPTIMUM_NOT_PROVEN,
            f"At a tolerance of {points(goal.tolerance)} the search ended before it ruled out a "
            f"rule whose loss is lower by up to {fit.loss - fit.lower_bound:.2g}.",
        )


def warn_about_other_gaps(gaps: dict[str, GapChange], goal: Goal, context: Context) -> None:
    """Compared with the prediction, or for a bare score with the unconstrained rule."""
    widened = []
    for name, gap in gaps.items():
        start = gap.unconstrained if gap.before is None else gap.before
        if name == goal.criterion.name or start is None or gap.after is None:
            continue
        if gap.after > start + NOTABLE_WIDENING:
            change = f"from {100 * start:.1f} to {100 * gap.after:.1f} points"
            widened.append(f"{CRITERIA[name].words} {change}")
    if widened and goal.criterion.rates:
        context.warn(
            Code.OTHER_GAP_WIDENED,
            f"Meeting {goal.criterion.words} widens other gaps: {', '.join(widened)}.",
        )
