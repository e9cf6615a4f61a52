"""The report of an audit."""

from itertools import chain

from app.core.stats.criteria import CRITERIA
from app.core.stats.disparities import SMALL_GROUP
from app.core.stats.rates import RATES
from app.features.audits.audit import report_scores as scores
from app.features.audits.audit.disparities import Disparities, measured
from app.features.audits.audit.finding import among_alike
from app.features.audits.audit.report_comparisons import (
    against,
    period_charts,
    period_tables,
    versus_tables,
)
from app.features.audits.audit.report_parts import add_controls
from app.features.audits.audit.schemas import AuditRequest, AuditResult, GroupAudit
from app.features.audits.shared import alike_report
from app.features.rates.report import rates, sentences
from app.features.rates.report.questions import verdict_figures, verdict_table
from app.features.rates.report.terms import Terms, terms_of
from app.inputs.schemas import Gap, Gaps, Rates
from app.reports import words
from app.reports.charts import Panel, row_chart
from app.reports.parts import Cell, Chart, Columns, KeyFigure, Report, Table, largest, tabulate

_DECISION_RATES = ["selection_rate", "true_positive_rate", "false_positive_rate"]
_OUTCOME_RATES = ["base_rate", "precision", "false_omission_rate"]
_NO_OUTCOMES = ", because the real outcomes were not given."
_CHART_OF = dict.fromkeys(_DECISION_RATES[1:], "errors") | dict.fromkeys(_OUTCOME_RATES, "outcomes")


def describe(request: AuditRequest, result: AuditResult) -> Report:
    labelled = result.overall.counts is not None or result.threshold_summary is not None
    terms = terms_of(request, result.favorable)
    report = Report(
        title="Audit of decisions" if result.gaps else "Audit of a score",
        leading_tables=3 if result.verdict else 2,
        method=_method(result, labelled),
    )
    if (gaps := result.gaps) is not None:
        if result.verdict:
            report.tables.append(verdict_table(result.verdict, result.confidence))
        report.tables += [_gap_table(result, gaps), *_group_tables(result, terms, labelled)]
        report.tables += versus_tables(request, result)
        found, charts = Disparities(request, result, gaps), _charts(result, terms, labelled)
        report.figures = found.figures() or _overall(result, terms)
        first = found.leading[0].rate.name if found.leading else "selection_rate"
        if alike := among_alike(request, result):
            add_controls(report, alike, terms, result)
            report.figures, first = alike.figures(), "alike"
            charts[first] = alike_report.charts(alike)
        if verdict := result.verdict:
            report.figures = verdict_figures(verdict)
            check = min(verdict.checks, key=sentences.gravity)
            if not (verdict.adjusted or check.adjusted or check.stratum):
                first = "gaps" if check.limit in CRITERIA else "selection_rate"
        report.charts = [*charts.pop(_CHART_OF.get(first, first), [])]
        report.charts += [*chain(*charts.values()), *period_charts(request, result, terms)]
        report.tables += period_tables(result, terms)
    report.figures.append(_people(result))
    if request.score_column is not None:
        report.charts += scores.charts(result, request, terms)
        report.tables += scores.tables(result, terms)
    return report


def _people(result: AuditResult) -> KeyFigure:
    size, groups = result.overall.size, words.counted(len(result.groups), "group")
    note = f"in {groups}, by {words.columns(result.groups[0].group)}"
    if size != result.rows:
        kind = "effective" if result.weights_are == "sampling" else "weighted"
        note += f"; {kind}, from {words.counted(result.rows, 'row')}"
    return KeyFigure("People", words.count(size), note)


def _overall(result: AuditResult, terms: Terms) -> list[KeyFigure]:
    rate = rates.pick(result.overall.rates, "selection_rate")
    return [KeyFigure(f"Share who {terms.yes}", words.percent(rate.value), "of everyone")]


