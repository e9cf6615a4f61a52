"""Concave functions of p that are at least the utility of every set.

By Jensen's inequality such a function is then at least the expected utility of every policy whose
selection probabilities are p, however its draws depend on each other.
"""

from dataclasses import dataclass

import numpy as np

from app.core.types import Floats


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
        """Each term's value, its derivative, and minus its second derivative at z."""
        if self.offsets is None:
            slopes = self.weights * np.exp(-z)
            return -self.weights * np.expm1(-z), slopes, slopes
        slopes = self.weights / (self.offsets + z)
        return self.weights * np.log1p(z / self.offsets), slopes, slopes / (self.offsets + z)

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        heights, slopes, _ = self.curves(self.totals @ p)
        value = self.constant + self.linear @ p + heights.sum()
        return float(value), self.linear + slopes @ self.totals


def affine(constant: float, linear: Floats) -> Majorant:
    """The majorant constant + linear · p, which has no curved terms."""
    return Majorant(constant, linear, np.empty((0, len(linear))), np.empty(0))
