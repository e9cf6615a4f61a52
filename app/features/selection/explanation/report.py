"""The report on one candidate."""

from app.features.selection.explanation.schemas import (
    Change,
    ExplanationRequest,
    ExplanationResult,
    JudgedSwap,
)
from app.features.selection.shared.report import merit
from app.reports import words
from app.reports.charts import canvas
from app.reports.charts.rows import Panel, Series, row_chart
from app.reports.parts import MOST_CHARTED, Chart, KeyFigure, Report, Table, tabulate


def describe(request: ExplanationRequest, result: ExplanationResult) -> Report:
    changes = _changes(result)
    adds = "Given who else is selected, they add"
    if result.probability is None:
        adds = "Averaged over all sets that they could join, they would add"
    elif result.probability < 1:
        adds = "If they were selected beside the others, they would add"
    details = [
        f"{adds} {words.number(result.contribution)} to the expected utility. With other people "
        "selected, that figure could differ."
    ]
    details += [_effect(name, c) for name, c in changes if c.gain > 0 or c is result.best_swap]
    figures = [
        KeyFigure("Rank", f"{result.rank:,}", f"of {result.population_size:,}, by contribution"),
        KeyFigure("Contribution", words.number(result.contribution)),
        KeyFigure("EMC", words.number(result.emc)),
    ]
    if result.shapley is not None:
        figures.append(KeyFigure("Shapley value", words.number(result.shapley)))
    return Report(
        title="One candidate's merit",
        finding=_finding(result),
        good_outcome=merit.GOOD_OUTCOME,
        details=details,
        figures=figures,
        charts=[_parts_chart(result), *_partners_chart(result)],
        tables=_tables(result, changes),
        method=[
            merit.MERIT,
            "Two candidates complement each other where each adds more with the other selected, "
            "and substitute for each other where each adds less. A swap's gain is the expected "
            "utility with the one and without the other, less the reverse.",
        ],
    )


def _finding(result: ExplanationResult) -> str:
    status = {None: "", 0.0: "is not selected, and ", 1.0: "is selected, and "}.get(
        result.probability, f"has a chance of {words.percent(result.probability)}, and "
    )
    add = "add" if result.probability == 1 else "would add"
    level = f", level with {words.counted(result.tied_with, 'other')}" if result.tied_with else ""
    return (
        f"Candidate {words.quoted(result.id)} {status}ranks {result.rank:,} of "
        f"{result.population_size:,} by what they {add}{level}."
    )


def _changes(result: ExplanationResult) -> list[tuple[str, Change | JudgedSwap]]:
    found: dict[str, Change | JudgedSwap | None] = {
        "Always selecting them": result.adding,
        "Never selecting them": result.dropping,
    }
    for swap in filter(None, (result.best_swap, result.best_allowed_swap)):
        name = f"Taking {words.quoted(swap.add)} in place of {words.quoted(swap.remove)}"
        found.setdefault(name, swap)
    return [(name, change) for name, change in found.items() if change is not None]


def _effect(name: str, change: Change | JudgedSwap) -> str:
    amount = f"{'gain' if change.gain > 0 else 'lose'} {words.number(abs(change.gain))}"
    text = f"{name} would {amount if change.gain else 'change nothing'}."
    if change.forbidden_by:
        text += f" The constraints forbid it: {_reasons(change)}."
    return text


def _reasons(change: Change | JudgedSwap) -> str:
    return "; ".join(words.visible(broken.message) for broken in change.forbidden_by)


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


def _tables(
    result: ExplanationResult, changes: list[tuple[str, Change | JudgedSwap]]
) -> list[Table]:
    tables = [
        tabulate(
            "A letter for this candidate",
            result.letter.split("\n\n") if result.letter else [],
            {"Text": words.visible},
            "This text names nobody else, and can be sent. The rest of this report cannot.",
        ),
        tabulate(
            "What a change would do",
            changes,
            {
                "Change": lambda row: row[0],
                "Forbidden because": lambda row: _reasons(row[1]) or words.ABSENT,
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
