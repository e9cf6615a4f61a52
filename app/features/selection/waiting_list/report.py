"""The report of a refilled selection and its waiting list."""

from app.features.selection.shared.report import groups, merit
from app.features.selection.waiting_list.schemas import (
    PassedOver,
    Waiting,
    WaitingListRequest,
    WaitingListResult,
)
from app.reports import words
from app.reports.charts.rows import Panel, Series, row_chart
from app.reports.parts import MOST_CHARTED, Chart, KeyFigure, Report, Table, tabulate

_METHOD = [
    "The search was over the sets that meet the constraints, hold everyone who had an offer and "
    "has not declined, and hold nobody who has.",
    "The waiting list is ordered by the most that each person would add in a place that they "
    "could take. Those who could take no single place are not on it. When someone else declines, "
    "the best refill may be another person, or several.",
]


def describe(request: WaitingListRequest, result: WaitingListResult) -> Report:
    kept = len(result.selected) - len(result.added)
    finding = (
        f"{len(result.vacated):,} declined, {words.counted(len(result.added), 'candidate')} can "
        f"be added, and {words.counted(kept, 'offer stands', 'offers stand')}."
    )
    return Report(
        title="Refilled places and a waiting list",
        finding=finding,
        good_outcome=merit.GOOD_OUTCOME,
        details=[*_details(request, result), *groups.details(result.groups)],
        figures=[
            KeyFigure("Selected", words.count(len(result.selected))),
            KeyFigure("Added", words.count(len(result.added))),
            KeyFigure("Waiting", words.count(len(result.waiting))),
            KeyFigure(
                "Utility",
                words.number(result.selected_utility, 6),
                f"{words.number(result.previous_utility, 6)} before",
            ),
            *groups.parity_figure(result.parity_gap),
        ],
        charts=[*_waiting_chart(result.waiting), *groups.chart(result.groups)],
        tables=[
            *groups.roll("Those added", result.added),
            *_waiting_table(result.waiting),
            *_passed_table(result.passed_over),
            *groups.roll("Those who declined an offer", result.vacated),
            *groups.roll("Everyone selected", result.selected),
            *groups.table(result.groups),
        ],
        method=_METHOD,
    )


def _details(request: WaitingListRequest, result: WaitingListResult) -> list[str]:
    best = "It is the best that the search found, and a better one may exist."
    if (gap := result.optimality_gap) is not None:
        best = f"No such set is worth over {words.at_most(gap, 2)} more."
        if gap <= words.ROUNDING * abs(result.upper_bound or 0):
            best = "No such set is worth more."
    details = [
        "This set meets the constraints, and keeps every offer in the selection or waiting list "
        f"that it started from, except those declined. {best}",
        "When someone else declines, continue from this job: choose “Someone else declined” in "
        "the workbench, or give this job as the “optimized” policy. Starting again from an "
        "earlier job could take away the offers made since.",
    ]
    if len(result.added) < len(result.vacated):
        details.append(
            "Fewer were added than declined, because no larger set was found that meets the "
            "constraints and is worth more."
        )
    if request.length and not result.waiting:
        details.append(
            "Nobody is waiting, since nobody could take one member's place on their own."
        )
    if result.passed_over:
        names = words.listing(words.name(each.id) for each in result.passed_over)
        details.append(
            f"The waiting list leaves off {names}, whom the constraints keep from taking any one "
            "member's place. They could still get an offer once several places are free."
        )
    return details


def _waiting_chart(waiting: list[Waiting]) -> list[Chart]:
    if not (shown := waiting[:MOST_CHARTED]):
        return []
    bars = Series([each.contribution for each in shown], bars=True)
    images = row_chart([each.id for each in shown], [Panel("What they would add", [bars])])
    caption = "The most that each of the first in line would add, if a place came free for them."
    return [Chart("The waiting list", caption, images)]


def _waiting_table(waiting: list[Waiting]) -> list[Table]:
    table = tabulate(
        "The waiting list",
        list(enumerate(waiting, start=1)),
        {
            "Candidate": lambda row: f"{row[0]}. {words.name(row[1].id)}",
            "Could take the place of": lambda row: words.listing(
                map(words.name, row[1].can_replace), 10
            ),
            "Would add": lambda row: words.number(row[1].contribution),
        },
        "Each row holds for one further vacancy. Two rows together could break a constraint.",
        text_columns=2,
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
