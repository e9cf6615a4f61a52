"""What reports say of controls, periods and limits."""

from collections.abc import Sequence
from typing import NamedTuple

from app.core.stats.criteria import CRITERIA
from app.features.rates.report import estimates, rates, sentences
from app.features.rates.schemas import (
    LimitCheck,
    Verdict,
)
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts import Mark, Plot, Scale, nth_look, plot_chart
from app.reports.parts import Cell, Chart, KeyFigure, Table, tabulate

MOST_LINES = 6


class Line(NamedTuple):
    """One group's rate in each period. It is None where the group has nobody."""

    name: str
    rates: Sequence[Estimate | None]


def limit_in_words(name: str, bound: float) -> str:
    if name == "min_impact_ratio":
        return f"at least {words.exact(bound)}"
    return f"at most {words.number(100 * bound, 6)} points"


def _limit(check: LimitCheck, verdict: Verdict) -> str:
    if check.limit == "max_difference":
        return f"at most {sentences.amount_limit(check.bound, verdict)}"
    return limit_in_words(check.limit, check.bound)


def _found(check: LimitCheck, verdict: Verdict) -> Cell:
    if check.limit == "max_difference":
        return estimates.cell(check, lambda each: sentences.amount(each, verdict))
    show = estimates.ratio if check.limit == "min_impact_ratio" else words.points
    return estimates.cell(check, show)


def verdict_figures(verdict: Verdict) -> list[KeyFigure]:
    """The figure of each limit, with the decisive ones first."""

    def figure(check: LimitCheck) -> KeyFigure:
        found, label = _found(check, verdict), rates.heading(check.limit)
        label += " gap, in points" * (check.limit in CRITERIA)
        label += " among people alike" * check.adjusted
        note = f"{found.note}; {_limit(check, verdict)} allowed".removeprefix("; ")
        return KeyFigure(f"{label} ({check.status})", found.text, note)

    return [figure(check) for check in sorted(verdict.checks, key=sentences.gravity)[:3]]


def verdict_table(verdict: Verdict, confidence: float) -> Table:
    def note(check: LimitCheck) -> str:
        where = check.stratum and f"Where {estimates.conditions(check.stratum)}"
        return where or "Among people who are alike" * check.adjusted or check.reason or ""

    return tabulate(
        "Limits among people who are alike" if verdict.adjusted else "Limits",
        verdict.checks,
        {
            "Figure": lambda check: Cell(rates.heading(check.limit), note(check)),
            "Limit": lambda check: _limit(check, verdict),
            "Found": lambda check: _found(check, verdict),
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
            Mark("path" if few else "line", elapsed, series.values, label, nth_look(k), low, high)
        )
    plot = Plot(
        marks, Scale(f"{every.capitalize()}s since {first}", "whole"), Scale("", "percent"), heading
    )
    caption = f"{'Vertical lines are intervals.' * few}{remark}".strip()
    return Chart(f"The trend, by {every}", caption, plot_chart(plot))
