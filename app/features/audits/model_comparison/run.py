"""Compare models on the same people, to look for a less discriminatory alternative."""

from dataclasses import replace
from itertools import compress

import numpy as np

from app.core.audits.alternatives import (
    dominated,
    threshold_selecting,
)
from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.types import Floats
from app.core.warnings import Code
from app.features.audits.model_comparison.measures import (
    auc_of,
    describe_model,
    groups_that_count,
    reference_of,
)
from app.features.audits.model_comparison.schemas import (
    ComparedModel,
    Model,
    ModelComparisonRequest,
    ModelComparisonResult,
)
from app.features.audits.shared.decisions import StoredRule
from app.features.rates.measures import warn_of_one_group, warn_of_small_groups
from app.inputs.rows import output_columns, read_output, warn_of_idle_threshold
from app.inputs.sample import Sample, read_sample
from app.services.context import Context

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
            "No row has an outcome, so no loss can be measured.", pointer="/label_column"
        )
    first: Sample | None = None
    rows: list[ComparedModel] = []
    for at, model in models.items():
        decided, threshold, scores = _decide(request, model, at, rules.get(at), sample, first)
        if first is None:
            # The model in use may have decided who has a label, which bears on every model.
            decided = sample = sample.decided(decided.predictions)
        rows.append(describe_model(request, model.name, threshold, decided, first))
        rows[-1].auc = auc_of(scores, decided)
        first = first or decided
        context.progress(len(rows) / len(models))
    losses, ratios = np.array([(row.loss, row.min_impact_ratio) for row in rows], dtype=float).T
    for row, is_dominated in zip(rows, dominated(losses, ratios).tolist(), strict=True):
        row.dominated = is_dominated
    _warn(request, sample, rows, context)
    return ModelComparisonResult(
        **sample.summary(),
        **sample.coding(),
        favorable=request.favorable,
        confidence=request.confidence,
        models=rows,
        reference_group=sample.groups[reference_of(request, sample)],
        small_groups=list(compress(sample.groups, ~groups_that_count(request, sample))),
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
) -> tuple[Sample, float | None, Floats | None]:
    """The sample with the model's predictions, and the threshold and scores that gave them."""
    table, threshold = sample.table, model.threshold
    if model.score_direction == "lower" and (rule or model.score_column is None):
        table.warn(Code.UNUSED_FIELD, f"`score_direction` had no effect on {quote(model.name)}.")
    if rule is not None:
        return replace(sample, predictions=rule.decide(table)), None, None
    scores, predictions, _ = read_output(model, table, pointer=pointer)
    if request.same_selection_rate and first is not None and scores is not None:
        if threshold is not None:
            reason = "because `same_selection_rate` sets it"
            table.warn(
                Code.UNUSED_FIELD, f"`threshold` had no effect on {quote(model.name)}, {reason}."
            )
        weights = sample.as_given().frequencies
        least = threshold_selecting(scores, weights, float(weights @ first.cells().all_selected))
        predictions, threshold = scores >= least, model.score_sign * least + 0.0
    else:
        warn_of_idle_threshold(model, scores, table)
    return replace(sample, predictions=predictions), threshold, scores


def _warn(
    request: ModelComparisonRequest, sample: Sample, rows: list[ComparedModel], context: Context
) -> None:
    warn_of_one_group(len(sample.groups), context.warn)
    warn_of_small_groups(sample.groups, sample.sizes, context.warn)
    remedy = "To rule that out, run it with `same_selection_rate=true`."
    if request.same_selection_rate:
        remedy = "`same_selection_rate` can only move a score's cut-off, and ties move together."
    for row in rows:
        if abs(row.selection_rate - rows[0].selection_rate) > _NOTABLE_MISMATCH:
            context.warn(
                Code.DIFFERENT_SELECTION_RATE,
                f"{quote(row.name)} selects {row.selection_rate:.1%} of people, and "
                f"{quote(rows[0].name)} {rows[0].selection_rate:.1%}. Favoring more people tends "
                f"to raise impact ratios by itself. {remedy}",
            )
