"""A policy to evaluate, and its expected utility, merits and stability."""

from typing import Literal

from pydantic import Field

from app.features.selection.shared.schemas.policies import EgalitarianPolicy, PolicySpec
from app.features.selection.shared.schemas.population import PopulationRequest
from app.features.selection.shared.schemas.utilities import UtilitySpec
from app.schemas.common import Carried, Group, Schema
from app.schemas.records import Records


class EvaluationRequest(PopulationRequest):
    utility: UtilitySpec
    """What a set is worth."""
    policy: PolicySpec = Field(default_factory=lambda: EgalitarianPolicy(kind="egalitarian"))
    """How a set is chosen. Without one, the result has Shapley values alone."""
    shapley: bool = False
    """Whether to add Shapley values, which do not depend on the policy."""
    stability: bool = True
    """Whether to measure swap and local stability."""

    def without_effect(self) -> dict[str, str]:
        if self.stability or self.policy.kind == "ranking":
            return {}
        return {"seed": "only the check of swaps uses chance"}


class CandidateMerit(Schema):
    id: str
    """The candidate."""
    carried: Carried | None = None
    """Their cells in `carry_columns`."""
    probability: float | None
    """Their chance of being selected. Null under the egalitarian policy."""
    emc: float
    """Expected marginal contribution: what always selecting them would add. 0 if they are sure."""
    contribution: float
    """Expected utility with them, minus without them. It also speaks for those who are sure."""
    shapley: float | None
    """Their Shapley value, if it was asked for or the policy is egalitarian."""
    group: Group | None = None
    """Their group. Null without `group_columns`."""


class Swap(Schema):
    remove: str
    """The candidate who is likelier to be selected."""
    add: str
    """The candidate who would take their place."""
    gain: float
    """Expected utility with `add` and without `remove`, minus the reverse."""
    probability_gap: float
    """How much likelier `remove` is than `add`. It is 1 for a set."""


class Stability(Schema):
    swap_deviation: float
    """The sum of probability_gap × gain over all swaps that gain."""
    swap_deviation_error: float | None
    """Its standard error if it was sampled. Null if it is exact."""
    local_deviation: float
    """The sum of all positive EMC."""
    swap_stable: bool | None
    """Whether swap_deviation is within `tolerance`. Null if a sample could not show either."""
    locally_stable: bool
    """Whether local_deviation is within `tolerance`."""
    tolerance: float
    """The largest deviation that counts as none: 1e-9 of the utility's scale."""
    worst_swaps: list[Swap]
    """Up to ten swaps that gain, largest probability_gap × gain first. Empty if swap-stable."""


class GroupSelection(Schema):
    group: Group
    """The group."""
    size: int
    """How many candidates it has."""
    expected_selected: float | None
    """The sum of their probabilities. Null under the egalitarian policy."""
    selection_rate: float | None
    """Their mean probability. Null under the egalitarian policy."""


class Evaluation(Schema):
    method: Literal["exact", "sampled"]
    """Sampled if any figure is. Each of those has a standard error in `<field>_error`."""
    expected_utility: float | None
    """The mean utility of the set selected. Null under the egalitarian policy."""
    expected_size: float | None
    """The mean number selected. Null under the egalitarian policy."""
    stability: Stability | None
    """Whether adding or swapping someone would gain, ignoring constraints. Null if not asked."""
    groups: list[GroupSelection]
    """Selection by group. Empty without `group_columns`."""
    parity_gap: float | None
    """The highest selection rate minus the lowest. Null without rates."""
    tied: list[str] = Field(default=[])
    """Everyone among whom the lot decided, whether they won or lost."""
    candidates: Records[CandidateMerit]
    """Everyone, in the population's order."""
