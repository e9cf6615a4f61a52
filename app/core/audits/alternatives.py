"""One model against another on the same people, so that the intervals are paired."""

import numpy as np

from app.core.stats.intervals import Intervals, normal_quantile
from app.core.stats.rates import share
from app.core.types import Bools, Floats, Ints

MOST_GROUPS = 40
"""The interval for the lowest impact ratio looks at every pair of groups."""

_DRAWS = 4_000
_SAME = 1e-12


def dominated(losses: Floats, ratios: Floats) -> Bools:
    """Which models another matches in both loss and ratio, and beats in one. Not those with NaN."""
    larger = np.maximum.outer(losses, losses)
    cheaper = np.subtract.outer(losses, losses) / np.where(larger > 0, larger, 1)
    gains = np.array([cheaper, -np.subtract.outer(ratios, ratios)])
    return np.asarray(((gains.min(axis=0) >= -_SAME) & (gains.max(axis=0) > _SAME)).any(axis=1))


def threshold_selecting(scores: Floats, weights: Floats, target: float) -> float:
    """The score at or above which the weight is nearest to `target`. Ties move together."""
    distinct, places = np.unique(scores, return_inverse=True)
    selected = np.append(np.cumsum(np.bincount(places, weights)[::-1])[::-1], 0)
    thresholds = np.append(distinct, np.nextafter(distinct[-1], np.inf))
    return float(thresholds[np.argmin(np.abs(selected - target))])


def paired_difference(
    changes: Floats, weights: Floats, largest: float, *, confidence: float
) -> Intervals:
    """The mean of each person's change in cost, which is at most `largest` either way. Shape (1,).

    One imagined person at each extreme keeps the interval honest where the models differ for few
    people (Bonett and Price 2012).
    """
    size, changes = weights.sum(), changes / largest
    value, center = weights @ changes / size, weights @ changes / (size + 2)
    variance = ((weights @ changes**2 + 2) / (size + 2) - center**2) / (size + 2)
    margin = normal_quantile(confidence) * np.sqrt(variance)
    ends = np.array([[value], [min(center - margin, value)], [max(center + margin, value)]])
    return Intervals(*(largest * ends.clip(-1, 1)))


def loss_bounds(
    changes: Floats,
    unknown: Floats,
    weights: Floats,
    costs: tuple[float, float],
    *,
    confidence: float,
) -> Intervals:
    """As `paired_difference`, whatever the missing labels are (Manski's bounds). Shape (1,).

    `unknown` is the change in the chance of a yes for each person without a label, and 0 for the
    others. With `costs` of a false positive and a false negative, it adds the first if the label
    is no, and saves the second if it is yes. The value is NaN where that matters.
    """
    if_no, if_yes = changes + costs[0] * unknown, changes - costs[1] * unknown
    least, most = (
        paired_difference(end(if_no, if_yes), weights, max(costs), confidence=confidence)
        for end in (np.minimum, np.maximum)
    )
    return Intervals(np.where(unknown.any(), np.nan, least.value), least.low, most.high)


def paired_table(groups: Ints, first: Floats, other: Floats, weights: Floats) -> Floats:
    """Each group's people whom both models favor, only the first, only the other, and neither.

    `first` and `other` are each person's chance of the favorable decision. Shape (4, G).
    """
    cells = [first * other, first * (1 - other), (1 - first) * other, (1 - first) * (1 - other)]
    return np.array([np.bincount(groups, weights * cell) for cell in cells])


def group_ratio_changes(table: Floats, reference: int, *, confidence: float) -> Intervals:
    """Each group's impact ratio under the other model, less that under the first. Shape (G,).

    The interval is by the delta method, with half a person added to each cell of the
    `paired_table` (as Agresti and Min do for a difference). NaN where either model favors nobody
    in the reference.
    """
    first, other = np.array([[1, 1, 0, 0], [1, 0, 1, 0]])[:, :, None]

    def rates(cells: Floats) -> tuple[Floats, Floats]:
        return (first * cells).sum(0) / cells.sum(0), (other * cells).sum(0) / cells.sum(0)

    def variance(slopes: Floats, cells: Floats) -> Floats:
        mean = (slopes * cells).sum(0) / cells.sum(0)
        return np.asarray(((slopes - mean) ** 2 * cells).sum(0) / cells.sum(0) ** 2)

    before, after = (share(r, np.full_like(r, r[reference])) for r in rates(table))
    padded = table + 0.5
    old, new = rates(padded)
    a, b = old[reference], new[reference]
    own = variance(other / b - first / a, padded)
    shared = variance(other * new / b**2 - first * old / a**2, padded[:, [reference]])
    center, margin = new / b - old / a, normal_quantile(confidence) * np.sqrt(own + shared)
    value = after - before
    return Intervals(value, np.minimum(center - margin, value), np.maximum(center + margin, value))


def ratio_change(
    table: Floats, references: Bools | None = None, *, confidence: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Bounds on the other model's lowest impact ratio, less the first's, from a `paired_table`.

    Each group's cells are simulated from their Dirichlet distribution. Percentiles of the lowest
    ratio would be biased, since noise lowers a minimum, so each pair of groups is bounded alone.
    Only the groups in `references`, by default all, can be divided by.
    """
    draws = rng.standard_gamma(table + 0.5, (_DRAWS, *table.shape))
    both, only_first, only_other, _ = (draws / draws.sum(axis=1, keepdims=True)).swapaxes(0, 1)
    pairs = ~np.eye(table.shape[1], dtype=np.bool_)
    if references is not None:
        # A sole reference may be favored least, and then the lowest ratio is its own, which is 1.
        pairs = (pairs | (references.sum() == 1)) & references
    above, below = np.nonzero(pairs)
    before, after = (r[:, above] / r[:, below] for r in (both + only_first, both + only_other))
    tail = (1 - confidence) / 2
    return _gain_at_least(after, before, tail), -_gain_at_least(before, after, tail)


def _gain_at_least(new: Floats, old: Floats, tail: float) -> float:
    """A lower bound on min(new) − min(old), from draws of shape (draws, pairs).

    The old minimum is at most the ratio of any one pair, and the pair that looks lowest is used.
    The tail is shared among those that could have looked lowest.
    """
    lowest = old[:, [np.median(old, axis=0).argmin()]]
    rivals = np.count_nonzero((old <= lowest).mean(axis=0) > tail)
    return max(float(np.quantile(new - lowest, tail / rivals, axis=0).min()), -1.0)
