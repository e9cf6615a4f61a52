"""Waiting lists: the places of those who decline are refilled, and nobody else loses theirs."""

from dataclasses import replace

import numpy as np

from app.core.errors import Infeasible, InvalidInput
from app.core.selection.constraints import Constraints
from app.core.selection.explanation import obstacles
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from app.core.selection.utilities import Utility
from app.core.selection.waiting_list import passed_over, waiting_list
from app.core.text import quote_all
from app.core.types import Bools, stage
from app.core.warnings import Code
from app.features.selection.shared.drawing import finite_or_none
from app.features.selection.shared.inheritance import own_or_inherited, with_places
from app.features.selection.shared.merit import describe_groups
from app.features.selection.shared.policies import build_policy, matched
from app.features.selection.shared.population import Population, read_population
from app.features.selection.shared.relaxations import offering_relaxation
from app.features.selection.shared.schemas.policies import OptimizedPolicy, PolicySpec
from app.features.selection.shared.search import cautions, certificate, start_clock
from app.features.selection.shared.utilities import build_utility
from app.features.selection.waiting_list.schemas import (
    PassedOver,
    Standing,
    Waiting,
    WaitingListRequest,
    WaitingListResult,
)
from app.schemas.records import Records
from app.services.context import Context, EarlierJob

_EARLIER = "/policy/job_id"
_MOST_PASSED_OVER = 20
_MOST_REASONS = 3


