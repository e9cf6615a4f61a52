"""Who was added, whose offers stand, and what a later round must know."""

from app.features.selection.shared import findings
from app.features.selection.shared.assignments import finding as assignments
from app.features.selection.waiting_list.schemas import WaitingListRequest, WaitingListResult
from app.reports import words
from app.schemas.common import Caution, Finding


def find(request: WaitingListRequest, result: WaitingListResult) -> Finding:
    by_lot = bool(result.terms and result.terms.by_lot)
    if placement := result.assignment:
        facts = _moves(result, len(placement.moved))
        notes = [assignments.stability(placement), *assignments.lot(placement)]
        notes += assignments.notes(placement)
    else:
        facts = _offers(result, by_lot=by_lot)
        notes = _by_lot(request, result) if by_lot else _on_merit(request, result)
        notes += [*findings.rates_by_group(result.groups), findings.what_is_good(request.utility)]
    facts.insert(0, f"{len(result.vacated):,} declined")
    if result.unfilled:
        facts.append(words.counted(result.unfilled, "place is empty", "places are empty"))
    headline = f"{', '.join(facts[:-1])}, and {facts[-1]}."
    if request.start_over:
        headline = f"Starting over, in place of any later round: {headline}"
    return Finding.of(headline, notes)


def _moves(result: WaitingListResult, moved: int) -> list[str]:
    return [f"{moved:,} moved up", f"{len(result.added):,} got a first offer", "nobody moved down"]


def _offers(result: WaitingListResult, *, by_lot: bool) -> list[str]:
    kept = len(result.selected) - len(result.added)
    added = f"{words.counted(len(result.added), 'candidate')} can be added"
    if by_lot:
        added = words.counted(len(result.added), "person was drawn", "people were drawn")
    return [added, words.counted(kept, "offer stands", "offers stand")]


def _by_lot(request: WaitingListRequest, result: WaitingListResult) -> list[str]:
    if (redraw := result.redraw) is None:
        return ["No seat was drawn. A panel has no order of waiting, as each free seat is drawn."]
    low, high = words.percent(redraw.min_probability), words.percent(redraw.max_probability)
    chances = f"Everyone who could take a free seat had a chance of {low}."
    if low != high and result.terms and result.terms.merit:
        chances = f"Chances of a free seat followed merit, and ran from {low} to {high}."
    elif low != high:
        chances = (
            f"Chances of a free seat ran from {low} to {high}, as equal as the rules allow. "
            f"Equal chances would be {words.percent(redraw.equal_chance)}."
        )
    seed = "The draw was random, and its seed repeats it."
    if request.seed_text is not None:
        seed = (
            f"The public seed drew ticket {redraw.ticket} of the list whose commitment is "
            f"{redraw.commitment}."
        )
    elif "seed" in request.model_fields_set:
        seed = Caution("The seed was given, so whoever chose it could foresee the draw.")
    return [chances, seed]


def _on_merit(request: WaitingListRequest, result: WaitingListResult) -> list[str]:
    best = "It is the best that the search found, and a better one may exist."
    if (gap := result.optimality_gap) is not None:
        best = f"No such selection is worth over {words.at_most(gap, 2)} more."
        if gap <= words.ROUNDING * abs(result.upper_bound or 0):
            best = "No such selection is worth more."
    notes = [f"This selection meets the rules, and keeps every offer that was not declined. {best}"]
    if result.unfilled or len(result.added) < len(result.vacated):
        notes.append("No larger selection was found that meets the rules and is worth more.")
    notes += findings.decided_by_lot(result.tied, result.selected)
    if request.length and not result.waiting:
        notes.append("Nobody is waiting, since nobody could take one member's place on their own.")
    if result.passed_over:
        names = words.listing(words.name(each.id) for each in result.passed_over)
        notes.append(
            f"The waiting list leaves off {names}, whom the rules keep from taking any one "
            "member's place. They could still get an offer once several places are free."
        )
    return notes
