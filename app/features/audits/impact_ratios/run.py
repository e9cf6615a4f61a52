"""The tables of a Local Law 144 bias audit: rates and impact ratios by category."""

import numpy as np

from app.core.stats.counts import count_predictions
from app.core.stats.impact import above_median, small_categories
from app.core.stats.intervals import wilson
from app.core.stats.weights import effective_sizes, effective_weights
from app.core.text import name_groups, quote_all
from app.core.types import Bools
from app.core.warnings import Code
from app.features.audits.impact_ratios.schemas import (
    Category,
    ImpactRatioRequest,
    ImpactRatioResult,
    ImpactTable,
)
from app.features.rates.measures import (
    describe_estimates,
    describe_favored,
    impact_of,
    warn_about_impact,
    warn_of_one_group,
)
from app.inputs.groups import read_categories
from app.inputs.left_out import decided_rows
from app.inputs.rows import (
    Rows,
    output_columns,
    read_output,
    read_rows,
    warn_of_idle_threshold,
)
from app.services.context import Context
from app.tabular.groups import Categories, intersect


def run(request: ImpactRatioRequest, context: Context) -> ImpactRatioResult:
    table = decided_rows(context.table(request.data), request, context.say)
    rows = read_rows(request, table, context, output_columns(request, request))
    scores, selected, negatives = read_output(request, rows.table)
    warn_of_idle_threshold(request, scores, rows.table)
    median = None
    if selected is None:
        assert scores is not None
        median, selected = above_median(scores, rows.weights)
    columns, unknown_values = read_categories(
        rows.table, request.group_columns, request.unknown_values
    )
    unknown = [np.array([not text for text in labels])[codes] for codes, labels in columns.values()]
    layouts = [{name: column} for name, column in columns.items()]
    if len(columns) > 1:
        layouts.append(columns)
    tables = [_table(layout, selected, rows, request, context) for layout in layouts]
    return ImpactRatioResult(
        rows=rows.read,
        dropped_rows=rows.dropped,
        unknown_rows=int(np.logical_or.reduce(unknown).sum()),
        unknown_values=unknown_values,
        weights_are=rows.weights_are,
        favorable=request.favorable,
        negative_predictions=negatives,
        dataset_name=context.source(request.data).name,
        size=_size(rows),
        measure="selection_rate" if median is None else "scoring_rate",
        median_score=None if median is None else request.score_sign * median + 0.0,
        confidence=request.confidence,
        tables=tables,
        groups=[category for table in tables for category in table.groups],
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _size(rows: Rows) -> float:
    """The people in the whole sample: under sampling weights, its effective size."""
    if rows.weights is None or rows.weights_are != "sampling":
        return rows.size
    return float(effective_weights(rows.weights).sum())


def _table(
    columns: dict[str, Categories],
    chosen: Bools,
    rows: Rows,
    request: ImpactRatioRequest,
    context: Context,
) -> ImpactTable:
    codes, labels = intersect(columns, most=context.limits.max_groups, pointer="/group_columns")
    no_labels = np.zeros_like(chosen)
    counts = count_predictions(codes, no_labels, chosen, rows.weights, group_count=len(labels))
    known = np.array([all(label.values()) for label in labels])
    groups = [labels[g] for g in np.flatnonzero(known)]
    shares = np.minimum(counts.size / rows.size, 1.0)
    small, unknown = small_categories(counts.size[known], rows.size), counts.size[~known].sum()
    if rows.weights is not None and rows.weights_are == "sampling":
        scale = effective_sizes(codes, rows.weights) / counts.size
        counts, unknown = counts.map(lambda cell: cell * scale), shares[~known].sum() * _size(rows)
    compared, shares = counts.map(lambda cell: cell[known]), shares[known]
    size, selected = compared.size, compared.selected
    excluded = small & request.exclude_small_categories
    impact = impact_of(compared, request.favorable, included=~excluded)
    rates = wilson(selected, size, confidence=request.confidence)
    favored = describe_favored(compared, request.favorable, request.confidence)
    table = ImpactTable(
        columns=list(columns),
        unknown=unknown,
        reference_group=None if impact.reference is None else groups[impact.reference],
        groups=[
            Category(
                group=groups[g],
                size=size[g],
                share=shares[g],
                selected=selected[g],
                rate=rate,
                favorable_rate=favored[g],
                impact_ratio=impact.ratios[g],
                below_four_fifths=impact.flagged[g],
                under_two_percent=bool(small[g]),
                excluded=bool(excluded[g]),
            )
            for g, rate in enumerate(describe_estimates(rates, "there are no rows"))
        ],
    )
    _warn_about_table(table, context)
    if groups:
        warn_about_impact(impact, size, groups, context)
    return table


def _warn_about_table(table: ImpactTable, context: Context) -> None:
    excluded = [category.group for category in table.groups if category.excluded]
    if excluded:
        context.warn(
            Code.EXCLUDED_CATEGORIES,
            f"Left out of the impact ratios, with under 2% of the sample: {name_groups(excluded)}. "
            "A published audit needs the auditor's justification for that.",
        )
    where = f" in the table for {quote_all(table.columns)}"
    warn_of_one_group(len(table.groups) - len(excluded), context.warn, where)