def run(request: WaitingListRequest, context: Context) -> WaitingListResult:
    rounds = _earlier_rounds(request.policy, context)
    asked = [request, *(WaitingListRequest.model_validate_json(job.request) for job in rounds)]
    columns = next((each.group_columns for each in asked if each.group_columns), None)
    spec = next((each.constraints for each in asked if each.constraints is not None), None)
    first_policy = asked[-1].policy
    inherited = {"group_columns": columns or request.group_columns}
    population = read_population(request.model_copy(update=inherited), context)
    utility = build_utility(request.utility, population, context)
    offered, gone = _offered_and_gone(request.policy, rounds, population, context)
    declined = population.mask(request.declined, "/declined") & ~gone
    rules = own_or_inherited(first_policy, spec, population, context, strict=True)
    population = replace(population, groups=rules.groups)
    size = int(offered.sum())
    if rounds:
        # A place that an earlier round could not refill is still a place.
        first = rounds[-1].result
        size = len(first["selected"]) - len(first["added"]) + len(first["vacated"])
    constraints = with_places(rules.constraints, first_policy, size)
    if constraints is not rules.constraints:
        context.warn(
            Code.SIZE_ASSUMED,
            f"The constraints set no size or budget, so the places are taken to be the "
            f"{size:,} that were offered.",
        )
    _warn_if_never_offered(population.ids_of(declined & ~offered), context)
    declined |= gone
    constraints = _keeping(constraints, offered, declined, population, context)
    problem = Problem(utility, constraints, request.seed, start_clock(request.time_limit, context))
    optimizer = Optimizer(problem)
    with offering_relaxation(constraints, whole=True):
        try:
            found = optimizer.optimize("set", progress=stage(context.progress, 0, 0.8))
        except Infeasible as error:
            note = "Here `include` also holds those who keep a place, and `exclude` who declined."
            raise Infeasible(
                f"{error.detail} {note}", pointer=error.pointer, **error.members
            ) from None
    for code, message in cautions(found, "set", optimizer, population):
        context.warn(code, message)
    members = found.p > 0
    waiting = waiting_list(utility, constraints, members, request.length)
    last = waiting[-1].adds if waiting and len(waiting) == request.length else -np.inf
    passed = _passed_over(utility, constraints, members, last, population) if request.length else []
    places = {each.candidate: place for place, each in enumerate(waiting, start=1)}
    status = np.select(
        [members & offered, members, declined, np.isin(np.arange(population.size), list(places))],
        ["kept", "added", "declined", "waiting"],
        "not selected",
    )
    bound, gap = certificate(found, found.value)
    groups, parity_gap = describe_groups(population, found.p, context)
    return WaitingListResult(
        selected=population.ids_of(members),
        added=population.ids_of(members & ~offered),
        vacated=population.ids_of(offered & declined),
        waiting=[
            Waiting(
                id=population.ids[candidate],
                can_replace=[population.ids[i] for i in can_replace.tolist()],
                contribution=adds,
            )
            for candidate, adds, can_replace in waiting
        ],
        passed_over=passed,
        selected_utility=finite_or_none(found.value, context),
        previous_utility=finite_or_none(utility.value(offered), context),
        upper_bound=bound,
        optimality_gap=gap,
        groups=groups,
        parity_gap=parity_gap,
        candidates=Records(
            Standing,
            id=population.ids,
            selected=members,
            status=status.tolist(),
            waiting_place=list(map(places.get, range(population.size))),
            group=population.group_of_each(),
        ),
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _passed_over(
    utility: Utility, constraints: Constraints, members: Bools, least: float, population: Population
) -> list[PassedOver]:
    """Those who can take nobody's place, though they would add `least` or more."""
    rules, found = constraints.without("include"), []
    words = rules.descriptions()
    for who, adds, _ in passed_over(utility, constraints, members, _MOST_PASSED_OVER, least):
        ways = obstacles(rules, members, who, np.flatnonzero(members))
        broken = [" and ".join(words[name] for name in names) for names in ways[:_MOST_REASONS]]
        broken += ["another constraint"] * (len(ways) > _MOST_REASONS)
        reason = f"In any one member's place they would break a rule: {'; or else '.join(broken)}."
        found.append(PassedOver(id=population.ids[who], contribution=adds, reason=reason))
    return found


def _earlier_rounds(policy: PolicySpec, context: Context) -> list[EarlierJob]:
    """The waiting lists that this one follows, the latest first."""
    rounds = []
    while isinstance(policy, OptimizedPolicy):
        job = context.job(policy.job_id, ("optimization", "lottery", "waiting_list"), _EARLIER)
        if "vacated" not in job.result:
            break
        rounds.append(job)
        policy = WaitingListRequest.model_validate_json(job.request).policy
    return rounds


def _offered_and_gone(
    policy: PolicySpec, rounds: list[EarlierJob], population: Population, context: Context
) -> tuple[Bools, Bools]:
    """Who has an offer, and who declined in an earlier round."""
    if rounds and isinstance(policy, OptimizedPolicy):
        order = np.argsort(matched(policy, rounds[0], population, context, _EARLIER))
        status = np.array([row["status"] for row in rounds[0].result["candidates"]])[order]
        return np.isin(status, ["kept", "added"]), status == "declined"
    p = build_policy(policy, population, context).probabilities
    if p is None or (p * (1 - p)).any():
        raise InvalidInput(
            "This policy is not one set, so it does not say who has an offer. Draw from it, and "
            'send the draw\'s `selected` as {"kind": "set", "members": […]}.',
            pointer="/policy",
        )
    return p == 1, np.zeros(population.size, dtype=np.bool_)


def _warn_if_never_offered(ids: list[str], context: Context) -> None:
    if ids:
        context.warn(
            Code.DECLINED_WITHOUT_OFFER,
            f"{quote_all(ids)} had no offer in this set, so no place is freed. They get no "
            "new offer, and are left off the waiting list.",
        )


def _keeping(
    constraints: Constraints,
    offered: Bools,
    declined: Bools,
    population: Population,
    context: Context,
) -> Constraints:
    """The constraints, with everyone who keeps an offer included and all who declined excluded."""
    if barred := population.ids_of(offered & ~declined & (constraints.upper == 0)):
        raise InvalidInput(
            f"`exclude` names {quote_all(barred)}, whose offer this job never takes away. If they "
            "have no place any more, list them in `declined`.",
            pointer="/constraints/exclude",
        )
    if released := population.ids_of(declined & (constraints.lower == 1)):
        context.warn(
            Code.INCLUDED_DECLINED,
            f"The constraints include {quote_all(released)}, who declined and so are left out.",
        )
    return replace(
        constraints,
        include=np.flatnonzero((offered | (constraints.lower == 1)) & ~declined),
        exclude=np.flatnonzero(declined | (constraints.upper == 0)),
    )
