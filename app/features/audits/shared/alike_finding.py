"""What a finding says of people who are alike. Nothing here loads the charts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from app.core.stats.disparities import large_enough
from app.features.audits.shared.schemas import (
    AdjustedDifference,
    ComparedStratum,
    Controlled,
    Driver,
    LogitEffect,
)
from app.features.rates.report import estimates, sentences
from app.features.rates.report.estimates import excludes_zero
from app.features.rates.report.terms import Terms, singular
from app.features.rates.schemas import Verdict
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.parts import KeyFigure
from app.schemas.common import Caution, Group

BIASED_CONTROL = (
    "A control that itself carries bias, as a past rating can, hides that bias. What remains after "
    "the controls may still come from something that they leave out."
)


class Unit(NamedTuple):
    """How differences are worded: in the `amount` of a column, or else in a decision's `terms`.

    Those of `logs` are given in percent.
    """

    amount: str | None = None
    logs: bool = False
    terms: Terms = Terms()

    @property
    def name(self) -> str:
        return "points" if self.amount is None else "percent" if self.logs else "the amount's units"

    def plain(self, value: float) -> float:
        """In the unit that is named."""
        if self.logs:
            return 100 * math.expm1(min(value, 500))
        return 100 * value if self.amount is None else value

    def signed(self, value: float | None) -> str:
        if value is None or self.amount is None:
            return estimates.points(value)
        return f"{estimates.points(self.plain(value) / 100)}%" if self.logs else words.number(value)

    def worded(self, value: float | None) -> str:
        return self.signed(value) + " points" * (self.amount is None)

    def span(self, estimate: Estimate) -> str:
        return estimates.span(estimate, self.signed)

    def size(self, value: float) -> str:
        """Such as “4.5% less”."""
        size = self.worded(value).replace(">−", "<").removeprefix("−")
        return f"{size} {'less' if value < 0 else 'more'}{' often' * (self.amount is None)}"

    @property
    def subject(self) -> str:
        return (
            f"who {singular(self.terms.good)}" if self.amount is None else words.quoted(self.amount)
        )

    def gets(self, value: float, *, named: bool = True) -> str:
        if self.amount is None:
            good = singular(self.terms.good) if named else "gets the good outcome"
            return f"{good} {self.size(value)}"
        return f"gets {self.size(value)}" + f" {words.quoted(self.amount)}" * named


class Compared(NamedTuple):
    """A group other than the reference."""

    group: Group
    size: float
    raw: Estimate
    adjusted: AdjustedDifference
    drivers: list[Driver] | None


class Local(NamedTuple):
    """A group's difference in one stratum."""

    where: str
    group: Group
    difference: Estimate
    differs: bool

    @property
    def at_least(self) -> float:
        return max(self.difference.low or 0, -(self.difference.high or 0), 0)


