"""The best split that can be found, checked, with a bound on the best there is."""

from typing import NamedTuple

import numpy as np

from app.core.errors import InvalidInput, VerificationFailed
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.solution import negligible
from app.core.selection.teams import exact, feasibility, worth
from app.core.selection.teams.rules import Rules, members
from app.core.selection.teams.search import Search
from app.core.selection.utilities.base import Utility, as_affine
from app.core.types import Floats, Ints, Progress, no_progress


class Teams(NamedTuple):
    """Teams are numbered in the order of their first members, which says nothing of their worth.

    `bound` is `value` itself where the split is proved best, and ∞ where none is known.
    """

    split: Ints
    worths: Floats
    objective: worth.Objective
    value: float
    bound: float


def form_teams(
    utility: Utility,
    rules: Rules,
    objective: worth.Objective | None,
    seed: int,
    deadline: Deadline,
    progress: Progress = no_progress,
) -> Teams:
    """Without an objective it is the total, or the weakest where all splits have one total."""
    rng = np.random.default_rng(seed)
    objective = objective or ("weakest" if _has_one_total(utility, rules.teams) else "total")

    def worths_of(split: Ints) -> tuple[Floats, float]:
        worths = worth.values(utility, members(split, rules.teams))
        return worths, float(worth.COMBINE[objective].reduce(worths))

    if rules.count <= exact.MOST_PEOPLE:
        feasibility.refuse_by_counting(rules)
        start = exact.best_split(exact.team_table(utility, rules), rules, objective)
        if start is None:
            feasibility.refuse(rules, deadline)
        bound = worths_of(start)[1]
    else:
        start = feasibility.valid_split(rules, rng, deadline)
        bound = worth.upper_bound(utility, rules, objective)
    # After an exact start, this only breaks ties.
    split = Search(utility, rules, objective, start, rng).run(bound, deadline, progress)
    split = np.argsort(np.argsort(np.unique(split, return_index=True)[1]))[split]
    rules.verify(split)
    worths, value = worths_of(split)
    if not np.isfinite(value):
        raise InvalidInput(
            "The best split found has a team that is worth log 0 = −∞, because none of its members "
            "is sure to add to some outcome. Use a positive `offset`.",
            pointer="/utility",
        )
    if value > bound + negligible(utility, value):
        raise VerificationFailed("The teams found are worth more than their own upper bound.")
    proved = value >= bound - worth.rounding(utility, value)
    return Teams(split, worths, objective, value, value if proved else bound)


def _has_one_total(utility: Utility, teams: int) -> bool:
    """Whether every split is known to have the same total, whatever the rules."""
    pairs = utility.pair_matrix()
    if as_affine(utility) or (pairs is not None and not pairs.count_nonzero()):
        return True
    if utility.size > exact.MOST_PEOPLE:
        return False

    def are_equal(worths: Floats) -> bool:
        totals = worth.finite(utility, worths).sum(axis=1)
        return bool(np.ptp(totals) <= worth.rounding(utility, totals[0]))

    if not are_equal(worth.dealt(utility, teams, np.random.default_rng(0))):
        return False
    table = exact.team_table(utility, rules := Rules(utility.size, teams))
    opposite = np.where(np.isfinite(table), -table, table)
    ends = [exact.best_split(each, rules, "total") for each in (table, opposite)]
    return are_equal(np.array([utility.values(members(s, teams)) for s in ends if s is not None]))
