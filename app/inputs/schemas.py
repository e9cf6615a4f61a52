"""What audits, impact ratios and fits share: the columns of a request, and rates and gaps."""

from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, WithJsonSchema, model_validator

from app.core.text import quote, yes_no_key
from app.schemas.common import (
    NOTHING_RANDOM,
    Data,
    Group,
    Id,
    JobRequest,
    Label,
    Labels,
    Result,
    Schema,
)

Confidence = Annotated[float, Field(ge=0.5, le=0.999999)]
Favorable = Literal["yes", "no"]
WeightsAre = Literal["counts", "sampling"]

Count = Annotated[
    float,
    PlainSerializer(lambda count: int(count) if count.is_integer() else count),
    WithJsonSchema({"type": "number"}),
]
"""A number of rows, or their total weight. A whole one is written without a decimal point."""

OtherValues = Annotated[dict[Label, Literal["no", "leave_out"]], Field(max_length=1_000)]


def left_out_values(others: OtherValues | None) -> list[str]:
    return [value for value, mark in (others or {}).items() if mark == "leave_out"]


def beside_others(yes: str | list[str] | None, others: OtherValues, noun: str) -> str | list[str]:
    """The values for yes, as a list where several mean no. Each value may have one mark only."""
    if yes is None:
        raise ValueError(f"`other_{noun}s` needs `positive_{noun}`")
    listed = [yes] if isinstance(yes, str) else yes
    marks = dict.fromkeys(map(yes_no_key, listed), "yes")
    for value, mark in others.items():
        if marks.setdefault(yes_no_key(value), mark) != mark:
            raise ValueError(f"{quote(value)} is marked in two ways, in some spelling")
    return listed if list(marks.values()).count("no") > 1 else yes


OUTPUT_FIELDS = (
    "prediction_column",
    "positive_prediction",
    "other_predictions",
    "score_column",
    "score_direction",
    "threshold",
)
"""The fields that say how a file gives the decision."""


class RowsRequest(JobRequest):
    """People, row by row. Each job adds the parts below that it needs."""

    data: Data
    """The rows, one per person unless `weight_column` is given."""
    weight_column: str | None = None
    """How many people each row stands for."""
    weights_are: WeightsAre | None = None
    """With counts, a row of weight 3 is three people who were observed. With sampling, it is one
    who stands for three, and sizes and intervals are those of the effective sample. If it is not
    given, fractional weights are sampling, whole ones on up to 200 rows are counts, and others are
    refused."""
    missing: Literal["error", "drop"] = "error"
    """Whether a row with a missing value is an error, or is dropped and counted. A row that lacks
    only its label still counts wherever no label is needed."""

    def outputs(self) -> "dict[str, Output]":
        """Each classifier's output, by its pointer."""
        return {"": self} if isinstance(self, Output) else {}

    def without_effect(self) -> dict[str, str]:
        unused = {"seed": NOTHING_RANDOM}
        if self.weight_column is None:
            unused["weights_are"] = "there is no `weight_column`"
        return unused


class WithGroups(RowsRequest):
    group_columns: list[str] = Field(min_length=1, max_length=10)
    """The columns whose values form the groups. Several mean their intersections."""
    unknown_values: list[Label | None] | None = Field(default=None, max_length=100)
    """Group values that mean "not known"; null stands for an empty cell. Those rows join no
    comparison, and are counted in `unknown_rows`. Values that can mean nothing else, such as
    "Unknown" or "Declined", need not be listed. An empty list makes every value a group."""


class Output(Schema):
    """The column that holds a classifier's output, and how to read it."""

    prediction_column: str | None = None
    """The classifier's yes/no output. Give this or `score_column`."""
    score_column: str | None = None
    """The classifier's score. Give this or `prediction_column`."""
    score_direction: Literal["higher", "lower"] = "higher"
    """Which end of the score means yes."""
    threshold: float | None = Field(default=None, ge=-1e100, le=1e100)
    """Turns the score into a yes/no prediction: `score >= threshold`, or `score <= threshold`
    where `score_direction` is lower."""
    positive_prediction: Labels | None = None
    """The value of `prediction_column` that means yes, where it is not 1, true, yes or Y.
    With a list, each listed value is yes and any other is no, unless `other_predictions` says."""
    other_predictions: OtherValues | None = None
    """What each other value means, as in {"Rejected": "no", "Withdrew": "leave_out"}. Rows that
    are left out are counted, and a value that neither field names is refused."""

    @model_validator(mode="after")
    def _one_output(self) -> Self:
        self.require_one_output()
        if self.threshold is not None and self.score_column is None:
            raise ValueError("`threshold` needs `score_column`")
        if self.positive_prediction is not None and self.prediction_column is None:
            raise ValueError("`positive_prediction` needs `prediction_column`")
        if (others := self.other_predictions) is not None:
            self.positive_prediction = beside_others(self.positive_prediction, others, "prediction")
        return self

    def require_one_output(self) -> None:
        if (self.prediction_column is None) == (self.score_column is None):
            raise ValueError("give exactly one of `prediction_column` and `score_column`")

    @property
    def decides(self) -> bool:
        """Whether it says yes or no, which a score without a threshold does not."""
        return self.score_column is None or self.threshold is not None

    @property
    def score_sign(self) -> float:
        """What to multiply a score by, so that higher means yes."""
        return -1.0 if self.score_direction == "lower" else 1.0


