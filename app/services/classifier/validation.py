"""A rule's loss, rates and gaps on rows that it was not fitted to."""

from app.core.classifier.counts import Counts
from app.core.classifier.goal import Goal
from app.core.classifier.intervals import loss_interval
from app.core.classifier.rule import Steps, apply_rule
from app.core.text import name_groups, points
from app.schemas.classifier.common import Estimate
from app.schemas.classifier.fits import FitRequest, GroupValidation, Validation
from app.services.classifier.measures import describe_estimates, describe_gaps, describe_rates
from app.services.classifier.training import Training
from app.services.context import Context


def validate(
    rule: list[Steps], training: Training, request: FitRequest, context: Context
) -> Validation | None:
    if training.held is None:
        return None
    outcome = apply_rule(rule, training.held.tallies)
    counts, confidence = outcome.counts, request.confidence
    gaps = describe_gaps(counts, training.groups, confidence=confidence)
    rates = describe_rates(counts, confidence=confidence)
    validation = Validation(
        source="validation_data" if request.holdout is None else "holdout",
        **training.held.summary,
        expected_loss=describe_loss(counts, training.goal, confidence),
        gap=None if request.criterion == "none" else getattr(gaps, request.criterion),
        gaps=gaps,
        randomized_share=outcome.randomized_share,
        groups=[
            GroupValidation(group=group, size=size, rates=own)
            for group, size, own in zip(training.groups, counts.everyone, rates, strict=True)
        ],
    )
    _warn(validation, request.tolerance, context)
    return validation


def describe_loss(counts: Counts, goal: Goal, confidence: float) -> Estimate:
    loss = loss_interval(counts, goal.costs, confidence=confidence)
    return describe_estimates(loss, "there are no rows with a label")[0]


def _warn(validation: Validation, tolerance: float, context: Context) -> None:
    if (gap := validation.gap) is None:
        return
    if gap.low is not None and gap.low > tolerance:
        context.warn(
            "validation_gap",
            f"On the validation rows the gap is {points(gap.value or 0)}. Even the low end of its "
            f"interval, {points(gap.low)}, is above the tolerance of {points(tolerance)}. "
            "The rule does not meet the criterion outside the rows that it was fitted to.",
        )
    if gap.left_out:
        context.warn(
            "not_validated",
            f"The validation gap leaves out {name_groups(gap.left_out)}, for lack of the rows "
            "that its rates need.",
        )
