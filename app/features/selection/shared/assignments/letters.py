"""An applicant's letter: for each program that they wanted more, its cut-off and their score."""

from app.core.text import quote
from app.features.selection.shared.assignments.placement import Assigned
from app.features.selection.shared.assignments.schemas import AssignmentRequest, Choice
from app.features.selection.shared.report.letter_words import figure
from app.features.selection.shared.report.letters import DECLINED
from app.features.selection.shared.schemas.letters import Cause, Decision, Status
from app.reports import words


def decide(assigned: Assigned, who: int) -> Decision:
    if not assigned.present[who]:
        return Decision(status="declined", decided_by="own choice")
    choices = assigned.choices(who)
    placed = any(each.admitted for each in choices)
    cause: Cause = "merit" if choices else "own choice"
    if any(each.by_lot for each in choices):
        cause = "lot"
    elif choices and not placed and all(each.cutoff is None for each in choices):
        cause = "rules"
    status: Status = "selected" if placed else "not selected"
    return Decision(status=status, decided_by=cause, choices=choices)


def write(decision: Decision, request: AssignmentRequest) -> str:
    if decision.status == "declined":
        return DECLINED
    if not decision.choices:
        return "You have no place, because your application named no program."
    opening = "You have no place in any of the programs that you chose."
    if (last := decision.choices[-1]).admitted:
        opening = f"You have a place in {_name(last)}, which was your choice {last.rank}."
    score = "a score that a model predicted"
    if request.outcome_model_id is None:
        score = quote(request.score_column) if request.score_column else "their ratings"
    method = (
        f"Programs took applicants by {score}, the highest first, wherever they had ranked the "
        "program. A cut-off is the lowest score that got a place which was open to you."
    )
    cases = [f"Choice {c.rank}, {_name(c)}: {_case(c)}" for c in decision.choices]
    return "\n\n".join([opening, *cases, method])


def _name(choice: Choice) -> str:
    """In full, as two programs may differ only at the end of a long name."""
    return f'"{choice.program}"'


def _case(choice: Choice) -> str:
    if choice.cutoff is None:
        if choice.admitted:
            room = "everyone who counts for the same reserve" if choice.reserved_by else "everyone"
            return f"you had {figure(choice.score)}, and it had room for {room}."
        if not choice.places:
            return "it had no places."
        return "all of its places went to reserves for which you do not count, whatever your score."
    # Rounded, two scores that are this close could look the same, or the wrong way round.
    close = 0 < abs(choice.cutoff - choice.score) < 1e-3 * abs(choice.score)
    cutoff, score = map(words.exact if close else figure, (choice.cutoff, choice.score))
    text = f"the cut-off was {cutoff}, and you had {score}."
    if choice.by_lot:
        outcome = "won" if choice.admitted else "lost"
        text += f" A lot decided among those with that score, and you {outcome}."
    if choice.reserved_by:
        text += (
            f" You count for its reserve by {quote(choice.reserved_by)}, and this cut-off allows "
            "for that."
        )
    if choice.reserved_for_others and not choice.admitted:
        text += (
            f" Of its {choice.places:,} places, {choice.reserved_for_others:,} went to a reserve "
            "for which you do not count, where a lower score may have been enough."
        )
    return text
