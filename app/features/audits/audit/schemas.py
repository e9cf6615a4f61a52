"""The request and result of a classifier audit."""

from typing import Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from app.features.audits.shared.schemas import (
    AdjustedDifference,
    ComparedStratum,
    Controlled,
    Driver,
    GroupInStratum,
)
from app.features.rates.schemas import (
    AuditLimits,
    Comparison,
    Condition,
    GroupTally,
    Period,
    Questions,
    Tally,
    Trend,
    Verdict,
)
from app.inputs.schemas import (
    ClassifierRequest,
    ClassifierResult,
    Count,
    Estimate,
    Gaps,
    OutputOrRule,
)
from app.schemas.common import Group, Label, Schema


class AuditRequest(Questions, OutputOrRule, ClassifierRequest):
    reference_group: dict[str, Label] | None = Field(default=None, max_length=10)
    """The group that the others are compared with. By default, the most favored one that is
    neither small nor named by a code that may mean unknown, such as NA."""
    limits: AuditLimits | None = None
    """Limits for a `verdict`, such as a release gate needs."""
    control_bands: SkipJsonSchema[int | None] = None
    """Only stored requests of earlier releases have it."""

    @model_validator(mode="after")
    def _questions_have_answers(self) -> Self:
        self.require_answers(self, labelled=self.label_column is not None)
        if self.limits:
            self.limits.require_controls(self)
        return self

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        unused["control_bands"] = "numeric controls are no longer cut into bands"
        if not self.decides:
            reason = "a score without a cut-off makes no decisions, and has no impact ratios"
            unused |= {"reference_group": reason, "favorable": reason}
            if self.label_column is None:
                unused["confidence"] = "a score without a cut-off or outcomes has no intervals"
        return unused


class RocPoint(Schema):
    threshold: float | None
    """The last score that is selected, in `score_direction`. Null selects nobody."""
    false_positive_rate: float
    """Of those with a negative label, the share selected."""
    true_positive_rate: float
    """Of those with a positive label, the share selected."""


class CalibrationBin(Schema):
    """A group's rows within one band of scores. All groups share the same bands."""

    min_score: float
    """The group's lowest score in the band."""
    max_score: float
    """The group's highest score in the band."""
    mean_score: float
    """The group's mean score in the band."""
    size: Count
    """Its rows in the band, or their weight."""
    base_rate: Estimate
    """The share with a positive label. For a calibrated probability it is near `mean_score`."""


class Adjusted(AdjustedDifference):
    share_compared: float
    """The effective share of the group that had someone in the reference to be compared with."""
    ratio: Estimate
    """The group's rate over the reference's."""
    rows_compared: Count
    """The people of this group and of the reference who were compared, in effect."""


class StratumTally(GroupInStratum, GroupTally):
    shortfall: float | None = None
    """How many more of them would be favored, if the stratum's favorable decisions went to this
    group and the reference at one rate. Negative where they get more than that."""


class Stratum(ComparedStratum):
    groups: list[StratumTally]
    """The groups that have someone in it."""


class GroupAudit(GroupTally):
    """What concerns a score is null without `score_column` and `label_column`."""

    impact_ratio: float | None = None
    """Its `favorable_rate` over the reference group's. Null if that is 0."""
    below_four_fifths: bool | None = None
    """Whether the impact ratio is below 4/5, compared exactly. A screen, not a legal finding."""
    versus_reference: dict[str, Comparison] | None = None
    """Each of the nine rates, and `favorable_rate`, against the reference group's. Null for the
    reference itself."""
    adjusted: Adjusted | None = None
    """With `control_columns`: its `favorable_rate` against the reference's, among people alike."""
    drivers: list[Driver] | None = None
    """With `control_columns`: how much of the raw difference each accounts for, largest first."""
    trend: Trend | None = None
    """With `period`: how its `favorable_rate` moves against the reference's."""
    auc: float | None = None
    """The chance that a positive is ranked nearer to yes than a negative, with ties as half."""
    auc_interval: Estimate | None = None
    """The AUC with its interval, or the reason why it is undefined."""
    roc: list[RocPoint] | None = None
    """Points of the ROC curve, from selecting nobody to selecting everybody."""
    calibration: list[CalibrationBin] | None = None
    """How often the label is positive, by band of scores."""


class SharedThreshold(Schema):
    """What a threshold does when it applies to everyone. These have no intervals."""

    threshold: float
    """The lowest score that is selected, or the highest where `score_direction` is lower."""
    selection_rate: float
    """The share of everyone that is selected."""
    loss: float | None
    """The share of wrong decisions. Null without labels, or where they are missing unevenly."""
    gaps: dict[str, float | None]
    """Each criterion's gap, or null where it is undefined."""


class ThresholdSummary(Schema):
    """The best that one threshold for everyone can do, among those tried."""

    thresholds_tried: int
    """How many thresholds were tried."""
    exhaustive: bool
    """Whether they include every distinct score. Otherwise they are spread evenly over the rows."""
    constant_loss: float
    """The loss of the better of selecting everybody and selecting nobody."""
    most_accurate: SharedThreshold
    """The threshold with the least loss."""
    fairest: dict[str, SharedThreshold | None]
    """For each criterion, the threshold with the smallest gap among those that keep at least half
    of the most accurate one's gain over `constant_loss`. Null if there is none."""


class RocCrossing(Schema):
    """A point where two groups' ROC curves cross, so that their error rates can be equal."""

    groups: list[Group]
    """The two groups."""
    thresholds: list[float]
    """Each group's nearest threshold. One shared threshold reaches the point only if they agree."""
    false_positive_rate: float
    """The false positive rate of both groups there."""
    true_positive_rate: float
    """The true positive rate of both groups there."""


class AuditResult(Controlled, ClassifierResult):
    overall: Tally
    """Everyone together."""
    groups: list[GroupAudit]
    """Each group, in the order of their names."""
    gaps: Gaps | None = None
    """Each criterion's gap. Null for a score without a `threshold`."""
    reference_group: Group | None = None
    """The group that the others are compared with."""
    strata: list[Stratum] | None = None
    """With `control_columns`: the strata. Of many, those that stand out and then the largest."""
    strata_count: int | None = None
    """How many strata there are. All of them count in `adjusted`."""
    bands: SkipJsonSchema[list[Condition] | None] = Field(default=None, exclude=True)
    """Only stored results of earlier releases have them."""
    periods: list[Period] | None = None
    """With `period`: each that has a row, oldest first."""
    verdict: Verdict | None = None
    """With `limits`: whether they are met."""
    shared_thresholds: list[SharedThreshold] | None = None
    """For a score: loss and gaps at ascending thresholds, the request's own among them."""
    threshold_summary: ThresholdSummary | None = None
    """For a score with labels: what one threshold can and cannot achieve."""
    roc_crossings: list[RocCrossing] | None = None
    """For a score with labels: where the curves of the eight largest groups cross."""
