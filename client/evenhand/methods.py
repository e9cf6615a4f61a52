"""A method for each kind of job. `make generate` writes this file: do not edit it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

from evenhand import requests, results
from evenhand.frames import Data
from evenhand.records import Result
from evenhand.set_functions import SetFunction

Found = TypeVar("Found", bound=Result)


class JobMethods:
    """Keywords are the request's fields, and None leaves one at its default."""

    def _run(self, result: type[Found], arguments: dict[str, Any]) -> Found:
        raise NotImplementedError

    def audit(
        self,
        data: Data,
        *,
        group_columns: Sequence[str],
        name: str | None = None,
        seed: int | None = None,
        weight_column: str | None = None,
        weights_are: Literal["counts", "sampling"] | None = None,
        missing: Literal["error", "drop"] | None = None,
        unknown_values: Sequence[requests.Value | None] | None = None,
        prediction_column: str | None = None,
        score_column: str | None = None,
        score_direction: Literal["higher", "lower"] | None = None,
        threshold: float | None = None,
        positive_prediction: Sequence[requests.Value] | requests.Value | None = None,
        other_predictions: Mapping[str, Literal["no", "leave_out"]] | None = None,
        favorable: Literal["yes", "no"] | None = None,
        label_column: str | None = None,
        missing_labels: Literal["error", "drop", "keep"] | None = None,
        positive_label: Sequence[requests.Value] | requests.Value | None = None,
        other_labels: Mapping[str, Literal["no", "leave_out"]] | None = None,
        rule_id: str | None = None,
        id_column: str | None = None,
        control_columns: Sequence[str] | None = None,
        categorical_columns: Sequence[str] | None = None,
        confidence: float | None = None,
        period: requests.PeriodSpec | None = None,
        limits: requests.AuditLimits | None = None,
        reference_group: Mapping[str, requests.Value] | None = None,
        where: requests.Where | None = None,
    ) -> results.AuditResult:
        """Audit a classifier by group."""
        return self._run(results.AuditResult, locals())

    def fit(
        self,
        data: Data,
        *,
        group_columns: Sequence[str],
        label_column: str,
        name: str | None = None,
        seed: int | None = None,
        weight_column: str | None = None,
        weights_are: Literal["counts", "sampling"] | None = None,
        missing: Literal["error", "drop"] | None = None,
        unknown_values: Sequence[requests.Value | None] | None = None,
        prediction_column: str | None = None,
        score_column: str | None = None,
        score_direction: Literal["higher", "lower"] | None = None,
        threshold: float | None = None,
        positive_prediction: Sequence[requests.Value] | requests.Value | None = None,
        other_predictions: Mapping[str, Literal["no", "leave_out"]] | None = None,
        favorable: Literal["yes", "no"] | None = None,
        missing_labels: Literal["error", "drop", "keep"] | None = None,
        positive_label: Sequence[requests.Value] | requests.Value | None = None,
        other_labels: Mapping[str, Literal["no", "leave_out"]] | None = None,
        criterion: Literal[
            "none",
            "equalized_odds",
            "equal_opportunity",
            "predictive_equality",
            "demographic_parity",
            "predictive_parity",
            "test_fairness",
        ]
        | None = None,
        costs: requests.Costs | None = None,
        min_selection_rate: float | None = None,
        validation_data: Data | None = None,
        holdout: float | None = None,
        confidence: float | None = None,
        uses_group: bool | None = None,
        randomize: bool | None = None,
        feature_columns: Sequence[str] | None = None,
        categorical_columns: Sequence[str] | None = None,
        selection_rate: requests.Capacity | None = None,
        min_impact_ratio: float | None = None,
        guarantee: float | None = None,
        salt_from: str | None = None,
        tolerance: float | None = None,
        where: requests.Where | None = None,
    ) -> results.FitResult:
        """Fit a fair decision rule."""
        return self._run(results.FitResult, locals())

    def frontier(
        self,
        data: Data,
        *,
        group_columns: Sequence[str],
        label_column: str,
        name: str | None = None,
        seed: int | None = None,
        weight_column: str | None = None,
        weights_are: Literal["counts", "sampling"] | None = None,
        missing: Literal["error", "drop"] | None = None,
        unknown_values: Sequence[requests.Value | None] | None = None,
        prediction_column: str | None = None,
        score_column: str | None = None,
        score_direction: Literal["higher", "lower"] | None = None,
        threshold: float | None = None,
        positive_prediction: Sequence[requests.Value] | requests.Value | None = None,
        other_predictions: Mapping[str, Literal["no", "leave_out"]] | None = None,
        favorable: Literal["yes", "no"] | None = None,
        missing_labels: Literal["error", "drop", "keep"] | None = None,
        positive_label: Sequence[requests.Value] | requests.Value | None = None,
        other_labels: Mapping[str, Literal["no", "leave_out"]] | None = None,
        criterion: Literal[
            "none",
            "equalized_odds",
            "equal_opportunity",
            "predictive_equality",
            "demographic_parity",
            "predictive_parity",
            "test_fairness",
        ]
        | None = None,
        costs: requests.Costs | None = None,
        min_selection_rate: float | None = None,
        validation_data: Data | None = None,
        holdout: float | None = None,
        confidence: float | None = None,
        uses_group: bool | None = None,
        randomize: bool | None = None,
        feature_columns: Sequence[str] | None = None,
        categorical_columns: Sequence[str] | None = None,
        selection_rate: requests.Capacity | None = None,
        min_impact_ratio: float | None = None,
        guarantee: float | None = None,
        salt_from: str | None = None,
        tolerances: Sequence[float] | None = None,
        tolerance: float | None = None,
        where: requests.Where | None = None,
    ) -> results.FrontierResult:
        """Trace loss against tolerance."""
        return self._run(results.FrontierResult, locals())

    def impact_ratios(
        self,
        data: Data,
        *,
        group_columns: Sequence[str],
        name: str | None = None,
        seed: int | None = None,
        weight_column: str | None = None,
        weights_are: Literal["counts", "sampling"] | None = None,
        missing: Literal["error", "drop"] | None = None,
        unknown_values: Sequence[requests.Value | None] | None = None,
        prediction_column: str | None = None,
        score_column: str | None = None,
        score_direction: Literal["higher", "lower"] | None = None,
        threshold: float | None = None,
        positive_prediction: Sequence[requests.Value] | requests.Value | None = None,
        other_predictions: Mapping[str, Literal["no", "leave_out"]] | None = None,
        favorable: Literal["yes", "no"] | None = None,
        exclude_small_categories: bool | None = None,
        confidence: float | None = None,
        tool_name: str | None = None,
        employer: str | None = None,
        auditor: str | None = None,
        audit_date: str | None = None,
        distribution_date: str | None = None,
        data_source: str | None = None,
        where: requests.Where | None = None,
    ) -> results.ImpactRatioResult:
        """Tabulate impact ratios in the manner of Local Law 144 of 2021."""
        return self._run(results.ImpactRatioResult, locals())

    def compare_models(
        self,
        data: Data,
        *,
        group_columns: Sequence[str],
        label_column: str,
        models: Sequence[requests.Model],
        name: str | None = None,
        seed: int | None = None,
        weight_column: str | None = None,
        weights_are: Literal["counts", "sampling"] | None = None,
        missing: Literal["error", "drop"] | None = None,
        unknown_values: Sequence[requests.Value | None] | None = None,
        missing_labels: Literal["error", "drop", "keep"] | None = None,
        positive_label: Sequence[requests.Value] | requests.Value | None = None,
        other_labels: Mapping[str, Literal["no", "leave_out"]] | None = None,
        favorable: Literal["yes", "no"] | None = None,
        reference_group: Mapping[str, requests.Value] | None = None,
        costs: requests.Costs | None = None,
        same_selection_rate: bool | None = None,
        confidence: float | None = None,
        where: requests.Where | None = None,
    ) -> results.ModelComparisonResult:
        """Look for a less discriminatory alternative."""
        return self._run(results.ModelComparisonResult, locals())

    def proxy_audit(
        self,
        data: Data,
        *,
        group_probabilities: Mapping[str, str],
        name: str | None = None,
        seed: int | None = None,
        weight_column: str | None = None,
        weights_are: Literal["counts", "sampling"] | None = None,
        missing: Literal["error", "drop"] | None = None,
        prediction_column: str | None = None,
        score_column: str | None = None,
        score_direction: Literal["higher", "lower"] | None = None,
        threshold: float | None = None,
        positive_prediction: Sequence[requests.Value] | requests.Value | None = None,
        other_predictions: Mapping[str, Literal["no", "leave_out"]] | None = None,
        favorable: Literal["yes", "no"] | None = None,
        label_column: str | None = None,
        missing_labels: Literal["error", "drop", "keep"] | None = None,
        positive_label: Sequence[requests.Value] | requests.Value | None = None,
        other_labels: Mapping[str, Literal["no", "leave_out"]] | None = None,
        rule_id: str | None = None,
        id_column: str | None = None,
        control_columns: Sequence[str] | None = None,
        categorical_columns: Sequence[str] | None = None,
        confidence: float | None = None,
        period: requests.PeriodSpec | None = None,
        limits: requests.Limits | None = None,
        reference_group: requests.Value | None = None,
        where: requests.Where | None = None,
    ) -> results.ProxyAuditResult:
        """Audit groups that are known only as probabilities."""
        return self._run(results.ProxyAuditResult, locals())

    def search_subgroups(
        self,
        data: Data,
        *,
        feature_columns: Sequence[str],
        name: str | None = None,
        seed: int | None = None,
        weight_column: str | None = None,
        weights_are: Literal["counts", "sampling"] | None = None,
        missing: Literal["error", "drop"] | None = None,
        prediction_column: str | None = None,
        score_column: str | None = None,
        score_direction: Literal["higher", "lower"] | None = None,
        threshold: float | None = None,
        positive_prediction: Sequence[requests.Value] | requests.Value | None = None,
        other_predictions: Mapping[str, Literal["no", "leave_out"]] | None = None,
        favorable: Literal["yes", "no"] | None = None,
        label_column: str | None = None,
        missing_labels: Literal["error", "drop", "keep"] | None = None,
        positive_label: Sequence[requests.Value] | requests.Value | None = None,
        other_labels: Mapping[str, Literal["no", "leave_out"]] | None = None,
        rule_id: str | None = None,
        id_column: str | None = None,
        categorical_columns: Sequence[str] | None = None,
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
        | None = None,
        direction: Literal["lower", "higher"] | None = None,
        max_conditions: int | None = None,
        min_size: int | None = None,
        confidence: float | None = None,
        where: requests.Where | None = None,
    ) -> results.SubgroupSearchResult:
        """Find who is treated worst."""
        return self._run(results.SubgroupSearchResult, locals())

    def value_audit(
        self,
        data: Data,
        *,
        value_column: str,
        name: str | None = None,
        seed: int | None = None,
        weight_column: str | None = None,
        weights_are: Literal["counts", "sampling"] | None = None,
        missing: Literal["error", "drop"] | None = None,
        group_columns: Sequence[str] | None = None,
        unknown_values: Sequence[requests.Value | None] | None = None,
        label_column: str | None = None,
        missing_labels: Literal["error", "drop", "keep"] | None = None,
        control_columns: Sequence[str] | None = None,
        categorical_columns: Sequence[str] | None = None,
        confidence: float | None = None,
        group_probabilities: Mapping[str, str] | None = None,
        favorable: Literal["high", "low"] | None = None,
        scale: Literal["linear", "log"] | None = None,
        reference_group: Mapping[str, requests.Value] | requests.Value | None = None,
        limits: requests.ValueLimits | None = None,
        remedy: requests.RemedySpec | None = None,
        id_column: str | None = None,
        carry_columns: Sequence[str] | None = None,
        where: requests.Where | None = None,
    ) -> results.ValueAuditResult:
        """Audit an amount by group."""
        return self._run(results.ValueAuditResult, locals())

    def assign(
        self,
        data: Data,
        *,
        programs: Data,
        name: str | None = None,
        seed: int | None = None,
        id_column: str | None = None,
        program_column: str | None = None,
        rank_column: str | None = None,
        choice_columns: Sequence[str] | None = None,
        score_column: str | None = None,
        ratings: Data | None = None,
        outcome_model_id: str | None = None,
        outcome: str | None = None,
        reserves: Sequence[requests.Reserve] | None = None,
        group_columns: Sequence[str] | None = None,
        carry_columns: Sequence[str] | None = None,
        confidence: float | None = None,
        where: requests.Where | None = None,
    ) -> results.AssignmentResult:
        """Assign applicants to the programs that they rank."""
        return self._run(results.AssignmentResult, locals())

    def compare(
        self,
        data: Data | None = None,
        *,
        utility: requests.Utility | SetFunction,
        policies: Sequence[requests.Contender],
        name: str | None = None,
        seed: int | None = None,
        candidates: Sequence[requests.Value] | None = None,
        id_column: str | None = None,
        group_columns: Sequence[str] | None = None,
        carry_columns: Sequence[str] | None = None,
        true_outcome_columns: Sequence[str] | None = None,
        constraints: requests.Constraints | None = None,
        parity_levels: Sequence[float | None] | None = None,
        time_limit: float | None = None,
        where: requests.Where | None = None,
    ) -> results.ComparisonResult:
        """Compare policies on utility, merit and parity."""
        return self._run(results.ComparisonResult, locals())

    def draw(
        self,
        data: Data | None = None,
        *,
        policy: requests.Policy,
        name: str | None = None,
        seed: int | None = None,
        candidates: Sequence[requests.Value] | None = None,
        id_column: str | None = None,
        group_columns: Sequence[str] | None = None,
        carry_columns: Sequence[str] | None = None,
        seed_text: str | None = None,
        commitment: str | None = None,
        method: Literal["balanced", "independent"] | None = None,
        utility: requests.Utility | SetFunction | None = None,
        constraints: requests.Constraints | None = None,
        drop_constraints: Sequence[str] | None = None,
        where: requests.Where | None = None,
    ) -> results.DrawResult:
        """Draw one set from a policy."""
        return self._run(results.DrawResult, locals())

    def evaluate(
        self,
        data: Data | None = None,
        *,
        utility: requests.Utility | SetFunction,
        name: str | None = None,
        seed: int | None = None,
        candidates: Sequence[requests.Value] | None = None,
        id_column: str | None = None,
        group_columns: Sequence[str] | None = None,
        carry_columns: Sequence[str] | None = None,
        policy: requests.Policy | None = None,
        shapley: bool | None = None,
        stability: bool | None = None,
        where: requests.Where | None = None,
    ) -> results.EvaluationResult:
        """Measure merit under a policy."""
        return self._run(results.EvaluationResult, locals())

    def explain(
        self,
        data: Data | None = None,
        *,
        policy: requests.Policy,
        candidate: requests.Value,
        name: str | None = None,
        seed: int | None = None,
        candidates: Sequence[requests.Value] | None = None,
        id_column: str | None = None,
        group_columns: Sequence[str] | None = None,
        carry_columns: Sequence[str] | None = None,
        utility: requests.Utility | SetFunction | None = None,
        shapley: bool | None = None,
        stability: bool | None = None,
        constraints: requests.Constraints | None = None,
        where: requests.Where | None = None,
    ) -> results.ExplanationResult:
        """Explain one candidate's merit."""
        return self._run(results.ExplanationResult, locals())

    def letters(
        self,
        data: Data | None = None,
        *,
        policy: requests.Policy,
        name: str | None = None,
        seed: int | None = None,
        candidates: Sequence[requests.Value] | None = None,
        id_column: str | None = None,
        group_columns: Sequence[str] | None = None,
        carry_columns: Sequence[str] | None = None,
        utility: requests.Utility | SetFunction | None = None,
        constraints: requests.Constraints | None = None,
        where: requests.Where | None = None,
    ) -> results.LettersResult:
        """Write a letter to every candidate."""
        return self._run(results.LettersResult, locals())

    def lottery(
        self,
        data: Data | None = None,
        *,
        constraints: requests.Constraints,
        name: str | None = None,
        seed: int | None = None,
        candidates: Sequence[requests.Value] | None = None,
        id_column: str | None = None,
        group_columns: Sequence[str] | None = None,
        carry_columns: Sequence[str] | None = None,
        merit: requests.Merit | None = None,
        time_limit: float | None = None,
        where: requests.Where | None = None,
    ) -> results.LotteryResult:
        """Find a lottery in which every draw is valid."""
        return self._run(results.LotteryResult, locals())

    def optimize(
        self,
        data: Data | None = None,
        *,
        utility: requests.Utility | SetFunction,
        name: str | None = None,
        seed: int | None = None,
        candidates: Sequence[requests.Value] | None = None,
        id_column: str | None = None,
        group_columns: Sequence[str] | None = None,
        carry_columns: Sequence[str] | None = None,
        family: Literal["set", "linear", "softmax", "threshold"] | None = None,
        feature_columns: Sequence[str] | None = None,
        constraints: requests.Constraints | None = None,
        time_limit: float | None = None,
        stability: bool | None = None,
        where: requests.Where | None = None,
    ) -> results.OptimizationResult:
        """Find the best policy."""
        return self._run(results.OptimizationResult, locals())

    def fit_outcome_model(
        self,
        data: Data,
        *,
        feature_columns: Sequence[str],
        outcome_columns: Sequence[str],
        name: str | None = None,
        seed: int | None = None,
        positive_label: Sequence[requests.Value] | requests.Value | None = None,
        other_labels: Mapping[str, Literal["no", "leave_out"]] | None = None,
        categorical_columns: Sequence[str] | None = None,
        group_columns: Sequence[str] | None = None,
        where: requests.Where | None = None,
    ) -> results.OutcomeModelResult:
        """Learn outcomes from a past cohort."""
        return self._run(results.OutcomeModelResult, locals())

    def rate(
        self,
        data: Data,
        *,
        id_column: str | None,
        name: str | None = None,
        seed: int | None = None,
        reviewer_column: str | None = None,
        score_column: str | None = None,
        score_columns: Sequence[str] | None = None,
        places: int | None = None,
        carry_columns: Sequence[str] | None = None,
        where: requests.Where | None = None,
    ) -> results.RatingsResult:
        """Estimate merit from reviewers' scores."""
        return self._run(results.RatingsResult, locals())

    def form_teams(
        self,
        data: Data | None = None,
        *,
        teams: int,
        utility: requests.Utility | SetFunction,
        name: str | None = None,
        seed: int | None = None,
        candidates: Sequence[requests.Value] | None = None,
        id_column: str | None = None,
        group_columns: Sequence[str] | None = None,
        carry_columns: Sequence[str] | None = None,
        objective: Literal["total", "weakest"] | None = None,
        constraints: requests.TeamConstraints | None = None,
        together: Sequence[Sequence[requests.Value]] | None = None,
        apart: Sequence[Sequence[requests.Value]] | None = None,
        never_alone: Sequence[str] | None = None,
        time_limit: float | None = None,
        where: requests.Where | None = None,
    ) -> results.TeamsResult:
        """Split everyone into teams."""
        return self._run(results.TeamsResult, locals())

    def waiting_list(
        self,
        data: Data | None = None,
        *,
        policy: requests.Policy,
        name: str | None = None,
        seed: int | None = None,
        candidates: Sequence[requests.Value] | None = None,
        id_column: str | None = None,
        group_columns: Sequence[str] | None = None,
        carry_columns: Sequence[str] | None = None,
        utility: requests.Utility | SetFunction | None = None,
        constraints: requests.Constraints | None = None,
        drop_constraints: Sequence[str] | None = None,
        declined: Sequence[requests.Value] | None = None,
        start_over: bool | None = None,
        seed_text: str | None = None,
        length: int | None = None,
        time_limit: float | None = None,
        where: requests.Where | None = None,
    ) -> results.WaitingListResult:
        """Refill declined places, and list who is next."""
        return self._run(results.WaitingListResult, locals())


KINDS: dict[str, type[Result]] = {
    "audit": results.AuditResult,
    "fit": results.FitResult,
    "frontier": results.FrontierResult,
    "impact_ratios": results.ImpactRatioResult,
    "model_comparison": results.ModelComparisonResult,
    "proxy_audit": results.ProxyAuditResult,
    "subgroup_search": results.SubgroupSearchResult,
    "value_audit": results.ValueAuditResult,
    "assignment": results.AssignmentResult,
    "comparison": results.ComparisonResult,
    "draw": results.DrawResult,
    "evaluation": results.EvaluationResult,
    "explanation": results.ExplanationResult,
    "letters": results.LettersResult,
    "lottery": results.LotteryResult,
    "optimization": results.OptimizationResult,
    "outcome_model": results.OutcomeModelResult,
    "ratings": results.RatingsResult,
    "teams": results.TeamsResult,
    "waiting_list": results.WaitingListResult,
}
RESULTS = {result._route: result for result in KINDS.values()}
