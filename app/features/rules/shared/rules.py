"""Rules as stored documents: written from a fit, and read back as step functions."""

import secrets
from contextlib import suppress
from dataclasses import replace

import numpy as np
import orjson

from app.core.errors import InvalidInput
from app.core.rules.rule import Steps
from app.core.text import quote_all, yes_no_key
from app.features.rules.fit.schemas import FitRequest
from app.features.rules.shared.schemas.rule_index import RuleIndex
from app.features.rules.shared.schemas.rules import FORMAT_VERSION, GroupSteps, Rule, Step
from app.schemas.common import Group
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


def choose_salt(earlier_id: str | None, context: Context) -> str:
    """An earlier rule's salt, or a new one that ignores the seed so that nobody can foresee it."""
    if earlier_id is None:
        return secrets.token_hex(32)
    return context.document(DOCUMENTS, earlier_id, "/salt_from").salt


def write_rule(
    request: FitRequest,
    groups: list[Group],
    rule: list[Steps],
    unknown: Steps | None,
    negatives: list[str] | None,
    index: RuleIndex | None,
    salt: str,
) -> Rule:
    """The document of a fitted rule, in the oldest format that can express it."""
    yes, blind = request.positive_prediction, not request.uses_group
    listed, single = (yes, None) if isinstance(yes, list) else (None, yes)
    written = [_list_steps(own if index else _in_data_terms(own, request)) for own in rule]
    pairs = [] if blind else zip(groups, written, strict=True)
    harms = request.favorable == "no"
    return Rule(
        format_version=2 if listed or unknown or blind or harms or request.name else 1,
        favorable="no" if harms else None,
        name=request.name or None,
        criterion=request.criterion,
        tolerance=request.tolerance,
        costs=request.costs,
        score_column=request.score_column,
        prediction_column=request.prediction_column,
        positive_prediction=single,
        negative_prediction=negatives[0] if single and negatives else None,
        positive_predictions=listed,
        negative_predictions=negatives if listed else None,
        group_columns=[] if blind else request.group_columns,
        salt=salt,
        groups=[GroupSteps(group=group, steps=steps) for group, steps in pairs],
        unknown_values=None if unknown is None else request.unknown_values,
        unknown_steps=None if unknown is None else _list_steps(_in_data_terms(unknown, request)),
        steps=written[0] if blind else None,
        index=index,
    )


def _in_data_terms(steps: Steps, request: FitRequest) -> Steps:
    """From the scores that the fit saw to those in the data."""
    # A yes/no prediction is fitted as the scores 0 and 1, with at most one threshold between.
    if request.score_column is None:
        steps = replace(steps, thresholds=np.ones_like(steps.thresholds))
    elif request.threshold is not None:
        threshold = request.score_sign * request.threshold
        steps = replace(steps, thresholds=np.full_like(steps.thresholds, threshold))
    if request.score_column is not None and request.score_direction == "lower":
        steps = steps.mirrored()
    return steps


def _list_steps(steps: Steps) -> list[Step]:
    pairs = zip([None, *steps.thresholds.tolist()], steps.probabilities, strict=True)
    return [Step(at_least=at_least, probability=probability) for at_least, probability in pairs]


def read_rule(document: bytes) -> Rule:
    try:
        rule = parse(Rule, document)
    except InvalidInput:
        # A newer format may differ anywhere, and then its other errors would only mislead.
        _refuse_newer_format(document)
        raise
    for field in ("group_columns", "groups"):
        if rule.steps is None and not getattr(rule, field):
            detail = f"/{field} is empty, which it may be only in a blind rule, one with `steps`."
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
    return f"{rule.criterion} within {rule.tolerance:g}, on {inputs} {seen}"


DOCUMENTS = DocumentKind(
    name="rule",
    path="/v1/classifier/rules",
    id_fields=("rule_id", "salt_from"),
    schema=Rule,
    describe=_describe,
)
