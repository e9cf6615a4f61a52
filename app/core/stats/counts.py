"""Rows counted once, per group and per score. Everything else is derived from these counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.core.types import Bools, Floats, Ints


@dataclass(frozen=True)
class Counts:
    """Confusion counts, as four arrays of one shape whose first axis is the group.

    They are floats, because weights and randomized rules make them fractional. People without a
    label are counted apart, by their prediction, and only `everyone` and the `all_` properties
    include them. With `selective_labels`, those who have a label do not stand for those people.
    """

    tp: Floats
    fp: Floats
    tn: Floats
    fn: Floats
    unlabelled_selected: Floats | float = 0.0
    unlabelled_rejected: Floats | float = 0.0
    selective_labels: bool = False

    @property
    def positives(self) -> Floats:
        return self.tp + self.fn

    @property
    def negatives(self) -> Floats:
        return self.fp + self.tn

    @property
    def selected(self) -> Floats:
        return self.tp + self.fp

    @property
    def rejected(self) -> Floats:
        return self.tn + self.fn

    @property
    def size(self) -> Floats:
        return self.selected + self.rejected

    @property
    def all_selected(self) -> Floats:
        return self.selected + self.unlabelled_selected

    @property
    def all_rejected(self) -> Floats:
        return self.rejected + self.unlabelled_rejected

    @property
    def everyone(self) -> Floats:
        return self.all_selected + self.all_rejected

    def favored(self, *, yes_is_good: bool) -> Floats:
        """How many got the prediction that is good for them."""
        return self.all_selected if yes_is_good else self.all_rejected

    def with_unlabelled(self, others: "Counts") -> "Counts":
        """These counts, and `others` as people whose labels are not known."""
        return replace(
            self, unlabelled_selected=others.selected, unlabelled_rejected=others.rejected
        )

    def map(self, change: Callable[[Floats], Floats]) -> "Counts":
        """The counts with the same change to each array, such as a slice or a factor."""
        cells = (
            *(self.tp, self.fp, self.tn, self.fn),
            *(self.unlabelled_selected, self.unlabelled_rejected),
        )
        tp, fp, tn, fn, yes, no = (change(np.broadcast_to(cell, self.tp.shape)) for cell in cells)
        return Counts(tp, fp, tn, fn, yes, no, self.selective_labels)

    def as_one_part(self) -> "Counts":
        """Counts of shape (G,) with the shape (G, 1)."""
        return self.map(lambda cell: cell[:, None])

    def pooled(self) -> "Counts":
        """Everyone as a single group: the first axis has length 1."""
        return self.map(lambda cell: cell.sum(axis=0, keepdims=True))

    def loss(self, false_positive: float = 1.0, false_negative: float = 1.0) -> Floats:
        """Mean cost per unit of weight over all groups: the first axis is summed away."""
        cost = false_positive * self.fp + false_negative * self.fn
        return np.asarray(cost.sum(axis=0) / self.size.sum(axis=0))


@dataclass(frozen=True)
class ScoreCounts:
    """One group's distinct scores, ascending, with the weight of each label at each. Shape (S,).

    `unlabelled` tallies the group's people who have no label, as if each were negative. Either all
    groups have one or none has.
    """

    scores: Floats
    positive: Floats
    negative: Floats
    unlabelled: "ScoreCounts | None" = None

    @property
    def is_constant(self) -> bool:
        """Whether everyone in the group has one score."""
        others = self.scores[:0] if self.unlabelled is None else self.unlabelled.scores
        return len({*self.scores[:2].tolist(), *others[:2].tolist()}) == 1

    @cached_property
    def below(self) -> tuple[Floats, Floats]:
        """The weight of positives, and of negatives, below each score and then in all: (S + 1,)."""
        totals = np.zeros((2, len(self.scores) + 1))
        np.cumsum(self.positive, out=totals[0, 1:])
        np.cumsum(self.negative, out=totals[1, 1:])
        return totals[0], totals[1]


def count_predictions(
    groups: Ints,
    labels: Bools,
    predictions: Bools | Floats,
    weights: Floats | None,
    *,
    group_count: int,
) -> Counts:
    """Confusion counts of shape (group_count,) from rows whose groups are 0 … group_count − 1.

    Where `predictions` are chances of a yes, the counts are expectations.
    """
    if predictions.dtype != np.bool_:
        cell, weight = _cells(groups, group_count, labels), 1.0 if weights is None else weights
        (fp, tp), (tn, fn) = (
            np.bincount(cell, weight * chance, 2 * group_count).reshape(-1, 2).T.astype(np.float64)
            for chance in (predictions, 1.0 - predictions)
        )
        return Counts(tp=tp, fp=fp, tn=tn, fn=fn)
    cell = _cells(groups, group_count, labels, predictions.view(np.bool_))
    table = np.bincount(cell, weights, minlength=4 * group_count).astype(np.float64)
    tn, fp, fn, tp = table.reshape(group_count, 4).T
    return Counts(tp=tp, fp=fp, tn=tn, fn=fn)


def count_scores(
    groups: Ints, labels: Bools, scores: Floats, weights: Floats | None, *, group_count: int
) -> list[ScoreCounts]:
    """Each group's weight of positives and negatives at each of its distinct, finite scores.

    A score that carries no weight is left out, and a group without rows has empty arrays.
    """
    if weights is not None:
        # The label rides in the weight's sign, which saves reordering a third array.
        signed = weights * (2 * labels.view(np.int8) - 1)
        return [
            _tally_weighted(scores.take(rows), signed.take(rows))
            for rows in _rows_by_cell(_cells(groups, group_count), group_count)
        ]
    # Sorting values is several times faster than sorting indices, so the label rides inside the
    # value. Magnitudes order as their bits do, and shifting the sign out frees the lowest bit.
    keys = np.ascontiguousarray(scores, dtype=np.float64).view(np.uint64) << np.uint64(1)
    keys |= labels
    rows = _rows_by_cell(_cells(groups, group_count, scores >= 0), 2 * group_count)
    return [
        _join_signs(_tally_keys(keys.take(below)), _tally_keys(keys.take(above)))
        for below, above in zip(rows[::2], rows[1::2], strict=True)
    ]


def count_at_thresholds(groups: list[ScoreCounts], thresholds: Floats) -> Counts:
    """Counts of shape (G, T) for `score >= threshold`, given T ascending thresholds."""
    shape = (len(groups), len(thresholds))
    tp, fp, tn, fn = (np.zeros(shape) for _ in range(4))
    for g, group in enumerate(groups):
        edges = np.searchsorted(group.scores, thresholds)
        for weight, below, above in ((group.positive, fn, tp), (group.negative, tn, fp)):
            between = sum_between(weight, edges)
            # Summed from each end, since total − part can leave rounding dust where 0 is meant.
            below[g] = np.cumsum(between[:-1])
            above[g] = np.cumsum(between[:0:-1])[::-1]
    counts = Counts(tp=tp, fp=fp, tn=tn, fn=fn)
    others = unlabelled_parts(groups)
    return counts.with_unlabelled(count_at_thresholds(others, thresholds)) if others else counts


def unlabelled_parts(groups: Sequence[ScoreCounts]) -> list[ScoreCounts]:
    """Each group's `unlabelled` tally, or an empty list where everyone has a label."""
    return [group.unlabelled for group in groups if group.unlabelled is not None]


