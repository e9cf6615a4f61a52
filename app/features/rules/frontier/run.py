"""The frontier job: the least loss at each of several tolerances, from one set of hulls."""

from dataclasses import replace
from functools import partial

from app.core.errors import Infeasible
from app.core.rules.goal import Goal
from app.core.rules.rule_family import Solution
from app.core.warnings import Code
from app.features.rates.measures import describe_gap
from app.features.rules.frontier.schemas import FrontierPoint, FrontierRequest, FrontierResult
from app.features.rules.shared import assessment, fit_warnings, without_chance
from app.features.rules.shared.schemas.fits import NO_PROOF
from app.features.rules.shared.tallied import selected_share
from app.features.rules.shared.training import Training, prepare
from app.services.context import Context


def run(request: FrontierRequest, context: Context) -> FrontierResult:
    training = prepare(request, context)
    tolerances = sorted(set(request.tolerances), reverse=True)
    points: dict[float, FrontierPoint] = {}
    smallest_tolerance, tightest, uses_features = None, None, False
    refit = partial(training.fit, guarantee=request.guarantee)
    for tolerance in tolerances:
        if request.lacks_room(tolerance):
            context.warn(Code.INFEASIBLE_TOLERANCE, f"A {NO_PROOF}.")
            break
        goal = replace(training.goal, tolerance=tolerance)
        try:
            solution, guarantee = assessment.solve(training, goal, request, context, "tolerances")
        except Infeasible as problem:
            if not points:
                raise
            context.warn(Code.INFEASIBLE_TOLERANCE, problem.detail)
            smallest_tolerance = problem.members["smallest_tolerance"]
            break  # The tolerances that remain are tighter still.
        fit_warnings.warn_about_search(solution, goal, training, context)
        tightest, uses_features = solution.fit, uses_features or solution.uses_features
        points[tolerance] = _describe_point(solution, goal, training, request)
        points[tolerance].guarantee = guarantee
        points[tolerance].without_chance = without_chance.cost(
            solution.fit, goal, refit, training.constant_loss
        )
        context.progress(0.3 + 0.7 * len(points) / len(tolerances))
    assert tightest is not None
    fit_warnings.warn_if_mostly_by_lot(tightest, context)
    proxies = assessment.proxies(training, request)
    if uses_features and len(training.groups) > 1:
        fit_warnings.warn_about_proxies(proxies, context)
    fit_warnings.warn_about_data(training, context)
    return FrontierResult(
        **training.summary(request),
        points=[points.get(t) or FrontierPoint(tolerance=t) for t in request.tolerances],
        smallest_tolerance=smallest_tolerance,
        single_threshold=assessment.single_threshold(training, request),
        proxies=proxies,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _describe_point(
    solution: Solution, goal: Goal, training: Training, request: FrontierRequest
) -> FrontierPoint:
    found, confidence = solution.fit, request.confidence
    point = FrontierPoint(
        tolerance=goal.tolerance,
        expected_loss=found.loss,
        gap=found.gap,
        randomized_share=found.outcome.randomized_share,
        extra_mistakes=training.extra_mistakes(found),
        min_impact_ratio=assessment.lowest_ratio(found.outcome.counts, request.favorable),
        selection_rate=selected_share(
            found.outcome.counts, training.fitted.unknown_counts(solution)
        ),
    )
    if (held := training.held) is not None:
        counts = held.outcome(solution).counts
        point.validation_loss = assessment.describe_loss(counts, held, goal, confidence)
        if goal.criterion.rates:
            point.validation_gap = describe_gap(
                goal.criterion, held.as_evidence(counts), training.groups, confidence=confidence
            )
    return point
