"""The sentences that an assignment and its later rounds share."""

from app.features.selection.shared.assignments.schemas import Placement
from app.inputs.schemas import Estimate
from app.reports import words
from app.tabular.groups import means_unknown

GOOD_OUTCOME = (
    "A place in a program that they ranked higher is taken to be the good outcome for an "
    "applicant, and a higher score to be better."
)


def share(estimate: Estimate) -> str:
    return f"{words.percent(estimate.value)} ({interval(estimate)})"


def interval(estimate: Estimate) -> str:
    if estimate.value is None:
        return ""
    return f"{words.points(estimate.low)} to {words.percent(estimate.high)}"


def empty_places(placement: Placement) -> int:
    return sum(each.places - each.admitted for each in placement.programs)


def stability(placement: Placement) -> str:
    reserved = any(each.reserves for each in placement.programs)
    return (
        "Nobody was turned away by a program that has room, or that took someone with a lower "
        f"score{', except into a reserved place' * reserved}. That was checked for every applicant."
    )


def notes(placement: Placement) -> list[str]:
    return [*_groups(placement), GOOD_OUTCOME]


def _groups(placement: Placement) -> list[str]:
    known = [
        g for g in placement.groups if g.size and not any(map(means_unknown, g.group.values()))
    ]
    if len(known) < 2:
        return []
    sentences = []
    for field, what in ("placed", "a place"), ("first_choice", "their first choice"):
        low, *_, high = sorted(known, key=lambda each: getattr(each, field).value)
        least, most = getattr(low, field), getattr(high, field)
        one, other = words.group_phrases(low.group, high.group)
        sentences.append(
            f"In every group, {words.percent(least.value)} have {what}."
            if least.value == most.value
            else f"The share with {what} runs from {share(least)} for {one} to {share(most)} for "
            f"{other}."
        )
    return [" ".join(sentences)]


def lot(placement: Placement) -> list[str]:
    if not placement.tied:
        return []
    return [f"A lot decided among {len(placement.tied):,} applicants whose score is a cut-off."]
