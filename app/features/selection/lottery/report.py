"""The report of a lottery: who has which chance, and why some have less."""

import polars as pl

from app.core.selection.lottery.pressure import equal_chance
from app.features.selection.lottery import report_merit
from app.features.selection.lottery.schemas import LotteryRequest, LotteryResult
from app.features.selection.shared.report import candidates, constraints, groups
from app.features.selection.shared.report.lotteries import chance, open_chances
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.plots import Mark, Scale
from app.reports.charts.rows import Panel, Series, row_chart
from app.reports.parts import Chart, KeyFigure, Report, Table, tabulate

_EVERYONE = (candidates.Subset("Candidates", pl.lit(True), canvas.look(0)),)
_MOST_VALUES = 30
_METHOD = (
    "The lottery is a list of sets, each with a probability, and every set was checked against "
    "every constraint. Among such lotteries it seeks the one whose lowest chance is highest, then "
    "its next lowest, and so on (leximin). People who are alike in every constraint have the same "
    "chance. People are then exchanged between equally likely sets, which changes nobody's chance "
    "and lets more pairs of them meet."
)
_COMMITMENT = (
    "The commitment is a SHA-256 of the sets and their probabilities. With it and a seed text "
    "that was unknown when it was published, anyone can work out which set is drawn."
)


def describe(request: LotteryRequest, result: LotteryResult) -> Report:
    if request.merit:
        return report_merit.describe(result, _COMMITMENT)
    people = candidates.in_order(result.candidates.frame, "probability")
    included, excluded = len(request.constraints.include), len(request.constraints.exclude)
    chances = open_chances(result, included=included, excluded=excluded).tolist()
    among = "of those left to chance" if len(chances) < len(people) else ""
    equal = equal_chance(result.expected_size, len(people), included, excluded)
    return Report(
        title="A lottery in which every draw is valid",
        figures=[
            KeyFigure("Candidates", words.count(len(people))),
            KeyFigure("Places", words.count(result.expected_size), "on average"),
            KeyFigure("Lowest chance", chance(min(chances, default=None)), among),
            KeyFigure("Highest chance", chance(max(chances, default=None)), among),
            KeyFigure("Possible sets", words.count(len(result.policy.sets))),
        ],
        charts=[_chance_chart(people, equal), *groups.chart(result.groups)],
        tables=[
            *constraints.table(result.constraints_met, "The range is over all the listed sets."),
            _limit_table(result.limits.frame),
            *groups.table(result.groups),
            *groups.roll("Those who are in no valid set", result.impossible, people=people),
            _candidate_table(people),
        ],
        method=[_METHOD, _COMMITMENT],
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
    telling = (pl.len().over("constraint") <= _MOST_VALUES) | pl.col("binding").is_not_null()
    shown = limits.filter(telling).sort("mean_probability", nulls_last=True, maintain_order=True)
    left_out = f" A limit on over {_MOST_VALUES} values shows those that equal chances would break."
    return tabulate(
        "What each constraint does to the chances",
        shown.to_dicts(),
        {
            "Constraint": lambda row: constraints.called(row["name"], row["subject"]),
            "At least": lambda row: words.number(row["min"], 12),
            "At most": lambda row: words.number(row["max"], 12),
            "If equal": lambda row: words.number(row["if_equal"]),
            "On average": lambda row: words.number(row["expected"]),
            "Mean chance": lambda row: chance(row["mean_probability"]),
        },
        "The total if chances were equal, its average in this lottery, and the mean chance of "
        "those who count toward it. Lowest chance first." + left_out * (len(shown) < len(limits)),
    )


def _candidate_table(people: pl.DataFrame) -> Table:
    rows = people.sort("probability", maintain_order=True).head(candidates.MOST_LISTED).to_dicts()
    return tabulate(
        "Candidates",
        rows,
        {"Candidate": lambda row: words.person(row["id"], row["carried"])}
        | groups.column(rows)
        | {"Chance of selection": lambda row: chance(row["probability"])},
        f"Lowest chance first.{candidates.first_of(people)}",
        text_columns=1 + len(groups.column(rows)),
        excerpt=True,
    )
