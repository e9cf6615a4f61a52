"""The report of teams: side by side, how even they are, and what each member adds."""

from collections import Counter
from functools import partial
from typing import Any

import polars as pl

from app.features.selection.shared.report import constraints, groups
from app.features.selection.shared.report.candidates import MOST_NAMED
from app.features.selection.teams.schemas import Team, TeamsRequest, TeamsResult
from app.reports import words
from app.reports.charts import (
    MUTED,
    Mark,
    Panel,
    Plot,
    Scale,
    Series,
    nth_look,
    plot_chart,
    row_chart,
)
from app.reports.parts import MOST_CHARTED, Cell, Chart, Columns, KeyFigure, Report, Table, tabulate

Row = dict[str, Any]

_MOST_COLUMNS = 4
_AIMS = {"total": "Total worth", "weakest": "Weakest team"}
_METHOD = [
    "Up to 20 people, every split is allowed for, so the answer is the best there is. In a larger "
    "class, two teams at a time share out their members again in the best way, for a fixed number "
    "of steps. The most that is given as possible heeds no rule, and imagines that people can be "
    "divided among teams, so the best real split may be well below it.",
    "Among splits that are equally good, a lot decides, and it also "
    "numbers the teams. What a member adds is their team's worth, less its worth without them. It "
    "depends on their teammates, and is no mark of their own.",
]


def describe(request: TeamsRequest, result: TeamsResult) -> Report:
    people = {row["id"]: row for row in result.candidates.frame.to_dicts()}
    listed = [people[id_] for team in result.teams for id_ in team.members]
    bound = "the most that is possible is not known"
    if result.upper_bound is not None:
        bound = f"at most {words.at_most(result.upper_bound, 7)} is possible"
    values = [team.value for team in result.teams]
    by_lot = result.random_values
    return Report(
        title="The teams",
        figures=[
            KeyFigure("People", words.count(len(people))),
            KeyFigure(
                _AIMS[result.objective],
                words.number(result.objective_value, 7),
                "proved best" if result.optimality_gap == 0 else bound,
            ),
            KeyFigure(
                "Strongest less weakest",
                _spread(values),
                f"{_spread(by_lot)} in a random split" if by_lot else "",
            ),
        ],
        charts=[_evenness_chart(result), *_means_chart(result.teams), *_members_chart(result)],
        tables=[
            _teams_table(result.teams, people),
            *constraints.table(result.constraints_met, "From the lowest team to the highest."),
            _members_table(listed),
        ],
        method=_METHOD,
    )


def _spread(values: list[float]) -> str:
    """Twelve digits hide the rounding in teams that are worth the same."""
    return words.number(float(f"{max(values):.12g}") - float(f"{min(values):.12g}"), 3)


def _evenness_chart(result: TeamsResult) -> Chart:
    values = sorted(team.value for team in result.teams)
    order = list(range(1, len(values) + 1))
    mark = partial(Mark, "path" if len(values) <= MOST_CHARTED else "line", order)
    marks = [mark(values, "These teams")]
    if result.random_values:
        marks.insert(0, mark(result.random_values, "A typical random split", MUTED))
    plot = Plot(marks, Scale("Teams, from weakest to strongest", "whole"), Scale("Worth"))
    caption = "The flatter the line, the more even the teams."
    return Chart("How even the teams are", caption, plot_chart(plot, height=2.3))


def _means_chart(teams: list[Team]) -> list[Chart]:
    if not (columns := list(teams[0].means)[:_MOST_COLUMNS]):
        return []
    shown = teams[:MOST_CHARTED]
    panels = [
        Panel(title, [Series([team.means[column] for team in shown], bars=True)])
        for column, title in zip(columns, words.labels(columns, 18), strict=True)
    ]
    caption = "The average of each team's members."
    if len(shown) < len(teams):
        caption += f" Only the first {len(shown)} of {len(teams):,} teams are drawn."
    images = row_chart([f"Team {team.team}" for team in shown], panels)
    return [Chart("The teams side by side", caption, images)]


def _members_chart(result: TeamsResult) -> list[Chart]:
    people = result.candidates.frame.drop_nulls("contribution")
    if people.is_empty():
        return []
    title = "What each member adds"
    if len(people) > MOST_NAMED:
        dots = Mark("points", people["team"].to_list(), people["contribution"].to_list())
        plot = Plot([dots], Scale("Team", "whole"), Scale("Adds to their team"))
        return [Chart(title, "Each dot is one person.", plot_chart(plot, height=2.5))]
    people = people.sort("team", "contribution", "id", descending=[False, True, False])
    series = []
    for odd in (1, 0):
        own = people.select(pl.when(pl.col("team") % 2 == odd).then("contribution")).to_series()
        series.append(Series(own.to_list(), look=nth_look(1 - odd), bars=True))
    images = row_chart(people["id"].to_list(), [Panel("Adds to their team", series)])
    return [Chart(title, "Team by team from the first, in alternating colors.", images)]


def _teams_table(teams: list[Team], people: dict[str, Row]) -> Table:
    def named(team: Team) -> Cell:
        rows = [people[id_] for id_ in team.members]
        names = ", ".join(words.person(row["id"], row["carried"]) for row in rows)
        counts = Counter(words.group_name(row["group"]) for row in rows if row["group"])
        return Cell(names, ", ".join(f"{name}: {n}" for name, n in sorted(counts.items())))

    def mean(column: str, team: Team) -> str:
        return words.number(team.means[column])

    scores = list(teams[0].means)[:_MOST_COLUMNS]
    columns: Columns[Team] = {"Team": lambda team: str(team.team), "Members": named}
    for column, title in zip(scores, words.labels(scores), strict=True):
        columns[f"Average {title}"] = partial(mean, column)
    columns["Worth"] = lambda team: words.number(team.value, 6)
    return tabulate("Who is in which team", teams, columns, text_columns=2)


def _members_table(rows: list[Row]) -> Table:
    columns: Columns[Row] = {
        "Team": lambda row: str(row["team"]),
        "Member": lambda row: words.person(row["id"], row["carried"]),
        **groups.column(rows),
    }
    adds: Columns[Row] = {"Adds": lambda row: words.number(row["contribution"])}
    caption = "Their team's worth, less its worth without them."
    return tabulate(
        "What each member adds",
        rows,
        columns | adds,
        caption,
        text_columns=len(columns),
        excerpt=True,
    )
