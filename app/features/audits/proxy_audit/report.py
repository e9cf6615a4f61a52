"""The report of an audit whose groups are known only as probabilities."""

from itertools import compress

import numpy as np

from app.core.stats.disparities import SMALL_GROUP, large_enough
from app.features.audits.proxy_audit.schemas import ProxyAuditRequest, ProxyAuditResult, ProxyGroup
from app.features.rates.report import estimates, questions, rates
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.rows import Panel, Series, row_chart
from app.reports.parts import Chart, Columns, KeyFigure, Report, Table, tabulate


def describe(request: ProxyAuditRequest, result: ProxyAuditResult) -> Report:
    reference = next(each for each in result.groups if each.name == result.reference_group)
    large = compress(
        result.groups, large_enough(np.array([e.effective_size for e in result.groups]))
    )
    others = [
        each for each in large if each is not reference and each.impact_ratio.value is not None
    ]
    lead = min(others, key=lambda each: each.impact_ratio.high or np.inf, default=None)
    finding, details = _finding(request, result, lead, reference)
    if request.period and result.periods:
        details += questions.trend_findings(
            [(f"the group {words.quoted(each.name)}", each.trend) for each in result.groups],
            f"the group {words.quoted(reference.name)}",
            [period.period for period in result.periods],
            request.period.every,
            result.confidence,
        )
    if result.verdict:
        finding, details = questions.verdict_finding(result.verdict), [finding, *details]
    many = lead is not None and min(lead.effective_size, reference.effective_size) >= SMALL_GROUP
    return Report(
        title="Audit with estimated groups",
        finding=finding,
        good_outcome=rates.good_outcome(request, result),
        leading_tables=2 if result.verdict else 1,
        minor_warnings=("small_group",) if many else (),
        details=[result.assumption, *details, *rates.coding(request, result)],
        figures=[
            KeyFigure("People", words.count(round(sum(e.expected_size for e in result.groups), 6))),
            KeyFigure("Groups", words.count(len(result.groups)), "known only as probabilities"),
        ],
        charts=_charts(request, result),
        tables=_tables(request, result),
        method=[
            "Each group's rate is its coefficient in least squares of the decisions on the "
            "probabilities, without an intercept. An error rate is the ratio of two such "
            "coefficients. Intervals use HC3 standard errors, with Fieller's method for a ratio, "
            "and are never narrower than they would be if the groups were known.",
            rates.FOUR_FIFTHS,
        ],
    )


def _finding(
    request: ProxyAuditRequest,
    result: ProxyAuditResult,
    lead: ProxyGroup | None,
    reference: ProxyGroup,
) -> tuple[str, list[str]]:
    if lead is None:
        return "The probabilities tell too little to compare any two groups.", []
    own, theirs = words.quoted(lead.name), words.quoted(reference.name)
    sure = lead.p_value_all_pairs is not None and lead.p_value_all_pairs <= 1 - result.confidence
    finding = (
        f"People in the group {own} are estimated to get the favorable prediction "
        f"{estimates.ratio(lead.impact_ratio.value)} times as often as people in the group "
        f"{theirs} ({estimates.span(lead.impact_ratio, estimates.ratio)}). That is "
        f"{'more than' if sure else 'within what'} chance explains."
    )
    details = []
    if lead.adjusted:
        finding += (
            f" {questions.among_alike(request, own, lead.adjusted, estimates.points, ' points')}"
        )
        details.append(questions.BIASED_CONTROL)
    shares = [each.weighted_selection_rate or 0 for each in (lead, reference)]
    first, second = shares if result.favorable == "yes" else [1 - share for share in shares]
    if second > 0:
        details.append(
            f"Using the probabilities as weights would give {estimates.ratio(first / second)}. "
            "That mixes each group with the others, and so understates the disparity."
        )
    return finding, details


def _charts(request: ProxyAuditRequest, result: ProxyAuditResult) -> list[Chart]:
    groups = result.groups
    selection = [
        rates.with_intervals([each.selection_rate for each in groups], "Estimated"),
        Series([each.weighted_selection_rate for each in groups], "Weighted", canvas.MUTED),
    ]
    ratios = [rates.with_intervals([each.impact_ratio for each in groups])]
    panels = [
        Panel("Selection rate", selection, percent=True),
        Panel("Impact ratio", ratios, line=0.8),
    ]
    caption = (
        f"Lines are {words.level(result.confidence)} intervals. The dashed line is four fifths."
    )
    charts = [Chart("Who is selected", caption, row_chart([each.name for each in groups], panels))]
    if request.period and (periods := result.periods):
        shown = sorted(range(len(groups)), key=lambda g: -groups[g].expected_size)[
            : questions.MOST_LINES
        ]
        lines = [
            questions.Line(groups[g].name, [p.groups[g].selection_rate for p in periods])
            for g in shown
        ]
        remark = " Only the largest groups are drawn." * (len(shown) < len(groups))
        elapsed, first = [period.elapsed for period in periods], periods[0].period
        charts.append(
            questions.trend_chart(
                "Selection rate", request.period.every, first, elapsed, lines, remark
            )
        )
    return charts


def _tables(request: ProxyAuditRequest, result: ProxyAuditResult) -> list[Table]:
    caption = (
        f"Beneath each figure is its {words.level(result.confidence)} interval. Impact ratios "
        "compare the share with the good outcome with that of "
        f"{words.quoted(result.reference_group)}."
    )
    name: Columns[ProxyGroup] = {"Group": lambda each: words.name(each.name)}
    columns: Columns[ProxyGroup] = name | {
        "Expected people": lambda each: words.count(round(each.expected_size, 1)),
        "Selection rate": lambda each: estimates.cell(each.selection_rate, words.percent),
        "Weighted": lambda each: words.percent(each.weighted_selection_rate),
        "Impact ratio": lambda each: estimates.cell(each.impact_ratio, estimates.ratio),
        "p-value": lambda each: estimates.p_value(each.p_value),
    }
    if request.control_columns:
        columns["Among people alike, in points"] = lambda each: estimates.cell(
            each.adjusted.difference if each.adjusted else None, estimates.points
        )
    tables = [questions.verdict_table(result.verdict, result.confidence)] if result.verdict else []
    tables.append(tabulate("Selection by group", result.groups, columns, caption))
    if result.negative_labels is not None:
        errors: Columns[ProxyGroup] = rates.rate_columns(
            list(rates.MEANINGS)[1:], lambda each: each.rates
        )
        tables.append(tabulate("Error rates by group", result.groups, name | errors))
    rows = [(period.period, each) for period in result.periods or () for each in period.groups]
    by_period = tabulate(
        "By period",
        rows,
        {
            "Period": lambda row: row[0],
            "Group": lambda row: words.name(row[1].name),
            "Selection rate": lambda row: estimates.cell(row[1].selection_rate, words.percent),
            "Impact ratio": lambda row: estimates.cell(row[1].impact_ratio, estimates.ratio),
        },
        text_columns=2,
    )
    return tables + [by_period] * bool(rows)
