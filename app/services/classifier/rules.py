"""Rules as stored documents: written from a fit, and read back as step functions."""

import secrets
from contextlib import suppress

import numpy as np
import orjson

from app.core.classifier.rule import Steps
from app.core.errors import InvalidInput
from app.core.text import quote_all
from app.schemas.classifier.fits import FitRequest
from app.schemas.classifier.rules import FORMAT_VERSION, GroupSteps, Rule, Step
from app.schemas.common import Group
from app.schemas.parsing import parse
from app.services.context import Context
from app.services.documents import DocumentKind
from app.storage import documents
from app.tabular.table import yes_no_meaning

EXAMPLE = {
    "format_version": 1,
    "criterion": "equal_opportunity",
    "tolerance": 0,
    "costs": {"false_positive": 1, "false_negative": 1},
    "score_column": "score",
    "group_columns": ["gender"],
    "salt": bytes(range(32)).hex(),
    "groups": [
        {
            "group": {"gender": "F"},
            "steps": [{"at_least": None, "probability": 0}, {"at_least": 0.5, "probability": 1}],
        },
        {
            "group": {"gender": "M"},
            "steps": [
                {"at_least": None, "probability": 0},
                {"at_least": 0.55, "probability": 0.4},
                {"at_least": 0.7, "probability": 1},
            ],
        },
    ],
}


def write_rule(
    request: FitRequest, groups: list[Group], rule: list[Steps], negative_prediction: str | None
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
        negative_prediction=negative_prediction,
        group_columns=request.group_columns,
        salt=secrets.token_hex(32),
        groups=[
            GroupSteps(group=group, steps=_write_steps(steps, yes_from))
            for group, steps in zip(groups, rule, strict=True)
        ],
    )


def _write_steps(steps: Steps, yes_from: float | None) -> list[Step]:
    thresholds = [at if yes_from is None else yes_from for at in steps.thresholds.tolist()]
    return [
        Step(at_least=at_least, probability=probability)
        for at_least, probability in zip([None, *thresholds], steps.probabilities, strict=True)
    ]


def read_rule(document: bytes) -> Rule:
    try:
        rule = parse(Rule, document)
    except InvalidInput:
        # A newer format may differ anywhere, and then its other errors would only mislead.
        _refuse_newer_format(document)
        raise
    yes, no = rule.positive_prediction, rule.negative_prediction
    if yes is not None and no is not None and yes_no_meaning(yes) == yes_no_meaning(no):
        detail = f"{quote_all([yes, no])} are the same value, and cannot mean both yes and no."
        raise InvalidInput(detail, pointer="/negative_prediction")
    return rule


def _refuse_newer_format(document: bytes) -> None:
    with suppress(ValueError, TypeError, KeyError):
        if (version := orjson.loads(document)["format_version"]) > FORMAT_VERSION:
            raise InvalidInput(
                f"This rule is in format {version}, and this version of Evenhand reads up to "
                f"format {FORMAT_VERSION}: upgrade the program.",
                pointer="/format_version",
            ) from None


def read_steps(rule: Rule) -> list[Steps]:
    return [
        Steps(
            np.array([step.at_least for step in entry.steps[1:]], dtype=np.float64),
            np.array([step.probability for step in entry.steps]),
        )
        for entry in rule.groups
    ]


def import_rule(context: Context, body: bytes) -> tuple[str, bytes]:
    """Store a copy, with the same salt. Returns its new id and its JSON."""
    rule = read_rule(body)
    if len(rule.groups) > context.limits.max_groups:
        detail = f"The rule has {len(rule.groups):,} groups."
        raise InvalidInput(
            f"{detail} The limit is {context.limits.max_groups:,}.", pointer="/groups"
        )
    context.save(DOCUMENTS, rule)
    copy = context.new_documents.pop()
    with context.database.transaction() as connection:
        documents.add(connection, context.owner, copy)
    return copy.id, copy.body


def _describe(rule: Rule) -> str:
    output = quote_all([rule.score_column or rule.prediction_column or ""])
    return (
        f"{rule.criterion} within {rule.tolerance:g}, on {output} "
        f"by {quote_all(rule.group_columns)} ({len(rule.groups):,} groups)"
    )


DOCUMENTS = DocumentKind(name="rule", path="/v1/classifier/rules", schema=Rule, describe=_describe)
