"""Columns as a model's features: in training, and for new people."""

from collections.abc import Mapping

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.outcome_model import Categories, Numbers
from app.core.selection.outcome_model import Feature as Values
from app.core.text import quote, quote_all
from app.core.types import Floats
from app.schemas.selection.outcome_models import Feature
from app.services.context import Context
from app.services.law import GROUP_USE
from app.services.selection.population import distinct_columns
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
        message = f"The features include the group column {quote_all(used)}. {GROUP_USE}"
        table.warn("uses_protected_group", message)


def learn_features(
    table: Table, columns: list[str], categorical: list[str], *, taken: Mapping[str, str], most: int
) -> list[Feature]:
    """`taken` has the columns that cannot be features, each with what it is instead.

    `most` limits the number of numeric features plus categories.
    """
    names = distinct_columns(table, columns, "/feature_columns")
    coded = distinct_columns(table, categorical, "/categorical_columns")
    if leaked := [name for name in names if name in taken]:
        roles = " or ".join(dict.fromkeys(taken[name] for name in leaked))
        detail = f"{quote_all(leaked)} cannot be both a feature and {roles}."
        raise InvalidInput(detail, pointer="/feature_columns")
    if unused := [name for name in coded if name not in names]:
        detail = f"{quote_all(unused)} must also be in `feature_columns`."
        raise InvalidInput(detail, pointer="/categorical_columns")
    features = [
        learn_feature(table, name, f"/feature_columns/{k}", categorical=name in coded)
        for k, name in enumerate(names)
    ]
    widths = {feature.column: len(feature.categories or [0]) for feature in features}
    if sum(widths.values()) > most:
        widest = max(widths, key=widths.__getitem__)
        raise InvalidInput(
            f"The features need {sum(widths.values()):,} coefficients, and the limit is "
            f"{most:,}. {quote(widest)} alone has {widths[widest]:,} categories.",
            pointer="/feature_columns",
        )
    return features


def learn_feature(table: Table, column: str, pointer: str, *, categorical: bool) -> Feature:
    """How to read a training column: as numbers if it holds any, unless told otherwise."""
    missing = table.missing(column, pointer)
    if missing.all():
        raise InvalidInput(
            f"Column {quote(column)} is empty in every row that has an outcome.", pointer=pointer
        )
    cells = table.column(column)
    text = cells.spread(np.isnan(cells.parse())) & ~missing
    categories = low = high = None
    if categorical or (text | missing).all():
        categories = [label for label in table.categories(column, pointer).labels if label]
        if not categorical and (caution := cells.number_warning()):
            table.warn("ambiguous_number", f"{caution} Until then it is read as categories.")
    elif text.any():
        reason = (
            "is not a number, and other rows hold numbers. Leave a missing value empty, or list "
            "the column in `categorical_columns` if its numbers are codes"
        )
        table.refuse(column, text, reason, pointer)
    else:
        numbers = optional_numbers(table, column, pointer)
        low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
    return Feature(
        column=column,
        kind="numeric" if categories is None else "categorical",
        categories=categories,
        low=low,
        high=high,
        missing=int(missing.sum()),
    )


def read_feature(feature: Feature, table: Table, context: Context, pointer: str) -> Values:
    """The feature's values in `table`, with a warning that counts each sort of gap in them."""
    name = quote(feature.column)
    if missing := int(table.missing(feature.column, pointer).sum()):
        context.warn(
            "missing_feature",
            f"Feature {name} is missing in {missing:,} of {table.rows:,} rows. "
            "They were given the training average.",
        )
    if feature.categories is not None:
        return _categories(feature.column, feature.categories, table, context, pointer)
    numbers = optional_numbers(table, feature.column, pointer)
    warn_if_far(table, feature.column, numbers, feature.low or 0.0, feature.high or 0.0)
    return Numbers(numbers)


def warn_if_far(table: Table, column: str, numbers: Floats, low: float, high: float) -> None:
    # A little beyond the training range is normal. This far, a changed unit is the likelier cause.
    if far := int(((numbers < 2 * low - high) | (numbers > 2 * high - low)).sum()):
        table.warn(
            "extrapolation",
            f"Feature {quote(column)} is far outside its training range, {low:.6g} to {high:.6g}, "
            f"in {far:,} of {table.rows:,} rows. Check its unit.",
        )


def _categories(
    column: str, known: list[str], table: Table, context: Context, pointer: str
) -> Categories:
    cells = table.column(column, pointer)
    found = cells.find(known)
    if (unseen := (found < 0) & ~cells.blank()).any():
        context.warn(
            "unseen_category",
            f"Feature {quote(column)} has a category not seen in training in "
            f"{cells.spread(unseen).sum():,} of {table.rows:,} rows: "
            f"{quote_all(sorted(set(cells.pick(np.flatnonzero(unseen)))))}. They were given the "
            "training average.",
        )
    return Categories(cells.spread(found), len(known))
