"""The report of an outcome model."""

from app.features.selection.outcome_model.schemas import (
    GroupScore,
    OutcomeModelRequest,
    OutcomeModelResult,
)
from app.inputs.schemas import Feature
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.rows import Panel, Series, row_chart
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
            KeyFigure("Rows", words.count(result.rows), dropped),
            KeyFigure("Features", words.count(len(result.features))),
            KeyFigure("Outcomes", words.count(len(result.scores))),
        ],
        charts=[_score_chart(result), *_bias_chart(result)],
        tables=[_score_table(result), *_group_table(result), _feature_table(result)],
        method=[
            "Each outcome is a ridge regression on the features, scored by five-fold "
            "cross-validation. R² is the share of an outcome's variance that the model explains: 0 "
            "is no better than predicting the mean for everyone, and it can be negative. A model "
            "beats the mean where R² is at least 1% and the gain is beyond chance. The typical "
            "error is the root mean squared error, in the outcome's units.",
            *[_CHANCES] * bool(result.yes_no_outcomes),
            f"The model's id is {result.outcome_model_id}.",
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
            ("Beats the mean", True, canvas.look(0)),
            ("Not shown to beat the mean", False, canvas.MUTED),
        )
    ]
    panel = Panel("Variation explained (R²)", series, percent=True, line=1)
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
        "The mean prediction less the mean outcome: left of zero, a group is underrated. Lines "
        f"reach two standard errors to each side.{remark}"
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
            "R²": lambda score: words.percent(score.r2),
            "Typical error": lambda score: words.number(score.rmse),
            "Beats the mean": lambda score: "yes" if score.beats_the_mean else "not shown",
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
            "Its standard error": lambda score: words.number(score.bias_error, 2),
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
        "Features",
        result.features,
        {
            "Column": lambda feature: words.name(feature.column),
            "Read as": seen,
            "Missing": lambda feature: words.count(feature.missing),
        },
        "A missing value was given the average.",
        text_columns=2,
    )
