"""The resident-optimal solution of a hospital-resident game, in the package matching."""

import sys
from typing import Any

import numpy as np
from matching.games import HospitalResident
from numpy.typing import NDArray

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call


def assign(
    repeats: int, choices: NDArray[Any], scores: NDArray[Any], places: NDArray[Any]
) -> Timed[Any]:
    """Each person's program, or −1. `choices` and `scores` are (people, ranks), with no ties."""
    # A game makes a deep copy of its players, who all refer to each other.
    sys.setrecursionlimit(10**6)
    wanted = dict(enumerate(choices.tolist()))
    ranked: dict[int, list[int]] = {}
    for at in np.argsort(-scores, axis=None).tolist():
        ranked.setdefault(int(choices.flat[at]), []).append(at // choices.shape[1])
    capacities = dict(enumerate(places.tolist()))

    def call() -> list[int]:
        game = HospitalResident.create_from_dictionaries(wanted, ranked, capacities)
        placed = {who.name: p.name for p, held in game.solve("resident").items() for who in held}
        return [placed.get(who, -1) for who in wanted]

    return median_call(call, repeats)


if __name__ == "__main__":
    answer(assign)
