"""A lottery in which every set meets the constraints, with chances as equal as those allow."""

from typing import Literal

from pydantic import field_validator

from app.features.selection.shared.schemas.constraints import Constraints
from app.features.selection.shared.schemas.merit import GroupSelection
from app.features.selection.shared.schemas.policies import DistributionPolicy
from app.features.selection.shared.schemas.population import PopulationRequest
from app.features.selection.shared.schemas.search import Seconds
from app.schemas.common import Group, Result, Schema
from app.schemas.records import Records


class LotteryRequest(PopulationRequest):
    constraints: Constraints
    """What every set must meet. It needs `size`."""
    time_limit: Seconds = 120
    """Seconds of search, after which the most equal lottery so far is returned with its bound."""

    @field_validator("constraints")
    @classmethod
    def _has_a_size(cls, constraints: Constraints) -> Constraints:
        if constraints.size is None or constraints.size.max is None:
            raise ValueError('a lottery needs size.max, as in "size": {"min": 20, "max": 20}')
        return constraints


class Chance(Schema):
    id: str
    """The candidate."""
    probability: float
    """Their chance of being selected."""
    group: Group | None
    """Their group. Null without `group_columns`."""


class LimitEffect(Schema):
    constraint: str
    """Its path under `constraints`. A limit with `each` has one entry for each value."""
    subject: str
    """What it totals, in words."""
    candidates: int
    """How many candidates count toward the total."""
    min: float | None
    """Its lower bound."""
    max: float | None
    """Its upper bound."""
    expected: float
    """The mean total over this lottery's sets."""
    if_equal: float
    """What the mean total would be if chances were equal."""
    mean_probability: float | None
    """The mean chance of those who count toward it. Null if nobody does."""
    binding: Literal["min", "max"] | None
    """The bound that equal chances would break, if any."""


class LotteryResult(Result):
    """Everyone's chance, and the sets that give it."""

    min_probability: float
    """The lowest chance of any candidate. It is 0 if someone is excluded or `impossible`."""
    min_probability_bound: float
    """No lottery over valid sets has a higher lowest chance than this."""
    converged: bool
    """Whether the chances are proven to be leximin, to within about 1e-6."""
    expected_size: float
    """The mean number selected."""
    impossible: list[str]
    """Those who are in no valid set, though `exclude` does not name them."""
    commitment: str
    """The SHA-256 of `policy` in its canonical form. Publish it before the draw."""
    limits: Records[LimitEffect]
    """What the size, each quota, the budget and each limit do to the chances."""
    groups: list[GroupSelection]
    """Selection by group. Empty without `group_columns`."""
    parity_gap: float | None
    """The highest mean chance of a group minus the lowest. Null without groups."""
    candidates: Records[Chance]
    """Everyone, in the population's order."""
    policy: DistributionPolicy
    """The sets and their probabilities, as a request's `policy` takes them."""
