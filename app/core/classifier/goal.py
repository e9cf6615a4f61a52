"""What a fit is asked for."""

from dataclasses import dataclass

from app.core.classifier.criteria import Criterion
from app.core.types import Floats


@dataclass(frozen=True)
class Goal:
    """The least mean cost among rules whose gap under `criterion` is at most `tolerance`."""

    criterion: Criterion
    tolerance: float = 0.0
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0
    min_selection_rate: float = 0.01

    @property
    def costs(self) -> tuple[float, float]:
        return self.false_positive_cost, self.false_negative_cost

    @property
    def break_even(self) -> float:
        """The chance of a positive label at which selecting someone costs as much as not."""
        return self.false_positive_cost / sum(self.costs)

    def regret(self, selected: Floats, tp: Floats) -> Floats:
        """The cost of a point less that of selecting nobody, in units of the two costs' sum."""
        return self.break_even * selected - tp
