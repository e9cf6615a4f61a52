"""A request's rows as the arrays that audits and fits count."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from app.core.errors import InvalidInput
from app.core.stats.counts import Counts, ScoreCounts, count_predictions, count_scores
from app.core.stats.disparities import has_uneven_labels
from app.core.text import quote, yes_no_key
from app.core.types import Bools, Floats, Ints
from app.core.warnings import Code
from app.inputs.left_out import Say
from app.inputs.missing_labels import warn_of_selective_labels
from app.inputs.people import People, read_people
from app.inputs.rows import (
    Outputs,
    RequiredColumn,
    output_columns,
    read_output,
    warn_of_idle_threshold,
)
from app.inputs.schemas import ClassifierRequest, Output, WithLabels
from app.schemas.common import Data
from app.services.context import Context
from app.tabular.table import Table
from app.tabular.yes_no import Coding, read_yes_no


@dataclass(frozen=True)
class Sample(People):
    """People with their labels and a classifier's output.

    `scores` is None for a yes/no column, and `predictions` for a score without a threshold. Higher
    scores mean yes: they are negated where the request says that lower ones do. A rule's
    `predictions` may be chances. A label that is not known is False.
    """

    labels: Bools
    scores: Floats | None
    predictions: Bools | Floats | None
    negative_predictions: list[str] | None
    negative_labels: list[str] | None

    @property
    def has_labels(self) -> bool:
        return self.negative_labels is not None

    def coding(self) -> dict[str, Any]:
        """The fields of a `ClassifierResult` that say what was read as no."""
        return {name: getattr(self, name) for name in ("negative_predictions", "negative_labels")}

    def cells(self) -> Counts:
        """Each row as counts of its own, for one person. Shape (N,)."""
        assert self.predictions is not None
        yes = self.predictions.astype(np.float64)
        known = np.ones(len(yes), np.bool_) if self.unlabelled is None else ~self.unlabelled
        positive, negative, no = self.labels, known & ~self.labels, 1 - yes
        cells = yes * positive, yes * negative, no * negative, no * positive
        return Counts(*cells, yes * ~known, no * ~known)

    def counts(self, parts: Ints | None = None, part_count: int = 1) -> Counts | None:
        """By group, of shape (G,). With each row's part, such as its month, (G, part_count)."""
        if self.predictions is None:
            return None
        codes = self.codes if parts is None else self.codes * part_count + parts
        counts, *others = (
            count_predictions(
                codes, self.labels, self.predictions, w, group_count=len(self.groups) * part_count
            )
            for w in self._weights_by_label()
        )
        if others:
            counts = counts.with_unlabelled(others[0])
            counts = replace(counts, selective_labels=self.selective_labels)
        return counts if parts is None else counts.map(lambda cell: cell.reshape(-1, part_count))

    def decided(self, predictions: Bools | Floats | None) -> "Sample":
        """With the decisions that were acted on, which may show that the labels are selective."""
        sample = replace(self, predictions=predictions)
        if self.unlabelled is None or self.selective_labels:
            return sample
        if (counts := sample.counts()) is None or not has_uneven_labels(counts):
            return sample
        warn_of_selective_labels(self.table.warn)
        return replace(sample, selective_labels=True)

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
        return [self.frequencies * ~self.unlabelled, self.frequencies * self.unlabelled]

    def take(self, keep: Bools) -> "Sample":
        """The rows where `keep` is true, with the same list of groups: some may now be empty."""
        names = "codes", "weights", "given_weights", "unlabelled", "labels", "scores", "predictions"
        arrays = {n: rows[keep] for n in names if (rows := getattr(self, n)) is not None}
        table = self.table.take(keep)
        return replace(self, **arrays, table=table, rows=table.rows)


def read_sample(
    request: WithLabels, context: Context, also_needed: Sequence[RequiredColumn] = ()
) -> Sample:
    return _read(request, context.table(request.data), context, None, also_needed, context.say)


def read_more(
    request: ClassifierRequest,
    data: Data,
    field: str,
    first: Sample,
    context: Context,
    also_needed: Sequence[RequiredColumn] = (),
) -> Sample:
    """The other `data` that a request has in `field`, with the groups and coding of the `first`."""
    table = context.table(data, f"/{field}")
    table.warn = lambda code, message: context.warn(code, f"In `{field}`: {message}")

    def say(note: str) -> None:
        context.say(f"In `{field}`: {note}")

    try:
        return _read(request, table, context, first, also_needed, say)
    except InvalidInput as error:
        detail = f"In `{field}`: {error.detail}"
        raise InvalidInput(detail, pointer=f"/{field}", **error.members) from None


def _read(
    request: WithLabels,
    table: Table,
    context: Context,
    first: Sample | None,
    also_needed: Sequence[RequiredColumn],
    say: Say,
) -> Sample:
    output = request if isinstance(request, Output) else None
    needed = [*(output_columns(request, output) if output else ()), *also_needed]
    groups = first.groups if first else None
    people = read_people(request, table, context, needed, groups=groups, say=say)
    no_labels = no_predictions = None
    if first is not None and output is not None:
        no_labels = (request.positive_label and first.negative_labels) or None
        no_predictions = (output.positive_prediction and first.negative_predictions) or None
    labels, negative_labels = _read_labels(request, people, no_labels)
    outputs = read_output(output, people.table, no_predictions) if output else Outputs(None, None)
    if output is not None:
        _warn_about_codings(output, negative_labels, context)
        warn_of_idle_threshold(output, outputs.scores, people.table)
    return Sample(
        **{field.name: getattr(people, field.name) for field in fields(people)},
        labels=labels,
        scores=outputs.scores,
        predictions=None,
        negative_predictions=outputs.negatives,
        negative_labels=negative_labels,
    ).decided(outputs.predictions)


def _read_labels(
    request: WithLabels, people: People, no: list[str] | None
) -> tuple[Bools, list[str] | None]:
    """The labels, and the values that meant no: None if no row has a label."""
    name, missing = request.label_column, people.unlabelled
    labels = np.zeros(people.table.rows, dtype=np.bool_)
    if name is None or (missing is not None and missing.all()):
        return labels, None
    labels[slice(None) if missing is None else ~missing], negatives = read_yes_no(
        people.table if missing is None else people.table.take(~missing),
        name,
        "/label_column",
        Coding(request.positive_label, no),
        advice="Name the values that mean yes in `positive_label`. With more than two values, say "
        "in `other_labels` which mean no and which to leave out.",
    )
    return labels, negatives


def _warn_about_codings(
    request: Output, negative_labels: list[str] | None, context: Context
) -> None:
    if request.prediction_column is None or request.positive_prediction is not None:
        return
    if clash := [text for text in negative_labels or () if yes_no_key(text) is True]:
        context.warn(
            Code.OPPOSITE_CODINGS,
            f"{quote(clash[0])} means no as an outcome, but yes as a decision. If both columns "
            "are coded alike, give `positive_prediction` as well as `positive_label`.",
        )
