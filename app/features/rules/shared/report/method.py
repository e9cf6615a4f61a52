"""The method and the table of proxies, which the reports of fits and frontiers share."""

from app.core.stats.criteria import CRITERIA
from app.core.warnings import Code
from app.features.rates.report import rates
from app.features.rates.report.terms import of_outcomes
from app.features.rules.shared.schemas.assessment import ProxyStrength
from app.features.rules.shared.schemas.fits import TrainingRequest, TrainingResult
from app.inputs.law import GROUP_USE
from app.reports import words
from app.reports.parts import Table, tabulate

_GUARANTEE = (
    "The guarantee comes from confidence bands around each group's rates, which hold at every "
    "threshold at once. The limits are met by all rates within the bands. It does not cover the "
    "mistakes, the share selected, or a population that has changed."
)


def method(request: TrainingRequest, result: TrainingResult) -> list[str]:
    names = [rate.name for rate in CRITERIA[result.criterion].rates]
    terms = of_outcomes(request)
    asks = "No fairness criterion was asked for."
    if names:
        asks = (
            f"{rates.heading(result.criterion)} asks that no two groups differ in the "
            f"{rates.compares(result.criterion)} by more than the tolerance. "
            f"{rates.define(names, terms)}"
        )
    inputs = "their group and on their score or prediction"
    searched = "With a score, the rules searched are all mixtures of thresholds."
    if not request.uses_group:
        inputs = f"their score or prediction{' and features' if request.feature_columns else ''}"
        searched = "The rules searched are mixtures of thresholds that all groups share."
    gives, drawn = "a chance of selection", "Rates are expectations over the rule's draws, and the"
    if not request.randomize:
        gives, drawn = "a decision", "The"
        whose = "for each group" if request.uses_group else "that all groups share"
        searched = f"The rules searched have one cut-off {whose}, and leave nothing to chance."
    return [
        asks,
        f"A rule gives each person {gives} that depends on {inputs}. It is fitted "
        "for the least cost of mistakes, where selecting someone "
        f"whose {terms.outcome_no} costs {words.exact(request.costs.false_positive)} and passing "
        f"over someone whose {terms.outcome_yes} costs {words.exact(request.costs.false_negative)}"
        f". {searched} {drawn} recorded outcomes are taken as true.",
        *([_GUARANTEE] if request.guarantee and (names or request.min_impact_ratio) else []),
        *_use_of_groups(request, result),
    ]


def _use_of_groups(request: TrainingRequest, result: TrainingResult) -> list[str]:
    if any(notice.code == Code.USES_PROTECTED_GROUP for notice in result.warnings):
        return []
    if request.uses_group:
        return [f"A rule uses a person's group to decide about them. {GROUP_USE}"]
    return ["The groups were used to fit the rule. That too can need legal advice."]


def proxy_table(strength: ProxyStrength | None) -> list[Table]:
    if strength is None:
        return []
    table = tabulate(
        "How far each feature stands in for the group",
        strength.features,
        {"Feature": lambda each: words.name(each.column), "AUC": lambda each: f"{each.auc:.2f}"},
        f"The chance that the feature alone tells a person of {words.group_phrase(strength.group)} "
        "from one of another group, on rows that were set aside. A guess gives 0.50.",
    )
    return [table]
