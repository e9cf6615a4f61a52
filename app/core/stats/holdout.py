"""Setting rows aside for validation. Each stratum keeps some of its weight for the fit."""

import numpy as np

from app.core.types import Bools, Floats, Ints


def hold_out_rows(strata: Ints, fraction: float, *, rng: np.random.Generator) -> Bools:
    """Which rows to set aside: of each stratum, that fraction to within one row."""
    sizes = np.bincount(strata)
    ends = np.cumsum(sizes)
    quotas = np.minimum(np.diff(np.rint(ends * fraction), prepend=0), np.maximum(sizes - 1, 0))
    shuffled = rng.permutation(len(strata))
    narrow = strata.astype(np.min_scalar_type(len(sizes)))
    by_stratum = shuffled[np.argsort(narrow[shuffled], kind="stable")]
    runs = np.column_stack((quotas, sizes - quotas)).astype(np.intp).ravel()
    held = np.empty(len(strata), dtype=np.bool_)
    held[by_stratum] = np.repeat(np.tile([True, False], len(sizes)), runs)
    return held


def hold_out_people(
    strata: Ints, frequencies: Floats, fraction: float, *, rng: np.random.Generator
) -> Floats:
    """How many of each row's people to set aside, each with that chance. Frequencies are whole."""
    held = rng.binomial(frequencies.astype(np.int64), fraction).astype(np.float64)
    emptied = np.bincount(strata, frequencies - held) == 0
    held[emptied[strata]] = 0
    return held


def halve(weights: Floats, *, rng: np.random.Generator) -> Floats:
    """The weight that a fair coin sets aside: tossed for each person, or each row if fractional."""
    if np.array_equal(weights, np.rint(weights)):
        return rng.binomial(weights.astype(np.int64), 0.5).astype(np.float64)
    return weights * rng.integers(0, 2, len(weights))
