"""The frontier job: the least loss at each of several tolerances, from one set of hulls."""

from app.features.rules.frontier.schemas import FrontierRequest, FrontierResult
from app.features.rules.shared.examples import EXAMPLE
from app.kinds import JobKind, Question, Topic, ask

KIND = JobKind(
    package=__name__,
    name="frontier",
    path="/v1/classifier/frontiers",
    summary="Trace loss against tolerance",
    description="Fits the best rule at each tolerance and reports its loss and gap, to show what "
    "each step toward equality costs. It stores no rule.",
    request=FrontierRequest,
    result=FrontierResult,
    question=Question(
        topic=Topic.MEND,
        title="What does fairness cost?",
        about="See how mistakes grow as the gap is narrowed.",
        noun="Cost of fairness",
        button="Work out the costs",
    ),
    next_steps=lambda job: [ask("fit", "Make the rule for one tolerance", job=job.id)],
    table="points",
    example=EXAMPLE | {"tolerances": [0, 0.05, 0.1, 0.2]},
)
