"""A request's size, quotas, budget and limits, each as one core limit."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.limits import Limit
from app.core.text import quote, quote_all
from app.core.types import Ints
from app.core.warnings import Code
from app.features.selection.shared.lookup import Lookup
from app.features.selection.shared.population import Population
from app.features.selection.shared.schemas import constraints as schemas
from app.tabular.groups import categorize

WIDEST_COSTS = 1e12
_MOST_WARNINGS = 10


def build_limits(
    spec: schemas.Constraints, population: Population
) -> tuple[tuple[Limit, ...], tuple[Limit, ...]]:
    """The limits that count people, and those that sum a column."""
    reader, counts, sums = _Reader(population), [], []
    if spec.size:
        everyone = np.ones(population.size)
        counts.append(Limit("size", "the number selected", everyone, *_ends(spec.size)))
    counts += [reader.quota(quota, f"quotas/{k}") for k, quota in enumerate(spec.quotas)]
    if spec.budget:
        budget = schemas.Limit(sum=spec.budget.column, max=spec.budget.max)
        sums.append(reader.limit(budget, "budget", sum_field="column"))
    for k, limit in enumerate(spec.limits):
        try:
            (counts if limit.sum is None else sums).append(reader.limit(limit, f"limits/{k}"))
        except InvalidInput as error:
            detail = f"limits/{k}: {error.detail}"
            raise InvalidInput(detail, pointer=error.pointer, **error.members) from None
    return tuple(counts), tuple(sums)


class _Reader:
    def __init__(self, population: Population) -> None:
        self._population = population
        self._pointer = "/constraints"
        self._warned: Counter[str] = Counter()

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._population.table(self._pointer))

    def quota(self, quota: schemas.Quota, name: str) -> Limit:
        self._pointer = pointer = f"/constraints/{name}"
        # Someone whose value is unknown might count, so no quota could be said to hold.
        if len(self._lookup.rows(quota.column, [None], f"{pointer}/column")[0]):
            self._lookup.table.complete(quota.column, f"{pointer}/column")
        rows = self._holders(quota.column, [quota.value], quota.min, name, f"{pointer}/value")
        subject = f"the number selected of the {len(rows):,} {_whose(quota.column, [quota.value])}"
        return Limit(name, subject, np.ones(len(rows)), *_ends(quota), members=rows)

    def limit(self, spec: schemas.Limit, name: str, *, sum_field: str = "sum") -> Limit:
        self._pointer = pointer = f"/constraints/{name}"
        rows = self._where(spec, name) if spec.where else np.arange(self._population.size)
        whose = " and ".join(_whose(*condition) for condition in (spec.where or {}).items())
        if spec.sum is None:
            weights, subject = np.ones(len(rows)), "the number selected"
            subject += f" of the {len(rows):,} {whose}" if whose else ""
        else:
            weights = self._lookup.numbers(spec.sum, rows, f"{pointer}/{sum_field}")
            subject = f"the total of {quote(spec.sum)}" + (f" for those {whose}" if whose else "")
        limit = Limit(name, subject, weights, *_ends(spec), members=rows)
        if spec.each is not None:
            each, labels = self._each(spec, spec.each, rows, name)
            limit = replace(limit, each=each, labels=labels, each_column=spec.each)
        if spec.sum and (vast := np.abs(weights) > WIDEST_COSTS * limit.unit).any():
            reason = (
                f"is over {WIDEST_COSTS:g} times the typical cost or the budget, too far apart to "
                "add up reliably. To keep someone out, use `exclude`"
            )
            self._lookup.table.pick(rows).refuse(spec.sum, vast, reason, f"{pointer}/{sum_field}")
        return limit

    def _where(self, spec: schemas.Limit, name: str) -> Ints:
        pointer, table, found = f"{self._pointer}/where", self._lookup.table, []
        for column, wanted in (spec.where or {}).items():
            found.append(self._holders(column, wanted, spec.min, name, pointer))
            blank = self._lookup.rows(column, [None], pointer)[0]
            if len(blank) and None not in wanted and self._may_warn(f"blank {column}", most=1):
                table.warn(
                    Code.MISSING_VALUE,
                    f"Column {quote(column)} is empty in {len(blank):,} of the rows, first in row "
                    f"{table.row_number(blank[0])}. Those candidates do not count toward {name}, "
                    "or any other limit on that column that does not list null.",
                )
        rows = found[0]
        for more in found[1:]:
            rows = np.intersect1d(rows, more, assume_unique=True)
        if not len(rows) and _needs_someone(spec):
            raise InvalidInput("No row meets all the conditions of `where`.", pointer=pointer)
        if not len(rows) and all(map(len, found)) and self._may_warn(Code.ABSENT_VALUE):
            message = f"No row meets all the conditions of `where`, so {name} limits nobody."
            table.warn(Code.ABSENT_VALUE, message)
        return rows

    def _holders(
        self, column: str, wanted: list[str | None], least: float | None, name: str, pointer: str
    ) -> Ints:
        rows, absent = self._lookup.rows(column, wanted, pointer)
        table = self._lookup.table
        if absent and not len(rows) and (least or 0) > 0:
            raise InvalidInput(table.no_row_has(column, absent), pointer=pointer)
        if absent and self._may_warn(Code.ABSENT_VALUE):
            effect = "counts only the others" if len(rows) else "is always met, and limits nobody"
            table.warn(Code.ABSENT_VALUE, f"{table.no_row_has(column, absent)} So {name} {effect}.")
        return rows

    def _each(
        self, spec: schemas.Limit, each: str, rows: Ints, name: str
    ) -> tuple[Ints, list[str]]:
        table, pointer = self._lookup.table, f"{self._pointer}/each"
        table.column(each, pointer)
        if not len(rows):
            return rows, []
        column = (table.pick(rows) if spec.where else table).complete(each, pointer)
        codes, labels = categorize(column, most=len(rows), warn=table.warn, pointer=pointer)
        if spec.where and _needs_someone(spec):
            others = ~table.matches(each, [*labels, None], pointer)[0]
            if others.any() and self._may_warn(Code.ABSENT_VALUE):
                table.warn(
                    Code.ABSENT_VALUE,
                    f"No row that meets `where` has {table.take(others).column(each).listing()} "
                    f"in column {quote(each)}, so {name} asks for no minimum there.",
                )
        return codes, labels

    def _may_warn(self, topic: str, most: int = _MOST_WARNINGS) -> bool:
        """Thousands of limits must not give thousands of warnings."""
        self._warned[topic] += 1
        if self._warned[topic] == _MOST_WARNINGS + 1 and most > 1:
            message = f"More constraints than these {most} name values that nobody has."
            self._lookup.table.warn(Code.ABSENT_VALUE, message)
        return self._warned[topic] <= most


def _needs_someone(spec: schemas.Limit) -> bool:
    return (spec.min or 0) > 0 or (spec.max or 0) < 0


def _whose(column: str, wanted: list[str | None]) -> str:
    values = quote_all([value or "" for value in wanted])
    return f"whose {quote(column)} is {'one of ' * (len(wanted) > 1)}{values}"


def _ends(bounds: schemas.Range | schemas.Limit) -> tuple[float, float]:
    low, high = bounds.min, bounds.max
    return -np.inf if low is None else low, np.inf if high is None else high
