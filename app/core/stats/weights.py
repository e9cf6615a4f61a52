"""Sampling weights as an effective sample, which intervals can treat as so many people."""

import numpy as np

from app.core.stats.rates import share
from app.core.types import Floats, Ints


def effective_sizes(groups: Ints, weights: Floats, *, group_count: int = 0) -> Floats:
    """Kish's (Σw)² / Σw² of each group. Shape (G,), and 0 for a group without rows."""
    total, squares = (
        np.bincount(groups, each, group_count).astype(np.float64) for each in (weights, weights**2)
    )
    return np.nan_to_num(share(total**2, squares))


def effective_weights(weights: Floats, groups: Ints | None = None) -> Floats:
    """Positive weights, scaled so that each group's sum to its effective size.

    No rate within a group changes. Without `groups`, everyone is scaled by one factor.
    """
    groups = np.zeros(len(weights), dtype=np.intp) if groups is None else groups
    totals = np.bincount(groups, weights).astype(np.float64)
    return np.asarray(weights * share(effective_sizes(groups, weights), totals)[groups])
