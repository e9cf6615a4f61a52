"""Teams: everyone in exactly one team, with the teams as good or as even as they can be."""

import numpy as np
import polars as pl
from scipy import sparse

from app.core.selection.teams import worth
from app.core.selection.teams.forming import form_teams
from app.core.selection.teams.rules import members
from app.core.warnings import Code
from app.features.selection.shared.constraints import describe_constraints
from app.features.selection.shared.population import read_population
from app.features.selection.shared.quota_table import with_table_quotas
from app.features.selection.shared.schemas.constraints import Constraints
from app.features.selection.shared.search import start_clock
from app.features.selection.shared.utilities import build_utility
from app.features.selection.teams.roster import id_order, roster
from app.features.selection.teams.rules import build_rules
from app.features.selection.teams.schemas import Member, Team, TeamsRequest, TeamsResult
from app.schemas.records import Records
from app.services.context import Context


def run(request: TeamsRequest, context: Context) -> TeamsResult:
    population = read_population(request, context)
    spec = with_table_quotas(Constraints(**dict(request.constraints or {})), context)
    # Errors and warnings name rows in the order of the request, and the search sees the lot's.
    for people in (population, drawn := population.in_lot_order(request.seed)):
        rules, constraints = build_rules(request, spec, people)
        utility = build_utility(request.utility, people, context)
    deadline = start_clock(request.time_limit, context)
    found = form_teams(utility, rules, request.objective, request.seed, deadline, context.progress)
    if deadline.cut_short:
        context.warn(
            Code.TIME_LIMIT,
            "The search stopped at its time limit. These teams meet every rule, but another run "
            "may give other ones.",
        )
    sets, scores = members(found.split, request.teams), utility.own_values()
    teams = [
        Team(
            team=k + 1,
            members=sorted(drawn.ids_of(inside), key=id_order),
            value=found.worths[k],
            means={column: own[inside].mean() for column, own in scores.items()},
        )
        for k, inside in enumerate(sets)
    ]
    added = pl.Series(drawn.restore(worth.contributions(utility, found.split, found.worths)))
    deals = worth.dealt(utility, request.teams, np.random.default_rng(request.seed))
    bound = found.bound if np.isfinite(found.bound) else None
    return TeamsResult(
        objective=found.objective,
        objective_value=found.value,
        upper_bound=bound,
        optimality_gap=None if bound is None else bound - found.value,
        teams=teams,
        candidates=Records(
            Member,
            id=population.ids,
            carried=population.carried(),
            group=population.group_of_each(),
            team=drawn.restore(found.split) + 1,
            contribution=added.replace(np.inf, None),
        ),
        roster=roster(teams, request, spec, population),
        random_values=np.sort(deals).mean(axis=0).tolist() if np.isfinite(deals).all() else None,
        constraints_met=describe_constraints(constraints, sparse.csr_array(1.0 * sets)),
        warnings=context.warnings,
        provenance=context.provenance(),
    )
