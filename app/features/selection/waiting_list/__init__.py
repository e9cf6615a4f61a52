"""Waiting lists: the places of those who decline are refilled, and nobody else loses theirs."""

from app.features.selection.shared.assignments import tables as assignments
from app.features.selection.shared.report import infeasible
from app.features.selection.shared.schemas.policies import OptimizedPolicy
from app.features.selection.waiting_list.schemas import WaitingListRequest, WaitingListResult
from app.features.selection.waiting_list.tables import TABLES
from app.kinds import JobKind, Question, Step, Topic, ask
from app.reports import words
from app.services.context import Context
from app.services.results import Finished


def _next_steps(job: Finished) -> list[Step]:
    return [
        ask("waiting_list", "Someone else declined", after=job.id),
        ask("explanation", "Write a letter to a candidate", job=job.id),
        ask("letters", "Write all the letters", job=job.id),
    ]


def _offers(job: Finished) -> list[str]:
    people = job.result.frame("candidates")
    if job.result.get("assignment"):
        return assignments.offers(people)
    rows = people.filter("selected").iter_rows(named=True)
    return [words.person(row["id"], row.get("carried")) for row in rows]


def _starts_from_the_latest(request: WaitingListRequest, context: Context) -> None:
    if isinstance(request.policy, OptimizedPolicy) and not request.start_over:
        latest = context.latest_round(request.policy.job_id, "/policy/job_id")
        if latest.id != request.policy.job_id:
            raise latest.refuse_start()


KIND = JobKind(
    package=__name__,
    name="waiting_list",
    path="/v1/selection/waiting-lists",
    summary="Refill declined places, and list who is next",
    description=(
        "Finds the best set under the constraints in which everyone who has not declined keeps "
        "their place. For a drawn panel, the free seats are drawn again, and in an assignment to "
        "programs others move up. When someone else declines, give this job as the `optimized` "
        "policy of the next. Starting from offers that a later round has changed is a 409 with "
        "`latest_job_id`."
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
    tables=TABLES,
    is_policy=("waiting_list", "explanation", "letters", "evaluation"),
    offers=_offers,
    check=_starts_from_the_latest,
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
