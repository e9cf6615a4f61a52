"""What teams and splits are worth, and the most that any split can be worth."""

from typing import Literal

import numpy as np

from app.core.selection.optimizers.small_teams import most_added
from app.core.selection.optimizers.solution import negligible
from app.core.selection.teams.rules import Rules, members
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats, Ints

Objective = Literal["total", "weakest"]

COMBINE = {"total": np.add, "weakest": np.minimum}
_BATCH, _DEALS = 4096, 25


def values(utility: Utility, sets: Bools) -> Floats:
    """U of each of any number of sets."""
    starts = range(0, len(sets), _BATCH)
    return np.concatenate([np.empty(0), *(utility.values(sets[s : s + _BATCH]) for s in starts)])


def finite(utility: Utility, worths: Floats) -> Floats:
    """With −∞ as a number far below any other, so that a search can count such teams."""
    return np.where(np.isneginf(worths), -1e9 * utility.scale, worths)


def rounding(utility: Utility, value: float) -> float:
    return negligible(utility, value, 1e-12)


def contributions(utility: Utility, split: Ints, worths: Floats) -> Floats:
    """U(their team) − U(their team without them) for each person. It can be ∞."""
    others = split[:, None] == split
    np.fill_diagonal(others, False)
    return np.asarray(worths[split] - values(utility, others))


def dealt(utility: Utility, teams: int, rng: np.random.Generator) -> Floats:
    """(deals, teams): the teams' worths in some random splits, which heed no rule."""
    splits = (rng.permutation(utility.size) % teams for _ in range(_DEALS))
    return np.array([values(utility, members(split, teams)) for split in splits])


def upper_bound(utility: Utility, rules: Rules, objective: Objective) -> float:
    """No split is worth more. It is ∞ where the utility tells nothing of its structure.

    The K teams' indicators average to 1/K, so a concave majorant M gives a total of at most
    K M(1/K), as if every team had an equal share of everyone. The weakest has at most the mean.
    """
    teams, totals = rules.teams, [np.inf]
    if majorant := utility.majorant():
        totals.append(teams * majorant.gradient(np.full(utility.size, 1 / teams))[0])
    if utility.pair_matrix() is not None:
        nobody = utility.value(np.zeros(utility.size, dtype=np.bool_))
        totals.append(teams * nobody + most_added(utility, rules.largest).sum())
    if (listed := utility.listed_sets()) is not None:
        # Each person brings at most their share of the best listed team that they are in.
        sets, most = listed.sets.tocoo(), np.zeros(utility.size)
        sizes = np.diff(listed.sets.indptr)[sets.row]
        fits = (sizes >= rules.smallest) & (sizes <= rules.largest)
        np.maximum.at(most, sets.col, fits * (listed.values[sets.row] - listed.default) / sizes)
        totals.append(teams * listed.default + most.sum())
    bound = float(min(totals)) / (teams if objective == "weakest" else 1)
    if utility.has_whole_values():
        return float(np.floor(bound + min(rounding(utility, bound), 0.5)))
    return bound
