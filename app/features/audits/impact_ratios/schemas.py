"""The request and result for the tables of a New York City Local Law 144 bias audit."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from app.inputs.schemas import (
    Confidence,
    Count,
    Estimate,
    PredictionsRequest,
    PredictionsResult,
)
from app.schemas.common import Group, Schema

Statement = Annotated[str, Field(min_length=1, max_length=2_000)]


class ImpactRatioRequest(PredictionsRequest):
    group_columns: list[str] = Field(min_length=1, max_length=10)
    """Such as sex and race or ethnicity. Each gets a table, and so does their intersection."""
    missing: Literal["error", "drop"] = "error"
    """Whether a missing prediction, score or weight is an error, or its row is dropped and counted.
    A missing group value is neither: it counts as an unknown category."""
    exclude_small_categories: bool = False
    """Leave categories with under 2% of the sample out of the impact ratios. They stay listed."""
    confidence: Confidence = 0.95
    """The confidence level of the rates' intervals."""
    tool_name: Statement | None = None
    """For the report and the workbook: the tool that is audited."""
    employer: Statement | None = None
    """For the report and the workbook: the employer or agency that uses it."""
    auditor: Statement | None = None
    """For the report and the workbook: who made the audit."""
    audit_date: date | None = None
    """For the report and the workbook: the date of the audit, such as 2025-03-31."""
    distribution_date: date | None = None
    """For the report and the workbook: the date on which the employer began to use the tool."""
    data_source: Statement | None = None
    """For the report and the workbook: the data's origin, and the people and period it covers."""


class Category(Schema):
    group: Group
    """The category."""
    size: Count
    """The people in it."""
    share: float
    """Its share of the whole sample, which includes people of unknown category."""
    selected: Count
    """How many are selected or, for a scoring rate, are beyond the median in `score_direction`."""
    rate: Estimate
    """`selected` over `size`, with its Wilson interval."""
    favorable_rate: Estimate | None = None
    """The share who got the `favorable` prediction: `rate`, or the rest."""
    impact_ratio: float | None
    """`favorable_rate` over the table's highest. Null if it is excluded or the highest is 0."""
    below_four_fifths: bool | None
    """Whether the impact ratio is below 4/5, compared exactly. A screen, not a legal finding."""
    under_two_percent: bool
    """Whether its share is below 2%."""
    excluded: bool
    """Whether `exclude_small_categories` left it out of the impact ratios."""


class ImpactTable(Schema):
    columns: list[str]
    """One group column, or all of them for the intersection."""
    unknown: Count
    """The people who are in no row of this table, because a category of theirs is unknown."""
    reference_group: Group | None
    """The category with the highest `favorable_rate`, among those not excluded."""
    groups: list[Category]
    """The categories, in the order of their names."""


class ImpactRatioResult(PredictionsResult):
    rows: int
    """The rows read, after `where` and dropping. They include those of unknown category."""
    dataset_name: str | None = None
    """The name of the uploaded dataset, which stays here after it is deleted."""
    size: Count
    """The people in the whole sample."""
    measure: Literal["selection_rate", "scoring_rate"]
    """What `rate` is. A score without a `threshold` gives the share strictly above the median,
    or below it where `score_direction` is lower."""
    median_score: float | None
    """The whole sample's median, for a scoring rate."""
    tables: list[ImpactTable]
    """One table per group column and, if there are several, one for their intersection."""
    groups: list[Category]
    """The rows of all the tables, one table after another."""
