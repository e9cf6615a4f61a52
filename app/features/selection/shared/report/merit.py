"""Candidates' merit and a policy's stability, as evaluations and optimizations show them."""

from typing import Any

import polars as pl

from app.features.selection.shared.findings import (
    deviation_in_words,
    leaves_to_chance,
)
from app.features.selection.shared.report import candidates, groups
from app.features.selection.shared.report.candidates import MOST_LISTED, MOST_NAMED, Subset
from app.features.selection.shared.schemas.merit import Evaluation, Stability, Swap
from app.features.selection.shared.schemas.utilities import AdditiveUtility, UtilitySpec
from app.features.selection.shared.tables import ADDS, ALWAYS, ON_AVERAGE
from app.reports import words
from app.reports.charts import MUTED, Look, Panel, Scale, nth_look, row_chart
from app.reports.parts import Chart, Columns, KeyFigure, Table, tabulate

_CHANCE = pl.col("probability")
_BY_CHANCE = (
    Subset("Selected", _CHANCE == 1, nth_look(0)),
    Subset("Likely", (_CHANCE >= 0.5) & (_CHANCE < 1), Look("#56b4e9", "s", "-.")),
    Subset("Unlikely", (_CHANCE > 0) & (_CHANCE < 0.5), Look("#e69f00", "D", ":")),
    Subset("Not selected", _CHANCE == 0, MUTED),
    Subset("Everyone", _CHANCE.is_null(), nth_look(0)),
)

MERIT = (
    "Worth (utility) belongs to a whole selection, and for a lottery it is the average over draws. "
    "What a candidate adds is the worth with them, less that without them, while everyone else is "
    "chosen as before. The gain if they were always selected (their expected marginal "
    "contribution, or EMC) is 0 for someone who is sure of a place. What they add on average "
    "(their Shapley value) is over all possible selections. Merit in this sense depends on who "
    "else is selected, and is only as good as what is valued and the data behind it."
)
DEVIATIONS = (
    "The gain from all swaps (the swap deviation) adds up what exchanging a likelier candidate for "
    "a less likely one would gain, weighted by the difference in their chances. The gain from all "
    "additions (the local deviation) adds up what always selecting each one would gain. Both are 0 "
    "where merit is followed, and both ignore the rules: a full intake can be the best allowed and "
    "still gain from one more person."
)


def ranked(result: Evaluation) -> pl.DataFrame:
    frame = result.candidates.frame.cast({"probability": pl.Float64, "shapley": pl.Float64})
    return candidates.in_order(frame, "contribution")


def worth(result: Evaluation, utility: UtilitySpec, note: str = "") -> KeyFigure:
    label = "Worth"
    if isinstance(utility, AdditiveUtility) and utility.value_column and not utility.cost:
        label = f"Worth: total {words.quoted(utility.value_column)}"
    label += ", on average" * leaves_to_chance(result.candidates.frame)
    return KeyFigure(label, words.number(result.expected_utility, 7), note)


def charts(result: Evaluation, people: pl.DataFrame) -> list[Chart]:
    """Where nobody is selected, the three measures are one."""
    if people["probability"].has_nulls():
        return [_merit_chart(people, "On average, over all possible selections.")]
    return [
        _merit_chart(people, "Beside the others who are selected."),
        *groups.chart(result.groups, groups.OVER_DRAWS * leaves_to_chance(people)),
        _measures_chart(people),
    ]


def _merit_chart(people: pl.DataFrame, caption: str) -> Chart:
    title, lottery = "What each candidate adds", leaves_to_chance(people)
    if lottery:
        caption += " Likely means a chance of 50% or more."
    if len(people) > MOST_NAMED:
        images = candidates.ranked_plot(people, "contribution", _BY_CHANCE, Scale(ADDS))
        return Chart(title, caption, images)
    panels = [Panel(ADDS, candidates.bars(people, "contribution", _BY_CHANCE))]
    if lottery:
        chances = candidates.bars(people, "probability", _BY_CHANCE)
        panels.append(Panel("Chance of selection", chances, percent=True))
    return Chart(title, caption, row_chart(people["id"].to_list(), panels))


def _measures_chart(people: pl.DataFrame) -> Chart:
    caption = "Nothing is gained by always selecting someone who is sure of a place."
    measures = {ADDS: "contribution", ALWAYS: "emc"}
    if not people["shapley"].has_nulls():
        measures[ON_AVERAGE] = "shapley"
        caption += " The average is over all possible selections."
    if len(people) > MOST_NAMED:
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
    images = row_chart(people["id"].to_list(), panels)
    return Chart("The measures of merit, side by side", caption, images)


def tables(result: Evaluation, people: pl.DataFrame) -> list[Table]:
    lottery = leaves_to_chance(people)
    return [
        *groups.table(result.groups, groups.OVER_DRAWS * lottery),
        *_swap_table(result.stability, by_chance=lottery),
        _candidate_table(people),
    ]


def _swap_table(stability: Stability | None, *, by_chance: bool) -> list[Table]:
    if stability is None or not stability.worst_swaps:
        return []
    columns: Columns[Swap] = {
        "Take": lambda swap: words.name(swap.add),
        "In place of": lambda swap: words.name(swap.remove),
        "Gain": lambda swap: words.number(swap.gain),
    }
    if by_chance:
        columns["Difference in chance, in points"] = lambda swap: words.points(swap.probability_gap)
    swaps = deviation_in_words(stability.swap_deviation, stability.swap_deviation_error)
    caption = (
        f"These are up to ten, and rules may forbid them. The gain from all swaps is {swaps}, and "
        f"that from all additions is {words.number(stability.local_deviation)}."
    )
    title = "Swaps that would gain if there were no rules"
    return [tabulate(title, stability.worst_swaps, columns, caption, text_columns=2)]


def _candidate_table(people: pl.DataFrame) -> Table:
    columns: Columns[dict[str, Any]] = {
        "Candidate": lambda row: words.person(row["id"], row["carried"])
    }
    adds: Columns[dict[str, Any]] = {ADDS: lambda row: words.number(row["contribution"])}
    if leaves_to_chance(people):
        columns["Chance of selection"] = lambda row: words.percent(row["probability"])
        columns |= adds | {ALWAYS: lambda row: words.number(row["emc"])}
    elif not people["probability"].has_nulls():
        columns["Selected"] = lambda row: words.yes_no(row["probability"] == 1)
        columns |= adds
    if not people["shapley"].has_nulls():
        columns[ON_AVERAGE] = lambda row: words.number(row["shapley"])
    caption = f"Those who add the most come first.{candidates.first_of(people)}"
    return tabulate(
        "Candidates", people.head(MOST_LISTED).to_dicts(), columns, caption, excerpt=True
    )
