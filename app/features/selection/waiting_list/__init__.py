"""Waiting lists: the places of those who decline are refilled, and nobody else loses theirs."""

from app.features.selection.shared.report import infeasible
from app.features.selection.shared.tables import CANDIDATES
from app.features.selection.waiting_list.schemas import WaitingListRequest, WaitingListResult
from app.kinds import JobKind, Question, Step, Topic, ask
from app.services.results import Finished


def _next_steps(job: Finished) -> list[Step]:
    return [ask("waiting_list", "Someone else declined", after=job.id)]


KIND = JobKind(
    package=__name__,
    name="waiting_list",
    path="/v1/selection/waiting-lists",
    summary="Refill declined places, and list who is next",
    description=(
        "Finds the best set under the constraints in which everyone who has not declined keeps "
        "their place. The waiting list says whose place each person on it could take. When "
        "someone else declines, give this job as the `optimized` policy of the next."
    ),
    request=WaitingListRequest,
    result=WaitingListResult,
    question=Question(
        topic=Topic.CHOOSE,
        title="Someone declined. Who is next?",
        about="Refill places without taking anyone's offer away.",
        noun="Waiting list",
        button="Make the waiting list",
    ),
    next_steps=_next_steps,
    table="candidates",
    tables={"main": CANDIDATES},
    is_policy=("waiting_list",),
    describe_failure=infeasible.describe,
    # Another run of the same round may add other people.
    repeat="Correct this list, if none of its new offers has gone out",
    example={
        "data": {
            "columns": {
                "id": list("ABCDEF"),
                "club": ["north", "south", "north", "east", "south", "east"],
                "score": [95, 90, 85, 80, 75, 70],
            }
        },
        "id_column": "id",
        "utility": {"kind": "additive", "value_column": "score"},
        "policy": {"kind": "set", "members": ["A", "B"]},
        "constraints": {"size": {"max": 2}, "limits": [{"each": "club", "max": 1}]},
        "declined": ["B"],
    },
)
