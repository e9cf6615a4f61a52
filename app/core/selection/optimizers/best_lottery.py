"""The `linear` and `softmax` families: policy gradient from several starts.

F has local optima, so the starts are the majorant's maximum (without one, the feasible point
nearest to p = 1/2), a perturbation of it, seeded random points in a small population, and the best
set. The search ends early once the bound shows that no further start could gain.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from app.core.errors import InvalidInput
from app.core.selection.optimizers.policy_gradient import ascend
from app.core.selection.optimizers.problem import MOST_FOR_SOLVER, Problem
from app.core.selection.optimizers.solution import Solution, negligible
from app.core.types import Floats, Progress, no_progress

# σ(−60) is 1e-26, so even a million such probabilities add nothing that a constraint could see.
_MAX_THETA = 60.0
_RANDOM_STARTS = 8


def best_lottery(
    problem: Problem,
    best_set: Callable[[], Solution | None],
    progress: Progress = no_progress,
    *,
    natural: bool,
) -> Solution:
    """The best local optimum found. `best_set` gives the `set` family's answer, if there is one."""
    utility, constraints, deadline = problem.utility, problem.constraints, problem.deadline
    progress(0.05)
    if not constraints.couples_candidates and (whole := best_set()):
        # A lottery is then a mixture of feasible sets, and cannot beat the best of them.
        found = ascend(utility, problem.polytope, whole.p, deadline, natural=natural)
        # A close majorant gives the bound with or without constraints, so that gaps compare.
        close = utility.majorant_fit == "close"
        return replace(found, bound=problem.lottery_bound(found.p) if close else whole.bound)
    best: Solution | None = None
    refusal: InvalidInput | None = None
    for tried, start in enumerate(_starts(problem, best_set), start=1):
        try:
            found = ascend(utility, problem.polytope, start, deadline, natural=natural)
        except InvalidInput as error:
            refusal = error
            continue
        progress(tried / (tried + 3))
        if constraints.violations(found.p):
            continue
        if best is None or _is_better(problem, found, best):
            best = replace(found, bound=problem.lottery_bound(found.p))
        if _is_proven(problem, best) or deadline.stops():
            break
    if best is None and refusal:
        raise refusal
    if best is None:
        value = utility.expected(problem.feasible)
        return Solution(problem.feasible, value, False, [value], problem.lottery_bound(start))
    return best


def as_softmax(problem: Problem, solution: Solution) -> Solution:
    """The same policy as softmax parameters: θ = logit(p), limited to ±60, with β = 1."""
    theta = np.clip(logit(solution.p), -_MAX_THETA, _MAX_THETA)
    p = expit(theta)
    return replace(solution, p=p, value=problem.utility.expected(p), parameters=theta)


def _is_better(problem: Problem, found: Solution, best: Solution) -> bool:
    noise = negligible(problem.utility, best.value, 1e-12)
    return found.value > best.value + (-noise if found.converged > best.converged else noise)


def _is_proven(problem: Problem, best: Solution) -> bool:
    """Whether the bound shows that no further start could gain enough to matter.

    In a large population a start costs seconds, so a wider gap is accepted there.
    """
    share = 1e-6 if problem.constraints.count > MOST_FOR_SOLVER else 1e-9
    return best.converged and best.bound - best.value <= negligible(
        problem.utility, best.value, share
    )


def _starts(problem: Problem, best_set: Callable[[], Solution | None]) -> Iterator[Floats]:
    count, rng = problem.constraints.count, np.random.default_rng(problem.seed)
    relaxed = problem.first_guess()
    yield relaxed
    # Equal candidates share their places equally in the relaxation, which is a saddle point.
    yield problem.nearest(relaxed + relaxed * (1 - relaxed) * rng.uniform(-1, 1, count))
    # A close majorant is tight for many candidates, and distant starts find nothing more.
    if count <= (300 if problem.utility.majorant_fit == "close" else MOST_FOR_SOLVER):
        for attempt in range(_RANDOM_STARTS):
            yield problem.nearest(rng.random(count) if attempt % 2 else rng.beta(0.2, 0.2, count))
    if whole := best_set():
        yield whole.p
