"""A sheet of reviews, and the merits that it shows."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app.features.selection.shared.schemas.population import require_one
from app.inputs.schemas import Estimate
from app.schemas.common import (
    NOTHING_RANDOM,
    Carried,
    CarryColumns,
    Data,
    JobRequest,
    Result,
    Schema,
)
from app.schemas.records import Records

MERIT, MERIT_ERROR = "merit", "merit_error"


class RatingsRequest(JobRequest):
    data: Data
    """A row for each review, or with `score_columns` a row for each candidate."""
    id_column: str | None
    """The candidate. With `score_columns` it may be null, and each is known by its row number."""
    reviewer_column: str | None = None
    """Who gave the row's score. Give this with `score_column`, or give `score_columns`."""
    score_column: str | None = None
    """The score, of which more is better. An empty cell is a review that was not given."""
    score_columns: Annotated[list[str], Field(min_length=2, max_length=1000)] | None = None
    """A column for each reviewer, which is empty where they gave no score."""
    places: int | None = Field(default=None, ge=1, lt=2**53)
    """How many will be selected. The result then says who is too close to the line to call."""
    carry_columns: CarryColumns = Field(default=[])
    """Columns such as a name, to show beside each id. They decide nothing."""

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        require_one(score_column=self.score_column, score_columns=self.score_columns)
        if (self.reviewer_column is None) != (self.score_column is None):
            raise ValueError("give `reviewer_column` together with `score_column`, or neither")
        if self.id_column is None and self.score_columns is None:
            raise ValueError(
                "with a row for each review, `id_column` must say whom it is about. Add a column "
                "with the candidates' names or numbers, and upload the file again"
            )
        return self

    def without_effect(self) -> dict[str, str]:
        return {"seed": NOTHING_RANDOM}


class RatedCandidate(Schema):
    id: str
    """The candidate."""
    carried: Carried | None = None
    """Their cells in `carry_columns`."""
    reviews: int
    """How many scores they have."""
    mean: float
    """The plain mean of those scores."""
    merit: Estimate
    """The score that they can expect from an average reviewer, with its 95% interval."""
    merit_error: float
    """The standard error of their merit less the average merit. It is the one that bears on a
    ranking, since it leaves out the error that all candidates share."""
    reviewer_effect: float
    """The mean `effect` of their reviewers."""
    standing: Literal["above", "close", "below"] | None
    """Where they are against the `line`: close if within 1.96 errors. Null without `places`."""
    review_value: float | None
    """What another review of them would add to the total merit selected, on average. Null without
    `places`."""


class RatedReviewer(Schema):
    id: str
    """The reviewer, or their column."""
    reviews: int
    """How many scores they gave."""
    mean: float
    """The plain mean of those scores."""
    effect: Estimate
    """What they add to a score against the average reviewer, with its 95% interval. A harsh
    reviewer's is negative."""
    panel: int
    """From 1. Reviewers have the same number where candidates in common link them."""


class Deviations(Schema):
    """Standard deviations, in the unit of the scores."""

    candidates: float
    """Of merit."""
    reviewers: float
    """Of the reviewers' effects."""
    noise: float
    """Of what is left in one score."""


class RatingsResult(Result):
    dataset_id: str
    """A stored table with a row for each candidate: the id, `merit`, `merit_error`, and every other
    column that is the same in all of each candidate's rows. It outlives this job."""
    id_column: str
    """That table's column of ids."""
    places: int | None
    """As in the request."""
    line: float | None
    """Halfway between the last merit that gets a place and the next. Null without `places`."""
    deviations: Deviations
    """How much each part of a score varies."""
    candidates: Records[RatedCandidate]
    """Everyone, highest merit first."""
    reviewers: Records[RatedReviewer]
    """Everyone who gave a score, harshest first."""
