"""What to know before deploying a rule."""

from itertools import compress

from app.core.classifier.criteria import CRITERIA
from app.core.classifier.disparities import SMALL_GROUP
from app.core.classifier.fitting import CHECK_SLACK, Fit
from app.core.classifier.goal import Goal
from app.core.classifier.rule import differs_by_group
from app.core.classifier.small_groups import costly_small_groups, small_groups
from app.core.text import name_groups, points
from app.schemas.classifier.fits import GapChange
from app.services.classifier.training import Training
from app.services.context import Context
from app.services.law import GROUP_USE

# A gap that grows by less than this is not worth a reader's attention.
NOTABLE_WIDENING = 0.01


def warn_about_data(training: Training, context: Context) -> None:
    """Warnings that hold at every tolerance."""
    groups, regions = training.groups, training.regions
    output = "score" if training.fitted.counts is None else "prediction"
    if len(groups) == 1 and training.goal.criterion.rates:
        context.warn("one_group", "There is only one group, so every rule meets the criterion.")
    if constant := list(compress(groups, (len(r.tally.scores) == 1 for r in regions))):
        context.warn(
            f"constant_{output}",
            f"The {output} is the same for everyone with a label in {name_groups(constant)}, so "
            "the rule cannot tell people apart there.",
        )
    if backward := list(compress(groups, (region.is_reversed for region in regions))):
        remedy = "Check `score_direction`: the rule never goes against it."
        if output == "prediction":
            remedy = "Check how it is coded: the rule may do the opposite of it."
        context.warn(
            f"reversed_{output}",
            f"The {output} does worse than chance in {name_groups(backward)}. {remedy}",
        )
    if small := small_groups(training.unconstrained.outcome.counts, training.goal.criterion):
        context.warn(
            "small_group",
            f"Rates that rest on fewer than {SMALL_GROUP} people shape the rule for "
            f"{name_groups([groups[g] for g in small])}, and may not hold on new data.",
        )


def warn_about_rule(fit: Fit, goal: Goal, training: Training, context: Context) -> None:
    if fit.loss >= training.constant_loss * (1 - 1e-9):
        counts = fit.outcome.counts
        base_rate = counts.positives.sum() / counts.size.sum()
        whom = "everybody" if base_rate > goal.break_even else "nobody"
        context.warn(
            "no_better_than_constant",
            f"The rule's loss, {fit.loss:.4g}, is no better than that of selecting {whom}, "
            f"{training.constant_loss:.4g}.",
        )
    warn_if_unproven(fit, goal, context)
    warn_if_by_group(fit, context)
    if drivers := costly_small_groups(fit, training.unconstrained, training.regions, goal):
        context.warn(
            "small_group_drives_fit",
            f"Too few people decide the rule for everyone: the other groups' loss would be lower "
            f"without {name_groups([training.groups[g] for g in drivers])}. Merge small groups, "
            "leave them out with `where`, or allow a tolerance.",
        )


def warn_if_by_group(fit: Fit, context: Context) -> None:
    if differs_by_group(fit.rule):
        context.warn(
            "uses_protected_group",
            "The rule can give two people with the same score or prediction different chances "
            f"because of their group. {GROUP_USE}",
        )


def warn_if_unproven(fit: Fit, goal: Goal, context: Context) -> None:
    if fit.loss - fit.lower_bound > 10 * CHECK_SLACK * sum(goal.costs):
        context.warn(
            "optimum_not_proven",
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
            "other_gap_widened",
            f"Meeting {goal.criterion.words} widens other gaps: {', '.join(widened)}.",
        )
