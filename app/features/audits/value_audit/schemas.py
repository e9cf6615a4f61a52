"""The request and result of an audit of an amount, such as a price or a wage."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app.features.audits.shared.schemas import (
    AdjustedDifference,
    ComparedStratum,
    Controlled,
    Driver,
)
from app.features.rates.schemas import Controls, ValueLimits, Verdict
from app.inputs.schemas import Count, Estimate, RowsResult, WithGroups, WithOutcomes
from app.schemas.common import Carried, CarryColumns, Group, Label, Schema
from app.schemas.records import Records


class RemedySpec(Schema):
    budget: float | None = Field(default=None, ge=0, le=1e100)
    """The most that the adjustments may cost in all. By default, whatever closes the gaps."""


class ValueAuditRequest(Controls, WithOutcomes, WithGroups):
    group_columns: list[str] = Field(default_factory=list, min_length=1, max_length=10)
    """The columns whose values form the groups. Several mean their intersections."""
    group_probabilities: dict[str, str] | None = Field(default=None, min_length=2, max_length=20)
    """In place of `group_columns`: each group's name, with the column of each person's chance of
    being in it. The result calls such a group {"group": name}."""
    value_column: str
    """The amount that each person got, or that a model predicted for them."""
    favorable: Literal["high", "low"] = "high"
    """Which is good for the person: high for a wage, and low for a price."""
    scale: Literal["linear", "log"] = "linear"
    """With log, differences are those of logarithms, and reports give them in percent."""
    reference_group: Annotated[dict[str, Label], Field(max_length=10)] | Label | None = None
    """The group that the others are compared with, or with `group_probabilities` its name. By
    default, the large group with the most favored mean."""
    label_column: str | None = None
    """The true amount, where `value_column` is a prediction of it."""
    limits: ValueLimits | None = None
    """A limit for a `verdict`, such as a release gate needs."""
    remedy: RemedySpec | None = None
    """Asks for the adjustments that close the gaps that are shown. Give {} for no budget."""
    id_column: str | None = None
    """With `remedy`: the column that names each person."""
    carry_columns: CarryColumns = Field(default=[])
    """With `remedy`: columns such as a name, to show beside the id."""

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        if bool(self.group_columns) == bool(self.group_probabilities):
            raise ValueError("give exactly one of `group_columns` and `group_probabilities`")
        if self.group_columns and isinstance(self.reference_group, str):
            raise ValueError("`reference_group` needs a value for each of the `group_columns`")
        for name in ("label_column", "remedy") if self.group_probabilities else ():
            if getattr(self, name) is not None:
                raise ValueError(
                    f"`{name}` needs `group_columns`, and cannot work from estimated chances"
                )
        if self.remedy and not (self.id_column and self.control_columns):
            raise ValueError("`remedy` needs `id_column` and `control_columns`")
        if self.remedy and self.weight_column:
            raise ValueError("`remedy` needs a row for each person, and so no `weight_column`")
        if self.limits:
            self.limits.require_controls(self)
            if self.scale == "log" and self.limits.max_difference >= 1:
                raise ValueError(
                    "with `scale=log`, `max_difference` is a difference of logarithms below 1, "
                    "and not a percentage: for about 5%, give 0.05"
                )
        return self

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        if self.remedy is None:
            unused |= dict.fromkeys(("id_column", "carry_columns"), "`remedy` was not asked for")
        if self.group_probabilities:
            unused["unknown_values"] = "there are no `group_columns`"
        return unused


class MeanComparison(Schema):
    difference: Estimate
    """The group's mean less the reference's, with Welch's interval. With `scale` log, it is
    that of the logarithms."""
    standardized_difference: Estimate
    """That difference over the pooled standard deviation of the two groups."""
    p_value: float | None
    """The chance of a difference at least this large, if the two means were really equal."""
    p_value_adjusted: float | None
    """The same, allowing by Holm's method for having compared every group with the reference."""
    p_value_all_pairs: float | None
    """The same, allowing for every pair of groups, as is right for the default reference."""


class GroupValues(Schema):
    group: Group
    """The group."""
    size: Count
    """Its people."""
    mean: Estimate
    """Their mean amount."""
    median: float
    """Their middle amount."""
    versus_reference: MeanComparison | None
    """Null for the reference itself."""
    adjusted: AdjustedDifference | None
    """With `control_columns`: its difference from the reference among people who are alike."""
    drivers: list[Driver] | None = None
    """With `control_columns`: how much of the raw difference each accounts for, largest first."""
    bias: Estimate | None
    """With `label_column`: the mean of the amount less the true amount."""
    error: Estimate | None
    """With `label_column`: the mean distance between the amount and the true amount."""
    rmse: float | None
    """With `label_column`: the root mean squared error."""


class Person(Schema):
    id: str
    """Their id."""
    carried: Carried | None = None
    """Their cells in `carry_columns`."""
    value: float
    """Their amount."""
    expected: float
    """The amount of someone with their controls in the reference group, or in a large group that
    surely does better than the reference."""
    adjustment: float
    """What to add to their amount. It is negative where a low amount is favorable."""


class RaisedGroup(Schema):
    group: Group
    """The group."""
    not_compared: int
    """How many of its people get nothing because nobody is like enough to compare them with."""


class Remedy(Schema):
    total: float
    """What the adjustments cost in all."""
    adjusted_people: int
    """How many people have one."""
    raised: list[RaisedGroup] = Field(default=[])
    """The groups of those people."""
    group: Group
    """The group that is left with the widest gap."""
    remaining: Estimate
    """Its adjusted difference from the reference after the adjustments."""


class Outliers(Schema):
    count: int
    """How many rows have an amount wildly far from what is expected."""
    row: int
    """The row of one of them. Its amount is left out, because a report is handed on."""
    factor: float | None = None
    """Their ratio to the other amounts, where they are many and seem to be in another unit."""
    group: Group | None = None
    """Without a `factor`: a group whose difference from the reference hangs on them."""
    difference: Estimate | None = None
    """That difference with the expected amounts in their place, adjusted if there are controls."""


class ValueAuditResult(Controlled, RowsResult):
    favorable: Literal["high", "low"]
    """Which was taken to be good for the person."""
    reference_group: Group
    """The group that the others are compared with."""
    groups: list[GroupValues]
    """Each group, in the order of their names or of `group_probabilities`."""
    assumption: str | None = None
    """With `group_probabilities`: what must be true for the estimates to be right."""
    strata: list[ComparedStratum] | None = None
    """With `control_columns`: the strata. Of many, those that stand out and then the largest."""
    outliers: Outliers | None = None
    """Set where the conclusion hangs on a handful of wild amounts. All other figures use them."""
    people: Records[Person] = Field(default_factory=lambda: Records.from_rows(Person, []))
    """With `remedy`: everyone, in the order of the rows."""
    remedy: Remedy | None = None
    """With `remedy`: what the adjustments cost and achieve."""
    verdict: Verdict | None = None
    """With `limits`: whether they are met."""
