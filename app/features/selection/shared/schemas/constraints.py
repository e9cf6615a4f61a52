"""What a selection must respect."""

from typing import Annotated, Self

from pydantic import Discriminator, Field, Tag, model_validator

from app.features.selection.shared.schemas.population import Number, Probability
from app.schemas.common import Data, Label, Name, Schema, Wanted

Count = Annotated[float, Field(ge=0, le=1e15)]
OneOrMoreColumns = Annotated[
    Annotated[str, Tag("value")]
    | Annotated[list[str], Field(min_length=1, max_length=20), Tag("list")],
    Discriminator(lambda value: "list" if isinstance(value, list) else "value"),
]

PARITY_SUBJECT = "the gap between groups' selection rates"


class Range(Schema):
    min: Count | None = None
    """The fewest people."""
    max: Count | None = None
    """The most people."""
    fixed: bool = False
    """No relaxation changes it."""

    def fault(self) -> str | None:
        """What is wrong with the bounds, if anything."""
        return "give `min`, `max` or both" if self.min is None and self.max is None else None

    @model_validator(mode="after")
    def _has_no_fault(self) -> Self:
        if fault := self.fault():
            raise ValueError(fault)
        return self


class Quota(Range):
    column: str
    """The column that says who counts."""
    value: Label
    """Those with this value in it count, ignoring case. In a column of numbers it may be a range,
    such as "18-29" or "60+", with both ends included."""
    name: Name | None = None
    """What results, reports and letters call it."""
    min_flex: Count | None = None
    """No relaxation lowers `min` below this."""
    max_flex: Count | None = None
    """No relaxation raises `max` above this."""

    def fault(self) -> str | None:
        if self.min is not None and self.min_flex is not None and self.min_flex > self.min:
            return f"`min_flex` is {self.min_flex:g}, which is above `min`"
        if self.max is not None and self.max_flex is not None and self.max_flex < self.max:
            return f"`max_flex` is {self.max_flex:g}, which is below `max`"
        return super().fault()


class Budget(Schema):
    column: str
    """What each candidate costs."""
    max: Number
    """The most that the selected may cost together."""
    fixed: bool = False
    """No relaxation changes it."""


class Limit(Schema):
    """Bounds on a count of those selected, or on their total of a column."""

    sum: str | None = None
    """The column to add up. Without it, people are counted."""
    where: dict[str, Wanted] | None = None
    """Only those count who have, in every named column, one of the listed values (null is the
    missing one) or a number in the range."""
    each: OneOrMoreColumns | None = None
    """The bounds hold separately for every value of this column, among those who count. With a
    list, such as street and postcode, they hold for every combination."""
    min: Number | None = None
    """The least that the total may be."""
    max: Number | None = None
    """The most that it may be."""
    name: Name | None = None
    """What results, reports and letters call it."""
    fixed: bool = False
    """No relaxation changes it."""

    def each_columns(self) -> list[str]:
        return [self.each] if isinstance(self.each, str) else self.each or []

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        ends = [end for end in (self.min, self.max) if end is not None]
        if not ends:
            raise ValueError("give `min`, `max` or both")
        if self.sum is None and min(ends) < 0:
            raise ValueError(f"without `sum` it counts people, so a bound cannot be {min(ends):g}")
        return self


class ConstraintsInForce(Schema):
    """Constraints that need no stored file. A request takes them as they are."""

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
            named += filter(None, [limit.sum, *limit.each_columns(), *(limit.where or ())])
        return set(named)


class Constraints(ConstraintsInForce):
    """They hold exactly for a set, and in expectation for a policy that draws."""

    quota_table: Data | None = None
    """Further quotas, one in each row, under the headings feature, value, min and max, or
    category, feature, min and max. It may also have min_flex and max_flex."""


class ConstraintMet(Schema):
    constraint: str
    """Its path under `constraints`, such as "budget" or "limits/0"."""
    name: str | None
    """The name that the request gave it."""
    subject: str
    """What it bounds, in words."""
    min: float | None
    """Its lower bound."""
    max: float | None
    """Its upper bound."""
    lowest: float
    """The total that was reached. It is the lowest over the values of `each` and over a lottery's
    sets, and the expected total where each person has a separate chance."""
    highest: float
    """The same, with the highest."""
    met: bool
    """Whether the constraint holds."""


class Constrained(Schema):
    """The part of a selection's result that is about its constraints."""

    constraints: ConstraintsInForce | None = None
    """Those in force, as a request takes them, with the rows of a `quota_table` after the other
    `quotas`. Null in results that were stored before version 0.3.0."""
    constraints_met: list[ConstraintMet] = Field(default=[])
    """Each constraint, beside what was reached."""


class Violation(Schema):
    constraint: str
    """Its path under `constraints`, such as "budget" or "limits/0"."""
    message: str
    """What it asks, and what was found."""
