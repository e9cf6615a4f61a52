"""The difference in an audit that is both large and certain, and what stands around it."""

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.disparities import Disparity, large_enough, leading_disparities
from app.core.stats.missing_labels import shown
from app.core.stats.rates import RATES, SELECTION_RATE, Rate, share
from app.features.audits.audit.schemas import AuditRequest, AuditResult, GroupAudit
from app.features.rates.report import estimates, sentences
from app.inputs.schemas import Gap, Gaps
from app.reports import words

_AMONG = {
    "true_positive_rate": "Among people whose outcome was yes, {first} were selected",
    "false_positive_rate": "Among people whose outcome was no, {first} were wrongly selected",
    "precision": "Among the selected, the outcome was yes for {first}",
    "false_omission_rate": "Among those not selected, the outcome was yes for {first}",
}
_SURE = ", which is more than chance explains."


def measured(gaps: Gaps) -> dict[str, Gap]:
    return {name: gap for name, gap in gaps if gap.value is not None}


def _the_group(phrase: str) -> str:
    return f"the group {phrase.removeprefix('group ')}"


def _counts(result: AuditResult) -> Counts:
    rows = []
    for each in result.groups:
        tp, fp, tn, fn = vars(each.counts).values() if each.counts else (0, 0, 0, 0)
        selected = each.selected or 0
        rows.append([tp, fp, tn, fn, selected - tp - fp, each.size - selected - tn - fn])
    tp, fp, tn, fn, yes, no = np.array(rows, dtype=np.float64).clip(min=0).T
    selective = result.overall.counts is not None and sentences.has_selective_labels(result)
    return Counts(tp, fp, tn, fn, yes, no, selective)


