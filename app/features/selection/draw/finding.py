"""What a draw's result says."""

from app.features.selection.draw.schemas import DrawRequest, DrawResult
from app.features.selection.shared.findings import GOOD_OUTCOME, leaves_to_chance
from app.reports import words
from app.schemas.common import Finding


def find(request: DrawRequest, result: DrawResult) -> Finding:
    candidates = words.counted(len(result.candidates), "candidate")
    headline = f"The draw selected {result.size:,} of {candidates}"
    if result.violations:
        headline += f", and misses {words.counted(len(result.violations), 'constraint')}"
    elif result.constraints_met:
        headline += ", and meets the constraints"
    notes = [GOOD_OUTCOME, *_how_decided(request, result)]
    if result.selected_utility is not None and result.expected_utility is not None:
        draws = "draws" if result.method == "distribution" else "independent draws"
        notes.append(
            f"This set's utility is {words.number(result.selected_utility, 6)}. The mean over "
            f"{draws} is {words.number(result.expected_utility, 6)}."
        )
    return Finding(headline=f"{headline}.", notes=notes)


def _how_decided(request: DrawRequest, result: DrawResult) -> list[str]:
    if not leaves_to_chance(result.candidates.frame):
        return ["The policy leaves nothing to chance, so every draw gives this set."]
    seed = result.provenance.seed
    if result.seed_text is not None:
        source = (
            f"The seed text {words.quoted(result.seed_text)} decided this draw. That is fair only "
            "if nobody could know or choose the text when the chances were fixed."
        )
    elif request.seed is not None:
        source = f"The request gave the seed, {seed}. Whoever chose it could foresee this draw."
    else:
        source = (
            f"The service chose the seed, {seed}, at random, so nobody could foresee this draw."
        )
    notes = [f"{source} This report cannot show whether other draws were made and discarded."]
    if result.ticket is not None:
        notes.append(
            "Anyone who has the list of sets can check it. The list's commitment is "
            f"{result.commitment}, and the winning ticket is number {result.ticket}."
        )
    return notes
