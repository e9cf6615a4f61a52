"""What to know before deploying a rule."""

from itertools import compress

import numpy as np

from app.core.classifier.criteria import CRITERIA
from app.core.classifier.fitting import CHECK_SLACK, Fit, fit_rule, is_predictive
from app.core.classifier.goal import Goal
from app.core.text import name_groups
from app.core.types import Floats
from app.schemas.classifier.fits import GapChange
from app.services.classifier.measures import SMALL_GROUP
from app.services.classifier.training import Training
from app.services.context import Context

# A gap that grows by less than this is not worth a reader's attention.
NOTABLE_WIDENING = 0.01
# Small groups drive a fit when they cause this share of what fairness costs.
DRIVING_SHARE = 0.1
# Trying a small group on its own takes a fit, so the tries times the groups are bounded.
_TRIAL_BUDGET = 200
_MOST_TRIALS = 12


def warn_about_data(training: Training, context: Context) -> None:
    """Warnings that hold at every tolerance."""
    groups, regions = training.groups, training.regions
    output = "score" if training.fitted.counts is None else "prediction"
    if len(groups) == 1 and training.goal.criterion.rates:
        context.warn("one_group", "There is only one group, so every rule meets the criterion.")
    if constant := list(compress(groups, (len(r.tally.scores) == 1 for r in regions))):
        context.warn(
            f"constant_{output}",
            f"The {output} is the same for everyone in {name_groups(constant)}, so the rule cannot "
            "tell those people apart.",
        )
    if backward := list(compress(groups, (region.is_reversed for region in regions))):
        remedy = "never favors a lower score" if output == "score" else "may do the opposite of it"
        context.warn(
            f"reversed_{output}",
            f"The {output} does worse than chance in {name_groups(backward)}. Check how it is "
            f"coded: the rule {remedy}.",
        )
    if small := _small_groups(training):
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
    if drivers := _small_drivers(fit, goal, training):
        context.warn(
            "small_group_drives_fit",
            f"Too few people decide the rule for everyone: the other groups' loss would be lower "
            f"without {name_groups([training.groups[g] for g in drivers])}. Merge small groups, "
            "leave them out with `where`, or allow a tolerance.",
        )


def warn_if_unproven(fit: Fit, goal: Goal, context: Context) -> None:
    if fit.loss - fit.lower_bound > 10 * CHECK_SLACK * sum(goal.costs):
        context.warn(
            "optimum_not_proven",
            f"At the tolerance {goal.tolerance:g} the search ended before it ruled out a rule "
            f"whose loss is lower by up to {fit.loss - fit.lower_bound:.2g}.",
        )


def warn_about_other_gaps(gaps: dict[str, GapChange], goal: Goal, context: Context) -> None:
    """Compared with the prediction, or for a bare score with the unconstrained rule."""
    widened = []
    for name, gap in gaps.items():
        start = gap.unconstrained if gap.before is None else gap.before
        if name == goal.criterion.name or start is None or gap.after is None:
            continue
        if gap.after > start + NOTABLE_WIDENING:
            widened.append(f"{CRITERIA[name].words} from {start:.3f} to {gap.after:.3f}")
    if widened and goal.criterion.rates:
        context.warn(
            "other_gap_widened",
            f"Meeting {goal.criterion.words} widens other gaps: {', '.join(widened)}.",
        )


def _small_groups(training: Training) -> list[int]:
    """The groups with few people behind one of the criterion's rates, fewest first."""
    counts, criterion = training.unconstrained.outcome.counts, training.goal.criterion
    if is_predictive(criterion):
        # These rates divide the group in two, so the smaller part is at most half of it.
        people = counts.size / 2
    else:
        people = np.min([counts.size, *(rate.denominator(counts) for rate in criterion.rates)], 0)
    return [g for g in np.argsort(people, kind="stable").tolist() if people[g] < SMALL_GROUP]


def _small_drivers(fit: Fit, goal: Goal, training: Training) -> list[int]:
    """The small groups that make the rule notably worse for the large ones, found by refitting."""
    small = _small_groups(training)
    large = sorted(set(range(len(training.groups))) - set(small))
    cost_of_fairness = fit.loss - training.unconstrained.loss
    if not small or not large or cost_of_fairness <= CHECK_SLACK * sum(goal.costs):
        return []

    def cost_to_large(also: list[int]) -> float:
        refit = fit_rule([training.regions[g] for g in large + also], goal)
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
