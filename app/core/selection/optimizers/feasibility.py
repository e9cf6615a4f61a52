"""A selection that satisfies the constraints, or the constraints that are in conflict."""

from app.core.errors import Infeasible
from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.headcounts import Headcounts
from app.core.text import first_few
from app.core.types import Bools, Floats

_CONFLICT_SECONDS = 10.0
_MOST_DESCRIBED = 12


def nearest_set(
    constraints: Constraints, target: Floats, merit: Floats, deadline: Deadline | None = None
) -> Bools | None:
    """The feasible set with headcounts nearest to `target`'s, as in `Headcounts.nearest`."""
    selection = Headcounts(constraints, whole=True, deadline=deadline).nearest(target, merit)
    return None if selection is None else selection > 0.5


def feasible_point(constraints: Constraints, *, whole: bool) -> Floats:
    """Some set (`whole`) or lottery that satisfies everything. Raises Infeasible otherwise."""
    point = any_point(constraints, whole=whole)
    if point is not None:
        return point
    words = conflict(constraints, whole=whole).descriptions()
    reasons = first_few(words.values(), _MOST_DESCRIBED, "; ", of=len(words))
    problem = "These rules cannot hold together" if len(words) > 1 else "This rule cannot hold"
    detail = f"{problem} among {constraints.count:,} candidates: {reasons}."
    if whole and any_point(constraints, whole=False) is not None:
        detail += (
            " Whole people cannot meet them. To meet them on average, ask for the best selection "
            "with `family=linear`."
        )
    raise Infeasible(detail, pointer="/constraints", conflict=list(words), rules=[*words.values()])


def any_point(constraints: Constraints, *, whole: bool) -> Floats | None:
    """Some set (`whole`) or lottery that satisfies everything, or None if there is none."""
    contradicts = any(limit.low > limit.high for limit in constraints.limits)
    if contradicts or (constraints.lower > constraints.upper).any():
        return None
    if not constraints.violations(constraints.lower > 0):
        return constraints.lower
    return Headcounts(constraints, whole=whole).nearest(constraints.lower, 0 * constraints.lower)


def conflict(constraints: Constraints, *, whole: bool) -> Constraints:
    """A subset of infeasible constraints that is infeasible, and feasible without any one of them.

    A deletion filter drops each run of constraints that the conflict does not need, and halves a
    run that it does. If that takes too long, the subset may keep some that it does not need.
    """
    runs, deadline = [list(constraints.descriptions())], Deadline(_CONFLICT_SECONDS)
    while runs and not deadline.stops():
        run = runs.pop()
        if any_point(relaxed := constraints.without(*run), whole=whole) is None:
            constraints = relaxed
        elif half := len(run) // 2:
            runs += [run[half:], run[:half]]
    return constraints
