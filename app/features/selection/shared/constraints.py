"""A request's `constraints` as core constraints."""

import numpy as np

from app.core.errors import Infeasible, InvalidInput
from app.core.selection.constraints import Constraints, Parity
from app.core.text import quote_all
from app.core.types import Bools, Floats
from app.features.selection.shared.limits import build_limits
from app.features.selection.shared.population import Population
from app.features.selection.shared.schemas import constraints as schemas

MOST_WARNED = 10
"""Of the constraints that one selection misses, this many get a warning each."""


def build_constraints(spec: schemas.Constraints | None, population: Population) -> Constraints:
    if spec is None:
        return Constraints(population.size)
    counts, sums = build_limits(spec, population)
    constraints = Constraints(
        population.size,
        build_parity(spec.parity, population, "/constraints/parity"),
        counts,
        include=population.positions(spec.include, "/constraints/include"),
        exclude=population.positions(spec.exclude, "/constraints/exclude"),
        sums=sums,
    )
    if both := [
        population.ids[i] for i in np.intersect1d(constraints.include, constraints.exclude)
    ]:
        detail = (
            f"These constraints cannot hold together: include and exclude name {quote_all(both)}."
        )
        names = ["include", "exclude"]
        raise Infeasible(detail, pointer="/constraints", conflict=names, relaxation=None)
    return constraints


def build_parity(tolerance: float | None, population: Population, pointer: str) -> Parity | None:
    if tolerance is None:
        return None
    if population.groups is None:
        raise InvalidInput("Parity compares groups, so give `group_columns`.", pointer=pointer)
    return Parity(population.groups.codes, tolerance)


def describe_violations(
    constraints: Constraints, selection: Floats | Bools, *, supposed: bool = False
) -> list[schemas.Violation]:
    return [
        schemas.Violation(constraint=violation.name, message=violation.message)
        for violation in constraints.violations(selection, supposed=supposed)
    ]
