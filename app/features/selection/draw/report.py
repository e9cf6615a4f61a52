"""The report of a draw."""

import polars as pl

from app.features.selection.draw.schemas import DrawRequest, DrawResult
from app.features.selection.shared.report import candidates, constraints, groups
from app.reports import words
from app.reports.charts import MUTED, Panel, Scale, Series, nth_look, row_chart
from app.reports.parts import Chart, KeyFigure, Report, Table, largest, tabulate

_METHODS = {
    "balanced": "A balanced draw keeps each candidate's chance, and keeps the total and each "
    "group's count within one of what is expected. A draw from a best selection also keeps that "
    "job's quotas and limits on counts, which come before the groups where they overlap too "
    "much to keep all.",
    "independent": "Each candidate was drawn independently with their own chance, so the total "
    "and each group's count vary from draw to draw.",
    "distribution": "One of the possible selections was drawn, each with its own chance.",
}
_OUTCOMES = (
    candidates.Subset("Drawn", pl.col("selected"), nth_look(0)),
    candidates.Subset("Not drawn", ~pl.col("selected"), MUTED),
)


def describe(request: DrawRequest, result: DrawResult) -> Report:
    people = candidates.in_order(result.candidates.frame, "probability")
    figures = groups.parity_figure(result.parity_gap)
    if abs(result.expected_size - result.size) > 0.05:
        figures.insert(0, KeyFigure("An average draw selects", words.count(result.expected_size)))
    if result.selected_utility is not None:
        draws = "draws" if result.method == "distribution" else "independent draws"
        usual = f"{words.number(result.expected_utility, 6)} on average over {draws}"
        figures.append(KeyFigure("Worth", words.number(result.selected_utility, 6), usual))
    repeat = "The same question with this seed repeats the draw."
    if result.seed_text is not None:
        repeat = "The same public seed repeats the draw. The numeric seed below played no part."
    return Report(
        title="A draw",
        figures=figures,
        charts=[_chance_chart(people), *_group_chart(result)],
        tables=[
            *groups.roll("Those drawn", result.selected, people=people),
            *constraints.table(result.constraints_met),
            *_group_table(result),
            _candidate_table(people),
        ],
        method=[_METHODS[result.method], repeat],
    )


def _chance_chart(people: pl.DataFrame) -> Chart:
    label = "Chance of selection"
    if len(people) > candidates.MOST_NAMED:
        scale, zero = Scale(label, "percent"), candidates.FROM_ZERO
        images = candidates.ranked_plot(people, "probability", _OUTCOMES, scale, zero)
    else:
        panel = Panel(label, candidates.bars(people, "probability", _OUTCOMES), percent=True)
        images = row_chart(people["id"].to_list(), [panel])
    return Chart("Chance and outcome", "Each candidate's chance before the draw.", images)


def _group_chart(result: DrawResult) -> list[Chart]:
    if not result.groups:
        return []
    shown, remark = largest(result.groups, lambda each: each.size)
    series = [
        Series([each.selection_rate for each in shown], "Drawn", bars=True),
        Series([each.expected_selected / each.size for each in shown], "Expected", nth_look(4)),
    ]
    names = [words.group_text(each.group) for each in shown]
    images = row_chart(names, [Panel("Selection rate", series, percent=True)])
    caption = f"The share of each group that was drawn, beside its average chance.{remark}"
    return [Chart("Selection by group", caption, images)]


def _group_table(result: DrawResult) -> list[Table]:
    if not result.groups:
        return []
    table = tabulate(
        "Selection by group",
        result.groups,
        {
            words.group_header(result.groups[0].group): lambda each: words.group_name(each.group),
            "Candidates": lambda each: words.count(each.size),
            "Expected": lambda each: words.count(each.expected_selected),
            "Drawn": lambda each: words.count(each.selected),
            "Selection rate": lambda each: words.percent(each.selection_rate),
        },
    )
    return [table]


def _candidate_table(people: pl.DataFrame) -> Table:
    return tabulate(
        "Candidates",
        people.head(candidates.MOST_LISTED).to_dicts(),
        {
            "Candidate": lambda row: words.person(row["id"], row["carried"]),
            "Chance of selection": lambda row: words.percent(row["probability"]),
            "Drawn": lambda row: words.yes_no(row["selected"]),
        },
        f"Likeliest first.{candidates.first_of(people)}",
        excerpt=True,
    )
