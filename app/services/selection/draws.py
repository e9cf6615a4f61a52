"""Draws: one set from a policy, repeatable from its seed."""

import secrets
from dataclasses import replace

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.constraints import Constraints
from app.core.selection.draws import draw_independent, draw_with_counts
from app.core.selection.policies import Distribution, Egalitarian, Independent, Mixture
from app.core.selection.public_draw import TicketList, text_to_number
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats
from app.schemas.records import Records
from app.schemas.selection.constraints import Violation
from app.schemas.selection.draws import (
    ONE_OF_ITS_SETS,
    DrawnCandidate,
    DrawnGroup,
    DrawRequest,
    DrawResult,
    Method,
)
from app.services.context import Context
from app.services.kind import JobKind
from app.services.selection.constraints import MOST_WARNED, build_constraints, describe_violations
from app.services.selection.inheritance import inherit
from app.services.selection.policies import as_listed, build_policy, ticket_list
from app.services.selection.population import Population, read_population
from app.services.selection.utilities import build_utility


def draw(request: DrawRequest, context: Context) -> DrawResult:
    population = read_population(request, context)
    policy = build_policy(request.policy, population, context)
    if isinstance(policy, Egalitarian):
        raise InvalidInput(
            "The egalitarian policy's weights are not probabilities, so nothing can be drawn from "
            "it. For equal chances use `linear` with one probability for all.",
            pointer="/policy/kind",
        )
    inherited = inherit(request.policy, population, context)
    population = replace(population, groups=population.groups or inherited.groups)
    own = request.constraints and build_constraints(request.constraints, population)
    listed = as_listed(request.policy, context)
    tickets = ticket_list(listed) if listed else None
    _check_commitment(request.commitment, tickets)
    if listed and request.method != "balanced":
        context.warn("unused_field", f"`method` had no effect, because {ONE_OF_ITS_SETS}.")
    seed, ticket = secrets.randbelow(2**53) if request.seed is None else request.seed, None
    if request.seed_text is None:
        members = draw_members(policy, population, inherited.constraints, request.method, seed)
    elif listed and tickets:
        seed, ticket = 0, tickets.ticket(request.seed_text)
        members = population.mask(listed.sets[tickets.holder(ticket)].members, "/policy")
    else:
        seed, members = 0, _draw_by_id(request, policy.probabilities, population, context)
    if request.seed_text is not None:
        warn_if_numbered(population, context)
    violations = judge_draw(inherited.constraints, members, context)
    violations += judge_draw(own, members, context) if own else []
    violations = list({(v.constraint, v.message): v for v in violations}.values())
    worth = expected = None
    if request.utility is not None:
        utility = build_utility(request.utility, population, context)
        worth = finite_or_none(utility.value(members), context)
        expected = finite_or_none(_expected(utility, policy), context)
    p = policy.probabilities
    groups = _groups(population, p, members)
    return DrawResult(
        selected=population.ids_of(members),
        method="distribution" if isinstance(policy, Distribution) else request.method,
        commitment=tickets.commitment if tickets else None,
        seed_text=request.seed_text,
        ticket=ticket,
        size=int(members.sum()),
        expected_size=float(p.sum()),
        selected_utility=worth,
        expected_utility=expected,
        violations=violations,
        groups=groups,
        parity_gap=float(np.ptp([group.selection_rate for group in groups])) if groups else None,
        candidates=Records(
            DrawnCandidate,
            id=population.ids,
            probability=p,
            selected=members,
            group=population.group_of_each(),
        ),
        warnings=context.warnings,
        provenance=context.provenance(seed=seed),
    )


def _check_commitment(published: str | None, tickets: TicketList | None) -> None:
    if published is None or (tickets and published.lower() == tickets.commitment):
        return
    detail = "Only a distribution or a lottery job has a commitment, and this policy is neither."
    if tickets:
        detail = (
            f"This policy's commitment is {tickets.commitment}, so it is not the one published."
        )
    raise InvalidInput(detail, pointer="/commitment")


def _draw_by_id(request: DrawRequest, p: Floats, population: Population, context: Context) -> Bools:
    """An ordinary draw with the candidates in the order of their ids, seeded by `seed_text`."""
    if (p * (1 - p)).any():
        context.warn(
            "draw_not_public",
            "This policy lists no sets, so it has no commitment. This version of Evenhand repeats "
            "the draw from `seed_text`, but nobody can check it without. For that, draw from a "
            "lottery job.",
        )
    order = population.order_by_id()
    pool, seed = population.pick(order), text_to_number(request.seed_text or "")
    constraints = inherit(request.policy, pool, context).constraints
    members = draw_members(Independent(p[order]), pool, constraints, request.method, seed)
    return members[np.argsort(order)]


def warn_if_numbered(population: Population, context: Context) -> None:
    if population.numbered:
        context.warn(
            "row_numbers_as_ids",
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
            "draw_misses_constraint",
            f"The set that was drawn misses {violation.constraint}: {violation.message}. Only the "
            "`set` family and lottery jobs guarantee constraints for the people selected.",
        )
    return violations


def finite_or_none(utility: float, context: Context) -> float | None:
    if np.isfinite(utility):
        return utility
    context.warn(
        "infinite_utility",
        "With offset 0 an outcome's total can be 0, so a utility is −∞. It is given as null.",
    )
    return None


def _expected(utility: Utility, policy: Mixture) -> float:
    return float(policy.chances @ [utility.expected(p) for p in policy.components()])


def _groups(population: Population, p: Floats, members: Bools) -> list[DrawnGroup]:
    if population.groups is None:
        return []
    codes, labels = population.groups
    sizes, expected, drawn = (np.bincount(codes, weights) for weights in (None, p, members))
    return [
        DrawnGroup(
            group=label,
            size=int(sizes[g]),
            expected_selected=float(expected[g]),
            selected=int(drawn[g]),
            selection_rate=float(drawn[g] / sizes[g]),
        )
        for g, label in enumerate(labels)
    ]


KIND = JobKind(
    name="draw",
    path="/v1/selection/draws",
    summary="Draw one set from a policy",
    description=(
        "Runs the lottery. Everyone keeps their probability, and a balanced draw also keeps the "
        "total and each group's count within one of their expectations. A draw from an "
        "optimization takes over its groups and constraints: it keeps the quotas where it can, and "
        "lists what it misses. Without a `seed` the draw is unpredictable, and the seed in "
        "`provenance` repeats it. With `seed_text`, anyone can check a draw from a lottery job."
    ),
    request=DrawRequest,
    result=DrawResult,
    run=draw,
    table="candidates",
    example={
        "candidates": ["A", "B", "C", "D"],
        "policy": {"kind": "linear", "probabilities": [0.9, 0.6, 0.3, 0.2]},
    },
)
