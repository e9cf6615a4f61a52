"""The report of an audit of an amount."""

from app.features.audits.shared import alike_report
from app.features.audits.value_audit.finding import (
    among_alike,
    is_sure,
    reference_of,
    unit_of,
    widest,
)
from app.features.audits.value_audit.schemas import (
    GroupValues,
    MeanComparison,
    ValueAuditRequest,
    ValueAuditResult,
)
from app.features.rates.report import estimates, rates
from app.features.rates.report.questions import verdict_figures, verdict_table
from app.reports import words
from app.reports.charts import Panel, row_chart
from app.reports.parts import Chart, Columns, KeyFigure, Report, Table, largest, tabulate

_MOST_PEOPLE = 20
_WELCH = (
    "A difference between means has Welch's interval, which does not assume that the groups vary "
    "alike. The standardized difference divides it by the pooled standard deviation of the two "
    "groups. A few very large amounts can move a mean, so compare the medians too."
)
_BY_PROXY = (
    "Each group's mean is its coefficient in least squares of the amounts on the probabilities, "
    "with HC3 standard errors. Its median is estimated in the same way."
)
_LOGS = "Percentages compare geometric means, since the differences are those of logarithms."
_REMEDY = (
    "The remedy first adjusts those who are furthest from what is expected for them, all to the "
    "same shortfall, until their group's gap is closed. It leaves a gap that may be chance. It "
    "closes a gap on average, and does not show that any one person's amount is fair."
)


def describe(request: ValueAuditRequest, result: ValueAuditResult) -> Report:
    report = Report(
        title="Audit of an amount",
        figures=_means(request, result),
        charts=_charts(request, result),
        tables=_tables(request, result),
        method=[_BY_PROXY if request.group_probabilities else _WELCH],
    )
    report.method += [_LOGS] * (request.scale == "log")
    if alike := among_alike(request, result):
        first, *rest = alike_report.tables(alike)
        report.tables = [first, *report.tables, *_adjustments(result), *rest]
        report.charts = alike_report.charts(alike) + report.charts
        report.method += alike_report.method(alike)
        report.figures = alike.figures()
    if result.verdict:
        report.tables.insert(0, verdict_table(result.verdict, result.confidence))
        report.leading_tables += 1
        report.figures = verdict_figures(result.verdict)
    if result.outliers:
        report.figures = [KeyFigure("Amounts to check", words.count(result.outliers.count))]
    report.figures.append(_people(request, result))
    if remedy := result.remedy:
        people = words.counted(remedy.adjusted_people, "person", "people")
        report.figures.append(KeyFigure("Remedy", words.number(remedy.total), f"for {people}"))
        report.method.append(_REMEDY)
    return report


def _means(request: ValueAuditRequest, result: ValueAuditResult) -> list[KeyFigure]:
    return [
        KeyFigure(
            f"Mean for {words.group_phrase(each.group)}",
            words.number(each.mean.value),
            f"median {words.number(each.median)}",
        )
        for each in filter(None, (widest(request, result), reference_of(result)))
    ]


def _people(request: ValueAuditRequest, result: ValueAuditResult) -> KeyFigure:
    by = f"by {words.columns(result.reference_group)}"
    return KeyFigure(
        "People",
        words.count(round(sum(each.size for each in result.groups), 6)),
        f"in {words.counted(len(result.groups), 'group')}, "
        + ("known only as probabilities" if request.group_probabilities else by),
    )


def _adjustments(result: ValueAuditResult) -> list[Table]:
    people = result.people.frame
    # A dossier's copy of the result lists nobody.
    if people.is_empty() or not (result.remedy and result.remedy.adjusted_people):
        return []
    people = people.filter(people["adjustment"] != 0)
    rows = people.sort(people["adjustment"].abs(), "id", descending=[True, False]).head(
        _MOST_PEOPLE
    )
    table = tabulate(
        "The largest adjustments",
        rows.to_dicts(),
        {
            "Person": lambda row: words.person(row["id"], row["carried"]),
            "Amount": lambda row: words.number(row["value"]),
            "Expected": lambda row: words.number(row["expected"]),
            "Adjustment": lambda row: words.number(row["adjustment"]),
        },
        f"The workbook has all {len(people):,}.",
        excerpt=True,
    )
    return [table]


def _charts(request: ValueAuditRequest, result: ValueAuditResult) -> list[Chart]:
    groups, remark = largest(result.groups, lambda each: each.size)
    names = [words.group_text(each.group) for each in groups]
    panels = [
        Panel(
            f"Mean of {words.quoted(request.value_column)}",
            [rates.with_intervals([each.mean for each in groups])],
        )
    ]
    if request.label_column is not None:
        for title, name in (("Bias", "bias"), ("Mean absolute error", "error")):
            panels.append(Panel(title, [rates.with_intervals([getattr(e, name) for e in groups])]))
    lines = f"Lines are {words.level(result.confidence)} intervals.{remark}"
    return [Chart("By group", lines, row_chart(names, panels))]


def _tables(request: ValueAuditRequest, result: ValueAuditResult) -> list[Table]:
    intervals = f"With {words.level(result.confidence)} intervals."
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
        "Difference": lambda row: estimates.cell(row[1].difference, unit_of(request).signed),
        "Standardized": lambda row: estimates.cell(
            row[1].standardized_difference, lambda d: words.number(d, 2)
        ),
        "p-value": lambda row: estimates.p_value(row[1].p_value),
        "Beyond chance": lambda row: "yes" if is_sure(row[0], request) else "not shown",
    }
    allowing = f"{intervals} “Beyond chance” allows for having compared several groups."
    tables = [
        tabulate(
            f"{words.quoted(request.value_column)} by group", result.groups, columns, intervals
        ),
        tabulate(f"Against {words.group_phrase(result.reference_group)}", rows, versus, allowing),
    ]
    return [table for table in tables if table.rows]
