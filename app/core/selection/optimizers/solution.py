"""What a search returns."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from app.core.types import Floats


class Objective(Protocol):
    """What an ascent needs of a utility, or of a function that stands in for one."""

    scale: float

    def gradient(self, p: Floats) -> tuple[float, Floats]: ...


@dataclass(frozen=True)
class Solution:
    """A policy that selects independently with probabilities `p`; for a set, zeros and ones.

    No policy of the kind searched (sets, or lotteries of any family) that meets the constraints is
    worth more than `bound`. `trace` is the value at the start and after each step of the run that
    led here. `parameters` are θ for softmax, and the coefficients and then the intercept for
    threshold.
    """

    p: Floats
    value: float
    converged: bool
    trace: list[float]
    bound: float = np.inf
    parameters: Floats = field(default_factory=lambda: np.empty(0))


def negligible(utility: Objective, value: float, share: float = 1e-9) -> float:
    """A difference too small to pursue: a `share` of what one candidate adds, or rounding error."""
    return share * utility.scale + (1e-13 * abs(value) if np.isfinite(value) else 0.0)
