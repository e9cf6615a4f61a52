"""What the reports of fits and frontiers share: the loss, in units that a reader knows."""

from typing import NamedTuple

from app.core.stats.criteria import CRITERIA
from app.features.rates.report import rates
from app.features.rules.shared.schemas.fits import TrainingRequest, TrainingResult
from app.features.rules.shared.schemas.rules import Costs
from app.inputs.law import GROUP_USE
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts.plots import Scale
from app.reports.parts import Cell

_GUARANTEE = (
    "The guarantee comes from confidence bands around each group's rates, which hold at every "
    "threshold at once. The limits are met by all rates within the bands. It does not cover the "
    "loss, the share selected, or a population that has changed."
)


class Loss(NamedTuple):
    """Where each mistake costs 1, the loss is the share of wrong decisions, and is shown so."""

    costs: Costs

    @property
    def is_share(self) -> bool:
        return self.costs.false_positive == self.costs.false_negative == 1

    @property
    def noun(self) -> str:
        return "share of wrong decisions" if self.is_share else "cost of mistakes per person"

    @property
    def heading(self) -> str:
        return "Wrong decisions" if self.is_share else "Cost per person"

    @property
    def scale(self) -> Scale:
        return Scale(self.heading, "percent" if self.is_share else "number")

    def __call__(self, loss: float | None) -> str:
        return words.percent(loss) if self.is_share else words.number(loss)

    def price(self, extra_loss: float, extra_mistakes: float | None) -> str:
        """What fairness costs, against the best rule with no criterion.

        A result that was stored without `extra_mistakes` gives them only where the costs are equal.
        """
        if self.costs.false_positive == self.costs.false_negative:
            mistakes = _per_thousand(max(extra_loss, 0) / self.costs.false_positive)
            return (
                f"costs {mistakes} extra mistakes per 1,000 people, against the most accurate rule"
            )
        added = f"adds {words.number(1000 * max(extra_loss, 0), 3)} to the cost of mistakes"
        if extra_mistakes is None:
            return f"{added} per 1,000 people, against the least costly rule"
        change = f"costs {_per_thousand(extra_mistakes)} extra mistakes"
        if extra_mistakes < -words.ROUNDING:
            change = f"makes {_per_thousand(-extra_mistakes)} fewer but costlier mistakes"
        return f"{change} per 1,000 people and {added}, against the least costly rule"

    def cell(self, loss: Estimate | None) -> Cell:
        if loss is None:
            return Cell(words.ABSENT)
        return Cell(self(loss.value), f"{self(loss.low)} to {self(loss.high)}")


def _per_thousand(share: float) -> str:
    if share <= words.ROUNDING:
        return "0"
    return "under 0.1" if share < 1e-4 else words.count(round(1000 * share, 1))


def thresholded(request: TrainingRequest) -> list[str]:
    if request.threshold is None:
        return []
    return [
        f"The fit saw only whether each score reaches {words.exact(request.threshold)}. A fit to "
        "the score itself, without a threshold, may do better."
    ]


def method(request: TrainingRequest, result: TrainingResult) -> list[str]:
    names = [rate.name for rate in CRITERIA[result.criterion].rates]
    asks = "No fairness criterion was asked for."
    if names:
        asks = (
            f"{rates.heading(result.criterion)} asks that no two groups differ in the "
            f"{rates.compares(result.criterion)} by more than the tolerance. The largest such "
            f"difference is the gap. {rates.define(names)}"
        )
    inputs = "their group and on their score or prediction"
    searched = "With a score, the rules searched are all mixtures of thresholds."
    if not request.uses_group:
        inputs = f"their score or prediction{' and features' if request.feature_columns else ''}"
        searched = "The rules searched are mixtures of thresholds that all groups share."
    return [
        f"{asks} {rates.SELECTED}",
        f"A rule gives each person a chance of selection that depends on {inputs}. It is fitted "
        "for the least cost of mistakes, where selecting someone "
        f"whose outcome was no costs {words.exact(request.costs.false_positive)} and passing over "
        f"someone whose outcome was yes costs {words.exact(request.costs.false_negative)}. "
        f"{searched} Rates are expectations over the rule's draws, and the recorded outcomes are "
        "taken as true.",
        *([_GUARANTEE] if request.guarantee and (names or request.min_impact_ratio) else []),
        f"A rule uses a person's group to decide about them. {GROUP_USE}"
        if request.uses_group
        else "The groups were used to fit the rule. That too can need legal advice.",
    ]
