"""error-parity's post-processing."""

from typing import Any

from error_parity import RelaxedThresholdOptimizer
from numpy.typing import NDArray

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call

Array = NDArray[Any]


def fit(repeats: int, group: Array, score: Array, label: Array, **_: Array) -> Timed[Any]:
    def call() -> RelaxedThresholdOptimizer:
        optimizer = RelaxedThresholdOptimizer(
            predictor=lambda scores: scores, constraint="equalized_odds", tolerance=0.0
        )
        return optimizer.fit(score, label, group=group, y_scores=score)

    seconds, fitted = median_call(call, repeats)
    return Timed(seconds, (float(fitted.cost()), float(fitted.constraint_violation())))


if __name__ == "__main__":
    answer(fit)
