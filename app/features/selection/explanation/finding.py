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
        notes.append(_contribution(result))
        notes += [_effect(n, c) for n, c in changes(result) if c.gain > 0 or c is result.best_swap]
    if result.decision and result.decision.choices:
        return _in_programs(result.id, result.decision.choices, notes)
    standing = _standing(result)
    headline = words.headline(
        f"Candidate {words.quoted(result.id)} {standing}.", f"This candidate {standing}."
    )
    return Finding(headline=headline, notes=[*notes, findings.GOOD_OUTCOME])


def _in_programs(id_: str, choices: list[Choice], notes: list[str]) -> Finding:
    who, last = f"Candidate {words.quoted(id_)}", choices[-1]
    forms = [f"{each} has no place in any program." for each in (who, "This candidate")]
    if last.admitted:
        forms = [
            f"{who} has a place in {words.quoted(last.program)}, their choice {last.rank}.",
            f"This candidate has a place in their choice {last.rank}.",
        ]
    return Finding(headline=words.headline(*forms), notes=[*notes, assignments.GOOD_OUTCOME])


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


def _contribution(result: ExplanationResult) -> str:
    adds = "Given who else is selected, they add"
    if result.probability is None:
        adds = "Averaged over all sets that they could join, they would add"
    elif result.probability < 1:
        adds = "If they were selected beside the others, they would add"
    return (
        f"{adds} {words.number(result.contribution)} to the expected utility. With other people "
        "selected, that figure could differ."
    )


def changes(result: ExplanationResult) -> list[tuple[str, Change | JudgedSwap]]:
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
        text += f" The constraints forbid it: {reasons(change)}."
    return text


def reasons(change: Change | JudgedSwap) -> str:
    return "; ".join(words.visible(broken.message) for broken in change.forbidden_by)
