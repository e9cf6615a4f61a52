"""Columns as a model's features: in training, and for new people."""

from collections.abc import Mapping

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import plain, quote, quote_all
from app.core.types import Floats
from app.core.warnings import Code
from app.inputs.law import GROUP_USE
from app.inputs.predictors import Predictor, read_predictors
from app.inputs.schemas import Feature
from app.tabular.table import Table


def optional_numbers(table: Table, column: str, pointer: str) -> Floats:
    """A column of numbers, with NaN where one is missing."""
    present = ~table.missing(column, pointer)
    numbers = np.full(table.rows, np.nan)
    if present.any():
        numbers[present] = table.take(present).numbers(column, pointer)
    return numbers


def warn_if_features_are_groups(table: Table, features: list[str], groups: list[str]) -> None:
    protected = {table.column(name).name for name in groups}
    if used := [name for name in features if table.column(name).name in protected]:
        message = f"`feature_columns` has the group column {quote_all(used)}. {GROUP_USE}"
        table.warn(Code.USES_PROTECTED_GROUP, message)


def learn_features(
    table: Table, columns: list[str], categorical: list[str], *, taken: Mapping[str, str], most: int
) -> list[Feature]:
    """`taken` has the columns that cannot be features, each with what it is instead.

    `most` limits the number of numeric features plus categories.
    """
    predictors = read_predictors(table, columns, categorical, "/feature_columns", taken=taken)
    features = [_learn(predictor, table) for predictor in predictors]
    widths = {feature.column: len(feature.categories or [0]) for feature in features}
    if sum(widths.values()) > most:
        widest = max(widths, key=widths.__getitem__)
        raise InvalidInput(
            f"These columns need {sum(widths.values()):,} coefficients, and the limit is "
            f"{most:,}. {quote(widest)} alone has {widths[widest]:,} categories.",
            pointer="/feature_columns",
        )
    return features


def _learn(predictor: Predictor, table: Table) -> Feature:
    column, pointer, amounts = predictor
    missing = table.missing(column, pointer)
    if missing.all():
        raise InvalidInput(
            f"Column {quote(column)} is empty in every row that has an outcome.", pointer=pointer
        )
    categories = low = high = None
    if amounts is None:
        categories = [label for label in table.categories(column, pointer).labels if label]
    else:
        low, high = float(np.nanmin(amounts)), float(np.nanmax(amounts))
    return Feature(
        column=column,
        kind="numeric" if categories is None else "categorical",
        categories=categories,
        low=low,
        high=high,
        missing=int(missing.sum()),
    )


def warn_if_far(table: Table, column: str, numbers: Floats, low: float, high: float) -> None:
    # A little beyond the training range is normal. This far, a changed unit is the likelier cause.
    if far := int(((numbers < 2 * low - high) | (numbers > 2 * high - low)).sum()):
        table.warn(
            Code.EXTRAPOLATION,
            f"Column {quote(column)} is far outside the range that was learned from, {plain(low)} "
            f"to {plain(high)}, in {far:,} of {table.rows:,} rows. Check its unit.",
        )
