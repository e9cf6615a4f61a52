"""One model's figures, and how they differ from the first model's.

Each `Sample` here holds the same people, with one model's decisions.
"""

from dataclasses import replace

import numpy as np

from app.core.audits.alternatives import (
    MOST_GROUPS,
    group_ratio_changes,
    loss_bounds,
    paired_difference,
    paired_table,
    ratio_change,
)
from app.core.stats.counts import Counts
from app.core.stats.curves import roc_curve
from app.core.stats.disparities import large_enough
from app.core.stats.reference import possible_references
from app.core.types import Bools, Floats
from app.features.audits.model_comparison.schemas import (
    ComparedGroup,
    ComparedModel,
    ModelComparisonRequest,
    VersusFirst,
)
from app.features.rates.measures import UNEVEN_LABELS, describe_estimates, describe_gaps, impact_of
from app.inputs.people import choose_reference, find_reference
from app.inputs.sample import Sample
from app.inputs.schemas import Estimate

_NOBODY_FAVORED = "one of the two models favors nobody in the reference group"


def groups_that_count(request: ModelComparisonRequest, sample: Sample) -> Bools:
    """Those that can set a lowest ratio: the large enough and a named reference, if that is two."""
    large = large_enough(sample.sizes)
    if (named := find_reference(request.reference_group, sample)) is not None:
        large[named] = True
    return large if large.sum() > 1 else np.ones_like(large)


def reference_of(request: ModelComparisonRequest, decided: Sample) -> int:
    counts = _counts(decided)
    favor = _favored(request, counts) / counts.everyone
    return choose_reference(request.reference_group, decided, favor)


def auc_of(scores: Floats | None, sample: Sample) -> float | None:
    if scores is None or sample.selective_labels:
        return None
    as_one = replace(sample.as_given(), scores=scores, codes=0 * sample.codes, groups=[{}])
    counts = as_one.score_counts()
    assert counts is not None
    curve = roc_curve(counts[0], max_points=2)
    return curve.auc if curve else None


def describe_model(
    request: ModelComparisonRequest,
    name: str,
    threshold: float | None,
    own: Sample,
    first: Sample | None,
) -> ComparedModel:
    """`first` is None for the first model itself."""
    counts, everyone, costs = _counts(own), _counts(own.as_given()), request.costs
    lowest, least_favored = _lowest_ratio(request, own)
    reference = reference_of(request, first or own)
    ratios = impact_of(counts, request.favorable, reference=reference).ratios
    versus = None
    changes: list[Estimate | None] = [None] * len(ratios)
    if first is not None:
        old, new = (_favored(request, each.cells()) for each in (first, own))
        table = paired_table(own.codes, old, new, own.frequencies)
        versus = VersusFirst(
            loss=_loss_change(request, own, first),
            min_impact_ratio=_lowest_ratio_change(request, own, first, table),
        )
        changes = _group_changes(request, table, reference)
    loss = float(everyone.loss(costs.false_positive, costs.false_negative))
    return ComparedModel(
        name=name,
        threshold=threshold,
        loss=None if own.selective_labels else loss,
        selection_rate=everyone.all_selected.sum() / everyone.everyone.sum(),
        min_impact_ratio=lowest,
        least_favored=None if least_favored is None else own.groups[least_favored],
        groups=[
            ComparedGroup(group=group, size=size, impact_ratio=ratio, change=change)
            for group, size, ratio, change in zip(
                own.groups, own.sizes, ratios, changes, strict=True
            )
        ],
        gaps=describe_gaps(counts, own.groups, confidence=request.confidence),
        versus_first=versus,
        dominated=False,
    )


def _lowest_ratio(
    request: ModelComparisonRequest, decided: Sample
) -> tuple[float, int] | tuple[None, None]:
    """The model's lowest impact ratio against its reference, and the group that has it."""
    reference, included = reference_of(request, decided), groups_that_count(request, decided)
    impact = impact_of(_counts(decided), request.favorable, reference=reference, included=included)
    known = [(ratio, g) for g, ratio in enumerate(impact.ratios) if ratio is not None]
    return min(known) if known else (None, None)


def _loss_change(request: ModelComparisonRequest, own: Sample, first: Sample) -> Estimate:
    costs = request.costs.false_positive, request.costs.false_negative
    before, after, weights = first.cells(), own.cells(), own.as_given().frequencies
    changes = costs[0] * (after.fp - before.fp) + costs[1] * (after.fn - before.fn)
    confidence = request.confidence
    if not own.selective_labels:
        change = paired_difference(changes, weights * after.size, max(costs), confidence=confidence)
        return describe_estimates(change, "no row has an outcome")[0]
    unknown = np.asarray(after.unlabelled_selected - before.unlabelled_selected)
    bounds = loss_bounds(changes, unknown, weights, costs, confidence=confidence)
    if np.isnan(bounds.value[0]):
        reason = f"{UNEVEN_LABELS}. The interval holds whatever they are."
        return Estimate(low=bounds.low[0], high=bounds.high[0], reason=reason)
    return describe_estimates(bounds, "there are no rows")[0]


def _lowest_ratio_change(
    request: ModelComparisonRequest, own: Sample, first: Sample, table: Floats
) -> Estimate:
    (before, _), (after, _) = _lowest_ratio(request, first), _lowest_ratio(request, own)
    if before is None or after is None:
        return Estimate(reason=f"It is undefined, because {_NOBODY_FAVORED}.")
    value, counted = after - before, groups_that_count(request, own)
    if not 2 <= counted.sum() <= MOST_GROUPS:
        return Estimate(
            value=value, reason=f"It has an interval only for 2 to {MOST_GROUPS} groups."
        )
    references = possible_references(own.sizes, own.doubtful)
    if request.reference_group is not None:
        references = np.arange(len(counted)) == reference_of(request, own)
    low, high = ratio_change(
        table[:, counted],
        references[counted],
        confidence=_shared_confidence(request),
        rng=np.random.default_rng(request.seed),
    )
    return Estimate(value=value, low=min(low, value), high=max(high, value))


def _group_changes(
    request: ModelComparisonRequest, table: Floats, reference: int
) -> list[Estimate | None]:
    confidence = _shared_confidence(request, groups=max(table.shape[1] - 1, 1))
    changes = group_ratio_changes(table, reference, confidence=confidence)
    described = describe_estimates(changes, _NOBODY_FAVORED)
    return [None if g == reference else each for g, each in enumerate(described)]


def _shared_confidence(request: ModelComparisonRequest, groups: int = 1) -> float:
    """The finding picks the best of the alternatives, so they share the risk (Bonferroni)."""
    return 1 - (1 - request.confidence) / ((len(request.models) - 1) * groups)


def _counts(decided: Sample) -> Counts:
    counts = decided.counts()
    assert counts is not None
    return counts


def _favored(request: ModelComparisonRequest, counts: Counts) -> Floats:
    return counts.favored(yes_is_good=request.favorable == "yes")
