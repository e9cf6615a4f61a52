"""What audits, impact ratios and fits share: the columns of a request, and rates and gaps."""

from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, WithJsonSchema, model_validator

from app.schemas.common import Data, Group, JobRequest, Label, Schema

Confidence = Annotated[float, Field(ge=0.5, le=0.999999)]

Count = Annotated[
    float,
    PlainSerializer(lambda count: int(count) if count.is_integer() else count),
    WithJsonSchema({"type": "number"}),
]
"""A number of rows, or their total weight. A whole one is written without a decimal point."""


class PredictionsRequest(JobRequest):
    """A classifier's output, row by row, and each row's group."""

    data: Data
    """The rows, one per person unless `weight_column` is given."""
    group_columns: list[str] = Field(min_length=1, max_length=10)
    """The columns whose values form the groups. Several mean their intersections."""
    prediction_column: str | None = None
    """The classifier's yes/no output. Give this or `score_column`."""
    score_column: str | None = None
    """The classifier's score, where higher means yes. Give this or `prediction_column`."""
    threshold: float | None = Field(default=None, ge=-1e100, le=1e100)
    """Turns the score into the yes/no prediction `score >= threshold`."""
    positive_prediction: Label | None = None
    """The value of `prediction_column` that means yes, where it is not 1, true or yes."""
    weight_column: str | None = None
    """How many people each row stands for. Weights count as frequencies, and may be fractional."""
    missing: Literal["error", "drop"] = "error"
    """Whether a row with a missing value is an error, or is dropped and counted."""

    @model_validator(mode="after")
    def _one_output(self) -> Self:
        if (self.prediction_column is None) == (self.score_column is None):
            raise ValueError("give exactly one of prediction_column and score_column")
        if self.threshold is not None and self.score_column is None:
            raise ValueError("threshold needs score_column")
        if self.positive_prediction is not None and self.prediction_column is None:
            raise ValueError("positive_prediction needs prediction_column")
        return self


class ClassifierRequest(PredictionsRequest):
    """A classifier's output beside what really happened."""

    label_column: str | None = None
    """The true yes/no outcome. Without it, only selection rates can be reported."""
    positive_label: Label | None = None
    """The value of `label_column` that means yes, where it is not 1, true or yes."""

    @model_validator(mode="after")
    def _label_is_named(self) -> Self:
        if self.positive_label is not None and self.label_column is None:
            raise ValueError("positive_label needs label_column")
        return self


class Estimate(Schema):
    """A quantity with its confidence interval. An undefined one is null, never 0."""

    value: float | None = None
    """The value in this data."""
    low: float | None = None
    """The lower end of the interval."""
    high: float | None = None
    """The upper end of the interval."""
    reason: str | None = None
    """Why the value is null."""


class ConfusionCounts(Schema):
    """Rows, or their weight, by prediction and label."""

    tp: Count
    """Selected, with a positive label."""
    fp: Count
    """Selected, with a negative label."""
    tn: Count
    """Not selected, with a negative label."""
    fn: Count
    """Not selected, with a positive label."""


class Rates(Schema):
    """Rates with Wilson intervals. To be selected is to be predicted yes."""

    selection_rate: Estimate
    """The share who are selected."""
    base_rate: Estimate
    """The share with a positive label."""
    accuracy: Estimate
    """The share whose prediction equals their label."""
    true_positive_rate: Estimate
    """Of those with a positive label, the share selected."""
    false_positive_rate: Estimate
    """Of those with a negative label, the share selected."""
    false_negative_rate: Estimate
    """Of those with a positive label, the share not selected."""
    true_negative_rate: Estimate
    """Of those with a negative label, the share not selected."""
    precision: Estimate
    """Of those selected, the share with a positive label."""
    false_omission_rate: Estimate
    """Of those not selected, the share with a positive label."""


class Gap(Estimate):
    """The largest difference between two groups in a criterion's rates.

    The interval holds for all pairs of groups at once. Where `low` is 0, the data does not show a
    difference; `high` says how large a one it still allows.
    """

    rate: str | None = None
    """The rate that differs most."""
    highest: Group | None = None
    """The group where that rate is highest."""
    lowest: Group | None = None
    """The group where that rate is lowest."""
    left_out: list[Group] = Field(default=[])
    """Groups left out of the comparison of a rate, because it is undefined for them."""


class Gaps(Schema):
    """One gap per criterion."""

    equalized_odds: Gap
    """The wider of the gaps in true and false positive rates."""
    equal_opportunity: Gap
    """The gap in true positive rates."""
    predictive_equality: Gap
    """The gap in false positive rates."""
    demographic_parity: Gap
    """The gap in selection rates."""
    predictive_parity: Gap
    """The gap in precision."""
    test_fairness: Gap
    """The wider of the gaps in precision and false omission rate."""
