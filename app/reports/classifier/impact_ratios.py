"""The report of the tables for a Local Law 144 bias audit."""

from app.reports import words
from app.reports.charts.rows import Panel, row_chart
from app.reports.classifier import rates
from app.reports.parts import Cell, Chart, KeyFigure, Report, Table, largest, tabulate
from app.schemas.classifier.impact_ratios import (
    Category,
    ImpactRatioRequest,
    ImpactRatioResult,
    ImpactTable,
)


def describe(request: ImpactRatioRequest, result: ImpactRatioResult) -> Report:
    finding, details = _finding(result)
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
        details=details + rates.terms(request) + rates.dropped(result.dropped_rows),
        figures=figures,
        charts=[_chart(table, result) for table in result.tables if table.groups],
        tables=[_table(table, result) for table in result.tables],
        method=_method(request, result),
    )


def _tables(result: ImpactRatioResult) -> str:
    return f"in {words.counted(len(result.tables), 'table')}"


def _finding(result: ImpactRatioResult) -> tuple[str, list[str]]:
    measure = result.measure.replace("_", " ")
    rated = [
        (each, table)
        for table in result.tables
        for each in table.groups
        if each.impact_ratio is not None
    ]
    compared = [(each, table) for each, table in rated if each.group != table.reference_group]
    if not compared:
        return "No two categories could be compared.", [
            f"An impact ratio needs two categories in one table, and a {measure} above zero in one."
        ]
    lowest, table = min(compared, key=lambda pair: pair[0].impact_ratio or 0)
    reference = next(each for each in table.groups if each.group == table.reference_group)
    below = sum(bool(each.below_four_fifths) for each, _ in rated)
    finding = f"No category's {measure} is below four fifths of the highest in its table."
    if len(rated) < len(result.groups):
        finding = (
            f"Of the {len(rated):,} categories with an impact ratio, none is below four fifths."
        )
    if below:
        finding = (
            f"In {below:,} of {len(rated):,} categories, the {measure} is below four fifths of "
            "the highest in its table."
        )
    ratio = words.ratio(lowest.impact_ratio, below=lowest.below_four_fifths)
    details = [
        f"The lowest impact ratio is {ratio}: "
        f"the {measure} is {_rate_of(lowest)}, against {_rate_of(reference)}.",
        "The four-fifths mark is a screen, not a legal finding, and it does not allow for chance. "
        "Local Law 144 sets no pass mark.",
    ]
    if excluded := sum(each.excluded for each in result.groups):
        details.append(
            f"The ratios leave out {words.counted(excluded, 'category', 'categories')} with under "
            "2% of the sample."
        )
    return finding, details


def _rate_of(each: Category) -> str:
    return (
        f"{words.percent(each.rate.value)} for {words.group_phrase(each.group)} "
        f"({words.count(each.selected)} of {words.count(each.size)})"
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


def _table(table: ImpactTable, result: ImpactRatioResult) -> Table:
    def impact(each: Category) -> Cell:
        if each.excluded:
            return Cell("excluded", "under 2%")
        if each.group == table.reference_group:
            return Cell(words.ratio(each.impact_ratio, below=False), "highest rate")
        return rates.ratio_cell(each.impact_ratio, each.below_four_fifths)

    selected = "Selected" if result.measure == "selection_rate" else "Above the median"
    return tabulate(
        f"By {words.columns(table.columns)}",
        table.groups,
        {
            "Category": lambda each: words.group_name(each.group),
            "People": lambda each: words.count(each.size),
            "Share of sample": lambda each: words.percent(each.share),
            selected: lambda each: words.count(each.selected),
            rates.heading(result.measure): lambda each: rates.rate_cell(each.rate),
            "Impact ratio": impact,
        },
        f"People of unknown category, who are in no row: {words.count(table.unknown)}. Beneath "
        f"each rate is its {words.level(result.confidence)} interval.",
    )


def _method(request: ImpactRatioRequest, result: ImpactRatioResult) -> list[str]:
    measure = f"{rates.define(['selection_rate'])} {rates.SELECTED}"
    if result.measure == "scoring_rate":
        measure = (
            "The scoring rate is the share who score strictly above the whole sample's median."
        )
    small = (
        "left out of the ratios, and still listed" if request.exclude_small_categories else "kept"
    )
    return [
        f"{measure} An impact ratio is a category's rate over the highest rate in its table. "
        f"Categories with under 2% of the sample are {small}. Rates have Wilson intervals.",
        rates.FOUR_FIFTHS,
        "The tables are laid out for a bias audit under New York City Local Law 144 "
        "(6 RCNY 5-301). They are not such an audit, and say nothing on whether any law is met.",
    ]
