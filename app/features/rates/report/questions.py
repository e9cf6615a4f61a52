"""What reports say of controls, periods and limits."""

from collections.abc import Sequence
from typing import NamedTuple

from app.features.rates.report import estimates, rates
from app.features.rates.schemas import (
    AdjustedDifference,
    Controls,
    LimitCheck,
    Trend,
    Verdict,
)
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.plots import Mark, Plot, Scale, plot_chart
from app.reports.parts import Cell, Chart, Table, tabulate

MOST_LINES = 6
BIASED_CONTROL = (
    "A control that itself carries bias, as a past rating can, hides that bias. What remains after "
    "the controls may still come from something that they leave out."
)


class Line(NamedTuple):
    """One group's rate in each period. It is None where the group has nobody."""

    name: str
    rates: Sequence[Estimate | None]


def among_alike(
    request: Controls, who: str, adjusted: AdjustedDifference, show: estimates.Show, unit: str = ""
) -> str:
    """`who` ends the sentence's subject, as in 'that of A less that of B'."""
    alike = (
        f"Among people who are alike in {words.listing(map(words.quoted, request.control_columns))}"
    )
    difference = adjusted.difference
    if difference.value is None:
        return f"{alike}, there is nobody to compare for {who}."
    chance = "more than chance explains" if estimates.excludes_zero(difference) else "within chance"
    return (
        f"{alike}, the difference for {who} is {show(difference.value)}{unit} "
        f"({estimates.span(difference, show)}), which is {chance}."
    )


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
        f"{span}, {who} {'gained' if change > 0 else 'lost'} ground against {against} in the good "
        f"outcome, by {words.number(abs(100 * change), 2)} points a {every}. That is more than "
        "chance explains."
        for who, change in changes
    ]


def verdict_finding(verdict: Verdict) -> str:
    if verdict.status == "pass":
        return "The verdict is pass: every limit is met, even allowing for chance."
    failed = [each for each in verdict.checks if each.status == "fail"]
    if failed:
        return f"The verdict is fail: {_figure(failed[0])}, by more than chance explains."
    unsettled = next(each for each in verdict.checks if each.status == "inconclusive")
    text = f"The verdict is inconclusive, which is not a pass: {_figure(unsettled)}."
    if verdict.rows_needed is None:
        return f"{text} More rows at these rates would not settle it."
    return f"{text} About {verdict.rows_needed:,} people in all would settle it."


def _figure(check: LimitCheck) -> str:
    is_ratio = check.limit == "min_impact_ratio"
    what = "the lowest impact ratio" if is_ratio else f"the {check.limit.replace('_', ' ')} gap"
    if check.value is None:
        return f"{what} is undefined"
    show, unit = (estimates.ratio, "") if is_ratio else (words.points, " points")
    limit = words.exact(check.bound) if is_ratio else words.number(100 * check.bound, 6)
    who = " against ".join(map(words.group_phrase, check.groups))
    return (
        f"{what} is {show(check.value)}{unit} ({estimates.span(check, show)}) for {who}, against a "
        f"limit of {limit}"
    )


def limit_in_words(name: str, bound: float) -> str:
    if name == "min_impact_ratio":
        return f"at least {words.exact(bound)}"
    return f"at most {words.number(100 * bound, 6)} points"


def verdict_table(verdict: Verdict, confidence: float) -> Table:
    def figure(check: LimitCheck) -> Cell:
        return estimates.cell(
            check, estimates.ratio if check.limit == "min_impact_ratio" else words.points
        )

    return tabulate(
        "Limits",
        verdict.checks,
        {
            "Figure": lambda check: Cell(rates.heading(check.limit), check.reason or ""),
            "Limit": lambda check: limit_in_words(check.limit, check.bound),
            "Found": figure,
            "Status": lambda check: Cell(check.status, flagged=check.status == "fail"),
            "People needed": lambda check: words.count(check.rows_needed),
        },
        f"The intervals hold together at {words.level(confidence)} confidence, so they are wider "
        "than those elsewhere in this report.",
    )


def trend_chart(
    heading: str, every: str, first: str, elapsed: Sequence[int], lines: Sequence[Line], remark: str
) -> Chart:
    few, marks = len(elapsed) <= 30, []
    for k, (line, label) in enumerate(
        zip(lines, words.labels([e.name for e in lines]), strict=True)
    ):
        series = rates.with_intervals([rate or Estimate() for rate in line.rates])
        low, high = (series.low, series.high) if few else (None, None)
        marks.append(
            Mark(
                "path" if few else "line", elapsed, series.values, label, canvas.look(k), low, high
            )
        )
    plot = Plot(
        marks, Scale(f"{every.capitalize()}s since {first}", "whole"), Scale(heading, "percent")
    )
    caption = f"Each group's rate in each {every}.{' Vertical lines are intervals.' * few}{remark}"
    return Chart("The trend", caption, plot_chart(plot))
