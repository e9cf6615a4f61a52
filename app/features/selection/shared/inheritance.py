"""What a job on an `optimized` policy takes over from the earlier job: groups and constraints."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import orjson

from app.core.errors import InvalidInput
from app.core.selection.constraints import Constraints
from app.core.warnings import Code
from app.features.selection.shared.constraints import build_constraints
from app.features.selection.shared.policies import earlier_job
from app.features.selection.shared.population import Population, population_of
from app.features.selection.shared.schemas.constraints import Constraints as ConstraintsSpec
from app.features.selection.shared.schemas.policies import OptimizedPolicy, PolicySpec
from app.schemas.common import Data
from app.services.context import Context
from app.tabular.groups import Groups

_POINTER = "/policy/job_id"


class Rules(NamedTuple):
    """`constraints` were built from `spec`."""

    groups: Groups | None
    constraints: Constraints
    spec: ConstraintsSpec


def inherit(
    policy: PolicySpec, population: Population, context: Context, *, strict: bool = False
) -> Rules:
    """The earlier job's groups and constraints for these candidates. Other policies have none.

    Where their columns cannot be read, that is an error if `strict`, and otherwise a warning.
    """
    if not isinstance(policy, OptimizedPolicy):
        return Rules(None, Constraints(population.size), ConstraintsSpec())
    earlier = orjson.loads(earlier_job(policy, context).request)
    spec = ConstraintsSpec.model_validate(earlier.get("constraints") or {})
    columns, faults = earlier.get("group_columns"), []
    for source in _with_columns(population, earlier, context):
        try:
            groups = source.table(_POINTER).groups(columns, _POINTER) if columns else None
            return Rules(groups, build_constraints(spec, replace(source, groups=groups)), spec)
        except InvalidInput as error:
            faults.append(error.detail)
    reason = f"their columns cannot be read from this request's data or from its own. {faults[0]}"
    if strict:
        detail = f"The earlier job's groups and constraints cannot be kept, because {reason}"
        raise InvalidInput(detail, pointer=_POINTER)
    context.warn(
        Code.CONSTRAINTS_NOT_INHERITED,
        "The earlier job's groups, parity, budget, quotas and limits were not applied or checked, "
        f"because {reason}",
    )
    spec = ConstraintsSpec(size=spec.size, include=spec.include, exclude=spec.exclude)
    return Rules(None, build_constraints(spec, population), spec)


def own_or_inherited(
    policy: PolicySpec,
    spec: ConstraintsSpec | None,
    population: Population,
    context: Context,
    *,
    strict: bool = False,
) -> Rules:
    """The request's constraints and groups, or else those of the job that found its policy."""
    if spec is not None:
        return Rules(population.groups, build_constraints(spec, population), spec)
    rules = inherit(policy, population, context, strict=strict)
    return rules._replace(groups=population.groups or rules.groups)


def with_places(constraints: Constraints, policy: PolicySpec, places: int) -> Constraints:
    """The constraints, with at most `places` selected if nothing else says how many there are.

    An optimization chose the size itself, and a budget may buy several for the price of one.
    """
    capped = any(
        np.isfinite(limit.high) and limit.each is None and len(limit.weights) == constraints.count
        for limit in constraints.limits
    )
    if capped or isinstance(policy, OptimizedPolicy):
        return constraints
    least = max(
        (limit.low for limit in constraints.counts if limit.name == "size"), default=-np.inf
    )
    return constraints.without("size").with_size(least, max(places, least))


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
