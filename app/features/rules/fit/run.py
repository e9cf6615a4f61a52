"""The fit job: the rule of least loss that meets a criterion."""

from dataclasses import replace

import numpy as np

from app.core.rules.best_steps import common_steps
from app.core.rules.check import Fit, check_steps
from app.core.rules.goal import Goal
from app.core.rules.hull import Region
from app.core.rules.predictive_fit import GroupConflict
from app.core.rules.rule_family import Solution
from app.core.stats.counts import Counts
from app.core.stats.criteria import FAIRNESS_CRITERIA, Criterion
from app.core.types import stage
from app.features.rates.measures import describe_rates, impact_of, number_or_none
from app.features.rules.fit.schemas import ErrorRates, FitRequest, FitResult, GapChange, GroupFit
from app.features.rules.shared import assessment, fit_warnings, rule_features, rules
from app.features.rules.shared.schemas.rules import Rule
from app.features.rules.shared.training import Training, prepare
from app.features.rules.shared.validation import validate
from app.inputs.schemas import Rates
from app.schemas.records import to_json
from app.services.context import Context


def run(request: FitRequest, context: Context) -> FitResult:
    salt = rules.choose_salt(request.salt_from, context)
    training = prepare(request, context)
    goal = replace(training.goal, tolerance=request.tolerance)
    try:
        progress = stage(context.progress, 0.3, 0.8)
        solution, guarantee = assessment.solve(training, goal, request, context, progress)
    except GroupConflict as conflict:
        raise training.infeasible(conflict, request.tolerance, "/tolerance") from None
    context.progress(0.8)
    rule = context.save(rules.DOCUMENTS, _document(solution, salt, training, request))
    assert rule.id is not None
    _check_document(rule, solution, goal, training, request)

    found, proxies = solution.fit, assessment.proxies(training, request)
    gaps = {c.name: _gap_change(c, found, training) for c in FAIRNESS_CRITERIA}
    fit_warnings.warn_about_rule(solution, goal, training, request, context)
    if solution.index is not None and len(training.groups) > 1:
        assessment.warn_about_proxies(proxies, context)
    fit_warnings.warn_about_other_gaps(gaps, goal, context)
    fit_warnings.warn_about_data(training, context)
    validation = validate(solution, training, request, context)
    return FitResult(
        **training.summary(request),
        rule_id=rule.id,
        rule=rule,
        tolerance=request.tolerance,
        expected_loss=found.loss,
        loss_lower_bound=found.lower_bound,
        cost_of_fairness=max(found.loss - training.unconstrained.loss, 0.0),
        extra_mistakes=training.extra_mistakes(found),
        gap=found.gap,
        randomized_share=found.outcome.randomized_share,
        gaps=gaps,
        groups=_describe_groups(found, training, request),
        validation=validation,
        selection_rate=assessment.selected_share(found.outcome.counts),
        min_impact_ratio=assessment.lowest_ratio(found.outcome.counts, request.favorable),
        single_threshold=assessment.single_threshold(training, request),
        group_aware=assessment.group_aware(training, goal, request, guaranteed=bool(guarantee)),
        guarantee=guarantee,
        proxies=proxies,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _document(solution: Solution, salt: str, training: Training, request: FitRequest) -> Rule:
    steps, unknown, index = solution.fit.rule, None, None
    if request.unknown_values and request.uses_group:
        unknown = common_steps(training.regions, training.goal)
    if solution.index is not None:
        index = rule_features.write_index(solution.index, training.features, training.groups)
    negatives = training.negative_predictions
    return rules.write_rule(request, training.groups, steps, unknown, negatives, index, salt)


def _check_document(
    rule: Rule, solution: Solution, goal: Goal, training: Training, request: FitRequest
) -> None:
    """Recompute the loss and every limit from the rule as it will be read back."""
    rule, tallies = rules.read_rule(to_json(rule)), training.fitted.tallies
    stored = [rules.read_steps(entry.steps) for entry in rule.groups]
    if rule.steps is not None:
        stored = [rules.read_steps(rule.steps)] * len(training.groups)
    if rule.index is not None and (people := training.fitted.people) is not None:
        tallies = people.tallies(rule_features.read_index(rule.index)(people.features))
    elif request.score_column is not None and request.score_direction == "lower":
        stored = [steps.mirrored() for steps in stored]
    if request.threshold is not None:
        # The tallies hold 1 for every score that the threshold selects, and 0 for the others.
        threshold = request.score_sign * request.threshold
        stored = [replace(s, thresholds=s.thresholds - threshold + 1) for s in stored]
    check_steps(stored, tallies, goal, solution.fit.loss, solution.bands)


def _gap_change(criterion: Criterion, found: Fit, training: Training) -> GapChange:
    def gap(counts: Counts | None) -> float | None:
        return None if counts is None else number_or_none(float(criterion.gap(counts)))

    return GapChange(
        before=gap(training.fitted.counts),
        unconstrained=gap(training.unconstrained.outcome.counts),
        after=gap(found.outcome.counts),
    )


def _describe_groups(found: Fit, training: Training, request: FitRequest) -> list[GroupFit]:
    counts, confidence = training.fitted.counts, request.confidence
    sizes, impact = (
        found.outcome.counts.everyone,
        impact_of(found.outcome.counts, request.favorable),
    )
    before = None if counts is None else describe_rates(counts, confidence=confidence)
    after = describe_rates(found.outcome.counts, confidence=confidence)
    # The groups share a budget of corners, so that a thousand of them still make a small result.
    corners = int(np.clip(10_000 // len(after), 10, 100))
    return [
        GroupFit(
            group=training.groups[g],
            size=region.size + _unlabelled(region),
            before=None if before is None else before[g],
            after=after[g],
            randomized_share=min(found.outcome.randomized[g] / sizes[g], 1.0),
            region=_describe_region(region, corners) if request.uses_group else None,
            point=_describe_point(after[g]),
            impact_ratio=impact.ratios[g],
        )
        for g, region in enumerate(training.regions)
    ]


def _unlabelled(region: Region) -> float:
    others = region.tally.unlabelled
    return 0.0 if others is None else float(others.negative.sum())


def _describe_region(region: Region, corners: int) -> list[ErrorRates] | None:
    if not region.positives or not region.negatives:
        return None
    return [
        ErrorRates(false_positive_rate=fpr, true_positive_rate=tpr)
        for fpr, tpr in region.outline(corners).tolist()
    ]


def _describe_point(rates: Rates) -> ErrorRates | None:
    fpr, tpr = rates.false_positive_rate.value, rates.true_positive_rate.value
    if fpr is None or tpr is None:
        return None
    return ErrorRates(false_positive_rate=fpr, true_positive_rate=tpr)
