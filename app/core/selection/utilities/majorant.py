"""Concave functions of p that are at least the utility of every set.

By Jensen's inequality such a function is then at least the expected utility of every policy whose
selection probabilities are p, however its draws depend on each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.core.types import Floats


@dataclass(frozen=True)
class Majorant:
    """constant + linear · p + Σ_j weights_j φ_j(z_j), for z = totals @ p with `totals` (k, N) ≥ 0.

    φ_j(z) is min(z, caps_j) where the cap is finite, log(1 + z / offsets_j) where the offset is
    finite, and otherwise 1 − exp(−z). None stands for all ∞.
    """

    constant: float
    linear: Floats
    totals: Floats
    weights: Floats
    offsets: Floats | None = None
    caps: Floats | None = None

    @cached_property
    def shapes(self) -> Floats:
        """The offsets and the caps, of shape (2, k)."""
        unset = np.full(len(self.weights), np.inf)
        return np.array([unset if given is None else given for given in (self.offsets, self.caps)])

    def curves(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """Each term's value, its derivative from the left, and minus its second derivative at z."""
        (offsets, caps), (logs, capped) = self.shapes, np.isfinite(self.shapes)
        found = np.empty((3, len(z)))
        rest = ~(logs | capped)
        found[0, rest], found[1:, rest] = -np.expm1(-z[rest]), np.exp(-z[rest])
        slopes = 1 / (offsets + z)[logs]
        found[:, logs] = np.log1p(z[logs] / offsets[logs]), slopes, slopes**2
        found[:, capped] = np.minimum(z, caps)[capped], (z <= caps)[capped], 0 * z[capped]
        heights, slopes, curvatures = self.weights * found
        return heights, slopes, curvatures

    def gradient(self, p: Floats) -> tuple[float, Floats]:
        heights, slopes, _ = self.curves(self.totals @ p)
        value = self.constant + self.linear @ p + heights.sum()
        return float(value), self.linear + slopes @ self.totals


def affine(constant: float, linear: Floats) -> Majorant:
    """The majorant constant + linear · p, which has no curved terms."""
    return Majorant(constant, linear, np.empty((0, len(linear))), np.empty(0))


def weighted_sum(terms: Sequence[tuple[float, Majorant]]) -> Majorant:
    """Σ weight × majorant. Only one with no curved terms may have a negative weight."""
    return Majorant(
        sum(weight * term.constant for weight, term in terms),
        np.asarray(sum(weight * term.linear for weight, term in terms)),
        np.vstack([term.totals for _, term in terms]),
        np.concatenate([weight * term.weights for weight, term in terms]),
        *np.hstack([term.shapes for _, term in terms]),
    )
