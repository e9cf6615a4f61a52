"""Draws: one set from a policy, repeatable from its seed."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.policies import Distribution, Egalitarian, Independent, Mixture
from app.core.selection.public_draw import TicketList, text_to_number
from app.core.selection.utilities import Utility
from app.core.types import Bools, Floats
from app.core.warnings import Code
from app.features.selection.draw.schemas import (
    ONE_OF_ITS_SETS,
    DrawnCandidate,
    DrawnGroup,
    DrawRequest,
    DrawResult,
)
from app.features.selection.shared.constraints import (
    build_constraints,
    describe_constraints,
)
from app.features.selection.shared.drawing import (
    draw_members,
    finite_or_none,
    judge_draw,
    warn_if_numbered,
)
from app.features.selection.shared.inheritance import inherit
from app.features.selection.shared.policies import as_listed, build_policy, ticket_list
from app.features.selection.shared.population import Population, read_population
from app.features.selection.shared.quota_table import with_table_quotas
from app.features.selection.shared.utilities import build_utility
from app.schemas.common import Schema
from app.schemas.records import Records
from app.services.context import Context

Entry = TypeVar("Entry", bound=Schema)


def run(request: DrawRequest, context: Context) -> DrawResult:
    population = read_population(request, context)
    policy = build_policy(request.policy, population, context)
    if isinstance(policy, Egalitarian):
        raise InvalidInput(
            "Nothing can be drawn with `policy=egalitarian`, which gives nobody a chance. For "
            "equal chances, run it with `policy=linear` and one chance for all.",
            pointer="/policy/kind",
        )
    inherited = inherit(request.policy, population, context, request.drop_constraints)
    population = replace(population, groups=population.groups or inherited.groups)
    own = build_constraints(with_table_quotas(request.constraints, context), population)
    listed = as_listed(request.policy, context)
    tickets = ticket_list(listed) if listed else None
    _check_commitment(request.commitment, tickets)
    if listed and request.method != "balanced":
        context.warn(Code.UNUSED_FIELD, f"`method` had no effect, because {ONE_OF_ITS_SETS}.")
    seed, ticket = context.draw_seed() if request.seed is None else request.seed, None
    if request.seed_text is None:
        members = draw_members(policy, population, inherited.constraints, request.method, seed)
    elif listed and tickets:
        seed, ticket = 0, tickets.ticket(request.seed_text)
        members = population.mask(listed.sets[tickets.holder(ticket)].members, "/policy")
    else:
        seed, members = 0, _draw_by_id(request, policy.probabilities, population, context)
    if request.seed_text is not None:
        warn_if_numbered(population, context)
    both = inherited.constraints, own
    violations = _once(v for each in both for v in judge_draw(each, members, context))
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
        constraints=inherited.spec,
        constraints_met=_once(m for each in both for m in describe_constraints(each, members)),
        groups=groups,
        parity_gap=float(np.ptp([group.selection_rate for group in groups])) if groups else None,
        candidates=Records(
            DrawnCandidate,
            id=population.ids,
            carried=population.carried(),
            probability=p,
            selected=members,
            group=population.group_of_each(),
        ),
        warnings=context.warnings,
        provenance=context.provenance(seed=seed),
    )


def _once(entries: Iterable[Entry]) -> list[Entry]:
    """A request may repeat the constraints of its policy's job."""
    return list({entry.model_dump_json(): entry for entry in entries}.values())


def _check_commitment(published: str | None, tickets: TicketList | None) -> None:
    if published is None or (tickets and published.lower() == tickets.commitment):
        return
    detail = "Only a lottery or a list of possible selections has a commitment."
    if tickets:
        detail = (
            f"This lottery's commitment is {tickets.commitment}, so it is not the one published."
        )
    raise InvalidInput(detail, pointer="/commitment")


def _draw_by_id(request: DrawRequest, p: Floats, population: Population, context: Context) -> Bools:
    """An ordinary draw with the candidates in the order of their ids, seeded by `seed_text`."""
    if (p * (1 - p)).any():
        context.warn(
            Code.DRAW_NOT_PUBLIC,
            "Nobody can check this draw without this version of Evenhand, because it has no list "
            "of possible selections to publish. For a draw that anyone can check, make a lottery.",
        )
    order = population.order_by_id()
    pool, seed = population.pick(order), text_to_number(request.seed_text or "")
    constraints = inherit(request.policy, pool, context, request.drop_constraints).constraints
    members = draw_members(Independent(p[order]), pool, constraints, request.method, seed)
    return members[np.argsort(order)]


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
