"""How a rule does on rows that it was not fitted to."""

from typing import Literal

from pydantic import Field

from app.inputs.schemas import Count, Estimate, Gap, Gaps, Rates
from app.schemas.common import Group, Schema


class GroupValidation(Schema):
    group: Group
    """The group's value in each group column."""
    size: Count
    """Its validation rows, or their weight."""
    rates: Rates
    """The rule's expected rates on them."""


class Validation(Schema):
    """The rule on rows that it was not fitted to."""

    source: Literal["validation_data", "holdout"]
    """Where the rows came from."""
    rows: int
    """How many there are."""
    dropped_rows: int
    """The rows of `validation_data` dropped for a missing value."""
    unknown_rows: int = 0
    """The rows of `validation_data` left out because their group is not known."""
    unlabelled_rows: int = 0
    """Of `rows`, those that have no label."""
    unknown_values: list[str | None] = Field(default=[])
    """The group values that were set aside as not known. Null is an empty cell."""
    weights_are: Literal["counts", "sampling"] | None = None
    """How the weights were read."""
    expected_loss: Estimate
    """The mean cost per row that has a label."""
    gap: Gap | None
    """The gap of the fit's criterion. Null for `none`."""
    gaps: Gaps
    """The gap of every criterion."""
    randomized_share: float
    """The share of weight whose probability is strictly between 0 and 1."""
    groups: list[GroupValidation]
    """In the order of the fit's groups."""
    selection_rate: Estimate | None = None
    """The share of all these rows that the rule selects."""
    min_impact_ratio: float | None = None
    """The lowest group's share of `favorable` decisions over the highest's. Null if that is 0."""
