"""What audits of decisions, of amounts and by proxy say about people who are alike."""

from collections.abc import Sequence
from typing import Literal

from app.features.rates.schemas import Condition
from app.inputs.schemas import Count, Estimate
from app.schemas.common import Group, Schema


class LogitEffect(Schema):
    odds_ratio: Estimate
    """The group's odds of the favorable decision over the reference's."""
    marginal_effect: Estimate
    """The mean change in everyone's chance of it, from being in the reference to the group."""
    p_value: float | None
    """Wald's test of an odds ratio of 1."""


class LinearEffect(Schema):
    difference: Estimate
    """The group's coefficient in least squares, with HC3 errors."""
    p_value: float | None
    """Student's test of its being 0."""
    degrees_of_freedom: Count
    """The people less the coefficients."""


class AdjustedDifference(Schema):
    """A group against the reference, among people who are alike in the control columns."""

    difference: Estimate
    """The group's figure less the reference's. Null where too few are comparable."""
    p_value: float | None
    """The chance of a difference at least this large, if there were really none. It is small
    exactly where the interval leaves out 0."""
    share_compared: float | None = None
    """The effective share of the group that had someone in the reference to be compared with."""
    regression: LogitEffect | LinearEffect | None = None
    """The conventional model, in which numbers are straight lines. It is biased where they do not
    act so. Null if it would need over 1,000 coefficients."""


class Driver(Schema):
    column: str
    """A control."""
    explained: Estimate
    """Its Shapley share of the raw difference less the adjusted one."""


class Coefficient(Schema):
    """A term of the conventional regression. The constant has neither `group` nor `column`."""

    group: Group | None = None
    """A group, against the reference."""
    column: str | None = None
    """A control."""
    category: str | None = None
    """One of its categories, against the first in alphabetical order. Null for a number."""
    coefficient: Estimate
    """For decisions, in log odds of the favorable one."""
    standard_error: float | None
    """Its standard error."""
    p_value: float | None
    """The test of its being 0."""


class StratumComparison(Schema):
    """A group against the reference in one stratum. The intervals of all strata hold together."""

    difference: Estimate
    """The group's figure less the reference's, among people alike in the other controls too."""
    ratio: Estimate | None = None
    """For decisions: the group's favorable rate over the reference's."""
    p_value: float
    """The chance of a difference at least this large, if there were really none."""
    p_value_adjusted: float
    """The same, allowing for every comparison in every stratum."""
    differs: bool
    """Whether the difference is surely not the group's adjusted difference over all strata."""


class GroupInStratum(Schema):
    group: Group
    """The group."""
    size: Count
    """Its people in the stratum."""
    versus_reference: StratumComparison | None = None
    """Null for the reference itself, and where there are too few to compare."""


class ComparedStratum(Schema):
    """People who are alike in every control that holds categories, codes or few numbers."""

    conditions: list[Condition]
    """What they have in common, by control column."""
    size: Count
    """Their number."""
    groups: Sequence[GroupInStratum]
    """The groups that have someone in it."""


class Controlled(Schema):
    adjusted_by: Literal["strata", "model"] | None = None
    """With `control_columns`: whether people were compared within strata, or by a model."""
    coefficients: list[Coefficient] | None = None
    """With `control_columns`: every term of the conventional regression."""
