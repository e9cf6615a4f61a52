"""The report of the tables for a Local Law 144 bias audit."""

from typing import NamedTuple

import numpy as np

from app.core.stats.disparities import SMALL_GROUP, large_enough
from app.core.stats.impact import impact_ratios
from app.features.audits.impact_ratios.schemas import (
    Category,
    ImpactRatioRequest,
    ImpactRatioResult,
    ImpactTable,
)
from app.features.rates.report import rates
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts.rows import Panel, row_chart
from app.reports.parts import Cell, Chart, Columns, KeyFigure, Report, Table, largest, tabulate


class _Ratio(NamedTuple):
    ratio: float
    below: bool
    category: Category
    reference: Category


def describe(request: ImpactRatioRequest, result: ImpactRatioResult) -> Report:
    ratios = [ratio for table in result.tables for ratio in _large_ratios(table, result)]
    finding, details = _finding(result, ratios)
    many = ratios and min(each.category.size for each in ratios) >= SMALL_GROUP
    figures = [
        KeyFigure("People", words.count(result.size)),
        KeyFigure("Categories", words.count(len(result.groups)), _tables(result)),
        KeyFigure(
            "Unknown category",
            words.count(max(table.unknown for table in result.tables)),
            "in at least one column",
        ),
    ]
    if result.median_score is not None:
        figures.append(KeyFigure("Median score", words.number(result.median_score, 6)))
    return Report(
        title="Impact ratios",
        finding=finding,
        good_outcome=rates.good_outcome(request, median=True),
        minor_warnings=("small_group",) if many else (),
        details=details + rates.coding(request, result),
        facts=_facts(request, result),
        figures=figures,
        charts=[_chart(table, result) for table in result.tables if table.groups],
        tables=[_table(table, request, result) for table in result.tables],
        method=_method(request, result),
    )


def _facts(request: ImpactRatioRequest, result: ImpactRatioResult) -> list[tuple[str, str]]:
    day = request.audit_date
    given = {
        "Tool": request.tool_name,
        "Employer": request.employer,
        "Auditor": request.auditor,
        "Date of the audit": day and f"{day.day} {day:%B} {day.year}",
        "Source of the data": request.data_source,
        "Dataset": result.dataset_name,
    }
    return [(label, words.name(str(text), 2_000)) for label, text in given.items() if text]


def _tables(result: ImpactRatioResult) -> str:
    return f"in {words.counted(len(result.tables), 'table')}"


def _favored(each: Category, result: ImpactRatioResult) -> float:
    return each.selected if result.favorable == "yes" else max(each.size - each.selected, 0)


def _large_ratios(table: ImpactTable, result: ImpactRatioResult) -> list[_Ratio]:
    """The table's ratios among the categories that are large enough to set a headline."""
    sizes = np.array([each.size for each in table.groups])
    favored = np.array([_favored(each, result) for each in table.groups])
    large = large_enough(sizes * [not each.excluded for each in table.groups])
    impact = impact_ratios(favored, sizes, included=large)
    if impact.reference is None or large.sum() < 2:
        return []
    return [
        _Ratio(ratio, bool(below), each, table.groups[impact.reference])
        for each, ratio, below in zip(table.groups, impact.ratios, impact.flagged, strict=True)
        if ratio is not None
    ]


