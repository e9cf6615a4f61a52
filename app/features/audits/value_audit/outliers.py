"""The wild amounts on which an audit's conclusion hangs, such as a salary typed in cents."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from app.core.audits.amounts import Tested
from app.core.audits.cases import Cases, one_row_of_each
from app.core.audits.design import membership
from app.core.audits.outliers import (
    UNIT_FACTOR,
    cannot_hang,
    far_amounts,
    hangs,
    is_handful,
    other_unit,
)
from app.core.stats.rates import share
from app.core.types import Bools, Floats
from app.features.audits.shared.adjustment import TOO_FEW, Adjustment
from app.features.audits.value_audit.schemas import Outliers, ValueAuditRequest
from app.features.rates.measures import describe_estimates
from app.inputs.people import People
from app.schemas.common import Group


@dataclass
class Screen:
    """Finds the `wild` amounts. They are measured against people who are alike where there is an
    `adjustment`, and otherwise against their own group."""

    request: ValueAuditRequest
    people: People
    values: Floats
    adjustment: Adjustment | None

    def __post_init__(self) -> None:
        counts = self.people.frequencies
        self._distance, self._usual = far_amounts(self.values, counts, self._residuals)
        self.wild = self._distance > 0

    def _group_means(self, numbers: Floats) -> Floats:
        codes, counts = self.people.codes, self.people.frequencies
        totals, sizes = (np.bincount(codes, e).astype(float) for e in (counts * numbers, counts))
        return share(totals, sizes)

    def _residuals(self, numbers: Floats) -> Floats:
        if self.adjustment is None:
            return np.asarray(numbers - self._group_means(numbers)[self.people.codes])
        alike = self.adjustment.alike
        places = alike.cases.places
        return np.asarray(alike.expected.fit.residuals(numbers[one_row_of_each(places)])[places])

    def decisive(self, groups: list[Group], raw: Callable[[Floats], Tested]) -> Outliers | None:
        """`raw` gives the groups' differences in some amounts, before any control. A remedy that
        would rest on such a conclusion is refused."""
        if mixed := self._in_another_unit():
            return mixed
        if not (self.wild.any() and self._are_few_or_far()):
            return None
        given, usual = self.values, self._usual
        if self.request.scale == "log":
            given, usual = np.log(given), np.log(usual)
        if found := self.adjustment:
            if self._are_too_slight(found, abs(given - usual)):
                return None
            before, after = found.found.difference, self._adjusted(found, usual)
        else:
            before, after = raw(given), raw(usual)
        changed = hangs(before.intervals, after.intervals)
        if not changed.any():
            return None
        if self.request.remedy:
            self.refuse_remedy(self.wild)
        g, row = int(changed.argmax()), int(self._distance.argmax())
        return Outliers(
            count=int(self.wild.sum()),
            row=self.people.table.row_number(row),
            group=groups[g],
            difference=describe_estimates(after.intervals, TOO_FEW)[g],
        )

    def _in_another_unit(self) -> Outliers | None:
        """Two ranges of amounts that no control accounts for. No conclusion from them is sound."""
        positive = self.values > 0
        if not positive.any():
            return None
        logs = np.log(np.where(positive, self.values, np.median(self.values[positive])))
        counts = self.people.frequencies
        left = self._beyond_controls(logs)
        if (found := other_unit(left[positive], counts[positive])) is None:
            return None
        rows = np.zeros(len(logs), np.bool_)
        rows[positive], factor = found
        if self.request.remedy:
            self.refuse_remedy(rows)
        row = self.people.table.row_number(int(rows.argmax()))
        return Outliers(count=int(rows.sum()), row=row, factor=factor)

    def _beyond_controls(self, logs: Floats) -> Floats:
        """Each group keeps its level, since one group's rows may have come from another file."""
        if self.adjustment is None:
            return logs
        cases, fit = self.adjustment.alike.cases, self.adjustment.alike.expected.fit
        levels = fit.coefficients(logs[one_row_of_each(cases.places)])[: len(cases.sizes)]
        return np.asarray(self._residuals(logs) + (membership(cases.groups) @ levels)[cases.places])

    def _are_few_or_far(self) -> bool:
        """Many amounts that are only a few times off, such as part-time pay, are no mistake."""
        if is_handful(self.wild, self.people.frequencies):
            return True
        ratios = self.values[self.wild] / self._usual[self.wild]
        return bool(np.mean((ratios > UNIT_FACTOR) | (ratios < 1 / UNIT_FACTOR)) > 0.5)

    def _are_too_slight(self, found: Adjustment, changes: Floats) -> bool:
        """In a large file this spares a second fit."""
        if self.request.group_probabilities:
            return False
        means = self._group_means(changes)
        reach = means + means[found.subject.reference]
        return cannot_hang(found.found.difference.intervals, reach, found.found.share)

    def _adjusted(self, found: Adjustment, amounts: Floats) -> Tested:
        cases = Cases.of(
            [column.control for column in found.controls],
            found.subject.members,
            amounts,
            self.people.as_given().weights,
            sampled=self.people.weights_are == "sampling",
        )
        alike = type(found.alike)(cases, found.subject.reference)
        return alike.amounts(confidence=self.request.confidence).difference

    def refuse_remedy(self, rows: Bools) -> NoReturn:
        reason = (
            "is wildly far from what people who are alike get, and the remedy would hang on it. "
            "Correct such amounts, or leave their rows out with `where`"
        )
        self.people.table.refuse(self.request.value_column, rows, reason, "/value_column")
