"""The outcomes that a stored model predicts for new people."""

from typing import NamedTuple

import numpy as np
from scipy import special

from app.core.errors import InvalidInput
from app.core.selection.outcome_model import (
    Categories,
    Numbers,
    Ridge,
)
from app.core.selection.outcome_model import Feature as Values
from app.core.text import quote, quote_all
from app.core.types import Floats
from app.core.warnings import Code
from app.features.selection.shared.schemas.outcome_models import (
    OutcomeModel,
    Regression,
)
from app.features.selection.shared.stored_models import DOCUMENTS
from app.inputs.features import (
    optional_numbers,
    warn_if_far,
)
from app.inputs.schemas import Feature
from app.services.context import Context
from app.tabular.table import LARGEST, Table


def read_feature(feature: Feature, table: Table, context: Context, pointer: str) -> Values:
    """The feature's values in `table`, with a warning that counts each sort of gap in them."""
    name = quote(feature.column)
    if missing := int(table.missing(feature.column, pointer).sum()):
        context.warn(
            Code.MISSING_FEATURE,
            f"Column {name} is empty in {missing:,} of {table.rows:,} rows. "
            "They were given the average of those whom the model learned from.",
        )
    if feature.categories is not None:
        return _categories(feature.column, feature.categories, table, context, pointer)
    numbers = optional_numbers(table, feature.column, pointer)
    warn_if_far(table, feature.column, numbers, feature.low or 0.0, feature.high or 0.0)
    return Numbers(numbers)


def _categories(
    column: str, known: list[str], table: Table, context: Context, pointer: str
) -> Categories:
    cells = table.column(column, pointer)
    found = cells.find(known)
    if (unseen := (found < 0) & ~cells.blank()).any():
        context.warn(
            Code.UNSEEN_CATEGORY,
            f"Column {quote(column)} has a value that the model never saw in "
            f"{cells.spread(unseen).sum():,} of {table.rows:,} rows: "
            f"{quote_all(sorted(set(cells.pick(np.flatnonzero(unseen)))))}. They were given the "
            "average of those whom it learned from.",
        )
    return Categories(cells.spread(found), len(known))


class Predicted(NamedTuple):
    """`values` is (rows, outcomes). `names` and `residuals` have one entry per outcome."""

    names: list[str]
    values: Floats
    residuals: list[Floats]


def predict_outcomes(model_id: str, table: Table, context: Context, pointer: str) -> Predicted:
    """What a stored model predicts for each row. `pointer` is the field that names the model."""
    return _predict(context.document(DOCUMENTS, model_id, pointer), table, context, pointer)


def predict_outcome(
    model_id: str, outcome: str | None, table: Table, context: Context, parent: str
) -> tuple[Floats, str]:
    """One outcome's predictions, and its name. A model of one outcome needs no `outcome`.

    `parent` is the pointer of the object that has the fields `outcome_model_id` and `outcome`.
    """
    pointer = f"{parent}/outcome_model_id"
    model = context.document(DOCUMENTS, model_id, pointer)
    names = [regression.outcome for regression in model.regressions]
    if (name := names[0] if outcome is None and len(names) == 1 else outcome) not in names:
        detail = f"The model predicts {quote_all(names)}. Give one of these as `outcome`."
        raise InvalidInput(detail, pointer=f"{parent}/outcome")
    k = names.index(name)
    one = model.model_copy(
        update={"scores": [model.scores[k]], "regressions": [model.regressions[k]]}
    )
    return _predict(one, table, context, pointer).values[:, 0], names[k]


def _predict(model: OutcomeModel, table: Table, context: Context, pointer: str) -> Predicted:
    warn_of_weak_scores(model, context)
    features = [read_feature(feature, table, context, pointer) for feature in model.features]
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.stack([_ridge(part).predict(features) for part in model.regressions]).T
    if (wild := ~(np.abs(values) <= LARGEST).all(axis=1)).any():
        raise InvalidInput(
            f"The values in row {table.row_number(int(wild.argmax()))} give a prediction "
            f"beyond ±{LARGEST:g}.",
            pointer=pointer,
        )
    is_chance = [regression.positive_label is not None for regression in model.regressions]
    values[:, is_chance] = special.expit(values[:, is_chance])
    names = [regression.outcome for regression in model.regressions]
    return Predicted(names, values, [np.array(part.residuals) for part in model.regressions])


def _ridge(regression: Regression) -> Ridge:
    terms = regression.terms
    return Ridge(
        regression.intercept, [t.center for t in terms], [np.array(t.effects) for t in terms]
    )


def warn_of_weak_scores(model: OutcomeModel, context: Context) -> None:
    for score in model.scores:
        if not score.beats_the_mean:
            why = ", as it never varies" if score.r2 is None else ""
            context.warn(
                Code.NO_BETTER_THAN_MEAN,
                f"On {score.rows:,} rows, the model predicts {quote(score.outcome)} little or no "
                f"better than its average does{why}. Differences that it predicts between "
                "candidates may be noise.",
            )
