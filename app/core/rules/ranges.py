"""Questions about ranges of one long list, answered for many ranges at once."""

import numpy as np

from app.core.types import Floats, Ints

_APART = 4.0
"""Shares lie from 0 to 1, so this much between groups lets one sorted list hold them all."""


class RangeMinimum:
    """A segment tree over `values`. Of equal values, the one that is first in `order` is least."""

    def __init__(self, values: Floats, order: Ints) -> None:
        self._order = order
        # Complex numbers compare by their real part first.
        level = values.astype(np.complex128)
        level.imag[order] = np.arange(len(order))
        self._levels = [level]
        while len(level) > 1:
            self._levels.append(level := np.minimum(level[:-1:2], level[1::2]))

    def __call__(self, first: Ints, last: Ints) -> Ints:
        """The position of the least value in each range, which includes both its ends."""
        least = np.full(first.size, np.inf, dtype=np.complex128)
        rows, start, end = np.arange(first.size), first.ravel(), last.ravel() + 1
        for level in self._levels:
            least[rows] = np.minimum(least[rows], np.minimum(level[start], level[end - 1]))
            start, end = (start + 1) // 2, end // 2
            rows, start, end = rows[start < end], start[start < end], end[start < end]
            if not len(rows):
                break
        return self._order[least.imag.astype(np.intp)].reshape(first.shape)


class RisingShares:
    """A share for each position, in runs of the given `sizes`: one run for each of G groups.

    Arguments and answers have the shape (N, G). The answers are exact where the shares rise within
    each run, and otherwise err on the side that rules nothing out.
    """

    def __init__(self, values: Floats, sizes: Ints) -> None:
        self.values = values
        self._shifts: Floats = _APART * np.arange(len(sizes), dtype=np.float64)
        shifted = values + np.repeat(self._shifts, sizes)
        self._most: Floats = np.maximum.accumulate(shifted)
        self._least: Floats = np.minimum.accumulate(shifted[::-1])[::-1].copy()

    def least_from(self, positions: Ints) -> Floats:
        return self._least[positions] - self._shifts

    def most_up_to(self, positions: Ints) -> Floats:
        return self._most[positions] - self._shifts

    def first_at_least(self, shares: Floats) -> Ints:
        """Just after the group's run where there is none."""
        return np.searchsorted(self._most, self._shifted(shares))

    def last_at_most(self, shares: Floats) -> Ints:
        """Just before the group's run where there is none."""
        return np.searchsorted(self._least, self._shifted(shares), "right") - 1

    def _shifted(self, shares: Floats) -> Floats:
        return np.asarray(shares.clip(-1, 2) + self._shifts)
