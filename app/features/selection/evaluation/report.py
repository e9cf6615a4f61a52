"""The report of an evaluation."""

import polars as pl

from app.features.selection.evaluation.schemas import EvaluationResult
from app.features.selection.shared.report import candidates, groups, merit
from app.features.selection.shared.schemas.merit import EvaluationRequest
from app.reports import words
from app.reports.parts import Report


def describe(request: EvaluationRequest, result: EvaluationResult) -> Report:
    people = merit.ranked(result)
    if result.expected_utility is None:
        finding, details = _shapley_finding(people)
    else:
        finding, details = _finding(result), merit.stability_details(result.stability, people)
    exactness = "Given the utility, every figure is exact: nothing is sampled."
    if result.method == "sampled":
        exactness = "The swap deviation is estimated from a sample of pairs. The rest is exact."
    return Report(
        title="Merit under a selection policy",
        finding=finding,
        good_outcome=merit.GOOD_OUTCOME,
        details=details + groups.details(result.groups),
        figures=merit.figures(result),
        charts=merit.charts(people) + groups.chart(result.groups),
        tables=merit.tables(result, people),
        method=[merit.MERIT, merit.DEVIATIONS, exactness],
    )


def _finding(result: EvaluationResult) -> str:
    what = "policy" if candidates.leaves_to_chance(result.candidates.frame) else "selection"
    if (stability := result.stability) is None:
        return f"This {what} has an expected utility of {words.number(result.expected_utility, 6)}."
    if stability.swap_stable is False:
        return f"This {what} favors some candidates over others who would add more."
    left_out = "someone whom it may leave out" if what == "policy" else "someone left out"
    if stability.swap_stable is None:
        adding = "No single addition" if stability.locally_stable else f"Adding {left_out}"
        return f"{adding} would improve this {what}. Whether a swap would is not settled."
    if stability.locally_stable:
        return f"No single swap or addition would improve this {what}."
    return f"This {what} favors nobody over a better candidate, but {left_out} would add to it."


def _shapley_finding(people: pl.DataFrame) -> tuple[str, list[str]]:
    values = people["shapley"].to_numpy()
    best = values.max()
    level = values >= best - words.ROUNDING * abs(values).max()
    leaders = people["id"].filter(level)
    who = words.quoted(leaders[0]) + " adds"
    if len(leaders) > 1:
        who = f"{len(leaders):,} candidates are level, and add"
    return f"Averaged over all possible sets, {who} the most.", [
        f"Shapley values run from {words.number(values.min())} to {words.number(best)}. The "
        "egalitarian policy weighs sets and selects nobody, so it has no chances and no utility."
    ]
