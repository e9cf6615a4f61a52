"""A selection as its latest round left it: all that a letter about it may rely on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.core.selection.constraints import Constraints
from app.core.selection.policies import Policy
from app.core.selection.utilities import Additive, Utility
from app.core.types import Bools, Floats
from app.features.selection.shared.inheritance import (
    Rules,
    handed_on,
    inherit,
    own_rules,
    policy_of,
)
from app.features.selection.shared.offers import Offers, data_of, gone_on_from, offers_of
from app.features.selection.shared.policies import build_policy, by_candidate, earlier_job, rank
from app.features.selection.shared.population import Population
from app.features.selection.shared.rounds import (
    declined_before,
    follow,
    follow_latest,
    keeping,
    utility_for,
    with_places,
)
from app.features.selection.shared.schemas.constraints import Constraints as ConstraintsSpec
from app.features.selection.shared.schemas.policies import (
    OptimizedPolicy,
    PolicySpec,
    RankingPolicy,
    SetPolicy,
    ThresholdPolicy,
)
from app.features.selection.shared.schemas.rounds import Terms
from app.features.selection.shared.schemas.utilities import UtilitySpec
from app.features.selection.shared.utilities import build_utility
from app.services.context import Context

_POINTER = "/policy/job_id"


@dataclass(frozen=True, kw_only=True)
class Selection:
    """`method` is what made `policy`: for a draw, what was drawn from. `later_round` is the job
    that has taken the place of the policy that was asked for.

    `criteria` are None where nobody is valued, and then `utility` is 0 for every set. `chances` are
    those of the latest draw that each took part in, and None where no draw decides.
    """

    population: Population
    later_round: str | None
    policy: Policy
    method: PolicySpec
    criteria: UtilitySpec | None
    utility: Utility
    rules: Rules
    terms: Terms
    declined: Bools
    chances: Floats | None
    is_round: bool
    is_decided: bool

    @cached_property
    def members(self) -> Bools:
        return np.asarray(self.policy.probabilities == 1)

    @cached_property
    def settled(self) -> Bools:
        return self.population.mask(self.terms.settled, _POINTER) & self.members

    def chances_of(self, who: int) -> list[float]:
        """In each draw, up to the one that gave them their offer."""
        if not self.terms.draws:
            return [] if self.chances is None else [float(self.chances[who])]
        chances = [draw.get(self.population.ids[who], 0.0) for draw in self.terms.draws]
        while self.members[who] and len(chances) > 1 and not chances[-1]:
            chances.pop()
        return chances

    @cached_property
    def afresh(self) -> Constraints:
        """The constraints on a selection among all who have not declined."""
        constraints, places = with_places(self.rules.constraints, self.terms)
        if places:
            constraints = constraints.with_size(min(places, self.members.sum()), np.inf)
        return keeping(constraints, np.zeros_like(self.declined), self.declined)

    @cached_property
    def breaks_its_rules(self) -> bool:
        return bool(self.afresh.violations(self.members))

    @cached_property
    def beside_offers(self) -> Constraints:
        """Those under which the latest places were given."""
        return keeping(self.afresh, self.settled, self.declined)


def read_selection(
    asked: PolicySpec,
    criteria: UtilitySpec | None,
    constraints: ConstraintsSpec | None,
    population: Population,
    context: Context,
) -> Selection:
    """`constraints` count only for a policy that is no job, as a job has its own."""
    spec = method = _latest(asked, population, context)
    policy, terms = build_policy(spec, population, context), handed_on(spec, context)[1]
    p, kind = policy.probabilities, ""
    if isinstance(spec, OptimizedPolicy):
        rules, kind = inherit(spec, population, context), earlier_job(spec, context).kind
    else:
        rules = own_rules(constraints, population, context)
        terms.places = None if p is None else round(p.sum())
    is_decided = p is not None and not (p * (1 - p)).any() and kind != "lottery"
    chances = None if is_decided else p
    if is_decided and not kind:
        terms.by_lot = False
    is_drawn = terms.by_lot or (kind == "draw" and terms.first_offers == "draw")
    if isinstance(spec, OptimizedPolicy) and is_decided and is_drawn:
        chances = by_candidate(spec, "probability", population, context).astype(np.float64)
        method = policy_of(earlier_job(spec, context)) if kind == "draw" else spec
    if isinstance(method, OptimizedPolicy):
        found = earlier_job(method, context).result
        if found.get("family") == "threshold":
            method = ThresholdPolicy.model_validate(found["policy"])
    elif isinstance(spec, RankingPolicy):
        terms.tied = rank(spec, population, context, "/policy")[1]
    if criteria is None and (p is None or not terms.by_lot):
        criteria = utility_for(terms)
    nothing = Additive(np.zeros(population.size))
    return Selection(
        population=replace(population, groups=population.groups or rules.groups),
        later_round=spec.job_id if isinstance(spec, OptimizedPolicy) and spec != asked else None,
        policy=policy,
        method=method,
        criteria=criteria,
        utility=build_utility(criteria, population, context) if criteria else nothing,
        rules=rules,
        terms=terms,
        declined=declined_before(spec, population, context),
        chances=chances,
        is_round=kind == "waiting_list",
        is_decided=is_decided,
    )


def _latest(spec: PolicySpec, population: Population, context: Context) -> PolicySpec:
    """The policy, or the latest round if one has changed its offers. It links the job to that."""
    if isinstance(spec, OptimizedPolicy):
        return OptimizedPolicy(kind="optimized", job_id=follow_latest(spec.job_id, context))
    if isinstance(spec, SetPolicy | RankingPolicy):
        offered = np.asarray(build_policy(spec, population, context).probabilities == 1)
        given = Offers.of(population.size, population.ids_of(offered))
        sha256 = given.sha256(data_of(None, population.source, context))
        latest = gone_on_from(sha256, None, context)
        if latest and offers_of(follow(latest, context), context) != given:
            return OptimizedPolicy(kind="optimized", job_id=latest.id)
    return spec
