"""One number for each person, from their features, on which a shared threshold is fair.

A class is a group with a label. The gain from selecting someone, less each limit's multiplier times
their part in it, depends only on their class. Its expectation under a model of the classes is the
index, and the best rule that cannot see the class selects where the index is positive.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np
import scipy  # It loads `optimize` at its first use, which an audit need not wait for.
from scipy.special import expit

from app.core.rules.goal import ANY_SHARE, Goal
from app.core.rules.guarantee import Bands
from app.core.stats.class_model import ClassModel, Features, fit_classes, thin
from app.core.stats.counts import Counts, ScoreCounts, count_scores
from app.core.types import Floats, Ints

POSITIVE, NEGATIVE, UNLABELLED = range(3)

_MOST_KEPT = 25_000_000
"""The chances that are kept in memory. More are computed again when needed."""
_MOST_SEARCHED = 8_000
_ROUNDS = 4
_SOFTNESS = 0.02
_DAMPING = 1e-4
_NOISE = 1.3
"""How many times its band a margin is. The rest allows for the half that the index never saw."""


@dataclass(frozen=True)
class FeatureRows:
    """Rows with their features. Row i has the class 3 × group + POSITIVE, NEGATIVE or UNLABELLED.

    `categories` has each feature's number of them, and 0 for a number.
    """

    features: Features
    categories: list[int]
    classes: Ints
    weights: Floats
    groups: int

    def weighted(self, weights: Floats) -> "FeatureRows":
        """The same people with other weights, and without those whose weight is 0."""
        rows = np.flatnonzero(weights)
        features = [values[rows] for values in self.features]
        return replace(self, features=features, classes=self.classes[rows], weights=weights[rows])

    def tallies(self, scores: Floats, weights: Floats | None = None) -> list[ScoreCounts]:
        """Each group's tally of one score per row, by default with the rows' own weights."""
        groups, kinds = np.divmod(self.classes, 3)
        weights = self.weights if weights is None else weights

        def count(own: Floats) -> list[ScoreCounts]:
            given = None if (own == 1).all() else own
            return count_scores(groups, kinds == POSITIVE, scores, given, group_count=self.groups)

        if not (unlabelled := kinds == UNLABELLED).any():
            return count(weights)
        pairs = zip(count(weights * ~unlabelled), count(weights * unlabelled), strict=True)
        return [replace(own, unlabelled=others) for own, others in pairs]


@dataclass(frozen=True)
class Index:
    """Σ value × chance over the model's C classes. `classes` numbers them as `FeatureRows` does."""

    model: ClassModel
    values: Floats
    classes: Ints

    def __call__(self, features: Features) -> Floats:
        return index_of(self.model.chances(features), self.values)


def index_of(chances: Iterable[Floats], values: Floats) -> Floats:
    """Rounded to nine decimals, so that the last bits of another program's exp do not count."""
    return np.concatenate([np.rint(values @ part * 1e9) / 1e9 for part in chances])


