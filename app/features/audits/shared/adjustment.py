"""A job's figures among people who are alike: adjusted, by regression, and what drives the rest."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.core.audits.alike import Adjusted, Alike
from app.core.audits.alike_by_proxy import AlikeByProxy
from app.core.audits.cases import Cases
from app.core.audits.design import membership
from app.core.audits.drivers import drivers
from app.core.audits.expected import MOST_LEVELS, levels_to_solve
from app.core.errors import InvalidInput
from app.core.stats.intervals import Intervals
from app.core.text import name_group, name_groups, quote_all
from app.core.types import Bools, Floats, Ints, Progress, stage
from app.core.warnings import Code
from app.features.audits.shared.coefficients import fit_regression
from app.features.audits.shared.controls import POINTER, ControlColumn
from app.features.audits.shared.schemas import AdjustedDifference, Coefficient, Driver
from app.features.rates.measures import describe_estimates, number_or_none
from app.inputs.people import People
from app.schemas.common import Group

TOO_FEW = "too few in this group are like anybody in the reference"


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What is compared. Each row has a group's code, or a probability for each group.

    For `decisions`, the `outcome` is each row's chance of the favorable one.
    """

    people: People
    groups: list[Group]
    members: Ints | Floats
    reference: int
    outcome: Floats
    decisions: bool
    confidence: float


@dataclass(frozen=True)
class Adjustment:
    """`adjusted` and `drivers` have an entry for each group, which is None for the reference."""

    subject: Subject
    controls: list[ControlColumn]
    alike: Alike | AlikeByProxy
    found: Adjusted
    adjusted: list[AdjustedDifference | None]
    drivers: list[list[Driver] | None]
    coefficients: list[Coefficient] | None

    @property
    def method(self) -> Literal["strata", "model"]:
        return "strata" if isinstance(self.alike, Alike) and self.alike.exact else "model"


def adjust(subject: Subject, controls: list[ControlColumn], progress: Progress) -> Adjustment:
    people, reference, confidence = subject.people, subject.reference, subject.confidence
    cases = Cases.of(
        [column.control for column in controls],
        subject.members,
        subject.outcome,
        people.as_given().weights,
        sampled=people.weights_are == "sampling",
    )
    method = Alike if subject.members.ndim == 1 else AlikeByProxy
    _refuse_too_many_levels(subject, controls)
    alike: Alike | AlikeByProxy = method(cases, reference, stage(progress, 0.1, 0.7))
    found = (alike.decisions if subject.decisions else alike.amounts)(confidence=confidence)
    members = membership(cases.groups if isinstance(alike, Alike) else alike.signals)
    means = members.T @ (cases.mass * cases.scaled) / cases.sizes * cases.unit
    raw, intervals = means - means[reference], found.difference.intervals
    _warn(subject, controls, found, raw)
    progress(0.7)
    effects, coefficients = fit_regression(
        cases, controls, subject.groups, reference, subject.decisions, confidence
    )
    shares = drivers(
        alike.expected, members, reference, raw - intervals.value, confidence=confidence
    )
    adjusted = [
        AdjustedDifference(
            difference=difference,
            p_value=number_or_none(found.difference.p_value[g]),
            share_compared=found.share[g],
            regression=effects[g],
        )
        if g != reference
        else None
        for g, difference in enumerate(describe_estimates(intervals, TOO_FEW))
    ]
    by_group = _describe_drivers(shares, controls)
    return Adjustment(subject, controls, alike, found, adjusted, by_group, coefficients)


def _refuse_too_many_levels(subject: Subject, controls: list[ControlColumn]) -> None:
    sizes = [len(subject.groups), *(len(column.labels or ()) for column in controls)]
    if (levels := levels_to_solve(sizes)) > MOST_LEVELS:
        raise InvalidInput(
            f"Apart from the column that has most, the groups and the controls have {levels:,} "
            f"categories, and the limit is {MOST_LEVELS:,}. Merge rare categories, join two "
            "controls into one column, or leave one out.",
            pointer=POINTER,
        )


def _describe_drivers(
    shares: Intervals, controls: list[ControlColumn]
) -> list[list[Driver] | None]:
    estimates, count = describe_estimates(shares, TOO_FEW), len(controls)
    return [
        None
        if np.isnan(values).any()
        else [
            Driver(column=controls[k].name, explained=estimates[g * count + k])
            for k in np.argsort(-np.abs(values), kind="stable")
        ]
        for g, values in enumerate(shares.value)
    ]


def _warn(subject: Subject, controls: list[ControlColumn], found: Adjusted, raw: Floats) -> None:
    intervals, warn = found.difference.intervals, subject.people.table.warn
    others = np.arange(len(raw)) != subject.reference
    theirs = name_group(subject.groups[subject.reference])
    columns = quote_all([column.name for column in controls])

    def named(which: Bools) -> str:
        return name_groups([subject.groups[g] for g in np.flatnonzero(which & others)])

    if others.any() and not found.matched[others].any():
        raise InvalidInput(
            f"The controls {columns} separate the groups completely: nobody in another group is "
            f"like anybody in {theirs}. Leave out the control that stands in for the group.",
            pointer=POINTER,
        )
    if lacking := named(np.isnan(intervals.value)):
        message = (
            f"Too few in {lacking} are like anybody in {theirs}, so there is no adjusted figure."
        )
        warn(Code.FEW_COMPARABLE, message)
    if few := named(~np.isnan(intervals.value) & (found.share < 0.5)):
        warn(
            Code.FEW_COMPARABLE,
            f"Most people in {few} are like nobody in {theirs}. The adjusted figures are about "
            "the rest.",
        )
    # A raw difference that is itself next to nothing has its sign by chance.
    clear = abs(raw) > (intervals.high - intervals.low) / 2
    sure = (intervals.low > 0) | (intervals.high < 0)
    turned = (np.sign(intervals.value) * np.sign(raw) < 0) & clear
    if reversed_ := named(turned & (sure | (abs(intervals.value) > abs(raw) / 10))):
        doubt = " That is within chance, so the controls may only remove the raw difference."
        warn(
            Code.REVERSAL,
            f"For {reversed_}, the difference from {theirs} among people who are alike in "
            f"{columns} points the other way from the raw one, because the groups are spread "
            f"differently over those columns.{doubt * (not named(turned & sure))}",
        )
