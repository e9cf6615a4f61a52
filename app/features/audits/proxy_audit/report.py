"""The report of an audit whose groups are known only as probabilities."""

from app.features.audits.proxy_audit.finding import among_alike, leading_pair
from app.features.audits.proxy_audit.schemas import ProxyAuditRequest, ProxyAuditResult, ProxyGroup
from app.features.audits.shared import alike_report
from app.features.rates.report import estimates, questions, rates, sentences
from app.features.rates.report.terms import ERRORS, Terms, terms_of
from app.reports import words
from app.reports.charts import MUTED, Panel, Series, row_chart
from app.reports.parts import Chart, Columns, KeyFigure, Report, Table, tabulate


def describe(request: ProxyAuditRequest, result: ProxyAuditResult) -> Report:
    terms = terms_of(request, result.favorable)
    report = Report(
        title="Audit with estimated groups",
        leading_tables=2 if result.verdict else 1,
        figures=[
            KeyFigure(
                words.quoted(each.name),
                words.percent(each.selection_rate.value),
                f"{terms.yes}, by estimate",
            )
            for each in leading_pair(result)
        ],
        charts=_charts(request, result, terms),
        tables=_tables(result, terms),
        method=[
            "Each group's rate is its coefficient in least squares of the decisions on the "
            "probabilities, without an intercept. An error rate is the ratio of two such "
            "coefficients. Intervals use HC3 standard errors, with Fieller's method for a ratio, "
            "and are never narrower than they would be if the groups were known.",
            sentences.FOUR_FIFTHS,
        ],
    )
    if alike := among_alike(request, result):
        first, *rest = alike_report.tables(alike)
        report.tables.insert(report.leading_tables - 1, first)
        report.tables += rest
        report.charts = alike_report.charts(alike) + report.charts
        report.method += alike_report.method(alike)
        report.figures = alike.figures()
    if result.verdict:
        report.figures = questions.verdict_figures(result.verdict)
    people = words.count(round(sum(each.expected_size for each in result.groups), 6))
    groups = f"in {words.counted(len(result.groups), 'group')}, known only as probabilities"
    report.figures.append(KeyFigure("People", people, groups))
    return report


def _charts(request: ProxyAuditRequest, result: ProxyAuditResult, terms: Terms) -> list[Chart]:
    groups = result.groups
    selection = [
        rates.with_intervals([each.selection_rate for each in groups], "Estimated"),
        Series(
            [each.weighted_selection_rate for each in groups],
            "With the probabilities as weights",
            MUTED,
        ),
    ]
    ratios = [rates.with_intervals([each.impact_ratio for each in groups])]
    panels = [
        Panel(f"Share who {terms.yes}", selection, percent=True),
        Panel("Impact ratio", ratios, line=0.8),
    ]
    caption = (
        f"Lines are {words.level(result.confidence)} intervals. The dashed line is four fifths."
    )
    charts = [Chart("By group", caption, row_chart([each.name for each in groups], panels))]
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
                f"Share who {terms.yes}", request.period.every, first, elapsed, lines, remark
            )
        )
    return charts


def _tables(result: ProxyAuditResult, terms: Terms) -> list[Table]:
    caption = (
        f"{rates.define(['selection_rate'], terms)} With {words.level(result.confidence)} "
        f"intervals. Impact ratios compare the share who {terms.good} with that of "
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
    tables = [questions.verdict_table(result.verdict, result.confidence)] if result.verdict else []
    tables.append(tabulate("Selection by group", result.groups, columns, caption))
    if result.negative_labels is not None:
        errors: Columns[ProxyGroup] = rates.rate_columns(ERRORS, lambda each: each.rates)
        caption = rates.define(ERRORS, terms)
        tables.append(tabulate("Error rates by group", result.groups, name | errors, caption))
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
        excerpt=True,
    )
    return tables + [by_period] * bool(rows)
