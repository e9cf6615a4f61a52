"""Who holds an offer under a policy, and what that means for the constraints."""

from dataclasses import replace

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.constraints import Constraints
from app.core.types import Bools
from app.features.selection.shared.offers import data_of, gone_on_from, offers_of
from app.features.selection.shared.policies import by_candidate, earlier_job
from app.features.selection.shared.population import Population
from app.features.selection.shared.schemas.policies import OptimizedPolicy, PolicySpec
from app.features.selection.shared.schemas.rounds import Terms
from app.features.selection.shared.schemas.utilities import AdditiveUtility, UtilitySpec
from app.services.context import Context
from app.storage.rounds import Latest, Link


def declined_before(policy: PolicySpec, population: Population, context: Context) -> Bools:
    """Who has declined or withdrawn in the round that `policy` names, or in an earlier one."""
    if isinstance(policy, OptimizedPolicy) and earlier_job(policy, context).kind == "waiting_list":
        return np.asarray(by_candidate(policy, "status", population, context) == "declined")
    return np.zeros(population.size, dtype=np.bool_)


def follow_latest(job_id: str, context: Context) -> str:
    """The round whose offers hold now, also where the job repeats one that others went on from."""
    sha256 = offers_of(job_id, context).sha256(data_of(job_id, None, context))
    other = gone_on_from(sha256, job_id, context)
    return follow(other or context.latest_round(job_id, "/policy/job_id"), context)


def follow(latest: Latest, context: Context) -> str:
    """Link the job that is running to this round, and give its id."""
    if latest.deleted:
        raise latest.conflict("/policy", "Without it, a letter could be untrue.")
    context.link = Link(latest.id)
    return latest.id


def keeping(constraints: Constraints, kept: Bools, declined: Bools) -> Constraints:
    """The constraints, with those who keep an offer included and all who declined excluded."""
    return replace(
        constraints,
        include=np.flatnonzero((kept | (constraints.lower == 1)) & ~declined),
        exclude=np.flatnonzero(declined | (constraints.upper == 0)),
    )


def with_places(constraints: Constraints, terms: Terms) -> tuple[Constraints, int]:
    """The constraints with a limit on places, and how many must be filled if they can be.

    Without a size or a budget, the places are those that were offered. They are filled whatever
    the next candidate is worth. So are those of a ranking, whose number only a size replaces.
    """
    if terms.places is None:
        return constraints, 0
    is_ranking = terms.first_offers == "ranking"
    if any(
        np.isfinite(limit.high) and limit.each is None and len(limit.weights) == constraints.count
        for limit in constraints.limits
        if limit.name == "size" or not is_ranking
    ):
        return constraints, terms.places if is_ranking else 0
    least = max(
        (limit.low for limit in constraints.counts if limit.name == "size"), default=-np.inf
    )
    return constraints.without("size").with_size(least, max(terms.places, least)), terms.places


def utility_for(terms: Terms) -> UtilitySpec:
    """What a request without a `utility` values, where places go by merit."""
    if terms.ranking_column is None:
        raise InvalidInput(
            "This needs an answer to `utility`. Only a ranking and a selection by lot do without "
            "one.",
            pointer="/utility",
        )
    return AdditiveUtility(kind="additive", value_column=terms.ranking_column)