@dataclass(frozen=True, kw_only=True)
class AmongAlike:
    """A result's comparisons among people who are alike. `picked` says that the data chose the
    reference, which makes the other groups look worse by chance."""

    result: Controlled
    controls: list[str]
    compared: list[Compared]
    reference: Group
    picked: bool
    confidence: float
    unit: Unit
    strata: Sequence[ComparedStratum] = ()

    @cached_property
    def comparisons(self) -> int:
        count = sum(each.adjusted.p_value is not None for each in self.compared)
        return count * (count + 1) // 2 if self.picked else count

    def is_sure(self, each: Compared) -> bool:
        p = each.adjusted.p_value
        rare = p is not None and p * self.comparisons <= 1 - self.confidence
        return rare and excludes_zero(each.adjusted.difference)

    @cached_property
    def lead(self) -> Compared:
        """The large group whose difference is surely the widest, or else the largest group."""
        sizes = np.array([each.size for each in self.compared])
        large = [*compress(self.compared, large_enough(np.append(sizes, sizes.max())))]

        def rank(each: Compared) -> tuple[bool, bool, float, float]:
            low, high = each.adjusted.difference.low or 0, each.adjusted.difference.high or 0
            sure = self.is_sure(each)
            return sure, sure and each in large, sure * max(low, -high), each.size

        return max(self.compared, key=rank)

    @cached_property
    def local(self) -> list[Local]:
        """The differences that are shown in a stratum, or that stand out, the widest first."""
        found = [
            Local(estimates.conditions(stratum.conditions), each.group, v.difference, v.differs)
            for stratum in self.strata
            for each in stratum.groups
            if (v := each.versus_reference) and (v.differs or excludes_zero(v.difference))
        ]
        return sorted(found, key=lambda each: -each.at_least)

    def finding(self, before: str) -> tuple[str, list[str]]:
        """The headline and the notes. `before` is the headline that holds without the controls."""
        overall, local = self._overall(), self._in_strata()
        notes = [overall] * bool(local) + self._notes()
        # Where no gap is shown, a biased control may be all that hides it.
        caveat = BIASED_CONTROL if self.is_sure(self.lead) else Caution(BIASED_CONTROL)
        return local or overall, [*notes, f"Before the controls: {before}", caveat]

    def figures(self) -> list[KeyFigure]:
        def figure(label: str, difference: Estimate) -> KeyFigure:
            interval = f"{words.level(self.confidence)} interval {self.unit.span(difference)}"
            known = difference.low is not None
            return KeyFigure(label, self.unit.worded(difference.value), interval * known)

        lead, against = self.lead, words.group_phrase(self.reference)
        return [
            KeyFigure(words.group_phrase(lead.group), _people(lead.size), f"against {against}"),
            figure("Gap before the controls", lead.raw),
            figure("Gap among people alike", lead.adjusted.difference),
        ]

    def beside(self, verdict: Verdict) -> str:
        """A verdict's headline. A pass on raw figures must not hide a gap that is shown here."""
        if verdict.status != "pass" or verdict.adjusted or not self.is_sure(self.lead):
            return sentences.verdict_headline(verdict)
        difference, opening = self.lead.adjusted.difference, "The verdict is pass on raw figures"
        if verdict.small_groups:
            opening += f", with {words.counted(len(verdict.small_groups), 'group')} let off"
        gets = [self.unit.gets(difference.value or 0, named=named) for named in (True, False)]
        return words.headline(
            *(
                f"{opening}, but among people who are alike, {own} {how} than {theirs}{span}."
                for own, theirs in self._names(self.lead.group)
                for span in (f" ({self.unit.span(difference)})", "")
                for how in gets
            )
        )

    def _alike(self) -> list[str]:
        named = f"with the same {words.listing(map(words.quoted, self.controls), 4)}"
        return [named] * (len(self.controls) <= 4) + [
            f"alike in {words.counted(len(self.controls), 'control')}"
        ]

    def _names(self, group: Group) -> list[list[str]]:
        return [words.group_phrases(group, self.reference), ["one group", "the reference group"]]

    def _overall(self) -> str:
        difference, unit = self.lead.adjusted.difference, self.unit
        value, span = difference.value, f"({unit.span(difference)})"

        def form(own: str, theirs: str, alike: str, named: bool) -> str:
            among = f"Among people {alike}"
            if value is None:
                return f"{among}, too few in {own} can be compared with {theirs} to give a figure."
            if self.is_sure(self.lead):
                gets = unit.gets(value, named=named)
                return f"{among}, {own} {gets} than {theirs} {span}, more than chance explains."
            many = f" for {self.comparisons:,} comparisons" * excludes_zero(difference)
            return (
                f"{among}, no gap{f' in {unit.subject}' * named} is shown for {own} against "
                f"{theirs}: the difference is {unit.worded(value)} {span}, within chance{many}."
            )

        return words.headline(
            *(
                form(own, theirs, alike, named)
                for own, theirs in self._names(self.lead.group)
                for named in (True, False)
                for alike in self._alike()
            )
        )

    def _in_strata(self) -> str:
        """A headline where the average hides a difference that a stratum shows."""
        shown = [each for each in self.local if each.at_least]
        value = self.lead.adjusted.difference.value or 0
        if self.is_sure(self.lead):
            mine = [each for each in shown if each.group == self.lead.group]
            shown = mine * any((each.difference.value or 0) * value < 0 for each in mine)
        if not any(each.differs for each in shown):
            return ""
        first, size = shown[0], shown[0].difference.value or 0
        opposed = (
            e for e in shown if e.group == first.group and (e.difference.value or 0) * size < 0
        )
        if second := next(opposed, None):
            opening, other = "The gaps run both ways:", self.unit.size(second.difference.value or 0)
            places = [(f"where {first.where}", f", and {other} where {second.where}")]
            places += [(f"where {first.where}", f", and {other} in another stratum")]
            places += [("in one stratum", f", and {other} in another")]
        else:
            opening, span = (
                "Among people alike, no gap is shown overall, but",
                f" ({self.unit.span(first.difference)})",
            )
            if self.is_sure(self.lead):
                opening = "Against the overall gap,"
            places = [(f"where {first.where}", span), ("in one stratum", span)]
        return words.headline(
            *(
                f"{opening} {own} {self.unit.gets(size, named=named)} than {theirs} {place}{end}."
                for own, theirs in self._names(first.group)
                for named in (True, False)
                for place, end in places
            )
        )

    def _notes(self) -> list[str]:
        lead, unit = self.lead, self.unit
        notes: list[str] = []
        own = words.group_phrase(lead.group)
        if differing := [each for each in self.local if each.differs]:
            places = (
                f"{unit.worded(e.difference.value)} for {words.group_phrase(e.group)} "
                f"where {e.where}"
                for e in differing
            )
            listed = words.listing(places, 4)
            notes.append(f"The strata disagree. The difference is {listed}.")
        if others := [e for e in self.compared if e is not lead and self.is_sure(e)]:
            gaps = (
                f"{words.group_phrase(e.group)} ({unit.worded(e.adjusted.difference.value)})"
                for e in others
            )
            notes.append(f"A gap is also shown for {words.listing(gaps, 4)}.")
        if lacking := [e.group for e in self.compared if e.adjusted.difference.value is None]:
            names = words.listing(map(words.group_phrase, lacking), 4)
            text = f"There is no figure for {names}, which does not show that all is fair."
            notes.append(Caution(text))
        if lead.adjusted.difference.value is None:
            return notes
        if (share := lead.adjusted.share_compared or 1) < 0.95:
            notes.append(f"The comparison rests in effect on {words.percent(share)} of {own}.")
        if lead.drivers and excludes_zero(first := lead.drivers[0].explained):
            notes.append(
                f"Of the raw difference of {unit.worded(lead.raw.value)}, "
                f"{words.quoted(lead.drivers[0].column)} accounts for {unit.worded(first.value)}."
            )
        return notes + self._disagreement()

    def _disagreement(self) -> list[str]:
        ours, effect = self.lead.adjusted.difference, self.lead.adjusted.regression
        if effect is None:
            return []
        theirs = effect.marginal_effect if isinstance(effect, LogitEffect) else effect.difference
        if theirs.value is None or ours.low is None or ours.high is None:
            return []
        if ours.low <= theirs.value <= ours.high or not excludes_zero(theirs) | excludes_zero(ours):
            return []
        return [
            f"The conventional regression gives {self.unit.worded(theirs.value)} "
            f"({self.unit.span(theirs)}). It draws straight lines and adds them up, so it can "
            "blame the group for a cut-off, a grid or a curve in the controls."
        ]


def _people(size: float) -> str:
    return words.counted(round(size), "person", "people")


def led_by_verdict(
    verdict: Verdict, alike: AmongAlike | None, headline: str, notes: list[str]
) -> tuple[str, list[str]]:
    """The verdict's headline, and the notes with the `headline` that it replaces among them.

    That may tell of a gap which no limit covers, so only a fail lets it leave the first screen.
    """
    leading = alike.beside(verdict) if alike else sentences.verdict_headline(verdict)
    replaced = headline if verdict.status == "fail" else Caution(headline)
    return leading, [*sentences.verdict_notes(verdict), replaced, *notes]
