"""Exchanges between equally likely sets, which let more pairs meet at the same chances.

A few sets suffice to give everyone their chance, but most pairs of people are then in none of them.
So the sets are cut into many copies of equal probability. Two copies may exchange members
if both stay valid, and everyone is still in as many copies as before.
"""

import numpy as np
from scipy import sparse

from app.core.selection.constraints import Constraints
from app.core.selection.limits import split_by_columns
from app.core.selection.lottery.seats import distinct
from app.core.selection.policies import Distribution
from app.core.types import Bools, Ints

# A pair that random sets would hold this often is in none with a probability of e⁻⁷, or 0.1%.
_MEETINGS = 7
# A longer list would not fit in the spreadsheet in which it is published.
_MOST_COPIES, _MOST_NAMES = 20_000, 1_000_000
# The effort is fixed, so that a seed gives the same list on any machine.
_MOST_STEPS, _MOST_VISITS, _DRAWS = 450, 2_000_000, 20_000
_KEYS = 2**52
_MOST_ROWS = 100
_SAMPLE = 500


def mix_sets(
    distribution: Distribution, constraints: Constraints, homes: Ints, rng: np.random.Generator
) -> Distribution:
    """The same chances from more sets, which meet `constraints` and hold one of each of `homes`."""
    sets, chances, p = distribution.sets, distribution.chances, distribution.probabilities
    sizes = np.diff(sets.indptr)
    width = int(sizes.max())
    most = min(_MOST_COPIES, (_MOST_NAMES - sets.nnz) // max(width, 1))
    if width < 2 or len(chances) < 2 or most < 2:
        return distribution
    low_chance = max(p[p > 0].min(), p[p > 0].mean() / 2)
    wanted = min(_MEETINGS * width / (width - 1) / low_chance**2, most)
    # Each set leaves less than one copy over, so there are at least as many as are wanted.
    quantum = 1 / (np.ceil(wanted) + len(chances))
    origins = rng.permutation(np.repeat(np.arange(len(chances)), (chances / quantum).astype(int)))
    origins = origins[:most]
    members = np.full((len(origins), width), len(p))
    members[np.arange(width) < sizes[origins, None]] = sets[origins].indices
    _Copies(members, constraints, homes).shuffle(rng)
    copy, seat = np.nonzero(members < len(p))
    mixed = sparse.csr_array(
        (np.ones(len(copy)), (copy, members[copy, seat])), (len(members), len(p))
    )
    rest = chances - quantum * np.bincount(origins, minlength=len(chances))
    return distinct(
        sparse.vstack([mixed, sets], format="csr"), np.r_[[quantum] * len(members), rest]
    )


class _Copies:
    """`members` is (M, W), and is changed in place. The number N stands for an empty seat."""

    def __init__(self, members: Ints, constraints: Constraints, homes: Ints) -> None:
        totals, parity = constraints.totals, constraints.parity
        nobody = sparse.csr_array((len(totals.low), 1))
        matrix = sparse.hstack([totals.matrix, nobody], format="csr")
        order = np.argsort(-np.diff(matrix.indptr), kind="stable")
        rows, rest = order[:_MOST_ROWS], order[_MOST_ROWS:]
        # Parity and the smallest of very many rows hold where those exchanged are alike in them.
        groups = np.append(parity.groups + 1, 0) if parity else np.zeros(matrix.shape[1], np.intp)
        self._alike = split_by_columns(groups, matrix[rest])
        self._weights, self._counts = matrix[rows].toarray(), rows < constraints.count_rows
        # A sum that changes stays clear of its bounds, so that rounding cannot take it past them.
        margin = 1e-9 * np.abs(self._weights).max(axis=1) * ~self._counts
        self._low, self._high = totals.low[rows] + margin, totals.high[rows] - margin
        self._members, self._homes = members, np.append(homes, -1).astype(np.int32)[members]
        self._totals = np.reshape(
            [w[members].sum(axis=1) for w in self._weights], (-1, len(members))
        )

    def shuffle(self, rng: np.random.Generator) -> None:
        """Single people are exchanged where the bounds leave room. Where they leave none, an old
        woman and a young man can still go for an old man and a young woman."""
        count, width = self._members.shape
        draws = count * int(np.clip(_DRAWS // count, 2, width**2 // 2))
        for step in range(min(6 * width, _MOST_STEPS, _MOST_VISITS // count)):
            people, ignored = (1, rng.random()) if step % 3 == 0 else (2, 0)
            matched = self._counts & (rng.random(len(self._counts)) >= ignored)
            copies = rng.integers(count, size=(draws, 1))
            seats = rng.integers(width, size=(draws, 1))
            if people == 2:
                seats = np.c_[seats, (seats + rng.integers(1, width, (draws, 1))) % width]
            keys = self._keys(matched, rng)[self._members[copies, seats]].sum(axis=1)
            order = np.argsort(keys, kind="stable")
            firsts = np.flatnonzero(np.diff(keys[order]) == 0)
            firsts = rng.choice(firsts, min(len(firsts), count), replace=False)
            sides = order[np.array([firsts, firsts + 1])]
            self._exchange(copies[sides], seats[sides], np.flatnonzero(~matched))

    def _keys(self, rows: Bools, rng: np.random.Generator) -> Ints:
        """A number for each person. People's numbers have the same sum if their `rows` have."""
        of_rows = rng.integers(_KEYS, size=rows.sum()) @ self._weights[rows].astype(np.int64)
        return np.asarray(of_rows + rng.integers(_KEYS, size=self._alike.max() + 1)[self._alike])

    def _exchange(self, copies: Ints, seats: Ints, rows: Ints) -> None:
        """Make those of E exchanges that are valid, with at most one for each copy.

        `copies` is (2, E, 1), and `seats` is (2, E, people). Only `rows` can change.
        """
        people = self._members[copies, seats]
        gain = np.diff(self._weights[rows][:, people].sum(axis=3), axis=1)
        gains = np.concatenate([gain, -gain], axis=1)
        after = (self._totals[rows][:, copies[..., 0]] + gains).T
        within = (self._low[rows] <= after) & (after <= self._high[rows])
        allowed = (within | (gains.T == 0)).all(axis=(1, 2))
        valid = np.flatnonzero(allowed & (people[0] != people[1]).all(axis=1))
        is_first = np.zeros(2 * len(valid), dtype=np.bool_)
        is_first[np.unique(copies[:, valid, 0].T, return_index=True)[1]] = True
        valid = valid[is_first.reshape(-1, 2).all(axis=1)]
        staying = self._homes[copies[:, valid, 0]]
        joining = np.take_along_axis(staying, seats[:, valid], axis=2)[::-1, :, :, None]
        np.put_along_axis(staying, seats[:, valid], -1, axis=2)
        valid = valid[~((staying[:, :, None] == joining) & (joining >= 0)).any(axis=(0, 2, 3))]
        copies, seats = copies[:, valid], seats[:, valid]
        self._totals[rows[:, None, None], copies[..., 0]] += gains[:, :, valid]
        for table in self._members, self._homes:
            table[copies, seats] = table[copies, seats][::-1]


def never_together(distribution: Distribution, rng: np.random.Generator) -> float | None:
    """The share of pairs that no set holds, among up to 500 of those who have a chance.

    None if no set holds two people.
    """
    if np.diff(distribution.sets.indptr).max() < 2:
        return None
    people = rng.permutation(np.flatnonzero(distribution.probabilities))[:_SAMPLE]
    sets, count = distribution.sets[:, people], len(people)
    return float(1 - ((sets.T @ sets).nnz - count) / (count * (count - 1)))
