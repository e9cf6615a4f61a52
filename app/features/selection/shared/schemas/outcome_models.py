"""An outcome model as it is stored."""

from typing import Literal

from app.inputs.schemas import Feature
from app.schemas.common import Schema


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
    positive_label: list[str] | None = None
    """The values that mean yes, for an outcome that is yes or no. The terms then add up to the log
    odds of a yes, whose chance is the prediction."""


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
