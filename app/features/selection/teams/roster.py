"""The list that a teacher can post."""

import math
from collections.abc import Iterator
from typing import Any

from app.core.text import as_number, fold
from app.features.selection.shared.population import Population
from app.features.selection.shared.schemas.constraints import Constraints
from app.features.selection.teams.schemas import Place, Team, TeamsRequest
from app.schemas.records import Records


def id_order(id_: str) -> tuple[float, str, str]:
    """Numbers by size, then other text. The order of the rows could give away a ranking."""
    number = as_number(id_)
    return math.inf if math.isnan(number) else number, fold(id_), id_


def roster(
    teams: list[Team], request: TeamsRequest, spec: Constraints, population: Population
) -> Records[Place]:
    """Marks and groups stay out of it, even where they are among the `carry_columns`."""
    ids, carried = [id_ for team in teams for id_ in team.members], None
    if table := population.data:
        used = [*request.group_columns, *request.never_alone, *spec.columns()]
        private = {table.column(n).name for n in [*used, *_columns(request.utility.model_dump())]}
        posted = [name for name in request.carry_columns if table.column(name).name not in private]
        carried = table.pick(population.positions(ids, "")).carried(posted)
    numbers = [team.team for team in teams for _ in team.members]
    return Records(Place, team=numbers, id=ids, carried=carried)


def _columns(fields: dict[str, Any]) -> Iterator[str]:
    """The columns that a utility names, at any depth."""
    for key, value in fields.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield from _columns(item)
            elif item and key.endswith(("column", "columns")):
                yield item
