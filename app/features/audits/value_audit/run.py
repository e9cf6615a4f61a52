"""Audit an amount, such as a price, a wage or a regression's prediction, by group."""

from itertools import compress
from typing import Any

import numpy as np

from app.core.audits.amounts import Moments, medians
from app.core.audits.regression import adjusted_differences, indicators
from app.core.stats.disparities import SMALL_GROUP
from app.core.text import name_group, name_groups
from app.core.types import Floats
from app.core.warnings import Code
from app.features.audits.shared.controls import as_terms, describe_adjusted, read_controls
from app.features.audits.shared.reference import describe_p_values
from app.features.audits.value_audit.schemas import (
    GroupValues,
    MeanComparison,
    ValueAuditRequest,
    ValueAuditResult,
)
from app.features.rates.measures import describe_estimates, number_or_none
from app.features.rates.schemas import AdjustedDifference
from app.inputs.people import People, find_reference, read_people
from app.inputs.rows import listed, required
from app.services.context import Context


def run(request: ValueAuditRequest, context: Context) -> ValueAuditResult:
    columns = listed("/control_columns", request.control_columns)
    needed = required(request, columns | {"/value_column": request.value_column})
    people = read_people(request, context.table(request.data), context, needed)
    values = people.table.numbers(request.value_column, "/value_column")
    moments, confidence = _moments(people, values, people.frequencies), request.confidence
    reference = find_reference(request.reference_group, people)
    if reference is None:
        liked = moments.mean if request.favorable == "high" else -moments.mean
        reference = int(np.lexsort((moments.size, liked))[-1])
    means = describe_estimates(moments.means(confidence=confidence), "there are no rows")
    middles = medians(people.codes, values, people.weights)
    comparisons = _compare(moments, reference, confidence)
    adjusted = _adjust(request, people, values, moments, reference)
    errors = _errors(request, people, values)
    _warn(people, moments, context)
    return ValueAuditResult(
        **people.summary(),
        confidence=confidence,
        favorable=request.favorable,
        reference_group=people.groups[reference],
        groups=[
            GroupValues(
                group=group,
                size=moments.size[g],
                mean=means[g],
                median=middles[g],
                versus_reference=None if g == reference else comparisons[g],
                adjusted=adjusted[g],
                **errors[g],
            )
            for g, group in enumerate(people.groups)
        ],
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _moments(people: People, values: Floats, weights: Floats) -> Moments:
    return Moments.of(people.codes, values, weights, group_count=len(people.groups))


def _compare(moments: Moments, reference: int, confidence: float) -> list[MeanComparison]:
    tested = moments.differences(reference, confidence=confidence)
    standardized = moments.standardized(reference, confidence=confidence)
    return [
        MeanComparison(difference=difference, standardized_difference=size, **p_values)
        for difference, size, p_values in zip(
            describe_estimates(tested.intervals, "there are no rows"),
            describe_estimates(standardized, "the amount does not vary within the two groups"),
            describe_p_values(tested.p_value, reference),
            strict=True,
        )
    ]


def _adjust(
    request: ValueAuditRequest, people: People, values: Floats, moments: Moments, reference: int
) -> list[AdjustedDifference | None]:
    table, count = people.table, len(people.groups)
    if not (controls := read_controls(request, request, table)):
        return [None] * count
    found = adjusted_differences(
        values,
        indicators(people.codes),
        as_terms(controls, table, count),
        people.frequencies,
        reference,
        confidence=request.confidence,
    )
    raw, names = moments.mean - moments.mean[reference], list(map(name_group, people.groups))
    return describe_adjusted(found, raw, names, reference, request, table)


def _errors(request: ValueAuditRequest, people: People, values: Floats) -> list[dict[str, Any]]:
    """Each group's `bias`, `error` and `rmse`, among the rows that have a true amount."""
    if request.label_column is None:
        return [dict.fromkeys(("bias", "error", "rmse"))] * len(people.groups)
    known = np.ones(len(values), np.bool_) if people.unlabelled is None else ~people.unlabelled
    misses, weights = np.zeros(len(values)), people.frequencies * known
    if known.any():
        truth = people.table.take(known).numbers(request.label_column, "/label_column")
        misses[known] = values[known] - truth
    bias, error = (
        describe_estimates(
            _moments(people, each, weights).means(confidence=request.confidence),
            "there are no rows with a true amount",
        )
        for each in (misses, np.abs(misses))
    )
    unit = np.abs(misses).max() or 1.0
    squares = _moments(people, (misses / unit) ** 2, weights).mean
    return [
        {"bias": bias[g], "error": error[g], "rmse": number_or_none(root)}
        for g, root in enumerate(unit * np.sqrt(squares))
    ]


def _warn(people: People, moments: Moments, context: Context) -> None:
    if len(people.groups) == 1:
        context.warn(Code.ONE_GROUP, "There is only one group, so there is nothing to compare.")
    if small := list(compress(people.groups, moments.size < SMALL_GROUP)):
        context.warn(
            Code.SMALL_GROUP,
            f"There are fewer than {SMALL_GROUP} people in {name_groups(small)}. If a few amounts "
            "are far above the rest, as with pay, the intervals for such a group are too narrow.",
        )
