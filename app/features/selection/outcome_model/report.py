"""The report of an outcome model."""

from app.features.selection.outcome_model.schemas import (
    GroupScore,
    OutcomeModelRequest,
    OutcomeModelResult,
)
from app.inputs.schemas import Feature
from app.reports import words
from app.reports.charts import MUTED, Panel, Series, nth_look, row_chart
from app.reports.parts import Chart, KeyFigure, Report, Table, largest, tabulate

_MOST_PANELS = 3
_CHANCES = (
    "An outcome of yes or no is fitted as 1 or 0, and a logistic curve turns that fit into the "
    "chance of a yes. Its errors are those of the chance."
)


def describe(request: OutcomeModelRequest, result: OutcomeModelResult) -> Report:
    dropped = f"{result.dropped_rows:,} more had no outcome" if result.dropped_rows else ""
    return Report(
        title="Outcome model",
        figures=[
            KeyFigure("Rows learned from", words.count(result.rows), dropped),
            KeyFigure("Columns used", words.count(len(result.features))),
            *(
                KeyFigure("Typical error", words.number(s.rmse, 3), f"in {words.name(s.outcome)}")
                for s in result.scores[:_MOST_PANELS]
            ),
        ],
        charts=[_score_chart(result), *_bias_chart(result)],
        tables=[_score_table(result), *_group_table(result), _feature_table(result)],
        method=[
            "Each outcome is predicted by a weighted sum of the columns (ridge regression), and "
            "tested on a fifth of the rows at a time that it did not learn from. Explaining 0% of "
            "the variation (R²) is no better than giving everyone the average, and less is worse. "
            "A model beats the average where it explains at least 1%, beyond chance. The typical "
            "error (root mean squared) is in the outcome's units. “Give or take” is two standard "
            "errors.",
            *[_CHANCES] * bool(result.yes_no_outcomes),
        ],
    )


def _score_chart(result: OutcomeModelResult) -> Chart:
    series = [
        Series(
            [s.r2 if s.beats_the_mean == beats else None for s in result.scores],
            name,
            look,
            bars=True,
        )
        for name, beats, look in (
            ("Beats the average", True, nth_look(0)),
            ("Not shown to beat the average", False, MUTED),
        )
    ]
    panel = Panel("Variation explained", series, percent=True, line=1)
    images = row_chart([score.outcome for score in result.scores], [panel])
    return Chart("How well each outcome is predicted", "The dashed line would be perfect.", images)


def _bias_chart(result: OutcomeModelResult) -> list[Chart]:
    if not result.group_scores:
        return []
    outcomes = [score.outcome for score in result.scores[:_MOST_PANELS]]
    by_group: dict[tuple[str, ...], dict[str, GroupScore]] = {}
    for score in result.group_scores:
        by_group.setdefault(tuple(score.group.values()), {})[score.outcome] = score
    shown, remark = largest(list(by_group.values()), lambda own: own[outcomes[0]].rows)
    if len(outcomes) < len(result.scores):
        remark += f" Only the first {len(outcomes)} outcomes are drawn."
    panels = [
        Panel(title, [_bias_series([own[outcome] for own in shown])])
        for outcome, title in zip(
            outcomes, words.labels(outcomes, 60 // len(outcomes)), strict=True
        )
    ]
    names = [words.group_text(own[outcomes[0]].group) for own in shown]
    caption = (
        "Left of zero, a group does better than predicted. A line that crosses zero shows a "
        f"difference that chance could explain.{remark}"
    )
    return [Chart("Whom the model overrates and underrates", caption, row_chart(names, panels))]


def _bias_series(scores: list[GroupScore]) -> Series:
    def end(score: GroupScore, side: int) -> float | None:
        if score.bias is None or score.bias_error is None:
            return None
        return score.bias + 2 * side * score.bias_error

    low, high = [end(score, -1) for score in scores], [end(score, 1) for score in scores]
    return Series([score.bias for score in scores], low=low, high=high)


def _score_table(result: OutcomeModelResult) -> Table:
    return tabulate(
        "Outcomes",
        result.scores,
        {
            "Outcome": lambda score: words.name(score.outcome),
            "Rows": lambda score: words.count(score.rows),
            "Variation explained": lambda score: words.percent(score.r2),
            "Typical error": lambda score: words.number(score.rmse),
            "Beats the average": lambda score: "yes" if score.beats_the_mean else "not shown",
        },
    )


def _group_table(result: OutcomeModelResult) -> list[Table]:
    if not (scores := result.group_scores):
        return []
    table = tabulate(
        "Errors by group",
        scores,
        {
            words.group_header(scores[0].group): lambda score: words.group_name(score.group),
            "Outcome": lambda score: words.name(score.outcome),
            "Rows": lambda score: words.count(score.rows),
            "Typical error": lambda score: words.number(score.rmse),
            "Overrated by": lambda score: words.number(score.bias, 3),
            "Give or take": lambda s: words.number(s.bias_error and 2 * s.bias_error, 2),
        },
        text_columns=2,
    )
    return [table]


def _feature_table(result: OutcomeModelResult) -> Table:
    def seen(feature: Feature) -> str:
        if feature.categories is not None:
            return f"Categories {words.listing(map(words.quoted, feature.categories))}"
        return f"Numbers from {words.number(feature.low)} to {words.number(feature.high)}"

    return tabulate(
        "Columns used",
        result.features,
        {
            "Column": lambda feature: words.name(feature.column),
            "Read as": seen,
            "Missing": lambda feature: words.count(feature.missing),
        },
        "A missing value was given the average.",
        text_columns=2,
    )