def _finding(result: ImpactRatioResult, ratios: list[_Ratio]) -> tuple[str, list[str]]:
    measure = result.measure.replace("_", " ")
    if result.favorable == "no":
        measure = "share with the good outcome"
    if not ratios:
        return "No two categories of a useful size could be compared.", [
            f"An impact ratio needs two categories in one table, and a {measure} above zero in "
            "one. The tables also give the ratios of very small categories, which may be chance."
        ]
    small = sum(not each.excluded for each in result.groups) - len(ratios)
    those = "categories that are large enough to compare" if small else "categories"
    highest = f"the highest {'of them ' if small else ''}in its table"
    finding = f"No category's {measure} is below four fifths of the highest in its table."
    if len(ratios) < len(result.groups):
        finding = f"Of the {len(ratios):,} {those}, none is below four fifths of {highest}."
    if below := sum(each.below for each in ratios):
        finding = (
            f"In {below:,} of {len(ratios):,} {those}, the {measure} is below four fifths of "
            f"{highest}."
        )
    lowest = min((r for r in ratios if r.category is not r.reference), key=lambda r: r.ratio)
    details = [
        f"The lowest impact ratio{' among them' if small else ''} is "
        f"{words.ratio(lowest.ratio, below=lowest.below)}: the {measure} is "
        f"{_rate_of(lowest.category, result)}, against {_rate_of(lowest.reference, result)}.",
        "The four-fifths mark is a screen, not a legal finding, and it does not allow for chance. "
        "Local Law 144 sets no pass mark.",
    ]
    if small:
        details.insert(
            1,
            f"This leaves out {words.counted(small, 'category', 'categories')} with too few people "
            "or nothing to compare with. The tables keep every category and compare with the "
            "highest of all, however small, so they can flag more than this does.",
        )
    if excluded := sum(each.excluded for each in result.groups):
        details.append(
            f"The ratios leave out {words.counted(excluded, 'category', 'categories')} with under "
            "2% of the sample."
        )
    return finding, details


def _rate_of(each: Category, result: ImpactRatioResult) -> str:
    favored = _favored(each, result)
    return (
        f"{words.percent(favored / each.size)} for {words.group_phrase(each.group)} "
        f"({words.count(favored)} of {words.count(each.size)})"
    )


def _chart(table: ImpactTable, result: ImpactRatioResult) -> Chart:
    groups, remark = largest(table.groups, lambda each: each.size)
    if any(each.excluded for each in groups):
        remark += " A category that is excluded for its size has no bar."
    series = rates.with_intervals([each.rate for each in groups])
    ratios = rates.ratio_bars([(each.impact_ratio, each.below_four_fifths) for each in groups])
    panels = [
        Panel(rates.heading(result.measure), [series], percent=True),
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

    side = "Below" if request.score_direction == "lower" else "Above"
    selected = "Selected" if result.measure == "selection_rate" else f"{side} the median"
    good: Columns[Category] = {}
    if result.favorable == "no":
        good["Good outcome"] = lambda each: rates.rate_cell(each.favorable_rate or Estimate())
    return tabulate(
        f"By {words.columns(table.columns)}",
        table.groups,
        {
            "Category": lambda each: words.group_name(each.group),
            "People": lambda each: words.count(each.size),
            "Share of sample": lambda each: words.percent(each.share),
            selected: lambda each: words.count(each.selected),
            rates.heading(result.measure): lambda each: rates.rate_cell(each.rate),
            **good,
            "Impact ratio": impact,
        },
        f"People of unknown category, who are in no row: {words.count(table.unknown)}. Beneath "
        f"each rate is its {words.level(result.confidence)} interval.",
    )


def _method(request: ImpactRatioRequest, result: ImpactRatioResult) -> list[str]:
    measure = f"{rates.define(['selection_rate'])} {rates.SELECTED}"
    if result.measure == "scoring_rate":
        side = "below" if request.score_direction == "lower" else "above"
        measure = f"The scoring rate is the share who score strictly {side} the sample's median."
    small = (
        "left out of the ratios, and still listed" if request.exclude_small_categories else "kept"
    )
    return [
        f"{measure} An impact ratio is a category's share with the good outcome, over the highest "
        f"such share in its table. Categories with under 2% of the sample are {small}. "
        "Rates have Wilson intervals.",
        rates.FOUR_FIFTHS,
        "The tables are laid out for a bias audit under New York City Local Law 144 "
        "(6 RCNY 5-301). They are not such an audit, and say nothing on whether any law is met.",
    ]
