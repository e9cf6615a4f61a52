"""Models that predict an applicant's outcomes from last year's cohort."""

from typing import Literal

from pydantic import Field

from app.schemas.common import Data, Group, JobRequest, Result, Schema
from app.schemas.selection.population import Columns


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


class Score(Schema):
    outcome: str
    """The outcome's column."""
    r2: float | None
    """The share of its variance explained, out of fold. Null if it never varies."""
    rmse: float
    """The root mean squared error, out of fold."""
    rows: int
    """The rows that had this outcome."""
    beats_the_mean: bool
    """Whether r2 is at least 0.01, and the gain over predicting the mean is beyond chance."""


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


class Term(Schema):
    column: str
    """The feature."""
    center: float
    """A number's training mean, which is subtracted from it. 0 for a category."""
    effects: list[float]
    """A number's one slope, or what each category adds, in the order of `categories`."""


class Regression(Schema):
    outcome: str
    """The outcome's column."""
    intercept: float
    """The prediction for someone who is average in every feature."""
    terms: list[Term]
    """What each feature adds to it."""
    penalty: float
    """The ridge penalty per row, on standardized numbers."""
    residuals: list[float]
    """Equally likely errors. An outcome is max(0, prediction + one of these)."""


class OutcomeModel(Schema):
    """A stored model: all that is needed to predict, and no training rows."""

    id: str = ""
    """What `outcome_model_id` refers to."""
    format_version: Literal[1] = 1
    """The version of this document's layout."""
    features: list[Feature]
    """The columns that it reads."""
    scores: list[Score]
    """How well it predicts each outcome."""
    regressions: list[Regression]
    """One per outcome, in the order that a utility's `weights` follow."""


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
