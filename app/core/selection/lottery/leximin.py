"""The lottery over valid sets whose lowest chance is highest, then its next lowest, and so on.

Fractional panels give the best chances that are conceivable. If whole panels can be mixed to those
chances, as they usually can, that mixture is the answer. Otherwise column generation takes over.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from app.core.errors import OutOfTime, VerificationFailed
from app.core.selection.constraints import SET_TOLERANCE, Constraints
from app.core.selection.lottery.columns import Mixed, leximin_mixture
from app.core.selection.lottery.households import Households
from app.core.selection.lottery.kinds import Kinds
from app.core.selection.lottery.levels import fractional_leximin, settled
from app.core.selection.lottery.mixing import mix_sets
from app.core.selection.lottery.peeling import peel
from app.core.selection.lottery.seats import share_seats
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.feasibility import feasible_point
from app.core.selection.policies import Distribution
from app.core.types import Bools, Floats, Progress, no_progress, stage

_LEAST_WEIGHT = 1e-11
# Whether someone can be selected at all must be known, so it gets this long even when time is up.
_LEAST_SECONDS = 30.0
# After this many searches whose housemates could not be parted, every household is a constraint.
_ATTEMPTS = 2


@dataclass(frozen=True)
class Lottery:
    """`chances` are those of `distribution`, and exactly equal for people who are alike.

    `possible` says who is in some valid set. No lottery gives all of them more than `bound`.
    `proven` says that the chances are leximin, to within about 1e-6.
    """

    distribution: Distribution
    chances: Floats
    possible: Bools
    bound: float
    proven: bool


def leximin_lottery(
    constraints: Constraints,
    rng: np.random.Generator,
    deadline: Deadline,
    progress: Progress = no_progress,
) -> Lottery:
    """Raises Infeasible if no set meets the constraints."""
    first, households = feasible_point(constraints, whole=True), Households(constraints)
    kept = households.hard_to_part()
    for attempt in itertools.count(1):
        kinds = Kinds(households.keeping(kept))
        known = np.bincount(kinds.codes, first).astype(np.float64)
        mixed = _mix(kinds, known[None], rng, deadline, progress)
        panels, weights = _distinct_panels(mixed)
        seated = share_seats(kinds.codes, panels, weights, rng)
        distribution, failed = households.part(seated, kinds.codes, rng)
        if not failed.any():
            break
        kept = kept | failed if attempt < _ATTEMPTS else households.shared
    distribution = mix_sets(distribution, households.others, households.homes, rng)
    # Twelve digits hide the rounding that would tell equal chances of two kinds apart.
    chances = (weights @ panels / kinds.sizes).round(12)[kinds.codes]
    verify_lottery(constraints, distribution, chances)
    possible = (kinds.upper > 0)[kinds.codes]
    lowest = float(chances[possible].min(initial=1.0))
    return Lottery(distribution, chances, possible, max(mixed.bound, lowest), mixed.proven)


def _distinct_panels(mixed: Mixed) -> tuple[Floats, Floats]:
    panels, places = np.unique(mixed.panels, axis=0, return_inverse=True)
    weights = np.bincount(places, mixed.weights)
    used = weights > _LEAST_WEIGHT
    return panels[used], weights[used] / weights[used].sum()


def _mix(
    kinds: Kinds, known: Floats, rng: np.random.Generator, deadline: Deadline, progress: Progress
) -> Mixed:
    """The mixture of panels. Kinds that are in no valid panel get an upper count of 0."""
    while np.isnan(settled(kinds)).any():
        targets = fractional_leximin(kinds)
        half = Deadline(deadline.remaining / 2)
        peeled = peel(kinds, targets * kinds.sizes, rng, half, stage(progress, 0.05, 0.7))
        known = _covering(kinds, np.vstack([known, peeled.panels]), deadline)
        impossible = ~known.any(axis=0) & (kinds.upper > 0)
        kinds.upper[impossible] = 0
        if peeled.complete:
            lowest = float(targets[kinds.upper > 0].min(initial=1.0))
            return Mixed(peeled.panels, peeled.weights, lowest, proven=True)
        if not impossible.any():
            panels = np.unique(known, axis=0)
            mixed = leximin_mixture(kinds, panels, deadline, stage(progress, 0.7, 0.95))
            deadline.cut_short |= half.cut_short
            return mixed
    return Mixed(known[:1], np.ones(1), 1.0, proven=True)


def possible_people(constraints: Constraints, known: Bools, deadline: Deadline) -> Bools:
    """Who is in some valid set, given some people who are `known` to be."""
    kinds = Kinds(constraints)
    panels = _covering(kinds, np.bincount(kinds.codes, known)[None].astype(np.float64), deadline)
    return np.asarray((panels.any(axis=0) & (kinds.upper > 0))[kinds.codes])


def _covering(kinds: Kinds, panels: Floats, deadline: Deadline) -> Floats:
    """`panels`, and more until every kind that is in some valid panel is in one of them."""
    limit = Deadline(max(deadline.remaining, _LEAST_SECONDS))
    while (missing := ~panels.any(axis=0) & (kinds.upper > 0)).any():
        found = kinds.find(missing.astype(np.float64), limit, gap=0.5)
        if found.panel is not None and found.panel[missing].any():
            panels = np.vstack([panels, found.panel])
        elif found.bound < 1 - 1e-6:
            break
        elif limit.stops():
            raise OutOfTime("Time ran out before it was known who can be selected at all.")
        else:
            raise VerificationFailed("The solver could not tell who can be selected at all.")
    return panels


def verify_lottery(constraints: Constraints, distribution: Distribution, chances: Floats) -> None:
    sets, totals = distribution.sets, constraints.totals
    valid = totals.admits(totals.extremes(sets), SET_TOLERANCE).all()
    valid &= sets[:, constraints.include].sum() == sets.shape[0] * len(constraints.include)
    valid &= sets[:, constraints.exclude].nnz == 0 and sets.data.max(initial=1) == 1
    if parity := constraints.parity:
        gaps = parity.gaps((sets @ parity.membership.T).toarray())
        valid &= gaps.max() <= parity.tolerance + SET_TOLERANCE
    # Sums in another order may round differently, so each set's own check has the last word.
    for members in () if valid else distribution.components():
        constraints.verify(members > 0)
    if np.abs(distribution.probabilities - chances).max() > 1e-9:
        raise VerificationFailed("The lottery's sets do not add up to its chances.")
