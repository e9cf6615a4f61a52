"""The lottery in which each chance is the probability of belonging to the best valid set.

Merits are drawn from their errors many times, and the best valid sets of those draws are the
lottery (Singh, Kempe and Joachims 2021).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from app.core.errors import OutOfTime
from app.core.selection.constraints import Constraints
from app.core.selection.lottery.best_sets import BestSets, size_bounds
from app.core.selection.lottery.kinds import Kinds
from app.core.selection.lottery.leximin import verify_lottery
from app.core.selection.lottery.seats import distinct, share_seats
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.feasibility import feasible_point
from app.core.selection.policies import Distribution
from app.core.types import Bools, Floats, Ints, Progress, no_progress

MOST_CANDIDATES = 10_000
DRAWS = 1_000
_BATCH = 200
# No batch starts after so many integer programs, or so many times candidates. Unlike a limit on
# time, this gives the same lottery on any machine.
_MOST_SEARCHES, _EFFORT = 300, 150_000
_MOST_SEATINGS = 100
# Gains span this much, so that the solver tells apart even those that differ only by the next.
_SPAN = 1e4
# Every error is at least this, on that scale, which settles ties by lot.
_LEAST_ERROR = 1e-3


@dataclass(frozen=True)
class MeritLottery:
    """`chances` are those of `distribution`, and exactly equal for people who are alike.

    `best` is the valid set with the most merit.
    """

    distribution: Distribution
    chances: Floats
    best: Bools
    draws: int

    @property
    def simulation_error(self) -> float:
        """A chance is this near to the exact one at least 19 times in 20."""
        return float(0.98 / np.sqrt(self.draws - 1))


def merit_lottery(
    constraints: Constraints,
    merit: Floats,
    error: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    progress: Progress = no_progress,
) -> MeritLottery:
    """Errors are independent and normal. Raises Infeasible if no set meets the constraints."""
    feasible_point(constraints, whole=True)
    search = BestSets(constraints, deadline)
    scale = _SPAN / (np.ptp(merit) + error.max() or np.abs(merit).max() or 1.0)
    least, most = size_bounds(constraints)
    gains = scale * (merit - (np.median(merit) if least == most else 0))
    spread = np.maximum(scale * error, _LEAST_ERROR)
    best, sets = search.find(gains), list[Bools]()
    allowed = min(_MOST_SEARCHES, _EFFORT / len(merit))
    while len(sets) < DRAWS and search.searches < allowed and not deadline.cut_short:
        for noise in _latin_hypercube(len(merit), rng):
            if deadline.stops() or (found := search.find(gains + spread * noise)) is None:
                break
            sets.append(found)
            progress(len(sets) / DRAWS)
    if best is None or len(sets) < _BATCH:
        raise OutOfTime(
            f"Time ran out after {len(sets)} simulations, and the chances need at least {_BATCH}. "
            "Raise `time_limit`."
        )
    peers = _codes(Kinds(constraints).codes, error)
    distribution, chances = _shared(
        _in_order(np.array(sets), peers, merit), _codes(peers, merit), rng
    )
    verify_lottery(constraints, distribution, chances)
    return MeritLottery(distribution, chances, best, len(sets))


def _latin_hypercube(count: int, rng: np.random.Generator) -> Floats:
    """(_BATCH, count) standard normal numbers, of which each column covers its range evenly."""
    slices = rng.permuted(np.tile(np.arange(_BATCH)[:, None], count), axis=0)
    return np.asarray(special.ndtri((slices + rng.uniform(1e-9, 1 - 1e-9, slices.shape)) / _BATCH))


def _codes(codes: Ints, values: Floats) -> Ints:
    return np.unique(np.c_[codes, values], axis=0, return_inverse=True)[1]


def _in_order(sets: Bools, peers: Ints, merit: Floats) -> Bools:
    """Among `peers`, who differ only in merit, the higher merit gets the seats of whoever won more.

    The exact chances are in that order, so this can only bring the simulated ones nearer to them.
    """
    ordered = np.empty_like(sets)
    ordered[:, np.lexsort((merit, peers))] = sets[:, np.lexsort((sets.sum(axis=0), peers))]
    return ordered


def _shared(sets: Bools, alike: Ints, rng: np.random.Generator) -> tuple[Distribution, Floats]:
    """The sets, with the seats of people who are `alike` shared equally, and everyone's chance."""
    chances = (np.bincount(alike, sets.sum(axis=0)) / (len(sets) * np.bincount(alike)))[alike]
    # All who never win are one kind, and so are all who always do.
    codes = np.unique(np.where(chances % 1 == 0, chances, alike + 2), return_inverse=True)[1]
    members = sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
    panels, counts = np.unique(sets @ members, axis=0, return_counts=True)
    seatings = [share_seats(codes, panels, counts / len(sets), rng)]
    # One seating of many who are tied makes few sets, in which most of them can never meet.
    if len(seatings[0].chances) > len(panels):
        more = min(DRAWS // len(seatings[0].chances), _MOST_SEATINGS) - 1
        seatings += [share_seats(codes, panels, counts / len(sets), rng) for _ in range(more)]
    listed = sparse.vstack([each.sets for each in seatings], format="csr")
    return distinct(listed, np.concatenate([each.chances for each in seatings])), chances
