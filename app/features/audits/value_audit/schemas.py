"""The request and result of an audit of an amount, such as a price or a wage."""

from typing import Literal

from pydantic import Field

from app.features.rates.schemas import AdjustedDifference, Controls
from app.inputs.schemas import Count, Estimate, RowsResult, WithGroups, WithOutcomes
from app.schemas.common import Group, Label, Schema


class ValueAuditRequest(Controls, WithOutcomes, WithGroups):
    value_column: str
    """The amount that each person got, or that a model predicted for them."""
    favorable: Literal["high", "low"] = "high"
    """Which is good for the person: high for a wage, and low for a price."""
    reference_group: dict[str, Label] | None = Field(default=None, max_length=10)
    """The group that the others are compared with. By default, that with the most favored mean."""
    label_column: str | None = None
    """The true amount, where `value_column` is a prediction of it."""


class MeanComparison(Schema):
    difference: Estimate
    """The group's mean less the reference's, with Welch's interval."""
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
    """With `control_columns`: the difference that least squares on them leaves unexplained."""
    bias: Estimate | None
    """With `label_column`: the mean of the amount less the true amount."""
    error: Estimate | None
    """With `label_column`: the mean distance between the amount and the true amount."""
    rmse: float | None
    """With `label_column`: the root mean squared error."""


class ValueAuditResult(RowsResult):
    favorable: Literal["high", "low"]
    """Which was taken to be good for the person."""
    reference_group: Group
    """The group that the others are compared with."""
    groups: list[GroupValues]
    """Each group, in the order of their names."""
