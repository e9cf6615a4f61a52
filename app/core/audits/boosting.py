"""Boosted trees that predict each person from other people, so that they cannot learn the answer.

The trees are LightGBM's. scikit-learn's have at most 255 bins, cannot start from a logit, and
predict at a third of the speed.
"""

import importlib
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from app.core.audits.cases import Cases
from app.core.errors import Crashed
from app.core.types import Floats, Ints

_MOST_TRAINED_ON = 120_000
_MOST_TREES = 150
_LARGE = 30_000
_PARAMETERS = {
    "learning_rate": 0.3,
    "lambda_l2": 1.0,
    # A row may stand for many people, so leaves are limited by their weight.
    "min_data_in_leaf": 1,
    "min_data_in_bin": 1,
    "min_data_per_group": 10,
    "max_cat_threshold": 64,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class Goal(NamedTuple):
    """Trees go on from `start` toward `target` by least squares or, with `odds`, in log odds.

    `sharp` trees split where it is best, and so find a cut-off. Others split at random points,
    which follows a smooth surface with less noise.
    """

    target: Floats
    start: Floats
    odds: bool = False
    sharp: bool = False


@dataclass(frozen=True)
class Trees:
    """One model for each fold. A part `shares[k]` of case `cases[k]` was left out of `folds[k]`.

    `loss` is the mean among those left out. Where trees do not lower it, there are no `models`.
    """

    features: np.ndarray[Any, np.dtype[np.float32]]
    models: list[Any]
    cases: Ints
    folds: Ints
    shares: Floats
    loss: float

    def predict(self) -> Floats:
        """What the trees add to the start, for each case."""
        added = np.zeros(len(self.features))
        for fold, model in enumerate(self.models):
            cases, shares = self.cases[self.folds == fold], self.shares[self.folds == fold]
            found = model.predict(self.features[cases], raw_score=True, num_threads=1)
            np.add.at(added, cases, shares * found)
        return added

    @property
    def leaves(self) -> int:
        """The most that a prediction can depend on, which decides the cost of `shapley`."""
        return sum(model.best_iteration * model.params["num_leaves"] for model in self.models[:1])

    def shapley(self, wanted: Ints) -> Floats:
        """Each control's part in the predictions for these cases (TreeSHAP). Shape (wanted, C)."""
        parts, folds = np.zeros((len(wanted), self.features.shape[1])), np.zeros(len(self.features))
        folds[self.cases] = self.folds
        for fold, model in enumerate(self.models):
            if (own := folds[wanted] == fold).any():
                found = model.predict(self.features[wanted[own]], pred_contrib=True, num_threads=1)
                parts[own] = found[:, :-1]
        return parts


@dataclass(frozen=True)
class Booster:
    """The cases that trees are grown on. Their controls are ranks, so units do not matter."""

    features: np.ndarray[Any, np.dtype[np.float32]]
    categorical: list[int]
    counts: Floats
    weights: Floats

    @classmethod
    def on(cls, cases: Cases, rows: Ints | slice = slice(None)) -> "Booster":
        features = np.stack([c.codes[rows].astype(np.float32) for c in cases.controls], axis=1)
        categorical = [k for k, control in enumerate(cases.controls) if control.amounts is None]
        return cls(features, categorical, cases.counts[rows], cases.weights[rows])

    def grow(self, goal: Goal, split: int = 0) -> Trees:
        """Each `split` has its own folds."""
        target, start, odds, sharp = goal
        is_large = len(target) > _LARGE
        count = 2 if is_large else 5
        cases, folds, people = _deal(self.counts, count, split)
        shares = people / self.counts[cases]
        kept = thin(people, _MOST_TRAINED_ON / len(people))
        rows, sides = cases[kept > 0], folds[kept > 0]
        y, first, mass = target[rows], start[rows], kept[kept > 0] * self.weights[rows]
        misfit = np.logaddexp(0, first) - y * first if odds else (y - first) ** 2
        plain = Trees(self.features, [], cases, folds, shares, np.average(misfit, weights=mass))
        if len(rows) < 40 or plain.loss < 1e-12:
            return plain
        lightgbm = _load_lightgbm()
        data = lightgbm.Dataset(
            self.features[rows],
            y,
            weight=mass,
            init_score=first,
            categorical_feature=self.categorical,
        )
        found = lightgbm.cv(
            _PARAMETERS
            | {
                "objective": "binary" if odds else "l2",
                "extra_trees": not sharp,
                "early_stopping_round": 4 if sharp else 6,
                "num_leaves": 24 if is_large else 8,
                "max_bin": 1023 if sharp or is_large else 255,
                "min_sum_hessian_in_leaf": 1 if odds else 5,
                "early_stopping_min_delta": 1e-4 * plain.loss,
            },
            data,
            _MOST_TREES,
            folds=[(np.flatnonzero(sides != k), np.flatnonzero(sides == k)) for k in range(count)],
            return_cvbooster=True,
        )
        losses = found["valid binary_logloss-mean" if odds else "valid l2-mean"]
        ensemble = found["cvbooster"]
        if losses[-1] >= plain.loss:
            return plain
        return Trees(self.features, ensemble.boosters, cases, folds, shares, losses[-1])

    def cross_fit(self, goal: Goal, first: Trees) -> Floats:
        """What the `first` trees add to the start, averaged on small data with further splits."""
        cases = len(self.counts)
        splits = 1 + (cases < 2_500) + (cases < 1_000) if first.models else 1
        more = (self.grow(goal, split) for split in range(1, splits))
        return np.asarray(np.mean([trees.predict() for trees in (first, *more)], axis=0))


def _load_lightgbm() -> ModuleType:
    """Only now, so that jobs without trees do not wait for it, or need what it needs."""
    try:
        return importlib.import_module("lightgbm")
    except OSError as error:
        raise Crashed(
            "These controls need LightGBM, which cannot load its OpenMP library on the service's "
            "machine. Install it there: `brew install libomp` on macOS, or `apt-get install "
            "libgomp1` on Debian or Ubuntu."
        ) from error


def _deal(counts: Floats, folds: int, split: int) -> tuple[Ints, Ints, Floats]:
    """Each part of a case: the case, its fold and its people.

    A case goes to one fold, since trees would learn a row from its copy. One that holds many of the
    people is dealt to all folds, in parts of about equal size, since nothing else is like it.
    """
    order, people = np.random.default_rng(split).permutation(len(counts)), counts.sum()
    is_common = counts > max(people / 100, folds)
    parts = np.where(is_common, np.ceil(counts / max(people / 1_000, 1)), 1).astype(np.intp)
    cases = np.repeat(order, parts[order])
    return cases, np.arange(len(cases)) % folds, (counts / parts)[cases]


def thin(counts: Floats, rate: float | Floats) -> Floats:
    """How many of each case's people are in a sample that takes this share of all people."""
    if np.all(rate >= 1):
        return counts
    expected = counts * np.minimum(rate, 1)
    return np.asarray(np.floor(expected + np.random.default_rng(0).random(len(counts))))
