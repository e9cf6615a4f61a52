"""Concave functions of p that are at least the utility of every set.

By Jensen's inequality such a function is then at least the expected utility of every policy whose
selection probabilities are p, however its draws depend on each other.
"""

from dataclasses import dataclass

import numpy as np

from app.core.selection.utilities import Additive, Coverage, LogLinear, Pairwise, Utility
from app.core.types import Floats

# exp(−40) is lost in rounding beside 1, so this stands in for −log(1 − skill) at a skill of 1.
_CERTAIN = 40.0


@dataclass(frozen=True)
class Majorant:
    """constant + linear · p + Σ_j weights_j φ_j(z_j), for z = totals @ p with `totals` (k, N) ≥ 0.

    φ_j(z) is log(offsets_j + z), or 1 − exp(−z) where there are no offsets.
    """

    constant: float
    linear: Floats
    totals: Floats
    weights: Floats
    offsets: Floats | None = None

    def curves(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """Each term's height, slope and bend (minus its second derivative) at z."""
        if self.offsets is None:
            slopes = self.weights * np.exp(-z)
            return -self.weights * np.expm1(-z), slopes, slopes
        slopes = self.weights / (self.offsets + z)
        return self.weights * np.log1p(z / self.offsets), slopes, slopes / (self.offsets + z)

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        heights, slopes, _ = self.curves(self.totals @ p)
        value = self.constant + self.linear @ p + heights.sum()
        return float(value), self.linear + slopes @ self.totals


def majorant(utility: Utility, near: Floats | None = None) -> Majorant | None:
    """None for a table. A pairwise utility has many, and gets one that is exact at `near`."""
    match utility:
        case Additive():
            return affine(0.0, utility.net)
        case Pairwise():
            return _of_pairs(utility, np.zeros(utility.size) if near is None else near)
        case LogLinear():
            return _of_logs(utility)
        case Coverage():
            skills = utility.skills.T[utility.weights > 0]
            hazards = -np.log1p(-skills, out=np.full(skills.shape, -_CERTAIN), where=skills < 1)
            costs = np.full(utility.size, -utility.cost, dtype=np.float64)
            return Majorant(0.0, costs, hazards, utility.weights[utility.weights > 0])
    return None


def affine(constant: float, linear: Floats) -> Majorant:
    return Majorant(constant, linear, np.empty((0, len(linear))), np.empty(0))


def _of_logs(utility: LogLinear) -> Majorant:
    """Each column is divided by its largest outcome, so that the unit of the data is immaterial."""
    used = utility.weights > 0
    outcomes, weights = utility.outcomes.T[used], utility.weights[used]
    units = np.maximum(outcomes.max(axis=1), 1e-100 * utility.offset)
    units[units == 0] = 1.0
    # A larger offset is still a majorant, and this one keeps log 0 away.
    offsets = np.maximum(utility.offset / units, 1e-14)
    costs = np.full(utility.size, -utility.cost, dtype=np.float64)
    constant = float(weights @ np.log(np.maximum(utility.offset, 1e-14 * units)))
    return Majorant(constant, costs, outcomes / units[:, None], weights, offsets)


def _of_pairs(utility: Pairwise, near: Floats) -> Majorant:
    """McCormick: max(0, a + b − 1) ≤ a b ≤ s a + (1 − s) b for any s in [0, 1]."""
    first, second = utility.pairs.T
    values = utility.pair_values
    share = (1 + np.sign(near[second] - near[first])) / 2
    clash = np.minimum(values, 0) * (near[first] + near[second] > 1)
    bonus = np.maximum(values, 0)
    linear = utility.net.copy()
    np.add.at(linear, first, bonus * share + clash)
    np.add.at(linear, second, bonus * (1 - share) + clash)
    return affine(-float(clash.sum()), linear)
