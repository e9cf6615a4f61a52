"""The request and result of a search for the subgroups that are treated worst."""

from typing import Literal, Self

from pydantic import Field, model_validator

from app.features.rates.schemas import Condition
from app.inputs.schemas import (
    ClassifierResult,
    Confidence,
    Count,
    Estimate,
    OutputOrRule,
    WithLabels,
    WithOutput,
)
from app.schemas.common import Schema

RateName = Literal[
    "selection_rate",
    "base_rate",
    "accuracy",
    "true_positive_rate",
    "false_positive_rate",
    "false_negative_rate",
    "true_negative_rate",
    "precision",
    "false_omission_rate",
]
Direction = Literal["lower", "higher"]


class SubgroupSearchRequest(OutputOrRule, WithLabels, WithOutput):
    feature_columns: list[str] = Field(min_length=1, max_length=100)
    """The columns by which subgroups may be described. A missing value is a value of its own."""
    categorical_columns: list[str] = Field(default=[], max_length=100)
    """Those features whose numbers are codes, and not amounts."""
    rate: RateName = "selection_rate"
    """The rate to compare. All but the selection rate need `label_column`."""
    direction: Direction | None = None
    """Whether to look for a lower or a higher rate. By default, the one that harms the person."""
    max_conditions: int = Field(default=3, ge=1, le=5)
    """The most conditions in a subgroup's description."""
    min_size: int = Field(default=30, ge=1, le=2**53)
    """The fewest people behind a subgroup's rate."""
    confidence: Confidence = 0.95
    """The confidence level of the intervals. If nobody is treated differently, the chance that any
    subgroup is confirmed is at most 1 less this."""

    @model_validator(mode="after")
    def _has_its_rate(self) -> Self:
        if not self.decides:
            raise ValueError("this job needs decisions, so give `threshold`")
        if self.rate != "selection_rate" and self.label_column is None:
            raise ValueError(f"`rate={self.rate}` needs `label_column`")
        return self

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        del unused["seed"]
        if self.rate == "selection_rate":
            unused["label_column"] = "the selection rate needs no outcomes"
        return unused


class Subgroup(Schema):
    """Its rates and its test come only from the rows that the search did not see."""

    conditions: list[Condition]
    """Its people meet all of these."""
    description: str
    """The conditions in words."""
    size: Count
    """Its people, in all rows."""
    tested: Count
    """The people behind `rate`."""
    rate: Estimate
    """The rate among its people."""
    rest: Estimate
    """The rate among everyone else."""
    difference: Estimate
    """`rate` less `rest`."""
    p_value: float | None
    """By Fisher's exact test, allowing by Holm's method for all the subgroups listed."""
    confirmed: bool
    """Whether the difference points in `direction`, and is beyond chance."""


class SubgroupSearchResult(ClassifierResult):
    rate: RateName
    """The rate that was compared."""
    direction: Direction
    """Which way the search looked."""
    overall: Estimate
    """The rate among everyone."""
    subgroups: list[Subgroup]
    """Up to five. The confirmed come first, and the worst first among them."""
