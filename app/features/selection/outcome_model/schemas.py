"""Models that predict an applicant's outcomes from last year's cohort."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from app.features.selection.shared.schemas.outcome_models import Score
from app.features.selection.shared.schemas.population import Columns
from app.inputs.schemas import Estimate, Feature, OtherValues, beside_others
from app.schemas.common import (
    Carried,
    CarryColumns,
    Data,
    Group,
    JobRequest,
    Labels,
    Notice,
    Result,
    Schema,
)
from app.schemas.records import Records


class OutcomeModelRequest(JobRequest):
    data: Data
    """People whose outcomes are known."""
    feature_columns: Columns
    """What is known before the decision. A column of text is categorical."""
    outcome_columns: list[str] = Field(min_length=1, max_length=50)
    """What to predict: numbers of 0 or more, or yes and no. A row counts for each that it has."""
    positive_label: Labels | None = None
    """The values that mean yes, such as "Graduate", in the outcomes that hold text, or in all if
    none does. 1, true and yes need not be given. Any other is no, unless `other_labels` says."""
    other_labels: OtherValues | None = None
    """What each other value means, as in {"Dropout": "no", "Enrolled": "leave_out"}. One that is
    left out is like an empty cell, and a value that neither field names is refused."""
    categorical_columns: Annotated[list[str], Field(max_length=1000)] | None = None
    """Features whose numbers are codes for categories. Other whole numbers are read so too where
    that predicts clearly better, unless this is an empty list."""
    group_columns: list[str] = Field(default=[], max_length=20)
    """Groups to report errors by. They are not features unless `feature_columns` lists them."""

    @model_validator(mode="after")
    def _marked_once(self) -> Self:
        if self.other_labels is not None:
            self.positive_label = beside_others(self.positive_label, self.other_labels, "label")
        return self


class GroupScore(Schema):
    group: Group
    """The group."""
    outcome: str
    """The outcome's column."""
    rows: int
    """The group's rows that had this outcome."""
    rmse: float | None
    """The root mean squared error, out of fold. Null without rows."""
    bias: float | None
    """Mean prediction minus mean outcome, out of fold: negative where the group is underrated."""
    bias_error: float | None
    """The standard error of `bias`. Null with fewer than two rows."""


class YesNoOutcome(Schema):
    outcome: str
    """The outcome's column."""
    yes: list[str]
    """The values whose chance is predicted."""
    no: list[str]
    """The other values."""


class OutcomeModelResult(Result):
    outcome_model_id: str
    """The stored model, for predictions and utilities. It outlives this job and the dataset."""
    rows: int
    """The rows that had at least one outcome."""
    dropped_rows: int
    """The rows that had none."""
    scores: list[Score]
    """Five-fold cross-validated scores, one per outcome."""
    group_scores: list[GroupScore]
    """The same errors by group and outcome. Empty without `group_columns`."""
    features: list[Feature]
    """How each feature was read."""
    yes_no_outcomes: list[YesNoOutcome] = Field(default=[])
    """How the outcomes that are yes or no were read."""
    found_codes: list[str] = Field(default=[])
    """Features of whole numbers that predicted better as categories, and were read so."""


class ForecastRequest(Schema):
    data: Data
    """People with the model's features."""
    id_column: str | None = None
    """The column of ids. Without it, a person's id is their row number, from 1."""
    carry_columns: CarryColumns = Field(default=[])
    """Columns such as a name, to show beside each id."""


class Prediction(Schema):
    id: str
    """The person."""
    carried: Carried | None = None
    """Their cells in `carry_columns`."""
    outcomes: dict[str, Estimate]
    """Each outcome's prediction, with the range that held 95% of past people's outcomes. For yes
    or no it is the chance of a yes, with no range."""


class Predictions(Schema):
    warnings: list[Notice]
    """What to know before relying on them."""
    predictions: Records[Prediction]
    """Everyone, in the order of the rows."""
