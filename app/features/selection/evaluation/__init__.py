"""Evaluations: what a policy is worth, what each candidate is worth under it, and its stability."""

from app.features.selection.evaluation.schemas import EvaluationResult
from app.features.selection.shared.examples import FOUR_PEOPLE
from app.features.selection.shared.schemas.merit import EvaluationRequest
from app.features.selection.shared.tables import CANDIDATES
from app.kinds import JobKind, Question, Topic, ask

KIND = JobKind(
    package=__name__,
    name="evaluation",
    path="/v1/selection/evaluations",
    summary="Measure merit under a policy",
    description=(
        "Gives a policy's expected utility, each candidate's expected marginal contribution "
        "(EMC), the selection rate of each group, and whether adding or swapping someone would "
        "gain. Everything is exact, unless `method` says that the swap deviation was sampled."
    ),
    request=EvaluationRequest,
    result=EvaluationResult,
    method="evaluate",
    question=Question(
        topic=Topic.ACCOUNT,
        title="What does each person add?",
        about="Measure everyone's merit under the way that you choose now.",
        noun="Merit",
        button="Measure merit",
    ),
    next_steps=lambda job: [
        ask("optimization", "Find the best selection", job=job.id),
        ask("explanation", "Write a letter to a candidate", job=job.id),
    ],
    table="candidates",
    tables={"main": CANDIDATES},
    example={**FOUR_PEOPLE, "policy": {"kind": "set", "members": ["A", "C"]}, "shapley": True},
)
