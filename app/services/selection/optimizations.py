"""Optimizations: the best policy of a family under constraints, with a bound on the best."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from app.core.errors import Infeasible, VerificationFailed
from app.core.selection.constraints import Constraints, Limit
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.feasibility import feasible_point
from app.core.selection.optimizers.optimizer import Family, Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.optimizers.solution import Solution
from app.core.selection.policies import Independent
from app.core.text import quote_all
from app.core.types import Floats, stage
from app.schemas.selection.optimizations import (
    FoundPolicy,
    OptimizationRequest,
    OptimizationResult,
    Step,
)
from app.schemas.selection.policies import LinearPolicy, SetPolicy, SoftmaxPolicy, ThresholdPolicy
from app.services.context import Context
from app.services.kind import JobKind
from app.services.selection.constraints import build_constraints
from app.services.selection.draws import draw_members, finite_or_none, judge_draw
from app.services.selection.evaluations import FOUR_PEOPLE, evaluate_policy
from app.services.selection.features import warn_if_features_are_groups
from app.services.selection.population import Population, distinct_columns, read_population
from app.services.selection.relaxations import offering_relaxation
from app.services.selection.utilities import build_utility


def optimize(request: OptimizationRequest, context: Context) -> OptimizationResult:
    population = read_population(request, context)
    utility = build_utility(request.utility, population, context)
    constraints = build_constraints(request.constraints, population)
    features = read_features(request.feature_columns, population, "/feature_columns")
    deadline = start_clock(request.time_limit, context)
    optimizer = Optimizer(Problem(utility, constraints, request.seed, deadline))

    def misses(looser: Constraints) -> Floats | None:
        problem = Problem(utility, looser, request.seed, deadline)
        return None if features is None else Optimizer(problem).nearest_miss(features)

    with offering_relaxation(constraints, whole=request.family == "set", misses=misses):
        found = optimizer.optimize(request.family, features, stage(context.progress, 0, 0.7))
    for code, message in cautions(found, request.family, optimizer, population):
        context.warn(code, message)
    policy = Independent(found.p)
    evaluation = evaluate_policy(
        population,
        utility,
        policy,
        context,
        seed=request.seed,
        stability=request.stability,
        progress=stage(context.progress, 0.7, 1),
    )
    assert evaluation.expected_utility is not None
    bound, gap = certificate(found, evaluation.expected_utility)
    members = draw_members(policy, population, constraints, "balanced", request.seed)
    judge_draw(constraints, members, context)
    return OptimizationResult(
        **dict(evaluation),
        family=request.family,
        policy=_as_request(found, request, population),
        selected=population.ids_of(members),
        selected_utility=finite_or_none(utility.value(members), context),
        upper_bound=bound,
        optimality_gap=gap,
        converged=found.converged,
        iterations=len(found.trace) - 1,
        trace=[Step(iteration=k, expected_utility=value) for k, value in enumerate(found.trace)],
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def read_features(columns: list[str] | None, population: Population, pointer: str) -> Floats | None:
    if columns is None:
        return None
    names = distinct_columns(population.table(pointer), columns, pointer)
    groups = list(population.groups.labels[0]) if population.groups else []
    warn_if_features_are_groups(population.table(pointer), names, groups)
    return np.stack([population.numbers(name, f"{pointer}/{k}") for k, name in enumerate(names)]).T


def start_clock(seconds: float, context: Context, *, parts: int = 1) -> Deadline:
    """A job's `parts` searches end well before it would be killed, so that answers are kept."""
    return Deadline(min(seconds, context.limits.max_job_seconds / (2 * parts)))


def certificate(found: Solution, expected_utility: float) -> tuple[float | None, float | None]:
    """The upper bound and the gap. The evaluation may round the value differently."""
    if not np.isfinite(found.bound):
        return None, None
    gap = found.bound - found.value
    return expected_utility + gap, gap


def cautions(
    found: Solution, family: Family, optimizer: Optimizer, population: Population
) -> Iterator[tuple[str, str]]:
    """The code and message of each warning that an answer needs."""
    if optimizer.problem.deadline.cut_short:
        yield (
            "time_limit",
            "The search stopped at its time limit. This is the best policy that it had found, and "
            "another run may differ.",
        )
    elif not found.converged:
        yield (
            "not_converged",
            "The search ended without showing that no small change gains. The constraints hold. "
            "Where there is an `optimality_gap`, it is the most that any change could gain.",
        )
    if family == "set" and not found.p.any():
        yield "nobody_selected", _why_nobody(optimizer.problem.constraints)
    if len(tied := optimizer.tied(family, found)):
        names = quote_all([population.ids[position] for position in tied.tolist()])
        yield (
            "tie",
            f"A tie decided this: an equally good choice treats {names} differently. "
            "Merit does not settle it, so consider a draw.",
        )
    if family == "set" and (lottery := optimizer.far_better_lottery(found)) is not None:
        yield (
            "parity_needs_lottery",
            f"Few sets of whole people meet so tight a parity, and the best found is worth "
            f"{found.value:.6g}. The `linear` family meets it in expectation, and is worth "
            f"{lottery:.6g}. Use that, or loosen parity.",
        )


def _why_nobody(constraints: Constraints) -> str:
    somebody = Limit("somebody", "", np.ones(constraints.count), low=1)
    try:
        with suppress(VerificationFailed):
            feasible_point(replace(constraints, counts=(*constraints.counts, somebody)), whole=True)
    except Infeasible as error:
        words = constraints.descriptions()
        conflict = [name for name in error.members["conflict"] if name in words]
        reason = " and ".join(words[name] for name in conflict)
        text = f"Nobody can be selected, because {reason}."
        if (parity := constraints.parity) and "parity" in conflict and parity.tolerance == 0:
            text += (
                " With groups of these sizes, it takes at least "
                f"{parity.smallest_equal_set:,} people to give them exactly the same rate."
            )
        return text
    return "The best choice found is to select nobody: no allowed set was found to be worth more."


def _as_request(
    found: Solution, request: OptimizationRequest, population: Population
) -> FoundPolicy:
    # These lists can hold a million entries that need no validation.
    if request.family == "set":
        return SetPolicy.model_construct(kind="set", members=population.ids_of(found.p > 0))
    if request.family == "linear":
        return LinearPolicy.model_construct(kind="linear", probabilities=found.p.tolist())
    if request.family == "softmax":
        return SoftmaxPolicy.model_construct(
            kind="softmax", theta=found.parameters.tolist(), beta=1.0
        )
    *coefficients, intercept = found.parameters.tolist()
    named = dict(zip(request.feature_columns or [], coefficients, strict=True))
    return ThresholdPolicy(kind="threshold", coefficients=named, intercept=intercept)


KIND = JobKind(
    name="optimization",
    path="/v1/selection/optimizations",
    summary="Find the best policy",
    description=(
        "Searches a family of policies for the highest expected utility under parity, size, "
        "budget, quota, limit, include and exclude constraints. The answer is checked against "
        "them, evaluated, and comes with an upper bound. Constraints that cannot hold together "
        "give an `infeasible` problem, whose `conflict` names them and whose `relaxation` is the "
        "smallest change that would work."
    ),
    request=OptimizationRequest,
    result=OptimizationResult,
    run=optimize,
    table="candidates",
    example={**FOUR_PEOPLE, "family": "set", "constraints": {"size": {"max": 2}}},
)
