"""What the requests and results of fits and frontiers share."""

from typing import Self

from pydantic import Field, model_validator

from app.features.rules.shared.schemas.assessment import (
    ProxyStrength,
    SingleThreshold,
)
from app.features.rules.shared.schemas.rule_index import MOST_FEATURES
from app.features.rules.shared.schemas.rules import Costs, CriterionName, Share
from app.inputs.schemas import (
    ClassifierRequest,
    ClassifierResult,
    Confidence,
)
from app.schemas.common import Data, Id, Schema

NO_GAP = "`criterion=none` has no gap to limit"
NO_PROOF = "`guarantee` needs `tolerance` above 0: no sample proves a gap of 0"
MOSTLY = 0.5
"""A rule is mostly a lottery if it leaves more than this share of people to chance."""
_PREDICTIVE = ("predictive_parity", "test_fairness")


class Capacity(Schema):
    """The share of all people that a rule selects, in expectation on the fitted rows."""

    min: Share = 0
    """The least share."""
    max: Share = 1
    """The greatest share."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(
                f"`min` is {100 * self.min:g}%, which is above `max`, {100 * self.max:g}%"
            )
        return self


class TrainingRequest(ClassifierRequest):
    """What a fit and a frontier share."""

    label_column: str
    """The true yes/no outcome."""
    criterion: CriterionName = "equalized_odds"
    """Which rates must be equal across groups."""
    costs: Costs = Field(default_factory=Costs)
    """What each kind of mistake costs."""
    min_selection_rate: float = Field(default=0.01, ge=1e-6, lt=0.5)
    """For predictive parity and test fairness: the least share of each group that is selected, and
    the least that is not. Their rates are undefined where nobody is."""
    validation_data: Data | None = None
    """Other rows, with the same columns, on which to measure the rule."""
    holdout: float | None = Field(default=None, gt=0, lt=1)
    """The fraction of `data` to set aside for validation. The rule is not refitted on it."""
    confidence: Confidence = 0.95
    """The confidence level of the intervals."""
    uses_group: bool = True
    """With false, the rule decides from the score and `feature_columns` alone. Groups are needed
    to fit it, and not to decide."""
    randomize: bool = True
    """With false, every probability of the rule is 0 or 1, so that nobody is decided by lot. Such a
    rule can seldom close a gap exactly, so give it a `tolerance`."""
    feature_columns: list[str] = Field(default=[], max_length=MOST_FEATURES)
    """What else a rule that does not use the group may decide from. Text is read as categories."""
    categorical_columns: list[str] = Field(default=[], max_length=MOST_FEATURES)
    """Those features whose numbers are codes for categories, and not amounts."""
    selection_rate: Capacity | None = None
    """Limits on the share of all people that the rule selects, also those of no known group."""
    min_impact_ratio: Share | None = None
    """Every group's rate of the `favorable` decision is at least this share of the highest."""
    guarantee: Confidence | None = None
    """The probability with which `tolerance` and `min_impact_ratio` hold in the population that
    the rows came from, and not only on the rows."""
    salt_from: Id | None = None
    """A rule whose salt the new one keeps, so that a refit changes only the decisions it must."""

    @model_validator(mode="after")
    def _can_be_served(self) -> Self:
        asked = {
            "uses_group=false": not self.uses_group,
            "randomize=false": not self.randomize,
            "selection_rate": self.selection_rate not in (None, Capacity()),
            "min_impact_ratio": bool(self.min_impact_ratio),
            "guarantee": self.guarantee is not None,
        }
        if self.criterion in _PREDICTIVE and any(asked.values()):
            names = " or ".join(f"`{name}`" for name, given in asked.items() if given)
            raise ValueError(
                f"{self.criterion.replace('_', ' ')} cannot be combined with {names}. Every "
                "criterion other than predictive parity and test fairness can"
            )
        if self.feature_columns and self.uses_group:
            raise ValueError("`feature_columns` needs `uses_group=false`")
        if self.feature_columns and self.threshold is not None:
            raise ValueError("`feature_columns` cannot be combined with `threshold`: leave it out")
        if self.guarantee is not None and self.min_impact_ratio == 1:
            raise ValueError(
                "`guarantee` needs `min_impact_ratio` below 1: no sample proves equality"
            )
        return self

    @model_validator(mode="after")
    def _one_validation(self) -> Self:
        if self.validation_data is not None and self.holdout is not None:
            raise ValueError("give at most one of `validation_data` and `holdout`")
        return self

    def lacks_room(self, tolerance: float) -> bool:
        """Whether a gap of 0 would have to be guaranteed."""
        return self.guarantee is not None and self.criterion != "none" and tolerance == 0

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        unused["seed"] = "only `holdout` and `feature_columns` use it, and never a rule's draws"
        if self.holdout is not None or self.feature_columns:
            del unused["seed"]
        if self.criterion not in _PREDICTIVE:
            unused["min_selection_rate"] = "it applies only to predictive parity and test fairness"
        if self.criterion == "none":
            unused["tolerance"] = NO_GAP
            if not self.min_impact_ratio:
                unused["guarantee"] = f"{NO_GAP}, and there is no `min_impact_ratio`"
        if self.selection_rate == Capacity():
            unused["selection_rate"] = "it allows every share"
        if not self.randomize:
            unused["salt_from"] = "a rule without chance makes no draws"
        if self.min_impact_ratio == 0:
            unused["min_impact_ratio"] = "every rule has a ratio of 0 or more"
        return unused


class TrainingResult(ClassifierResult):
    criterion: CriterionName
    """The criterion that was asked for."""
    rows: int
    """The rows fitted to, after `where` and `holdout`, and without dropped and unknown rows."""
    confidence: float
    """The confidence level of the intervals."""
    unconstrained_loss: float
    """The least loss with no criterion and no impact ratio, of a rule that sees the same columns
    and keeps to the same `selection_rate` and `randomize`."""
    constant_loss: float
    """The least loss of one chance for everyone, within `selection_rate`. Without that, it is the
    better of selecting nobody and selecting everybody."""
    loss_before: float | None
    """The loss of the yes/no prediction. Null for a score without a threshold."""
    single_threshold: SingleThreshold | None = None
    """The best one cut-off for everyone. Null for a `prediction_column`."""
    proxies: ProxyStrength | None = None
    """How far `feature_columns` stand in for the group. Null without them, or with too few rows."""
