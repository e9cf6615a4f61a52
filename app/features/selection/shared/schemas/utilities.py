"""What a set of candidates is worth."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from app.core.selection.utilities.dense_table import MAX_CANDIDATES
from app.features.selection.shared.schemas.population import (
    Columns,
    Number,
    Probability,
    require_one,
)
from app.schemas.common import Id, Label, Schema

SMALLEST_OFFSET = 1e-100

Weights = list[Annotated[float, Field(ge=0, le=1e100)]]


class Outcome(Schema):
    probability: Probability
    """Its chance. A set's outcomes sum to 1."""
    value: Number
    """What the set is then worth."""


class ValuedSet(Schema):
    members: list[Label]
    """The ids in the set, in any order. It may be empty."""
    value: Number | None = None
    """What exactly this set is worth."""
    outcomes: Annotated[list[Outcome], Field(min_length=1)] | None = None
    """In place of `value`: the set is worth their expectation."""

    @model_validator(mode="after")
    def _one_value(self) -> Self:
        require_one(value=self.value, outcomes=self.outcomes)
        return self


class UtilitySchema(Schema):
    """What the schemas of all utilities share."""

    def with_columns(self, columns: list[str]) -> Self | None:
        """This utility reading its outcomes from `columns`, or None if it reads no columns.

        A comparison uses it to value policies on true outcomes. There is one column for each of
        the core utility's `parts`, or a single one if it has no parts.
        """
        return None

    def category_columns(self) -> list[str]:
        """The columns whose values it matches, and does not read as numbers."""
        return []

    def share_columns(self) -> list[str]:
        """The columns whose numbers cannot exceed 1."""
        return []


class TableUtility(UtilitySchema):
    """Each set is worth what is listed for it."""

    kind: Literal["table"]
    """The sort of utility."""
    sets: list[ValuedSet] | None = None
    """Sets and their values, for any number of candidates. Give this or `values`."""
    default: Number = 0
    """The value of every set that `sets` does not list."""
    values: Annotated[list[Number], Field(max_length=2**MAX_CANDIDATES)] | None = None
    """All 2^N values, for up to 20 candidates. Bit i of an index is candidate i, from 0."""

    @model_validator(mode="after")
    def _one_listing(self) -> Self:
        require_one(sets=self.sets, values=self.values)
        if self.values is not None and self.default != 0:
            raise ValueError("`default` has no use with `values`, which has every selection")
        return self


class CostedUtility(UtilitySchema):
    cost: Number = 0
    """Subtracted once for each person selected."""


class AdditiveUtility(CostedUtility):
    """The sum of the members' values, less the cost of each."""

    kind: Literal["additive"]
    """The sort of utility."""
    value_column: str | None = None
    """Each candidate's value. Give this or `outcome_model_id`."""
    outcome_model_id: Id | None = None
    """A model whose prediction is the value: an amount, or the chance of a yes."""
    outcome: str | None = None
    """Which of the model's outcomes, where it has several."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        require_one(value_column=self.value_column, outcome_model_id=self.outcome_model_id)
        if self.outcome is not None and self.outcome_model_id is None:
            raise ValueError("`outcome` needs `outcome_model_id`")
        return self

    def with_columns(self, columns: list[str]) -> Self:
        known = {"value_column": columns[0], "outcome_model_id": None, "outcome": None}
        return self.model_copy(update=known)


class Pair(Schema):
    members: list[Label] = Field(min_length=2, max_length=2)
    """The ids of two candidates."""
    value: Number
    """Added when both are selected. Negative where they overlap or clash."""


class PairwiseUtility(CostedUtility):
    """The members' values and those of the pairs among them, less the cost of each member."""

    kind: Literal["pairwise"]
    """The sort of utility."""
    value_column: str | None = None
    """Each candidate's own value. Without it, 0."""
    pairs: list[Pair]
    """The pairs that are worth more or less together."""

    def with_columns(self, columns: list[str]) -> Self:
        return self.model_copy(update={"value_column": columns[0]})


