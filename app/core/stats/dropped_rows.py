"""Whether leaving rows out changes a mean by more than chance."""

from statistics import NormalDist

import numpy as np

from app.core.types import Bools, Floats

_LEAST_SHIFT = 0.5
"""In standard errors of the mean. A smaller shift hardly moves an interval."""


def shifts_mean(values: Floats, weights: Floats, dropped: Bools, *, risk: float) -> bool:
    """Whether the mean of the rows that are kept is surely, and notably, not that of them all.

    If a share q of n people is dropped at random, the shift has a standard deviation of
    √(q / (1 − q)) standard errors. Shapes (N,). Some weight must be kept.
    """
    people, kept = weights.sum(), weights @ ~dropped
    deviations = values - np.average(values, weights=weights)
    if not np.ptp(values[weights > 0]):
        return False
    deviations /= np.abs(deviations).max()
    error = np.sqrt(weights @ deviations**2) / people
    chance = -NormalDist().inv_cdf(risk / 2) * np.sqrt((weights @ dropped) / kept)
    return bool(abs((weights * ~dropped) @ deviations) / kept > max(chance, _LEAST_SHIFT) * error)
