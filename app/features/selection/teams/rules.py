"""A request's constraints and wishes as the rules of every team, each in a reader's words."""

import re
from dataclasses import replace

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.constraints import Constraints
from app.core.selection.limits import Limit
from app.core.selection.teams.rules import Rule, Rules, apart, never_alone, together
from app.core.text import quote, quote_all
from app.core.warnings import Code
from app.features.selection.shared.constraints import build_constraints
from app.features.selection.shared.population import Population, distinct_columns
from app.features.selection.shared.schemas import constraints as schemas
from app.features.selection.teams.schemas import TeamsRequest

MOST_PEOPLE, MOST_TOTALS = 5_000, 5_000


def build_rules(
    request: TeamsRequest, spec: schemas.Constraints, population: Population
) -> tuple[Rules, Constraints]:
    """All the rules, and the part of them that comes from `spec`."""
    if population.size > MOST_PEOPLE:
        raise InvalidInput(
            f"There are {population.size:,} people, and the limit for teams is {MOST_PEOPLE:,}.",
            pointer="/data" if population.data else "/candidates",
        )
    if request.teams > population.size:
        detail = f"{population.size:,} people cannot fill {request.teams:,} teams."
        raise InvalidInput(detail, pointer="/teams")
    limits = tuple(map(_of_a_team, build_constraints(spec, population).limits))
    listed = [Rule(limit, f"in every team, {limit.describe()}") for limit in limits]
    for field, lists, rule, must in (
        ("together", request.together, together, "must be in one team"),
        ("apart", request.apart, apart, "must be in different teams"),
    ):
        for k, ids in enumerate(lists):
            people = population.positions(ids, f"/{field}/{k}")
            listed.append(rule(f"{field}/{k}", f"{quote_all(ids)} {must}", people))
    if request.never_alone:
        columns = distinct_columns(
            population.table("/never_alone"), request.never_alone, "/never_alone"
        )
        listed += [_never_alone(k, column, population) for k, column in enumerate(columns)]
    if (totals := sum(rule.limit.height for rule in listed)) > MOST_TOTALS:
        raise InvalidInput(
            f"The rules bound {totals:,} totals in each team, and the limit is {MOST_TOTALS:,}."
        )
    return Rules(population.size, request.teams, listed), Constraints(population.size, sums=limits)


def _of_a_team(limit: Limit) -> Limit:
    subject = re.sub("^the number selected", "the number of members", limit.subject)
    return replace(limit, subject=subject)


def _never_alone(position: int, column: str, population: Population) -> Rule:
    name = f"never_alone/{position}"
    table = population.table(f"/{name}")
    if (empty := table.missing(column)).any():
        table.warn(
            Code.MISSING_VALUE,
            f"Column {quote(column)} is empty in {empty.sum():,} of the rows, first in row "
            f"{table.row_number(int(empty.argmax()))}. Those people may be left alone.",
        )
    codes, labels = table.categories(column, f"/{name}")
    words = f"nobody may be the only one in their team with their value of {quote(column)}"
    return never_alone(name, words, np.flatnonzero(~empty), codes[~empty], labels)
