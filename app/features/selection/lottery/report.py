"""The report of a lottery: who has which chance, and why some have less."""

import polars as pl

from app.core.selection.lottery.pressure import equal_chance
from app.features.selection.lottery import report_merit
from app.features.selection.lottery.schemas import LotteryRequest, LotteryResult
from app.features.selection.shared.report import candidates, constraints, groups
from app.features.selection.shared.report.lotteries import chance
from app.reports import words
from app.reports.charts import MUTED, Mark, Panel, Scale, Series, nth_look, row_chart
from app.reports.parts import Chart, KeyFigure, Report, Table, tabulate

_EVERYONE = (candidates.Subset("Candidates", pl.lit(True), nth_look(0)),)
_MOST_VALUES = 30
_METHOD = (
    "The lottery is a list of possible selections, each with a chance, and every one was checked "
    "against every rule. Among such lotteries it seeks the one whose lowest chance for a person is "
    "highest, then its next lowest, and so on (leximin). People who are alike under every rule "
    "have the same chance. People are then exchanged between equally likely selections, which "
    "changes nobody's chance and lets more pairs of them meet."
)
_COMMITMENT = (
    "The commitment is a fingerprint (SHA-256) of that list. With it and a public seed that was "
    "unknown when it was published, anyone can work out which selection is drawn."
)


def describe(request: LotteryRequest, result: LotteryResult) -> Report:
    if request.merit:
        return report_merit.describe(result, _COMMITMENT)
    people = candidates.in_order(result.candidates.frame, "probability")
    included, excluded = len(request.constraints.include), len(request.constraints.exclude)
    equal = equal_chance(result.expected_size, len(people), included, excluded)
    return Report(
        title="A lottery in which every draw meets the rules",
        figures=[
            report_merit.places(result),
            KeyFigure("Chance if all were equal", chance(equal)),
            KeyFigure("Possible selections", words.count(len(result.policy.sets))),
        ],
        charts=[_chance_chart(people, equal), *groups.chart(result.groups, groups.OVER_DRAWS)],
        tables=[
            *constraints.table(
                result.constraints_met, "From the lowest to the highest in any draw."
            ),
            _limit_table(result.limits.frame),
            *groups.table(result.groups, groups.OVER_DRAWS),
            *groups.roll("Those whom the rules leave no chance", result.impossible, people=people),
            _candidate_table(people),
        ],
        method=[_METHOD, _COMMITMENT],
    )


def _chance_chart(people: pl.DataFrame, equal: float) -> Chart:
    label, caption = "Chance of selection", ""
    if len(people) > candidates.MOST_NAMED:
        levels = candidates.FROM_ZERO, Mark("level", [], [equal], "Equal chances", MUTED)
        scale = Scale(label, "percent")
        images = candidates.ranked_plot(people, "probability", _EVERYONE, scale, *levels)
    else:
        bars = Series(people["probability"].to_list(), bars=True)
        images = row_chart(people["id"].to_list(), [Panel(label, [bars], percent=True, line=equal)])
        caption = "The line marks equal chances."
    return Chart("Who has which chance", caption, images)


def _limit_table(limits: pl.DataFrame) -> Table:
    telling = (pl.len().over("constraint") <= _MOST_VALUES) | pl.col("binding").is_not_null()
    shown = limits.filter(telling).sort("mean_probability", nulls_last=True, maintain_order=True)
    left_out = f" A limit on over {_MOST_VALUES} values shows those that equal chances would break."
    return tabulate(
        "What each rule does to the chances",
        shown.to_dicts(),
        {
            "Rule": lambda row: constraints.called(row["name"], row["subject"]),
            "At least": lambda row: words.number(row["min"], 12),
            "At most": lambda row: words.number(row["max"], 12),
            "With equal chances": lambda row: words.number(row["if_equal"]),
            "In this lottery": lambda row: words.number(row["expected"]),
            "Their chance": lambda row: chance(row["mean_probability"]),
        },
        "Each rule's total in an average draw, and the average chance of those who count toward "
        "it. Lowest chance first." + left_out * (len(shown) < len(limits)),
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
