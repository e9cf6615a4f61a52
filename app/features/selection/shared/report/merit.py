"""Candidates' merit and a policy's stability, as evaluations and optimizations show them."""

from typing import Any

import polars as pl

from app.features.selection.shared.findings import (
    deviation_in_words,
    leaves_to_chance,
)
from app.features.selection.shared.report import candidates, groups
from app.features.selection.shared.report.candidates import MOST_LISTED, MOST_NAMED, Subset
from app.features.selection.shared.schemas.merit import Evaluation, Stability
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.plots import Scale
from app.reports.charts.rows import Panel, row_chart
from app.reports.parts import Chart, Columns, KeyFigure, Table, tabulate

_CHANCE = pl.col("probability")
_BY_CHANCE = (
    Subset("Selected", _CHANCE == 1, canvas.look(0)),
    Subset("Likely", (_CHANCE >= 0.5) & (_CHANCE < 1), canvas.Look("#56b4e9", "s", "-.")),
    Subset("Unlikely", (_CHANCE > 0) & (_CHANCE < 0.5), canvas.Look("#e69f00", "D", ":")),
    Subset("Not selected", _CHANCE == 0, canvas.MUTED),
    Subset("Everyone", _CHANCE.is_null(), canvas.look(0)),
)

MERIT = (
    "Utility is what a whole set is worth, in the units of the request. A candidate's "
    "contribution is the expected utility with them, less that without them, while everyone else "
    "is chosen as before. Their expected marginal contribution (EMC) is what always selecting them "
    "would add, so it is 0 for someone who is sure to be selected. Merit in this sense depends on "
    "who else is selected, and is only as good as the utility and the data behind it."
)
DEVIATIONS = (
    "The swap deviation adds up what would be gained by exchanging a likelier candidate for a "
    "less likely one, weighted by the difference in their chances. The local deviation adds up "
    "all positive EMC. Both are 0 for a policy that follows merit, and both ignore constraints: "
    "a full intake can be the best allowed and still gain from one more person."
)


def ranked(result: Evaluation) -> pl.DataFrame:
    frame = result.candidates.frame.cast({"probability": pl.Float64, "shapley": pl.Float64})
    return candidates.in_order(frame, "contribution")


def figures(result: Evaluation) -> list[KeyFigure]:
    found = [KeyFigure("Candidates", words.count(len(result.candidates)))]
    if result.expected_size is not None:
        drawn = "on average" if leaves_to_chance(result.candidates.frame) else ""
        found.append(KeyFigure("Selected", words.count(result.expected_size), drawn))
        found.append(KeyFigure("Expected utility", words.number(result.expected_utility, 6)))
    return found + groups.parity_figure(result.parity_gap)


def charts(people: pl.DataFrame) -> list[Chart]:
    return [_merit_chart(people), _measures_chart(people)]


def _merit_chart(people: pl.DataFrame) -> Chart:
    caption = "What each candidate adds to the others whom the policy selects."
    lottery = leaves_to_chance(people)
    if lottery:
        caption += " Likely means a chance of 50% or more."
    if len(people) > MOST_NAMED:
        images = candidates.ranked_plot(people, "contribution", _BY_CHANCE, Scale("Contribution"))
        return Chart("Merit per candidate", caption, images)
    panels = [Panel("Contribution", candidates.bars(people, "contribution", _BY_CHANCE))]
    if lottery:
        chances = candidates.bars(people, "probability", _BY_CHANCE)
        panels.append(Panel("Chance of selection", chances, percent=True))
    return Chart("Merit per candidate", caption, row_chart(people["id"].to_list(), panels))


def _measures_chart(people: pl.DataFrame) -> Chart:
    caption = (
        "EMC is what always selecting someone would add. The gradient is their contribution: how "
        "fast expected utility rises with their chance."
    )
    measures = {"EMC": "emc", "Shapley value": "shapley", "Gradient": "contribution"}
    title = "EMC beside the Shapley value and the gradient"
    if people["shapley"].has_nulls():
        del measures["Shapley value"]
        title = "EMC beside the gradient"
    else:
        caption += " The Shapley value is their average worth over all sets, whatever the policy."
    if len(people) > MOST_NAMED and people["probability"].has_nulls():
        people = people.head(MOST_NAMED)
        caption += f" Shown are the {MOST_NAMED} strongest."
    elif len(people) > MOST_NAMED:
        likely, unlikely = people.filter(_CHANCE >= 0.5), people.filter(_CHANCE < 0.5)
        chosen = pl.concat([likely.head(5), likely.tail(5), unlikely.head(10)])
        people = chosen.unique("place").sort("place")
        caption += (
            " Shown are the strongest and the weakest of those likely to be selected, and the "
            "strongest of the rest."
        )
    panels = [
        Panel(heading, candidates.bars(people, column, _BY_CHANCE))
        for heading, column in measures.items()
    ]
    return Chart(title, caption, row_chart(people["id"].to_list(), panels))


def tables(result: Evaluation, people: pl.DataFrame) -> list[Table]:
    return [*groups.table(result.groups), *_swap_table(result.stability), _candidate_table(people)]


def _swap_table(stability: Stability | None) -> list[Table]:
    if stability is None or not stability.worst_swaps:
        return []
    swaps = deviation_in_words(stability.swap_deviation, stability.swap_deviation_error)
    table = tabulate(
        "Swaps that would gain if no constraint applied",
        stability.worst_swaps,
        {
            "Take": lambda swap: words.name(swap.add),
            "In place of": lambda swap: words.name(swap.remove),
            "Gain": lambda swap: words.number(swap.gain),
            "Difference in chance, in points": lambda swap: words.points(swap.probability_gap),
        },
        f"These are up to ten, and constraints may forbid them. In all, the swap deviation is "
        f"{swaps} and the local deviation is {words.number(stability.local_deviation)}.",
        text_columns=2,
    )
    return [table]


def _candidate_table(people: pl.DataFrame) -> Table:
    columns: Columns[dict[str, Any]] = {
        "Candidate": lambda row: words.person(row["id"], row["carried"])
    }
    if not people["probability"].has_nulls():
        columns["Chance of selection"] = lambda row: words.percent(row["probability"])
    columns["Contribution"] = lambda row: words.number(row["contribution"])
    columns["EMC"] = lambda row: words.number(row["emc"])
    if not people["shapley"].has_nulls():
        columns["Shapley value"] = lambda row: words.number(row["shapley"])
    caption = f"Highest contribution first.{candidates.first_of(people)}"
    return tabulate(
        "Candidates", people.head(MOST_LISTED).to_dicts(), columns, caption, excerpt=True
    )
