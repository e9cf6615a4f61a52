"""Policies for choosing a set: independent chances, a list of sets, or Shapley's weights."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from app.core.types import Bools, Floats, Ints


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


def top_ranked(
    scores: Floats, size: int, lot: Callable[[Ints], Ints] | None = None
) -> tuple[Bools, Ints]:
    """The `size` highest scores, and all who share the score at the cut if some are left out.

    `lot` gives the order in which some candidates win a tie, as positions among them. Without
    it, the earlier wins.
    """
    if size == 0:
        return np.zeros(len(scores), dtype=np.bool_), np.empty(0, dtype=np.intp)
    cut = np.partition(scores, -size)[-size]
    chosen = scores > cut
    tied = np.flatnonzero(scores == cut)
    places = size - int(chosen.sum())
    chosen[(tied[lot(tied)] if lot else tied)[:places]] = True
    return chosen, tied if len(tied) > places else tied[:0]
