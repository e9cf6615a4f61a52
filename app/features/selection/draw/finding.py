"""What a draw's result says."""

from app.features.selection.draw.schemas import DrawRequest, DrawResult
from app.features.selection.shared.findings import leaves_to_chance, what_is_good
from app.reports import words
from app.schemas.common import Caution, Finding


def find(request: DrawRequest, result: DrawResult) -> Finding:
    candidates = words.counted(len(result.candidates), "candidate")
    headline = f"The draw selected {result.size:,} of {candidates}"
    if result.violations:
        headline += f", and misses {words.counted(len(result.violations), 'rule')}"
    elif result.constraints_met:
        headline += ", and meets the rules"
    notes = [*_how_decided(request, result), what_is_good(request.utility)]
    return Finding.of(f"{headline}.", notes)


def _how_decided(request: DrawRequest, result: DrawResult) -> list[str]:
    if not leaves_to_chance(result.candidates.frame):
        return ["Nothing was left to chance, so every draw gives these people."]
    seed = result.provenance.seed
    if result.seed_text is not None:
        source = (
            f"The public seed {words.quoted(result.seed_text)} decided this draw. That is fair "
            "only if nobody could know or choose the text when the chances were fixed."
        )
    elif request.seed is not None:
        source = Caution(f"The seed {seed} was given, so whoever chose it could foresee this draw.")
    else:
        source = (
            f"The service chose the seed, {seed}, at random, so nobody could foresee this draw."
        )
    notes = [source, "This report cannot show whether other draws were made and discarded."]
    if result.ticket is not None:
        notes.append(
            "Anyone who has the list of panels can check it. The list's commitment is "
            f"{result.commitment}, and the winning ticket is number {result.ticket}."
        )
    return notes
