"""Outcome models: learn outcomes from one cohort, and predict them for the next."""

from typing import NamedTuple

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.outcome_model import FOLDS, Fit, Ridge, fit_outcome, residual_distribution
from app.core.text import name_group, quote, quote_all
from app.core.types import Floats, stage
from app.schemas.selection.outcome_models import (
    Feature,
    GroupScore,
    OutcomeModel,
    OutcomeModelRequest,
    OutcomeModelResult,
    Regression,
    Score,
    Term,
)
from app.services.context import Context
from app.services.documents import DocumentKind
from app.services.kind import JobKind
from app.services.selection.features import (
    learn_features,
    optional_numbers,
    read_feature,
    warn_if_features_are_groups,
)
from app.services.selection.population import distinct_columns
from app.tabular.groups import Groups
from app.tabular.table import LARGEST, Table

PATH = "/v1/selection/outcome-models"
# Numeric features plus categories. A fit takes the cube of this in time.
MOST_COEFFICIENTS = 1_000
# A group's bias is called out at this many standard errors, and from this many rows.
BIAS_ERRORS = 3
BIAS_ROWS = 30


class Predicted(NamedTuple):
    """`values` is (rows, outcomes). `names` and `residuals` have one entry per outcome."""

    names: list[str]
    values: Floats
    residuals: list[Floats]


