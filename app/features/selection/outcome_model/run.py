"""Outcome models: learn outcomes from one cohort, and predict them for the next."""

import numpy as np

from app.core.selection.outcome_model import Feature as Values
from app.core.selection.outcome_model import (
    Fit,
    Numbers,
    as_chances,
    fit_outcome,
    predicts_as_codes,
    residual_distribution,
)
from app.core.text import name_group, quote
from app.core.types import Floats, stage
from app.core.warnings import Code
from app.features.selection.outcome_model.outcomes import read_outcomes
from app.features.selection.outcome_model.schemas import (
    GroupScore,
    OutcomeModelRequest,
    OutcomeModelResult,
    YesNoOutcome,
)
from app.features.selection.shared.predictions import read_feature, warn_of_weak_scores
from app.features.selection.shared.schemas.outcome_models import (
    OutcomeModel,
    Regression,
    Score,
    Term,
)
from app.features.selection.shared.stored_models import DOCUMENTS
from app.inputs.features import learn_features, warn_if_features_are_groups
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
    outcomes, codings = read_outcomes(everyone, request, context)
    kept = np.logical_or.reduce([~np.isnan(outcome) for outcome in outcomes.values()])
    table, columns = everyone.take(kept), request.group_columns
    outcomes = {name: outcome[kept] for name, outcome in outcomes.items()}
    groups = table.groups(columns, "/group_columns") if columns else None
    warn_if_features_are_groups(table, request.feature_columns, columns)
    declared, found = request.categorical_columns or [], []
    features, values, fits = _fit(request, table, outcomes, declared, context, (0, 0.5))
    if request.categorical_columns != []:
        found = _find_codes(features, values, list(fits.values()), request.seed)
    if found:
        features, _, fits = _fit(request, table, outcomes, declared + found, context, (0.5, 1))
    fits |= {name: as_chances(fits[name], outcomes[name]) for name in codings}
    scores = [_score(name, fit) for name, fit in fits.items()]
    regressions = [_regression(n, fit, features, codings.get(n)) for n, fit in fits.items()]
    model = OutcomeModel(features=features, scores=scores, regressions=regressions)
    warn_of_weak_scores(model, context)
    group_scores = _group_scores(fits, groups, context) if groups else []
    return OutcomeModelResult(
        outcome_model_id=context.save(DOCUMENTS, model).id,
        rows=table.rows,
        dropped_rows=everyone.rows - table.rows,
        scores=scores,
        group_scores=group_scores,
        features=features,
        yes_no_outcomes=list(codings.values()),
        found_codes=found,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _fit(
    request: OutcomeModelRequest,
    table: Table,
    outcomes: dict[str, Floats],
    coded: list[str],
    context: Context,
    span: tuple[float, float],
) -> tuple[list[Feature], list[Values], dict[str, Fit]]:
    taken, progress = dict.fromkeys(outcomes, "an outcome"), stage(context.progress, *span)
    features = learn_features(
        table, request.feature_columns, coded, taken=taken, most=MOST_COEFFICIENTS
    )
    values = [read_feature(feature, table, context, "/feature_columns") for feature in features]
    fits = {
        name: fit_outcome(
            values,
            outcome,
            rng=np.random.default_rng(request.seed),
            progress=stage(progress, j / len(outcomes), (j + 1) / len(outcomes)),
        )
        for j, (name, outcome) in enumerate(outcomes.items())
    }
    return features, values, fits


def _find_codes(
    features: list[Feature], values: list[Values], fits: list[Fit], seed: int
) -> list[str]:
    """Those amounts that predict some outcome better as categories, as far as there is room."""
    rng, found = np.random.default_rng(seed), []
    room = MOST_COEFFICIENTS - sum(len(feature.categories or [0]) for feature in features)
    for feature, own in zip(features, values, strict=True):
        if not isinstance(own, Numbers) or (added := len(np.unique(own.values)) - 1) > room:
            continue
        if any(predicts_as_codes(own.values, fit, rng) for fit in fits):
            found.append(feature.column)
            room -= added
    return found


def _score(name: str, fit: Fit) -> Score:
    return Score(
        outcome=name,
        r2=fit.r2,
        rmse=fit.rmse,
        rows=len(fit.rows),
        beats_the_mean=fit.beats_the_mean,
    )


def _regression(
    name: str, fit: Fit, features: list[Feature], coding: YesNoOutcome | None
) -> Regression:
    terms = zip(features, fit.model.centers, fit.model.effects, strict=True)
    return Regression(
        outcome=name,
        intercept=fit.model.intercept,
        terms=[Term(column=f.column, center=c, effects=e.tolist()) for f, c, e in terms],
        penalty=fit.penalty,
        residuals=[0.0] if coding else residual_distribution(fit.residuals).tolist(),
        positive_label=coding.yes if coding else None,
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
