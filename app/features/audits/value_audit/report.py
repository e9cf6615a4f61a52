"""The report of an audit of an amount."""

from itertools import compress

import numpy as np

from app.core.stats.disparities import SMALL_GROUP, large_enough
from app.features.audits.value_audit.schemas import (
    GroupValues,
    MeanComparison,
    ValueAuditRequest,
    ValueAuditResult,
)
from app.features.rates.report import estimates, questions, rates
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts.rows import Panel, row_chart
from app.reports.parts import Chart, Columns, KeyFigure, Report, Table, largest, tabulate


def describe(request: ValueAuditRequest, result: ValueAuditResult) -> Report:
    amount = words.quoted(request.value_column)
    reference = next(each for each in result.groups if each.versus_reference is None)
    lead = _leading(request, result, reference)
    finding, details = _finding(request, result, lead, reference)
    many = lead is not None and min(lead.size, reference.size) >= SMALL_GROUP
    return Report(
        title="Audit of an amount",
        finding=finding,
        good_outcome=f"A {request.favorable} {amount} is taken to be the good outcome.",
        minor_warnings=("small_group",) if many else (),
        details=details + _bias(request, result) + rates.left_out(result),
        figures=[
            KeyFigure("People", words.count(sum(each.size for each in result.groups))),
            KeyFigure(
                "Groups", words.count(len(result.groups)), f"by {words.columns(reference.group)}"
            ),
        ],
        charts=_charts(request, result),
        tables=_tables(request, result),
        method=[
            "A difference between means has Welch's interval, which does not assume that the "
            "groups vary alike. The standardized difference divides it by the pooled standard "
            "deviation of the two groups. A few very large amounts can move a mean, so compare "
            "the medians too.",
            *[
                "The adjusted difference is the group's coefficient in least squares on the "
                "controls, with HC3 standard errors. It takes each numeric control to act in a "
                f"straight line. {questions.BIASED_CONTROL}"
            ]
            * bool(request.control_columns),
        ],
    )


def _is_sure(each: GroupValues, request: ValueAuditRequest) -> bool:
    versus, picked = each.versus_reference, request.reference_group is None
    p = versus and (versus.p_value_all_pairs if picked else versus.p_value_adjusted)
    return isinstance(p, float) and p <= 1 - request.confidence


def _leading(
    request: ValueAuditRequest, result: ValueAuditResult, reference: GroupValues
) -> GroupValues | None:
    """The large group whose difference is surely the largest, or else the largest group."""
    large = list(compress(result.groups, large_enough(np.array([e.size for e in result.groups]))))
    if reference not in large and request.reference_group is None:
        return None

    def at_least(each: GroupValues) -> tuple[float, float]:
        difference = each.versus_reference.difference if each.versus_reference else Estimate()
        sure = min(abs(difference.low or 0), abs(difference.high or 0))
        return sure * _is_sure(each, request), each.size

    return max((each for each in large if each is not reference), key=at_least, default=None)


def _finding(
    request: ValueAuditRequest,
    result: ValueAuditResult,
    lead: GroupValues | None,
    reference: GroupValues,
) -> tuple[str, list[str]]:
    amount, theirs = words.quoted(request.value_column), words.group_phrase(reference.group)
    if len(result.groups) == 1:
        return "There is only one group, so there is nothing to compare.", []
    if lead is None or lead.versus_reference is None:
        large = list(
            compress(result.groups, large_enough(np.array([e.size for e in result.groups])))
        )
        ends = sorted(large, key=lambda each: each.mean.value or 0)
        means = (f"{words.number(e.mean.value)} for {words.group_phrase(e.group)}" for e in ends)
        return (
            f"Among the groups that are large enough to compare, the mean {amount} is "
            f"{words.listing(means)}.",
            [
                f"The tables compare with {theirs}. To compare large groups, name one as "
                "reference_group."
            ],
        )
    difference, own = lead.versus_reference.difference, words.group_phrase(lead.group)
    size, side = (
        words.number(abs(difference.value or 0)),
        "higher" if (difference.value or 0) > 0 else "lower",
    )
    chance = (
        "more than chance explains" if _is_sure(lead, request) else "within what chance explains"
    )
    finding = (
        f"The mean {amount} is {words.number(lead.mean.value)} for {own}, against "
        f"{words.number(reference.mean.value)} for {theirs}. That is {size} {side}, which is "
        f"{chance}."
    )
    details = [
        f"The {words.level(result.confidence)} interval for the difference is "
        f"{estimates.span(difference, words.number)}. The medians are {words.number(lead.median)} "
        f"and {words.number(reference.median)}. An audit does not show why groups differ."
    ]
    if lead.adjusted:
        finding += f" {questions.among_alike(request, own, lead.adjusted, words.number)}"
        details.append(questions.BIASED_CONTROL)
    return finding, details


