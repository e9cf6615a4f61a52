"""What to know before deploying the rule of a fit."""

from app.core.rules.check import Fit
from app.core.rules.goal import ANY_SHARE, Goal
from app.core.rules.rule_family import Solution
from app.core.rules.small_groups import costly_small_groups
from app.core.stats.criteria import CRITERIA
from app.core.text import name_groups
from app.core.warnings import Code
from app.features.rules.fit.schemas import FitRequest, GapChange
from app.features.rules.shared.fit_warnings import warn_about_search, warn_if_mostly_by_lot
from app.features.rules.shared.tallied import selected_share
from app.features.rules.shared.training import Training
from app.services.context import Context

NOTABLE_WIDENING = 0.01
"""A gap that grows by less than this is not worth a reader's attention."""
NEARLY_CONSTANT = 0.02
"""A rule is nearly constant if it saves no more than this share of a constant rule's loss."""


def warn_about_rule(
    solution: Solution, goal: Goal, training: Training, request: FitRequest, context: Context
) -> None:
    fit = solution.fit
    warn_if_mostly_by_lot(fit, context)
    # Where only the approved have labels, approving everyone merely seems to lose nothing.
    if not training.fitted.selective_labels:
        _warn_if_nearly_constant(fit, goal, training.constant_loss, context)
    warn_about_search(solution, goal, training, context)
    if training.features and not solution.uses_features:
        context.warn(
            Code.FEATURES_NOT_USED,
            "The features did not lower the loss, so the rule decides without them.",
        )
    if not request.uses_group or solution.bands is not None:
        return
    small, free = training.small_groups, training.unconstrained
    if drivers := costly_small_groups(small, fit, free, training.regions, goal):
        context.warn(
            Code.SMALL_GROUP_DRIVES_FIT,
            f"Too few people decide the rule for everyone: the other groups' loss would be lower "
            f"without {name_groups([training.groups[g] for g in drivers])}. Merge small groups, "
            "leave them out with `where`, or allow a tolerance.",
        )


def _warn_if_nearly_constant(fit: Fit, goal: Goal, constant_loss: float, context: Context) -> None:
    # Under a tight capacity, even a perfect rule saves only a small share of the loss.
    margin = NEARLY_CONSTANT if goal.capacity == ANY_SHARE else 1e-9
    if fit.loss < constant_loss * (1 - margin):
        return
    counts = fit.outcome.counts
    whom = "everybody" if counts.positives.sum() / counts.size.sum() > goal.break_even else "nobody"
    if goal.capacity != ANY_SHARE:
        whom = "by lottery within `selection_rate`"
    better = "no" if fit.loss >= constant_loss * (1 - 1e-9) else "barely"
    context.warn(
        Code.NO_BETTER_THAN_CONSTANT,
        f"The rule's loss, {fit.loss:.4g}, is {better} better than that of selecting {whom}, "
        f"{constant_loss:.4g}. It selects {100 * selected_share(counts):.3g}% of people.",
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
