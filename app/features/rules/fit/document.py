"""A fitted rule as a document, and the check that the document says what was fitted."""

import secrets
from dataclasses import replace

import numpy as np

from app.core.rules.best_steps import beside_unknown
from app.core.rules.check import check_steps
from app.core.rules.goal import Goal
from app.core.rules.rule import Steps
from app.core.rules.rule_family import Solution
from app.features.rules.fit.schemas import FitRequest
from app.features.rules.shared.rule_features import read_index, write_index
from app.features.rules.shared.rules import DOCUMENTS, read_rule, read_steps
from app.features.rules.shared.schemas.rules import MOST_UNKNOWN_VALUES, GroupSteps, Rule, Step
from app.features.rules.shared.training import Training
from app.schemas.records import to_json
from app.services.context import Context


def choose_salt(earlier_id: str | None, context: Context) -> str:
    """An earlier rule's salt, or a new one that ignores the seed so that nobody can foresee it."""
    if earlier_id is None:
        return secrets.token_hex(32)
    return context.document(DOCUMENTS, earlier_id, "/salt_from").salt


def write_rule(solution: Solution, salt: str, training: Training, request: FitRequest) -> Rule:
    """The document of a fitted rule, in the oldest format that can express it."""
    yes, blind = request.positive_prediction, not request.uses_group
    negatives, index, unknown = training.negative_predictions, None, None
    if solution.index is not None:
        index = write_index(solution.index, training.features, training.groups)
    found = training.fitted.summary["unknown_values"]
    unknown_values = list(dict.fromkeys([*(request.unknown_values or ()), *found]))
    if unknown_values and not blind:
        unknown = solution.unknown_steps or training.family.common_steps(training.goal)
    listed, single = (yes, None) if isinstance(yes, list) else (None, yes)
    written = [
        _list_steps(own if index else _in_data_terms(own, request)) for own in solution.fit.rule
    ]
    pairs = [] if blind else zip(training.groups, written, strict=True)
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
        unknown_values=None if unknown is None else unknown_values[:MOST_UNKNOWN_VALUES],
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


def check_rule(
    rule: Rule, solution: Solution, goal: Goal, training: Training, request: FitRequest
) -> None:
    """Recompute the loss and every limit from the rule as it will be read back."""
    rule, rows = read_rule(to_json(rule)), training.fitted
    index = None if rule.index is None else read_index(rule.index)

    def as_fitted(steps: list[Step]) -> Steps:
        return read_steps(steps) if index else _in_fitted_terms(read_steps(steps), request)

    stored, tallies = [as_fitted(entry.steps) for entry in rule.groups], rows.by(index)
    if rule.steps is not None:
        stored = [as_fitted(rule.steps)] * len(training.groups)
    if rows.unknown is not None:
        steps = as_fitted(rule.unknown_steps) if rule.unknown_steps else stored[0]
        goal = beside_unknown(goal, tallies, rows.unknown.by(index)[0], steps)
    check_steps(stored, tallies, goal, solution.fit.loss, solution.bands)


def _in_fitted_terms(steps: Steps, request: FitRequest) -> Steps:
    """From the scores in the data to those that the fit saw."""
    if request.score_column is not None and request.score_direction == "lower":
        steps = steps.mirrored()
    if request.threshold is None:
        return steps
    # The tallies hold 1 for every score that the threshold selects, and 0 for the others.
    return replace(steps, thresholds=steps.thresholds - request.score_sign * request.threshold + 1)