def _bias(request: ValueAuditRequest, result: ValueAuditResult) -> list[str]:
    sizes = np.array([each.size for each in result.groups])
    known = [
        e
        for e in compress(result.groups, large_enough(sizes))
        if e.bias and e.bias.value is not None
    ]
    if not known:
        return []
    ordered = sorted(known, key=lambda each: (each.bias or Estimate()).value or 0)
    ends = (
        f"{estimates.cell(e.bias, words.number).text} for {words.group_phrase(e.group)} "
        f"({estimates.cell(e.bias, words.number).note})"
        for e in ordered[:: max(len(ordered) - 1, 1)]
    )
    truth = words.quoted(request.label_column or "")
    return [f"On average, the amount less the true {truth} is {words.listing(ends)}."]


def _charts(request: ValueAuditRequest, result: ValueAuditResult) -> list[Chart]:
    groups, remark = largest(result.groups, lambda each: each.size)
    names = [words.group_text(each.group) for each in groups]
    panels = [Panel("Mean", [rates.with_intervals([each.mean for each in groups])])]
    if request.label_column is not None:
        for title, name in (("Bias", "bias"), ("Mean absolute error", "error")):
            panels.append(Panel(title, [rates.with_intervals([getattr(e, name) for e in groups])]))
    lines = f"Lines are {words.level(result.confidence)} intervals.{remark}"
    charts = [Chart("The amount by group", lines, row_chart(names, panels))]
    if others := [(e, e.versus_reference) for e in groups if e.versus_reference]:
        series = {"Raw": [versus.difference for _, versus in others]}
        if request.control_columns:
            series["Among people alike"] = [e.adjusted.difference for e, _ in others if e.adjusted]
        caption = (
            f"Each group's mean less that of {words.group_phrase(result.reference_group)}. {lines}"
        )
        names = [words.group_text(each.group) for each, _ in others]
        charts.append(
            estimates.difference_chart(
                "Against the reference", caption, names, {**series}, "the amount's units"
            )
        )
    return charts


def _tables(request: ValueAuditRequest, result: ValueAuditResult) -> list[Table]:
    intervals = f"Beneath each figure is its {words.level(result.confidence)} interval."
    columns: Columns[GroupValues] = {
        words.group_header(result.reference_group): lambda each: words.group_name(each.group),
        "People": lambda each: words.count(each.size),
        "Mean": lambda each: estimates.cell(each.mean, words.number),
        "Median": lambda each: words.number(each.median),
    }
    if request.label_column is not None:
        columns["Bias"] = lambda each: estimates.cell(each.bias, words.number)
        columns["Mean absolute error"] = lambda each: estimates.cell(each.error, words.number)
        columns["Root mean squared error"] = lambda each: words.number(each.rmse)
    rows = [(each, each.versus_reference) for each in result.groups if each.versus_reference]
    versus: Columns[tuple[GroupValues, MeanComparison]] = {
        "Group": lambda row: words.group_name(row[0].group),
        "Difference": lambda row: estimates.cell(row[1].difference, words.number),
        "Standardized": lambda row: estimates.cell(
            row[1].standardized_difference, lambda d: words.number(d, 2)
        ),
        "p-value": lambda row: estimates.p_value(row[1].p_value),
        "Beyond chance": lambda row: "yes" if _is_sure(row[0], request) else "not shown",
    }
    if request.control_columns:
        versus["Among people alike"] = lambda row: estimates.cell(
            row[0].adjusted.difference if row[0].adjusted else None, words.number
        )
        versus["Its p-value"] = lambda row: estimates.p_value(
            row[0].adjusted.p_value if row[0].adjusted else None
        )
    allowing = f"{intervals} “Beyond chance” allows for having compared several groups."
    tables = [
        tabulate("The amount by group", result.groups, columns, intervals),
        tabulate(f"Against {words.group_phrase(result.reference_group)}", rows, versus, allowing),
    ]
    return [table for table in tables if table.rows]
