"""Where a round starts: who has an offer, who has declined, and the constraints in force."""

from dataclasses import dataclass, replace

from app.core.errors import InvalidInput
from app.core.text import quote_all
from app.core.types import Bools
from app.core.warnings import Code
from app.features.selection.shared.inheritance import (
    Rules,
    handed_on,
    own_rules,
    read_rules,
    without,
)
from app.features.selection.shared.offers import Offers, link_round
from app.features.selection.shared.policies import build_policy, rank
from app.features.selection.shared.population import Population, read_population
from app.features.selection.shared.rounds import declined_before
from app.features.selection.shared.schemas.constraints import Constraints
from app.features.selection.shared.schemas.policies import OptimizedPolicy, RankingPolicy
from app.features.selection.shared.schemas.rounds import Terms
from app.features.selection.waiting_list.schemas import WaitingListRequest
from app.services.context import Context


@dataclass(frozen=True)
class Start:
    """`declined` are all who have ever declined, and `gone` are those who had before this round."""

    population: Population
    rules: Rules
    terms: Terms
    offered: Bools
    declined: Bools
    gone: Bools
    amended: bool
    """Whether the request changes the constraints that it inherits."""

    @property
    def kept(self) -> Bools:
        return self.offered & ~self.declined


def read_start(request: WaitingListRequest, context: Context) -> Start:
    population, policy = read_population(request, context), request.policy
    p = build_policy(policy, population, context).probabilities
    if p is None or (p * (1 - p)).any():
        raise InvalidInput(
            "This gives only chances, so it does not say who has an offer. Draw from it, and "
            "go on from that draw.",
            pointer="/policy",
        )
    spec, terms = handed_on(policy, context)
    if not isinstance(policy, OptimizedPolicy):
        terms.places, terms.by_lot = int(p.sum()), False
        terms.first_offers = "ranking" if isinstance(policy, RankingPolicy) else "list"
    if isinstance(policy, RankingPolicy):
        terms.tied = rank(policy, population, context, "/policy")[1]
    if "seed" in request.model_fields_set:
        terms.seed = request.seed
    rules = _in_force(request, without(spec, request.drop_constraints), terms, population, context)
    gone = declined_before(policy, population, context)
    declined = population.mask(request.declined, "/declined") | gone
    population = replace(population, groups=population.groups or rules.groups)
    amended = isinstance(policy, OptimizedPolicy) and rules.spec.model_dump() != spec.model_dump()
    start = Start(population, rules, terms, p == 1, declined, gone, amended)
    _check_names(start, context)
    return start


def _in_force(
    request: WaitingListRequest,
    inherited: Constraints,
    terms: Terms,
    population: Population,
    context: Context,
) -> Rules:
    """The earlier job's constraints, with the fields that the request gives. It updates `terms`."""
    own = request.constraints or Constraints()
    if request.group_columns and (inherited.parity is None or "parity" in own.model_fields_set):
        terms.group_columns = request.group_columns
    # The request's own fields are read alone first, so that a fault in one points at it.
    alone = own.model_copy(update={"parity": None}) if terms.group_columns else own
    read = own_rules(alone, population, context).spec
    given = {name: getattr(own, name) for name in own.model_fields_set}
    if own.exclude or "exclude" not in given:
        standing = [id_ for id_ in inherited.exclude if id_ not in own.include]
        given["exclude"] = list(dict.fromkeys([*standing, *own.exclude]))
    if own.quota_table:
        given |= {"quotas": read.quotas, "quota_table": None}
    rules = read_rules(inherited.model_copy(update=given), terms, population, context)
    if rules.source.source is request.data:
        terms.data = terms.id_column = None
    return rules


def _check_names(start: Start, context: Context) -> None:
    named, constraints = start.population.ids_of, start.rules.constraints
    if barred := named(start.kept & (constraints.upper == 0)):
        raise InvalidInput(
            f"`exclude` names {quote_all(barred)}, whose offer this job never takes away. If they "
            "have no place any more, list them in `declined`.",
            pointer="/constraints/exclude",
        )
    warn_without_offer(named(start.declined & ~start.gone & ~start.offered), context)
    if released := named(start.declined & ~start.gone & (constraints.lower == 1)):
        context.warn(
            Code.INCLUDED_DECLINED,
            f"The rules name {quote_all(released)} for a place, but they declined and are left "
            "out.",
        )


def warn_without_offer(declined: list[str], context: Context) -> None:
    if declined:
        context.warn(
            Code.DECLINED_WITHOUT_OFFER,
            f"{quote_all(declined)} had no offer, so no place is freed. They get no new offer, "
            "and are left off the waiting list.",
        )


def link(request: WaitingListRequest, start: Start, members: Bools, context: Context) -> None:
    """Link a round that selects `members` to the earlier ones."""
    count, named = start.population.size, start.population.ids_of
    before = Offers.of(count, named(start.offered), named(start.gone))
    after = Offers.of(count, named(members), named(start.declined))
    job_id = request.policy.job_id if isinstance(request.policy, OptimizedPolicy) else None
    link_round(job_id, before, after, request.data, context, start_over=request.start_over)
