"""Requests and results of fits and frontiers."""

from typing import Literal, Self

from pydantic import Field, model_validator

from app.schemas.classifier.common import (
    ClassifierRequest,
    ClassifierResult,
    Confidence,
    Count,
    Estimate,
    Gap,
    Gaps,
    Rates,
)
from app.schemas.classifier.rules import Costs, CriterionName, Rule, Share
from app.schemas.common import Data, Group, Schema

_NO_GAP = "the criterion none has no gap to limit"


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

    @model_validator(mode="after")
    def _one_validation(self) -> Self:
        if self.validation_data is not None and self.holdout is not None:
            raise ValueError("give at most one of validation_data and holdout")
        return self

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        unused["seed"] = "only `holdout` is seeded. A rule's salt is always new"
        if self.holdout is not None:
            del unused["seed"]
        if self.criterion not in ("predictive_parity", "test_fairness"):
            unused["min_selection_rate"] = (
                f"it applies to predictive_parity and test_fairness, and not to {self.criterion}"
            )
        if self.criterion == "none":
            unused["tolerance"] = _NO_GAP
        return unused


class FitRequest(TrainingRequest):
    tolerance: Share = 0
    """The largest difference allowed between two groups in each of the criterion's rates."""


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
        return self

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        if self.tolerances != [self.tolerance]:
            unused["tolerance"] = "`tolerances` was given too"
            if self.criterion == "none":
                unused["tolerances"] = _NO_GAP
        if self.holdout is None and self.validation_data is None:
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
    group has both labels."""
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


class GroupValidation(Schema):
    group: Group
    """The group's value in each group column."""
    size: Count
    """Its validation rows, or their weight."""
    rates: Rates
    """The rule's expected rates on them."""


class Validation(Schema):
    """The rule on rows that it was not fitted to."""

    source: Literal["validation_data", "holdout"]
    """Where the rows came from."""
    rows: int
    """How many there are."""
    dropped_rows: int
    """The rows of `validation_data` dropped for a missing value."""
    unknown_rows: int = 0
    """The rows of `validation_data` left out because their group is not known."""
    unlabelled_rows: int = 0
    """Of `rows`, those that have no label."""
    expected_loss: Estimate
    """The mean cost per row that has a label."""
    gap: Gap | None
    """The gap of the fit's criterion. Null for `none`."""
    gaps: Gaps
    """The gap of every criterion."""
    randomized_share: float
    """The share of weight whose probability is strictly between 0 and 1."""
    groups: list[GroupValidation]
    """In the order of the fit's groups."""


class TrainingResult(ClassifierResult):
    criterion: CriterionName
    """The criterion that was asked for."""
    rows: int
    """The rows fitted to, after `where` and `holdout`, and without dropped and unknown rows."""
    confidence: float
    """The confidence level of the intervals."""
    unconstrained_loss: float
    """The least loss without a criterion, with each group at its own best threshold."""
    constant_loss: float
    """The loss of the better of selecting nobody and selecting everybody."""
    loss_before: float | None
    """The loss of the yes/no prediction. Null for a score without a threshold."""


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
    """No rule within the tolerance has a lower loss."""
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


class FrontierResult(TrainingResult):
    points: list[FrontierPoint]
    """In the order of `tolerances`."""
    smallest_tolerance: float | None
    """The smallest tolerance that works, where one that was asked for does not."""
