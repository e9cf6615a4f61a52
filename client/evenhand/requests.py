"""The parts of requests, as typed dicts. `make generate` writes this file: do not edit it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, Required, TypeAlias, TypedDict

from evenhand.frames import Data
from evenhand.records import Record

CHOICE_FIELDS = (
    "baseline",
    "criterion",
    "date_order",
    "decimal",
    "direction",
    "every",
    "family",
    "favorable",
    "format",
    "kind",
    "method",
    "missing",
    "missing_labels",
    "objective",
    "rate",
    "scale",
    "score_direction",
    "separator",
    "weights_are",
)
"""The fields that take one of the service's own words."""
MAP_FIELDS = (
    "coefficients",
    "columns",
    "group_probabilities",
    "max_gap",
    "other_labels",
    "other_predictions",
    "reference_group",
    "where",
)
"""The fields whose keys are the caller's own, such as the names of columns."""
Value: TypeAlias = str | bool | int | float


class AdditiveUtility(TypedDict, total=False):
    cost: float
    kind: Required[Literal["additive"]]
    value_column: str | None
    outcome_model_id: str | None
    outcome: str | None


class AuditLimits(TypedDict, total=False):
    min_impact_ratio: float | None
    max_gap: Mapping[str, float]
    min_group_size: int | None
    adjusted: bool


class Budget(TypedDict, total=False):
    column: Required[str]
    max: Required[float]
    fixed: bool


class Capacity(TypedDict, total=False):
    min: float
    max: float


class Constraints(TypedDict, total=False):
    parity: float | None
    size: Range | None
    budget: Budget | None
    quotas: Sequence[Quota]
    limits: Sequence[Limit]
    include: Sequence[Value]
    exclude: Sequence[Value]
    quota_table: Data | None


class Contender(TypedDict, total=False):
    name: Required[Value]
    policy: Policy | None
    family: Literal["set", "linear", "softmax", "threshold"] | None
    feature_columns: Sequence[str] | None
    baseline: Literal["greedy", "lottery"] | None


class Costs(TypedDict, total=False):
    false_positive: float
    false_negative: float


class CoverageUtility(TypedDict, total=False):
    cost: float
    kind: Required[Literal["coverage"]]
    skill_columns: Required[Sequence[str]]
    weights: Sequence[float] | None


class DistributionPolicy(TypedDict, total=False):
    kind: Required[Literal["distribution"]]
    sets: Required[Sequence[LikelySet]]


class EgalitarianPolicy(TypedDict, total=False):
    kind: Required[Literal["egalitarian"]]


class LikelySet(TypedDict, total=False):
    members: Required[Sequence[Value]]
    probability: Required[float]


class Limit(TypedDict, total=False):
    sum: str | None
    where: Mapping[str, Sequence[Value | None] | NumberRange] | None
    each: str | Sequence[str] | None
    min: float | None
    max: float | None
    name: str | None
    fixed: bool


class Limits(TypedDict, total=False):
    min_impact_ratio: float | None
    max_gap: Mapping[str, float]


class LinearPolicy(TypedDict, total=False):
    kind: Required[Literal["linear"]]
    probabilities: Sequence[float] | float | None
    column: str | None


class LogLinearUtility(TypedDict, total=False):
    cost: float
    kind: Required[Literal["log_linear"]]
    outcome_columns: Sequence[str] | None
    outcome_model_id: str | None
    offset: float
    weights: Sequence[float] | None


class Merit(TypedDict, total=False):
    column: Required[str]
    error_column: str | None


class Model(TypedDict, total=False):
    prediction_column: str | None
    score_column: str | None
    score_direction: Literal["higher", "lower"]
    threshold: float | None
    positive_prediction: Sequence[Value] | Value | None
    other_predictions: Mapping[str, Literal["no", "leave_out"]] | None
    rule_id: str | None
    id_column: str | None
    name: Required[Value]


class MonitorRequest(TypedDict, total=False):
    prediction_column: str | None
    score_column: str | None
    score_direction: Literal["higher", "lower"]
    threshold: float | None
    positive_prediction: Sequence[Value] | Value | None
    other_predictions: Mapping[str, Literal["no", "leave_out"]] | None
    name: Required[str]
    group_columns: Required[Sequence[str]]
    label_column: str | None
    limits: Required[Limits]
    confidence: float
    favorable: Literal["yes", "no"]
    positive_label: Sequence[Value] | Value | None
    other_labels: Mapping[str, Literal["no", "leave_out"]] | None
    unknown_values: Sequence[Value | None] | None
    missing: Literal["error", "drop"]
    missing_labels: Literal["keep"]


