"""The report on one candidate."""

from app.features.selection.explanation.finding import changes, reasons
from app.features.selection.explanation.schemas import (
    ExplanationRequest,
    ExplanationResult,
)
from app.features.selection.shared.report import merit
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.rows import Panel, Series, row_chart
from app.reports.parts import MOST_CHARTED, Chart, KeyFigure, Report, Table, tabulate


def describe(request: ExplanationRequest, result: ExplanationResult) -> Report:
    tables = _tables(result)
    if not result.valued:
        method = ["The chances, cut-offs and rules are those of the job that is explained."]
        return Report(title="One candidate's case", tables=tables, method=method)
    figures = [
        KeyFigure("Rank", f"{result.rank:,}", f"of {result.population_size:,}, by contribution"),
        KeyFigure("Contribution", words.number(result.contribution)),
        KeyFigure("EMC", words.number(result.emc)),
    ]
    if result.shapley is not None:
        figures.append(KeyFigure("Shapley value", words.number(result.shapley)))
    return Report(
        title="One candidate's merit",
        figures=figures,
        charts=[_parts_chart(result), *_partners_chart(result)],
        tables=tables,
        method=[
            merit.MERIT,
            "Two candidates complement each other where each adds more with the other selected, "
            "and substitute for each other where each adds less. A swap's gain is the expected "
            "utility with the one and without the other, less the reverse.",
        ],
    )


def _signed(values: list[float], more: str = "", less: str = "") -> list[Series]:
    return [
        Series([v if v >= 0 else None for v in values], more, canvas.look(0), bars=True),
        Series([v if v < 0 else None for v in values], less, canvas.look(1), bars=True),
    ]


def _parts_chart(result: ExplanationResult) -> Chart:
    if not result.by_outcome:
        measures = {"Contribution": result.contribution, "EMC": result.emc}
        measures |= {} if result.shapley is None else {"Shapley value": result.shapley}
        images = row_chart(list(measures), [Panel("Utility", _signed(list(measures.values())))])
        return Chart("Their merit", "By each measure that was computed.", images)
    parts = sorted(result.by_outcome, key=lambda part: -part.contribution)[:MOST_CHARTED]
    names, values = [part.column for part in parts], [part.contribution for part in parts]
    caption = "Their contribution by outcome, skill, target or part."
    if len(parts) < len(result.by_outcome):
        caption += f" Only the {len(parts)} largest parts are drawn."
    if result.cost:
        names, values = [*names, "Cost of a place"], [*values, -result.cost]
    images = row_chart(names, [Panel("Contribution", _signed(values))])
    return Chart("Where their merit comes from", caption, images)


def _partners_chart(result: ExplanationResult) -> list[Chart]:
    if not (partners := result.complements + result.substitutes):
        return []
    series = _signed([each.interaction for each in partners], "Complements", "Substitutes")
    images = row_chart([each.id for each in partners], [Panel("Change in what they add", series)])
    caption = "How much more or less they would add if each of these people were selected too."
    return [Chart("With whom they would add more, and less", caption, images)]


def _tables(result: ExplanationResult) -> list[Table]:
    tables = [
        tabulate(
            "A letter for this candidate",
            result.letter.split("\n\n") if result.letter else [],
            {"Text": words.visible},
            "This text names nobody else, and can be sent. The rest of this report cannot.",
        ),
        tabulate(
            "What a change would do",
            changes(result) if result.valued else [],
            {
                "Change": lambda row: row[0],
                "Forbidden because": lambda row: reasons(row[1]) or words.ABSENT,
                "Gain": lambda row: words.number(row[1].gain),
            },
            "A negative gain is a loss. The swaps are their best, and their best that is allowed.",
            text_columns=2,
        ),
        tabulate(
            "By outcome, skill, target or part",
            result.by_outcome,
            {
                "Column": lambda part: words.name(part.column),
                "Contribution": lambda part: words.number(part.contribution),
                "EMC": lambda part: words.number(part.emc),
            },
            f"Before the cost of a place, which is {words.number(result.cost)}.",
        ),
        tabulate(
            "Complements and substitutes",
            result.complements + result.substitutes,
            {
                "Candidate": lambda each: words.name(each.id),
                "Chance of selection": lambda each: words.percent(each.probability),
                "Change in what they add": lambda each: words.number(each.interaction),
            },
        ),
    ]
    return [table for table in tables if table.rows]
