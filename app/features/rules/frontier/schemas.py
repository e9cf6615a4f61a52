"""The request and result of a frontier."""

from typing import Self

from pydantic import Field, model_validator

from app.features.rules.shared.schemas.assessment import Guarantee, WithoutChance
from app.features.rules.shared.schemas.fits import NO_GAP, NO_PROOF, TrainingRequest, TrainingResult
from app.features.rules.shared.schemas.rules import Share
from app.inputs.schemas import (
    Estimate,
    Gap,
)
from app.schemas.common import Schema


class FrontierRequest(TrainingRequest):
    tolerances: list[Share] = Field(
        default=[0, 0.01, 0.02, 0.05, 0.1, 0.2], min_length=1, max_length=201
    )
    """The tolerances to fit for."""
    tolerance: Share | None = None
    """A fit's own, so that its request can be reused. It counts only without `tolerances`."""

    @model_validator(mode="after")
    def _one_tolerance(self) -> Self:
        if self.tolerance is not None and "tolerances" not in self.model_fields_set:
            self.tolerances = [self.tolerance]
        if self.lacks_room(max(self.tolerances)):
            raise ValueError(NO_PROOF)
        return self

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        if self.tolerances != [self.tolerance]:
            unused["tolerance"] = "`tolerances` was given too"
            if self.criterion == "none":
                unused["tolerances"] = NO_GAP
        unused["salt_from"] = "a frontier stores no rule"
        if self.holdout is None and self.validation_data is None and not self.feature_columns:
            unused["confidence"] = "only figures on test rows have intervals"
        return unused


class FrontierPoint(Schema):
    """The best rule at one tolerance. Where there is none, all but `tolerance` is null."""

    tolerance: float
    """The gap that was allowed."""
    expected_loss: float | None = None
    """The least mean cost per row, or per unit of weight."""
    gap: float | None = None
    """The rule's gap, which may be below the tolerance."""
    randomized_share: float | None = None
    """The share of weight whose probability is strictly between 0 and 1."""
    extra_mistakes: float | None = None
    """The share of wrong decisions, less that of the unconstrained rule."""
    min_impact_ratio: float | None = None
    """The lowest group's share of `favorable` decisions over the highest's. Null if that is 0."""
    validation_loss: Estimate | None = None
    """The loss on the validation rows, if there are any."""
    validation_gap: Gap | None = None
    """The gap on the validation rows, if there are any."""
    selection_rate: float | None = None
    """The share of all people that the rule selects."""
    guarantee: Guarantee | None = None
    """As in a fit."""
    without_chance: WithoutChance | None = None
    """What `randomize` false cost at this tolerance. Null where chance is allowed."""


class FrontierResult(TrainingResult):
    points: list[FrontierPoint]
    """In the order of `tolerances`."""
    smallest_tolerance: float | None
    """The smallest tolerance that works, where one that was asked for does not."""
