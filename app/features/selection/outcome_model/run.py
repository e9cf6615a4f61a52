"""Outcome models: learn outcomes from one cohort, and predict them for the next."""

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.outcome_model import FOLDS, Fit, fit_outcome, residual_distribution
from app.core.text import name_group, quote
from app.core.types import Floats, stage
from app.core.warnings import Code
from app.features.selection.outcome_model.schemas import (
    GroupScore,
    OutcomeModelRequest,
    OutcomeModelResult,
)
from app.features.selection.shared.population import distinct_columns
from app.features.selection.shared.predictions import _warn_of_weak_scores, read_feature
from app.features.selection.shared.schemas.outcome_models import (
    OutcomeModel,
    Regression,
    Score,
    Term,
)
from app.features.selection.shared.stored_models import DOCUMENTS
from app.inputs.features import learn_features, optional_numbers, warn_if_features_are_groups
from app.inputs.schemas import Feature
from app.services.context import Context
from app.tabular.groups import Groups
from app.tabular.table import Table

# Numeric features plus categories. A fit takes the cube of this in time.
MOST_COEFFICIENTS = 1_000
# A group's bias is called out at this many standard errors, and from this many rows.
BIAS_ERRORS = 3
BIAS_ROWS = 30


def run(request: OutcomeModelRequest, context: Context) -> OutcomeModelResult:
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
                Code.DROPPED_ROWS,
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
                    Code.GROUP_BIAS,
                    f"The model {'overrates' if bias > 0 else 'underrates'} {quote(name)} by "
                    f"{abs(bias):.3g} on average in the group {name_group(label)}.",
                )
    return scores
