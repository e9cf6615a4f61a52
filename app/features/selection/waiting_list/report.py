"""The report of a refilled selection and its waiting list."""

import polars as pl

from app.features.selection.shared.assignments import report as assignments
from app.features.selection.shared.assignments.schemas import NextPlacement
from app.features.selection.shared.report import constraints, groups
from app.features.selection.waiting_list.schemas import (
    PassedOver,
    Waiting,
    WaitingListRequest,
    WaitingListResult,
)
from app.reports import words
from app.reports.charts import Panel, Series, row_chart
from app.reports.parts import MOST_CHARTED, Chart, KeyFigure, Report, Table, tabulate

_BY_LOT = [
    "The free seats were drawn from a new lottery. Each of its panels meets the rules, holds "
    "everyone who has not declined and nobody who has, and the chances of all others are as equal "
    "as that allows, or follow merit if the first lottery's did."
]
_ON_MERIT = [
    "The search was over the selections that meet the rules, hold everyone who had an offer and "
    "has not declined, and hold nobody who has.",
    "The waiting list is ordered by the most that each person would add in a place that they "
    "could take. Those who could take no single place are not on it. Someone is next for a "
    "member if they would get an offer were that member alone to decline.",
]


def describe(request: WaitingListRequest, result: WaitingListResult) -> Report:
    if result.assignment:
        return _in_programs(result.assignment, result.candidates.frame)
    people, by_lot = result.candidates.frame, bool(result.terms and result.terms.by_lot)
    figures = [
        *groups.few_named("New offer to", result.added, people),
        KeyFigure("Now selected", words.count(len(result.selected))),
    ]
    if not by_lot:
        before = f"{words.number(result.previous_utility, 6)} before"
        figures.append(KeyFigure("Worth", words.number(result.selected_utility, 6), before))
    return Report(
        title="Free seats, drawn again" if by_lot else "Refilled places and a waiting list",
        figures=[*figures, *groups.parity_figure(result.parity_gap)],
        charts=[*_waiting_chart(result.waiting), *groups.chart(result.groups)],
        tables=[
            *groups.roll("New offers", result.added, people=people),
            *_waiting_table(result.waiting, people),
            *_passed_table(result.passed_over),
            *groups.roll("Those who declined an offer", result.vacated, people=people),
            *groups.roll("Everyone selected", result.selected, people=people),
            *constraints.table(result.constraints_met),
            *groups.table(result.groups),
        ],
        method=_BY_LOT if by_lot else _ON_MERIT,
    )


def _in_programs(placement: NextPlacement, people: pl.DataFrame) -> Report:
    changed = people.filter(pl.col("status").is_in(["added", "moved"]))
    staying = people.filter(pl.col("status") != "declined")
    declined = people.filter(status="declined")["id"].to_list()
    return Report(
        title="The next round of an assignment",
        figures=assignments.figures(placement),
        charts=assignments.charts(placement, staying["rank"]),
        tables=[
            *assignments.people_table("New offers", changed, {"Before": "previous_program"}),
            assignments.programs_table(placement.programs),
            *assignments.groups_table(placement.groups),
            *groups.roll("Those who have declined, in any round", declined, people=people),
            *assignments.people_table("Everyone who has not", staying, {}),
        ],
        method=[
            "The places were assigned again with the same scores, reserves and lot, but without "
            "those who have declined. All shares leave them out.",
            *assignments.METHOD,
        ],
    )


def _waiting_chart(waiting: list[Waiting]) -> list[Chart]:
    if not (shown := waiting[:MOST_CHARTED]):
        return []
    bars = Series([each.contribution for each in shown], bars=True)
    images = row_chart([each.id for each in shown], [Panel("What they would add", [bars])])
    caption = "The most that each of the first in line would add, if a place came free for them."
    return [Chart("The waiting list", caption, images)]


def _waiting_table(waiting: list[Waiting], people: pl.DataFrame) -> list[Table]:
    listed = people.filter(pl.col("waiting_place").is_not_null())
    carried = dict(listed.select("id", "carried").iter_rows())

    def places(members: list[str] | None) -> str:
        if members is None:
            return words.ABSENT
        return words.listing(map(words.name, members), 10) or "nobody"

    table = tabulate(
        "The waiting list",
        list(enumerate(waiting, start=1)),
        {
            "Candidate": lambda row: f"{row[0]}. {words.person(row[1].id, carried[row[1].id])}",
            "Is next for": lambda row: places(row[1].next_for),
            "Could take the place of": lambda row: places(row[1].can_replace),
            "Would add": lambda row: words.number(row[1].contribution),
        },
        "Each row holds for one further vacancy. Two rows together could break a rule.",
        text_columns=3,
    )
    return [table] if waiting else []


def _passed_table(passed: list[PassedOver]) -> list[Table]:
    table = tabulate(
        "Left off the waiting list",
        passed,
        {
            "Candidate": lambda each: words.name(each.id),
            "Why": lambda each: words.visible(each.reason),
            "Would add": lambda each: words.number(each.contribution),
        },
        "They would add enough to be on the list. At most the best 20 are named.",
        text_columns=2,
    )
    return [table] if passed else []
