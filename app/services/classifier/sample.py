"""A request's rows as the arrays that audits and fits count."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.core.classifier.counts import Counts, ScoreCounts, count_predictions, count_scores
from app.core.errors import InvalidInput
from app.core.text import quote, quote_all
from app.core.types import Bools, Floats, Ints
from app.schemas.classifier.common import ClassifierRequest, PredictionsRequest
from app.schemas.common import Data, Group
from app.services.context import Context
from app.tabular.table import Table, yes_no_meaning

# Within these, whole counts are exact in floating point and no ratio of rates overflows.
SMALLEST_WEIGHT = 1e-100
LARGEST_TOTAL_WEIGHT = 1e15


@dataclass(frozen=True)
class Rows:
    """The rows that count, and their weights, which are positive.

    `read` also includes rows of weight zero. `dropped` had a missing value.
    """

    table: Table
    weights: Floats | None
    read: int
    dropped: int

    @cached_property
    def size(self) -> float:
        return self.table.rows if self.weights is None else float(self.weights.sum())


class Negatives(NamedTuple):
    """The values that meant no in the rows that counted, where the request names its own yes."""

    label: str | None = None
    prediction: str | None = None


@dataclass(frozen=True)
class Sample:
    """Row i is in `groups[codes[i]]`.

    `scores` is None for a yes/no column, and `predictions` for a score without a threshold. Where
    the request has no labels, all are False, which still gives the right selection rates.
    """

    groups: list[Group]
    codes: Ints
    labels: Bools
    scores: Floats | None
    predictions: Bools | None
    weights: Floats | None
    rows: int
    dropped_rows: int
    negatives: Negatives

    def counts(self) -> Counts | None:
        if self.predictions is None:
            return None
        return count_predictions(
            self.codes, self.labels, self.predictions, self.weights, group_count=len(self.groups)
        )

    def score_counts(self) -> list[ScoreCounts] | None:
        if self.scores is None:
            return None
        return count_scores(
            self.codes, self.labels, self.scores, self.weights, group_count=len(self.groups)
        )

    def take(self, keep: Bools) -> "Sample":
        """The rows where `keep` is true, with the same list of groups: some may now be empty."""
        return replace(
            self,
            codes=self.codes[keep],
            labels=self.labels[keep],
            scores=None if self.scores is None else self.scores[keep],
            predictions=None if self.predictions is None else self.predictions[keep],
            weights=None if self.weights is None else self.weights[keep],
            rows=int(np.count_nonzero(keep)),
        )


def read_sample(
    request: ClassifierRequest,
    context: Context,
    *,
    data: Data | None = None,
    pointer: str = "/data",
    known: Negatives | None = None,
) -> Sample:
    """The request's columns, from its own data or from other `data` that it holds at `pointer`.

    `known` holds other data to the coding of the request's own.
    """
    table = context.table(data or request.data, pointer)
    try:
        return _read_sample(request, table, context, known or Negatives())
    except InvalidInput as error:
        if pointer == "/data":
            raise
        detail = f"In {pointer.removeprefix('/')}: {error.detail}"
        raise InvalidInput(detail, pointer=pointer, **error.members) from None


def _read_sample(
    request: ClassifierRequest, table: Table, context: Context, known: Negatives
) -> Sample:
    needed = {f"/group_columns/{i}": name for i, name in enumerate(request.group_columns)}
    if request.label_column is not None:
        needed["/label_column"] = request.label_column
    rows = read_rows(request, table, context, needed)
    table = rows.table
    labels = _read_labels(request, table, known.label)
    scores, predictions = read_predictions(request, table, known.prediction)
    negatives = Negatives(
        _negative(table, request.label_column, request.positive_label, labels),
        _negative(table, request.prediction_column, request.positive_prediction, predictions),
    )
    _warn_about_codings(request, negatives, context)
    codes, groups = table.groups(request.group_columns, "/group_columns")
    return Sample(
        groups, codes, labels, scores, predictions, rows.weights, rows.read, rows.dropped, negatives
    )


def read_rows(
    request: PredictionsRequest, table: Table, context: Context, also_needed: dict[str, str]
) -> Rows:
    """Apply `missing` and read the weights. `also_needed` maps pointers to further columns."""
    needed = dict(also_needed)
    for field in ("prediction_column", "score_column", "weight_column"):
        if (name := getattr(request, field)) is not None:
            needed[f"/{field}"] = name
    complete = _complete_rows(table, needed, drop=request.missing == "drop")
    if dropped := table.rows - complete.rows:
        context.warn(
            "dropped_rows",
            f"Rows with a missing value were dropped: {dropped:,} of {table.rows:,}. "
            "If they differ from the others, the rates are biased.",
        )
    if request.weight_column is None:
        return Rows(complete, None, complete.rows, dropped)
    weights = _read_weights(complete, request.weight_column)
    context.warn(
        "weights_are_frequencies",
        f"Column {quote(request.weight_column)} counts as frequencies: a row of weight 3 is three "
        "people. With survey or importance weights the rates are right, but the intervals are not.",
    )
    # A row of weight zero is nobody, so it must not bring a group into being.
    counted = weights > 0
    return Rows(complete.take(counted), weights[counted], complete.rows, dropped)


def _complete_rows(table: Table, columns: dict[str, str], *, drop: bool) -> Table:
    keep = np.ones(table.rows, dtype=np.bool_)
    for pointer, name in columns.items():
        if not table.column(name, pointer).blank().any():
            continue
        missing = table.missing(name)
        if not drop:
            try:
                table.refuse(name, missing, "is missing", pointer)
            except InvalidInput as error:
                detail = f'{error.detail} To leave such rows out, set missing to "drop".'
                raise InvalidInput(detail, pointer=pointer, **error.members) from None
        keep &= ~missing
        if not keep.any():
            detail = f"No row is left after dropping those that lack a value in {quote(name)}."
            raise InvalidInput(detail, pointer=pointer)
    return table.take(keep)


def _read_weights(table: Table, name: str) -> Floats:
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


def read_predictions(
    request: PredictionsRequest, table: Table, negative: str | None = None
) -> tuple[Floats | None, Bools | None]:
    """The scores and the yes/no predictions. At least one of the two is there."""
    if request.score_column is not None:
        scores = table.numbers(request.score_column, "/score_column")
        return scores, None if request.threshold is None else scores >= request.threshold
    assert request.prediction_column is not None
    return None, _read_yes_no(
        table,
        request.prediction_column,
        "/prediction_column",
        (request.positive_prediction, negative),
        advice="If these are scores, give the column as score_column. "
        "If it has two values, name the one that means yes in positive_prediction.",
    )


def _read_labels(request: ClassifierRequest, table: Table, negative: str | None) -> Bools:
    if request.label_column is None:
        return np.zeros(table.rows, dtype=np.bool_)
    return _read_yes_no(
        table,
        request.label_column,
        "/label_column",
        (request.positive_label, negative),
        advice="Labels need two values, with the one that means yes named in positive_label.",
    )


def _read_yes_no(
    table: Table, name: str, pointer: str, coding: tuple[str | None, str | None], *, advice: str
) -> Bools:
    """`coding` is the values for yes and no. Where both are known, either may be absent."""
    yes, no = coding
    if yes is None or no is None:
        return table.yes_no(name, pointer, positive=yes, advice=advice)
    column, places = table.column(name, pointer), {yes_no_meaning(no): 0, yes_no_meaning(yes): 1}
    found = column.spread(np.array([places.get(yes_no_meaning(v), -1) for v in column.values]))
    if (unknown := found < 0).any():
        reason = f"is not one of the values in data: {quote_all([yes, no])}"
        table.refuse(name, unknown, reason, pointer)
    return found.astype(np.bool_)


def _negative(table: Table, name: str | None, yes: str | None, read: Bools | None) -> str | None:
    if name is None or yes is None or read is None or read.all():
        return None
    return table.column(name).text_at(int(read.argmin()))


def _warn_about_codings(request: ClassifierRequest, negatives: Negatives, context: Context) -> None:
    default_yes = request.prediction_column is not None and request.positive_prediction is None
    if default_yes and negatives.label and yes_no_meaning(negatives.label) is True:
        context.warn(
            "opposite_codings",
            f"{quote(negatives.label)} means no as a label, but yes as a prediction. If both "
            "columns are coded alike, set positive_prediction as well as positive_label.",
        )
