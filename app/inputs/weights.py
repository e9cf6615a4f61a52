"""A request's weights, and whether they count people or come from sampling."""

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.types import Floats
from app.core.warnings import Code
from app.inputs.schemas import RowsRequest, WeightsAre
from app.services.context import Context
from app.tabular.table import Table

# Within these, whole counts are exact in floating point and no ratio of rates overflows.
SMALLEST_WEIGHT = 1e-100
LARGEST_TOTAL_WEIGHT = 1e15

MOST_ROWS_OF_COUNTS = 200
"""A table of counts is seldom longer, and a survey is seldom shorter."""


def read_weights(table: Table, name: str) -> Floats:
    pointer = "/weight_column"
    weights = table.numbers(name, pointer)
    if (negative := weights < 0).any():
        table.refuse(name, negative, "is a negative weight", pointer)
    if (tiny := (weights > 0) & (weights < SMALLEST_WEIGHT)).any():
        table.refuse(name, tiny, f"is a weight between 0 and {SMALLEST_WEIGHT:g}", pointer)
    if not 0 < (total := weights.sum()) <= LARGEST_TOTAL_WEIGHT:
        raise InvalidInput(
            f"The weights in column {quote(name)} add up to {total:g}. "
            f"The total must be above 0 and at most {LARGEST_TOTAL_WEIGHT:g}.",
            pointer=pointer,
        )
    return weights


def meaning_of_weights(request: RowsRequest, weights: Floats, context: Context) -> WeightsAre:
    """What the request says or, where it does not, what the weights leave little doubt of."""
    if request.weights_are is not None:
        return request.weights_are
    if (weights != np.rint(weights)).any():
        return "sampling"
    if weights.max() == 1:
        return "counts"
    column = quote(request.weight_column or "")
    # All rows count here, since the part of a survey that `where` keeps may be short.
    if context.source(request.data).rows > MOST_ROWS_OF_COUNTS:
        raise InvalidInput(
            f"The whole numbers in column {column} may be counts or a survey's weights, and "
            "counts would make every figure look far more certain. Run it with "
            "`weights_are=counts` if a row of weight 3 is three people who were observed, or with "
            "`weights_are=sampling` if it is one who stands for three.",
            pointer="/weights_are",
        )
    context.warn(
        Code.WEIGHTS_ARE_FREQUENCIES,
        f"Column {column} was read as counts: a row of weight 3 is three people who were "
        "observed. If these are a survey's weights, run it with `weights_are=sampling`.",
    )
    return "counts"