class OutputOrRule(Output):
    rule_id: Id | None = None
    """A stored rule, whose decisions on these rows take the place of a prediction or threshold."""
    id_column: str | None = None
    """With `rule_id`: each person's id, which gives their real decision. Without it, the result is
    the average over the rule's draws."""

    def require_one_output(self) -> None:
        if self.rule_id is None:
            if self.id_column is not None:
                raise ValueError("`id_column` needs `rule_id`")
            super().require_one_output()
        elif self.prediction_column is not None or self.threshold is not None:
            raise ValueError("`rule_id` takes the place of `prediction_column` and `threshold`")

    @property
    def decides(self) -> bool:
        return self.rule_id is not None or super().decides


class WithOutput(Output, RowsRequest):
    favorable: Favorable = "yes"
    """Which prediction is good for the person. Impact ratios compare the share who got that one.
    Other rates keep their meaning."""

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        if self.score_column is None:
            unused["score_direction"] = "there is no `score_column`"
        return unused


class WithOutcomes(RowsRequest):
    label_column: str | None = None
    """The true yes/no outcome. Without it, only selection rates can be reported."""
    missing_labels: Literal["error", "drop", "keep"] | None = None
    """What to do with a row that has no label. With keep, it counts in every figure that needs no
    label, such as a selection rate. Drop leaves it out, but only where labels are missing evenly.
    The default is keep where `missing` is drop, and otherwise error."""

    @property
    def decided_by(self) -> Output | None:
        """The output that was acted on, and that may therefore have decided who has a label."""
        return self if isinstance(self, Output) else None

    def without_effect(self) -> dict[str, str]:
        unused = super().without_effect()
        if self.label_column is None:
            unused["missing_labels"] = "there is no `label_column`"
        return unused


class WithLabels(WithOutcomes):
    positive_label: Labels | None = None
    """The value of `label_column` that means yes, where it is not 1, true, yes or Y. With a
    list, each listed value is yes and any other is no, unless `other_labels` says."""
    other_labels: OtherValues | None = None
    """What each other value means, as in {"Defaulted": "no", "Open": "leave_out"}. A row whose
    label is left out still counts wherever none is needed. A value that neither field names is
    refused."""

    @model_validator(mode="after")
    def _label_is_named(self) -> Self:
        if self.other_labels is not None:
            self.positive_label = beside_others(self.positive_label, self.other_labels, "label")
        if self.positive_label is not None and self.label_column is None:
            raise ValueError("`positive_label` needs `label_column`")
        return self


class PredictionsRequest(WithOutput, WithGroups):
    """A classifier's output, row by row, and each row's group."""


class ClassifierRequest(WithLabels, PredictionsRequest):
    """A classifier's output beside what really happened."""


class RowsResult(Result):
    """How the rows were read."""

    rows: int
    """The rows used, after `where` and without dropped and unknown rows."""
    dropped_rows: int
    """The rows dropped for a missing value."""
    unknown_rows: int = 0
    """The rows whose group is not known in at least one column."""
    unknown_values: list[str | None] = Field(default=[])
    """The group values that were set aside as not known. Null is an empty cell."""
    unlabelled_rows: int = 0
    """Of `rows`, those that have no label, and count only where none is needed."""
    weights_are: WeightsAre | None = None
    """How the weights were read. With sampling, sizes and counts are of the effective sample."""
    confidence: float
    """The confidence level of the intervals."""


class PredictionsResult(RowsResult):
    favorable: Favorable = "yes"
    """The prediction that was taken to be good for the person."""
    negative_predictions: list[str] | None = None
    """The values of `prediction_column` that were read as no. Null for a score."""


class ClassifierResult(PredictionsResult):
    negative_labels: list[str] | None = None
    """The values of `label_column` that were read as no. Null without labels."""


class Estimate(Schema):
    """A quantity with its confidence interval. An undefined one is null, never 0."""

    value: float | None = None
    """The value in this data."""
    low: float | None = None
    """The lower end of the interval."""
    high: float | None = None
    """The upper end of the interval."""
    reason: str | None = None
    """Why the value, or an end of its interval, is null."""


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
    """Groups left out of the comparison of a rate, because it is null for them."""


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


class Feature(Schema):
    column: str
    """The column that holds it."""
    kind: Literal["numeric", "categorical"]
    """How it is read."""
    categories: list[str] | None
    """The categories seen in training. Null for a number."""
    low: float | None
    """The lowest number seen in training. Null for a category."""
    high: float | None
    """The highest number seen in training. Null for a category."""
    missing: int
    """Training rows without it, which were given the average."""
