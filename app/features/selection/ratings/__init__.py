"""Ratings: each candidate's merit, from the scores of reviewers who differ in harshness."""

from typing import Any

from app.features.selection.ratings.schemas import MERIT, MERIT_ERROR, RatingsRequest, RatingsResult
from app.features.selection.ratings.tables import TABLES
from app.kinds import JobKind, Question, Showcase, Topic, ask
from app.services.results import Finished


def _hands_on(job: Finished) -> dict[str, Any]:
    places = job.asked.get("places")
    return {
        "data": {"dataset_id": job.result["dataset_id"]},
        "id_column": job.result["id_column"],
        "carry_columns": job.asked.get("carry_columns"),
        "utility": {"kind": "additive", "value_column": MERIT},
        "merit": {"column": MERIT, "error_column": MERIT_ERROR},
        "constraints": places and {"size": {"min": places, "max": places}},
    }


KIND = JobKind(
    package=__name__,
    name="ratings",
    path="/v1/selection/ratings",
    summary="Estimate merit from reviewers' scores",
    description=(
        "Separates each candidate's merit from each reviewer's harshness, with a mixed model. It "
        "also stores a dataset with a row for each candidate, for a selection on `merit` or a "
        "lottery that allows for `merit_error`."
    ),
    request=RatingsRequest,
    result=RatingsResult,
    method="rate",
    question=Question(
        topic=Topic.CHOOSE,
        title="What do our reviewers' scores say?",
        about="Find each candidate's merit, allowing for harsh and generous reviewers.",
        noun="Ratings",
        button="Rate the candidates",
    ),
    next_steps=lambda job: [
        ask("optimization", "Select by merit", job=job.id),
        ask("lottery", "Draw lots where merit is unsure", job=job.id),
    ],
    hands_on=_hands_on,
    table="candidates",
    tables=TABLES,
    showcase=Showcase(
        file="reviews",
        label="Rate 60 proposals from their reviews",
        request={
            "name": "Example: rate 60 proposals for 12 grants",
            "id_column": "proposal",
            "reviewer_column": "reviewer",
            "score_column": "score",
            "places": 12,
        },
    ),
    example={
        "data": {
            "columns": {
                "id": list("ABCDEF"),
                "first": [9, 7, None, 6, 8, None],
                "second": [7, None, 6, 3, None, 2],
                "third": [None, 6, 8, None, 7, 3],
            }
        },
        "id_column": "id",
        "score_columns": ["first", "second", "third"],
        "places": 2,
    },
)
