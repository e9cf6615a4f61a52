"""What a job on an `optimized` policy takes over from the optimization: groups and constraints."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import orjson

from app.core.errors import InvalidInput
from app.core.selection.constraints import Constraints
from app.schemas.common import Data
from app.schemas.selection.constraints import Constraints as ConstraintsSpec
from app.schemas.selection.policies import OptimizedPolicy, PolicySpec
from app.services.context import Context
from app.services.selection.constraints import build_constraints
from app.services.selection.population import Population, population_of
from app.tabular.groups import Groups

_POINTER = "/policy/job_id"


class Inherited(NamedTuple):
    groups: Groups | None
    constraints: Constraints


def inherit(policy: PolicySpec, population: Population, context: Context) -> Inherited:
    """The optimization's groups and constraints for these candidates. Other policies have none."""
    if not isinstance(policy, OptimizedPolicy):
        return Inherited(None, Constraints(population.size))
    earlier = orjson.loads(context.job(policy.job_id, "optimization", _POINTER).request)
    spec = ConstraintsSpec.model_validate(earlier.get("constraints") or {})
    columns, faults = earlier.get("group_columns"), []
    for source in _with_columns(population, earlier, context):
        try:
            groups = source.table(_POINTER).groups(columns, _POINTER) if columns else None
            return Inherited(groups, build_constraints(spec, replace(source, groups=groups)))
        except InvalidInput as error:
            faults.append(error.detail)
    context.warn(
        "constraints_not_inherited",
        "The optimization's groups, parity, budget and quotas were not applied or checked, because "
        f"their columns cannot be read from this request's data or from its own. {faults[0]}",
    )
    without_columns = spec.model_copy(update={"parity": None, "budget": None, "quotas": []})
    return Inherited(None, build_constraints(without_columns, population))


def _with_columns(
    population: Population, earlier: dict[str, Any], context: Context
) -> Iterator[Population]:
    """These candidates with this request's columns, and then with the optimization's own."""
    yield population
    with suppress(InvalidInput):
        if earlier.get("data") is None:
            return
        table = context.table(Data.model_validate(earlier["data"]), _POINTER)
        theirs = population_of(table, earlier.get("id_column"))
        # Row numbers do not say who someone is, unless the two requests have as many rows.
        if not theirs.numbered or theirs.size == population.size:
            rows = np.array([theirs.position(id_, _POINTER) for id_ in population.ids])
            yield replace(population, data=table.pick(rows))
