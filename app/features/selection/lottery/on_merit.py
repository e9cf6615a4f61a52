"""The finding and the report of a lottery that respects merit."""

import polars as pl

from app.features.selection.lottery.schemas import LotteryResult
from app.features.selection.shared.report import candidates, constraints, groups
from app.features.selection.shared.report.lotteries import chance
from app.features.selection.shared.schemas.lotteries import ALL_BUT
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.plots import Mark, Plot, Scale, plot_chart
from app.reports.parts import Chart, KeyFigure, Report, Table, tabulate

_CHANCE = pl.col("probability")
_STANDINGS = (
    candidates.Subset("All but sure", _CHANCE > 1 - ALL_BUT, canvas.look(0)),
    candidates.Subset("In the lottery", _CHANCE.is_between(ALL_BUT, 1 - ALL_BUT), canvas.look(1)),
    candidates.Subset("All but out", _CHANCE < ALL_BUT, canvas.MUTED),
)
_MOST_DOTS = 300
_METHOD = (
    "Each merit was drawn from a normal distribution around its value, many times and apart from "
    "the others. The lottery lists the valid set with the most merit in each of those simulations, "
    "so a chance is the probability of belonging to the best valid set. People with the same merit "
    "and error who are alike in every constraint have exactly the same chance. Below the line, a "
    "larger error raises a chance, and above it, it lowers one."
)


def _people(result: LotteryResult) -> pl.DataFrame:
    people = result.candidates.frame.with_columns(merit=pl.Series(result.merits, dtype=pl.Float64))
    return people.sort("probability", "merit", descending=True, maintain_order=True)


def headline(result: LotteryResult) -> str:
    people = _people(result)
    sure, open_, out = (people.filter(each.who) for each in _STANDINGS)
    first, last = (words.counted(len(some), "is", "are") for some in (sure, out))
    middle = "the lottery decides next to nothing"
    if len(open_):
        places = words.counted(max(round(open_["probability"].sum()), 1), "place")
        middle = f"{words.counted(len(open_), 'is', 'are')} in the lottery for about {places}"
    return (
        f"Of {words.counted(len(people), 'candidate')}, {first} all but sure of a place, {last} "
        f"all but out, and {middle}."
    )


def notes(result: LotteryResult) -> list[str]:
    assert result.best_merit is not None and result.expected_merit is not None
    cost, best = result.best_merit - result.expected_merit, words.number(result.best_merit)
    costs = f"The lottery costs no merit against the best valid set, whose total is {best}."
    if cost > words.ROUNDING * max(map(abs, result.merits or ())):
        costs = (
            f"The best valid set has a total merit of {best}. A drawn set has "
            f"{words.number(cost, 2)} less on average, which is "
            f"{words.number(cost / result.expected_size, 2)} for each place."
        )
    return [
        "Each chance is the probability of belonging to the set with the most merit that meets the "
        f"constraints, given the merits' errors. “All but” means within {words.level(ALL_BUT)}.",
        costs,
        f"The chances come from {result.simulations:,} simulations, which may put one up to "
        f"{words.points(result.simulation_error)} points from that probability. The draw follows "
        "the chances exactly as they are listed.",
    ]


def describe(result: LotteryResult, commitment: str) -> Report:
    people = _people(result)
    counts = [KeyFigure(s.name, words.count(len(people.filter(s.who)))) for s in _STANDINGS]
    best = f"against {words.number(result.best_merit)} for the best set"
    return Report(
        title="A lottery that respects merit",
        figures=[
            KeyFigure("Places", words.count(result.expected_size), "on average"),
            *counts,
            KeyFigure("Expected merit", words.number(result.expected_merit), best),
        ],
        charts=[_chart(people), *groups.chart(result.groups)],
        tables=[
            *(_table(s.name, some) for s in _STANDINGS if len(some := people.filter(s.who))),
            *constraints.table(result.constraints_met, "The range is over all the listed sets."),
            *groups.table(result.groups),
            *groups.roll("Those who are in no valid set", result.impossible, people=people),
        ],
        leading_tables=2,
        method=[_METHOD, commitment],
    )


def _chart(people: pl.DataFrame) -> Chart:
    marks, caption = (
        [],
        "A dot for each candidate. Constraints and errors can set equal merits apart.",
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
