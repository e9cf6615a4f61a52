"""Rates, gaps and impact ratios, as every classifier report shows them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from app.core.stats.criteria import CRITERIA
from app.core.stats.rates import RATES
from app.inputs.schemas import (
    ClassifierResult,
    Estimate,
    Output,
    OutputOrRule,
    PredictionsResult,
    Rates,
    RowsRequest,
    RowsResult,
    WithLabels,
)
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.canvas import Look
from app.reports.charts.plots import Mark, Scale
from app.reports.charts.rows import Series, Values
from app.reports.parts import Cell, Columns

Item = TypeVar("Item")

MEANINGS = {
    "selection_rate": "the share of people who are selected",
    "true_positive_rate": "the share selected among those whose outcome was yes",
    "false_positive_rate": "the share selected among those whose outcome was no",
    "precision": "the share of the selected whose outcome was yes",
    "false_omission_rate": "the share of those not selected whose outcome was yes",
}
SELECTED = "“Selected” means predicted yes, whether that is good or bad for the person."
FOUR_FIFTHS = (
    "An impact ratio below four fifths is a screen for adverse impact (29 CFR 1607.4D), not a "
    "legal finding, and a higher one is no proof of fairness."
)


def heading(name: str) -> str:
    """A rate's or criterion's name, to head a row or column."""
    return name.replace("_", " ").capitalize()


def define(names: Iterable[str]) -> str:
    return " ".join(f"The {RATES[name].words} is {MEANINGS[name]}." for name in names)


def compares(criterion: str) -> str:
    return " or ".join(rate.words for rate in CRITERIA[criterion].rates)


def rate_cell(estimate: Estimate) -> Cell:
    if estimate.value is None:
        return Cell("undefined")
    return Cell(words.percent(estimate.value), interval(estimate))


def gap_cell(gap: Estimate | None) -> Cell:
    if gap is None or gap.value is None:
        return Cell("undefined")
    return Cell(words.points(gap.value), interval(gap))


def interval(estimate: Estimate) -> str:
    return f"{words.points(estimate.low)} to {words.points(estimate.high)}"


def ratio_cell(ratio: float | None, below: bool | None) -> Cell:
    return Cell(words.ratio(ratio, below=below), "below 4/5" if below else "", bool(below))


def rate_columns(names: Iterable[str], rates_of: Callable[[Item], Rates | None]) -> Columns[Item]:
    def column(name: str) -> Callable[[Item], Cell]:
        return lambda item: rate_cell(pick(rates_of(item), name))

    return {heading(name): column(name) for name in names}


def pick(rates: Rates | None, name: str) -> Estimate:
    return Estimate() if rates is None else getattr(rates, name)


def with_intervals(
    estimates: Sequence[Estimate], name: str = "", look: Look | None = None
) -> Series:
    low, high = [each.low for each in estimates], [each.high for each in estimates]
    return Series([each.value for each in estimates], name, look or canvas.look(0), low, high)


def in_points(series: Series) -> Series:
    """Differences between shares, for an axis in percentage points."""

    def scaled(values: Values | None) -> list[float | None]:
        return [None if value is None else 100 * value for value in values or ()]

    low, high = scaled(series.low) or None, scaled(series.high) or None
    return series._replace(values=scaled(series.values), low=low, high=high)


def ratio_bars(ratios: Sequence[tuple[float | None, bool | None]]) -> list[Series]:
    """Bars for pairs of an impact ratio and whether it is below four fifths."""
    return [
        Series([None if below else ratio for ratio, below in ratios], "", canvas.MUTED, bars=True),
        Series(
            [ratio if below else None for ratio, below in ratios],
            "Below four fifths (the dashed line)",
            canvas.look(1),
            bars=True,
        ),
    ]


class Decided(Protocol):
    """A request or a monitor: whatever says how decisions are read, and which are good."""

    @property
    def prediction_column(self) -> str | None: ...
    @property
    def positive_prediction(self) -> str | list[str] | None: ...
    @property
    def score_column(self) -> str | None: ...
    @property
    def score_direction(self) -> str: ...
    @property
    def threshold(self) -> float | None: ...
    @property
    def model_fields_set(self) -> set[str]: ...
    @property
    def favorable(self) -> str: ...


def good_outcome(
    request: Decided, result: PredictionsResult | None = None, *, median: bool = False
) -> str:
    """Which prediction is the good one, and what “selected” stands for in this data.

    The `result` says which where a stored rule may have settled it.
    """
    score, lower = words.quoted(request.score_column or ""), request.score_direction == "lower"
    if isinstance(request, OutputOrRule) and request.rule_id:
        selected = f"where the stored rule {request.rule_id} decides 1"
        selected += "" if request.id_column else ", counting each person by their chance of that"
    elif request.prediction_column is not None:
        selected = f"where {_yes(request.prediction_column, request.positive_prediction)}"
    elif request.threshold is not None:
        bound = f"{'at most' if lower else 'at least'} {words.exact(request.threshold)}"
        selected = f"where {score} is {bound}"
    elif median:
        selected = f"where {score} is {'below' if lower else 'above'} the median"
    else:
        selected = f"for a {request.score_direction} {score}"
    text = f"A person is predicted yes, or “selected”, {selected}. "
    if (result or request).favorable == "no":
        return f"{text}That is taken to be bad for them, so the good outcome is a prediction of no."
    text += "That is taken to be the good outcome for them."
    if "favorable" not in request.model_fields_set:
        text += " If a yes is a harm, ask again with favorable set to no."
    return text


def coding(request: RowsRequest, result: PredictionsResult) -> list[str]:
    """What else a reader must know about how the rows were read, and which were left out."""
    sentences = []
    listed = isinstance(request, Output) and isinstance(request.positive_prediction, list)
    if listed and result.negative_predictions:
        read_as_no = words.listing(map(words.quoted, result.negative_predictions))
        sentences.append(f"The predictions that were read as no are {read_as_no}.")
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
    sentences = []
    if result.unlabelled_rows:
        sentences.append(
            f"The outcome is not known for {words.counted(result.unlabelled_rows, 'row')}. Such "
            "rows count only in the figures that need no outcome."
        )
    if result.unknown_rows:
        rows = words.counted(result.unknown_rows, "row")
        sentences.append(f"The comparisons leave out {rows} whose group is not known.")
    if result.dropped_rows:
        rows = words.counted(result.dropped_rows, "row")
        sentences.append(f"This leaves out {rows} with a missing value.")
    return [" ".join(sentences)] if sentences else []


def _yes(column: str, value: str | list[str] | None) -> str:
    if value is None:
        return f"{words.quoted(column)} is yes or 1"
    values = [value] if isinstance(value, str) else value
    listed = words.listing(map(words.quoted, values))
    return f"{words.quoted(column)} is {'one of ' if len(values) > 1 else ''}{listed}"


FALSE_POSITIVES = Scale("False positive rate", "share")


TRUE_POSITIVES = Scale("True positive rate", "share")


CHANCE = Mark("line", [0, 1], [0, 1], look=canvas.Look("#b8bfc5", dashes=":"))
