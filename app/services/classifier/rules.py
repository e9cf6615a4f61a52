"""Rules as stored documents: written from a fit, and read back as step functions."""

import secrets

import numpy as np

from app.core.classifier.rule import Steps
from app.core.errors import InvalidInput
from app.core.text import quote_all
from app.schemas.classifier.fits import FitRequest
from app.schemas.classifier.rules import FORMAT_VERSION, GroupSteps, Rule, Step
from app.schemas.common import Group
from app.services.context import Context
from app.services.documents import DocumentKind
from app.storage import documents
from app.tabular.table import _meaning as yes_no_meaning


def write_rule(
    request: FitRequest, groups: list[Group], rule: list[Steps], context: Context
) -> Rule:
    """The document of a fitted rule. Its salt ignores the seed, so that nobody can foresee it."""
    # A yes/no prediction is fitted as the scores 0 and 1, with at most one threshold between.
    yes_from = 1.0 if request.score_column is None else request.threshold
    return Rule(
        format_version=FORMAT_VERSION,
        criterion=request.criterion,
        tolerance=request.tolerance,
        costs=request.costs,
        score_column=request.score_column,
        prediction_column=request.prediction_column,
        positive_prediction=request.positive_prediction,
        negative_prediction=_negative_prediction(request, context),
        group_columns=request.group_columns,
        salt=secrets.token_hex(32),
        groups=[
            GroupSteps(group=group, steps=_write_steps(steps, yes_from))
            for group, steps in zip(groups, rule, strict=True)
        ],
    )


def _negative_prediction(request: FitRequest, context: Context) -> str | None:
    """The value that meant no, so that a decision can refuse any third one."""
    if request.prediction_column is None or request.positive_prediction is None:
        return None
    codes, values = context.table(request.data).categories(request.prediction_column)
    yes = yes_no_meaning(request.positive_prediction)
    commonest_first = (values[code] for code in np.argsort(-np.bincount(codes)).tolist())
    return next((v for v in commonest_first if v and yes_no_meaning(v) != yes), None)


def _write_steps(steps: Steps, yes_from: float | None) -> list[Step]:
    thresholds = [at if yes_from is None else yes_from for at in steps.thresholds.tolist()]
    return [
        Step(at_least=at_least, probability=probability)
        for at_least, probability in zip([None, *thresholds], steps.probabilities, strict=True)
    ]


def read_steps(rule: Rule) -> list[Steps]:
    return [
        Steps(
            np.array([step.at_least for step in entry.steps[1:]], dtype=np.float64),
            np.array([step.probability for step in entry.steps]),
        )
        for entry in rule.groups
    ]


def import_rule(rule: Rule, context: Context) -> Rule:
    """Store a copy, with the same salt, under a new id."""
    if len(rule.groups) > context.limits.max_groups:
        detail = f"The rule has {len(rule.groups):,} groups."
        raise InvalidInput(
            f"{detail} The limit is {context.limits.max_groups:,}.", pointer="/groups"
        )
    copy = context.save(DOCUMENTS, rule)
    with context.database.transaction() as connection:
        documents.add(connection, context.owner, context.new_documents.pop())
    return copy


def _describe(rule: Rule) -> str:
    output = quote_all([rule.score_column or rule.prediction_column or ""])
    return (
        f"{rule.criterion} within {rule.tolerance:g}, on {output} "
        f"by {quote_all(rule.group_columns)} ({len(rule.groups):,} groups)"
    )


DOCUMENTS = DocumentKind(name="rule", path="/v1/classifier/rules", schema=Rule, describe=_describe)
