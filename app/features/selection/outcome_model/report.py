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


def describe(request: OutcomeModelRequest, result: OutcomeModelResult) -> Report:
    dropped = f"{result.dropped_rows:,} more had no outcome" if result.dropped_rows else ""
    return Report(
        title="Outcome model",
        finding=_finding(result),
        good_outcome=f"A higher {words.listing(words.quoted(s.outcome) for s in result.scores)} is "
        "taken to be the good outcome: a selection that uses this model prefers it.",
        details=[
            "These scores come from rows that the model had not seen. They describe people like "
            "those whose outcomes are known, and may not hold for applicants who would have been "
            "turned away.",
            *_bias(result),
        ],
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
            f"The model's id is {result.outcome_model_id}.",
        ],
    )


def _finding(result: OutcomeModelResult) -> str:
    useful = sorted((s for s in result.scores if s.beats_the_mean), key=lambda s: s.r2 or 0)
    if not useful:
        return "The model is not shown to predict better than giving everyone the average."
    low, high = (words.percent(score.r2) for score in (useful[0], useful[-1]))
    share = low if low == high else f"{low} to {high}"
    which = words.quoted(useful[0].outcome) if len(useful) == 1 else f"{len(useful)} outcomes"
    others = len(result.scores) - len(useful)
    rest = f", and is not shown to predict {words.counted(others, 'other')}" if others else ""
    return f"The model explains {share} of the variation in {which}{rest}."


def _bias(result: OutcomeModelResult) -> list[str]:
    known = [
        (abs(s.bias / s.bias_error), s) for s in result.group_scores if s.bias and s.bias_error
    ]
    if not known:
        return []
    _, score = max(known, key=lambda pair: pair[0])
    side = "high" if (score.bias or 0) > 0 else "low"
    return [
        f"Of {words.counted(len(known), 'check')} by group and outcome, the largest against its "
        f"standard error is for {words.group_phrase(score.group)}: {words.quoted(score.outcome)} "
        f"is predicted too {side} by {words.number(abs(score.bias or 0), 3)} on average, with a "
        f"standard error of {words.number(score.bias_error, 2)}. Up to about two standard errors "
        "is common by chance, and more where there are many checks."
    ]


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
