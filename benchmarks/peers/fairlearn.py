"""fairlearn's post-processing and its metrics by group."""

from typing import Any, Self

import numpy as np
from fairlearn import metrics
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from benchmarks.peers.protocol import answer
from benchmarks.references import loss_and_gap
from benchmarks.timing import Timed, median_call

Array = NDArray[Any]


class GivenScores(BaseEstimator):
    """A fitted model that costs nothing: its one feature is the score."""

    fitted_ = True

    def fit(self, features: Array, labels: Array) -> Self:
        return self

    def predict(self, features: Array) -> Array:
        return np.asarray(features)[:, 0]


def fit(repeats: int, group: Array, score: Array, label: Array, **_: Array) -> Timed[Any]:
    features = score[:, None]

    def call() -> ThresholdOptimizer:
        optimizer = ThresholdOptimizer(
            estimator=GivenScores(),
            constraints="equalized_odds",
            prefit=True,
            predict_method="predict",
        )
        return optimizer.fit(features, label, sensitive_features=group)

    seconds, fitted = median_call(call, repeats)
    # The public `predict` only gives draws, whose noise would hide a difference in loss.
    chances = fitted._pmf_predict(features, sensitive_features=group)[:, 1]
    return Timed(seconds, loss_and_gap(chances, group, label))


def blind_fit(
    repeats: int, group: Array, label: Array, features: Array, new: Array, tolerance: Array
) -> Timed[Any]:
    """The chances of the `new` rows, under a rule that does not see their group, of two."""
    # Its bound is on a group's distance from the overall rate, and not from the other group's.
    parity = {"difference_bound": float(tolerance) * max(group.mean(), 1 - group.mean())}

    def call() -> ExponentiatedGradient:
        search = ExponentiatedGradient(LogisticRegression(), DemographicParity(**parity))
        return search.fit(features, label, sensitive_features=group)

    seconds, fitted = median_call(call, repeats)
    parts = zip(fitted.weights_.sort_index(), fitted.predictors_, strict=True)
    return Timed(seconds, sum(weight * model.predict(new) for weight, model in parts).tolist())


def audit(repeats: int, group: Array, prediction: Array, label: Array, **_: Array) -> Timed[Any]:
    """Four of the nine rates that our audit gives. Each further one would add to the time."""
    names = ["selection_rate", "true_positive_rate", "false_positive_rate", "false_negative_rate"]
    rates = {name: getattr(metrics, name) for name in names}

    def call() -> Any:
        return metrics.MetricFrame(
            metrics=rates, y_true=label, y_pred=prediction, sensitive_features=group
        ).by_group

    seconds, by_group = median_call(call, repeats)
    return Timed(seconds, by_group.to_dict("list"))


if __name__ == "__main__":
    answer(fit, blind_fit, audit)
