"""Applicants to programs, by deferred acceptance with soft reserves.

A program first gives each reserve's places to the best of those who count for it, and then all
places that are left to the best of everyone else. Where nobody counts for two of one program's
reserves, that choice is substitutable. So one stable assignment is best for every applicant, nobody
gains by misstating their choices, and nobody does worse when others leave.
"""

from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush, heappushpop

import numpy as np

from app.core.types import Bools, Ints

NONE = -1


@dataclass(frozen=True)
class Market:
    """Applications, sorted by `person` and then from the most wanted to the least.

    Each is in one `pool`: the applications to one program that count for one of its reserves, or
    for none. Pool p is that of program p with no reserve. `priority` is a permutation, in which the
    higher wins. `program` and `reserved` are by pool, and `places` by program.
    """

    people: int
    person: Ints
    pool: Ints
    priority: Ints
    program: Ints
    reserved: Ints
    places: Ints

    @cached_property
    def applied_to(self) -> Ints:
        return self.program[self.pool]


def assign(market: Market, present: Bools) -> Ints:
    """Each person's application that succeeds, or NONE. It is verified to be stable."""
    held = _defer(market, present)
    if not is_stable(market, held, present):
        raise AssertionError("The assignment is not stable.")
    return held


def _defer(market: Market, present: Bools) -> Ints:
    """An application is known by its priority here, so the least of a heap is its weakest."""
    person, priority = market.person, market.priority
    application = np.empty_like(priority)
    application[priority] = np.arange(len(priority))
    is_first = np.diff(person, prepend=NONE) > 0
    after = np.where(np.roll(is_first, -1), NONE, np.roll(priority, -1))
    # A memoryview is indexed nearly as fast as a list, and holds no object for each entry.
    following, pool_of = after[application].data, market.pool[application].data
    program_of, reserved = market.program.tolist(), market.reserved.tolist()
    open_places = market.places.tolist()
    heaps: list[list[int]] = [[] for _ in reserved]
    for key in priority[is_first & present[person]].tolist():
        while key != NONE:
            pool = pool_of[key]
            program = program_of[pool]
            in_open = heaps[program]
            if reserved[pool]:
                if len(heaps[pool]) < reserved[pool]:
                    heappush(heaps[pool], key)
                    open_places[program] -= 1
                    crowded = len(in_open) > open_places[program]
                    key = following[heappop(in_open)] if crowded else NONE
                    continue
                key = heappushpop(heaps[pool], key)
            if len(in_open) < open_places[program]:
                heappush(in_open, key)
                break
            key = following[heappushpop(in_open, key)]
    kept = application[[key for heap in heaps for key in heap]]
    held = np.full(market.people, NONE)
    held[person[kept]] = kept
    return held


def admitted(market: Market, held: Ints) -> tuple[Ints, Ints]:
    """How many have a place, by pool and by program."""
    kept = held[held != NONE]
    return (
        np.bincount(market.pool[kept], minlength=len(market.program)),
        np.bincount(market.applied_to[kept], minlength=len(market.places)),
    )


def bars(market: Market, held: Ints) -> Ints:
    """For each pool, the lowest priority that holds a place for which the pool competes.

    Those are the places of its own members, and of any pool that has more than are reserved for it.
    It is NONE where one more would get a place, and the number of applications where nobody could.
    """
    kept, (in_pool, in_program) = held[held != NONE], admitted(market, held)
    weakest = np.full(len(market.program), len(market.priority))
    np.minimum.at(weakest, market.pool[kept], market.priority[kept])
    weakest_open = np.full(len(market.places), len(market.priority))
    beyond = in_pool > market.reserved
    np.minimum.at(weakest_open, market.program[beyond], weakest[beyond])
    has_room = (in_program < market.places)[market.program] | (in_pool < market.reserved)
    return np.where(has_room, NONE, np.minimum(weakest, weakest_open[market.program]))


def refused(market: Market, held: Ints, present: Bools) -> Bools:
    """The applications that their person wants more than what they hold."""
    count = len(market.person)
    ends = np.where(present, np.where(held == NONE, count, held), 0)
    return np.asarray(np.arange(count) < ends[market.person])


def is_stable(market: Market, held: Ints, present: Bools) -> bool:
    """Whether no program is over its places, and every refused application is below its bar."""
    claims = refused(market, held, present) & (market.priority > bars(market, held)[market.pool])
    return bool((admitted(market, held)[1] <= market.places).all() and not claims.any())


def improved(before: Ints, after: Ints) -> Bools:
    """Who holds something in `after` that they want more than what they held `before`."""
    return np.asarray((after != NONE) & ((before == NONE) | (after < before)))
