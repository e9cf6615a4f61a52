"""What a selection must respect."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from app.schemas.common import Label, Schema
from app.schemas.selection.population import Number, Probability

Count = Annotated[float, Field(ge=0, le=1e15)]


class Range(Schema):
    min: Count | None = None
    """The fewest people."""
    max: Count | None = None
    """The most people."""

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        return self


class Quota(Range):
    column: str
    """The column that says who counts."""
    value: Label
    """Those with this value in it count, ignoring case."""


class Budget(Schema):
    column: str
    """What each candidate costs."""
    max: Number
    """The most that the selected may cost together."""


class Constraints(Schema):
    """They hold exactly for a set, and in expectation for a policy that draws."""

    parity: Probability | None = None
    """The largest difference between two groups' selection rates. Needs `group_columns`."""
    size: Range | None = None
    """How many are selected."""
    budget: Budget | None = None
    """A limit on their total cost."""
    quotas: list[Quota] = Field(default=[], max_length=200)
    """How many are selected among those with some value. They are counts, and may overlap."""
    include: list[Label] = Field(default=[])
    """The ids of those who must be selected."""
    exclude: list[Label] = Field(default=[])
    """The ids of those who must not be."""


class Violation(Schema):
    constraint: str
    """Its path under `constraints`, such as "budget" or "quotas/0"."""
    message: str
    """What it asks, and what was found."""
