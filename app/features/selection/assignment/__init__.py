"""Assignments: applicants who rank programs, each to the best one that their scores reach."""

from app.features.selection.assignment.schemas import AssignmentResult
from app.features.selection.shared.assignments import tables
from app.features.selection.shared.assignments.schemas import AssignmentRequest
from app.kinds import JobKind, Question, Step, Topic, ask
from app.services.results import Finished


def _next_steps(job: Finished) -> list[Step]:
    return [
        ask("waiting_list", "Someone declined", job=job.id),
        ask("explanation", "Write a letter to an applicant", job=job.id),
        ask("letters", "Write all the letters", job=job.id),
    ]


KIND = JobKind(
    package=__name__,
    name="assignment",
    path="/v1/selection/assignments",
    summary="Assign applicants to the programs that they rank",
    description=(
        "Finds the stable assignment that is best for every applicant: nobody loses a place that "
        "they prefer to someone with a lower score, except under `reserves`. Ties go by lot. When "
        "people decline, give this job as the `optimized` policy of a waiting list."
    ),
    request=AssignmentRequest,
    result=AssignmentResult,
    method="assign",
    question=Question(
        topic=Topic.CHOOSE,
        title="Who gets into which program?",
        about="Place applicants by their own choices and their scores.",
        noun="Assignment",
        button="Assign the places",
    ),
    next_steps=_next_steps,
    table="candidates",
    tables={"main": tables.APPLICANTS, "programs": tables.CUTOFFS},
    is_policy=("waiting_list", "explanation", "letters"),
    offers=lambda job: tables.offers(job.result.frame("candidates")),
    example={
        "data": {
            "columns": {
                "id": list("ABCDE"),
                "first": ["Law", "Law", "Law", "Music", "Law"],
                "second": ["Music", "Music", "Music", "Law", None],
                "score": [95, 90, 85, 80, 75],
                "income": ["high", "high", "low", "low", "high"],
            }
        },
        "id_column": "id",
        "choice_columns": ["first", "second"],
        "score_column": "score",
        "programs": {"columns": {"program": ["Law", "Music"], "places": [2, 2]}},
        "reserves": [{"column": "income", "value": "low", "places": 1, "program": "Law"}],
        "group_columns": ["income"],
    },
)
