"""The frontier job: the least loss at each of several tolerances, from one set of hulls."""

from dataclasses import replace

from app.core.classifier.fitting import Fit, fit_rule
from app.core.classifier.goal import Goal
from app.core.classifier.predictive_fit import GroupConflict
from app.core.classifier.rule import apply_rule
from app.schemas.classifier.fits import FrontierPoint, FrontierRequest, FrontierResult
from app.services.classifier.fit_warnings import warn_about_data, warn_if_by_group, warn_if_unproven
from app.services.classifier.measures import describe_gap, impact_of
from app.services.classifier.training import EXAMPLE, Training, prepare
from app.services.classifier.validation import describe_loss
from app.services.context import Context
from app.services.kind import JobKind


def frontier(request: FrontierRequest, context: Context) -> FrontierResult:
    training = prepare(request, context)
    tolerances = sorted(set(request.tolerances), reverse=True)
    points: dict[float, FrontierPoint] = {}
    smallest_tolerance = None
    for tolerance in tolerances:
        goal = replace(training.goal, tolerance=tolerance)
        try:
            found = fit_rule(training.regions, goal)
        except GroupConflict as conflict:
            problem = training.infeasible(conflict, tolerance, "/tolerances")
            if not points:
                raise problem from None
            context.warn("infeasible_tolerance", problem.detail)
            smallest_tolerance = conflict.smallest_tolerance
            break  # The tolerances that remain are tighter still.
        warn_if_unproven(found, goal, context)
        warn_if_by_group(found, context)
        points[tolerance] = _describe_point(found, goal, training, request)
        context.progress(0.3 + 0.7 * len(points) / len(tolerances))
    warn_about_data(training, context)
    return FrontierResult(
        **training.summary(request),
        points=[points.get(t) or FrontierPoint(tolerance=t) for t in request.tolerances],
        smallest_tolerance=smallest_tolerance,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _describe_point(
    found: Fit, goal: Goal, training: Training, request: FrontierRequest
) -> FrontierPoint:
    confidence, impact = request.confidence, impact_of(found.outcome.counts, request.favorable)
    point = FrontierPoint(
        tolerance=goal.tolerance,
        expected_loss=found.loss,
        gap=found.gap,
        randomized_share=found.outcome.randomized_share,
        extra_mistakes=training.extra_mistakes(found),
        min_impact_ratio=min((ratio for ratio in impact.ratios if ratio is not None), default=None),
    )
    if training.held is not None:
        counts = apply_rule(found.rule, training.held.tallies).counts
        point.validation_loss = describe_loss(counts, goal, confidence)
        if goal.criterion.rates:
            point.validation_gap = describe_gap(
                goal.criterion, counts, training.groups, confidence=confidence
            )
    return point


KIND = JobKind(
    name="frontier",
    path="/v1/classifier/frontiers",
    summary="Trace loss against tolerance",
    description="Fits the best rule at each tolerance and reports its loss and gap, to show what "
    "each step toward equality costs. It stores no rule.",
    request=FrontierRequest,
    result=FrontierResult,
    run=frontier,
    table="points",
    example=EXAMPLE | {"tolerances": [0, 0.05, 0.1, 0.2]},
)
