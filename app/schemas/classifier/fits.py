"""Requests and results of fits and frontiers."""

from typing import Self

from pydantic import Field, model_validator

from app.schemas.classifier.common import (
    ClassifierRequest,
    ClassifierResult,
    Confidence,
    Count,
    Estimate,
    Gap,
    Rates,
)
from app.schemas.classifier.fit_findings import (
    Alternative,
    Guarantee,
    ProxyStrength,
    SingleThreshold,
)
from app.schemas.classifier.rule_index import MOST_FEATURES
from app.schemas.classifier.rules import Costs, CriterionName, Rule, Share
from app.schemas.classifier.validation import Validation
from app.schemas.common import Data, Group, Id, Schema

_NO_GAP = "the criterion none has no gap to limit"
NO_PROOF = "guarantee needs a tolerance above 0: no sample proves a gap of 0"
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
            raise ValueError(f"min {self.min:g} is above max {self.max:g}: lower it, or raise max")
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
    feature_columns: list[str] = Field(default=[], max_length=MOST_FEATURES)
    """What else a rule that does not use the group may decide from. Text is read as categories."""
    categorical_columns: list[str] = Field(default=[], max_length=MOST_FEATURES)
    """Those features whose numbers are codes for categories, and not amounts."""
    selection_rate: Capacity | None = None
    """Limits on the share of all people that the rule selects."""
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
            "uses_group false": not self.uses_group,
            "selection_rate": self.selection_rate not in (None, Capacity()),
            "min_impact_ratio": bool(self.min_impact_ratio),
            "guarantee": self.guarantee is not None,
        }
        if self.criterion in _PREDICTIVE and any(asked.values()):
            names = " or ".join(name for name, given in asked.items() if given)
            raise ValueError(
                f"the criterion {self.criterion} cannot be combined with {names}. Every criterion "
                f"other than {' and '.join(_PREDICTIVE)} can"
            )
        if self.feature_columns and self.uses_group:
            raise ValueError("feature_columns needs uses_group set to false")
        if self.feature_columns and self.threshold is not None:
            raise ValueError("feature_columns cannot be combined with threshold: leave it out")
        if self.guarantee is not None and self.min_impact_ratio == 1:
            raise ValueError(
                "guarantee needs a min_impact_ratio below 1: no sample proves equality"
            )
        return self

    @model_validator(mode="after")
    def _one_validation(self) -> Self:
        if self.validation_data is not None and self.holdout is not None:
            raise ValueError("give at most one of validation_data and holdout")
        return self

    def lacks_room(self, tolerance: float) -> bool:
        """Whether a gap of 0 would have to be guaranteed."""
        return self.guarantee is not None and self.criterion != "none" and tolerance == 0

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        unused["seed"] = "only `holdout` and `feature_columns` use it, and never a rule's salt"
        if self.holdout is not None or self.feature_columns:
            del unused["seed"]
        if self.criterion not in _PREDICTIVE:
            unused["min_selection_rate"] = (
                f"it applies to predictive_parity and test_fairness, and not to {self.criterion}"
            )
        if self.criterion == "none":
            unused["tolerance"] = _NO_GAP
            if not self.min_impact_ratio:
                unused["guarantee"] = f"{_NO_GAP}, and there is no min_impact_ratio"
        if self.selection_rate == Capacity():
            unused["selection_rate"] = "it allows every share"
        if self.min_impact_ratio == 0:
            unused["min_impact_ratio"] = "every rule has a ratio of 0 or more"
        return unused


class FitRequest(TrainingRequest):
    tolerance: Share = 0
    """The largest difference allowed between two groups in each of the criterion's rates."""

    @model_validator(mode="after")
    def _room_for_a_guarantee(self) -> Self:
        if self.lacks_room(self.tolerance):
            raise ValueError(NO_PROOF)
        return self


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
                unused["tolerances"] = _NO_GAP
        unused["salt_from"] = "a frontier stores no rule"
        if self.holdout is None and self.validation_data is None and not self.feature_columns:
            unused["confidence"] = "only validation figures have intervals"
        return unused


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
    """Its rows in the fit, or their weight."""
    before: Rates | None
    """The rates of the yes/no prediction. Null for a score without a threshold."""
    after: Rates
    """The rule's expected rates on the rows that it was fitted to."""
    randomized_share: float
    """The share of the group whose probability is strictly between 0 and 1."""
    region: list[ErrorRates] | None
    """The corners of what any rule can reach, thinned, clockwise from (0, 0). Null unless the
    group has both labels and the rule uses the group."""
    point: ErrorRates | None
    """Where in the region the rule is."""
    impact_ratio: float | None = None
    """Its expected share of `favorable` decisions over the highest group's. Null if that is 0."""


class GapChange(Schema):
    """One criterion's gap on the fitted rows. Null where fewer than two groups have its rates."""

    before: float | None
    """Under the yes/no prediction. Null for a score without a threshold."""
    unconstrained: float | None
    """Under the rule of least loss, which meets no criterion."""
    after: float | None
    """Under the fitted rule."""


class TrainingResult(ClassifierResult):
    criterion: CriterionName
    """The criterion that was asked for."""
    rows: int
    """The rows fitted to, after `where` and `holdout`, and without dropped and unknown rows."""
    confidence: float
    """The confidence level of the intervals."""
    unconstrained_loss: float
    """The least loss with no criterion and no impact ratio, of a rule that sees the same columns
    and keeps to the same `selection_rate`."""
    constant_loss: float
    """The least loss of one chance for everyone, within `selection_rate`. Without that, it is the
    better of selecting nobody and selecting everybody."""
    loss_before: float | None
    """The loss of the yes/no prediction. Null for a score without a threshold."""
    single_threshold: SingleThreshold | None = None
    """The best one cut-off for everyone. Null for a `prediction_column`."""
    proxies: ProxyStrength | None = None
    """How far `feature_columns` stand in for the group. Null without them, or with too few rows."""


class FitResult(TrainingResult):
    rule_id: str
    """The stored rule, which outlives this job and its dataset."""
    rule: Rule
    """The rule itself."""
    tolerance: float
    """The gap that was allowed."""
    expected_loss: float
    """The rule's mean cost per row, or per unit of weight."""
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
    """The share of all people that the rule selects."""
    min_impact_ratio: float | None = None
    """The lowest group's share of `favorable` decisions over the highest's. Null if that is 0."""
    group_aware: Alternative | None = None
    """Beside a blind rule: the best one on the score and the group, under the same request."""
    guarantee: Guarantee | None = None
    """Null unless one was asked for, and there is something to guarantee."""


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


class FrontierResult(TrainingResult):
    points: list[FrontierPoint]
    """In the order of `tolerances`."""
    smallest_tolerance: float | None
    """The smallest tolerance that works, where one that was asked for does not."""
