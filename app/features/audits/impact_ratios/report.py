"""The report of the tables for a Local Law 144 bias audit."""

from app.core.stats.disparities import SMALL_GROUP
from app.features.audits.impact_ratios.finding import lowest
from app.features.audits.impact_ratios.schemas import (
    Category,
    ImpactRatioRequest,
    ImpactRatioResult,
    ImpactTable,
)
from app.features.audits.impact_ratios.sheet import stated_details
from app.features.rates.report import rates
from app.features.rates.report.terms import Terms, terms_of
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts import Panel, row_chart
from app.reports.parts import Cell, Chart, Columns, KeyFigure, Report, Table, largest, tabulate


def describe(request: ImpactRatioRequest, result: ImpactRatioResult) -> Report:
    terms, (figures, leading) = terms_of(request, median=True), lowest(request, result)
    note = f"in {words.counted(len(result.groups), 'category', 'categories')}"
    if unknown := max(table.unknown for table in result.tables):
        note += f"; {words.count(unknown)} of unknown category in at least one column"
    figures.append(KeyFigure("People", words.count(result.size), note))
    charted = sorted(result.tables, key=lambda table: table is not leading)
    if result.median_score is not None:
        figures.append(KeyFigure("Median score", words.number(result.median_score, 6)))
    return Report(
        title="Impact ratios",
        facts=[(label, words.name(text, 2_000)) for label, text in stated_details(request, result)],
        figures=figures,
        charts=[_chart(table, terms, result) for table in charted if table.groups],
        tables=[_table(table, request, result) for table in result.tables],
        method=_method(request, result),
    )


def _chart(table: ImpactTable, terms: Terms, result: ImpactRatioResult) -> Chart:
    groups, remark = largest(table.groups, lambda each: each.size)
    if any(each.excluded for each in groups):
        remark += " A category that is excluded for its size has no bar."
    series = rates.with_intervals([each.rate for each in groups])
    ratios = rates.ratio_bars([(each.impact_ratio, each.below_four_fifths) for each in groups])
    panels = [
        Panel(f"Share who {terms.yes}", [series], percent=True),
        Panel("Impact ratio", ratios, line=0.8),
    ]
    return Chart(
        f"By {words.columns(table.columns)}",
        f"Lines are {words.level(result.confidence)} intervals.{remark}",
        row_chart([words.group_text(each.group) for each in groups], panels),
    )


def _table(table: ImpactTable, request: ImpactRatioRequest, result: ImpactRatioResult) -> Table:
    def impact(each: Category) -> Cell:
        if each.excluded:
            return Cell("excluded", "under 2%")
        if each.group == table.reference_group:
            few = f", among only {words.count(each.size)}" if each.size < SMALL_GROUP else ""
            return Cell(words.ratio(each.impact_ratio, below=False), f"highest rate{few}")
        return rates.ratio_cell(each.impact_ratio, each.below_four_fifths)

    terms = terms_of(request, median=True)
    good: Columns[Category] = {}
    if result.favorable == "no":
        good[f"Share who {terms.no}"] = lambda each: rates.rate_cell(
            each.favorable_rate or Estimate()
        )
    return tabulate(
        f"By {words.columns(table.columns)}",
        table.groups,
        {
            "Category": lambda each: words.group_name(each.group),
            "People": lambda each: words.count(each.size),
            "Share of sample": lambda each: words.percent(each.share),
            words.capital(terms.yes): lambda each: words.count(each.selected),
            rates.heading(result.measure): lambda each: rates.rate_cell(each.rate),
            **good,
            "Impact ratio": impact,
        },
        f"People of unknown category, who are in no row: {words.count(table.unknown)}. "
        f"With {words.level(result.confidence)} intervals.",
        excerpt=True,
    )


def _method(request: ImpactRatioRequest, result: ImpactRatioResult) -> list[str]:
    terms = terms_of(request, median=True)
    measure = rates.define(["selection_rate"], terms)
    if result.measure == "scoring_rate":
        side = "below" if request.score_direction == "lower" else "above"
        measure = f"The scoring rate is the share who score strictly {side} the sample's median."
    small = (
        "left out of the ratios, and still listed" if request.exclude_small_categories else "kept"
    )
    return [
        f"{measure} An impact ratio is a category's share who {terms.good}, over the highest "
        f"such share in its table. Categories with under 2% of the sample are {small}. "
        "Rates have Wilson intervals.",
        "The tables are laid out for a bias audit under New York City's Local Law 144 of 2021 and "
        "its rule of 2023 (6 RCNY 5-301). They are not such an audit, and say nothing on whether "
        "any law is met. That law sets no pass mark: four fifths is that of the 1978 Uniform "
        "Guidelines (29 CFR 1607.4D).",
    ]
