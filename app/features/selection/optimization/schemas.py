"""The best policy of a family, and how far from the best there is it can be."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from app.features.selection.shared.schemas.constraints import Constrained, Constraints
from app.features.selection.shared.schemas.merit import Evaluation
from app.features.selection.shared.schemas.policies import (
    LinearPolicy,
    SetPolicy,
    SoftmaxPolicy,
    ThresholdPolicy,
)
from app.features.selection.shared.schemas.population import PopulationRequest
from app.features.selection.shared.schemas.search import (
    Family,
    FeatureColumns,
    Seconds,
    check_family,
)
from app.features.selection.shared.schemas.utilities import UtilitySpec
from app.schemas.common import Result, Schema

FoundPolicy = Annotated[
    SetPolicy | LinearPolicy | SoftmaxPolicy | ThresholdPolicy, Field(discriminator="kind")
]


class OptimizationRequest(PopulationRequest):
    utility: UtilitySpec
    """What a set is worth."""
    family: Family = "set"
    """What to search: fixed sets, a probability per person (linear, softmax), or a rule."""
    feature_columns: FeatureColumns | None = None
    """The numbers that a threshold rule may use."""
    constraints: Constraints | None = None
    """What the policy must respect."""
    time_limit: Seconds = 300
    """Seconds of search, after which the best policy so far is returned with its gap."""
    stability: bool = True
    """Whether to measure swap and local stability."""

    @model_validator(mode="after")
    def _fits_the_family(self) -> Self:
        check_family(self.family, self.feature_columns, self.constraints)
        return self


class SearchStep(Schema):
    iteration: int
    """0 is the start."""
    expected_utility: float
    """The policy's value after this many steps."""


class OptimizationResult(Result, Constrained, Evaluation):
    """The policy found, its evaluation, and a bound on what any other could gain."""

    family: Family
    """The family that was searched."""
    policy: FoundPolicy
    """The policy, as a request's `policy` takes it."""
    selected: list[str]
    """The set, or one balanced draw from `seed`. Run a real lottery as a draw with no seed."""
    selected_utility: float | None
    """What `selected` is worth. Null where that is −∞."""
    upper_bound: float | None
    """No set, or for the other families no policy at all, beats this under the constraints."""
    optimality_gap: float | None
    """`upper_bound` minus `expected_utility`. Both are null where no bound is known."""
    converged: bool
    """Whether no small change gains: a gradient step, or for a set an add, drop or swap."""
    iterations: int
    """The steps of the run that found the policy."""
    trace: list[SearchStep]
    """The value along that run."""
