"""Optimizations: the best policy of a family under constraints, with a bound on the best."""

from app.features.selection.optimization.schemas import OptimizationRequest, OptimizationResult
from app.features.selection.shared.examples import FOUR_PEOPLE
from app.features.selection.shared.report import infeasible
from app.features.selection.shared.tables import CANDIDATES, SELECTED
from app.kinds import JobKind, Question, Showcase, Step, Topic, ask
from app.services.results import Finished


def _next_steps(job: Finished) -> list[Step]:
    # A fixed set leaves nothing to draw, and chances leave nobody with an offer to decline.
    return [
        ask("waiting_list", "Make a waiting list", job=job.id)
        if job.asked.get("family", "set") == "set"
        else ask("draw", "Draw the people", job=job.id),
        ask("explanation", "Write a letter to a candidate", job=job.id),
        ask("letters", "Write all the letters", job=job.id),
        ask("lottery", "Draw by lot under the same rules", job=job.id),
    ]


KIND = JobKind(
    package=__name__,
    name="optimization",
    path="/v1/selection/optimizations",
    summary="Find the best policy",
    description=(
        "Searches a family of policies for the highest expected utility under parity, size, "
        "budget, quota, limit, include and exclude constraints. The answer is checked against "
        "them, evaluated, and comes with an upper bound. Constraints that cannot hold together "
        "give an `infeasible` problem, whose `conflict` names them and whose `relaxation` is the "
        "smallest change that would work."
    ),
    request=OptimizationRequest,
    result=OptimizationResult,
    method="optimize",
    question=Question(
        topic=Topic.CHOOSE,
        title="Whom should we select?",
        about="Find the best cohort or team within your places, quotas and budget.",
        noun="Best selection",
        button="Find the best selection",
    ),
    next_steps=_next_steps,
    table="candidates",
    tables={"main": CANDIDATES, "selected": SELECTED},
    is_policy=True,
    describe_failure=infeasible.describe,
    showcase=Showcase(
        file="applicants",
        label="Admit 15 of 60 applicants",
        request={
            "name": "Example: admit 15 of 60 applicants",
            "id_column": "id",
            "group_columns": ["gender"],
            "utility": {"kind": "log_linear", "outcome_columns": ["math", "science", "language"]},
            "constraints": {"size": {"max": 15}, "parity": 0.05},
        },
    ),
    example={**FOUR_PEOPLE, "family": "set", "constraints": {"size": {"max": 2}}},
)
