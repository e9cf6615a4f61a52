"""The report of an audit."""

from app.core.stats.disparities import SMALL_GROUP
from app.core.stats.rates import RATES
from app.features.audits.audit import report_scores as scores
from app.features.audits.audit.disparities import measured
from app.features.audits.audit.report_comparisons import (
    against,
    period_charts,
    period_tables,
    versus_tables,
)
from app.features.audits.audit.report_parts import add_controls
from app.features.audits.audit.schemas import AuditRequest, AuditResult, GroupAudit
from app.features.rates.report import rates, sentences
from app.features.rates.report.questions import verdict_table
from app.inputs.schemas import Gap, Gaps, Rates
from app.reports import words
from app.reports.charts.rows import Panel, row_chart
from app.reports.parts import Cell, Chart, Columns, KeyFigure, Report, Table, largest, tabulate

_DECISION_RATES = ["selection_rate", "true_positive_rate", "false_positive_rate"]
_OUTCOME_RATES = ["base_rate", "precision", "false_omission_rate"]


def describe(request: AuditRequest, result: AuditResult) -> Report:
    labelled = result.overall.counts is not None or result.threshold_summary is not None
    report = Report(
        title="Classifier audit",
        leading_tables=3 if result.verdict else 2,
        figures=_figures(result),
        method=_method(result, labelled),
    )
    if result.gaps is not None:
        report.charts += period_charts(request, result)
        report.charts += _rate_charts(result, labelled) + _gap_chart(result, result.gaps)
        if result.verdict:
            report.tables.append(verdict_table(result.verdict, result.confidence))
        report.tables += [_gap_table(result, result.gaps), *_group_tables(result, labelled)]
        report.tables += versus_tables(request, result)
        add_controls(report, request, result)
        report.tables += period_tables(result)
    if request.score_column is not None:
        report.charts += scores.charts(result, request)
        report.tables += scores.tables(result)
    return report


def _figures(result: AuditResult) -> list[KeyFigure]:
    size = result.overall.size
    kind = "effective" if result.weights_are == "sampling" else "weighted"
    weighted = "" if size == result.rows else f"{kind}, from {words.counted(result.rows, 'row')}"
    by = f"by {words.columns(result.groups[0].group)}"
    figures = [
        KeyFigure("People", words.count(size), weighted),
        KeyFigure("Groups", words.count(len(result.groups)), by),
    ]
    for label, name in (("Selected", "selection_rate"), ("Correct predictions", "accuracy")):
        if (rate := rates.pick(result.overall.rates, name)).value is not None:
            figures.append(KeyFigure(label, words.percent(rate.value), rates.interval(rate)))
    return figures


def _rate_charts(result: AuditResult, labelled: bool) -> list[Chart]:
    groups, remark = largest(result.groups, lambda each: each.size)
    names = [words.group_text(each.group) for each in groups]

    def panel(rate: str) -> Panel:
        series = rates.with_intervals([rates.pick(each.rates, rate) for each in groups])
        return Panel(rates.heading(rate), [series], percent=True)

    lines = f"Lines are {words.level(result.confidence)} intervals; an undefined rate has no dot."
    if not labelled:
        ratios = rates.ratio_bars([(each.impact_ratio, each.below_four_fifths) for each in groups])
        lines += " Impact ratios compare the share with the good outcome with that of "
        lines += f"{against(result)}."
        panels = [panel("selection_rate"), Panel("Impact ratio", ratios, line=0.8)]
        return [Chart("Who is selected", lines + remark, row_chart(names, panels))]
    return [
        Chart(
            "Who is selected",
            "Among everyone, among those whose outcome was yes, and among those whose outcome was "
            f"no. {lines}{remark}",
            row_chart(names, [panel(rate) for rate in _DECISION_RATES]),
        ),
        Chart(
            "How often the outcome was yes",
            f"Among everyone, among the selected, and among those not selected.{remark}",
            row_chart(names, [panel(rate) for rate in _OUTCOME_RATES]),
        ),
    ]


def _gap_chart(result: AuditResult, gaps: Gaps) -> list[Chart]:
    if len(known := measured(gaps)) < 2:
        return []
    series = rates.in_points(rates.with_intervals(list(known.values())))
    panel = Panel("Gap, in percentage points", [series])
    caption = (
        f"The largest difference between two groups, with its {words.level(result.confidence)} "
        "interval. Where the line reaches zero, the data does not show a difference."
    )
    images = row_chart([rates.heading(name) for name in known], [panel])
    return [Chart("The gap by each criterion", caption, images)]


def _gap_table(result: AuditResult, gaps: Gaps) -> Table:
    def between(gap: Gap) -> str | Cell:
        if not (gap.value and gap.rate and gap.highest and gap.lowest):
            return gap.reason or words.ABSENT
        ends = f"{words.group_name(gap.highest)} over {words.group_name(gap.lowest)}"
        few = [each for each in result.groups if each.size < SMALL_GROUP]
        few = [each for each in few if each.group in (gap.highest, gap.lowest)]
        sizes = (f"{words.group_name(e.group)} has only {words.count(e.size)}" for e in few)
        return Cell(ends, "; ".join([RATES[gap.rate].words, *sizes]))

    return tabulate(
        "Gaps",
        list(gaps),
        {
            "Criterion": lambda item: Cell(rates.heading(item[0]), rates.compares(item[0])),
            "Widest difference": lambda item: between(item[1]),
            "Gap": lambda item: rates.gap_cell(item[1]),
            "Beyond chance": lambda item: (
                words.ABSENT if item[1].low is None else ("yes" if item[1].low else "not shown")
            ),
        },
        f"In percentage points, with {words.level(result.confidence)} intervals.",
        text_columns=2,
    )


def _group_tables(result: AuditResult, labelled: bool) -> list[Table]:
    header = words.group_header(result.groups[0].group)
    intervals = f"Beneath each rate is its {words.level(result.confidence)} interval."
    shown: Columns[GroupAudit] = {
        header: _name,
        "People": lambda each: words.count(each.size),
        "Selected": lambda each: words.count(each.selected),
        **rates.rate_columns(_DECISION_RATES[: 3 if labelled else 1], _rates),
        "Impact ratio": lambda each: rates.ratio_cell(each.impact_ratio, each.below_four_fifths),
    }
    share = "share who are not selected" if result.favorable == "no" else "selection rate"
    caption = f"{intervals} Impact ratios compare the {share} with that of {against(result)}."
    selection = tabulate("Selection by group", result.groups, shown, caption)
    if not labelled:
        return [selection]
    columns: Columns[GroupAudit] = {header: _name}
    columns |= rates.rate_columns([*_OUTCOME_RATES, "accuracy"], _rates)
    outcomes = tabulate("Outcomes by group", result.groups, columns, intervals)
    return [selection, outcomes]


def _name(each: GroupAudit) -> str:
    return words.group_name(each.group)


def _rates(each: GroupAudit) -> Rates | None:
    return each.rates


def _method(result: AuditResult, labelled: bool) -> list[str]:
    method = [rates.SELECTED]
    if labelled:
        method[0] += (
            f" {rates.define(rates.MEANINGS)} The base rate is the share whose outcome was yes. "
            "The recorded outcomes are taken as true: any bias in them is not detected."
        )
    if result.gaps is not None:
        method += [
            "Rates have Wilson intervals. A gap is the largest difference between two groups in a "
            "criterion's rates. Its interval holds for all pairs of groups at once, but for one "
            "criterion at a time. Intervals treat people as independent draws from those whom "
            "the classifier will meet.",
            sentences.FOUR_FIFTHS,
        ]
    return method
