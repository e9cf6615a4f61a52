"""How a set is chosen."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from app.features.selection.shared.schemas.population import (
    Number,
    Probability,
    require_one,
)
from app.schemas.common import Id, Label, Schema

# Tagged, so that one bad entry gives one error and not also "should be a number".
Probabilities = Annotated[
    Annotated[list[Probability], Tag("list")] | Annotated[Probability, Tag("number")],
    Discriminator(lambda value: "list" if isinstance(value, list) else "number"),
]
Coefficient = Annotated[float, Field(ge=-1e200, le=1e200)]


class SetPolicy(Schema):
    """Selects exactly these people."""

    kind: Literal["set"]
    """The sort of policy."""
    members: list[Label] | None = None
    """Their ids. Give this or `column`."""
    column: str | None = None
    """A yes/no column, such as who was really selected."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        require_one(members=self.members, column=self.column)
        return self


class RankingPolicy(Schema):
    """Selects those with the highest values. Ties go by a lot from `seed` and the ids."""

    kind: Literal["ranking"]
    """The sort of policy."""
    column: str
    """The numbers to rank by."""
    size: int = Field(ge=0, lt=2**53)
    """How many to select."""


class LinearPolicy(Schema):
    """Selects each candidate independently, with their own probability."""

    kind: Literal["linear"]
    """The sort of policy."""
    probabilities: Probabilities | None = None
    """One per candidate, or one number for all. Give this or `column`."""
    column: str | None = None
    """A column of probabilities."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        require_one(probabilities=self.probabilities, column=self.column)
        return self


class SoftmaxPolicy(Schema):
    """Selects each candidate independently, with probability 1 / (1 + exp(−beta × theta))."""

    kind: Literal["softmax"]
    """The sort of policy."""
    theta: list[Number]
    """One per candidate."""
    beta: float = Field(default=1, ge=0, le=1e100)
    """The inverse temperature: the higher, the nearer to a fixed set."""


class ThresholdPolicy(Schema):
    """Selects each candidate independently, by a logistic function of their raw features."""

    kind: Literal["threshold"]
    """The sort of policy."""
    coefficients: dict[str, Coefficient]
    """What one unit of each column adds to the log odds."""
    intercept: Coefficient = 0
    """The log odds where every feature is 0."""


class LikelySet(Schema):
    members: list[Label]
    """The ids in the set, in any order. It may be empty."""
    probability: Probability
    """The chance that exactly this set is selected."""


class DistributionPolicy(Schema):
    """Selects one of the listed sets."""

    kind: Literal["distribution"]
    """The sort of policy."""
    sets: list[LikelySet] = Field(min_length=1)
    """Distinct sets, whose probabilities sum to 1."""


class EgalitarianPolicy(Schema):
    """Weighs all sets as the Shapley value does, so that EMC is the Shapley value."""

    kind: Literal["egalitarian"]
    """The sort of policy."""


class OptimizedPolicy(Schema):
    """What an optimization or a lottery job found, or whom a draw or a waiting list selected."""

    kind: Literal["optimized"]
    """The sort of policy."""
    job_id: Id
    """The job. Unless it found a threshold policy, the candidates must be the same."""


PolicySpec = Annotated[
    SetPolicy
    | RankingPolicy
    | LinearPolicy
    | SoftmaxPolicy
    | ThresholdPolicy
    | DistributionPolicy
    | EgalitarianPolicy
    | OptimizedPolicy,
    Field(discriminator="kind"),
]


Method = Literal["balanced", "independent"]
