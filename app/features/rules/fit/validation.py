"""A rule's loss, rates and gaps on rows that it was not fitted to."""

from app.core.rules.goal import Goal
from app.core.rules.rule_family import Solution
from app.core.stats.intervals import Intervals, rate_intervals
from app.core.stats.rates import SELECTION_RATE
from app.core.text import name_groups, points
from app.core.warnings import Code
from app.features.rates.measures import describe_estimates, describe_gaps, describe_rates
from app.features.rules.fit.schemas import FitRequest
from app.features.rules.shared.assessment import describe_loss, lowest_ratio
from app.features.rules.shared.schemas.validation import GroupValidation, Validation
from app.features.rules.shared.tallied import with_unknown
from app.features.rules.shared.training import Training
from app.services.context import Context


def validate(
    solution: Solution, training: Training, request: FitRequest, context: Context
) -> Validation | None:
    if (held := training.held) is None:
        return None
    outcome, confidence = held.outcome(solution), request.confidence
    counts = held.as_evidence(outcome.counts)
    gaps = describe_gaps(counts, training.groups, confidence=confidence)
    rates = describe_rates(counts, confidence=confidence)
    everyone = with_unknown(outcome.counts, held.unknown_counts(solution))
    selected = rate_intervals(SELECTION_RATE, everyone, confidence=confidence)
    validation = Validation(
        source="validation_data" if request.holdout is None else "holdout",
        **held.summary,
        expected_loss=describe_loss(outcome.counts, held, training.goal, confidence),
        gap=None if request.criterion == "none" else getattr(gaps, request.criterion),
        gaps=gaps,
        randomized_share=outcome.randomized_share,
        groups=[
            GroupValidation(group=group, size=size, rates=own)
            for group, size, own in zip(training.groups, counts.everyone, rates, strict=True)
        ],
        selection_rate=describe_estimates(selected, SELECTION_RATE.undefined_when)[0],
        min_impact_ratio=lowest_ratio(counts, request.favorable),
    )
    _warn_about_capacity(selected, training.goal, context)
    _warn(validation, request.tolerance, context)
    return validation


def _warn_about_capacity(selected: Intervals, goal: Goal, context: Context) -> None:
    least, most = goal.capacity
    if selected.low[0] > most or selected.high[0] < least:
        context.warn(
            Code.VALIDATION_SELECTION_RATE,
            f"The rule selects {selected.value[0]:.1%} of the test rows, which is outside "
            "`selection_rate` by more than chance explains.",
        )


def _warn(validation: Validation, tolerance: float, context: Context) -> None:
    if (gap := validation.gap) is None:
        return
    if gap.low is not None and gap.low > tolerance:
        context.warn(
            Code.VALIDATION_GAP,
            f"On the test rows the gap is {points(gap.value or 0)}. Even the low end of its "
            f"interval, {points(gap.low)}, is above the tolerance of {points(tolerance)}. The "
            "rule does not meet the criterion outside the rows that it was fitted to.",
        )
    if gap.left_out:
        context.warn(
            Code.NOT_VALIDATED,
            f"The gap on the test rows leaves out {name_groups(gap.left_out)}, for lack of the "
            "rows that its rates need.",
        )