class Disparities:
    """The headline and notes on an audit of decisions, before any controls or limits."""

    def __init__(self, request: AuditRequest, result: AuditResult, gaps: Gaps) -> None:
        self._request, self._result, self._gaps = request, result, measured(gaps)
        self._counts = counts = _counts(result)
        self._groups = [each.group for each in result.groups]
        self._names = [words.group_phrase(group) for group in self._groups]
        self._level = words.level(result.confidence)
        self._favored = counts.favored(yes_is_good=result.favorable == "yes")
        self._large = large_enough(counts.everyone)
        self._errors_are_hidden = counts.selective_labels and "equalized_odds" not in self._gaps
        compared = [SELECTION_RATE, *(RATES[name] for name in _AMONG)]
        found = leading_disparities(counts, compared, confidence=result.confidence)
        errors = [each for each in found if each.rate is not SELECTION_RATE]
        self.leading = [each for each in found if each.rate is SELECTION_RATE] + errors[:1]

    @property
    def worse_off(self) -> GroupAudit | None:
        """Of the headline's two groups, the one that gets the good outcome less often."""
        pair = [g for each in self.leading[:1] for g in (each.higher, each.lower)]
        pair.sort(key=lambda g: self._favored[g] / self._counts.everyone[g])
        return self._result.groups[pair[0]] if pair else None

    def headline(self) -> str:
        if self.leading:
            return words.headline(*self._forms(self.leading[0]))
        if not self._gaps:
            return "There is only one group, so there is nothing to compare."
        if not (self._counts.all_selected.any() and self._counts.all_rejected.any()):
            who = "Everyone" if self._counts.all_selected.any() else "Nobody"
            return (
                f"{who} is selected, so this data cannot show a difference in who is: check the "
                "threshold, or which value means yes."
            )
        if any(gap.low for gap in self._gaps.values()):
            return (
                "The differences that are beyond chance rest on very few people, and this data "
                "neither shows nor rules out one between larger groups."
            )
        if self._errors_are_hidden:
            return (
                "This data does not show a difference in who is selected, and cannot show whether "
                "mistakes fall on the groups alike, because outcomes are missing unevenly."
            )
        allowed = max(gap.high or 0 for gap in self._gaps.values())
        return (
            "This data does not show a difference between the groups, and does not rule out a "
            f"gap of up to {words.points(allowed)} percentage points."
        )

    def notes(self) -> list[str]:
        if not self._gaps:
            return []
        notes = [self._forms(each)[0] for each in self.leading[1:]]
        if self._errors_are_hidden:
            notes.append(
                "Error rates cannot be compared: outcomes are missing unevenly, and those that are "
                "known cannot stand for the rest."
            )
        notes += self._certainty() + self._largest_groups()
        return notes + self._impact() + self._criteria()

    def _forms(self, found: Disparity) -> list[str]:
        """The difference in one sentence, from the fullest to one that names nobody."""
        gap = f"a gap of {words.points(found.value)} percentage points"
        high, low = (self._share(found.rate, g) for g in (found.higher, found.lower))
        higher, lower = words.group_phrases(self._groups[found.higher], self._groups[found.lower])
        unnamed = (
            f"The {found.rate.words} is {high} in one group and {low} in another, {gap}{_SURE}"
        )
        if found.rate is not SELECTION_RATE:
            opening = _AMONG[found.rate.name].format(first=f"{high} in {_the_group(higher)}")
            if self._result.favorable == "no":
                opening = opening.replace(" were wrongly selected", " were wrongly flagged")
            opening += f", against {low} in {_the_group(lower)}"
            return [f"{opening}, {gap}{_SURE}", opening + _SURE, f"{opening}.", unnamed]
        worse, better, how = lower, higher, "got the favorable prediction less often than"
        shares = f"{low} against {high}"
        if self._result.favorable == "no":
            worse, better, how = higher, lower, "got the unfavorable prediction more often than"
            shares = f"{high} against {low}"
        return [
            f"People in {_the_group(worse)} {how} people in {_the_group(better)}: {shares}, "
            f"{gap}{_SURE}",
            f"People in {worse} {how} people in {better}: {shares}{_SURE}",
            f"People in {worse} {how} {better}: {shares}.",
            unnamed,
        ]

    def _share(self, rate: Rate, group: int) -> str:
        return words.percent(float(rate(self._counts)[group]))

    def _certainty(self) -> list[str]:
        if not self.leading:
            name, widest = max(self._gaps.items(), key=lambda item: (item[1].low, item[1].value))
            if widest.low:
                return [self._widest(name, widest)]
            return [
                f"At {self._level} confidence, every gap that could be measured may be due to "
                "chance. That is not evidence that the groups are treated alike."
            ]
        first = self.leading[0]
        sizes = [words.count(self._counts.everyone[g]) for g in (first.higher, first.lower)]
        ranges = [f"{self._interval(d)} points in the {d.rate.words}" for d in self.leading]
        return [
            f"There are {sizes[0]} people in {_the_group(self._names[first.higher])}, and "
            f"{sizes[1]} in {self._names[first.lower]}. Allowing for chance, the gap is "
            f"{' and '.join(ranges)}, at {self._level} confidence."
        ]

    def _interval(self, found: Disparity) -> str:
        """The result's own interval, where it has one for these two groups."""
        ends = [found.low, found.high]
        for own, other in ((found.higher, found.lower), (found.lower, found.higher)):
            versus = self._result.groups[own].versus_reference
            if versus and self._groups[other] == self._result.reference_group:
                difference = versus[found.rate.name].difference
                ends = sorted(abs(end or 0) for end in (difference.low, difference.high))
        return " to ".join(map(words.points, ends))

    def _widest(self, name: str, gap: Gap) -> str:
        rate, groups = RATES[gap.rate or ""], self._groups
        ends = [
            f"{self._share(rate, g)} of {words.count(rate.denominator(self._counts)[g])} for "
            f"{self._names[g]}"
            for g in (groups.index(gap.highest or {}), groups.index(gap.lowest or {}))
        ]
        return (
            f"The widest gap in the {rate.words} is {ends[0]} against {ends[1]}. Allowing for "
            f"chance, the {name.replace('_', ' ')} gap is "
            f"{estimates.span(gap, words.points)} points."
        )

    def _largest_groups(self) -> list[str]:
        """Their error rates concern the most people, whatever the headline is about."""
        pair = np.argsort(-self._counts.everyone, kind="stable")[:2].tolist()
        said = [d.rate.name for d in self.leading if {d.higher, d.lower} == set(pair)]
        parts = []
        for name in ("selection_rate", "false_positive_rate", "false_negative_rate"):
            first, second = share(*shown(RATES[name], self._counts))[pair].tolist()
            if name not in said and not np.isnan(first + second):
                parts.append(
                    f"the {RATES[name].words} is {words.percent(first)} against "
                    f"{words.percent(second)} ({words.points(abs(first - second))} points)"
                )
        if not parts:
            return []
        who = "the two groups" if len(self._names) == 2 else "the two largest groups"
        names = " and ".join(self._names[g] for g in pair)
        return [f"In {who}, {names}, {words.listing(parts)}."]

    def _impact(self) -> list[str]:
        reference = self._groups.index(self._result.reference_group or {})
        named = self._request.reference_group is not None
        # Results before version 0.3.0 may compare with a tiny group, which says nothing.
        if self._result.groups[reference].impact_ratio is None or not (
            named or self._large[reference]
        ):
            return []
        below = sorted(
            (not self._large[g], each.impact_ratio, g)
            for g, each in enumerate(self._result.groups)
            if each.below_four_fifths
        )
        text = sentences.reference(self._groups[reference], named=named)
        if not below:
            return [f"{text} No impact ratio against it is below four fifths."]
        listed = (
            f"{self._names[g]} ({words.ratio(ratio, below=True)}{', a small group' * small})"
            for small, ratio, g in below
        )
        return [
            f"{text} The impact ratio is below four fifths for {words.listing(listed)}. That ratio "
            "compares the share with the good outcome, and does not allow for chance."
        ]

    def _criteria(self) -> list[str]:
        differing = [name.replace("_", " ") for name, gap in self._gaps.items() if gap.low]
        if not differing:
            return []
        text = "An audit does not show why groups differ."
        if len(self._gaps) > 1:
            text = (
                f"Over all groups, a difference beyond chance shows on {len(differing)} of "
                f"{len(self._gaps)} fairness criteria: {words.listing(differing)}. Where the "
                "groups' outcomes differ, criteria can conflict, so which matters is a judgment "
                f"about the decision. {text}"
            )
        return [text]
