"""Rates, gaps and impact ratios, as every classifier report shows them."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from app.core.classifier.criteria import CRITERIA
from app.core.classifier.rates import RATES
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.canvas import Look
from app.reports.charts.rows import Series
from app.reports.parts import Cell, Columns
from app.schemas.classifier.common import ClassifierRequest, Estimate, PredictionsRequest, Rates

Item = TypeVar("Item")

MEANINGS = {
    "selection_rate": "the share of people who are selected",
    "true_positive_rate": "the share selected among those whose outcome was yes",
    "false_positive_rate": "the share selected among those whose outcome was no",
    "precision": "the share of the selected whose outcome was yes",
    "false_omission_rate": "the share of those not selected whose outcome was yes",
}
SELECTED = (
    "“Selected” means predicted yes. Whether that is a benefit or a harm depends on what is "
    "predicted."
)
FOUR_FIFTHS = (
    "An impact ratio below four fifths is a screen for adverse impact (29 CFR 1607.4D), not a "
    "legal finding, and a higher one is no proof of fairness. Impact ratios have no intervals."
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


def terms(request: PredictionsRequest) -> list[str]:
    """What “selected” and “outcome” stand for in this data."""
    meanings = []
    if request.prediction_column is not None:
        yes = _yes(request.prediction_column, request.positive_prediction)
        meanings.append(f"a person counts as selected where {yes}")
    elif request.threshold is not None:
        score = words.quoted(request.score_column or "")
        least = words.exact(request.threshold)
        meanings.append(f"a person counts as selected where {score} is at least {least}")
    if isinstance(request, ClassifierRequest) and request.label_column is not None:
        yes = _yes(request.label_column, request.positive_label)
        meanings.append(f"the outcome counts as yes where {yes}")
    return [f"Here, {', and '.join(meanings)}."] if meanings else []


def _yes(column: str, value: str | None) -> str:
    return f"{words.quoted(column)} is {'yes or 1' if value is None else words.quoted(value)}"


def dropped(rows: int) -> list[str]:
    if not rows:
        return []
    return [f"This leaves out {words.counted(rows, 'row')} with a missing value."]
