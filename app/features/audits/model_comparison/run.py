"""Compare models on the same people, to look for a less discriminatory alternative."""

from dataclasses import replace
from itertools import compress

import numpy as np

from app.core.audits.alternatives import (
    MOST_GROUPS,
    paired_difference,
    ratio_change,
    threshold_selecting,
)
from app.core.errors import InvalidInput
from app.core.stats.disparities import SMALL_GROUP
from app.core.text import name_groups, quote
from app.core.warnings import Code
from app.features.audits.model_comparison.schemas import (
    ComparedModel,
    Model,
    ModelComparisonRequest,
    ModelComparisonResult,
    VersusFirst,
)
from app.features.audits.shared.decisions import StoredRule
from app.features.rates.measures import describe_estimates, describe_gaps, impact_of
from app.inputs.rows import output_columns, read_output, warn_of_idle_threshold
from app.inputs.sample import Sample, read_sample
from app.inputs.schemas import Estimate
from app.services.context import Context

_SAME = 1e-12
_NOTABLE_MISMATCH = 0.005


def run(request: ModelComparisonRequest, context: Context) -> ModelComparisonResult:
    models = {f"/models/{k}": model for k, model in enumerate(request.models)}
    rules = {at: StoredRule(model, context, at) for at, model in models.items() if model.rule_id}
    for rule in rules.values():
        rule.pass_on_favorable(request)
    needed = [each for at, model in models.items() for each in output_columns(request, model, at)]
    needed += [each for rule in rules.values() for each in rule.needed(request)]
    sample = read_sample(request, context, needed)
    if not sample.has_labels:
        raise InvalidInput(
            "No row has a label, so no loss can be measured.", pointer="/label_column"
        )
    first: Sample | None = None
    rows: list[ComparedModel] = []
    for at, model in models.items():
        decided, threshold = _decide(request, model, at, rules.get(at), sample, first)
        first = first or decided
        rows.append(row := _describe(request, model, decided, threshold))
        if len(rows) > 1:
            row.versus_first = _versus_first(request, decided, first, row, rows[0])
        context.progress(len(rows) / len(models))
    for row in rows:
        row.dominated = any(_beats(other, row) for other in rows)
    _warn(request, sample, rows, context)
    return ModelComparisonResult(
        **sample.summary(),
        **sample.coding(),
        favorable=request.favorable,
        confidence=request.confidence,
        models=rows,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _decide(
    request: ModelComparisonRequest,
    model: Model,
    pointer: str,
    rule: StoredRule | None,
    sample: Sample,
    first: Sample | None,
) -> tuple[Sample, float | None]:
    """The sample with the model's predictions, and the threshold that gave them."""
    table, threshold = sample.table, model.threshold
    if model.score_direction == "lower" and (rule or model.score_column is None):
        table.warn(Code.UNUSED_FIELD, f"`score_direction` had no effect on {quote(model.name)}.")
    if rule is not None:
        return replace(sample, predictions=rule.decide(table)), None
    scores, predictions, _ = read_output(model, table, pointer=pointer)
    if request.same_selection_rate and first is not None and scores is not None:
        if threshold is not None:
            reason = "because same_selection_rate sets it"
            table.warn(
                Code.UNUSED_FIELD, f"`threshold` had no effect on {quote(model.name)}, {reason}."
            )
        weights = sample.frequencies
        least = threshold_selecting(scores, weights, float(weights @ first.cells().all_selected))
        predictions, threshold = scores >= least, model.score_sign * least + 0.0
    else:
        warn_of_idle_threshold(model, scores, table)
    return replace(sample, predictions=predictions), threshold


def _describe(
    request: ModelComparisonRequest, model: Model, decided: Sample, threshold: float | None
) -> ComparedModel:
    counts = decided.counts()
    assert counts is not None
    ratios = impact_of(counts, request.favorable).ratios
    known = [(ratio, g) for g, ratio in enumerate(ratios) if ratio is not None]
    return ComparedModel(
        name=model.name,
        threshold=threshold,
        loss=float(counts.loss(request.costs.false_positive, request.costs.false_negative)),
        selection_rate=counts.all_selected.sum() / counts.everyone.sum(),
        min_impact_ratio=min(known)[0] if known else None,
        least_favored=decided.groups[min(known)[1]] if known else None,
        gaps=describe_gaps(counts, decided.groups, confidence=request.confidence),
        versus_first=None,
        dominated=False,
    )


def _versus_first(
    request: ModelComparisonRequest,
    own: Sample,
    first: Sample,
    row: ComparedModel,
    first_row: ComparedModel,
) -> VersusFirst:
    costs, weights, confidence = request.costs, own.frequencies, request.confidence
    before, after = first.cells(), own.cells()
    changes = costs.false_positive * (after.fp - before.fp)
    changes += costs.false_negative * (after.fn - before.fn)
    largest = max(costs.false_positive, costs.false_negative)
    loss = paired_difference(changes, weights * after.size, largest, confidence=confidence)
    ratio = Estimate(reason="It is undefined, because one of the two models favors nobody.")
    if row.min_impact_ratio is not None and first_row.min_impact_ratio is not None:
        value = row.min_impact_ratio - first_row.min_impact_ratio
        ratio = Estimate(
            value=value, reason=f"It has an interval only for 2 to {MOST_GROUPS} groups."
        )
        if 2 <= len(own.groups) <= MOST_GROUPS:
            old, new = (c.favored(yes_is_good=request.favorable == "yes") for c in (before, after))
            rng = np.random.default_rng(request.seed)
            low, high = ratio_change(own.codes, old, new, weights, confidence=confidence, rng=rng)
            ratio = Estimate(value=value, low=min(low, value), high=max(high, value))
    return VersusFirst(
        loss=describe_estimates(loss, "no row has a label")[0], min_impact_ratio=ratio
    )


def _beats(one: ComparedModel, other: ComparedModel) -> bool:
    if one.min_impact_ratio is None or other.min_impact_ratio is None:
        return False
    cheaper = (other.loss - one.loss) / (max(one.loss, other.loss) or 1)
    gains = cheaper, one.min_impact_ratio - other.min_impact_ratio
    return min(gains) >= -_SAME and max(gains) > _SAME


def _warn(
    request: ModelComparisonRequest, sample: Sample, rows: list[ComparedModel], context: Context
) -> None:
    if len(sample.groups) == 1:
        context.warn(Code.ONE_GROUP, "There is only one group, so every impact ratio is 1.")
    sizes = np.bincount(sample.codes, sample.weights)
    if small := list(compress(sample.groups, sizes < SMALL_GROUP)):
        context.warn(
            Code.SMALL_GROUP,
            f"There are fewer than {SMALL_GROUP} people in {name_groups(small)}, and chance in "
            "such a group can set a model's lowest impact ratio. Consider leaving it out with "
            "`where`.",
        )
    remedy = "To rule that out, set same_selection_rate."
    if request.same_selection_rate:
        remedy = "same_selection_rate can only move a score's threshold, and ties move together."
    for row in rows:
        if abs(row.selection_rate - rows[0].selection_rate) > _NOTABLE_MISMATCH:
            context.warn(
                Code.DIFFERENT_SELECTION_RATE,
                f"{quote(row.name)} selects {row.selection_rate:.1%} of people, and "
                f"{quote(rows[0].name)} {rows[0].selection_rate:.1%}. Favoring more people tends "
                f"to raise impact ratios by itself. {remedy}",
            )
