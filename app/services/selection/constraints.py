"""A request's `constraints` as core constraints."""

import numpy as np

from app.core.errors import Infeasible, InvalidInput
from app.core.selection.constraints import Constraints, Limit, Parity
from app.core.text import quote, quote_all
from app.core.types import Bools, Floats
from app.schemas.selection import constraints as schemas
from app.services.selection.population import Population

WIDEST_COSTS = 1e12


def build_constraints(spec: schemas.Constraints | None, population: Population) -> Constraints:
    if spec is None:
        return Constraints(population.size)
    counts = [_quota(quota, f"quotas/{k}", population) for k, quota in enumerate(spec.quotas)]
    if spec.size:
        everyone = np.ones(population.size)
        counts.insert(0, Limit("size", "the number selected", everyone, *_ends(spec.size)))
    constraints = Constraints(
        population.size,
        build_parity(spec.parity, population, "/constraints/parity"),
        tuple(counts),
        _budget(spec.budget, population) if spec.budget else None,
        population.positions(spec.include, "/constraints/include"),
        population.positions(spec.exclude, "/constraints/exclude"),
    )
    if both := [
        population.ids[i] for i in np.intersect1d(constraints.include, constraints.exclude)
    ]:
        detail = (
            f"These constraints cannot hold together: include and exclude name {quote_all(both)}."
        )
        raise Infeasible(detail, pointer="/constraints", conflict=["include", "exclude"])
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


def _budget(spec: schemas.Budget, population: Population) -> Limit:
    pointer = "/constraints/budget/column"
    costs = population.numbers(spec.column, pointer)
    budget = Limit("budget", f"the total of {quote(spec.column)}", costs, high=spec.max)
    if (vast := np.abs(costs) > WIDEST_COSTS * budget.unit).any():
        reason = (
            f"is over {WIDEST_COSTS:g} times the typical cost or the budget, too far apart to "
            "add up reliably. To keep someone out, use `exclude`"
        )
        population.table(pointer).refuse(spec.column, vast, reason, pointer)
    return budget


def _quota(quota: schemas.Quota, name: str, population: Population) -> Limit:
    pointer = f"/constraints/{name}"
    table = population.table(pointer)
    # Someone whose value is unknown might count, so no quota could be said to hold.
    if (unknown := table.missing(quota.column, f"{pointer}/column")).any():
        table.refuse(quota.column, unknown, "is missing", f"{pointer}/column")
    holders, absent = table.matches(quota.column, [quota.value], f"{pointer}/value")
    if absent:
        nobody = table.no_row_has(quota.column, absent)
        if quota.min:
            raise InvalidInput(nobody, pointer=f"{pointer}/value")
        table.warn("absent_value", f"{nobody} So {name} is always met, and limits nobody.")
    subject = (
        f"the number selected of the {holders.sum():,} "
        f"whose {quote(quota.column)} is {quote(quota.value)}"
    )
    return Limit(name, subject, holders.astype(np.float64), *_ends(quota))


def _ends(limits: schemas.Range) -> tuple[float, float]:
    low, high = limits.min, limits.max
    return -np.inf if low is None else low, np.inf if high is None else high
