"""error-parity's post-processing."""

from collections.abc import Callable
from typing import Any

from error_parity import RelaxedThresholdOptimizer
from numpy.typing import NDArray

from benchmarks.peers.pandas import read_frame
from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call

Array = NDArray[Any]


def fit(repeats: int, group: Array, score: Array, label: Array, **_: Array) -> Timed[Any]:
    return _fit(lambda: (group, score, label), repeats)


def fit_file(repeats: int, path: Array) -> Timed[Any]:
    def columns() -> tuple[Array, Array, Array]:
        frame = read_frame(path)
        return frame["group"].factorize()[0], frame["score"].to_numpy(), frame["label"].to_numpy()

    return _fit(columns, repeats)


def _fit(columns: Callable[[], tuple[Array, Array, Array]], repeats: int) -> Timed[Any]:
    def call() -> RelaxedThresholdOptimizer:
        group, score, label = columns()
        optimizer = RelaxedThresholdOptimizer(
            predictor=lambda scores: scores, constraint="equalized_odds", tolerance=0.0
        )
        return optimizer.fit(score, label, group=group, y_scores=score)

    seconds, fitted = median_call(call, repeats)
    return Timed(seconds, (float(fitted.cost()), float(fitted.constraint_violation())))


if __name__ == "__main__":
    answer(fit, fit_file)
