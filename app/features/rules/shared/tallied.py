"""The rows of a fit or of its validation, reduced to what a rule's figures need."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.core.rules.blind_index import FeatureRows, Index
from app.core.rules.hull import prediction_tallies
from app.core.rules.rule import Outcome, apply_rule
from app.core.rules.rule_family import Solution
from app.core.stats.counts import Counts, ScoreCounts
from app.core.stats.rates import SELECTION_RATE, share
from app.core.types import Floats
from app.features.rules.shared import rule_features
from app.features.rules.shared.schemas.fits import TrainingRequest
from app.inputs.groups import find_unknown_values
from app.inputs.left_out import decided_rows
from app.inputs.rows import output_columns, read_output, read_rows
from app.inputs.sample import Sample
from app.inputs.schemas import Feature
from app.schemas.common import Data
from app.services.context import Context


@dataclass(frozen=True)
class Tallied:
    """Rows reduced to one tally per group of the fit, with the groups in their given proportions.

    `counts` are those of the yes/no prediction, whose tallies have the scores 0 and 1. `summary`
    has the fields of a result that count rows. `scores` are the tallies of a score column, even
    with a threshold. `people` are the rows themselves, where there are features. `unknown` are the
    people of no known group, as one group, where a capacity counts them.
    """

    tallies: list[ScoreCounts]
    counts: Counts | None
    summary: dict[str, Any]
    scores: list[ScoreCounts] | None
    people: FeatureRows | None
    effective_shares: Floats
    selective_labels: bool
    unknown: "Tallied | None"

    def by(self, index: Index | None) -> list[ScoreCounts]:
        """The tallies by an index, or by the score where there is none."""
        if index is None or self.people is None:
            return self.tallies
        return self.people.tallies(index(self.people.features))

    def outcome(self, solution: Solution) -> Outcome:
        """What a rule does to these rows."""
        return apply_rule(solution.fit.rule, self.by(solution.index))

    def unknown_counts(self, solution: Solution) -> Counts | None:
        """What a rule does to the `unknown` people. None where it has no steps for them."""
        if self.unknown is None or (steps := solution.unknown_steps) is None:
            return None
        return apply_rule([steps], self.unknown.by(solution.index)).counts

    def as_evidence(self, counts: Counts) -> Counts:
        """Counts of these rows as intervals need them: each group at its effective size."""
        counts = replace(counts, selective_labels=self.selective_labels)
        return counts.map(lambda cell: cell * self.effective_shares)


def with_unknown(counts: Counts, unknown: Counts | None) -> Counts:
    """Everyone as one group, in which the people of no known group have no label."""
    pooled = counts.pooled()
    if unknown is None:
        return pooled
    return replace(
        pooled,
        unlabelled_selected=pooled.unlabelled_selected + unknown.selected,
        unlabelled_rejected=pooled.unlabelled_rejected + unknown.rejected,
    )


def selected_share(counts: Counts, unknown: Counts | None = None) -> float:
    return min(float(SELECTION_RATE(with_unknown(counts, unknown))[0]), 1.0)


def tally(
    sample: Sample, unknown: Sample | None, features: list[Feature], request: TrainingRequest
) -> Tallied:
    """The weights of `unknown` are multiples of all the weight of `sample`."""
    sample, others = sample.as_given(), None
    if unknown is not None:
        weights = unknown.frequencies * sample.frequencies.sum()
        others = tally(replace(unknown, weights=weights), None, features, request)
    counts, scores = sample.counts(), sample.score_counts()
    tallies = scores if counts is None else prediction_tallies(counts)
    assert tallies is not None
    people = rule_features.read_feature_rows(request, sample, features) if features else None
    shares = np.ones(len(sample.groups))
    if sample.weights_are == "sampling":
        shares = np.nan_to_num(share(sample.effective_sizes, sample.sizes))
    summary, selective = sample.summary(), sample.selective_labels
    return Tallied(tallies, counts, summary, scores, people, shares, selective, others)


def read_unknown(
    request: TrainingRequest, data: Data, pointer: str, known: Sample, context: Context
) -> Sample | None:
    """The people whom `known` set aside, as one group, weighed as multiples of all its weight."""
    if not known.unknown_rows:
        return None
    table = context.table(data, pointer)
    table.warn = lambda code, message: None  # Reading `known` has given this table's warnings.
    table = decided_rows(table, request, lambda note: None)
    needed = [*output_columns(request, request), *rule_features.needed_features(request)]
    settled = request.model_copy(update={"weights_are": known.weights_are})
    rows = read_rows(settled, table, context, needed)
    theirs = find_unknown_values(rows.table, request.group_columns, request.unknown_values).rows
    if not theirs.any():
        return None
    table, given = rows.table.take(theirs), known.given_weights
    weights = np.ones(table.rows) if rows.weights is None else rows.weights[theirs]
    outputs = read_output(request, table)
    return replace(
        known,
        table=table,
        groups=[{}],
        codes=np.zeros(table.rows, dtype=np.intp),
        weights=weights / (len(known.codes) if given is None else given.sum()),
        weights_are=None,
        unlabelled=None,
        labels=np.zeros(table.rows, dtype=np.bool_),
        scores=outputs.scores,
        predictions=outputs.predictions,
    )
