"""The report of a search for the subgroups that are treated worst."""

from app.core.stats.rates import RATES
from app.features.audits.subgroup_search.schemas import SubgroupSearchRequest, SubgroupSearchResult
from app.features.rates.report import estimates, rates
from app.features.rates.report.terms import terms_of
from app.reports import words
from app.reports.charts import MUTED, Panel, row_chart
from app.reports.parts import Cell, Chart, KeyFigure, Report, tabulate


def describe(request: SubgroupSearchRequest, result: SubgroupSearchResult) -> Report:
    rate, found = RATES[result.rate].words, list(enumerate(result.subgroups, start=1))
    share = f"Share {terms_of(request, result.favorable).meaning(result.rate)}"
    table = tabulate(
        "Subgroups",
        found,
        {
            "Subgroup": lambda row: f"{row[0]}. {estimates.conditions(row[1].conditions)}",
            "People": lambda row: words.count(row[1].size),
            "Measured on": lambda row: words.count(row[1].tested),
            "Their rate": lambda row: rates.rate_cell(row[1].rate),
            "Everyone else's": lambda row: rates.rate_cell(row[1].rest),
            "p-value": lambda row: estimates.p_value(row[1].p_value),
            "Confirmed": lambda row: Cell(words.yes_no(row[1].confirmed), flagged=row[1].confirmed),
        },
        f"The {rate} among the rows that the search did not see, with its "
        f"{words.level(result.confidence)} interval. One that is not confirmed may be chance.",
    )
    series = [
        rates.with_intervals([each.rate for each in result.subgroups], "The subgroup"),
        rates.with_intervals([each.rest for each in result.subgroups], "Everyone else", MUTED),
    ]
    names = [f"Subgroup {k}{'' if each.confirmed else ', not confirmed'}" for k, each in found]
    panel = Panel(share, series, percent=True)
    caption = "The table of subgroups says who is in each."
    return Report(
        title="Search for who is treated worst",
        figures=_figures(request, result, share),
        charts=[Chart("The subgroups found", caption, row_chart(names, [panel]))] if found else [],
        tables=[table] if found else [],
        method=[
            f"The search looked for a {result.direction} {rate}, with up to "
            f"{words.counted(request.max_conditions, 'condition')}, in a random half of the "
            "people. Its few best findings were then measured on the other half alone, and "
            "tested by Fisher's exact test with Holm's adjustment. Another random half may word a "
            "finding differently."
        ],
    )


def _figures(
    request: SubgroupSearchRequest, result: SubgroupSearchResult, share: str
) -> list[KeyFigure]:
    searched = f"searched by {words.counted(len(request.feature_columns), 'column')}"
    rows = KeyFigure("Rows", words.count(result.rows), searched)
    if not (confirmed := [each for each in result.subgroups if each.confirmed]):
        return [KeyFigure(share, words.percent(result.overall.value), "among everyone"), rows]
    worst, level = confirmed[0], words.level(result.confidence)
    unseen = f"measured on {words.count(worst.tested)} whom the search did not see"
    return [
        KeyFigure("People in the subgroup", words.count(worst.size), unseen),
        KeyFigure(
            "Difference",
            f"{estimates.points(worst.difference.value)} points",
            f"{level} interval {estimates.span(worst.difference, estimates.points)}",
        ),
        KeyFigure("Subgroups confirmed", words.count(len(confirmed))),
        rows,
    ]
