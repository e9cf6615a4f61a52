"""Evaluations: what a policy is worth, what each candidate is worth under it, and its stability."""

import numpy as np

from app.core.selection.merit import Merit, measure, shapley_values
from app.core.selection.policies import Egalitarian, Policy
from app.core.selection.stability import assess_stability
from app.core.selection.swaps import Swap as CoreSwap
from app.core.selection.utilities import Utility
from app.core.types import Floats, Progress, no_progress, stage
from app.schemas.records import Records
from app.schemas.selection.evaluations import (
    CandidateMerit,
    Evaluation,
    EvaluationRequest,
    EvaluationResult,
    GroupSelection,
    Stability,
    Swap,
)
from app.services.context import Context
from app.services.kind import JobKind
from app.services.selection.policies import build_policy
from app.services.selection.population import Population, read_population
from app.services.selection.utilities import build_utility


def evaluate(request: EvaluationRequest, context: Context) -> EvaluationResult:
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
    return EvaluationResult(
        **dict(evaluation), warnings=context.warnings, provenance=context.provenance()
    )


def evaluate_policy(
    population: Population,
    utility: Utility,
    policy: Policy,
    context: Context,
    *,
    seed: int,
    shapley: bool = False,
    stability: bool = True,
    progress: Progress = no_progress,
) -> Evaluation:
    """Everything that an evaluation reports, for results that extend it."""
    merit = measure(utility, policy, stage(progress, 0, 0.2))
    values = merit.emc if isinstance(policy, Egalitarian) else None
    if shapley and values is None:
        values = shapley_values(utility, stage(progress, 0.2, 0.4))
    stable = None
    if stability:
        later = stage(progress, 0.4, 1)
        stable = describe_stability(population, utility, policy, merit, context, seed, later)
    p = policy.probabilities
    groups, parity_gap = describe_groups(population, p, context)
    return Evaluation(
        method="exact" if stable is None or stable.swap_deviation_error is None else "sampled",
        expected_utility=merit.expected_utility,
        expected_size=None if p is None else float(p.sum()),
        stability=stable,
        groups=groups,
        parity_gap=parity_gap,
        candidates=Records(
            CandidateMerit,
            id=population.ids,
            probability=p,
            emc=merit.emc,
            contribution=merit.contribution,
            shapley=values,
            group=population.group_of_each(),
        ),
    )


def describe_stability(
    population: Population,
    utility: Utility,
    policy: Policy,
    merit: Merit,
    context: Context,
    seed: int,
    progress: Progress = no_progress,
) -> Stability:
    rng = np.random.default_rng(seed)
    found = assess_stability(utility, policy, merit, rng=rng, progress=progress)
    if found.swap_error is not None:
        context.warn(
            "swap_deviation_sampled",
            "There are too many pairs to look at, so the swap deviation is estimated from a "
            "sample of them. Every other figure is exact.",
        )
    if not found.worst_proven:
        context.warn(
            "worst_swaps_partial",
            "The worst swaps are the worst among the pairs that were looked at. Their gains are "
            "exact, and worse ones may exist.",
        )
    return Stability(
        swap_deviation=found.swap_deviation,
        swap_deviation_error=found.swap_error,
        local_deviation=found.local_deviation,
        swap_stable=found.swap_stable,
        locally_stable=found.locally_stable,
        tolerance=found.tolerance,
        worst_swaps=[describe_swap(swap, population) for swap in found.worst_swaps],
    )


def describe_swap(swap: CoreSwap, population: Population) -> Swap:
    return Swap(
        remove=population.ids[swap.removed],
        add=population.ids[swap.added],
        gain=swap.gain,
        probability_gap=swap.probability_gap,
    )


def describe_groups(
    population: Population, p: Floats | None, context: Context
) -> tuple[list[GroupSelection], float | None]:
    """Selection by group, and the parity gap."""
    if population.groups is None:
        return [], None
    codes, labels = population.groups
    if len(labels) == 1:
        context.warn("one_group", "All candidates are in one group, so parity compares nothing.")
    sizes = np.bincount(codes)
    selected = None if p is None else np.bincount(codes, p)
    groups = [
        GroupSelection(
            group=label,
            size=int(sizes[g]),
            expected_selected=None if selected is None else float(selected[g]),
            selection_rate=None if selected is None else float(selected[g] / sizes[g]),
        )
        for g, label in enumerate(labels)
    ]
    return groups, None if selected is None else float(np.ptp(selected / sizes))


FOUR_PEOPLE = {
    "candidates": ["A", "B", "C", "D"],
    "utility": {
        "kind": "table",
        "sets": [
            {"members": ["A", "B"], "value": 1},
            {"members": ["A", "C"], "value": 0.5},
            {"members": ["C", "D"], "value": 0.5},
        ],
    },
}

KIND = JobKind(
    name="evaluation",
    path="/v1/selection/evaluations",
    summary="Measure merit under a policy",
    description=(
        "Gives a policy's expected utility, each candidate's expected marginal contribution "
        "(EMC), the selection rate of each group, and whether adding or swapping someone would "
        "gain. Everything is exact, unless `method` says that the swap deviation was sampled."
    ),
    request=EvaluationRequest,
    result=EvaluationResult,
    run=evaluate,
    table="candidates",
    example={**FOUR_PEOPLE, "policy": {"kind": "set", "members": ["A", "C"]}, "shapley": True},
)
