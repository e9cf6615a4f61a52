"""Models that predict an applicant's outcomes from last year's cohort."""

from pydantic import Field

from app.features.selection.shared.schemas.outcome_models import Score
from app.features.selection.shared.schemas.population import Columns
from app.inputs.schemas import Feature
from app.schemas.common import Data, Group, JobRequest, Result, Schema


class OutcomeModelRequest(JobRequest):
    data: Data
    """People whose outcomes are known."""
    feature_columns: Columns
    """What is known before the decision. A column of text is categorical."""
    outcome_columns: list[str] = Field(min_length=1, max_length=50)
    """The numbers to predict, none negative. A row counts for each outcome that it has."""
    categorical_columns: list[str] = Field(default=[], max_length=1000)
    """Those features whose numbers are codes for categories, and not amounts."""
    group_columns: list[str] = Field(default=[], max_length=20)
    """Groups to report errors by. They are not features unless `feature_columns` lists them."""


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


class OutcomeModelResult(Result):
    outcome_model_id: str
    """The stored model, for a log_linear utility. It outlives this job and the dataset."""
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
