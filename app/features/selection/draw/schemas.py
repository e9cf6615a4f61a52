"""One set, drawn from a policy."""

from typing import Literal

from pydantic import Field

from app.features.selection.shared.schemas.constraints import Constrained, Constraints, Violation
from app.features.selection.shared.schemas.policies import Method, PolicySpec
from app.features.selection.shared.schemas.population import PopulationRequest
from app.features.selection.shared.schemas.utilities import UtilitySpec
from app.schemas.common import Carried, Group, Result, Schema
from app.schemas.records import Records

ONE_OF_ITS_SETS = "one of the listed selections is drawn"


class DrawRequest(PopulationRequest):
    seed: int | None = Field(default=None, ge=0, lt=2**53)  # type: ignore[assignment]
    """Repeats a draw. Without it the seed is random, and `provenance` gives it."""
    seed_text: str | None = Field(default=None, max_length=10_000, pattern=r"\S")
    """Text that nobody could foresee, such as the numbers of a public lottery, in place of `seed`.
    With it, anyone can check a draw from a distribution, whatever the order of the rows."""
    commitment: str | None = Field(default=None, pattern="^[0-9a-fA-F]{64}$")
    """The commitment that was published. The draw is refused if the policy has another."""
    policy: PolicySpec
    """What to draw from. A distribution draws one of its sets; egalitarian is refused."""
    method: Method = "balanced"
    """Both keep everyone's probability. Balanced also keeps the total and each group's count
    within one of their expectations."""
    utility: UtilitySpec | None = None
    """Values the set that is drawn."""
    constraints: Constraints | None = None
    """Judges the set that is drawn, beside the constraints of an `optimized` policy's own job. A
    draw that misses one is reported, not repeated."""
    drop_constraints: list[str] = Field(default=[])
    """Constraints of the `optimized` policy's job that no longer hold, here or in later rounds:
    "size", "parity", "budget", "quotas/0", "limits/0", "include/ID" or "exclude/ID"."""

    def without_effect(self) -> dict[str, str]:
        if self.policy.kind in ("set", "ranking"):
            reason = "nothing is left to chance"
            return dict.fromkeys(["method", "seed", "seed_text"], reason)
        unused = {} if self.seed_text is None else {"seed": "`seed_text` takes its place"}
        if self.policy.kind == "distribution":
            unused["method"] = ONE_OF_ITS_SETS
        return unused


class DrawnCandidate(Schema):
    id: str
    """The candidate."""
    carried: Carried | None = None
    """Their cells in `carry_columns`."""
    probability: float
    """Their chance before the draw."""
    selected: bool
    """Whether they were drawn."""
    group: Group | None = None
    """Their group. Null without groups."""


class DrawnGroup(Schema):
    group: Group
    """The group."""
    size: int
    """How many candidates it has."""
    expected_selected: float
    """The sum of their probabilities."""
    selected: int
    """How many of them were drawn."""
    selection_rate: float
    """The share of them that was drawn."""


class DrawResult(Constrained, Result):
    """The set that was drawn, beside what was expected."""

    selected: list[str]
    """Its members, in the population's order."""
    method: Method | Literal["distribution"]
    """How it was drawn."""
    commitment: str | None = None
    """The SHA-256 of the distribution that was drawn from. Null for other policies."""
    seed_text: str | None = None
    """The text that decided the draw, if one did. The seed in `provenance` then played no part."""
    ticket: int | None = None
    """The winning ticket that `commitment` and `seed_text` give. Null without both."""
    size: int
    """How many were drawn."""
    expected_size: float
    """The sum of all probabilities."""
    selected_utility: float | None
    """What this set is worth. Null without a utility, or where it is −∞."""
    expected_utility: float | None
    """The mean over independent draws, or over a distribution's sets. Null likewise."""
    violations: list[Violation]
    """The constraints that this set misses."""
    groups: list[DrawnGroup]
    """The draw by group. Empty where neither it nor its optimization has `group_columns`."""
    parity_gap: float | None
    """The highest share drawn from a group minus the lowest. Null without groups."""
    candidates: Records[DrawnCandidate]
    """Everyone, in the population's order."""
