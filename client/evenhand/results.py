"""The fields of what the service answers. `make generate` writes this file: do not edit it."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal, TypeAlias

from evenhand.records import Record, Result
from evenhand.rules import StoredRule

Value: TypeAlias = str | bool | int | float


class Adjusted(Record):
    difference: Estimate
    p_value: float | None
    share_compared: float
    regression: LogitEffect | LinearEffect | None
    ratio: Estimate
    rows_compared: float


class AdjustedDifference(Record):
    difference: Estimate
    p_value: float | None
    share_compared: float | None
    regression: LogitEffect | LinearEffect | None


class Alarm(Record):
    limit: str
    rate: str
    groups: list[dict[str, str]]
    rates: list[float]
    bound: float
    began: Began | None
    raised_at: datetime
    events: int
    position: int
    since: str
    stretch: int
    acknowledged_at: datetime | None


class Alternative(Record):
    expected_loss: float
    gap: float | None
    min_impact_ratio: float | None
    selection_rate: float


class Applicant(Record):
    id: str
    carried: dict[str, str | None] | None
    program: str | None
    rank: int | None
    program_without_reserves: str | None
    group: dict[str, str] | None


class AssignmentResult(Result):
    _route, _table = "selection/assignments", "candidates"
    programs: list[ProgramIntake]
    overall: Shares
    groups: list[GroupShares]
    tied: list[str]
    applications_sha256: str
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    reserve_effect: ReserveEffect | None
    candidates: list[Applicant]


class AuditResult(Result):
    _route, _table = "classifier/audits", "groups"
    _takes_categories = True
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    rows: int
    dropped_rows: int
    unknown_rows: int
    unknown_values: list[str | None]
    unlabelled_rows: int
    weights_are: Literal["counts", "sampling"] | None
    confidence: float
    favorable: Literal["yes", "no"]
    negative_predictions: list[str] | None
    negative_labels: list[str] | None
    adjusted_by: Literal["strata", "model"] | None
    coefficients: list[Coefficient] | None
    overall: Tally
    groups: list[GroupAudit]
    gaps: Gaps | None
    reference_group: dict[str, str] | None
    strata: list[Stratum] | None
    strata_count: int | None
    periods: list[Period] | None
    verdict: Verdict | None
    shared_thresholds: list[SharedThreshold] | None
    threshold_summary: ThresholdSummary | None
    roc_crossings: list[RocCrossing] | None


class Band(Record):
    column: str
    min: float
    max: float


class Began(Record):
    value: str
    low: str
    high: str


class Budget(Record):
    column: str
    max: float
    fixed: bool


class CalibrationBin(Record):
    min_score: float
    max_score: float
    mean_score: float
    size: float
    base_rate: Estimate


class CandidateMerit(Record):
    id: str
    carried: dict[str, str | None] | None
    probability: float | None
    emc: float
    contribution: float
    shapley: float | None
    group: dict[str, str] | None


class Category(Record):
    group: dict[str, str]
    size: float
    share: float
    selected: float
    rate: Estimate
    favorable_rate: Estimate | None
    impact_ratio: float | None
    below_four_fifths: bool | None
    under_two_percent: bool
    excluded: bool


class Chance(Record):
    id: str
    carried: dict[str, str | None] | None
    probability: float
    group: dict[str, str] | None


class Change(Record):
    gain: float
    forbidden_by: list[Violation]


class Choice(Record):
    program: str
    rank: int
    admitted: bool
    score: float
    cutoff: float | None
    by_lot: bool
    places: int
    reserved_by: str | None
    reserved_for_others: int


class Coefficient(Record):
    group: dict[str, str] | None
    column: str | None
    category: str | None
    coefficient: Estimate
    standard_error: float | None
    p_value: float | None


class ColumnSummary(Record):
    name: str
    type: Literal["integer", "number", "boolean", "text"]
    missing: int


class ComparedGroup(Record):
    group: dict[str, str]
    size: float
    impact_ratio: float | None
    change: Estimate | None


class ComparedModel(Record):
    name: str
    threshold: float | None
    loss: float | None
    auc: float | None
    selection_rate: float
    min_impact_ratio: float | None
    least_favored: dict[str, str] | None
    groups: list[ComparedGroup]
    gaps: Gaps
    versus_first: VersusFirst | None
    dominated: bool


class ComparedPolicy(Record):
    name: str
    family: Literal["set", "linear", "softmax", "threshold"] | None
    parity: float | None
    parity_gap: float | None
    expected_size: float | None
    predicted: Performance
    true: Performance | None
    upper_bound: float | None
    optimality_gap: float | None
    converged: bool | None
    violations: list[Violation]
    groups: list[GroupSelection]


class ComparedStratum(Record):
    conditions: list[Values | Band]
    size: float
    groups: list[GroupInStratum]


class Comparison(Record):
    difference: Estimate
    ratio: Estimate
    p_value: float | None
    p_value_adjusted: float | None
    p_value_all_pairs: float | None


class ComparisonResult(Result):
    _route, _table = "selection/comparisons", "policies"
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    policies: list[ComparedPolicy]


class ConfusionCounts(Record):
    tp: float
    fp: float
    tn: float
    fn: float


class ConstraintMet(Record):
    constraint: str
    name: str | None
    subject: str
    min: float | None
    max: float | None
    lowest: float
    highest: float
    met: bool


class ConstraintsInForce(Record):
    parity: float | None
    size: Range | None
    budget: Budget | None
    quotas: list[Quota]
    limits: list[Limit]
    include: list[Value]
    exclude: list[Value]


class CopiedDocument(Record):
    id: str
    kind: str
    description: str
    salt_sha256: str | None


class CopiedJob(Record):
    id: str
    kind: str
    name: str | None
    finished_at: datetime
    superseded: bool
    builds_on: list[str]
    data: list[DataUsed]
    made: list[str]


class Costs(Record):
    false_positive: float
    false_negative: float


class DataUsed(Record):
    field: str
    sha256: str
    rows: int | None
    dataset_id: str | None
    name: str | None
    columns: list[str]
    options: ReadOptions | None


class Dataset(Record):
    id: str
    name: str
    rows: int
    columns: list[ColumnSummary]
    columns_left_out: list[str]
    sha256: str
    created_at: datetime


class DatasetDetail(Record):
    id: str
    name: str
    rows: int
    columns: list[ColumnSummary]
    columns_left_out: list[str]
    sha256: str
    created_at: datetime
    preview: list[dict[str, str | None]]
    options: ReadOptions
    warnings: list[Notice]


class Decision(Record):
    status: Literal["selected", "not selected", "declined", "undecided"]
    decided_by: Literal[
        "merit",
        "rules",
        "lot",
        "tie",
        "adds nothing",
        "draw",
        "earlier offers",
        "name",
        "own choice",
        "unexplained",
        "unknown",
    ]
    proven: bool
    chance: float | None
    chances: list[float]
    rules: list[list[str]]
    capped_by: list[str]
    lifted_by: list[str]
    values: dict[str, float]
    enough: list[Enough]
    choices: list[Choice]


class Deviations(Record):
    candidates: float
    reviewers: float
    noise: float


class DistributionPolicy(Record):
    kind: Literal["distribution"]
    sets: list[LikelySet]


class DocumentSummary(Record):
    id: str
    name: str | None
    description: str
    created_at: datetime


class Dossier(Record):
    name: str
    job_ids: list[str]
    author: str | None
    summary: str | None
    format_version: Literal[1]
    created_at: datetime
    versions: dict[str, str]
    jobs: list[CopiedJob]
    documents: list[CopiedDocument]
    files: dict[str, str]
    id: str
    sha256: str


class DrawResult(Result):
    _route, _table = "selection/draws", "candidates"
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    constraints: ConstraintsInForce | None
    constraints_met: list[ConstraintMet]
    selected: list[str]
    method: Literal["balanced", "independent"] | Literal["distribution"]
    commitment: str | None
    seed_text: str | None
    ticket: int | None
    size: int
    expected_size: float
    selected_utility: float | None
    expected_utility: float | None
    violations: list[Violation]
    groups: list[DrawnGroup]
    parity_gap: float | None
    candidates: list[DrawnCandidate]


class DrawnCandidate(Record):
    id: str
    carried: dict[str, str | None] | None
    probability: float
    selected: bool
    group: dict[str, str] | None


class DrawnGroup(Record):
    group: dict[str, str]
    size: int
    expected_selected: float
    selected: int
    selection_rate: float


class Driver(Record):
    column: str
    explained: Estimate


class Enough(Record):
    column: str
    value: float
    own: float


class ErrorRates(Record):
    false_positive_rate: float
    true_positive_rate: float


class Estimate(Record):
    value: float | None
    low: float | None
    high: float | None
    reason: str | None


class EvaluationResult(Result):
    _route, _table = "selection/evaluations", "candidates"
    method: Literal["exact", "sampled"]
    expected_utility: float | None
    expected_size: float | None
    stability: Stability | None
    groups: list[GroupSelection]
    parity_gap: float | None
    tied: list[str]
    candidates: list[CandidateMerit]
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance


class ExplanationResult(Result):
    _route, _table = "selection/explanations", "candidates"
    id: str
    carried: dict[str, str | None] | None
    probability: float | None
    emc: float
    contribution: float
    shapley: float | None
    group: dict[str, str] | None
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    summary: str
    letter: str | None
    decision: Decision | None
    later_round: str | None
    valued: bool
    rank: int
    tied_with: int
    emc_rank: int
    population_size: int
    by_outcome: list[Part]
    cost: float
    complements: list[Partner]
    substitutes: list[Partner]
    candidates: list[Named]
    adding: Change | None
    dropping: Change | None
    best_swap: JudgedSwap | None
    best_allowed_swap: JudgedSwap | None


class Feature(Record):
    column: str
    kind: Literal["numeric", "categorical"]
    categories: list[str] | None
    low: float | None
    high: float | None
    missing: int


class FeatureStrength(Record):
    column: str
    auc: float


class FeatureTerm(Record):
    column: str
    knots: list[float] | None
    categories: list[Value] | None
    effects: list[list[float]]


class FieldError(Record):
    pointer: str
    detail: str


class Finding(Record):
    headline: str
    notes: list[str]
    cautions: int


class FitResult(Result):
    _route, _table = "classifier/fits", "groups"
    _takes_categories = True
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    rows: int
    dropped_rows: int
    unknown_rows: int
    unknown_values: list[str | None]
    unlabelled_rows: int
    weights_are: Literal["counts", "sampling"] | None
    confidence: float
    favorable: Literal["yes", "no"]
    negative_predictions: list[str] | None
    negative_labels: list[str] | None
    criterion: Literal[
        "none",
        "equalized_odds",
        "equal_opportunity",
        "predictive_equality",
        "demographic_parity",
        "predictive_parity",
        "test_fairness",
    ]
    unconstrained_loss: float
    constant_loss: float
    loss_before: float | None
    single_threshold: SingleThreshold | None
    proxies: ProxyStrength | None
    rule_id: str
    rule: Rule
    tolerance: float
    expected_loss: float
    loss_lower_bound: float
    cost_of_fairness: float
    extra_mistakes: float | None
    gap: float
    randomized_share: float
    gaps: dict[str, GapChange]
    groups: list[GroupFit]
    validation: Validation | None
    selection_rate: float | None
    min_impact_ratio: float | None
    group_aware: Alternative | None
    guarantee: Guarantee | None
    without_chance: WithoutChance | None


class FrontierPoint(Record):
    tolerance: float
    expected_loss: float | None
    gap: float | None
    randomized_share: float | None
    extra_mistakes: float | None
    min_impact_ratio: float | None
    validation_loss: Estimate | None
    validation_gap: Gap | None
    selection_rate: float | None
    guarantee: Guarantee | None
    without_chance: WithoutChance | None


class FrontierResult(Result):
    _route, _table = "classifier/frontiers", "points"
    _takes_categories = True
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    rows: int
    dropped_rows: int
    unknown_rows: int
    unknown_values: list[str | None]
    unlabelled_rows: int
    weights_are: Literal["counts", "sampling"] | None
    confidence: float
    favorable: Literal["yes", "no"]
    negative_predictions: list[str] | None
    negative_labels: list[str] | None
    criterion: Literal[
        "none",
        "equalized_odds",
        "equal_opportunity",
        "predictive_equality",
        "demographic_parity",
        "predictive_parity",
        "test_fairness",
    ]
    unconstrained_loss: float
    constant_loss: float
    loss_before: float | None
    single_threshold: SingleThreshold | None
    proxies: ProxyStrength | None
    points: list[FrontierPoint]
    smallest_tolerance: float | None


class Gap(Record):
    value: float | None
    low: float | None
    high: float | None
    reason: str | None
    rate: str | None
    highest: dict[str, str] | None
    lowest: dict[str, str] | None
    left_out: list[dict[str, str]]


class GapChange(Record):
    before: float | None
    unconstrained: float | None
    after: float | None


class Gaps(Record):
    equalized_odds: Gap
    equal_opportunity: Gap
    predictive_equality: Gap
    demographic_parity: Gap
    predictive_parity: Gap
    test_fairness: Gap


class GroupAudit(Record):
    size: float
    selected: float | None
    counts: ConfusionCounts | None
    rates: Rates | None
    favorable_rate: Estimate | None
    group: dict[str, str]
    impact_ratio: float | None
    below_four_fifths: bool | None
    versus_reference: dict[str, Comparison] | None
    adjusted: Adjusted | None
    drivers: list[Driver] | None
    trend: Trend | None
    auc: float | None
    auc_interval: Estimate | None
    roc: list[RocPoint] | None
    calibration: list[CalibrationBin] | None


class GroupFit(Record):
    group: dict[str, str]
    size: float
    before: Rates | None
    after: Rates
    randomized_share: float
    region: list[ErrorRates] | None
    point: ErrorRates | None
    impact_ratio: float | None


class GroupInStratum(Record):
    group: dict[str, str]
    size: float
    versus_reference: StratumComparison | None


class GroupScore(Record):
    group: dict[str, str]
    outcome: str
    rows: int
    rmse: float | None
    bias: float | None
    bias_error: float | None


class GroupSelection(Record):
    group: dict[str, str]
    size: int
    expected_selected: float | None
    selection_rate: float | None


class GroupShares(Record):
    size: int
    placed: Estimate
    first_choice: Estimate
    group: dict[str, str]


class GroupSteps(Record):
    group: dict[str, Value]
    steps: list[Step]


class GroupTally(Record):
    size: float
    selected: float | None
    counts: ConfusionCounts | None
    rates: Rates | None
    favorable_rate: Estimate | None
    group: dict[str, str]


class GroupValidation(Record):
    group: dict[str, str]
    size: float
    rates: Rates


class GroupValues(Record):
    group: dict[str, str]
    size: float
    mean: Estimate
    median: float
    versus_reference: MeanComparison | None
    adjusted: AdjustedDifference | None
    drivers: list[Driver] | None
    bias: Estimate | None
    error: Estimate | None
    rmse: float | None


class Guarantee(Record):
    confidence: float
    gap_bound: float | None
    impact_ratio_bound: float | None
    cost: float
    rows_needed: int | None


class ImpactRatioResult(Result):
    _route, _table = "classifier/impact-ratios", "groups"
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    rows: int
    dropped_rows: int
    unknown_rows: int
    unknown_values: list[str | None]
    unlabelled_rows: int
    weights_are: Literal["counts", "sampling"] | None
    confidence: float
    favorable: Literal["yes", "no"]
    negative_predictions: list[str] | None
    dataset_name: str | None
    size: float
    measure: Literal["selection_rate", "scoring_rate"]
    median_score: float | None
    tables: list[ImpactTable]
    groups: list[Category]


class ImpactTable(Record):
    columns: list[str]
    unknown: float
    reference_group: dict[str, str] | None
    groups: list[Category]


class IndexClass(Record):
    group: dict[str, Value]
    label: bool | None
    intercept: float
    value: float


class JobSummary(Record):
    id: str
    name: str | None
    description: str | None
    kind: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    error: Problem | None
    created_at: datetime
    finished_at: datetime | None
    based_on: str | None
    continued_by: str | None
    links: Links


class JudgedSwap(Record):
    remove: str
    add: str
    gain: float
    probability_gap: float
    forbidden_by: list[Violation]


class Letter(Record):
    id: str
    carried: dict[str, str | None] | None
    status: Literal["selected", "not selected", "declined", "undecided"]
    decided_by: Literal[
        "merit",
        "rules",
        "lot",
        "tie",
        "adds nothing",
        "draw",
        "earlier offers",
        "name",
        "own choice",
        "unexplained",
        "unknown",
    ]
    letter: str


class LettersResult(Result):
    _route, _table = "selection/letters", "letters"
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    later_round: str | None
    letters: list[Letter]


class LikelySet(Record):
    members: list[Value]
    probability: float


class Limit(Record):
    sum: str | None
    where: dict[str, list[Value | None] | NumberRange] | None
    each: str | list[str] | None
    min: float | None
    max: float | None
    name: str | None
    fixed: bool


class LimitCheck(Record):
    value: float | None
    low: float | None
    high: float | None
    reason: str | None
    limit: str
    bound: float
    status: Literal["pass", "fail", "inconclusive"]
    groups: list[dict[str, str]]
    stratum: list[Values | Band] | None
    adjusted: bool
    rows_needed: int | None


class LimitEffect(Record):
    constraint: str
    name: str | None
    subject: str
    candidates: int
    min: float | None
    max: float | None
    expected: float
    if_equal: float
    mean_probability: float | None
    binding: Literal["min", "max"] | None


class Limits(Record):
    min_impact_ratio: float | None
    max_gap: dict[str, float]


class LinearEffect(Record):
    difference: Estimate
    p_value: float | None
    degrees_of_freedom: float


class LinearPolicy(Record):
    kind: Literal["linear"]
    probabilities: list[float] | float | None
    column: str | None


class Links(Record):
    self: str
    request: str
    report: str
    table: str


class LogitEffect(Record):
    odds_ratio: Estimate
    marginal_effect: Estimate
    p_value: float | None


class LotteryResult(Result):
    _route, _table = "selection/lotteries", "candidates"
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    constraints: ConstraintsInForce | None
    constraints_met: list[ConstraintMet]
    min_probability: float
    min_probability_bound: float
    converged: bool
    expected_size: float
    equal_chance: float | None
    never_together: float | None
    expected_merit: float | None
    best_merit: float | None
    simulations: int | None
    simulation_error: float | None
    merits: list[float] | None
    impossible: list[str]
    commitment: str
    limits: list[LimitEffect]
    groups: list[GroupSelection]
    parity_gap: float | None
    candidates: list[Chance]
    policy: DistributionPolicy


class MeanComparison(Record):
    difference: Estimate
    standardized_difference: Estimate
    p_value: float | None
    p_value_adjusted: float | None
    p_value_all_pairs: float | None


class Member(Record):
    id: str
    carried: dict[str, str | None] | None
    group: dict[str, str] | None
    team: int
    contribution: float | None


class Merit(Record):
    column: str
    error_column: str | None


class ModelComparisonResult(Result):
    _route, _table = "classifier/model-comparisons", "models"
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    rows: int
    dropped_rows: int
    unknown_rows: int
    unknown_values: list[str | None]
    unlabelled_rows: int
    weights_are: Literal["counts", "sampling"] | None
    confidence: float
    favorable: Literal["yes", "no"]
    negative_predictions: list[str] | None
    negative_labels: list[str] | None
    models: list[ComparedModel]
    reference_group: dict[str, str] | None
    small_groups: list[dict[str, str]]


class Monitor(Record):
    prediction_column: str | None
    score_column: str | None
    score_direction: Literal["higher", "lower"]
    threshold: float | None
    positive_prediction: list[Value] | Value | None
    other_predictions: dict[str, Literal["no", "leave_out"]] | None
    name: str
    group_columns: list[str]
    label_column: str | None
    limits: Limits
    confidence: float
    favorable: Literal["yes", "no"]
    positive_label: list[Value] | Value | None
    other_labels: dict[str, Literal["no", "leave_out"]] | None
    unknown_values: list[Value | None]
    missing: Literal["error", "drop"]
    missing_labels: Literal["keep"]
    id: str
    status: Literal["watching", "alarm"]
    events: int
    labelled: int
    created_at: datetime
    finding: Finding | None
    warnings: list[Notice]
    alarms: list[Alarm]
    unknown_events: int
    left_out_decisions: int
    left_out_labels: int
    negative_predictions: list[str]
    negative_labels: list[str]
    groups: list[GroupTally]
    gaps: Gaps | None
    every: Literal["day", "week", "month", "quarter", "year"]
    periods: list[Period]
    stretches: list[Stretch]


class MonitorSummary(Record):
    id: str
    name: str
    status: Literal["watching", "alarm"]
    events: int
    labelled: int
    created_at: datetime


class Named(Record):
    id: str
    carried: dict[str, str | None] | None
    probability: float | None
    emc: float
    contribution: float
    interaction: float | None
    group: dict[str, str] | None


class NextPlacement(Record):
    programs: list[ProgramIntake]
    overall: Shares
    groups: list[GroupShares]
    tied: list[str]
    applications_sha256: str
    moved: list[str]
    asked: dict[str, Any]


class Notice(Record):
    code: str
    severity: Literal["note", "caution"]
    message: str


class NumberRange(Record):
    min: float | None
    max: float | None


class OptimizationResult(Result):
    _route, _table = "selection/optimizations", "candidates"
    method: Literal["exact", "sampled"]
    expected_utility: float | None
    expected_size: float | None
    stability: Stability | None
    groups: list[GroupSelection]
    parity_gap: float | None
    tied: list[str]
    candidates: list[CandidateMerit]
    constraints: ConstraintsInForce | None
    constraints_met: list[ConstraintMet]
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    family: Literal["set", "linear", "softmax", "threshold"]
    policy: SetPolicy | LinearPolicy | SoftmaxPolicy | ThresholdPolicy
    selected: list[str]
    selected_utility: float | None
    upper_bound: float | None
    optimality_gap: float | None
    converged: bool
    iterations: int
    trace: list[SearchStep]


class OutcomeModel(Record):
    id: str
    format_version: Literal[1]
    features: list[Feature]
    scores: list[Score]
    regressions: list[Regression]


class OutcomeModelResult(Result):
    _route, _table = "selection/outcome-models", "scores"
    _takes_categories = True
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    outcome_model_id: str
    rows: int
    dropped_rows: int
    scores: list[Score]
    group_scores: list[GroupScore]
    features: list[Feature]
    yes_no_outcomes: list[YesNoOutcome]
    found_codes: list[str]


class Outliers(Record):
    count: int
    row: int
    factor: float | None
    group: dict[str, str] | None
    difference: Estimate | None


class Part(Record):
    column: str
    emc: float
    contribution: float


class Partner(Record):
    id: str
    probability: float | None
    interaction: float


class PassedOver(Record):
    id: str
    contribution: float
    reason: str


class Performance(Record):
    expected_utility: float | None
    swap_deviation: float
    swap_deviation_error: float | None
    local_deviation: float
    price_of_parity: Price | None


class Period(Record):
    period: str
    elapsed: int
    size: float
    groups: list[GroupTally]
    gaps: Gaps


class Person(Record):
    id: str
    carried: dict[str, str | None] | None
    value: float
    expected: float
    adjustment: float


class Place(Record):
    team: int
    id: str
    carried: dict[str, str | None] | None


class Price(Record):
    expected_utility: float
    swap_deviation: float
    local_deviation: float


class Problem(Record):
    type: str
    title: str
    status: int
    detail: str
    errors: list[FieldError]
    job_id: str | None
    latest_job_id: str | None


class ProgramIntake(Record):
    program: str
    places: int
    admitted: int
    turned_away: int
    cutoff: float | None
    reserves: list[ProgramReserve]


class ProgramReserve(Record):
    column: str
    value: str
    places: int
    admitted: int
    cutoff: float | None


class Provenance(Record):
    data_sha256: str
    request_sha256: str
    seed: int
    version: str


class ProxyAuditResult(Result):
    _route, _table = "classifier/proxy-audits", "groups"
    _takes_categories = True
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    rows: int
    dropped_rows: int
    unknown_rows: int
    unknown_values: list[str | None]
    unlabelled_rows: int
    weights_are: Literal["counts", "sampling"] | None
    confidence: float
    favorable: Literal["yes", "no"]
    negative_predictions: list[str] | None
    negative_labels: list[str] | None
    adjusted_by: Literal["strata", "model"] | None
    coefficients: list[Coefficient] | None
    assumption: str
    reference_group: str
    groups: list[ProxyGroup]
    periods: list[ProxyPeriod] | None
    verdict: Verdict | None


class ProxyGroup(Record):
    name: str
    expected_size: float
    selection_rate: Estimate
    impact_ratio: Estimate
    weighted_selection_rate: float | None
    effective_size: float
    difference: Estimate | None
    p_value: float | None
    p_value_all_pairs: float | None
    rates: Rates
    adjusted: AdjustedDifference | None
    drivers: list[Driver] | None
    trend: Trend | None


class ProxyGroupRate(Record):
    name: str
    expected_size: float
    selection_rate: Estimate
    impact_ratio: Estimate


class ProxyPeriod(Record):
    period: str
    elapsed: int
    size: float
    groups: list[ProxyGroupRate]


class ProxyStrength(Record):
    group: dict[str, str]
    auc: Estimate
    features: list[FeatureStrength]


class Quota(Record):
    min: float | None
    max: float | None
    fixed: bool
    column: str
    value: Value
    name: str | None
    min_flex: float | None
    max_flex: float | None


class RaisedGroup(Record):
    group: dict[str, str]
    not_compared: int


class Range(Record):
    min: float | None
    max: float | None
    fixed: bool


class RatedCandidate(Record):
    id: str
    carried: dict[str, str | None] | None
    reviews: int
    mean: float
    merit: Estimate
    merit_error: float
    reviewer_effect: float
    standing: Literal["above", "close", "below"] | None
    review_value: float | None


class RatedReviewer(Record):
    id: str
    reviews: int
    mean: float
    effect: Estimate
    panel: int


class Rates(Record):
    selection_rate: Estimate
    base_rate: Estimate
    accuracy: Estimate
    true_positive_rate: Estimate
    false_positive_rate: Estimate
    false_negative_rate: Estimate
    true_negative_rate: Estimate
    precision: Estimate
    false_omission_rate: Estimate


class RatingsResult(Result):
    _route, _table = "selection/ratings", "candidates"
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    dataset_id: str
    id_column: str
    places: int | None
    line: float | None
    deviations: Deviations
    candidates: list[RatedCandidate]
    reviewers: list[RatedReviewer]


class ReadOptions(Record):
    format: Literal["csv", "xlsx", "parquet", "jsonl"] | None
    encoding: str | None
    separator: Literal["comma", "semicolon", "tab", "pipe", "space"] | None
    decimal: Literal["point", "comma"] | None
    sheet: str | None
    header_row: int | None
    skip_rows: int
    skip_footer: int
    missing_values: list[str]
    ragged_rows: bool
    multiline_cells: bool
    keep_totals: bool


class Recorded(Record):
    added: int
    labelled: int
    corrected: int
    repeated: int
    dropped: int
    left_out: int
    status: Literal["watching", "alarm"]
    warnings: list[Notice]


class Redraw(Record):
    equal_chance: float
    min_probability: float
    max_probability: float
    policy: DistributionPolicy
    commitment: str
    ticket: int | None


class Regression(Record):
    outcome: str
    intercept: float
    terms: list[Term]
    penalty: float
    residuals: list[float]
    positive_label: list[str] | None


class Remedy(Record):
    total: float
    adjusted_people: int
    raised: list[RaisedGroup]
    group: dict[str, str]
    remaining: Estimate


class ReportSummary(Record):
    title: str
    finding: Finding
    tables: list[SummaryTable]


class ReserveEffect(Record):
    better: int
    gained_place: int
    worse: int
    lost_place: int
    groups_without: list[GroupShares]


class RocCrossing(Record):
    groups: list[dict[str, str]]
    thresholds: list[float]
    false_positive_rate: float
    true_positive_rate: float


class RocPoint(Record):
    threshold: float | None
    false_positive_rate: float
    true_positive_rate: float


class Rule(StoredRule):
    id: str | None
    format_version: int
    name: str | None
    favorable: Literal["no"] | None
    criterion: Literal[
        "none",
        "equalized_odds",
        "equal_opportunity",
        "predictive_equality",
        "demographic_parity",
        "predictive_parity",
        "test_fairness",
    ]
    tolerance: float
    costs: Costs
    score_column: str | None
    prediction_column: str | None
    positive_prediction: Value | None
    negative_prediction: Value | None
    positive_predictions: list[Value] | None
    negative_predictions: list[Value] | None
    group_columns: list[str]
    salt: str
    groups: list[GroupSteps]
    unknown_values: list[Value | None] | None
    unknown_steps: list[Step] | None
    steps: list[Step] | None
    index: RuleIndex | None


class RuleIndex(Record):
    classes: list[IndexClass]
    score: ScoreTerm
    features: list[FeatureTerm]


class Score(Record):
    outcome: str
    r2: float | None
    rmse: float
    rows: int
    beats_the_mean: bool


class ScoreTerm(Record):
    knots: list[float]
    effects: list[list[float]]


class SearchStep(Record):
    iteration: int
    expected_utility: float


class SetPolicy(Record):
    kind: Literal["set"]
    members: list[Value] | None
    column: str | None


class SharedThreshold(Record):
    threshold: float
    selection_rate: float
    loss: float | None
    gaps: dict[str, float | None]


class Shares(Record):
    size: int
    placed: Estimate
    first_choice: Estimate


class SingleThreshold(Record):
    expected_loss: float
    gap: float | None
    min_impact_ratio: float | None
    selection_rate: float
    threshold: float | None


class SoftmaxPolicy(Record):
    kind: Literal["softmax"]
    theta: list[float]
    beta: float


class Stability(Record):
    swap_deviation: float
    swap_deviation_error: float | None
    local_deviation: float
    swap_stable: bool | None
    locally_stable: bool
    tolerance: float
    worst_swaps: list[Swap]


class Standing(Record):
    id: str
    carried: dict[str, str | None] | None
    selected: bool
    status: str
    program: str | None
    rank: int | None
    previous_program: str | None
    probability: float | None
    waiting_place: int | None
    group: dict[str, str] | None


class Step(Record):
    at_least: float | None
    probability: float


class Stratum(Record):
    conditions: list[Values | Band]
    size: float
    groups: list[StratumTally]


class StratumComparison(Record):
    difference: Estimate
    ratio: Estimate | None
    p_value: float
    p_value_adjusted: float
    differs: bool


class StratumTally(Record):
    size: float
    selected: float | None
    counts: ConfusionCounts | None
    rates: Rates | None
    favorable_rate: Estimate | None
    group: dict[str, str]
    versus_reference: StratumComparison | None
    shortfall: float | None


class Stretch(Record):
    start: int
    end: int
    groups: list[GroupTally]


class Subgroup(Record):
    conditions: list[Values | Band]
    description: str
    size: float
    tested: float
    rate: Estimate
    rest: Estimate
    difference: Estimate
    p_value: float | None
    confirmed: bool


class SubgroupSearchResult(Result):
    _route, _table = "classifier/subgroup-searches", "subgroups"
    _takes_categories = True
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    rows: int
    dropped_rows: int
    unknown_rows: int
    unknown_values: list[str | None]
    unlabelled_rows: int
    weights_are: Literal["counts", "sampling"] | None
    confidence: float
    favorable: Literal["yes", "no"]
    negative_predictions: list[str] | None
    negative_labels: list[str] | None
    rate: Literal[
        "selection_rate",
        "base_rate",
        "accuracy",
        "true_positive_rate",
        "false_positive_rate",
        "false_negative_rate",
        "true_negative_rate",
        "precision",
        "false_omission_rate",
    ]
    direction: Literal["lower", "higher"]
    overall: Estimate
    subgroups: list[Subgroup]


class SummaryCell(Record):
    text: str
    note: str


class SummaryTable(Record):
    title: str
    caption: str
    headers: list[str]
    text_columns: int
    rows: list[list[SummaryCell]]


class Swap(Record):
    remove: str
    add: str
    gain: float
    probability_gap: float


class Tally(Record):
    size: float
    selected: float | None
    counts: ConfusionCounts | None
    rates: Rates | None
    favorable_rate: Estimate | None


class Team(Record):
    team: int
    members: list[str]
    value: float
    means: dict[str, float]


class TeamsResult(Result):
    _route, _table = "selection/teams", "roster"
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    objective: Literal["total", "weakest"]
    objective_value: float
    upper_bound: float | None
    optimality_gap: float | None
    teams: list[Team]
    candidates: list[Member]
    roster: list[Place]
    random_values: list[float] | None
    constraints_met: list[ConstraintMet]


class Term(Record):
    column: str
    center: float
    effects: list[float]


class Terms(Record):
    first_offers: Literal["optimization", "ranking", "list", "draw"]
    ranking_column: str | None
    by_lot: bool
    merit: Merit | None
    copied: bool
    draws: list[dict[str, float]]
    places: int | None
    seed: int
    tied: list[str]
    settled: list[str]
    group_columns: list[str]
    data: dict[str, Any] | None
    id_column: str | None


class ThresholdPolicy(Record):
    kind: Literal["threshold"]
    coefficients: dict[str, float]
    intercept: float


class ThresholdSummary(Record):
    thresholds_tried: int
    exhaustive: bool
    constant_loss: float
    most_accurate: SharedThreshold
    fairest: dict[str, SharedThreshold | None]


class Trend(Record):
    change: Estimate
    p_value: float | None


class Validation(Record):
    source: Literal["validation_data", "holdout"]
    rows: int
    dropped_rows: int
    unknown_rows: int
    unlabelled_rows: int
    unknown_values: list[str | None]
    weights_are: Literal["counts", "sampling"] | None
    expected_loss: Estimate
    gap: Gap | None
    gaps: Gaps
    randomized_share: float
    groups: list[GroupValidation]
    selection_rate: Estimate | None
    min_impact_ratio: float | None


class ValueAuditResult(Result):
    _route, _table = "classifier/value-audits", "groups"
    _takes_categories = True
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    rows: int
    dropped_rows: int
    unknown_rows: int
    unknown_values: list[str | None]
    unlabelled_rows: int
    weights_are: Literal["counts", "sampling"] | None
    confidence: float
    adjusted_by: Literal["strata", "model"] | None
    coefficients: list[Coefficient] | None
    favorable: Literal["high", "low"]
    reference_group: dict[str, str]
    groups: list[GroupValues]
    assumption: str | None
    strata: list[ComparedStratum] | None
    outliers: Outliers | None
    people: list[Person]
    remedy: Remedy | None
    verdict: Verdict | None


class Values(Record):
    column: str
    values: list[str | None]


class Verdict(Record):
    status: Literal["pass", "fail", "inconclusive"]
    reason: str | None
    checks: list[LimitCheck]
    reference_group: dict[str, str] | None
    adjusted: bool
    scale: Literal["linear", "log"]
    min_group_size: int | None
    small_groups: list[dict[str, str]]
    rows_needed: int | None


class VersusFirst(Record):
    loss: Estimate
    min_impact_ratio: Estimate


class Violation(Record):
    constraint: str
    message: str


class Waiting(Record):
    id: str
    can_replace: list[str]
    next_for: list[str] | None
    contribution: float


class WaitingListResult(Result):
    _route, _table = "selection/waiting-lists", "candidates"
    constraints: ConstraintsInForce | None
    constraints_met: list[ConstraintMet]
    finding: Finding | None
    warnings: list[Notice]
    provenance: Provenance
    selected: list[str]
    added: list[str]
    vacated: list[str]
    unfilled: int
    tied: list[str]
    redraw: Redraw | None
    assignment: NextPlacement | None
    waiting: list[Waiting]
    passed_over: list[PassedOver]
    selected_utility: float | None
    previous_utility: float | None
    upper_bound: float | None
    optimality_gap: float | None
    groups: list[GroupSelection]
    parity_gap: float | None
    terms: Terms | None
    candidates: list[Standing]


class WithoutChance(Record):
    cost: float
    gain_lost: float
    randomized_share: float
    better_tolerance: float | None


class YesNoOutcome(Record):
    outcome: str
    yes: list[str]
    no: list[str]