def merge_tallies(tallies: Sequence[ScoreCounts]) -> ScoreCounts:
    """The labelled people of several tallies, as one."""
    scores, places = np.unique(np.concatenate([t.scores for t in tallies]), return_inverse=True)
    positive = np.bincount(places, np.concatenate([t.positive for t in tallies]))
    negative = np.bincount(places, np.concatenate([t.negative for t in tallies]))
    return ScoreCounts(scores, positive.astype(np.float64), negative.astype(np.float64))


def sum_between(values: Floats, edges: Ints) -> Floats:
    """Sums of the E + 1 slices, some perhaps empty, into which E ascending edges cut `values`."""
    bounds = np.concatenate(([0], edges, [len(values)]))
    filled = bounds[:-1] < bounds[1:]
    sums = np.zeros(len(filled))
    sums[filled] = np.add.reduceat(values, bounds[:-1][filled])
    return sums


def _cells(groups: Ints, group_count: int, *flags: Bools) -> NDArray[Any]:
    """Each row's group followed by one bit per flag, in the narrowest type that holds them."""
    cell = groups.astype(np.min_scalar_type(group_count << len(flags)))
    for flag in flags:
        cell += cell
        cell += flag
    return cell


def _rows_by_cell(cell: NDArray[Any], cell_count: int) -> list[Ints]:
    """The row numbers in each cell. A stable sort of narrow integers is a linear radix sort."""
    order = np.argsort(cell, kind="stable")
    firsts = np.searchsorted(cell, np.arange(1, cell_count, dtype=cell.dtype), sorter=order)
    return np.split(order, firsts)


def _run_starts(ordered: NDArray[Any]) -> Bools:
    """Whether each value differs from the one before it."""
    starts = np.ones(len(ordered), dtype=np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def _tally_keys(keys: NDArray[np.uint64]) -> ScoreCounts:
    """Counts by magnitude, from keys that hold a magnitude and then a label. Reuses `keys`."""
    keys.sort()
    positive = (keys.astype(np.uint8) & 1).astype(np.float64)
    keys >>= np.uint64(1)
    scores = keys.view(np.float64)
    starts = _run_starts(keys)
    if starts.all():
        return ScoreCounts(scores, positive, 1 - positive)
    firsts = np.flatnonzero(starts)
    positive = np.add.reduceat(positive, firsts)
    return ScoreCounts(scores[firsts], positive, np.diff(firsts, append=len(keys)) - positive)


def _join_signs(below: ScoreCounts, above: ScoreCounts) -> ScoreCounts:
    """One ascending tally, from those of the magnitudes below zero and from zero up."""
    if not len(below.scores):
        return above
    return ScoreCounts(
        np.concatenate((-below.scores[::-1], above.scores)),
        np.concatenate((below.positive[::-1], above.positive)),
        np.concatenate((below.negative[::-1], above.negative)),
    )


def _tally_weighted(scores: Floats, signed: Floats) -> ScoreCounts:
    """Counts by score, from weights that are negated for negative labels."""
    if not signed.all():
        scores, signed = scores[signed != 0], signed[signed != 0]
    order = np.argsort(scores)
    scores, signed = scores.take(order), signed.take(order)
    scores += 0.0  # Turns -0.0 into 0.0.
    positive = np.maximum(signed, 0)
    negative = positive - signed
    starts = _run_starts(scores)
    if starts.all():
        return ScoreCounts(scores, positive, negative)
    firsts = np.flatnonzero(starts)
    return ScoreCounts(
        scores[firsts], np.add.reduceat(positive, firsts), np.add.reduceat(negative, firsts)
    )
