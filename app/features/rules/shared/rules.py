"""Rules as stored documents: imported, and read as step functions."""

from contextlib import suppress

import numpy as np
import orjson

from app.core.errors import InvalidInput
from app.core.rules.rule import Steps
from app.core.stats.criteria import CRITERIA
from app.core.text import points, quote_all, yes_no_key
from app.features.rules.shared.schemas.rules import FORMAT_VERSION, Rule, Step
from app.schemas.parsing import parse
from app.services.context import Context
from app.services.documents import DocumentKind
from app.storage import documents
from app.tabular.yes_no import Coding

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


def read_rule(document: bytes) -> Rule:
    try:
        rule = parse(Rule, document)
    except InvalidInput:
        # A newer format may differ anywhere, and then its other errors would only mislead.
        _refuse_newer_format(document)
        raise
    for field in ("group_columns", "groups"):
        if rule.steps is None and not getattr(rule, field):
            detail = f'"{field}" is empty, which it may be only in a blind rule, one with "steps".'
            raise InvalidInput(detail, pointer=f"/{field}")
    coding = prediction_coding(rule)
    meanings = {yes_no_key(yes): yes for yes in coding.listed}
    for no in coding.no or ():
        if yes := meanings.get(yes_no_key(no)):
            detail = f"{quote_all([yes, no])} are the same value, and cannot mean both yes and no."
            field = "negative_predictions" if rule.positive_predictions else "negative_prediction"
            raise InvalidInput(detail, pointer=f"/{field}")
    return rule


def _refuse_newer_format(document: bytes) -> None:
    with suppress(ValueError, TypeError, KeyError):
        if (version := orjson.loads(document)["format_version"]) > FORMAT_VERSION:
            raise InvalidInput(
                f"This rule is in format {version}, and this version of Evenhand reads up to "
                f"format {FORMAT_VERSION}: upgrade the program.",
                pointer="/format_version",
            ) from None


def prediction_coding(rule: Rule) -> Coding:
    """The predictions that the rule knows as yes and as no."""
    if rule.positive_predictions is not None:
        return Coding(rule.positive_predictions, rule.negative_predictions or [])
    yes = rule.positive_prediction or "yes"
    opposite: dict[bool | str, str] = {True: "no", False: "yes"}
    no = rule.negative_prediction or opposite.get(yes_no_key(yes))
    return Coding(yes, [no] if no else [])


def read_steps(steps: list[Step]) -> Steps:
    thresholds = np.array([step.at_least for step in steps[1:]], dtype=np.float64)
    return Steps(thresholds, np.array([step.probability for step in steps]))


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
    inputs = quote_all([rule.output_column, *rule.feature_columns])
    by = f"by {quote_all(rule.group_columns)} ({len(rule.groups):,} groups)"
    seen = by if rule.steps is None else "without the group"
    return f"{CRITERIA[rule.criterion].words} within {points(rule.tolerance)}, on {inputs} {seen}"


DOCUMENTS = DocumentKind(
    name="rule",
    path="/v1/classifier/rules",
    id_fields=("rule_id", "salt_from"),
    schema=Rule,
    describe=_describe,
)
