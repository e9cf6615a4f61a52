"""The report of a lottery: who has which chance, and why some have less."""

from typing import Any

import polars as pl

from app.features.selection.lottery.schemas import LotteryRequest, LotteryResult
from app.features.selection.shared.report import candidates, groups
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.plots import Mark, Scale
from app.reports.charts.rows import Panel, Series, row_chart
from app.reports.parts import Chart, KeyFigure, Report, Table, tabulate

_EVERYONE = (candidates.Subset("Candidates", pl.lit(True), canvas.look(0)),)
_MOST_EXPLAINED = 3
_METHOD = [
    "The lottery is a list of sets, each with a probability, and every set was checked against "
    "every constraint. Among such lotteries it seeks the one whose lowest chance is highest, then "
    "its next lowest, and so on (leximin). People who are alike in every constraint have the same "
    "chance. The chances that two people are selected together are not evened out.",
    "The commitment is a SHA-256 of the sets and their probabilities. With it and a seed text "
    "that was unknown when it was published, anyone can work out which set is drawn.",
]


def describe(request: LotteryRequest, result: LotteryResult) -> Report:
    people = candidates.in_order(result.candidates.frame, "probability")
    chances = people["probability"].to_numpy()
    some = chances[chances > 0] if chances.any() else chances
    lowest, highest = _chance(some.min()), _chance(some.max())
    finding = f"Chances run from {lowest} to {highest}"
    if lowest == highest:
        finding = f"The chance is {lowest} for {words.counted(len(some), 'candidate')}"
    if none := len(chances) - len(some):
        finding += f", and {words.counted(none, 'candidate has', 'candidates have')} none"
    limits = result.limits.frame.sort("mean_probability", nulls_last=True, maintain_order=True)
    equal = result.expected_size / len(people)
    return Report(
        title="A lottery in which every draw is valid",
        finding=f"{finding}.",
        good_outcome="Being selected is taken to be the good outcome for a candidate.",
        details=[
            _how_equal(result, equal),
            *_reasons(limits, equal=lowest == highest),
            "This job draws nobody. Before the draw, publish its list of sets, or panels, and its "
            f"commitment: {result.commitment}",
        ],
        figures=[
            KeyFigure("Candidates", words.count(len(people))),
            KeyFigure("Places", words.count(result.expected_size), "on average"),
            KeyFigure("Lowest chance", lowest, "of those who have one" if none else ""),
            KeyFigure("Highest chance", highest),
            KeyFigure("Possible sets", words.count(len(result.policy.sets))),
        ],
        charts=[_chance_chart(people, equal), *groups.chart(result.groups)],
        tables=[
            _limit_table(limits),
            *groups.table(result.groups),
            *groups.roll("Those who are in no valid set", result.impossible),
            _candidate_table(people),
        ],
        method=_METHOD,
    )


def _chance(share: float | None) -> str:
    """In a large pool all chances are small, so three digits are shown."""
    if share is None or not 0 < share < 0.1:
        return words.percent(share)
    return f"{words.number(100 * share, 3)}%"


def _how_equal(result: LotteryResult, equal: float) -> str:
    proof = "No such lottery can raise a chance without lowering one that is no higher."
    if not result.converged:
        proof = "It was not proven to be the most equal one."
    return (
        f"Every set that this lottery can draw meets all the constraints. {proof} "
        f"Equal chances would be {_chance(equal)}."
    )


def _reasons(limits: pl.DataFrame, *, equal: bool) -> list[str]:
    capped = limits.filter(pl.col("binding") == "max").head(_MOST_EXPLAINED).to_dicts()
    lifted = limits.filter(pl.col("binding") == "min").tail(_MOST_EXPLAINED).to_dicts()[::-1]
    reasons = [
        f"Why some have {less}: " + " ".join(map(_reason, rows))
        for less, rows in (("less", capped), ("more, which leaves less for others", lifted))
        if rows
    ]
    if reasons or equal:
        return reasons
    return [
        "No single quota or limit rules out equal chances on average. They differ because each "
        "set must meet all the constraints at once, with whole people."
    ]


def _reason(row: dict[str, Any]) -> str:
    side = "at most" if row["binding"] == "max" else "at least"
    return (
        f"With equal chances, {words.visible(row['subject'])} would average "
        f"{words.number(row['if_equal'])}, and it must be {side} "
        f"{words.number(row[row['binding']], 12)}."
    )


def _chance_chart(people: pl.DataFrame, equal: float) -> Chart:
    label, caption = "Chance of selection", "Each candidate's chance of being in the set drawn."
    if len(people) > candidates.MOST_NAMED:
        # A line of one point draws nothing, but starts the axis at 0, which keeps ratios honest.
        levels = Mark("line", [0], [0]), Mark("level", [], [equal], "Equal chances", canvas.MUTED)
        scale = Scale(label, "percent")
        images = candidates.ranked_plot(people, "probability", _EVERYONE, scale, *levels)
    else:
        bars = Series(people["probability"].to_list(), bars=True)
        images = row_chart(people["id"].to_list(), [Panel(label, [bars], percent=True, line=equal)])
        caption += " The line marks equal chances."
    return Chart("Who has which chance", caption, images)


def _limit_table(limits: pl.DataFrame) -> Table:
    return tabulate(
        "What each constraint does",
        limits.to_dicts(),
        {
            "Constraint": lambda row: row["constraint"],
            "What is totalled": lambda row: words.visible(row["subject"]),
            "At least": lambda row: words.number(row["min"], 12),
            "At most": lambda row: words.number(row["max"], 12),
            "If equal": lambda row: words.number(row["if_equal"]),
            "On average": lambda row: words.number(row["expected"]),
            "Mean chance": lambda row: _chance(row["mean_probability"]),
        },
        "The total if chances were equal, its average in this lottery, and the mean chance of "
        "those who count toward it. Lowest chance first.",
        text_columns=2,
    )


def _candidate_table(people: pl.DataFrame) -> Table:
    rows = people.sort("probability", maintain_order=True).head(candidates.MOST_LISTED).to_dicts()
    return tabulate(
        "Candidates",
        rows,
        {"Candidate": lambda row: words.name(row["id"])}
        | groups.column(rows)
        | {"Chance of selection": lambda row: _chance(row["probability"])},
        f"Lowest chance first.{candidates.first_of(people)}",
        text_columns=1 + len(groups.column(rows)),
    )
