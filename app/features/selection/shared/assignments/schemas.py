"""Applications to programs, and what became of them."""

from typing import Any, Self

from pydantic import Field, model_validator

from app.features.selection.shared.schemas.population import require_one
from app.inputs.schemas import Confidence, Estimate
from app.schemas.common import CarryColumns, Data, Group, Id, JobRequest, Label, Schema

_MOST_IN_EACH = 20


class Reserve(Schema):
    """Places for which some applicants come first. Those that they leave go to anyone."""

    column: str
    """The column that says who counts. In a row for each application, it may differ by program."""
    value: Label
    """The value that counts."""
    share: float | None = Field(default=None, ge=0, le=1)
    """The share of a program's places, rounded down. Give this or `places`."""
    places: int | None = Field(default=None, ge=0, le=10**9)
    """The number of places in a program."""
    program: Label | None = None
    """The one program. Without it, the reserve is in each that has no own one for this value."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        require_one(share=self.share, places=self.places)
        return self


class AssignmentRequest(JobRequest):
    data: Data
    """A row for each application, or a row for each person with `choice_columns`."""
    programs: Data
    """A row for each program, with the columns `program` and `places`."""
    id_column: str | None = None
    """The column of ids. With a row for each person, the default is the row's number."""
    program_column: str | None = None
    """With a row for each application, the program applied to."""
    rank_column: str | None = None
    """With `program_column`, where the applicant ranks it. 1 is the first choice."""
    choice_columns: list[str] | None = Field(default=None, min_length=1, max_length=100)
    """With a row for each person, the columns of their first choice, their second and so on. An
    empty cell is no choice."""
    score_column: str | None = None
    """The score by which a program ranks the row. The higher wins. Give this, `ratings` or
    `outcome_model_id`."""
    ratings: Data | None = None
    """A row for each person, with the same `id_column` and their score in `merit`, such as the
    dataset of a ratings job."""
    outcome_model_id: Id | None = None
    """A stored model, whose prediction for each row is its score."""
    outcome: str | None = None
    """Which of the model's outcomes, if it has several."""
    reserves: list[Reserve] = Field(default=[], max_length=5_000)
    """Places held for some applicants. Nobody may count for two reserves of one program."""
    group_columns: list[str] = Field(default=[], max_length=20)
    """Columns that define the groups to report on. Several mean their intersections."""
    carry_columns: CarryColumns = Field(default=[])
    """Columns such as a name, to show beside each id. They decide nothing."""
    confidence: Confidence = 0.95
    """The level of the intervals."""

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        require_one(program_column=self.program_column, choice_columns=self.choice_columns)
        if (self.program_column is None) != (self.rank_column is None):
            raise ValueError("give `program_column` and `rank_column` together")
        if self.id_column is None and (self.program_column is not None or self.ratings):
            raise ValueError("give `id_column`, which tells whose each row is")
        sources = self.score_column, self.ratings, self.outcome_model_id
        if sum(source is not None for source in sources) != 1:
            raise ValueError("give exactly one of `score_column`, `ratings` and `outcome_model_id`")
        if sum(reserve.program is None for reserve in self.reserves) > _MOST_IN_EACH:
            raise ValueError(f"at most {_MOST_IN_EACH} `reserves` may be in every program")
        return self

    def without_effect(self) -> dict[str, str]:
        return {} if self.outcome_model_id else {"outcome": "there is no `outcome_model_id`"}


class ProgramReserve(Schema):
    column: str
    """The column that says who counts."""
    value: str
    """The value that counts."""
    places: int
    """How many of the program's places are reserved."""
    admitted: int
    """How many who count have a place in the program, reserved or not."""
    cutoff: float | None
    """The cut-off for those who count. Null where none of them would be turned away."""


class ProgramIntake(Schema):
    program: str
    """Its name."""
    places: int
    """How many it has."""
    admitted: int
    """How many are filled."""
    turned_away: int
    """How many wanted it more than what they got."""
    cutoff: float | None
    """The lowest score in a place that was open to all. Nobody above it was turned away, and
    nobody below it has a place except by a reserve. Null where places are empty, and where no place
    was open to all."""
    reserves: list[ProgramReserve]
    """Its reserves, each with its own cut-off."""


class Shares(Schema):
    size: int
    """How many applicants there are, without those who have declined."""
    placed: Estimate
    """The share of them with a place, and its Wilson interval."""
    first_choice: Estimate
    """The share of them with their first choice."""


class GroupShares(Shares):
    group: Group
    """The group."""


class Placement(Schema):
    """How the programs and the groups fare."""

    programs: list[ProgramIntake]
    """In the order of the request's `programs`."""
    overall: Shares
    """Everyone."""
    groups: list[GroupShares]
    """Each group. Empty without `group_columns`."""
    tied: list[str]
    """Everyone whose score is a cut-off at which the lot turned someone away."""
    applications_sha256: str
    """A hash of the ids, choices, scores and reserves, which later rounds must find unchanged."""


class NextPlacement(Placement):
    """An assignment without those who have declined."""

    moved: list[str]
    """Those who gave up a place in this round for one that they want more."""
    asked: dict[str, Any]
    """The assignment's request, for later jobs. It has `data` only if this job's lacks columns."""


class Choice(Schema):
    """One application, as a letter tells it."""

    program: str
    """The program."""
    rank: int
    """Where the applicant ranked it."""
    admitted: bool
    """Whether they have their place here. If not, they were turned away."""
    score: float
    """Their score there."""
    cutoff: float | None
    """The cut-off that applies to them. Null if there was room, or no place was open to them."""
    by_lot: bool
    """Whether the lot decided among those with their score."""
    places: int
    """How many places the program has."""
    reserved_by: str | None
    """The column by which they count for one of its reserves."""
    reserved_for_others: int
    """How many places went to reserves for which they do not count."""
