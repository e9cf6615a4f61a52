"""An estimator's scores for rows that it did not learn from, as `FairClassifier` needs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from evenhand import offline
from evenhand.errors import invalid
from evenhand.frames import Frame

SCORE, LABEL, WEIGHT = "model_score", "true_label", "sample_weight"
"""What the fit of the rule calls its columns."""

Rows = NDArray[np.intp]
Split = tuple[Rows, Rows]
"""The rows that a model learns from, and those that it scores for the rule."""


@dataclass(frozen=True)
class Learner:
    """An estimator with its data, and the `params` of its `fit`."""

    estimator: Any
    X: Any
    y: NDArray[Any]
    params: Mapping[str, Any]

    def fit(self, rows: Rows | None = None) -> Any:
        """A copy that has learned from these rows, or from all."""
        if rows is None:
            return clone(self.estimator).fit(self.X, self.y, **self.params)
        own = {
            name: _safe_indexing(value, rows) if np.shape(value)[:1] == self.y.shape else value
            for name, value in self.params.items()
        }
        return clone(self.estimator).fit(_safe_indexing(self.X, rows), self.y[rows], **own)


def splits(cv: Any, X: Any, y: NDArray[Any], rng: Any, params: Mapping[str, Any]) -> list[Split]:
    """`cv` is a number of folds, a fraction, or anything else that scikit-learn takes as one."""
    if isinstance(cv, int | np.integer):
        cv = StratifiedKFold(cv, shuffle=True, random_state=rng)
    elif isinstance(cv, float | np.floating):
        cv = StratifiedShuffleSplit(1, test_size=cv, random_state=rng)
    rows = np.arange(len(y))
    found = [(rows[a], rows[b]) for a, b in check_cv(cv, y, classifier=True).split(X, y, **params)]
    if not found:
        raise invalid("cv gives no split. If it is a generator, make a list of it.")
    return found


def one_split(folds: Sequence[Split], rows: int) -> Split:
    """The first folds as one, as far as they set aside no more than half of the rows."""
    set_aside = np.cumsum([len(test) for _, test in folds])
    trains, tests = zip(*folds[: max(int((set_aside <= rows / 2).sum()), 1)], strict=True)
    return reduce(np.intersect1d, trains), reduce(np.union1d, tests)


def weight_parameter(estimator: Any) -> str | None:
    """What its `fit` calls sample weights, if it takes any. A Pipeline's go to its last step."""
    if not isinstance(estimator, Pipeline):
        return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
    name, last = estimator.steps[-1]
    return (inner := weight_parameter(last)) and f"{name}__{inner}"


def scoring_method(estimator: Any) -> str:
    for name in ("predict_proba", "decision_function"):
        if hasattr(estimator, name):
            return name
    raise invalid(
        f"The estimator must be a classifier with predict_proba or decision_function, and "
        f"{type(estimator).__name__} has neither."
    )


def scores(model: Any, X: Any, yes: int, *, rounded: bool = False) -> NDArray[np.float64]:
    """The model's score for the class at the position `yes`.

    The last bits of a score depend on the rows that it was computed with. `rounded` drops them, so
    that no threshold is fitted between two people who are the same to the model.
    """
    output = np.asarray(getattr(model, method := scoring_method(model))(X))
    if output.shape[1:] == (2,):
        found = output[:, yes]
    elif output.ndim == 1 and method == "decision_function":
        found = output if yes else -output
    else:
        raise invalid(
            f"The estimator's {method} gave the shape {output.shape}. It must give a column for "
            "each of two classes, and so must have learned from both."
        )
    if rounded:
        unit = 2.0 ** (17 if output.dtype == np.float32 else 40)
        mantissas, exponents = np.frexp(found)
        found = np.ldexp(np.rint(mantissas * unit) / unit, exponents)
    return np.asarray(found, dtype=np.float64)


def complete_rows(columns: dict[str, Any], groups: list[str], unknown: Sequence[Any]) -> Rows:
    """The rows that a fit counts: those with a weight, every value and a known group."""
    frame, set_aside = Frame(columns), {"", *(value.casefold() for value in unknown if value)}
    keep = columns.get(WEIGHT, np.ones(frame.rows)) > 0
    for name in columns.keys() - {LABEL, WEIGHT}:
        lacking = set_aside if name in groups else {""}
        keep &= [
            text.casefold() not in lacking for text in offline.texts(frame, name, complete=False)
        ]
    return np.flatnonzero(keep)


def carries_over(
    rule: dict[str, Any],
    columns: dict[str, Any],
    groups: list[str],
    final: NDArray[np.float64],
    learned: list[tuple[NDArray[np.float64], NDArray[np.bool_]]],
) -> bool:
    """Whether the rule treats the `final` model's scores as it treats those of the folds' models.

    Each of these is compared on the rows that it `learned` from, as the final model did. The mean
    chance may shift by the standard error of a fair coin: over everyone, and in each group against
    all who have the same label. A shift by label alone only shows how closely a model fits.
    """

    def chances(scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return offline.chances(rule, Frame(columns | {SCORE: scores}))

    frame, own = Frame(columns), chances(final)
    uses = np.sum([rows for _, rows in learned], axis=0)
    shifts = sum(rows * (own - chances(scores)) for scores, rows in learned) / np.maximum(uses, 1)
    weights, labels = columns.get(WEIGHT, 1.0) * (uses > 0), columns[LABEL].astype(np.intp)

    def is_slight(changes: NDArray[np.float64], parts: Rows) -> bool:
        error = np.sqrt(np.bincount(parts, weights**2)) / 2
        return bool((np.abs(np.bincount(parts, weights * changes)) <= error).all())

    keys = np.transpose([*(offline.texts(frame, name) for name in groups), labels])
    cells = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    sizes = np.bincount(labels, weights)
    by_label = np.bincount(labels, weights * shifts) / np.where(sizes > 0, sizes, 1)
    return is_slight(shifts, 0 * labels) and is_slight(shifts - by_label[labels], cells)
