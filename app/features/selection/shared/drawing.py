"""Drawing one set from a policy, and judging it against the constraints."""

import numpy as np

from app.core.selection.constraints import Constraints
from app.core.selection.draws import draw_independent, draw_with_counts
from app.core.selection.policies import Distribution, Mixture
from app.core.types import Bools
from app.core.warnings import Code
from app.features.selection.shared.constraints import MOST_WARNED, describe_violations
from app.features.selection.shared.population import Population
from app.features.selection.shared.schemas.constraints import Violation
from app.features.selection.shared.schemas.policies import Method
from app.services.context import Context


def warn_if_numbered(population: Population, context: Context) -> None:
    if population.numbered:
        context.warn(
            Code.ROW_NUMBERS_AS_IDS,
            "People are named by row number, so whoever reorders the rows changes who is drawn. "
            "For a draw that others can check, give `id_column`.",
        )


def draw_members(
    policy: Mixture, population: Population, constraints: Constraints, method: Method, seed: int
) -> Bools:
    """`constraints` are those that the policy was optimized under.

    A draw's own `utility` and `constraints` only judge it, so that adding them never changes it.
    """
    rng = np.random.default_rng(seed)
    if isinstance(policy, Distribution):
        chosen = rng.choice(len(policy.chances), p=policy.chances)
        return np.asarray(policy.sets[[chosen]].toarray()[0] > 0)
    if method == "independent":
        return draw_independent(policy.probabilities, rng)
    groups = population.groups.codes if population.groups else None
    return draw_with_counts(policy.probabilities, groups, constraints, rng)


def judge_draw(constraints: Constraints, members: Bools, context: Context) -> list[Violation]:
    violations = describe_violations(constraints, members)
    for violation in violations[:MOST_WARNED]:
        context.warn(
            Code.DRAW_MISSES_CONSTRAINT,
            f"The draw that is listed misses a rule: {violation.message}. Only a lottery over "
            "whole panels, or the best selection with `family=set`, is sure to meet every rule.",
        )
    return violations


def finite_or_none(utility: float, context: Context) -> float | None:
    if np.isfinite(utility):
        return utility
    context.warn(
        Code.INFINITE_UTILITY,
        "With an `offset` of 0, a total can be 0 and the worth −∞, so no worth is given.",
    )
    return None
