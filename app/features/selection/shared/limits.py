"""A request's size, quotas, budget and limits, each as one core limit."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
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
        with _about(f"In limit {k + 1}"):
            (counts if limit.sum is None else sums).append(reader.limit(limit, f"limits/{k}"))
    return tuple(counts), tuple(sums)


@contextmanager
def _about(place: str, pointer: str | None = None) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        detail = f"{place}: {error.detail}"
        raise InvalidInput(detail, pointer=pointer or error.pointer, **error.members) from None


def _in_its_row(quota: schemas.Quota) -> AbstractContextManager[None]:
    if isinstance(quota, TableQuota):
        return _about(f"For row {quota.row} of `quota_table`", POINTER)
    return nullcontext()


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
            self._check_values(column, own)
        return limits

    def _quota(self, quota: schemas.Quota, name: str) -> Limit:
        self._pointer = f"/constraints/{name}"
        with _in_its_row(quota):
            rows = self._counted(quota)
        subject = f"the number selected {_with({quota.column: [quota.value]})}"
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
        if not len(rows) and (span := self._span(quota)):
            high = as_number(span[2]) if span[2] else None
            rows = np.flatnonzero(table.between(column, as_number(span[1]), high, pointer))
        if not len(rows) and (quota.min or 0) > 0:
            detail = table.no_row_has(column, [quota.value])
            raise InvalidInput(detail, pointer=f"{self._pointer}/value")
        return rows

    def _span(self, quota: schemas.Quota) -> re.Match[str] | None:
        span = _RANGE.fullmatch(quota.value)
        has_numbers = span and not np.isnan(self._lookup.table.column(quota.column).parse()).all()
        return span if has_numbers else None

    def _check_values(self, column: str, own: list[tuple[schemas.Quota, Limit]]) -> None:
        """Where everyone is under a maximum on the column, no other can be meant for them."""
        table = self._lookup.table
        unlisted, uncapped = np.ones((2, table.rows), dtype=np.bool_)
        for quota, limit in own:
            unlisted[limit.members] = False
            uncapped[limit.members] &= quota.max is None
        if not uncapped.any():
            return
        for quota, limit in own:
            if len(limit.weights):
                continue
            if quota.max is not None and not self._span(quota):
                pointer = f"/constraints/{limit.name}/value"
                with _in_its_row(quota):
                    self._population.require_known(column, [quota.value], "the quota", pointer)
            if self._may_warn(Code.ABSENT_VALUE):
                effect = "So the quota for it limits nobody."
                table.warn(Code.ABSENT_VALUE, f"{table.no_row_has(column, [quota.value])} {effect}")
        if unlisted.any() and sum(isinstance(quota, TableQuota) for quota, _ in own) > 1:
            others = table.take(unlisted)
            table.warn(
                Code.UNLISTED_VALUE,
                f"The quota table has no quota for {others.column(column).listing()} in column "
                f"{quote(column)}. So {others.rows:,} of the candidates, first in row "
                f"{others.row_number(0)}, count toward none on that column.",
            )

    def limit(self, spec: schemas.Limit, name: str, *, sum_field: str = "sum") -> Limit:
        self._pointer = pointer = f"/constraints/{name}"
        rows = self._where(spec) if spec.where else np.arange(self._population.size)
        if spec.sum is None:
            weights, subject = np.ones(len(rows)), "the number selected"
            subject += f" {_with(spec.where)}" if spec.where else ""
        else:
            weights = self._lookup.numbers(spec.sum, rows, f"{pointer}/{sum_field}")
            subject = f"the total of {quote(spec.sum)}"
            subject += f" for those {_with(spec.where)}" if spec.where else ""
        ends = _ends(spec.min, spec.max)
        limit = Limit(name, subject, weights, *ends, rows, title=spec.name)
        if spec.fixed:
            limit = replace(limit, widest=ends)
        if spec.each is not None:
            each, labels = self._each(spec, rows)
            limit = replace(limit, each=each, labels=labels, each_columns=spec.each_columns())
        if spec.sum and (vast := np.abs(weights) > WIDEST_COSTS * limit.unit).any():
            reason = (
                f"is over {WIDEST_COSTS:g} times the typical cost or the budget, too far apart to "
                "add up reliably. To keep someone out, use `exclude`"
            )
            self._lookup.table.pick(rows).refuse(spec.sum, vast, reason, f"{pointer}/{sum_field}")
        return limit

    def _where(self, spec: schemas.Limit) -> Ints:
        pointer, table, found = f"{self._pointer}/where", self._lookup.table, []
        for column, wanted in (spec.where or {}).items():
            found.append(self._holders(column, wanted, spec, pointer))
            blank = self._lookup.rows(column, [None], pointer)[0]
            listed = isinstance(wanted, list) and None in wanted
            if len(blank) and not listed and self._may_warn(f"blank {column}", most=1):
                table.warn(
                    Code.MISSING_VALUE,
                    f"Column {quote(column)} is empty in {len(blank):,} of the rows, first in row "
                    f"{table.row_number(blank[0])}. Those candidates count toward no limit on "
                    "that column, unless it lists empty cells.",
                )
        rows = found[0]
        for more in found[1:]:
            rows = np.intersect1d(rows, more, assume_unique=True)
        if not len(rows) and _needs_someone(spec):
            raise InvalidInput("No row meets all of its conditions.", pointer=pointer)
        if not len(rows) and all(map(len, found)) and self._may_warn(Code.ABSENT_VALUE):
            message = f"No row meets all the conditions of {_called(spec)}, so it limits nobody."
            table.warn(Code.ABSENT_VALUE, message)
        return rows

    def _holders(
        self,
        column: str,
        wanted: list[str | None] | NumberRange,
        spec: schemas.Limit,
        pointer: str,
    ) -> Ints:
        table = self._lookup.table
        if isinstance(wanted, NumberRange):
            rows = np.flatnonzero(table.between(column, wanted.min, wanted.max, pointer))
            lack = "" if len(rows) else f"There is no row in which {in_words(column, wanted)}."
        else:
            rows, absent = self._lookup.rows(column, wanted, pointer)
            lack = table.no_row_has(column, absent) if absent else ""
            if len(rows) or (spec.min or 0) <= 0:
                self._population.require_known(column, absent, "the limit", pointer)
        if lack and not len(rows) and (spec.min or 0) > 0:
            raise InvalidInput(lack, pointer=pointer)
        if lack and self._may_warn(Code.ABSENT_VALUE):
            effect = "counts only the others" if len(rows) else "limits nobody"
            table.warn(Code.ABSENT_VALUE, f"{lack} So {_called(spec)} {effect}.")
        return rows

    def _each(self, spec: schemas.Limit, rows: Ints) -> tuple[Ints, list[str]]:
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
                        f"Nobody who counts toward {_called(spec)} has {lacking} in column "
                        f"{quote(each)}, so it asks for no minimum there.",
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
            message = f"More rules than these {most} name values that nobody has."
            self._lookup.table.warn(Code.ABSENT_VALUE, message)
        return self._warned[topic] <= most


def _called(spec: schemas.Limit) -> str:
    return f"the limit {quote(spec.name) if spec.name else 'for those ' + _with(spec.where or {})}"


def _needs_someone(spec: schemas.Limit) -> bool:
    return (spec.min or 0) > 0 or (spec.max or 0) < 0


def _with(where: Mapping[str, list[str | None] | NumberRange]) -> str:
    """Who counts, as in: with gender "F" and age from 18 to 29."""
    values = (in_words(*each).removeprefix(f"{quote(each[0])} is ") for each in where.items())
    return "with " + " and ".join(map(" ".join, zip(where, values, strict=True)))


def _ends(low: float | None, high: float | None) -> tuple[float, float]:
    return -np.inf if low is None else low, np.inf if high is None else high
