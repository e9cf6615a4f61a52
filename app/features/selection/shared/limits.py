"""A request's size, quotas, budget and limits, each as one core limit."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np

from app.core.errors import InvalidInput
from app.core.selection.limits import Limit
from app.core.text import as_number, quote
from app.core.types import Ints
from app.core.warnings import Code
from app.features.selection.shared.lookup import Lookup
from app.features.selection.shared.population import Population
from app.features.selection.shared.quota_table import POINTER, TableQuota
from app.features.selection.shared.schemas import constraints as schemas
from app.schemas.common import NumberRange, in_words
from app.tabular.groups import categorize

WIDEST_COSTS = 1e12
_MOST_WARNINGS = 10
_RANGE = re.compile(r"(\d{1,15}(?:\.\d+)?) *(?:\+|(?:[-–]|to) *(\d{1,15}(?:\.\d+)?))")


def build_limits(
    spec: schemas.Constraints, population: Population
) -> tuple[tuple[Limit, ...], tuple[Limit, ...]]:
    """The limits that count people, and those that sum a column."""
    reader, counts, sums = _Reader(population), [], []
    if spec.size:
        size = schemas.Limit(min=spec.size.min, max=spec.size.max, fixed=spec.size.fixed)
        counts.append(reader.limit(size, "size"))
    counts += reader.quotas(spec.quotas)
    if spec.budget:
        budget = schemas.Limit(sum=spec.budget.column, max=spec.budget.max, fixed=spec.budget.fixed)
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

    def quotas(self, quotas: list[schemas.Quota]) -> list[Limit]:
        limits, by_column = [], defaultdict(list)
        for k, quota in enumerate(quotas):
            limits.append(limit := self._quota(quota, f"quotas/{k}"))
            by_column[self._lookup.table.column(quota.column).name].append((quota, limit))
        for column, own in by_column.items():
            self._warn_of_typing_errors(column, own)
        return limits

    def _quota(self, quota: schemas.Quota, name: str) -> Limit:
        self._pointer = POINTER if isinstance(quota, TableQuota) else f"/constraints/{name}"
        try:
            rows = self._counted(quota)
        except InvalidInput as error:
            if not isinstance(quota, TableQuota):
                raise
            detail = f"For row {quota.row} of `quota_table`: {error.detail}"
            raise InvalidInput(detail, pointer=POINTER, **error.members) from None
        subject = f"the number selected of the {len(rows):,} {_whose(quota.column, [quota.value])}"
        flexible = _ends(quota.min_flex, quota.max_flex)
        ends = _ends(quota.min, quota.max)
        widest = ends if quota.fixed else flexible
        weights = np.ones(len(rows))
        return Limit(name, subject, weights, *ends, rows, title=quota.name, widest=widest)

    def _counted(self, quota: schemas.Quota) -> Ints:
        table, column, pointer = self._lookup.table, quota.column, f"{self._pointer}/column"
        # Someone whose value is unknown might count, so no quota could be said to hold.
        if len(self._lookup.rows(column, [None], pointer)[0]):
            table.complete(column, pointer)
        rows = self._lookup.rows(column, [quota.value], pointer)[0]
        span = None if len(rows) else _RANGE.fullmatch(quota.value)
        if span and not np.isnan(table.column(column).parse()).all():
            high = as_number(span[2]) if span[2] else None
            rows = np.flatnonzero(table.between(column, as_number(span[1]), high, pointer))
        if not len(rows) and (quota.min or 0) > 0:
            detail = table.no_row_has(column, [quota.value])
            raise InvalidInput(detail, pointer=f"{self._pointer}/value")
        return rows

    def _warn_of_typing_errors(self, column: str, own: list[tuple[schemas.Quota, Limit]]) -> None:
        """Where everyone counts toward a quota on the column, no value can have been mistyped."""
        table = self._lookup.table
        unlisted = np.ones(table.rows, dtype=np.bool_)
        for _, limit in own:
            unlisted[limit.members] = False
        if not unlisted.any():
            return
        for quota, limit in own:
            if not len(limit.weights) and self._may_warn(Code.ABSENT_VALUE):
                effect = f"So {limit.name} is always met, and limits nobody."
                table.warn(Code.ABSENT_VALUE, f"{table.no_row_has(column, [quota.value])} {effect}")
        if sum(isinstance(quota, TableQuota) for quota, _ in own) > 1:
            others = table.take(unlisted)
            table.warn(
                Code.UNLISTED_VALUE,
                f"The quota table has no quota for {others.column(column).listing()} in column "
                f"{quote(column)}. So {others.rows:,} of the candidates, first in row "
                f"{others.row_number(0)}, count toward none on that column.",
            )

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
        ends = _ends(spec.min, spec.max)
        limit = Limit(name, subject, weights, *ends, rows, title=spec.name)
        if spec.fixed:
            limit = replace(limit, widest=ends)
        if spec.each is not None:
            each, labels = self._each(spec, rows, name)
            limit = replace(limit, each=each, labels=labels, each_columns=spec.each_columns())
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
            listed = isinstance(wanted, list) and None in wanted
            if len(blank) and not listed and self._may_warn(f"blank {column}", most=1):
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
        self,
        column: str,
        wanted: list[str | None] | NumberRange,
        least: float | None,
        name: str,
        pointer: str,
    ) -> Ints:
        table = self._lookup.table
        if isinstance(wanted, NumberRange):
            rows = np.flatnonzero(table.between(column, wanted.min, wanted.max, pointer))
            lack = "" if len(rows) else f"There is no row in which {in_words(column, wanted)}."
        else:
            rows, absent = self._lookup.rows(column, wanted, pointer)
            lack = table.no_row_has(column, absent) if absent else ""
        if lack and not len(rows) and (least or 0) > 0:
            raise InvalidInput(lack, pointer=pointer)
        if lack and self._may_warn(Code.ABSENT_VALUE):
            effect = "counts only the others" if len(rows) else "is always met, and limits nobody"
            table.warn(Code.ABSENT_VALUE, f"{lack} So {name} {effect}.")
        return rows

    def _each(self, spec: schemas.Limit, rows: Ints, name: str) -> tuple[Ints, list[str]]:
        """Each row's combination of values, and those combinations in words."""
        table, pointer = self._lookup.table, f"{self._pointer}/each"
        names = [table.column(each, pointer).name for each in spec.each_columns()]
        if not len(rows):
            return rows, []
        counted = table.pick(rows) if spec.where else table
        # Part of an address may be empty, such as its second line, but not all of it.
        if (unknown := np.all([counted.missing(each) for each in names], axis=0)).any():
            counted.refuse(names[0], unknown, "is missing", pointer)
        parts = [
            categorize(counted.column(each), most=len(rows), warn=table.warn, pointer=pointer)
            for each in names
        ]
        if spec.where and _needs_someone(spec):
            for each, part in zip(names, parts, strict=True):
                others = ~table.matches(each, [*part.labels, None], pointer)[0]
                if others.any() and self._may_warn(Code.ABSENT_VALUE):
                    lacking = table.take(others).column(each).listing()
                    table.warn(
                        Code.ABSENT_VALUE,
                        f"No row that meets `where` has {lacking} in column {quote(each)}, so "
                        f"{name} asks for no minimum there.",
                    )
        codes = parts[0].codes
        for part in parts[1:]:
            codes = np.unique(codes * len(part.labels) + part.codes, return_inverse=True)[1]
        firsts = np.unique(codes, return_index=True)[1]
        values = [[part.labels[code] for code in part.codes[firsts].tolist()] for part in parts]
        return codes, [", ".join(filter(None, one)) for one in zip(*values, strict=True)]

    def _may_warn(self, topic: str, most: int = _MOST_WARNINGS) -> bool:
        """Thousands of limits must not give thousands of warnings."""
        self._warned[topic] += 1
        if self._warned[topic] == _MOST_WARNINGS + 1 and most > 1:
            message = f"More constraints than these {most} name values that nobody has."
            self._lookup.table.warn(Code.ABSENT_VALUE, message)
        return self._warned[topic] <= most


def _needs_someone(spec: schemas.Limit) -> bool:
    return (spec.min or 0) > 0 or (spec.max or 0) < 0


def _whose(column: str, wanted: list[str | None] | NumberRange) -> str:
    return f"whose {in_words(column, wanted)}"


def _ends(low: float | None, high: float | None) -> tuple[float, float]:
    return -np.inf if low is None else low, np.inf if high is None else high
