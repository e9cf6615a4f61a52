"""Exchanges between equally likely sets, which let more pairs meet at the same chances."""

import numpy as np

from app.core.selection.policies import Distribution

_SAMPLE = 500


def never_together(distribution: Distribution, rng: np.random.Generator) -> float | None:
    """The share of pairs that no set holds, among up to 500 of those who have a chance.

    None if no set holds two people.
    """
    if np.diff(distribution.sets.indptr).max() < 2:
        return None
    people = rng.permutation(np.flatnonzero(distribution.probabilities))[:_SAMPLE]
    sets, count = distribution.sets[:, people], len(people)
    return float(1 - ((sets.T @ sets).nnz - count) / (count * (count - 1)))
