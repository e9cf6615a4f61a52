"""What each candidate is worth under a policy."""

from dataclasses import dataclass

import numpy as np

from app.core.errors import VerificationFailed
from app.core.selection.policies import Egalitarian, Policy
from app.core.selection.utilities import Utility
from app.core.types import Floats, Progress, no_progress

# The share of the values' combined size by which Shapley values may miss their known sum.
SHAPLEY_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Merit:
    """`emc` is U(π + i) − U(π) and `contribution` is U(π + i) − U(π − i), both of shape (N,).

    Under the egalitarian policy both are the Shapley values, and there is no expected utility.
    """

    expected_utility: float | None
    emc: Floats
    contribution: Floats


def measure(utility: Utility, policy: Policy, progress: Progress = no_progress) -> Merit:
    """Exact merit: within each independent component, contribution is D and EMC is (1 − p) D."""
    if isinstance(policy, Egalitarian):
        values = shapley_values(utility, progress)
        return Merit(None, values, values)
    expected = 0.0
    emc, contribution = np.zeros(utility.size), np.zeros(utility.size)
    for done, (chance, p) in enumerate(zip(policy.chances, policy.components(), strict=True)):
        value, slopes = utility.gradient(p)
        expected += chance * value
        emc += chance * (1 - p) * slopes
        contribution += chance * slopes
        progress((done + 1) / len(policy.chances))
    return Merit(float(expected), emc, contribution)


def shapley_values(utility: Utility, progress: Progress = no_progress) -> Floats:
    """The Shapley values, checked to sum to U(everyone) − U(nobody)."""
    values = utility.shapley(progress)
    everyone = np.ones(utility.size, dtype=np.bool_)
    full, empty = utility.value(everyone), utility.value(~everyone)
    rounding = 8 * np.spacing(abs(full) + abs(empty))
    allowed = SHAPLEY_TOLERANCE * (np.abs(values).sum() + utility.scale) + rounding
    if not abs(values.sum() - (full - empty)) <= allowed:
        raise VerificationFailed(
            f"The Shapley values sum to {values.sum():.12g}, but selecting everyone adds "
            f"{full - empty:.12g}. They are withheld."
        )
    return values
