"""What fits and frontiers set beside a rule: other rules, its guarantee, and proxies."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from app.core.rules.cutoff_fit import NeedsChance
from app.core.rules.goal import Goal
from app.core.rules.guarantee import gap_bound, impact_bound, shortfall
from app.core.rules.predictive_fit import GroupConflict
from app.core.rules.proxy_features import find_proxies
from app.core.rules.rule_family import RuleFamily, Solution
from app.core.rules.single_threshold import best_threshold, with_unknown_group
from app.core.stats.counts import Counts, ScoreCounts, count_at_thresholds
from app.core.stats.intervals import loss_interval
from app.core.stats.missing_labels import hidden
from app.core.stats.rates import ACCURACY
from app.core.text import name_group, points
from app.core.types import Progress, no_progress
from app.core.warnings import Code
from app.features.rates.measures import UNEVEN_LABELS, describe_estimates, impact_of, number_or_none
from app.features.rules.shared import without_chance
from app.features.rules.shared.schemas.assessment import (
    DEAR,
    Alternative,
    FeatureStrength,
    Guarantee,
    ProxyStrength,
    SingleThreshold,
)
from app.features.rules.shared.schemas.fits import TrainingRequest
from app.features.rules.shared.tallied import Tallied, selected_share
from app.features.rules.shared.training import Training
from app.inputs.schemas import Estimate, Favorable
from app.services.context import Context


def solve(
    training: Training,
    goal: Goal,
    request: TrainingRequest,
    context: Context,
    field: str,
    progress: Progress = no_progress,
) -> tuple[Solution, Guarantee | None]:
    """The rule that the request asks for at this goal, and what is guaranteed of it.

    Where there is none, `Infeasible` points at the `field` that gave the tolerance.
    """
    try:
        return _solve(training, goal, request, context, progress)
    except GroupConflict as conflict:
        raise training.infeasible(conflict, goal.tolerance, f"/{field}") from None
    except NeedsChance as failure:
        fit = partial(training.fit, guarantee=request.guarantee)
        raise without_chance.refusal(failure, goal, fit, field) from None


def _solve(
    training: Training, goal: Goal, request: TrainingRequest, context: Context, progress: Progress
) -> tuple[Solution, Guarantee | None]:
    best = training.family.best(goal, progress)
    if request.guarantee is None or not goal.limits or len(training.groups) < 2:
        return best, None
    found = training.family.guaranteed(goal, request.guarantee, best)
    rule, bands, cost = found.fit.rule, found.bands, found.fit.loss - best.fit.loss
    assert bands is not None
    # The rule was checked against both limits, so anything beyond them is rounding.
    gap = min(gap_bound(rule, goal, bands), goal.tolerance)
    ratio = max(impact_bound(rule, goal, bands), goal.min_impact_ratio)
    guarantee = Guarantee(
        confidence=request.guarantee,
        gap_bound=gap if goal.criterion.rates else None,
        impact_ratio_bound=ratio if goal.min_impact_ratio else None,
        cost=cost,
        rows_needed=None,
    )
    gain = training.constant_loss - best.fit.loss
    if gain > 1e-9 * sum(goal.costs) and cost > DEAR * gain:
        factor, group = shortfall(best.fit.outcome.counts, goal, bands)
        if factor <= 1 or not request.uses_group:
            # Equal rates are then dear in themselves, and the cost falls with the bands' width.
            factor = max(factor, (cost / (DEAR * gain)) ** 2)
        people = float(best.fit.outcome.counts.everyone.sum())
        guarantee.rows_needed = _round_up(people * min(factor, 1e18 / people))
        within = f" within {points(goal.tolerance)}" if goal.criterion.rates else ""
        context.warn(
            Code.TOO_FEW_ROWS,
            f"{people:,.0f} people are too few for a guarantee{within}. It holds, but only because "
            f"the rule gives up {min(cost / gain, 1):.0%} of its gain over a lottery. About "
            f"{guarantee.rows_needed:,} in the same proportions would do, or looser limits. The "
            f"least certain group is {name_group(training.groups[group])}.",
        )
    return found, guarantee


def _round_up(count: float) -> int:
    """To two significant digits."""
    unit = int(10 ** max(math.floor(math.log10(count)) - 1, 0))
    return unit * math.ceil(count / unit)


def lowest_ratio(counts: Counts, favorable: Favorable) -> float | None:
    ratios = impact_of(counts, favorable, included=counts.everyone > 0).ratios
    return min((ratio for ratio in ratios if ratio is not None), default=None)


def _alternative(
    counts: Counts, unknown: Counts | None, goal: Goal, favorable: Favorable
) -> Alternative:
    # A predictive rate can be undefined for a group, which must not shrink the gap unseen.
    gaps = [np.ptp(rate(counts)) for rate in goal.criterion.rates]
    return Alternative(
        expected_loss=float(counts.loss(*goal.costs)),
        gap=number_or_none(float(np.max(gaps, initial=0.0))),
        min_impact_ratio=lowest_ratio(counts, favorable),
        selection_rate=selected_share(counts, unknown),
    )


def single_threshold(training: Training, request: TrainingRequest) -> SingleThreshold | None:
    if (tallies := training.fitted.scores) is None:
        return None
    unknown = training.fitted.unknown and training.fitted.unknown.scores
    everyone = with_unknown_group(tallies, unknown[0]) if unknown else tallies
    threshold = best_threshold(everyone, training.goal)

    def counts(groups: list[ScoreCounts]) -> Counts:
        return count_at_thresholds(groups, np.array([threshold])).map(lambda cell: cell[:, 0])

    others = counts(unknown) if unknown else None
    return SingleThreshold(
        **dict(_alternative(counts(tallies), others, training.goal, request.favorable)),
        threshold=None if math.isinf(threshold) else request.score_sign * threshold + 0.0,
    )


def group_aware(training: Training, goal: Goal, request: TrainingRequest) -> Alternative | None:
    if request.uses_group:
        return None
    unknown = training.fitted.unknown
    family = RuleFamily(training.regions, unknown=unknown.tallies[0] if unknown else None)
    try:
        found = family.solve(goal, request.guarantee)
    except NeedsChance:
        return None
    others = training.fitted.unknown_counts(found)
    return _alternative(found.fit.outcome.counts, others, goal, request.favorable)


def proxies(training: Training, request: TrainingRequest) -> ProxyStrength | None:
    if (people := training.fitted.people) is None:
        return None
    features = replace(people, features=people.features[1:], categories=people.categories[1:])
    rng = np.random.default_rng([request.seed, 2])
    if (found := find_proxies(features, confidence=request.confidence, rng=rng)) is None:
        return None
    each = zip(training.features, found.alone, strict=True)
    return ProxyStrength(
        group=training.groups[found.group],
        auc=describe_estimates(found.together, "there are too few rows")[0],
        features=[
            FeatureStrength(column=feature.column, auc=auc)
            for feature, auc in sorted(each, key=lambda pair: -pair[1])
        ],
    )


def describe_loss(counts: Counts, rows: Tallied, goal: Goal, confidence: float) -> Estimate:
    """The loss of a rule that has these counts on rows that it was not fitted to."""
    if hidden(ACCURACY, replace(counts, selective_labels=rows.selective_labels).pooled())[0]:
        return Estimate(reason=f"{UNEVEN_LABELS}.")
    loss = loss_interval(counts, goal.costs, confidence=confidence)
    return describe_estimates(loss, "nobody has a known outcome")[0]
