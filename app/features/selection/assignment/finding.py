"""How many have a place and their first choice, and what the reserves and the lot changed."""

from app.features.selection.assignment.schemas import AssignmentResult, ReserveEffect
from app.features.selection.shared.assignments import finding
from app.features.selection.shared.assignments.schemas import AssignmentRequest
from app.reports import words
from app.schemas.common import Finding


def find(request: AssignmentRequest, result: AssignmentResult) -> Finding:
    ranks = result.candidates.frame["rank"]
    placed, empty = len(ranks) - ranks.null_count(), finding.empty_places(result)
    places = words.counted(empty, "place is empty", "places are empty")
    headline = (
        f"Places went to {placed:,} of {words.counted(len(ranks), 'applicant')}, "
        f"{(ranks == 1).sum():,} got their first choice, and "
        f"{places if empty else 'every place is filled'}."
    )
    notes = [finding.stability(result)]
    if empty and placed < len(ranks):
        notes.append("The empty places are in programs that nobody without a place had ranked.")
    if result.reserve_effect:
        notes.append(_reserves(result.reserve_effect))
    return Finding(headline=headline, notes=[*notes, *finding.notes(result)])


def _reserves(effect: ReserveEffect) -> str:
    if not effect.better and not effect.worse:
        return "The reserves changed nothing: everyone would have the same without them."
    better = words.counted(effect.better, "applicant does", "applicants do")
    return (
        f"Because of the reserves, {better} better, of whom {effect.gained_place:,} would have had "
        "no place, and "
        f"{words.counted(effect.worse, 'does', 'do')} worse, of whom {effect.lost_place:,} now "
        f"{'has' if effect.lost_place == 1 else 'have'} none."
    )
