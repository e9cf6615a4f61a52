"""The report of ratings: merits, reviewers, and where another review would help."""

import math
from typing import Any

import polars as pl

from app.features.selection.ratings.schemas import RatingsRequest, RatingsResult
from app.features.selection.shared.report.candidates import MOST_LISTED, MOST_NAMED, first_of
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
from app.reports.parts import Cell, Chart, Columns, KeyFigure, Report, Table, largest, tabulate

Row = dict[str, Any]

_FEW = 10
_MOST_DRAWN = 150
_STANDINGS = {"above": "Clearly above", "close": "Too close to call", "below": "Clearly below"}
_LOOKS = {"above": nth_look(0), "close": nth_look(1), "below": MUTED}
_METHOD = [
    "Each score is taken to be a mean, plus the candidate's merit, plus the reviewer's effect, "
    "plus noise. The scores show how much each part typically varies (its standard deviation, by "
    "restricted maximum likelihood). A merit "
    "is the score to expect from an average reviewer, given all the reviews. It is pulled toward "
    "the average, and more so for someone with few reviews.",
    "Ranges are 95% intervals. In the tables, they include the doubt about the level of the whole "
    "scale. That changes no ranking, so the chart and the standings against the line leave it out. "
    "The model assumes that a reviewer is equally harsh on everyone, and that the steps of the "
    "scale are equal.",
]


def describe(request: RatingsRequest, result: RatingsResult) -> Report:
    deviations = result.deviations
    widest = max(deviations.candidates, deviations.noise)
    decimals = pl.lit(max(2 - math.floor(math.log10(3 * widest)), 0))
    people = result.candidates.frame.unnest("merit").with_columns(
        decimals=decimals,
        place=pl.col("value").rank("min", descending=True),
        plain_place=pl.col("mean").rank("min", descending=True),
    )
    reviewers = result.reviewers.frame.unnest("effect").with_columns(decimals=decimals).to_dicts()
    spreads = {
        "Candidates differ by": deviations.candidates,
        "Reviewers differ by": deviations.reviewers,
        "Chance moves a score by": deviations.noise,
    }
    scores = words.counted(int(people["reviews"].sum()), "score")
    return Report(
        title="Merit from reviewers' scores",
        figures=[
            KeyFigure("Reviewers", words.count(len(reviewers)), scores),
            *(KeyFigure(k, words.number(v, 3), "typically") for k, v in spreads.items()),
        ],
        charts=[_merit_chart(people, result.line), _reviewer_chart(reviewers)],
        tables=[
            _merit_table(people, result.line),
            *_moved_table(people),
            _review_table(people, result.line),
            _reviewer_table(reviewers),
        ],
        method=_METHOD,
    )


