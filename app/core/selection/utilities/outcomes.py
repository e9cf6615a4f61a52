"""One outcome column of the log-linear utility: known values, or predictions with residuals.

The utility needs one thing of an outcome y ≥ 0: its saturation m_i(t) = 1 − E exp(−t y_i).
"""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from app.core.selection.utilities.base import NEGLIGIBLE
from app.core.types import Floats, Ints

Saturation: TypeAlias = Callable[[slice | Ints], Floats]
"""Given some candidates, a new array of m_i(t), of shape (nodes, candidates)."""


class Outcomes(Protocol):
    """The mean, lowest and highest outcome of each candidate, each of shape (N,)."""

    mean: Floats
    low: Floats
    high: Floats

    def saturation(self, nodes: Floats) -> Saturation:
        """m_i(t) at each t in `nodes`."""


class KnownOutcomes:
    """Outcomes without uncertainty."""

    def __init__(self, values: Floats) -> None:
        self.mean = self.low = self.high = np.ascontiguousarray(values)

    def saturation(self, nodes: Floats) -> Saturation:
        return lambda rows: _saturate(nodes, self.mean[rows])


class PredictedOutcomes:
    """y_i = max(0, prediction_i + e), with e drawn evenly from `residuals` for each candidate.

    With the residuals sorted, those that leave y_i positive are the ones from some index k on. So
    y_i is 0, or the first positive outcome plus e_r − e_k, and sums over r ≥ k serve every
    candidate: the work is candidates + residuals, not their product.
    """

    def __init__(self, predictions: Floats, residuals: Floats) -> None:
        ordered = np.sort(residuals)
        count = len(ordered)
        first = np.minimum(np.searchsorted(ordered, -predictions, side="right"), count - 1)
        self._gaps = np.diff(ordered, append=ordered[-1])
        self._beyond = np.arange(count - 1, -1, -1) / count
        self._starts, self._start_of = np.unique(first, return_inverse=True)
        self._step = np.maximum(predictions + ordered[first], 0)
        self._positive = (count - first) / count
        tail = np.cumsum((self._beyond * self._gaps)[::-1])[::-1]
        self.mean = self._positive * self._step + tail[first]
        lowest = predictions + ordered[0]
        self.low = np.where(lowest > NEGLIGIBLE, lowest, 0.0)
        self.high = np.maximum(predictions + ordered[-1], 0)

    def saturation(self, nodes: Floats) -> Saturation:
        tails = np.stack([self._tail(node)[self._starts] for node in nodes])

        def at(rows: slice | Ints) -> Floats:
            first = _saturate(nodes, self._step[rows])
            rest = tails[:, self._start_of[rows]]
            return np.asarray(first * self._positive[rows] + (1 - first) * rest)

        return at

    def _tail(self, node: float) -> Floats:
        """A_k = Σ_{r≥k} (1 − exp(−t (e_r − e_k))) / R for every k.

        A_k = c_k + d_k A_{k+1} with positive c and d ≤ 1, solved by doubling. A cumulative sum of
        exp(−t e_r) would overflow for large t, and cancel for small t.
        """
        tail = -np.expm1(-node * self._gaps) * self._beyond
        decay = np.exp(-node * self._gaps)
        stride = 1
        while stride < len(tail):
            tail[:-stride] += decay[:-stride] * tail[stride:]
            decay[:-stride] *= decay[stride:]
            stride *= 2
        return np.asarray(tail)


def _saturate(nodes: Floats, values: Floats) -> Floats:
    result = np.multiply.outer(-nodes, values)
    np.expm1(result, out=result)
    return np.negative(result, out=result)
