"""Answers to nested problems, such as the same selection under ever looser parity."""

from dataclasses import replace

from app.core.selection.optimizers.solution import Solution, negligible
from app.core.selection.utilities import Utility


def at_least_as_good(utility: Utility, found: Solution, tighter: Solution) -> Solution:
    """The better of `found` and an answer under `tighter` constraints, which is feasible here too.

    A search can end at a local optimum or run out of time, and a looser problem would then seem
    to be worth less than a tighter one. The bound is always that of `found`, because the other
    holds only under the tighter constraints. If the other policy is better by more than rounding,
    the result has not converged, because no search has tried to improve it under these constraints.
    """
    # Evaluations report F as `gradient` gives it, and the order must hold to their last digit.
    other, own = (utility.gradient(solution.p)[0] for solution in (tighter, found))
    if other <= own:
        return found
    return replace(
        tighter,
        value=min(found.value + (other - own), found.bound),
        bound=found.bound,
        converged=found.converged and other - own <= negligible(utility, other),
    )
