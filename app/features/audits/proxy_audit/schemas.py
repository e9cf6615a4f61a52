"""The request and result of an audit whose groups are known only as probabilities."""

from typing import Self

from pydantic import Field, model_validator

from app.features.audits.shared.schemas import AdjustedDifference, Controlled, Driver
from app.features.rates.schemas import Questions, Trend, Verdict
from app.inputs.schemas import (
    ClassifierResult,
    Estimate,
    OutputOrRule,
    Rates,
    WithLabels,
    WithOutput,
)
from app.schemas.common import Label, Schema


class ProxyAuditRequest(Questions, OutputOrRule, WithLabels, WithOutput):
    group_probabilities: dict[str, str] = Field(min_length=2, max_length=20)
    """Each group's name, with the column of each person's chance of being in it. A row's chances
    must sum to 1."""
    reference_group: Label | None = None
    """The name of the group that the others are compared with. By default, the one favored most
    often among those that the data tells enough about."""

    @model_validator(mode="after")
    def _decides(self) -> Self:
        if not self.decides:
            raise ValueError("this job needs decisions, so give `threshold`")
        self.require_answers(self, labelled=self.label_column is not None)
        return self


class ProxyGroupRate(Schema):
    name: str
    """The group."""
    expected_size: float
    """The sum of everyone's chance of being in it."""
    selection_rate: Estimate
    """The share of it that is selected, estimated by least squares."""
    impact_ratio: Estimate
    """Its share of favorable predictions over the reference group's."""


class ProxyGroup(ProxyGroupRate):
    weighted_selection_rate: float | None
    """The rate with the probabilities as weights. This understates disparities, and is given only
    for comparison."""
    effective_size: float
    """How many people of known group would tell as much about it."""
    difference: Estimate | None
    """Its share of favorable predictions less the reference's. Null for the reference itself."""
    p_value: float | None
    """The chance of a difference at least this large, if there were really none."""
    p_value_all_pairs: float | None
    """The same, allowing for every pair of groups."""
    rates: Rates
    """All nine rates, estimated in the same way. All but the first need labels."""
    adjusted: AdjustedDifference | None
    """With `control_columns`: its difference from the reference among people who are alike."""
    drivers: list[Driver] | None = None
    """With `control_columns`: how much of the raw difference each accounts for, largest first."""
    trend: Trend | None = None
    """With `period`: how its difference from the reference changes."""


class ProxyPeriod(Schema):
    period: str
    """As in an audit."""
    elapsed: int
    """How many periods it is after the first."""
    size: float
    """The people in it."""
    groups: list[ProxyGroupRate]
    """Each group's figures in it."""


class ProxyAuditResult(Controlled, ClassifierResult):
    assumption: str
    """What must be true for the estimates to be right."""
    reference_group: str
    """The group that the others are compared with."""
    groups: list[ProxyGroup]
    """In the order of `group_probabilities`."""
    periods: list[ProxyPeriod] | None
    """With `period`: each that has a row, oldest first."""
    verdict: Verdict | None
    """With `limits`: whether they are met."""
