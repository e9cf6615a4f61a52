"""The request and result of a fit."""

from typing import Self

from pydantic import model_validator

from app.features.rules.shared.schemas.assessment import Alternative, Guarantee, WithoutChance
from app.features.rules.shared.schemas.fits import NO_PROOF, TrainingRequest, TrainingResult
from app.features.rules.shared.schemas.rules import Rule, Share
from app.features.rules.shared.schemas.validation import Validation
from app.inputs.schemas import Count, Rates
from app.schemas.common import Group, Schema


class FitRequest(TrainingRequest):
    tolerance: Share = 0
    """The largest difference allowed between two groups in each of the criterion's rates."""

    @model_validator(mode="after")
    def _room_for_a_guarantee(self) -> Self:
        if self.lacks_room(self.tolerance):
            raise ValueError(NO_PROOF)
        return self


class ErrorRates(Schema):
    """A point in ROC space."""

    false_positive_rate: float
    """Of those with a negative label, the share selected."""
    true_positive_rate: float
    """Of those with a positive label, the share selected."""


class GroupFit(Schema):
    group: Group
    """The group's value in each group column."""
    size: Count
    """Its rows in the fit, their weight, or with sampling weights their effective number."""
    before: Rates | None
    """The rates of the yes/no prediction. Null for a score without a threshold."""
    after: Rates
    """The rule's expected rates on the rows that it was fitted to."""
    randomized_share: float
    """The share of the group whose probability is strictly between 0 and 1."""
    region: list[ErrorRates] | None
    """The corners of what any rule can reach, thinned, clockwise from (0, 0). Null unless the
    group has both labels, they are not missing unevenly, and the rule uses the group."""
    point: ErrorRates | None
    """Where in the region the rule is."""
    impact_ratio: float | None = None
    """Its expected share of `favorable` decisions over the highest group's. Null if that is 0."""


class GapChange(Schema):
    """One criterion's gap on the fitted rows. Null where the rows cannot show it."""

    before: float | None
    """Under the yes/no prediction. Null for a score without a threshold."""
    unconstrained: float | None
    """Under the rule of least loss, which meets no criterion."""
    after: float | None
    """Under the fitted rule."""


class FitResult(TrainingResult):
    rule_id: str
    """The stored rule, which outlives this job and its dataset."""
    rule: Rule
    """The rule itself."""
    tolerance: float
    """The gap that was allowed."""
    expected_loss: float
    """The rule's mean cost per row that has a label, or per unit of their weight."""
    loss_lower_bound: float
    """No rule within the limits has a lower loss. With an `index`, no other steps on it do."""
    cost_of_fairness: float
    """`expected_loss` less `unconstrained_loss`."""
    extra_mistakes: float | None = None
    """The share of wrong decisions, less that of the unconstrained rule. Where the two costs
    differ, this can be negative."""
    gap: float
    """The criterion's gap, recomputed from the rule. 0 for `none`."""
    randomized_share: float
    """The share of weight whose probability is strictly between 0 and 1."""
    gaps: dict[str, GapChange]
    """What the rule does to the gap of every criterion, by name."""
    groups: list[GroupFit]
    """Each group's rates before and after."""
    validation: Validation | None
    """Null without `validation_data` or `holdout`."""
    selection_rate: float | None = None
    """The share of people that the rule selects. Those of no known group count in it where the
    request limits it."""
    min_impact_ratio: float | None = None
    """The lowest group's share of `favorable` decisions over the highest's. Null if that is 0."""
    group_aware: Alternative | None = None
    """Beside a blind rule: the best one on the score and the group, under the same request."""
    guarantee: Guarantee | None = None
    """Null unless one was asked for, and there is something to guarantee."""
    without_chance: WithoutChance | None = None
    """What `randomize` false cost. Null where chance is allowed."""
