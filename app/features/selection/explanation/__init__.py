"""Explanations: one candidate's merit, where it comes from, and what stands in their way."""

from app.features.selection.explanation.schemas import ExplanationRequest, ExplanationResult
from app.features.selection.shared.examples import FOUR_PEOPLE
from app.features.selection.shared.tables import CANDIDATES
from app.kinds import JobKind, Question, Step, Topic, ask
from app.services.results import Finished


def _next_steps(job: Finished) -> list[Step]:
    steps = [ask("letters", "Write all the letters", job=job.id)]
    if job.result.get("letter"):
        steps.insert(0, Step("Save the letter", f"jobs/{job.id}/letter.txt"))
    if job.asked.get("utility"):
        steps.append(ask("evaluation", "Measure everyone's merit", job=job.id))
    return steps


KIND = JobKind(
    package=__name__,
    name="explanation",
    path="/v1/selection/explanations",
    summary="Explain one candidate's merit",
    description=(
        "For one candidate: their EMC, contribution and rank, the split by outcome, whom they "
        "complement, who substitutes for them, and their best swap in or out, with the "
        "constraint that forbids it if one does. `letter` can be sent to them."
    ),
    request=ExplanationRequest,
    result=ExplanationResult,
    method="explain",
    question=Question(
        topic=Topic.ACCOUNT,
        title="Why was this person chosen, or not?",
        about="Explain one result, with a letter that you can send.",
        noun="Explanation",
        button="Explain",
    ),
    next_steps=_next_steps,
    table="candidates",
    tables={"main": CANDIDATES},
    example={
        **FOUR_PEOPLE,
        "policy": {"kind": "set", "members": ["A", "C"]},
        "constraints": {"include": ["C"]},
        "candidate": "B",
    },
)
