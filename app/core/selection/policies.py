"""Policies for choosing a set: independent chances, a list of sets, or Shapley's weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from app.core.types import Bools, Floats


@dataclass(frozen=True)
class Independent:
    """Selects candidate i with `probabilities[i]`, whoever else is. A set has only 0s and 1s."""

    probabilities: Floats

    @property
    def chances(self) -> Floats:
        return np.ones(1)

    def components(self) -> Iterator[Floats]:
        yield self.probabilities


@dataclass(frozen=True)
class Distribution:
    """Selects row k of `sets`, a (K, N) matrix of ones, with `chances[k]`. The chances sum to 1."""

    sets: sparse.csr_array
    chances: Floats

    @cached_property
    def probabilities(self) -> Floats:
        return np.asarray(self.sets.T @ self.chances, dtype=np.float64).clip(max=1.0)

    def components(self) -> Iterator[Floats]:
        """Each listed set, as the independent policy that selects exactly it."""
        for start, end in zip(self.sets.indptr[:-1], self.sets.indptr[1:], strict=True):
            p = np.zeros(self.sets.shape[1])
            p[self.sets.indices[start:end]] = 1.0
            yield p


@dataclass(frozen=True)
class Egalitarian:
    """Weighs a set a by 1 / (N C(N−1, |a|)), which makes EMC the Shapley value.

    The weights sum to more than 1, so nobody has a probability and nothing has an expectation.
    """

    @property
    def probabilities(self) -> None:
        return None


Mixture: TypeAlias = Independent | Distribution
"""A policy that follows one of its independent `components()`, picked by `chances`."""

Policy: TypeAlias = Mixture | Egalitarian


def top_ranked(scores: Floats, size: int) -> tuple[Bools, int]:
    """The `size` highest scores, with ties going to the earlier row.

    Also gives how many share the score at the cut if some of them are left out, and otherwise 0.
    """
    if size == 0:
        return np.zeros(len(scores), dtype=np.bool_), 0
    cut = np.partition(scores, -size)[-size]
    chosen = scores > cut
    tied = np.flatnonzero(scores == cut)
    places = size - int(chosen.sum())
    chosen[tied[:places]] = True
    return chosen, len(tied) if len(tied) > places else 0
