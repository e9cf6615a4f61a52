"""Where one candidate stands, and what decided that."""

from app.features.selection.explanation.schemas import (
    Change,
    ExplanationRequest,
    ExplanationResult,
    JudgedSwap,
)
from app.features.selection.shared import findings
from app.features.selection.shared.assignments import finding as assignments
from app.features.selection.shared.assignments.schemas import Choice
from app.features.selection.shared.report.causes import CAUSES, later_round
from app.reports import words
from app.schemas.common import Finding


def find(request: ExplanationRequest, result: ExplanationResult) -> Finding:
    notes = later_round(result.later_round)
    if result.valued:
        notes.append("With other people selected, what this candidate adds could differ.")
        notes += [
            f"{name} would gain {words.number(change.gain)}, and no rule that was given forbids it."
            for name, change in changes(result)
            if change.gain > 0 and not change.forbidden_by
        ]
    if result.decision and result.decision.choices:
        return _in_programs(result.id, result.decision.choices, notes)
    standing = _standing(result)
    headline = words.headline(
        f"Candidate {words.quoted(result.id)} {standing}.", f"This candidate {standing}."
    )
    return Finding.of(headline, [*notes, findings.what_is_good(request.utility)])


def _in_programs(id_: str, choices: list[Choice], notes: list[str]) -> Finding:
    who, last = f"Candidate {words.quoted(id_)}", choices[-1]
    forms = [f"{each} has no place in any program." for each in (who, "This candidate")]
    if last.admitted:
        forms = [
            f"{who} has a place in {words.quoted(last.program)}, their choice {last.rank}.",
            f"This candidate has a place in their choice {last.rank}.",
        ]
    return Finding.of(words.headline(*forms), [*notes, assignments.GOOD_OUTCOME])


def _standing(result: ExplanationResult) -> str:
    decision, chance = result.decision, result.probability
    if decision and decision.status == "declined":
        return "has declined or withdrawn"
    add = "add" if chance == 1 else "would add"
    level = f", level with {words.counted(result.tied_with, 'other')}" if result.tied_with else ""
    rank = f"ranks {result.rank:,} of {result.population_size:,} by what they {add}{level}"
    if chance is None:
        return rank
    status = {0.0: "is not selected", 1.0: "is selected"}.get(
        chance, f"has a chance of {words.percent(chance)}"
    )
    if decision and decision.status != "undecided":
        status += f" ({CAUSES[decision.decided_by]})"
    return f"{status}, and {rank}" if result.valued else status


def changes(result: ExplanationResult) -> list[tuple[str, Change | JudgedSwap]]:
    names = "Always selecting them", "Never selecting them"
    if result.probability in (0, 1):
        names = "Adding them", "Removing them"
    found: dict[str, Change | JudgedSwap | None] = {
        names[0]: result.adding,
        names[1]: result.dropping,
    }
    for swap in filter(None, (result.best_swap, result.best_allowed_swap)):
        name = f"Taking {words.quoted(swap.add)} in place of {words.quoted(swap.remove)}"
        found.setdefault(name, swap)
    return [(name, change) for name, change in found.items() if change is not None]
