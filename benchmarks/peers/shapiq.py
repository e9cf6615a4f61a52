"""shapiq's exact and sampled Shapley values, each given a game that values whole batches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from shapiq import ExactComputer, PermutationSamplingSV

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call

Array = NDArray[Any]


def exact(repeats: int, table: Array) -> Timed[Any]:
    size = len(table).bit_length() - 1
    bits = 1 << np.arange(size)

    def game(sets: Array) -> Array:
        return table[np.atleast_2d(sets) @ bits]

    seconds, values = median_call(lambda: ExactComputer(game, size)("SV", order=1), repeats)
    return Timed(seconds, [float(values[(i,)]) for i in range(size)])


def sampled(repeats: int, outcomes: Array, cost: Array, budget: Array) -> Timed[Any]:
    size = len(outcomes)

    def game(sets: Array) -> Array:
        sets = np.atleast_2d(sets)
        return np.log1p(sets @ outcomes).sum(axis=1) - cost * sets.sum(axis=1)

    seconds, values = median_call(
        lambda: PermutationSamplingSV(size, random_state=0).approximate(int(budget), game), repeats
    )
    return Timed(seconds, [float(values[(i,)]) for i in range(size)])


if __name__ == "__main__":
    answer(exact, sampled)
