"""People with their controls, in a form that does not depend on how the rows were written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.core.types import Floats, Ints

_MOST_COUNTED = 5_000_000


class Control(NamedTuple):
    """Row i has the level `codes[i]`. `amounts` has each level's number, or is None for categories.

    Levels ascend, and each has a row.
    """

    codes: NDArray[np.signedinteger[Any]]
    amounts: Floats | None = None

    @classmethod
    def of(cls, numbers: Floats) -> "Control":
        amounts, codes = np.unique(numbers, return_inverse=True)
        return cls(codes.astype(np.int32), amounts)

    @property
    def size(self) -> int:
        return int(self.codes.max()) + 1


def stratify(columns: Iterable[Ints]) -> Ints:
    """Each row's rank among the combinations of codes that occur, by the first column first."""
    columns = iter(columns)
    strata = _ranks(next(columns))
    while strata.max() + 1 < len(strata) and (codes := next(columns, None)) is not None:
        strata = _ranks(strata * (int(codes.max()) + 1) + codes)
    return strata


def _ranks(keys: Ints) -> Ints:
    if keys.max() > min(_MOST_COUNTED, 20 * len(keys)):
        return np.unique(keys, return_inverse=True)[1]
    return np.asarray((np.cumsum(np.bincount(keys) > 0) - 1)[keys])


def one_row_of_each(codes: Ints) -> Ints:
    rows = np.empty(codes.max() + 1, dtype=np.intp)
    rows[codes] = np.arange(len(codes))
    return rows


@dataclass(frozen=True)
class Cases:
    """Case u stands for `counts[u]` people who agree in everything, each of weight `weights[u]`.

    `groups` has codes of shape (U,), or probabilities of shape (U, G). Row i of the data is in case
    `places[i]`. The order is shuffled, but follows from the values alone. So the same people give
    the same folds, in whatever order they come, and whether as rows or as counts.
    """

    controls: list[Control]
    groups: Ints | Floats
    outcome: Floats
    counts: Floats
    weights: Floats
    places: Ints

    @classmethod
    def of(
        cls,
        controls: list[Control],
        groups: Ints | Floats,
        outcome: Floats,
        weights: Floats | None = None,
        *,
        sampled: bool = False,
    ) -> "Cases":
        """`weights` are numbers of people, unless the rows were `sampled` with them."""

        def columns() -> Iterator[Ints]:
            yield from (control.codes for control in controls)
            numbers: list[Any] = [*groups.T, outcome] if groups.ndim == 2 else [groups, outcome]
            for each in numbers + [weights] * (sampled and weights is not None):
                is_code = 0 <= each.min() <= each.max() < len(each) and (each % 1 == 0).all()
                yield each.astype(np.intp) if is_code else Control.of(each).codes

        ranks = stratify(columns())
        places = np.random.default_rng(0).permutation(ranks.max() + 1)[ranks]
        rows = one_row_of_each(places)
        return cls(
            [
                Control(control.codes[rows].astype(np.int32), control.amounts)
                for control in controls
            ],
            groups[rows],
            outcome[rows],
            np.bincount(places, None if sampled else weights).astype(np.float64),
            weights[rows] if sampled and weights is not None else np.ones(len(rows)),
            places,
        )

    @cached_property
    def mass(self) -> Floats:
        """Each case's whole weight."""
        return self.counts * self.weights

    @property
    def codes(self) -> Ints:
        """Each case's group, where groups are known."""
        assert self.groups.ndim == 1
        return self.groups.astype(np.intp, copy=False)

    @cached_property
    def sizes(self) -> Floats:
        """Each group's whole weight."""
        if self.groups.ndim == 2:
            return np.asarray(self.mass @ self.groups)
        return np.bincount(self.codes, self.mass).astype(np.float64)

    @cached_property
    def unit(self) -> float:
        """About the outcome's standard deviation, and never 0."""
        span = float(np.ptp(self.outcome)) or 1.0
        return span * float((self.outcome / span).std()) or 1.0

    @cached_property
    def scaled(self) -> Floats:
        """The outcome less its median, in `unit`s."""
        return np.asarray((self.outcome - np.median(self.outcome)) / self.unit)
