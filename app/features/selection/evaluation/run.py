"""Evaluations: what a policy is worth, what each candidate is worth under it, and its stability."""

from app.features.selection.evaluation.schemas import EvaluationResult
from app.features.selection.shared.merit import evaluate_policy
from app.features.selection.shared.policies import build_policy, rank
from app.features.selection.shared.population import read_population
from app.features.selection.shared.schemas.merit import EvaluationRequest
from app.features.selection.shared.schemas.policies import RankingPolicy
from app.features.selection.shared.utilities import build_utility
from app.services.context import Context


def run(request: EvaluationRequest, context: Context) -> EvaluationResult:
    population = read_population(request, context)
    evaluation = evaluate_policy(
        population,
        build_utility(request.utility, population, context),
        build_policy(request.policy, population, context),
        context,
        seed=request.seed,
        shapley=request.shapley,
        stability=request.stability,
        progress=context.progress,
    )
    if isinstance(request.policy, RankingPolicy):
        evaluation.tied = rank(request.policy, population, context, "/policy")[1]
    return EvaluationResult(
        **dict(evaluation), warnings=context.warnings, provenance=context.provenance()
    )
