"""The loss, in units that a reader knows."""

from typing import NamedTuple

from app.features.rules.shared.schemas.rules import Costs
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts import Scale
from app.reports.parts import Cell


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

    def brief_price(self, extra_loss: float) -> str:
        """As `price`, short enough for a headline."""
        if self.costs.false_positive == self.costs.false_negative:
            return self.price(extra_loss, None)
        added = words.number(1000 * max(extra_loss, 0), 3)
        return f"adds {added} to the least cost of mistakes per 1,000 people"

    def cell(self, loss: Estimate | None) -> Cell:
        if loss is None or loss.value is None:
            return Cell(words.ABSENT)
        return Cell(self(loss.value), f"{self(loss.low)} to {self(loss.high)}")


def _per_thousand(share: float) -> str:
    if share <= words.ROUNDING:
        return "0"
    return "under 0.1" if share < 1e-4 else words.count(round(1000 * share, 1))
