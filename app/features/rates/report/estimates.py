"""Estimates and tests, as every report that compares groups shows them."""

from collections.abc import Callable, Sequence

from app.features.rates.schemas import Band, Condition
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.parts import Cell

Show = Callable[[float | None], str]


def points(share: float | None) -> str:
    """A difference between shares, which may be negative."""
    return words.points(share) if share is None or share >= 0 else _minus(words.points(-share))


def _minus(text: str) -> str:
    return ">−0.1" if text == "<0.1" else text if text == "0.0" else f"−{text}"


def ratio(value: float | None) -> str:
    return words.ratio(value, below=value is not None and value < 0.8 - words.ROUNDING)


def p_value(value: float | None) -> str:
    if value is None:
        return words.ABSENT
    return "<0.0001" if value < 1e-4 else words.at_most(value, 2)


def span(estimate: Estimate, show: Show) -> str:
    if estimate.low is None:
        return "no interval"
    return (
        f"{show(estimate.low)} to {'any amount' if estimate.high is None else show(estimate.high)}"
    )


def cell(estimate: Estimate | None, show: Show) -> Cell:
    if estimate is None:
        return Cell("reference")
    if estimate.value is None:
        return Cell("undefined")
    return Cell(show(estimate.value), span(estimate, show))


def excludes_zero(estimate: Estimate) -> bool:
    return (estimate.low or 0) > 0 or (estimate.high or 0) < 0


def condition(each: Condition) -> str:
    if isinstance(each, Band):
        low, high = words.exact(each.min), words.exact(each.max)
        return f"{words.quoted(each.column)} is {low if low == high else f'from {low} to {high}'}"
    values = ["missing" if value is None else words.quoted(value) for value in each.values]
    listed = "one of " * (len(values) > 1) + words.listing(values, len(values))
    return f"{words.quoted(each.column)} is {listed}"


def conditions(several: Sequence[Condition]) -> str:
    return " and ".join(map(condition, several))
