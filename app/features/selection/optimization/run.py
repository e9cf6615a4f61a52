"""Optimizations: the best policy of a family under constraints, with a bound on the best."""

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.optimizers.solution import Solution
from app.core.selection.policies import Independent
from app.core.types import Bools, Floats, stage
from app.features.selection.optimization.schemas import (
    FoundPolicy,
    OptimizationRequest,
    OptimizationResult,
    SearchStep,
)
from app.features.selection.shared.constraints import build_constraints, describe_constraints
from app.features.selection.shared.drawing import draw_members, finite_or_none, judge_draw
from app.features.selection.shared.merit import evaluate_policy
from app.features.selection.shared.population import Population, read_population
from app.features.selection.shared.quota_table import with_table_quotas
from app.features.selection.shared.relaxations import offering_relaxation
from app.features.selection.shared.schemas import constraints as schemas
from app.features.selection.shared.schemas.policies import (
    LinearPolicy,
    SetPolicy,
    SoftmaxPolicy,
    ThresholdPolicy,
)
from app.features.selection.shared.search import (
    cautions,
    certificate,
    in_request_order,
    read_features,
    start_clock,
    tied_ids,
)
from app.features.selection.shared.utilities import build_utility
from app.services.context import Context


def run(request: OptimizationRequest, context: Context) -> OptimizationResult:
    population = read_population(request, context)
    utility = build_utility(request.utility, population, context)
    spec = with_table_quotas(request.constraints, context)
    constraints = build_constraints(spec, population)
    features = read_features(request.feature_columns, population, "/feature_columns")
    found, members, tied = _search(
        request, spec, population.in_lot_order(request.seed), features, context
    )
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
    evaluation.tied = tied
    assert evaluation.expected_utility is not None
    bound, gap = certificate(found, evaluation.expected_utility)
    judge_draw(constraints, members, context)
    return OptimizationResult(
        **dict(evaluation),
        constraints=spec,
        constraints_met=describe_constraints(
            constraints, members if request.family == "set" else found.p
        ),
        family=request.family,
        policy=_as_request(found, request, population),
        selected=population.ids_of(members),
        selected_utility=finite_or_none(utility.value(members), context),
        upper_bound=bound,
        optimality_gap=gap,
        converged=found.converged,
        iterations=len(found.trace) - 1,
        trace=[
            SearchStep(iteration=k, expected_utility=value) for k, value in enumerate(found.trace)
        ],
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _search(
    request: OptimizationRequest,
    spec: schemas.Constraints,
    drawn: Population,
    features: Floats | None,
    context: Context,
) -> tuple[Solution, Bools, list[str]]:
    """The best policy, one draw from it and those who are tied, all in the order of the request."""
    utility = build_utility(request.utility, drawn, context)
    constraints = build_constraints(spec, drawn)
    features = None if features is None else features[drawn.rows]
    deadline = start_clock(request.time_limit, context)
    optimizer = Optimizer(Problem(utility, constraints, request.seed, deadline))

    def misses(looser: Constraints) -> Floats | None:
        problem = Problem(utility, looser, request.seed, deadline)
        return None if features is None else Optimizer(problem).nearest_miss(features)

    with offering_relaxation(constraints, spec, whole=request.family == "set", misses=misses):
        found = optimizer.optimize(request.family, features, stage(context.progress, 0, 0.7))
    tied = tied_ids(found, request.family, optimizer, drawn)
    for code, message in cautions(found, request.family, optimizer, drawn, tied):
        context.warn(code, message)
    members = draw_members(Independent(found.p), drawn, constraints, "balanced", request.seed)
    return in_request_order(found, request.family, drawn), drawn.restore(members), tied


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
