"""The number of independent events that happen, with any one or two of them left out.

Its characteristic function is φ(θ) = Π_i f_i(θ), for f_i = 1 − p_i + p_i e^{iθ}. Leaving someone
out divides by their factor, and a discrete Fourier transform gives the probabilities. The count
lies within a window of about 18 standard deviations, and φ vanishes beyond a few dozen of that
window's frequencies, each to below 1e-17. So the work is linear in the number of events.
"""

import math

import numpy as np
from numpy.typing import NDArray

from app.core.selection.utilities.base import in_blocks
from app.core.types import Floats

Complexes = NDArray[np.complex128]

# exp(−40) is lost in rounding beside 1.
_LOST = 40.0


class PoissonBinomial:
    """X, the number of events that happen, where event i has the chance p_i."""

    def __init__(self, p: Floats) -> None:
        chances, repeats = np.unique(p[(p > 0) & (p < 1)], return_counts=True)
        self._sure, self._certain = int((p == 1).sum()), not len(chances)
        mean, variance = repeats @ chances, repeats @ (chances * (1 - chances))
        spread = _LOST / 3 + math.sqrt(_LOST**2 / 9 + 2 * _LOST * variance)  # Bernstein's bound
        first = max(math.floor(mean - spread), 0) - 2
        # An odd width keeps θ away from π, where the factor of a chance of 1/2 is 0.
        width = (min(math.ceil(mean + spread), int(repeats.sum())) - first + 1) | 1
        self._counts = np.arange(first, first + width)
        angles = 2 * np.pi / width * np.arange(width // 2 + 1)
        self._angles = angles = angles[2 * (variance - 0.5) * np.sin(angles / 2) ** 2 < _LOST]
        logs = np.zeros(len(angles), dtype=np.complex128)
        for part in in_blocks(len(chances)) if len(chances) else []:
            q = chances[part, None]
            size = np.log1p(-4 * q * (1 - q) * np.sin(angles / 2) ** 2) / 2
            # Each phase is taken about its mean, so that a million of them lose no digits.
            phase = np.arctan2(q * np.sin(angles), 1 - q + q * np.cos(angles)) - q * angles
            logs += repeats[part] @ (size + 1j * phase)
        # Every frequency but 0 also stands for its conjugate.
        spectrum = np.exp(logs) * np.where(angles > 0, 2, 1) / width
        self._terms = spectrum * np.exp(1j * np.outer(mean - self._counts, angles))

    def expected_up_to(self, most: int) -> float:
        """E min(X, most)."""
        if self._certain:
            return float(min(self._sure, most))
        capped = np.minimum(self._counts, most - self._sure)
        centre = int(capped[len(capped) // 2])
        return float(self._sure + centre + (capped - centre) @ self._terms.real.sum(axis=1))

    def between(self, low: int, high: int) -> float:
        """P(low ≤ X ≤ high)."""
        if self._certain:
            return float(low <= self._sure <= high)
        return max(float(self._sum(low, high).real.sum()), 0.0)

    def below_without(self, count: int, own: Floats) -> Floats:
        """P(X < count) without one event, for each of the events whose chances are `own`."""
        if self._certain:
            return (self._sure - own < count).astype(np.float64)
        if count - self._sure > self._counts[-1]:
            return np.ones(len(own))
        terms = self._sum(-2, count - 1)
        chances, places = np.unique(own, return_inverse=True)
        found = [(self._removal(chances[part]) @ terms).real for part in in_blocks(len(chances))]
        return np.asarray(np.concatenate(found).clip(0, 1)[places])

    def equal_without(self, count: int, first: Floats, second: Floats) -> Floats:
        """P(X = count) without two events, for every pair from these two lists of chances."""
        if self._certain:
            return np.asarray(self._sure - first[:, None] - second == count, dtype=np.float64)
        left, right = self._removal(first) * self._sum(count, count), self._removal(second)
        return np.asarray(np.c_[left.real, -left.imag] @ np.c_[right.real, right.imag].T)

    def _sum(self, low: int, high: int) -> Complexes:
        counts = self._counts + self._sure
        return np.asarray(self._terms[(counts >= low) & (counts <= high)].sum(axis=0))

    def _removal(self, p: Floats) -> Complexes:
        return np.asarray(1 / (1 + p[:, None] * np.expm1(1j * self._angles)))
