"""What a selection must respect."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from app.features.selection.shared.schemas.population import Number, Probability
from app.schemas.common import Label, Schema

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


class Limit(Schema):
    """Bounds on a count of those selected, or on their total of a column."""

    sum: str | None = None
    """The column to add up. Without it, people are counted."""
    where: dict[str, Annotated[list[Label | None], Field(min_length=1)]] | None = None
    """Only those with one of the listed values in every named column count; null lists missing."""
    each: str | None = None
    """The bounds hold separately for every value of this column, among those who count."""
    min: Number | None = None
    """The least that the total may be."""
    max: Number | None = None
    """The most that it may be."""

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        ends = [end for end in (self.min, self.max) if end is not None]
        if not ends:
            raise ValueError("give min, max or both")
        if self.sum is None and min(ends) < 0:
            raise ValueError(f"without sum it counts people, so a bound cannot be {min(ends):g}")
        return self


class Constraints(Schema):
    """They hold exactly for a set, and in expectation for a policy that draws."""

    parity: Probability | None = None
    """The largest difference between two groups' selection rates. Needs `group_columns`."""
    size: Range | None = None
    """How many are selected."""
    budget: Budget | None = None
    """A limit on their total cost."""
    quotas: list[Quota] = Field(default=[])
    """How many are selected among those with some value. They are counts, and may overlap."""
    limits: list[Limit] = Field(default=[])
    """Bounds on counts or totals: for everyone, for some, or for each value of a column."""
    include: list[Label] = Field(default=[])
    """The ids of those who must be selected."""
    exclude: list[Label] = Field(default=[])
    """The ids of those who must not be."""

    def columns(self) -> set[str]:
        """The columns that the budget, quotas and limits read."""
        named = [each.column for each in [self.budget, *self.quotas] if each]
        for limit in self.limits:
            named += filter(None, [limit.sum, limit.each, *(limit.where or ())])
        return set(named)


class Violation(Schema):
    constraint: str
    """Its path under `constraints`, such as "budget" or "limits/0"."""
    message: str
    """What it asks, and what was found."""