def _merit_chart(people: pl.DataFrame, line: float | None) -> Chart:
    reach = 1.96 * pl.col("merit_error")
    people = people.with_columns(low=pl.col("value") - reach, high=pl.col("value") + reach)
    caption = "Each merit, with its 95% range for comparing it with the others."
    caption += " The dashed line is between the last place and the first one out." * (
        line is not None
    )
    if len(people) <= MOST_NAMED:
        value, low, high, mean = (people[c].to_list() for c in ("value", "low", "high", "mean"))
        series = [
            Series(value, "Merit", low=low, high=high),
            Series(mean, "Plain average", MUTED),
        ]
        images = row_chart(people["id"].to_list(), [Panel("Score", series, line=line)])
        return Chart("Merit", caption, images)
    step = -(-len(people) // _MOST_DRAWN)
    caption += f" One candidate in {step:,} is drawn." * (step > 1)
    shown = people.with_row_index("order", offset=1).gather_every(step)
    marks = [] if line is None else [Mark("level", [], [line], "The line", MUTED)]
    for (standing,), some in shown.group_by("standing", maintain_order=True):
        x, y, low, high = (some[c].to_list() for c in ("order", "value", "low", "high"))
        name, look = _STANDINGS.get(standing, ""), _LOOKS.get(standing, nth_look(0))
        marks.append(Mark("points", x, y, name, look, low, high))
    order = Scale("Candidates, from highest to lowest", "whole")
    return Chart("Merit", caption, plot_chart(Plot(marks, order, Scale("Merit"))))


def _reviewer_chart(reviewers: list[Row]) -> Chart:
    shown, _ = largest(reviewers, lambda row: row["reviews"])
    value, low, high = ([row[key] for row in shown] for key in ("value", "low", "high"))
    panel = Panel("Added to each score", [Series(value, low=low, high=high)])
    caption = "Left of zero, a reviewer is harsher than the average. Lines are 95% ranges."
    if len(shown) < len(reviewers):
        caption += f" Only the {len(shown)} who gave the most scores are drawn."
    images = row_chart([row["id"] for row in shown], [panel])
    return Chart("How harsh each reviewer is", caption, images)


def _score(row: Row, value: float, sign: str = "") -> str:
    """All scores have the same decimals, so that columns line up and corrections add up."""
    return f"{value:{sign}z,.{row['decimals']}f}".replace("-", "−")


def _estimate(row: Row) -> Cell:
    value, low, high = (_score(row, row[key]) for key in ("value", "low", "high"))
    return Cell(value, f"{low} to {high}")


_PERSON: Columns[Row] = {"Candidate": lambda row: words.person(row["id"], row["carried"])}
_REVIEWS: Columns[Row] = {"Reviews": lambda row: words.count(row["reviews"])}
_MEAN: Columns[Row] = {"Plain average": lambda row: _score(row, row["mean"])}


def _merit_table(people: pl.DataFrame, line: float | None) -> Table:
    standing: Columns[Row] = {"Against the line": lambda row: _STANDINGS[row["standing"]]}
    start = _PERSON | ({} if line is None else standing)
    return tabulate(
        "Candidates",
        people.head(MOST_LISTED).to_dicts(),
        start | _REVIEWS | _MEAN | {"Merit": _estimate},
        f"Highest merit first.{first_of(people)}",
        text_columns=len(start),
        excerpt=True,
    )


def _moved_table(people: pl.DataFrame) -> list[Table]:
    # Those who share a plain mean share its places, and a move among those is none.
    last = pl.col("mean").rank("max", descending=True).cast(pl.Int64)
    place = pl.col("place").cast(pl.Int64)
    moved = people.with_columns(by=(place - place.clip(pl.col("plain_place"), last)).abs())
    rows = moved.filter(pl.col("by") > 0).sort("by", descending=True, maintain_order=True)
    if rows.is_empty():
        return []
    columns: Columns[Row] = {
        "Place by average": lambda row: words.count(row["plain_place"]),
        "Place by merit": lambda row: words.count(row["place"]),
        **_MEAN,
        "For their reviewers": lambda row: _score(row, -row["reviewer_effect"], "+"),
        "For chance": lambda row: _score(
            row, row["value"] - row["mean"] + row["reviewer_effect"], "+"
        ),
        "Merit": lambda row: _score(row, row["value"]),
    }
    caption = (
        "Merit is the plain average with two corrections. One adds what harsh reviewers took, or "
        "takes what generous ones gave. The other is toward the average, since a few scores that "
        "are very high or low are partly chance."
    )
    return [tabulate("Who moved most", rows.head(_FEW).to_dicts(), _PERSON | columns, caption)]


def _review_table(people: pl.DataFrame, line: float | None) -> Table:
    by, caption = "review_value", "One more score is likeliest to improve the selection here."
    if line is None:
        by = "merit_error"
        caption = "These merits are the least sure. With the number of places, this would list "
        caption += "those for whom a review could change the selection."
    rows = people.sort(by, descending=True, maintain_order=True).head(_FEW).to_dicts()
    columns = _PERSON | _REVIEWS | {"Merit": _estimate}
    return tabulate("Where another review would help most", rows, columns, caption)


def _reviewer_table(reviewers: list[Row]) -> Table:
    columns: Columns[Row] = {"Reviewer": lambda row: words.name(row["id"])}
    if any(row["panel"] > 1 for row in reviewers):
        columns["Panel"] = lambda row: words.count(row["panel"])
    columns |= _REVIEWS | _MEAN | {"Added to each score": _estimate}
    return tabulate("Reviewers", reviewers, columns, "Harshest first.", excerpt=True)
