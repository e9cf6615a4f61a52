"""How well features tell a person's group, measured on rows that the model of them never saw."""

from dataclasses import dataclass, replace

import numpy as np

from app.core.rules.blind_index import FeatureRows
from app.core.stats.class_model import fit_classes, thin
from app.core.stats.counts import count_scores
from app.core.stats.curves import auc_intervals, roc_curve
from app.core.stats.disparities import large_enough
from app.core.stats.holdout import halve
from app.core.stats.intervals import Intervals
from app.core.types import Floats

_ROWS = 4_000
_ROWS_PER_GROUP = 1_000
_BINS = 10


@dataclass(frozen=True)
class Proxies:
    """The group that the features tell best, with their AUC for it: together, and each alone.

    The AUC is the chance that a member of the group looks more like one than an outsider does.
    """

    group: int
    together: Intervals
    alone: list[float]


def find_proxies(
    people: FeatureRows, *, confidence: float, rng: np.random.Generator
) -> Proxies | None:
    """Learn on a random half and measure on the other. None unless both have two groups to tell.

    The interval allows for the group having been picked as the best of several.
    """
    groups = people.classes // 3
    rows, _ = thin(groups, people.weights, _ROWS + _ROWS_PER_GROUP * people.groups)
    kept = np.zeros(len(groups))
    kept[rows] = people.weights[rows]
    sample = replace(people, classes=groups).weighted(kept)
    held = halve(sample.weights, rng=rng)
    halves = sample.weights - held, held
    sizes = np.array([np.bincount(sample.classes, half, people.groups) for half in halves])
    present = sizes.min(axis=0) > 0
    large = large_enough(np.bincount(groups, people.weights).astype(np.float64))
    candidates = np.flatnonzero(present & large)
    if present.sum() < 2 or not len(candidates):
        return None
    learned, tested = (sample.weighted(half * present[sample.classes]) for half in halves)
    places = np.cumsum(present) - 1
    model = fit_classes(
        learned.features, people.categories, places[learned.classes], learned.weights
    )
    chances = np.hstack(list(model.chances(tested.features)))
    # Two groups have the same AUC, and rounding must not choose which is named.
    auc, group = max(
        (round(_auc(tested, chances[places[g]], g), 9), g) for g in candidates.tolist()
    )
    members, others = sizes[1, group], tested.weights.sum() - sizes[1, group]
    together = auc_intervals(
        *np.array([[auc], [members], [others]]), confidence=1 - (1 - confidence) / len(candidates)
    )
    alone = [
        _auc(tested, _member_shares(learned, tested, k, group), group)
        for k in range(len(people.features))
    ]
    return Proxies(group, together, alone)


def _member_shares(learned: FeatureRows, tested: FeatureRows, feature: int, group: int) -> Floats:
    """For each tested row, the group's share of the learned rows in its category or its tenth."""
    known, new = learned.features[feature], tested.features[feature]
    if not learned.categories[feature]:
        edges = np.quantile(known, np.arange(1, _BINS) / _BINS)
        known, new = np.searchsorted(edges, known), np.searchsorted(edges, new)
    bins, member = learned.categories[feature] or _BINS, learned.classes == group
    # One more person, of average membership, keeps an empty bin from dividing by zero.
    average = np.average(member, weights=learned.weights)
    members = np.bincount(known, learned.weights * member, bins) + average
    return np.asarray((members / (np.bincount(known, learned.weights, bins) + 1))[new])


def _auc(people: FeatureRows, likeness: Floats, group: int) -> float:
    everyone, member = np.zeros_like(people.classes), people.classes == group
    (tally,) = count_scores(everyone, member, likeness, people.weights, group_count=1)
    roc = roc_curve(tally, max_points=2)
    assert roc is not None
    return roc.auc
