"""Why one candidate stands where they do."""

from app.features.selection.shared.schemas.constraints import Constraints, Violation
from app.features.selection.shared.schemas.letters import Decision
from app.features.selection.shared.schemas.merit import CandidateMerit, EvaluationRequest, Swap
from app.features.selection.shared.schemas.policies import PolicySpec
from app.features.selection.shared.schemas.utilities import UtilitySpec
from app.schemas.common import NOTHING_RANDOM, Carried, Group, Label, Result, Schema


class ExplanationRequest(EvaluationRequest):
    utility: UtilitySpec | None = None  # type: ignore[assignment]
    """What a set is worth. A ranking, an assignment and a selection by lot need none."""
    policy: PolicySpec
    """How a set is chosen. Where later rounds have changed its offers, the latest is explained."""
    candidate: Label
    """The id of the person to explain."""
    stability: bool = True
    """Whether to look for their best swap."""
    constraints: Constraints | None = None
    """What a change must respect. For an `optimized` policy, by default those of its job,
    which its letter uses in any case."""

    def without_effect(self) -> dict[str, str]:
        unused = {} if self.policy.kind == "ranking" else {"seed": NOTHING_RANDOM}
        if self.policy.kind == "egalitarian":
            reason = "nobody is selected, so there is no change to judge"
            unused |= {"constraints": reason, "stability": reason}
        return unused


class Part(Schema):
    column: str
    """An outcome of log_linear, a skill of coverage, one of the targets, or a part of a sum."""
    emc: float
    """Its share of the EMC, before the cost."""
    contribution: float
    """Its share of the contribution, before the cost."""


class Partner(Schema):
    id: str
    """The other candidate."""
    probability: float | None
    """Their chance of being selected."""
    interaction: float
    """What the person explained adds with this candidate, minus what they add without."""


class Named(Schema):
    id: str
    """A candidate whom the explanation names."""
    carried: Carried | None = None
    """Their cells in `carry_columns`."""
    probability: float | None
    """Their chance of being selected."""
    emc: float
    """What always selecting them would add."""
    contribution: float
    """Expected utility with them, minus without them."""
    interaction: float | None
    """As in `complements`. Null for the person explained, and where it is infinite."""
    group: Group | None = None
    """Their group. Null without groups."""


class Change(Schema):
    gain: float
    """The change in expected utility. Negative is a loss."""
    forbidden_by: list[Violation]
    """The constraints that would not hold after it. Empty if it is allowed."""


class JudgedSwap(Swap):
    forbidden_by: list[Violation]
    """The constraints that would not hold once the two exchange probabilities."""


class ExplanationResult(Result, CandidateMerit):
    summary: str
    """The main figures in plain words."""
    letter: str | None = None
    """Text that can be sent to this person. Unlike the other fields, it names nobody else."""
    decision: Decision | None = None
    """What the letter says, as data. Older results may lack both."""
    later_round: str | None = None
    """The job that was explained in place of `policy`, since it has changed the offers."""
    valued: bool = True
    """False for an assignment, and a selection by lot without a `utility`. Every figure of merit is
    then 0, and everyone ranks first."""
    rank: int
    """Their place by contribution, from 1. Those who are level share a place."""
    tied_with: int
    """How many others have the same contribution."""
    emc_rank: int
    """Their place by EMC, in which everyone who is surely selected has 0."""
    population_size: int
    """How many candidates there are."""
    by_outcome: list[Part]
    """The split by outcome, skill, target or part. Empty for other utilities."""
    cost: float
    """The cost of one member. The contributions in `by_outcome`, less this, sum to the whole."""
    complements: list[Partner]
    """Up to ten people with whom they add more, strongest first."""
    substitutes: list[Partner]
    """Up to ten people with whom they add less, strongest first."""
    candidates: list[Named]
    """The person explained, then their complements, substitutes and partners in a swap."""
    adding: Change | None
    """Always selecting them. Null if they are sure already, or the policy is egalitarian."""
    dropping: Change | None
    """Never selecting them. Null if they have no chance, or the policy is egalitarian."""
    best_swap: JudgedSwap | None
    """Their best swap in or out, even if it loses. Null if everyone is equally likely."""
    best_allowed_swap: JudgedSwap | None
    """The best of their swaps that the constraints allow. Null if there is none."""
