"""What a policy is worth, what each candidate is worth under it, and how stable it is."""

import numpy as np

from app.core.selection.merit import Merit, measure, shapley_values
from app.core.selection.policies import Egalitarian, Policy
from app.core.selection.stability import assess_stability
from app.core.selection.swaps import Swap as CoreSwap
from app.core.selection.utilities import Utility
from app.core.types import Floats, Progress, no_progress, stage
from app.core.warnings import Code
from app.features.selection.shared.population import Population
from app.features.selection.shared.schemas.merit import (
    CandidateMerit,
    Evaluation,
    GroupSelection,
    Stability,
    Swap,
)
from app.schemas.records import Records
from app.services.context import Context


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
            carried=population.carried(),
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
            Code.SWAP_DEVIATION_SAMPLED,
            "There are too many pairs to look at, so the gain from all swaps is estimated from a "
            "sample of them. Every other figure is exact.",
        )
    if not found.worst_proven:
        context.warn(
            Code.WORST_SWAPS_PARTIAL,
            "The swaps listed gain the most among the pairs that were looked at. Their gains are "
            "exact, and others may gain more.",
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
        context.warn(Code.ONE_GROUP, "All candidates are in one group, so no gap can be found.")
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
