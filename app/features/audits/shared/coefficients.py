"""The conventional regression, as a result gives it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.core.audits.cases import Cases
from app.core.audits.regression import MOST_COEFFICIENTS, least_squares, logistic, width
from app.core.stats.intervals import Intervals
from app.core.types import Bools
from app.features.audits.shared.controls import ControlColumn
from app.features.audits.shared.schemas import Coefficient, LinearEffect, LogitEffect
from app.features.rates.measures import describe_estimates, number_or_none
from app.inputs.schemas import Estimate
from app.schemas.common import Group

_SEPARATED = (
    "It is undefined, because of separation: the terms predict the decision perfectly for "
    "everyone who bears on it, so the logit has no finite estimate."
)
_LARGEST_LOG = 700


def fit_regression(
    cases: Cases,
    controls: list[ControlColumn],
    groups: list[Group],
    reference: int,
    decisions: bool,
    confidence: float,
) -> tuple[Sequence[LogitEffect | LinearEffect | None], list[Coefficient] | None]:
    """Each group's effect, and every term. There are none where they would be too many."""
    if width(cases) > MOST_COEFFICIENTS:
        return [None] * len(groups), None
    found = (logistic if decisions else least_squares)(cases, reference, confidence=confidence)
    estimates = _describe(found.coefficients.intervals, found.separated)
    p_values = list(map(number_or_none, found.coefficients.p_value.tolist()))
    terms: list[dict[str, Any]] = [{}, *({"group": g} for g in groups if g != groups[reference])]
    for column in controls:
        categories = [None] if column.labels is None else column.labels[1:]
        terms += [{"column": column.name, "category": each} for each in categories]
    coefficients = [
        Coefficient(**term, coefficient=estimate, standard_error=number_or_none(error), p_value=p)
        for term, estimate, error, p in zip(terms, estimates, found.errors, p_values, strict=True)
    ]
    own = slice(1, len(groups))
    effects: list[LogitEffect | LinearEffect | None]
    if found.marginal is None:
        effects = [
            LinearEffect(difference=estimate, p_value=p, degrees_of_freedom=found.freedom or 0)
            for estimate, p in zip(estimates[own], p_values[own], strict=True)
        ]
    else:
        ends = vars(found.coefficients.intervals).values()
        odds = Intervals(*(np.exp(each[own].clip(max=_LARGEST_LOG)) for each in ends))
        ratios, changes = (
            _describe(e, found.separated[own]) for e in (odds, found.marginal.intervals)
        )
        effects = [
            LogitEffect(odds_ratio=ratio, marginal_effect=change, p_value=p)
            for ratio, change, p in zip(ratios, changes, p_values[own], strict=True)
        ]
    effects.insert(reference, None)
    return effects, coefficients


def _describe(intervals: Intervals, separated: Bools) -> list[Estimate]:
    estimates = describe_estimates(intervals, "its column follows from those of other terms")
    return [
        Estimate(reason=_SEPARATED) if is_separated else estimate
        for estimate, is_separated in zip(estimates, separated.tolist(), strict=True)
    ]