class LogLinearUtility(CostedUtility):
    """Σ weight × log(offset + the members' total outcome) − cost × size."""

    kind: Literal["log_linear"]
    """The sort of utility."""
    outcome_columns: Columns | None = None
    """Known outcomes, none negative. Give this or `outcome_model_id`."""
    outcome_model_id: Id | None = None
    """A model that predicts the outcomes. The utility is an expectation over its errors."""
    offset: float = Field(default=1, ge=0, le=1e100)
    """Keeps the logarithm finite for the empty set. 0 is accepted where every answer is finite."""
    weights: Weights | None = None
    """One per outcome, in order. 1 each by default."""

    @field_validator("offset")
    @classmethod
    def _representable(cls, offset: float) -> float:
        if 0 < offset < SMALLEST_OFFSET:
            raise ValueError(f"it should be 0, or at least {SMALLEST_OFFSET:g}")
        return offset

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        require_one(outcome_columns=self.outcome_columns, outcome_model_id=self.outcome_model_id)
        return self

    def with_columns(self, columns: list[str]) -> Self:
        return self.model_copy(update={"outcome_columns": columns, "outcome_model_id": None})


class CoverageUtility(CostedUtility):
    """Σ weight × (1 − Π (1 − a member's skill)) − cost × size."""

    kind: Literal["coverage"]
    """The sort of utility."""
    skill_columns: Columns
    """Per skill, the chance from 0 to 1 that the candidate covers it."""
    weights: Weights | None = None
    """One per skill, in order. 1 each by default."""

    def with_columns(self, columns: list[str]) -> Self:
        return self.model_copy(update={"skill_columns": columns})

    def share_columns(self) -> list[str]:
        return self.skill_columns


class Target(Schema):
    column: str
    """The column that says who counts."""
    value: Label
    """Those with this value in it count, ignoring case."""
    count: int = Field(ge=0, lt=2**53)
    """How many of them are wanted. Any more add nothing."""
    weight: float = Field(default=1, ge=0, le=1e100)
    """What each of them adds, up to that count."""


class TargetsUtility(CostedUtility):
    """Σ weight × min(members with a target's value, its count) − cost × size."""

    kind: Literal["targets"]
    """The sort of utility."""
    targets: list[Target] = Field(min_length=1, max_length=1000)
    """The numbers to aim for. Unlike quotas, they can be traded against other merits."""

    def category_columns(self) -> list[str]:
        return [target.column for target in self.targets]


SingleUtility = (
    TableUtility
    | AdditiveUtility
    | PairwiseUtility
    | LogLinearUtility
    | CoverageUtility
    | TargetsUtility
)


class WeightedUtility(Schema):
    weight: float = Field(default=1, ge=-1e50, le=1e50)
    """What its value is multiplied by. Only an additive utility may have a negative weight."""
    utility: Annotated[SingleUtility, Field(discriminator="kind")]
    """Any utility but another sum."""

    @model_validator(mode="after")
    def _keeps_a_bound(self) -> Self:
        if self.weight < 0 and self.utility.kind != "additive":
            raise ValueError(
                f"only a part that adds up scores may have a negative weight, as {self.weight:g} is"
            )
        return self


class SumUtility(UtilitySchema):
    """The weighted sum of other utilities, such as merit plus a balanced cohort."""

    kind: Literal["sum"]
    """The sort of utility."""
    parts: list[WeightedUtility] = Field(min_length=1, max_length=50)
    """The utilities to add."""

    def category_columns(self) -> list[str]:
        return [name for part in self.parts for name in part.utility.category_columns()]

    def share_columns(self) -> list[str]:
        return [name for part in self.parts for name in part.utility.share_columns()]


UtilitySpec = Annotated[SingleUtility | SumUtility, Field(discriminator="kind")]
