"""A request's `constraints` as core constraints."""

import numpy as np
from scipy import sparse

from app.core.errors import Infeasible, InvalidInput
from app.core.selection.constraints import LOTTERY_TOLERANCE, Constraints, Parity
from app.core.selection.limits import Matrix
from app.core.text import quote_all
from app.core.types import Bools, Floats
from app.features.selection.shared.limits import build_limits
from app.features.selection.shared.population import Population
from app.features.selection.shared.schemas import constraints as schemas

MOST_WARNED = 10
"""Of the constraints that one selection misses, this many get a warning each."""


def build_constraints(spec: schemas.Constraints | None, population: Population) -> Constraints:
    """`spec` has been through `with_table_quotas`."""
    if spec is None:
        return Constraints(population.size)
    assert spec.quota_table is None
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
        detail = f"Both `include` and `exclude` name {quote_all(both)}."
        names = ["include", "exclude"]
        raise Infeasible(detail, pointer="/constraints", conflict=names, relaxation=None)
    return constraints


def build_parity(tolerance: float | None, population: Population, pointer: str) -> Parity | None:
    if tolerance is None:
        return None
    if population.groups is None:
        raise InvalidInput(
            "A limit on the gap between groups needs groups, so give `group_columns`.",
            pointer=pointer,
        )
    return Parity(population.groups.codes, tolerance)


def describe_constraints(
    constraints: Constraints, selection: "Floats | Bools | Matrix"
) -> list[schemas.ConstraintMet]:
    """How a set, a chance for each person or the valid sets (S, N) of a lottery meet them."""
    missed: set[str] = set()
    if isinstance(selection, np.ndarray):
        missed = {violation.name for violation in constraints.violations(selection)}
        selection = sparse.csr_array(selection[None].astype(np.float64))

    def row(
        path: str, subject: str, bounds: tuple[float, float], found: Floats, name: str | None = None
    ) -> schemas.ConstraintMet:
        low, high = (end if np.isfinite(end) else None for end in bounds)
        # Twelve digits hide the rounding in a sum such as 0.1 + 0.2.
        lowest, highest = (float(f"{end:.12g}") for end in (found.min(), found.max()))
        return schemas.ConstraintMet(
            constraint=path,
            name=name,
            subject=subject,
            min=low,
            max=high,
            lowest=lowest,
            highest=highest,
            met=path not in missed,
        )

    extremes = np.split(constraints.totals.extremes(selection), constraints.totals.starts[1:], 1)
    rows = [
        row(each.name, each.subject + each.for_each, (each.low, each.high), own, each.title)
        for each, own in zip(constraints.limits, extremes, strict=False)
        if each.height
    ]
    if parity := constraints.parity:
        gaps = parity.gaps((selection @ parity.membership.T).toarray())
        gaps[gaps < LOTTERY_TOLERANCE] = 0
        rows.append(row("parity", schemas.PARITY_SUBJECT, (-np.inf, parity.tolerance), gaps))
    for path, how, named in (
        ("include", "chosen", constraints.include),
        ("exclude", "ruled out", constraints.exclude),
    ):
        if len(named):
            asked = len(named) * (path == "include")
            subject = f"the number selected of the {len(named):,} {how} by name"
            rows.append(row(path, subject, (asked, asked), selection[:, named].sum(axis=1)))
    return rows


def describe_violations(
    constraints: Constraints, selection: Floats | Bools, *, supposed: bool = False
) -> list[schemas.Violation]:
    return [
        schemas.Violation(constraint=violation.name, message=violation.message)
        for violation in constraints.violations(selection, supposed=supposed)
    ]
