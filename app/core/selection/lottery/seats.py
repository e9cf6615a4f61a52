"""From a mixture of panels to a list of sets in which people of one kind have equal chances.

The panels divide the interval from 0 to 1 by their weights. Each of a kind's seats is a stretch of
that interval. The stretches are laid end to end and cut into equal pieces, one for each person
(McNaughton's wrap-around rule). Between two neighbouring cuts of all kinds, the set is constant.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from app.core.errors import InvalidInput
from app.core.selection.policies import Distribution
from app.core.types import Floats, Ints

MOST_ENTRIES = 10_000_000
# Cuts that are nearer than this differ only by rounding.
_SAME = 1e-13


def share_seats(
    codes: Ints, panels: Floats, weights: Floats, rng: np.random.Generator
) -> Distribution:
    """`codes` gives each candidate's kind. `panels` is (J, K), with positive weights of sum 1."""
    order = rng.permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    kinds = np.split(order, np.cumsum(np.bincount(codes))[:-1])
    edges = np.r_[0.0, np.cumsum(weights)]
    turns = [
        turn
        for people, counts in zip(kinds, panels.T.astype(np.intp), strict=True)
        for turn in _turns(people, counts, edges)
    ]
    cuts = np.unique(np.concatenate([edges, *(turn.cuts() for turn in turns)]))
    cuts = cuts[np.diff(cuts, prepend=-1) > _SAME]
    if (entries := len(cuts) * (weights @ panels.sum(axis=1))) > MOST_ENTRIES:
        raise InvalidInput(
            f"This lottery needs {len(cuts) - 1:,} sets with about {entries:,.0f} names in all, "
            f"and the limit is {MOST_ENTRIES:,}. Use a smaller pool or fewer places.",
            pointer="/constraints/size",
        )
    middles = (cuts[:-1] + cuts[1:]) / 2
    panel_at = np.searchsorted(edges, middles, side="right") - 1
    none = np.empty((2, 0), dtype=np.intp)
    places = np.hstack([none, *(turn.seated(middles, panel_at) for turn in turns)])
    sets = sparse.csr_array((np.ones(places.shape[1]), tuple(places)), (len(middles), len(codes)))
    return distinct(sets, np.diff(cuts))


class _Turns:
    """One kind's seats in the `chosen` panels, whose counts differ by at most one.

    The panels with the extra seat come first. Only the last stretch is then shorter than the
    others, so a piece that wraps around never holds two seats at once.
    """

    def __init__(self, people: Ints, counts: Ints, edges: Floats, chosen: Ints) -> None:
        self._people, self._counts, self._edges = people, counts, edges
        self._order = chosen[np.argsort(-counts[chosen], kind="stable")]
        widths = np.diff(edges)[self._order]
        self._starts = np.full(len(counts), np.nan)
        self._starts[self._order] = np.cumsum(widths) - widths
        self._length = widths.sum()
        self._piece = widths @ counts[self._order] / len(people)

    def cuts(self) -> Floats:
        along = self._piece * np.arange(1, len(self._people)) % self._length
        panel = self._order[np.searchsorted(self._starts[self._order], along, side="right") - 1]
        return np.asarray(self._edges[panel] + along - self._starts[panel]).clip(
            max=self._edges[-1]
        )

    def seated(self, points: Floats, panel_at: Ints) -> Ints:
        """Pairs of a point's position and someone who is seated there, of shape (2, pairs)."""
        along = points - self._edges[panel_at] + self._starts[panel_at]
        seats = np.where(np.isnan(along), 0, self._counts[panel_at])
        point = np.repeat(np.arange(len(points)), seats)
        seat = np.arange(len(point)) - np.repeat(np.cumsum(seats) - seats, seats)
        piece = ((along[point] + seat * self._length) / self._piece).astype(np.intp)
        return np.array([point, self._people[piece.clip(0, len(self._people) - 1)]])


def _turns(people: Ints, counts: Ints, edges: Floats) -> Iterator[_Turns]:
    bands = (counts - counts.min()) // 2
    for band in np.unique(bands):
        if counts[bands == band].any():
            yield _Turns(people, counts, edges, np.flatnonzero(bands == band))


def distinct(sets: sparse.csr_array, chances: Floats) -> Distribution:
    """Each set once, likeliest first, without those whose probability is only rounding."""
    first: dict[bytes, int] = {}
    members = np.split(sets.indices, sets.indptr[1:-1])
    totals = np.bincount([first.setdefault(m.tobytes(), k) for k, m in enumerate(members)], chances)
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals > _SAME)]
    return Distribution(sets[order], np.asarray(totals[order] / totals[order].sum()))
