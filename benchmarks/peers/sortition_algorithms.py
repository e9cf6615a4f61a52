"""The maximin lottery of sortition-algorithms. Its leximin needs Gurobi, which is not free."""

import multiprocessing
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sortition_algorithms.committee_generation.maximin import find_distribution_maximin
from sortition_algorithms.features import read_in_features
from sortition_algorithms.people import read_in_people
from sortition_algorithms.settings import Settings

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, timed

Array = NDArray[Any]


def maximin(repeats: int, pool: Array, quotas: Array, size: Array, cap: Array) -> Timed[Any]:
    """The lowest chance from one run, or None if it is unfinished after `cap` seconds."""
    with multiprocessing.Pool(1) as workers:
        try:
            return workers.apply_async(_run, (pool, quotas, int(size))).get(float(cap))
        except multiprocessing.TimeoutError:
            return Timed(float(cap), None)


def _run(pool: Array, quotas: Array, size: int) -> Timed[Any]:
    head = ["feature", "value", "min", "max"]
    rows = [
        dict(zip(head, (f"a{a}", f"v{v}", str(low), str(high)), strict=True))
        for a, v, low, high in quotas
    ]
    features = read_in_features(head, rows)[0]
    body = [
        {"id": str(i)} | {f"a{a}": f"v{v}" for a, v in enumerate(row)} for i, row in enumerate(pool)
    ]
    people = read_in_people(list(body[0]), body, features, Settings("id", []))[0]
    seconds, (panels, weights, _) = timed(
        lambda: find_distribution_maximin(features, people, size, [])
    )
    chances = np.zeros(len(pool))
    for panel, weight in zip(panels, weights, strict=True):
        chances[list(map(int, panel))] += weight
    return Timed(seconds, float(chances.min()))


if __name__ == "__main__":
    answer(maximin)