class IndexSearch:
    """A model of the classes of some people, and the index that it gives for any goal."""

    def __init__(self, people: FeatureRows) -> None:
        self._people = people
        sizes = np.bincount(people.classes, people.weights, minlength=3 * people.groups)
        self._classes = np.flatnonzero(sizes)
        self._codes = (np.cumsum(sizes > 0) - 1)[people.classes]
        self._sizes = sizes.reshape(-1, 3)
        self._model = fit_classes(people.features, people.categories, self._codes, people.weights)
        few = len(self._codes) * len(self._classes) <= _MOST_KEPT
        self._kept = list(self._model.chances(people.features)) if few else None
        rows, self._shares = thin(self._codes, people.weights, _MOST_SEARCHED)
        self._chances = np.hstack(list(self._model.chances([f[rows] for f in people.features])))

    def scores(self, index: Index) -> Floats:
        """An index of this model, for the people that it was fitted to."""
        return index_of(self._kept or self._model.chances(self._people.features), index.values)

    def index(self, goal: Goal, bands: Bands | None = None) -> Index:
        """The index whose sign about meets the goal, with room to spare for `bands` if given.

        The multipliers solve the dual of the linear program over people, made smooth. A model is
        never exact, so each round shifts the limits by how far the true classes of those selected
        differ from what it expects.
        """
        gains = -goal.regrets[self._classes % 3]
        index = Index(self._model, gains, self._classes)
        rows, ends = self._constraints(goal)
        if not len(rows):
            return index
        spread = np.sqrt(np.cov(gains @ self._chances, aweights=self._shares, ddof=0))
        softness = _SOFTNESS * max(float(spread), 1e-6)
        multipliers, shift = np.zeros(len(rows)), np.zeros(len(rows))
        for done in range(_ROUNDS):
            if done:
                expected = self._expected(index.values, softness)[1]
                chosen = expit(self.scores(index) / softness) * self._people.weights
                actual = np.bincount(self._codes, chosen) / self._sizes.sum()
                shift = (
                    rows @ (actual - expected) + ends - self._constraints(goal, bands, actual)[1]
                )
            multipliers = self._dual(gains, rows, ends - shift, softness, multipliers)
            index = replace(index, values=(gains - multipliers @ rows).round(9))
        return index

    def _expected(self, values: Floats, softness: float) -> tuple[float, Floats]:
        """The mean of a smooth max(index, 0), and its gradient: the share selected by class."""
        scaled = values @ self._chances / softness
        chosen = expit(scaled)
        smooth = np.maximum(scaled, 0) - np.log(np.maximum(chosen, 1 - chosen))
        return softness * float(self._shares @ smooth), self._chances @ (self._shares * chosen)

    def _dual(
        self, gains: Floats, rows: Floats, ends: Floats, softness: float, start: Floats
    ) -> Floats:
        """The λ ≥ 0 that minimizes E max(index, 0) + λ·ends. Damping keeps it finite."""

        def dual(multipliers: Floats) -> tuple[float, Floats]:
            value, selected = self._expected(gains - multipliers @ rows, softness)
            damping = _DAMPING * multipliers
            value += float(multipliers @ (ends + damping / 2))
            return value, ends + damping - rows @ selected

        options: Any = {"maxiter": 100, "gtol": 2e-5, "ftol": 1e-12}
        bounds = [(0, None)] * len(start)
        return scipy.optimize.minimize(
            dual, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x

    def _constraints(
        self, goal: Goal, bands: Bands | None = None, selected: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The goal as rows · selected ≤ ends, for the share of everyone selected in each class.

        With `bands`, each pair of groups keeps the margin that its rates under `selected` need.
        """
        everyone, groups = self._sizes.sum(), self._people.groups
        taken = np.zeros(3 * groups)
        taken[self._classes] = 0 if selected is None else selected * everyone
        yes, no = taken.reshape(-1, 3).T, np.maximum(self._sizes - taken.reshape(-1, 3), 0).T
        counts = Counts(yes[0], yes[1], no[1], no[0], yes[2], no[2])
        rows, ends = [], []
        for limit in goal.limits:
            trials, margins = limit.rate.denominator(counts), np.zeros(groups)
            slopes = (np.eye(groups)[:, :, None] * limit.slopes(counts)).reshape(groups, -1)
            if bands is not None:
                low, high = bands.interval(limit.rate.numerator(counts), trials)
                margins = _NOISE * (high - low) / 2
            room = limit.tolerance + (1 - limit.ratio) * float(limit.values(counts.pooled())[0])
            for g, h in permutations(np.flatnonzero(trials), 2):
                rows.append(everyone * (limit.ratio * slopes[g] - slopes[h])[self._classes])
                margin = min(limit.ratio * margins[g] + margins[h], room)
                ends.append(limit.tolerance + (1 - limit.ratio) * limit.complement - margin)
        if goal.capacity != ANY_SHARE:
            rows += [np.ones(len(self._classes)), -np.ones(len(self._classes))]
            ends += [goal.capacity[1], -goal.capacity[0]]
        matrix = np.array(rows).reshape(len(rows), len(self._classes))
        # Rows of equal length, in the model's eyes, make the dual well conditioned.
        lengths = np.sqrt(matrix**2 @ self._sizes.ravel()[self._classes] / everyone)
        return matrix / lengths[:, None], np.array(ends) / lengths
