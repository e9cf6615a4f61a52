"""A rule's loss, rates and gaps on rows that it was not fitted to."""

import numpy as np

from app.core.classifier.counts import Counts
from app.core.classifier.goal import Goal
from app.core.classifier.intervals import wilson
from app.core.classifier.rule import Steps, apply_rule
from app.core.text import name_groups
from app.schemas.classifier.common import Estimate
from app.schemas.classifier.fits import FitRequest, GroupValidation, Validation
from app.services.classifier.measures import describe_gaps, describe_rates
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
        rows=training.held.rows,
        dropped_rows=training.held.dropped_rows,
        expected_loss=estimate_loss(counts, training.goal, confidence),
        gap=None if request.criterion == "none" else getattr(gaps, request.criterion),
        gaps=gaps,
        randomized_share=outcome.randomized_share,
        groups=[
            GroupValidation(group=group, size=size, rates=own)
            for group, size, own in zip(training.groups, counts.size, rates, strict=True)
        ],
    )
    _warn(validation, request.tolerance, context)
    return validation


def estimate_loss(counts: Counts, goal: Goal, confidence: float) -> Estimate:
    """Wilson's interval for the loss as a share of the larger cost.

    A row's cost lies between 0 and that cost, so it varies no more than a coin with the same mean.
    """
    loss, largest, size = float(counts.loss(*goal.costs)), max(goal.costs), counts.size.sum()
    bounds = wilson(np.array([loss / largest * size]), np.array([size]), confidence=confidence)
    low, high = bounds.low[0] * largest, bounds.high[0] * largest
    return Estimate(value=loss, low=min(low, loss), high=max(high, loss))


def _warn(validation: Validation, tolerance: float, context: Context) -> None:
    if (gap := validation.gap) is None:
        return
    if gap.low is not None and gap.low > tolerance:
        context.warn(
            "validation_gap",
            f"On the validation rows the gap is {gap.value:.3f}, and its whole interval "
            f"({gap.low:.3f} to {gap.high:.3f}) is above the tolerance of {tolerance:g}. "
            "The rule does not meet the criterion outside the rows that it was fitted to.",
        )
    if gap.left_out:
        context.warn(
            "not_validated",
            f"The validation gap leaves out {name_groups(gap.left_out)}, for lack of the rows "
            "that its rates need.",
        )
