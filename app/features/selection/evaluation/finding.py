"""Whether a policy follows merit."""

import polars as pl

from app.features.selection.evaluation.schemas import EvaluationResult
from app.features.selection.shared import findings
from app.features.selection.shared.schemas.merit import EvaluationRequest
from app.reports import words
from app.schemas.common import Finding


def find(request: EvaluationRequest, result: EvaluationResult) -> Finding:
    people = result.candidates.frame
    if result.expected_utility is None:
        headline, notes = _by_shapley_value(people)
    else:
        headline, notes = _headline(result), findings.stability_notes(result)
        notes += findings.decided_by_lot(result.tied, people.filter(probability=1)["id"].to_list())
    notes += findings.rates_by_group(result.groups)
    return Finding(headline=headline, notes=[*notes, findings.what_is_good(request.utility)])


def _headline(result: EvaluationResult) -> str:
    what = "lottery" if findings.leaves_to_chance(result.candidates.frame) else "selection"
    if (stability := result.stability) is None:
        return f"This {what} is worth {words.number(result.expected_utility, 6)}."
    if stability.swap_stable is False:
        return f"This {what} favors some candidates over others who would add more."
    left_out = "someone whom it may leave out" if what == "lottery" else "someone left out"
    if stability.swap_stable is None:
        adding = "No single addition" if stability.locally_stable else f"Adding {left_out}"
        return f"{adding} would improve this {what}. Whether a swap would is not settled."
    if stability.locally_stable:
        return f"No single swap or addition would improve this {what}."
    return f"This {what} favors nobody over a better candidate, but {left_out} would add to it."


def _by_shapley_value(people: pl.DataFrame) -> tuple[str, list[str]]:
    values = people["shapley"].to_numpy()
    best = values.max()
    level = values >= best - words.ROUNDING * abs(values).max()
    leaders = people["id"].filter(level)
    who = words.quoted(leaders[0]) + " adds"
    if len(leaders) > 1:
        who = f"{len(leaders):,} candidates are level, and add"
    start = "Averaged over all possible selections"
    return words.headline(f"{start}, {who} the most.", f"{start}, one candidate adds the most."), [
        f"What a candidate adds runs from {words.number(values.min())} to {words.number(best)}. "
        "This compares the candidates, and selects nobody."
    ]
