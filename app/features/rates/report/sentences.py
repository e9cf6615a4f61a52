"""The sentences that findings about groups share. Nothing here loads the charts."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from app.core.warnings import Code
from app.features.rates.report import estimates
from app.features.rates.report.terms import Decided
from app.features.rates.schemas import LimitCheck, Trend, Verdict
from app.inputs.schemas import (
    ClassifierResult,
    Output,
    OutputOrRule,
    PredictionsResult,
    RowsRequest,
    RowsResult,
    WithLabels,
)
from app.reports import words
from app.schemas.common import Caution, Group, Result

FOUR_FIFTHS = (
    "An impact ratio below four fifths is a screen for adverse impact in the 1978 Uniform "
    "Guidelines (29 CFR 1607.4D), not a legal finding, and a higher one is no proof of fairness."
)


def has_selective_labels(result: Result) -> bool:
    return any(warning.code == Code.SELECTIVE_LABELS for warning in result.warnings)


def good_outcome(
    request: Decided, result: PredictionsResult | None = None, *, median: bool = False
) -> str:
    """Which prediction is the good one, and what “selected” stands for in this data.

    The `result` says which where a stored rule may have settled it.
    """
    score, lower = words.quoted(request.score_column or ""), request.score_direction == "lower"
    if isinstance(request, OutputOrRule) and request.rule_id:
        selected = "where the stored rule decides yes"
        selected += "" if request.id_column else ", counting anyone it draws for by their chance"
    elif request.prediction_column is not None:
        selected = f"where {_yes(request.prediction_column, request.positive_prediction)}"
    elif request.threshold is not None:
        bound = f"{'at most' if lower else 'at least'} {words.exact(request.threshold)}"
        selected = f"where {score} is {bound}"
    elif median:
        selected = f"where {score} is {'below' if lower else 'above'} the median"
    else:
        selected = f"for a {request.score_direction} {score}"
    text = f"A person counts as “selected” {selected}. That is taken to be "
    if (result or request).favorable == "no":
        return f"{text}bad for them, so the good outcome is not to be selected."
    text += "the good outcome for them."
    if "favorable" in request.model_fields_set:
        return text
    return Caution(f"{text} If it is a harm, ask again with `favorable=no`.")


def coding(request: RowsRequest, result: PredictionsResult) -> list[str]:
    """What else a reader must know about how the rows were read, and which were left out."""
    sentences = []
    listed = isinstance(request, Output) and isinstance(request.positive_prediction, list)
    if listed and result.negative_predictions:
        read_as_no = words.listing(map(words.quoted, result.negative_predictions))
        sentences.append(f"The decisions that were read as no are {read_as_no}.")
    if isinstance(request, WithLabels) and isinstance(result, ClassifierResult):
        if request.label_column is not None:
            yes = _yes(request.label_column, request.positive_label)
            sentences.append(f"A person's real outcome counts as yes where {yes}.")
        if isinstance(request.positive_label, list) and result.negative_labels:
            read_as_no = words.listing(map(words.quoted, result.negative_labels))
            sentences.append(f"The outcomes that were read as no are {read_as_no}.")
    sentences += left_out(result)
    return [" ".join(sentences)] if sentences else []


def left_out(result: RowsResult) -> list[str]:
    """Who does not count in every figure, and how the weights were read: at most one note."""
    sentences = []
    if result.unlabelled_rows:
        sentences.append(
            f"The outcome is not known for {words.counted(result.unlabelled_rows, 'row')}. Such "
            "rows count only in the figures that need no outcome."
        )
    if result.unknown_rows:
        rows = words.counted(result.unknown_rows, "row")
        values = [words.quoted(v) if v else "an empty cell" for v in result.unknown_values]
        named = f" ({words.listing(values)})" if values else ""
        sentences.append(f"The comparisons leave out {rows} whose group is not known{named}.")
    if result.weights_are == "sampling":
        sentences.append(
            "The weights were read as sampling weights, so numbers of people are effective sample "
            "sizes. The intervals do not allow for sampling in clusters."
        )
    return [" ".join(sentences)] if sentences else []


def _yes(column: str, value: str | list[str] | None) -> str:
    if value is None:
        return f"{words.quoted(column)} is yes or 1"
    values = [value] if isinstance(value, str) else value
    listed = words.listing(map(words.quoted, values))
    return f"{words.quoted(column)} is {'one of ' if len(values) > 1 else ''}{listed}"


def reference(group: Group, *, named: bool) -> str:
    why = "as was asked" if named else "the most favored of the large, known groups"
    return f"Groups are compared with {words.group_phrase(group)}, {why}."


def trend_findings(
    trends: Sequence[tuple[str, Trend | None]],
    against: str,
    periods: Sequence[str],
    every: str,
    confidence: float,
) -> list[str]:
    """The first three of the named trends that are beyond chance. The groups share the risk."""
    tested = [(who, trend) for who, trend in trends if trend and trend.p_value is not None]
    sure = [(who, t) for who, t in tested if (t.p_value or 0) * len(tested) <= 1 - confidence]
    span = f"From {periods[0]} to {periods[-1]}"
    if tested and not sure:
        return [f"{span}, no group shows a steady trend against {against} beyond chance."]
    changes = [(who, trend.change.value or 0) for who, trend in sure[:3]]
    return [
        Caution(
            f"{span}, {who} {'gained' if change > 0 else 'lost'} ground against {against} in the "
            f"good outcome, by {words.number(abs(100 * change), 2)} points a {every}. That is more "
            "than chance explains."
        )
        for who, change in changes
    ]


def verdict_headline(verdict: Verdict) -> str:
    if verdict.status == "pass":
        return _passed(verdict)
    if verdict.reason:
        return f"The verdict is inconclusive, which is not a pass: {verdict.reason}."
    check, opening, ending = _decisive(verdict), "fail", ", by more than chance explains"
    if verdict.status == "inconclusive":
        opening, ending = "inconclusive, which is not a pass", ""
        if check.status == "fail":
            opening = "inconclusive, as only the named reference gives a pass"
        elif verdict.small_groups:
            opening += f", with {words.counted(len(verdict.small_groups), 'group')} let off"
    return words.headline(
        *(
            f"The verdict is {opening}: {_figure(verdict, check, named=named)}{end}."
            for named in (True, False)
            for end in (ending, "")
        )
    )


def _passed(verdict: Verdict) -> str:
    met, first = "every limit is met", verdict.checks[0]
    if first.limit == "max_difference":
        met = f"groups differ by at most {amount_limit(first.bound, verdict)}"
    met += " among people who are alike" * verdict.adjusted
    if small := verdict.small_groups:
        opening = f"The verdict is pass for groups of {verdict.min_group_size:,} or more: {met}"
        named = words.listing(map(words.group_phrase, small))
        were = "was" if len(small) == 1 else "were"
        return words.headline(
            *(
                f"{opening}, but {who} {were} let off unproven."
                for who in (named, words.counted(len(small), "smaller group"))
            )
        )
    opening = f"The verdict is pass: {met}, even allowing for chance"
    if verdict.reference_group is None:
        return f"{opening}."
    against = words.group_phrase(verdict.reference_group)
    return words.headline(f"{opening}, with {against} as the reference.", f"{opening}.")


def amount(difference: float | None, verdict: Verdict) -> str:
    """A difference of logarithms is given as how much more the higher group gets."""
    if verdict.scale == "linear" or difference is None:
        return words.number(difference)
    return f"{words.points(math.expm1(min(difference, 500)))}%"


def amount_limit(bound: float, verdict: Verdict) -> str:
    if verdict.scale == "log":
        return f"{amount(bound, verdict)} ({words.exact(bound)} in logarithms)"
    return f"{words.exact(bound)} in the amount's units"


def verdict_notes(verdict: Verdict) -> list[str]:
    """Which reference it used, and what stands in the way of settling it."""
    sentences = []
    if verdict.reference_group is not None:
        against = words.group_phrase(verdict.reference_group)
        sentences.append(f"The limit on the impact ratio has {against} as its reference.")
    if verdict.small_groups:
        sentences.append(
            f"Groups of fewer than {verdict.min_group_size:,} people could fail a limit, but did "
            "not have to be proven within it: "
            f"{words.listing(map(words.group_phrase, verdict.small_groups))}."
        )
    if verdict.status == "inconclusive" and not verdict.reason:
        check = _decisive(verdict)
        sentences += [check.reason] if check.reason else []
        if verdict.rows_needed is not None:
            others = " for the other groups" * bool(verdict.small_groups)
            sentences.append(
                f"About {verdict.rows_needed:,} people in all would settle the verdict{others}."
            )
        elif not verdict.small_groups:
            sentences.append("More rows at these rates would not settle the verdict.")
        return [Caution(" ".join(sentences))]
    return [" ".join(sentences)] if sentences else []


def gravity(check: LimitCheck) -> tuple[bool, bool]:
    """Sorts the failed checks first, and the passed ones last."""
    return check.status != "fail", check.status == "pass"


def _decisive(verdict: Verdict) -> LimitCheck:
    return min(verdict.checks, key=gravity)


def _figure(verdict: Verdict, check: LimitCheck, *, named: bool) -> str:
    adjusted = "adjusted " * ((verdict.adjusted or check.adjusted) and not check.stratum)
    show: Callable[[float | None], str]
    if check.limit == "min_impact_ratio":
        what, limit = f"the lowest {adjusted}impact ratio", words.exact(check.bound)
        show, unit = estimates.ratio, ""
    elif check.limit == "max_difference":
        what, limit = f"the {adjusted}difference", amount_limit(check.bound, verdict)
        show, unit = partial(amount, verdict=verdict), ""
    else:
        what = f"the {adjusted}{check.limit.replace('_', ' ')} gap"
        show, unit, limit = words.points, " points", words.number(100 * check.bound, 6)
    if check.low is None:
        return f"{what} is undefined"
    if check.value is None:
        span = f"{estimates.span(check, show)}{unit}"
        return f"with so many outcomes unknown, {what} may be {span}, and the limit is {limit}"
    # A reason tells of another group, which has a part in the interval.
    named = named and check.reason is None
    who = f" for {' against '.join(words.group_phrases(*check.groups))}" * named
    if check.stratum:
        what += f" where {estimates.conditions(check.stratum)}" if named else " in one stratum"
    return (
        f"{what} is {show(check.value)}{unit} ({estimates.span(check, show)}){who}, against a "
        f"limit of {limit}"
    )
