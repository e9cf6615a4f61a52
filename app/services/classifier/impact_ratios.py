"""The tables of a Local Law 144 bias audit: rates and impact ratios by category."""

import numpy as np

from app.core.classifier.counts import count_predictions
from app.core.classifier.impact import above_median, impact_ratios, small_categories
from app.core.classifier.intervals import wilson
from app.core.errors import InvalidInput
from app.core.text import fold, name_groups, quote_all
from app.core.types import Bools
from app.schemas.classifier.impact_ratios import (
    Category,
    ImpactRatioRequest,
    ImpactRatioResult,
    ImpactTable,
)
from app.services.classifier.measures import describe_estimates, warn_about_impact
from app.services.classifier.sample import Rows, read_predictions, read_rows
from app.services.context import Context
from app.services.kind import JobKind
from app.tabular.groups import Categories, intersect
from app.tabular.table import Table


def tabulate(request: ImpactRatioRequest, context: Context) -> ImpactRatioResult:
    rows = read_rows(request, context.table(request.data), context, {})
    scores, selected = read_predictions(request, rows.table)
    median = None
    if selected is None:
        assert scores is not None
        median, selected = above_median(scores, rows.weights)
    columns = _read_categories(request, rows.table, context)
    layouts = [{name: column} for name, column in columns.items()]
    if len(columns) > 1:
        layouts.append(columns)
    tables = [_table(layout, selected, rows, request, context) for layout in layouts]
    return ImpactRatioResult(
        rows=rows.read,
        dropped_rows=rows.dropped,
        size=rows.size,
        measure="selection_rate" if median is None else "scoring_rate",
        median_score=median,
        confidence=request.confidence,
        tables=tables,
        groups=[category for table in tables for category in table.groups],
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _read_categories(
    request: ImpactRatioRequest, table: Table, context: Context
) -> dict[str, Categories]:
    """Each group column, with every label that means unknown made empty."""
    names, pointer = request.group_columns, "/group_columns"
    if len({table.column(name, pointer).name for name in names}) < len(names):
        raise InvalidInput(f"{quote_all(names)} name a column twice.", pointer=pointer)
    columns = {name: table.categories(name, pointer) for name in names}
    present = {fold(label) for column in columns.values() for label in column.labels}
    if absent := [value for value in request.unknown_values if fold(value) not in present]:
        context.warn(
            "unused_unknown_values", f"No group column has the unknown_values {quote_all(absent)}."
        )
    unknown = {fold(value) for value in request.unknown_values}
    return {
        name: Categories(codes, ["" if fold(label) in unknown else label for label in labels])
        for name, (codes, labels) in columns.items()
    }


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
    size, selected = counts.size[known], counts.selected[known]
    small = small_categories(size, rows.size)
    excluded = small & request.exclude_small_categories
    impact = impact_ratios(selected, size, included=~excluded)
    rates = wilson(selected, size, confidence=request.confidence)
    table = ImpactTable(
        columns=list(columns),
        unknown=counts.size[~known].sum(),
        reference_group=None if impact.reference is None else groups[impact.reference],
        groups=[
            Category(
                group=groups[g],
                size=size[g],
                share=min(size[g] / rows.size, 1.0),
                selected=selected[g],
                rate=rate,
                impact_ratio=impact.ratios[g],
                below_four_fifths=impact.flagged[g],
                under_two_percent=bool(small[g]),
                excluded=bool(excluded[g]),
            )
            for g, rate in enumerate(describe_estimates(rates, "there are no rows"))
        ],
    )
    _warn_about_table(table, context)
    warn_about_impact(impact, size, groups, context)
    return table


def _warn_about_table(table: ImpactTable, context: Context) -> None:
    excluded = [category.group for category in table.groups if category.excluded]
    if excluded:
        context.warn(
            "excluded_categories",
            f"Left out of the impact ratios, with under 2% of the sample: {name_groups(excluded)}. "
            "A published audit needs the auditor's justification for that.",
        )
    if len(table.groups) - len(excluded) < 2:
        context.warn(
            "one_group",
            f"The table for {quote_all(table.columns)} has fewer than two categories to compare.",
        )


KIND = JobKind(
    name="impact_ratios",
    path="/v1/classifier/impact-ratios",
    summary="Tabulate impact ratios in the manner of Local Law 144",
    description="Selection rates, or for a score the shares above the median, with impact ratios: "
    "one table per group column and one for their intersection. The tables are an aid to an "
    "independent auditor, and do not establish that any law is met.",
    request=ImpactRatioRequest,
    result=ImpactRatioResult,
    run=tabulate,
    table="groups",
    example={
        "data": {
            "columns": {
                "sex": ["F", "F", "F", "F", "M", "M", "M", "M", None],
                "ethnicity": ["A", "A", "B", "B", "A", "A", "B", "B", "A"],
                "advanced": ["yes", "no", "yes", "no", "yes", "no", "yes", "no", "no"],
                "people": [60, 40, 45, 55, 75, 25, 66, 34, 12],
            }
        },
        "group_columns": ["sex", "ethnicity"],
        "prediction_column": "advanced",
        "weight_column": "people",
    },
)
