"""Rates, gaps and impact ratios, as every classifier report shows them."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from app.core.stats.criteria import CRITERIA
from app.core.stats.rates import RATES
from app.features.rates.report.terms import Terms
from app.inputs.schemas import (
    Estimate,
    Rates,
)
from app.reports import words
from app.reports.charts import MUTED, Look, Mark, Scale, Series, Values, nth_look
from app.reports.parts import Cell, Columns

Item = TypeVar("Item")

_HEADINGS = {"min_impact_ratio": "Lowest impact ratio", "max_difference": "Largest difference"}


def heading(name: str) -> str:
    """A rate's, criterion's or limit's name, to head a row or column."""
    return _HEADINGS.get(name) or name.replace("_", " ").capitalize()


def define(names: Iterable[str], terms: Terms) -> str:
    return " ".join(f"The {RATES[n].words} is the share {terms.meaning(n)}." for n in names)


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
    return Series([each.value for each in estimates], name, look or nth_look(0), low, high)


def in_points(series: Series) -> Series:
    """Differences between shares, for an axis in percentage points."""

    def scaled(values: Values | None) -> list[float | None]:
        return [None if value is None else 100 * value for value in values or ()]

    low, high = scaled(series.low) or None, scaled(series.high) or None
    return series._replace(values=scaled(series.values), low=low, high=high)


def ratio_bars(ratios: Sequence[tuple[float | None, bool | None]]) -> list[Series]:
    """Bars for pairs of an impact ratio and whether it is below four fifths."""
    return [
        Series([None if below else ratio for ratio, below in ratios], "", MUTED, bars=True),
        Series(
            [ratio if below else None for ratio, below in ratios],
            "Below four fifths (the dashed line)",
            nth_look(1),
            bars=True,
        ),
    ]


FALSE_POSITIVES = Scale("False positive rate", "share")


TRUE_POSITIVES = Scale("True positive rate", "share")


CHANCE = Mark("line", [0, 1], [0, 1], look=Look("#b8bfc5", dashes=":"))
