"""Policies side by side, on utility, merit and parity."""

from typing import Literal, Self

from pydantic import Field, model_validator

from app.features.selection.shared.schemas.constraints import Constraints, Violation
from app.features.selection.shared.schemas.merit import GroupSelection
from app.features.selection.shared.schemas.policies import PolicySpec
from app.features.selection.shared.schemas.population import (
    Columns,
    PopulationRequest,
    Probability,
    require_one,
)
from app.features.selection.shared.schemas.search import (
    Family,
    FeatureColumns,
    Seconds,
    check_family,
)
from app.features.selection.shared.schemas.utilities import UtilitySpec
from app.schemas.common import Label, Result, Schema


class Contender(Schema):
    """Exactly one of a given policy, a family to optimize, and a baseline."""

    name: Label
    """What to call it in the result."""
    policy: PolicySpec | None = None
    """A policy as it is, such as past decisions or a ranking."""
    family: Family | None = None
    """A family, which is optimized once per parity level."""
    feature_columns: FeatureColumns | None = None
    """The numbers that a threshold rule may use."""
    baseline: Literal["greedy", "lottery"] | None = None
    """Greedy keeps adding whoever adds most. The lottery gives everyone size.max / N."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        require_one(policy=self.policy, family=self.family, baseline=self.baseline)
        return self


class ComparisonRequest(PopulationRequest):
    utility: UtilitySpec
    """What a set is expected to be worth. Families are optimized for this."""
    true_outcome_columns: Columns | None = None
    """What really happened: one column for each outcome, skill or value that the utility reads."""
    constraints: Constraints | None = None
    """What families must respect. Parity goes in `parity_levels`."""
    parity_levels: list[Probability | None] = Field(default=[None], min_length=1, max_length=20)
    """The parity constraints to try. Null is none."""
    policies: list[Contender] = Field(min_length=1, max_length=30)
    """What to compare."""
    time_limit: Seconds = 300
    """Seconds of search at each parity level, which the families share."""

    @model_validator(mode="after")
    def _fits_the_families(self) -> Self:
        for contender in self.policies:
            check_family(contender.family, contender.feature_columns, self.constraints)
        return self

    def without_effect(self) -> dict[str, str]:
        if any(contender.family for contender in self.policies):
            return {}
        reason = "none of the ways compared is searched for"
        return {"parity_levels": reason, "time_limit": reason}


class Price(Schema):
    expected_utility: float
    """The utility given up. On true outcomes it can be negative."""
    swap_deviation: float
    """The swap deviation added."""
    local_deviation: float
    """The local deviation added."""


class Performance(Schema):
    expected_utility: float | None
    """The mean utility of the set selected. Null under the egalitarian policy."""
    swap_deviation: float
    """The weighted sum of what swaps would gain, ignoring constraints."""
    swap_deviation_error: float | None
    """Its standard error if it was sampled. Null if it is exact."""
    local_deviation: float
    """The sum of all positive EMC."""
    price_of_parity: Price | None = None
    """Against the same family at the loosest level listed. Null for other entries."""


class ComparedPolicy(Schema):
    name: str
    """The entry's name."""
    family: Family | None
    """The family, if it was optimized."""
    parity: float | None
    """The parity level that it was optimized under. Null for none, and for other entries."""
    parity_gap: float | None
    """The highest selection rate minus the lowest. Null without rates."""
    expected_size: float | None
    """The mean number selected. Null under the egalitarian policy."""
    predicted: Performance
    """Under `utility`."""
    true: Performance | None
    """Under the same utility on `true_outcome_columns`. Null without them."""
    upper_bound: float | None = None
    """An optimized policy's bound on predicted utility."""
    optimality_gap: float | None = None
    """`upper_bound` minus the predicted expected utility."""
    converged: bool | None = None
    """Whether its search converged. Null if it was not optimized."""
    violations: list[Violation]
    """The constraints that a given policy or a baseline misses."""
    groups: list[GroupSelection]
    """Selection by group. Empty without `group_columns`."""


class ComparisonResult(Result):
    """One row per entry, and for a family one per parity level, in the request's order."""

    policies: list[ComparedPolicy]
    """The rows."""