def learn(request: OutcomeModelRequest, context: Context) -> OutcomeModelResult:
    everyone = context.table(request.data)
    outcomes = _read_outcomes(everyone, request.outcome_columns, context)
    kept = np.logical_or.reduce([~np.isnan(outcome) for outcome in outcomes.values()])
    table = everyone.take(kept)
    features = learn_features(
        table,
        request.feature_columns,
        request.categorical_columns,
        taken=dict.fromkeys(outcomes, "an outcome"),
        most=MOST_COEFFICIENTS,
    )
    values = [read_feature(feature, table, context, "/feature_columns") for feature in features]
    columns = request.group_columns
    groups = table.groups(columns, "/group_columns") if columns else None
    warn_if_features_are_groups(table, request.feature_columns, columns)
    fits = {
        name: fit_outcome(
            values,
            outcome[kept],
            rng=np.random.default_rng(request.seed),
            progress=stage(context.progress, j / len(outcomes), (j + 1) / len(outcomes)),
        )
        for j, (name, outcome) in enumerate(outcomes.items())
    }
    scores = [_score(name, fit) for name, fit in fits.items()]
    regressions = [_regression(name, fit, features) for name, fit in fits.items()]
    model = OutcomeModel(features=features, scores=scores, regressions=regressions)
    _warn_of_weak_scores(model, context)
    group_scores = _group_scores(fits, groups, context) if groups else []
    return OutcomeModelResult(
        outcome_model_id=context.save(DOCUMENTS, model).id,
        rows=table.rows,
        dropped_rows=everyone.rows - table.rows,
        scores=scores,
        group_scores=group_scores,
        features=features,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def predict_outcomes(model_id: str, table: Table, context: Context, pointer: str) -> Predicted:
    """What a stored model predicts for each row. `pointer` is the field that names the model."""
    model = context.document(DOCUMENTS, model_id, pointer)
    _warn_of_weak_scores(model, context)
    features = [read_feature(feature, table, context, pointer) for feature in model.features]
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.stack([_ridge(part).predict(features) for part in model.regressions]).T
    if (wild := ~(np.abs(values) <= LARGEST).all(axis=1)).any():
        raise InvalidInput(
            f"The features of row {table.row_number(int(wild.argmax()))} give a prediction "
            f"beyond ±{LARGEST:g}.",
            pointer=pointer,
        )
    names = [regression.outcome for regression in model.regressions]
    return Predicted(names, values, [np.array(part.residuals) for part in model.regressions])


def _read_outcomes(table: Table, columns: list[str], context: Context) -> dict[str, Floats]:
    """Each outcome by name, with NaN where it is missing."""
    outcomes = {}
    for j, name in enumerate(distinct_columns(table, columns, "/outcome_columns")):
        pointer = f"/outcome_columns/{j}"
        outcomes[name] = values = optional_numbers(table, name, pointer)
        if (negative := values < 0).any():
            table.refuse(name, negative, "is negative, and outcomes are 0 or more", pointer)
        missing = int(np.isnan(values).sum())
        if table.rows - missing < FOLDS:
            raise InvalidInput(
                f"Column {quote(name)} has a value in {table.rows - missing} rows. "
                f"Cross-validation needs at least {FOLDS}.",
                pointer=pointer,
            )
        if missing:
            context.warn(
                "dropped_rows",
                f"Outcome {quote(name)} is missing in {missing:,} of {table.rows:,} rows, which "
                "were dropped from its fit. The model describes those whose outcome was observed.",
            )
    return outcomes


def _score(name: str, fit: Fit) -> Score:
    return Score(
        outcome=name,
        r2=fit.r2,
        rmse=fit.rmse,
        rows=len(fit.rows),
        beats_the_mean=fit.beats_the_mean,
    )


def _regression(name: str, fit: Fit, features: list[Feature]) -> Regression:
    terms = zip(features, fit.model.centers, fit.model.effects, strict=True)
    return Regression(
        outcome=name,
        intercept=fit.model.intercept,
        terms=[Term(column=f.column, center=c, effects=e.tolist()) for f, c, e in terms],
        penalty=fit.penalty,
        residuals=residual_distribution(fit.residuals).tolist(),
    )


def _ridge(regression: Regression) -> Ridge:
    terms = regression.terms
    return Ridge(
        regression.intercept, [t.center for t in terms], [np.array(t.effects) for t in terms]
    )


def _warn_of_weak_scores(model: OutcomeModel, context: Context) -> None:
    for score in model.scores:
        if not score.beats_the_mean:
            evidence = "it never varies" if score.r2 is None else f"r2 is {score.r2:.3f}"
            context.warn(
                "no_better_than_mean",
                f"The model predicts {quote(score.outcome)} little or no better than its mean "
                f"({evidence}, on {score.rows:,} rows). Differences between candidates in this "
                "outcome may be noise.",
            )


def _group_scores(fits: dict[str, Fit], groups: Groups, context: Context) -> list[GroupScore]:
    scores = []
    for name, fit in fits.items():
        errors = fit.errors_by_group(groups.codes, len(groups.labels))
        for label, (rows, rmse, bias, bias_error) in zip(groups.labels, errors, strict=True):
            scores.append(
                GroupScore(
                    group=label,
                    outcome=name,
                    rows=rows,
                    rmse=rmse,
                    bias=bias,
                    bias_error=bias_error,
                )
            )
            if rows >= BIAS_ROWS and bias and bias_error and abs(bias) > BIAS_ERRORS * bias_error:
                context.warn(
                    "group_bias",
                    f"The model {'overrates' if bias > 0 else 'underrates'} {quote(name)} by "
                    f"{abs(bias):.3g} on average in the group {name_group(label)}.",
                )
    return scores


DOCUMENTS = DocumentKind(
    name="outcome_model",
    path=PATH,
    schema=OutcomeModel,
    describe=lambda model: (
        f"Predicts {quote_all([score.outcome for score in model.scores])} "
        f"from {quote_all([feature.column for feature in model.features])}"
    ),
)

KIND = JobKind(
    name="outcome_model",
    path=PATH,
    summary="Learn outcomes from a past cohort",
    description=(
        "Fits a ridge regression to each outcome, scores it by five-fold cross-validation, and "
        "stores it with its out-of-fold errors. A `log_linear` utility with the model's id then "
        "values a set by its expectation over those errors."
    ),
    request=OutcomeModelRequest,
    result=OutcomeModelResult,
    run=learn,
    table="scores",
    example={
        "data": {
            "columns": {
                "exam": [52, 61, 58, 70, 74, 66, 81, 88, 79, 93, 55, 85],
                "school": ["north", "south"] * 6,
                "grade": [2.0, 2.7, 2.2, 3.0, 2.9, 2.8, 3.2, 3.8, 3.0, 3.9, 2.2, 3.5],
            }
        },
        "feature_columns": ["exam", "school"],
        "outcome_columns": ["grade"],
    },
)