def _charts(result: AuditResult, terms: Terms, labelled: bool) -> dict[str, list[Chart]]:
    groups, remark = largest(result.groups, lambda each: each.size)
    names = [words.group_text(each.group) for each in groups]
    lines = f"Lines are {words.level(result.confidence)} intervals.{remark}"

    def panel(rate: str) -> Panel:
        series = rates.with_intervals([rates.pick(each.rates, rate) for each in groups])
        return Panel(f"Share {terms.meaning(rate)}", [series], percent=True)

    def chart(title: str, shown: list[str]) -> list[Chart]:
        return [Chart(title, lines, row_chart(names, list(map(panel, shown))))] if labelled else []

    ratios = rates.ratio_bars([(each.impact_ratio, each.below_four_fifths) for each in groups])
    panels = [panel("selection_rate"), Panel("Impact ratio", ratios, line=0.8)]
    compares = f"Impact ratios compare the share who {terms.good} with that of {against(result)}."
    return {
        "selection_rate": [Chart("By group", f"{lines} {compares}", row_chart(names, panels))],
        "errors": chart("The decisions, by outcome", _DECISION_RATES[1:]),
        "outcomes": chart("The outcomes, by decision", _OUTCOME_RATES),
        "gaps": _gap_chart(result, result.gaps) if result.gaps else [],
    }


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
            return words.ABSENT
        ends = f"{words.group_name(gap.highest)} over {words.group_name(gap.lowest)}"
        few = [each for each in result.groups if each.size < SMALL_GROUP]
        few = [each for each in few if each.group in (gap.highest, gap.lowest)]
        sizes = (f"{words.group_name(e.group)} has only {words.count(e.size)}" for e in few)
        return Cell(ends, "; ".join([RATES[gap.rate].words, *sizes]))

    caption = f"In percentage points, with {words.level(result.confidence)} intervals."
    lacking = {name: gap.reason or "" for name, gap in gaps if gap.value is None}
    for reason in dict.fromkeys(lacking.values()):
        names = [CRITERIA[name].words for name in lacking if lacking[name] == reason]
        why = f". {reason}" if result.overall.counts or len(result.groups) < 2 else _NO_OUTCOMES
        caption += f" There is no figure for {words.listing(names)}{why}"
    return tabulate(
        "Gaps",
        [(name, gap) for name, gap in gaps if name not in lacking or gap.low is not None],
        {
            "Criterion": lambda item: Cell(rates.heading(item[0]), rates.compares(item[0])),
            "Widest difference": lambda item: between(item[1]),
            "Gap": lambda item: rates.gap_cell(item[1]),
            "Beyond chance": lambda item: (
                words.ABSENT if item[1].low is None else ("yes" if item[1].low else "not shown")
            ),
        },
        caption,
        text_columns=2,
    )


def _group_tables(result: AuditResult, terms: Terms, labelled: bool) -> list[Table]:
    header = words.group_header(result.groups[0].group)
    intervals = f"With {words.level(result.confidence)} intervals."
    decision_rates = _DECISION_RATES[: 3 if labelled else 1]
    shown: Columns[GroupAudit] = {
        header: _name,
        "People": lambda each: words.count(each.size),
        words.capital(terms.yes): lambda each: words.count(each.selected),
        **rates.rate_columns(decision_rates, _rates),
        "Impact ratio": lambda each: rates.ratio_cell(each.impact_ratio, each.below_four_fifths),
    }
    caption = f"{rates.define(decision_rates, terms)} {intervals}"
    caption += f" Impact ratios are against {against(result)}."
    selection = tabulate("Selection by group", result.groups, shown, caption)
    if not labelled:
        return [selection]
    columns: Columns[GroupAudit] = {header: _name}
    columns |= rates.rate_columns([*_OUTCOME_RATES, "accuracy"], _rates)
    outcomes = tabulate(
        "Outcomes by group",
        result.groups,
        columns,
        f"{rates.define(_OUTCOME_RATES, terms)} {intervals}",
    )
    return [selection, outcomes]


def _name(each: GroupAudit) -> str:
    return words.group_name(each.group)


def _rates(each: GroupAudit) -> Rates | None:
    return each.rates


def _method(result: AuditResult, labelled: bool) -> list[str]:
    method = [
        "The recorded outcomes are taken as true: any bias in them is not detected."
    ] * labelled
    if result.gaps is not None:
        method += [
            "Rates have Wilson intervals. A gap is the largest difference between two groups in a "
            "criterion's rates. Its interval holds for all pairs of groups at once, but for one "
            "criterion at a time. Intervals treat people as independent draws from those whom "
            "the decisions will meet.",
            sentences.FOUR_FIFTHS,
        ]
    return method or ["No outcomes were given, so this only counts people at each score."]
