"""The report on one candidate."""

from app.features.selection.explanation.finding import changes
from app.features.selection.explanation.schemas import (
    Change,
    ExplanationRequest,
    ExplanationResult,
    JudgedSwap,
)
from app.features.selection.shared.report import merit
from app.features.selection.shared.report.constraints import sentence_case
from app.features.selection.shared.report.lotteries import chance
from app.features.selection.shared.tables import ADDS, ON_AVERAGE
from app.reports import words
from app.reports.charts import Panel, Series, nth_look, row_chart
from app.reports.parts import MOST_CHARTED, Chart, KeyFigure, Report, Table, tabulate

_MOST_CHOICES = 4


def describe(request: ExplanationRequest, result: ExplanationResult) -> Report:
    tables = _tables(result)
    if not result.valued:
        method = ["The chances, cut-offs and rules are those of the job that is explained."]
        return Report(
            title="One candidate's case", figures=_own_figures(result), tables=tables, method=method
        )
    figures = [_adds(result), *_own_figures(result)]
    if result.shapley is not None and result.probability is not None:
        over = "over all possible selections"
        figures.append(KeyFigure(ON_AVERAGE, words.number(result.shapley), over))
    return Report(
        title="One candidate's merit",
        figures=figures,
        charts=[*_parts_chart(result), *_partners_chart(result)],
        tables=tables,
        method=[
            merit.MERIT,
            "A swap's gain is the worth with the one and without the other, less the reverse.",
        ],
    )


def _adds(result: ExplanationResult) -> KeyFigure:
    amount = words.number(result.contribution)
    if result.probability is None:
        return KeyFigure(ON_AVERAGE, amount, "over all possible selections")
    label = ADDS if result.probability == 1 else "Would add"
    return KeyFigure(label, amount, "to the worth of the others selected")


def _own_figures(result: ExplanationResult) -> list[KeyFigure]:
    """Their chance in a draw that was held, or their score beside each cut-off."""
    if (decision := result.decision) is None or decision.status == "undecided":
        return []
    if decision.chance is not None:
        which = "their last" if decision.chances[1:] else "the"
        return [KeyFigure(f"Chance in {which} draw", chance(decision.chance))]
    return [
        KeyFigure(
            f"Score for {words.name(each.program)}",
            words.number(each.score, 10),
            f"the cut-off was {words.number(each.cutoff, 10)}",
        )
        for each in decision.choices[:_MOST_CHOICES]
        if each.cutoff is not None
    ]


def _signed(values: list[float], more: str = "", less: str = "") -> list[Series]:
    return [
        Series([v if v >= 0 else None for v in values], more, nth_look(0), bars=True),
        Series([v if v < 0 else None for v in values], less, nth_look(1), bars=True),
    ]


def _parts_chart(result: ExplanationResult) -> list[Chart]:
    if not result.by_outcome:
        return []
    parts = sorted(result.by_outcome, key=lambda part: -part.contribution)[:MOST_CHARTED]
    names, values = [part.column for part in parts], [part.contribution for part in parts]
    caption = ""
    if len(parts) < len(result.by_outcome):
        caption = f"Only the {len(parts)} largest parts are drawn."
    if result.cost:
        names, values = [*names, "Cost of a place"], [*values, -result.cost]
    images = row_chart(names, [Panel(ADDS, _signed(values))])
    return [Chart("Where their merit comes from", caption, images)]


def _partners_chart(result: ExplanationResult) -> list[Chart]:
    if not (partners := result.complements + result.substitutes):
        return []
    series = _signed(
        [each.interaction for each in partners], "They go well together", "They overlap"
    )
    images = row_chart([each.id for each in partners], [Panel("Change in what they add", series)])
    caption = "How much more or less they would add if each of these people were selected too."
    return [Chart("With whom they would add more, and less", caption, images)]


def _reasons(change: Change | JudgedSwap) -> str:
    return " ".join(f"{sentence_case(broken.message)}." for broken in change.forbidden_by)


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
                "Forbidden because": lambda row: _reasons(row[1]) or words.ABSENT,
                "Gain": lambda row: words.number(row[1].gain),
            },
            "A negative gain is a loss. The swaps are their best, and their best that is allowed.",
            text_columns=2,
        ),
        tabulate(
            "What they add, part by part",
            result.by_outcome,
            {
                "Part": lambda part: words.name(part.column),
                ADDS: lambda part: words.number(part.contribution),
            },
            f"A place costs {words.number(result.cost)} of this." if result.cost else "",
        ),
        tabulate(
            "Who changes what they add",
            result.complements + result.substitutes,
            {
                "Candidate": lambda each: words.name(each.id),
                "Chance of selection": lambda each: words.percent(each.probability),
                "Change in what they add": lambda each: words.number(each.interaction),
            },
        ),
    ]
    return [table for table in tables if table.rows]
