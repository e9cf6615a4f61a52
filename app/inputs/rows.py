"""Which of a request's rows count, how much each weighs, and what the classifier said of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.core.errors import InvalidInput
from app.core.text import quote
from app.core.types import Bools, Floats
from app.core.warnings import Code
from app.inputs.schemas import Output, RowsRequest, WeightsAre
from app.inputs.weights import meaning_of_weights, read_weights
from app.services.context import Context
from app.tabular.table import Table
from app.tabular.yes_no import Coding, read_yes_no


@dataclass(frozen=True)
class Rows:
    """The rows that count, and their weights as given, which are positive.

    `read` also includes rows of weight zero. `dropped` had a missing value.
    """

    table: Table
    weights: Floats | None
    read: int
    dropped: int
    weights_are: WeightsAre | None = None

    @cached_property
    def size(self) -> float:
        return self.table.rows if self.weights is None else float(self.weights.sum())

    def without(self, unlabelled: Bools) -> "Rows":
        count = int(unlabelled.sum())
        _warn_of_dropped(self.table, count, "no outcome")
        weights = None if self.weights is None else self.weights[~unlabelled]
        table = self.table.take(~unlabelled)
        return Rows(table, weights, self.read - count, self.dropped + count, self.weights_are)


class RequiredColumn(NamedTuple):
    """A column that every row must fill. A row that does not is dropped, or else refused."""

    pointer: str
    name: str
    drop: bool
    advice: str = "To leave such rows out, run it with `missing=drop`."


class Outputs(NamedTuple):
    """A classifier's output, row by row. Higher `scores` always mean yes."""

    scores: Floats | None
    predictions: Bools | None
    negatives: list[str] | None = None


def required(request: RowsRequest, columns: dict[str, str | None]) -> list[RequiredColumn]:
    """Those of some columns, by pointer, that are given. `missing` applies to each."""
    drop = request.missing == "drop"
    return [
        RequiredColumn(pointer, name, drop) for pointer, name in columns.items() if name is not None
    ]


def listed(pointer: str, names: Sequence[str]) -> dict[str, str | None]:
    return {f"{pointer}/{k}": name for k, name in enumerate(names)}


def output_columns(request: RowsRequest, output: Output, pointer: str = "") -> list[RequiredColumn]:
    fields = ("prediction_column", "score_column")
    return required(request, {f"{pointer}/{field}": getattr(output, field) for field in fields})


def read_rows(
    request: RowsRequest, table: Table, context: Context, needed: Sequence[RequiredColumn]
) -> Rows:
    """Apply `missing`, and read the weights."""
    needed = [*needed, *required(request, {"/weight_column": request.weight_column})]
    complete = _complete_rows(table, needed)
    if dropped := table.rows - complete.rows:
        _warn_of_dropped(table, dropped, "an empty cell")
    if request.weight_column is None:
        return Rows(complete, None, complete.rows, dropped)
    weights = read_weights(complete, request.weight_column)
    meaning = meaning_of_weights(request, weights, context)
    # A row of weight zero is nobody, so it must not bring a group into being.
    counted = weights > 0
    return Rows(complete.take(counted), weights[counted], complete.rows, dropped, meaning)


def _warn_of_dropped(table: Table, count: int, fault: str) -> None:
    table.warn(
        Code.DROPPED_ROWS,
        f"Rows with {fault} were dropped: {count:,} of {table.rows:,}. "
        "If they differ from the others, the rates are biased.",
    )


def _complete_rows(table: Table, needed: list[RequiredColumn]) -> Table:
    keep = np.ones(table.rows, dtype=np.bool_)
    for pointer, name, drop, advice in needed:
        if not table.column(name, pointer).blank().any():
            continue
        missing = table.missing(name)
        if not drop:
            try:
                table.refuse(name, missing, "is missing", pointer)
            except InvalidInput as error:
                detail = f"{error.detail} {advice}"
                raise InvalidInput(detail, pointer=pointer, **error.members) from None
        keep &= ~missing
        if not keep.any():
            detail = f"No row is left after dropping those that lack a value in {quote(name)}."
            raise InvalidInput(detail, pointer=pointer)
    return table.take(keep)


def read_output(
    output: Output, table: Table, no: list[str] | None = None, pointer: str = ""
) -> Outputs:
    """`no` holds the predictions to those that meant no in earlier data."""
    if output.score_column is not None:
        scores, sign = (
            table.numbers(output.score_column, f"{pointer}/score_column"),
            output.score_sign,
        )
        scores = scores if sign > 0 else -scores
        return Outputs(
            scores, None if output.threshold is None else scores >= sign * output.threshold
        )
    if output.prediction_column is None:
        return Outputs(None, None)
    predictions, negatives = read_yes_no(
        table,
        output.prediction_column,
        f"{pointer}/prediction_column",
        Coding(output.positive_prediction, no),
        advice="If these are scores, give the column as `score_column`. Otherwise name the values "
        "that mean yes in `positive_prediction`. With more than two values, say in "
        "`other_predictions` which mean no and which to leave out.",
    )
    return Outputs(None, predictions, negatives)


def idle_threshold(output: Output, scores: Floats | None) -> str | None:
    """Says so where the threshold gives everyone one decision. `scores` are as in `Outputs`."""
    if output.threshold is None or scores is None:
        return None
    sign, ends = output.score_sign, np.array([scores.min(), scores.max()])
    everyone, anyone = ends >= sign * output.threshold
    if anyone and not everyone:
        return None
    low, high = np.sort(sign * ends) + 0.0
    return (
        f"A cut-off of {output.threshold:.15g} selects {'everyone' if everyone else 'nobody'}, "
        f"because {quote(output.score_column or '')} runs from {low:.15g} to {high:.15g}."
    )


def warn_of_idle_threshold(output: Output, scores: Floats | None, table: Table) -> None:
    if found := idle_threshold(output, scores):
        advice = "No group can then differ from another. Check that both are on the same scale."
        table.warn(Code.IDLE_THRESHOLD, f"{found} {advice}")
