"""The best split of a small class, by dynamic programming over the sets of people left to place.

A set is a number whose bit i is person i. With f_k(S) the best split of S into k teams,

    f_k(S) = max over the teams T ⊆ S that hold the first person of S, of U(T) ⊕ f_{k−1}(S − T),

where ⊕ is the sum or the minimum.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from app.core.selection.teams import worth
from app.core.selection.teams.rules import Rules
from app.core.selection.utilities import Utility
from app.core.types import Floats, Ints

MOST_PEOPLE = 20
_BATCH, _CELLS = 4096, 2**17


def team_table(utility: Utility, rules: Rules) -> Floats:
    """(2^N,): each set's worth as a team, and −∞ where it may not be one."""
    table = np.full(2**rules.count, -np.inf)
    for size in {rules.smallest, rules.largest}:
        every = _of_size(rules.count, size)
        for codes in np.array_split(every, -(-len(every) // _BATCH)):
            sets = _bits(codes, rules.count) > 0
            allowed = rules.allows(sets)
            table[codes[allowed]] = worth.finite(utility, worth.values(utility, sets[allowed]))
    return table


def best_split(table: Floats, rules: Rules, objective: worth.Objective) -> Ints | None:
    """None where no split has only teams that are allowed."""
    count, teams, combine = rules.count, rules.teams, worth.COMBINE[objective]
    best, chosen = table, []
    for left in range(2, teams + 1):
        rest, best, gone = best, np.full(len(table), -np.inf), teams - left
        chosen.append(first_team := np.zeros(len(table), dtype=np.int32))
        for size in _sizes(rules, left):
            # Each team that is gone took the first person who was left.
            every = _of_size(count - gone, size) << gone
            for sets, firsts in _first_teams(every, size, left, rules):
                worths = combine(table[firsts], rest[sets[:, None] - firsts])
                at = np.arange(len(sets)), worths.argmax(axis=1)
                best[sets], first_team[sets] = worths[at], firsts[at]
    unplaced, split = len(table) - 1, np.zeros(count, dtype=np.intp)
    if best[unplaced] == -np.inf:
        return None
    for team, first_team in enumerate(reversed(chosen), start=1):
        split[first_team[unplaced] >> np.arange(count) & 1 > 0] = team
        unplaced -= int(first_team[unplaced])
    return split


def _sizes(rules: Rules, left: int) -> range:
    """How many people `left` of the teams can hold."""
    gone = rules.teams - left
    fewest = max(left * rules.smallest, rules.count - gone * rules.largest)
    return range(fewest, min(left * rules.largest, rules.count - gone * rules.smallest) + 1)


def _first_teams(every: Ints, size: int, left: int, rules: Rules) -> Iterator[tuple[Ints, Ints]]:
    """Batches of the sets of `size`, each with a row of the teams that its first can be in."""
    sizes = [s for s in {rules.smallest, rules.largest} if size - s in _sizes(rules, left - 1)]
    places = np.concatenate([2 * _of_size(size - 1, s - 1) + 1 for s in sorted(sizes)])
    ways = _bits(places, size).T.astype(np.float64)
    for sets in np.array_split(every, min(-(-len(every) * len(places) // _CELLS), len(every))):
        people = _bits(sets, rules.count).nonzero()[1].reshape(len(sets), size)
        yield sets, (np.exp2(people) @ ways).astype(np.intp)


def _of_size(count: int, size: int) -> Ints:
    return np.flatnonzero(_set_sizes()[: 2**count] == size)


@cache
def _set_sizes() -> np.typing.NDArray[np.uint8]:
    return np.bitwise_count(np.arange(2**MOST_PEOPLE, dtype=np.uint32))


def _bits(codes: Ints, count: int) -> Ints:
    return codes[:, None] >> np.arange(count) & 1
