"""The best policy of a family, and how far from the best there is it can be."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app.schemas.common import Result, Schema
from app.schemas.selection.constraints import Constraints
from app.schemas.selection.evaluations import Evaluation
from app.schemas.selection.policies import LinearPolicy, SetPolicy, SoftmaxPolicy, ThresholdPolicy
from app.schemas.selection.population import PopulationRequest
from app.schemas.selection.utilities import UtilitySpec

Family = Literal["set", "linear", "softmax", "threshold"]
FeatureColumns = Annotated[list[str], Field(min_length=1, max_length=100)]
Seconds = Annotated[float, Field(gt=0, le=1e6)]

FoundPolicy = Annotated[
    SetPolicy | LinearPolicy | SoftmaxPolicy | ThresholdPolicy, Field(discriminator="kind")
]


def check_family(
    family: Family | None, features: list[str] | None, constraints: Constraints | None
) -> None:
    """For validators: what the threshold family needs, and what it refuses."""
    if (family == "threshold") != (features is not None):
        raise ValueError("the threshold family needs feature_columns, and nothing else takes them")
    if family == "threshold" and constraints and (constraints.include or constraints.exclude):
        raise ValueError(
            "the threshold family sees only features, so it cannot include or exclude by id"
        )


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


class Step(Schema):
    iteration: int
    """0 is the start."""
    expected_utility: float
    """The policy's value after this many steps."""


class OptimizationResult(Result, Evaluation):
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
    trace: list[Step]
    """The value along that run."""
