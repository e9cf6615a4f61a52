"""The report of a lottery that respects merit."""

import polars as pl

from app.features.selection.lottery.finding_merit import OPEN, OUT, SURE, by_chance
from app.features.selection.lottery.schemas import LotteryResult
from app.features.selection.shared.report import candidates, constraints, groups
from app.features.selection.shared.report.lotteries import chance
from app.reports import words
from app.reports.charts import MUTED, Mark, Plot, Scale, nth_look, plot_chart
from app.reports.parts import Chart, KeyFigure, Report, Table, tabulate

_STANDINGS = (
    candidates.Subset("All but sure", SURE, nth_look(0)),
    candidates.Subset("In the lottery", OPEN, nth_look(1)),
    candidates.Subset("All but out", OUT, MUTED),
)
_MOST_DOTS = 300
_METHOD = (
    "Each merit was varied at random by its error (from a normal distribution), many times and "
    "apart from the others. The lottery lists the selection that meets the rules with the most "
    "merit in each of those simulations. People with the same merit and error who are alike under "
    "every rule have exactly the same chance. Below the line, a larger error raises a chance, and "
    "above it, it lowers one."
)


def places(result: LotteryResult) -> KeyFigure:
    varies = len({len(each.members) for each in result.policy.sets}) > 1
    among = f"for {words.counted(len(result.candidates), 'candidate')}{', on average' * varies}"
    return KeyFigure("Places", words.count(result.expected_size), among)


def describe(result: LotteryResult, commitment: str) -> Report:
    people = by_chance(result)
    best = f"against {words.number(result.best_merit)} for the best selection"
    return Report(
        title="A lottery that respects merit",
        figures=[
            places(result),
            KeyFigure("Total merit, on average", words.number(result.expected_merit), best),
        ],
        charts=[_chart(people), *groups.chart(result.groups, groups.OVER_DRAWS)],
        tables=[
            *(_table(s.name, some) for s in _STANDINGS if len(some := people.filter(s.who))),
            *constraints.table(
                result.constraints_met, "From the lowest to the highest in any draw."
            ),
            *groups.table(result.groups, groups.OVER_DRAWS),
            *groups.roll("Those whom the rules leave no chance", result.impossible, people=people),
        ],
        leading_tables=2,
        method=[_METHOD, commitment],
    )


def _chart(people: pl.DataFrame) -> Chart:
    marks, caption = (
        [],
        "A dot for each candidate. Rules and errors can set equal merits apart.",
    )
    for name, who, look in _STANDINGS:
        if len(some := people.filter(who)):
            some = some.gather_every(-(-len(some) // _MOST_DOTS))
            x, y = some["merit"].to_list(), some["probability"].to_list()
            marks.append(Mark("points", x, y, name, look))
    if sum(len(mark.x) for mark in marks) < len(people):
        caption += " Only an even sample is drawn."
    plot = Plot(marks, Scale("Merit"), Scale("Chance of selection", "share"))
    return Chart("How the chance follows merit", caption, plot_chart(plot))


def _table(title: str, people: pl.DataFrame) -> Table:
    rows = people.head(candidates.MOST_LISTED).to_dicts()
    return tabulate(
        title,
        rows,
        {"Candidate": lambda row: words.person(row["id"], row["carried"])}
        | groups.column(rows)
        | {
            "Merit": lambda row: words.number(row["merit"]),
            "Chance of selection": lambda row: chance(row["probability"]),
        },
        candidates.first_of(people),
        text_columns=1 + len(groups.column(rows)),
    )
