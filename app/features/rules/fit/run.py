"""The fit job: the rule of least loss that meets a criterion."""

from dataclasses import replace
from functools import partial

import numpy as np

from app.core.rules.check import Fit
from app.core.rules.hull import Region
from app.core.stats.counts import Counts
from app.core.stats.criteria import FAIRNESS_CRITERIA, Criterion
from app.core.stats.missing_labels import hidden
from app.core.types import stage
from app.features.rates.measures import describe_rates, impact_of, number_or_none
from app.features.rules.fit import document, rule_warnings
from app.features.rules.fit.schemas import ErrorRates, FitRequest, FitResult, GapChange, GroupFit
from app.features.rules.fit.validation import validate
from app.features.rules.shared import assessment, fit_warnings, fitted_scale, rules, without_chance
from app.features.rules.shared.tallied import selected_share
from app.features.rules.shared.training import Training, prepare
from app.inputs.schemas import Rates
from app.services.context import Context


def run(request: FitRequest, context: Context) -> FitResult:
    salt = document.choose_salt(request.salt_from, context)
    training = prepare(request, context)
    goal = replace(training.goal, tolerance=request.tolerance)
    progress = stage(context.progress, 0.3, 0.8)
    solution, guarantee = assessment.solve(training, goal, request, context, "tolerance", progress)
    refit, constant = partial(training.fit, guarantee=request.guarantee), training.constant_loss
    price = without_chance.cost(solution.fit, goal, refit, constant)
    without_chance.advise(price, solution.fit, goal, refit, constant, context)
    context.progress(0.8)
    rule = document.write_rule(solution, salt, training, request)
    rule = context.save(
        rules.DOCUMENTS, rule, attachment=fitted_scale.record(training.fitted.scores)
    )
    assert rule.id is not None
    document.check_rule(rule, solution, goal, training, request)

    found, proxies = solution.fit, assessment.proxies(training, request)
    gaps = {c.name: _gap_change(c, found, training) for c in FAIRNESS_CRITERIA}
    rule_warnings.warn_about_rule(solution, goal, training, request, context)
    if solution.uses_features and len(training.groups) > 1:
        fit_warnings.warn_about_proxies(proxies, context)
    rule_warnings.warn_about_other_gaps(gaps, goal, context)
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
        selection_rate=selected_share(
            found.outcome.counts, training.fitted.unknown_counts(solution)
        ),
        min_impact_ratio=assessment.lowest_ratio(found.outcome.counts, request.favorable),
        single_threshold=assessment.single_threshold(training, request),
        group_aware=assessment.group_aware(training, goal, request),
        guarantee=guarantee,
        without_chance=price,
        proxies=proxies,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _gap_change(criterion: Criterion, found: Fit, training: Training) -> GapChange:
    def gap(counts: Counts | None) -> float | None:
        if counts is None:
            return None
        evidence = training.fitted.as_evidence(counts)
        if any(hidden(rate, evidence).any() for rate in criterion.rates):
            return None
        return number_or_none(float(criterion.gap(counts)))

    return GapChange(
        before=gap(training.fitted.counts),
        unconstrained=gap(training.unconstrained.outcome.counts),
        after=gap(found.outcome.counts),
    )


def _describe_groups(found: Fit, training: Training, request: FitRequest) -> list[GroupFit]:
    rows, confidence, before = training.fitted, request.confidence, None
    sizes, impact = (
        found.outcome.counts.everyone,
        impact_of(found.outcome.counts, request.favorable),
    )
    if rows.counts is not None:
        before = describe_rates(rows.as_evidence(rows.counts), confidence=confidence)
    after = describe_rates(rows.as_evidence(found.outcome.counts), confidence=confidence)
    has_regions = request.uses_group and not rows.selective_labels
    # The groups share a budget of corners, so that a thousand of them still make a small result.
    corners = int(np.clip(10_000 // len(after), 10, 100))
    return [
        GroupFit(
            group=training.groups[g],
            size=(region.size + _unlabelled(region)) * rows.effective_shares[g],
            before=None if before is None else before[g],
            after=after[g],
            randomized_share=min(found.outcome.randomized[g] / sizes[g], 1.0),
            region=_describe_region(region, corners) if has_regions else None,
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
