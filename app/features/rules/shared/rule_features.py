"""The features of a blind rule: read for a fit, written into its document, and read to decide."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.core.rules.blind_index import NEGATIVE, POSITIVE, UNLABELLED, FeatureRows, Index
from app.core.stats.class_model import ClassModel, Term
from app.core.text import quote_all
from app.features.rules.shared.schemas.fits import TrainingRequest
from app.features.rules.shared.schemas.rule_index import (
    FeatureTerm,
    IndexClass,
    RuleIndex,
    ScoreTerm,
)
from app.inputs.features import learn_features, warn_if_far, warn_if_features_are_groups
from app.inputs.rows import RequiredColumn
from app.inputs.sample import Sample
from app.inputs.schemas import Feature
from app.schemas.common import Group
from app.tabular.table import Table

MOST_COEFFICIENTS = 300
"""Numeric features plus categories."""

_LABELS = {POSITIVE: True, NEGATIVE: False, UNLABELLED: None}


def needed_features(request: TrainingRequest) -> list[RequiredColumn]:
    drop, columns = request.missing == "drop", request.feature_columns
    return [RequiredColumn(f"/feature_columns/{k}", name, drop) for k, name in enumerate(columns)]


def learn(request: TrainingRequest, table: Table) -> list[Feature]:
    """How to read each of `feature_columns`."""
    roles = {
        request.label_column: "the label",
        request.score_column or request.prediction_column or "": "the score or prediction",
    }
    warn_if_features_are_groups(table, request.feature_columns, request.group_columns)
    return learn_features(
        table,
        request.feature_columns,
        request.categorical_columns,
        taken={table.column(name).name: role for name, role in roles.items()},
        most=MOST_COEFFICIENTS,
    )


def read_feature_rows(
    request: TrainingRequest, sample: Sample, features: list[Feature]
) -> FeatureRows:
    """The sample's rows. The score comes first among their features, as the data has it."""
    if sample.scores is None:
        output = np.asarray(sample.predictions, dtype=np.float64)
    else:
        output = request.score_sign * sample.scores
    values = [
        _read(sample.table, f.column, f.categories, (f.low or 0, f.high or 0), "/feature_columns")
        for f in features
    ]
    kinds = np.where(sample.labels, POSITIVE, NEGATIVE)
    if sample.unlabelled is not None:
        kinds[sample.unlabelled] = UNLABELLED
    return FeatureRows(
        features=[output, *values],
        categories=[0, *(len(feature.categories or ()) for feature in features)],
        classes=3 * sample.codes + kinds,
        weights=sample.frequencies,
        groups=len(sample.groups),
    )


def read_values(index: RuleIndex, table: Table) -> list[NDArray[Any]]:
    """The index's features for people to decide about. Nothing is filled in."""
    return [
        _read(table, term.column, term.categories, term.knots or (), "/data")
        for term in index.features
    ]


def _read(
    table: Table, column: str, categories: list[str] | None, known: Sequence[float], pointer: str
) -> NDArray[Any]:
    """Numbers, which the fit saw between the ends of `known`, or each row's category."""
    cells = table.complete(column, pointer)
    if categories is None:
        numbers = table.numbers(column, pointer)
        warn_if_far(table, column, numbers, known[0], known[-1])
        return numbers
    codes = cells.spread(cells.find(categories).astype(np.int16))
    if (codes < 0).any():
        reason = f"is a category that the rule never saw. It has {quote_all(categories)}"
        table.refuse(column, codes < 0, reason, pointer)
    return codes


def write_index(index: Index, features: list[Feature], groups: list[Group]) -> RuleIndex:
    score, *terms = index.model.terms
    assert score.knots is not None
    classes = zip(index.classes.tolist(), index.model.intercepts, index.values, strict=True)
    return RuleIndex(
        classes=[
            IndexClass(group=groups[c // 3], label=_LABELS[c % 3], intercept=start, value=value)
            for c, start, value in classes
        ],
        score=ScoreTerm(knots=score.knots.tolist(), effects=score.effects.tolist()),
        features=[
            FeatureTerm(
                column=feature.column,
                knots=None if term.knots is None else term.knots.tolist(),
                categories=feature.categories,
                effects=term.effects.tolist(),
            )
            for feature, term in zip(features, terms, strict=True)
        ],
    )


def read_index(document: RuleIndex) -> Index:
    terms: list[ScoreTerm | FeatureTerm] = [document.score, *document.features]
    model = ClassModel(
        np.array([each.intercept for each in document.classes]),
        [Term(None if t.knots is None else np.array(t.knots), np.array(t.effects)) for t in terms],
    )
    values = np.array([each.value for each in document.classes])
    return Index(model, values, np.arange(len(values)))
