"""A request's rows as the arrays that audits and fits count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.core.classifier.counts import Counts, ScoreCounts, count_predictions, count_scores
from app.core.errors import InvalidInput
from app.core.text import name_groups, quote, yes_no_key
from app.core.types import Bools, Floats, Ints
from app.schemas.classifier.common import ClassifierRequest
from app.schemas.common import Data, Group
from app.services.classifier.missing_labels import warn_of_selective_labels
from app.services.classifier.rows import (
    LIST_AS_UNKNOWN,
    Needed,
    find_unknown,
    read_output,
    read_rows,
)
from app.services.context import Context
from app.tabular.table import Table
from app.tabular.yes_no import Coding, read_yes_no


@dataclass(frozen=True)
class Sample:
    """Row i of `table` is in `groups[codes[i]]`.

    `scores` is None for a yes/no column, and `predictions` for a score without a threshold. Higher
    scores mean yes: they are negated where the request says that lower ones do. A label that is
    not known is False, and `unlabelled` says which those are where only some are.
    """

    table: Table
    groups: list[Group]
    codes: Ints
    labels: Bools
    unlabelled: Bools | None
    scores: Floats | None
    predictions: Bools | None
    weights: Floats | None
    rows: int
    dropped_rows: int
    unknown_rows: int
    negative_predictions: list[str] | None
    negative_labels: list[str] | None

    @property
    def has_labels(self) -> bool:
        return self.negative_labels is not None

    def summary(self) -> dict[str, Any]:
        """The fields of a `ClassifierResult` that count rows."""
        return {
            "rows": self.rows,
            "dropped_rows": self.dropped_rows,
            "unknown_rows": self.unknown_rows,
            "unlabelled_rows": 0 if self.unlabelled is None else int(self.unlabelled.sum()),
        }

    def counts(self) -> Counts | None:
        if self.predictions is None:
            return None
        counts, *others = (
            count_predictions(
                self.codes, self.labels, self.predictions, weights, group_count=len(self.groups)
            )
            for weights in self._weights_by_label()
        )
        return counts.with_unlabelled(others[0]) if others else counts

    def score_counts(self) -> list[ScoreCounts] | None:
        if self.scores is None:
            return None
        tallies, *others = (
            count_scores(
                self.codes, self.labels, self.scores, weights, group_count=len(self.groups)
            )
            for weights in self._weights_by_label()
        )
        if not others:
            return tallies
        return [replace(t, unlabelled=other) for t, other in zip(tallies, others[0], strict=True)]

    def _weights_by_label(self) -> list[Floats | None]:
        """The weights of the rows that have a label and then, if any lack one, of those."""
        if self.unlabelled is None or not self.has_labels:
            return [self.weights]
        weights = np.ones(len(self.codes)) if self.weights is None else self.weights
        return [weights * ~self.unlabelled, weights * self.unlabelled]

    def take(self, keep: Bools) -> "Sample":
        """The rows where `keep` is true, with the same list of groups: some may now be empty."""
        arrays: dict[str, Any] = {
            name: value[keep] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        table = self.table.take(keep)
        return replace(self, **arrays, table=table, rows=table.rows)


def read_sample(
    request: ClassifierRequest, context: Context, also_needed: Sequence[Needed] = ()
) -> Sample:
    context.warn_of_unused_fields(request)
    return _read(request, context.table(request.data), context, None, also_needed)


def read_more(
    request: ClassifierRequest,
    data: Data,
    field: str,
    first: Sample,
    context: Context,
    also_needed: Sequence[Needed] = (),
) -> Sample:
    """The other `data` that a request has in `field`, with the groups and coding of the `first`."""
    table = context.table(data, f"/{field}")
    table.warn = lambda code, message: context.warn(code, f"In {field}: {message}")
    try:
        return _read(request, table, context, first, also_needed)
    except InvalidInput as error:
        detail = f"In {field}: {error.detail}"
        raise InvalidInput(detail, pointer=f"/{field}", **error.members) from None


def _read(
    request: ClassifierRequest,
    all_: Table,
    context: Context,
    first: Sample | None,
    also_needed: Sequence[Needed],
) -> Sample:
    known = _known_rows(request, all_, warn=first is None)
    rows = read_rows(request, known, context, [*_needed(request, known), *also_needed])
    table, no_labels, no_predictions = rows.table, None, None
    if first is not None:
        no_labels = (request.positive_label and first.negative_labels) or None
        no_predictions = (request.positive_prediction and first.negative_predictions) or None
    labels, unlabelled, negative_labels = _read_labels(request, table, no_labels)
    output = read_output(request, table, no_predictions)
    _warn_about_codings(request, negative_labels, context)
    if first is None:
        columns = request.group_columns
        codes, groups = table.groups(columns, "/group_columns", if_unknown=LIST_AS_UNKNOWN)
    else:
        codes, groups = _find_groups(table, first.groups), first.groups
    return Sample(
        table=table,
        groups=groups,
        codes=codes,
        labels=labels,
        unlabelled=unlabelled,
        scores=output.scores,
        predictions=output.predictions,
        weights=rows.weights,
        rows=rows.read,
        dropped_rows=rows.dropped,
        unknown_rows=all_.rows - known.rows,
        negative_predictions=output.negatives,
        negative_labels=negative_labels,
    )


def _known_rows(request: ClassifierRequest, table: Table, *, warn: bool) -> Table:
    if not request.unknown_values:
        return table
    unknown = np.logical_or.reduce(find_unknown(request, table, warn=warn))
    if unknown.all():
        detail = "Every row has one of the unknown_values, so no group is left to compare."
        raise InvalidInput(detail, pointer="/unknown_values")
    return table.take(~unknown)


def _needed(request: ClassifierRequest, table: Table) -> list[Needed]:
    drop = request.missing == "drop"
    needed = [Needed(f"/group_columns/{k}", c, drop) for k, c in enumerate(request.group_columns)]
    name, choice = request.label_column, request.missing_labels or request.missing
    if name is None or not table.column(name, "/label_column").blank().any():
        return needed
    if choice != "error":
        warn_of_selective_labels(request, table, kept=choice == "keep")
    if choice != "keep":
        advice = (
            'To count such rows in the selection rates, set missing_labels to "keep". To leave '
            f'them out, set {"missing_labels" if request.missing_labels else "missing"} to "drop".'
        )
        needed.append(Needed("/label_column", name, choice == "drop", advice))
    return needed


def _read_labels(
    request: ClassifierRequest, table: Table, no: list[str] | None
) -> tuple[Bools, Bools | None, list[str] | None]:
    """The labels, which rows have none, and the values that meant no: None if no row has one."""
    name, labels = request.label_column, np.zeros(table.rows, dtype=np.bool_)
    if name is None:
        return labels, None, None
    missing = table.missing(name) if table.column(name).blank().any() else None
    if missing is not None and missing.all():
        table.warn("no_labels", f"Column {quote(name)} is empty, so no error rate can be given.")
        return labels, missing, None
    labels[slice(None) if missing is None else ~missing], negatives = read_yes_no(
        table if missing is None else table.take(~missing),
        name,
        "/label_column",
        Coding(request.positive_label, no),
        advice="Name the value that means yes in positive_label, or give a list to read every "
        "other value as no.",
    )
    return labels, missing, negatives


def _find_groups(table: Table, groups: list[Group]) -> Ints:
    codes = table.find_groups(groups)
    if (codes < 0).any():
        unseen = table.take(codes < 0).groups(list(groups[0])).labels
        raise InvalidInput(
            f"There are rows of {name_groups(unseen)}, and data has none, so the rule cannot "
            "decide for them.",
            groups=unseen[:20],
        )
    return codes


def _warn_about_codings(
    request: ClassifierRequest, negative_labels: list[str] | None, context: Context
) -> None:
    if request.prediction_column is None or request.positive_prediction is not None:
        return
    if clash := [text for text in negative_labels or () if yes_no_key(text) is True]:
        context.warn(
            "opposite_codings",
            f"{quote(clash[0])} means no as a label, but yes as a prediction. If both "
            "columns are coded alike, set positive_prediction as well as positive_label.",
        )
