"""The request and result of a classifier audit."""

from pydantic import Field

from app.schemas.classifier.common import (
    ClassifierRequest,
    ClassifierResult,
    Confidence,
    ConfusionCounts,
    Count,
    Estimate,
    Gaps,
    Rates,
)
from app.schemas.common import Group, Label, Schema


class AuditRequest(ClassifierRequest):
    confidence: Confidence = 0.95
    """The confidence level of every interval."""
    reference_group: dict[str, Label] | None = Field(default=None, max_length=10)
    """The group that impact ratios compare with. By default, the one favored most often."""

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        if self.score_column is not None and self.threshold is None:
            reason = "a score without a threshold makes no decisions, and has no impact ratios"
            unused |= {"reference_group": reason, "favorable": reason}
            if self.label_column is None:
                unused["confidence"] = "a score without a threshold or labels has no intervals"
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


class Tally(Schema):
    """What is null here needs a yes/no prediction, or a score with a `threshold`."""

    size: Count
    """The number of rows, or their weight."""
    selected: Count | None = None
    """How many are predicted yes."""
    counts: ConfusionCounts | None = None
    """The confusion counts of those who have a label. Null without labels too."""
    rates: Rates | None = None
    """Each rate with its interval."""
    favorable_rate: Estimate | None = None
    """The share who got the `favorable` prediction."""


class GroupAudit(Tally):
    """What concerns a score is null without `score_column` and `label_column`."""

    group: Group
    """The group."""
    impact_ratio: float | None = None
    """Its `favorable_rate` over the reference group's. Null if that is 0."""
    below_four_fifths: bool | None = None
    """Whether the impact ratio is below 4/5, compared exactly. A screen, not a legal finding."""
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
    """The share of wrong decisions. Null without labels."""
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


class AuditResult(ClassifierResult):
    rows: int
    """The rows audited, after `where` and without dropped and unknown rows."""
    confidence: float
    """The confidence level of the intervals."""
    overall: Tally
    """Everyone together."""
    groups: list[GroupAudit]
    """Each group, in the order of their names."""
    gaps: Gaps | None = None
    """Each criterion's gap. Null for a score without a `threshold`."""
    reference_group: Group | None = None
    """The group that the impact ratios compare with."""
    shared_thresholds: list[SharedThreshold] | None = None
    """For a score: loss and gaps at ascending thresholds, the request's own among them."""
    threshold_summary: ThresholdSummary | None = None
    """For a score with labels: what one threshold can and cannot achieve."""
    roc_crossings: list[RocCrossing] | None = None
    """For a score with labels: where the curves of the eight largest groups cross."""