class NumberRange(TypedDict, total=False):
    min: float | None
    max: float | None


class OptimizedPolicy(TypedDict, total=False):
    kind: Required[Literal["optimized"]]
    job_id: Required[str]


class Outcome(TypedDict, total=False):
    probability: Required[float]
    value: Required[float]


class Pair(TypedDict, total=False):
    members: Required[Sequence[Value]]
    value: Required[float]


class PairwiseUtility(TypedDict, total=False):
    cost: float
    kind: Required[Literal["pairwise"]]
    value_column: str | None
    pairs: Required[Sequence[Pair]]


class PeriodSpec(TypedDict, total=False):
    column: Required[str]
    every: Required[Literal["day", "week", "month", "quarter", "year"]]
    date_order: Literal["day_first", "month_first", "year_first"] | None


class Quota(TypedDict, total=False):
    min: float | None
    max: float | None
    fixed: bool
    column: Required[str]
    value: Required[Value]
    name: str | None
    min_flex: float | None
    max_flex: float | None


class Range(TypedDict, total=False):
    min: float | None
    max: float | None
    fixed: bool


class RankingPolicy(TypedDict, total=False):
    kind: Required[Literal["ranking"]]
    column: Required[str]
    size: Required[int]


class RemedySpec(TypedDict, total=False):
    budget: float | None


class Reserve(TypedDict, total=False):
    column: Required[str]
    value: Required[Value]
    share: float | None
    places: int | None
    program: Value | None


class SetPolicy(TypedDict, total=False):
    kind: Required[Literal["set"]]
    members: Sequence[Value] | None
    column: str | None


class SoftmaxPolicy(TypedDict, total=False):
    kind: Required[Literal["softmax"]]
    theta: Required[Sequence[float]]
    beta: float


class SumUtility(TypedDict, total=False):
    kind: Required[Literal["sum"]]
    parts: Required[Sequence[WeightedUtility]]


class TableUtility(TypedDict, total=False):
    kind: Required[Literal["table"]]
    sets: Sequence[ValuedSet] | None
    default: float
    values: Sequence[float] | None


class Target(TypedDict, total=False):
    column: Required[str]
    value: Required[Value]
    count: Required[int]
    weight: float


class TargetsUtility(TypedDict, total=False):
    cost: float
    kind: Required[Literal["targets"]]
    targets: Required[Sequence[Target]]


class TeamConstraints(TypedDict, total=False):
    budget: Budget | None
    quotas: Sequence[Quota]
    limits: Sequence[Limit]
    quota_table: Data | None


class ThresholdPolicy(TypedDict, total=False):
    kind: Required[Literal["threshold"]]
    coefficients: Required[Mapping[str, float]]
    intercept: float


class UploadParameters(TypedDict, total=False):
    format: Literal["csv", "xlsx", "parquet", "jsonl"] | None
    encoding: str | None
    separator: Literal["comma", "semicolon", "tab", "pipe", "space"] | None
    decimal: Literal["point", "comma"] | None
    sheet: str | None
    header_row: int | None
    skip_rows: int
    skip_footer: int
    missing_values: Sequence[str]
    ragged_rows: bool
    multiline_cells: bool
    keep_totals: bool
    name: str | None
    columns: Sequence[str] | None


class ValueLimits(TypedDict, total=False):
    min_group_size: int | None
    adjusted: bool
    max_difference: Required[float]


class ValuedSet(TypedDict, total=False):
    members: Required[Sequence[Value]]
    value: float | None
    outcomes: Sequence[Outcome] | None


class WeightedUtility(TypedDict, total=False):
    weight: float
    utility: Required[SingleUtility]


Where: TypeAlias = Mapping[str, Sequence[Value | None] | NumberRange]
Policy: TypeAlias = (
    SetPolicy
    | RankingPolicy
    | LinearPolicy
    | SoftmaxPolicy
    | ThresholdPolicy
    | DistributionPolicy
    | EgalitarianPolicy
    | OptimizedPolicy
    | Record
)
SingleUtility: TypeAlias = (
    TableUtility
    | AdditiveUtility
    | PairwiseUtility
    | LogLinearUtility
    | CoverageUtility
    | TargetsUtility
    | Record
)
Utility: TypeAlias = (
    TableUtility
    | AdditiveUtility
    | PairwiseUtility
    | LogLinearUtility
    | CoverageUtility
    | TargetsUtility
    | SumUtility
    | Record
)
