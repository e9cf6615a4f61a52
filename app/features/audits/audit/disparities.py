"""An audit's finding: the difference that is both large and certain, and what stands around it."""

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.disparities import (
    SMALL_GROUP,
    Disparity,
    large_enough,
    leading_disparities,
)
from app.core.stats.impact import Impact, impact_ratios
from app.core.stats.rates import RATES, SELECTION_RATE, Rate
from app.features.audits.audit.schemas import AuditRequest, AuditResult, GroupAudit
from app.features.rates.report import rates
from app.inputs.schemas import Gap, Gaps
from app.reports import words

_AMONG = {
    "true_positive_rate": "Among people whose {outcome} was yes, {first} were selected",
    "false_positive_rate": "Among people whose {outcome} was no, {first} were wrongly selected",
    "precision": "Among the selected, the {outcome} was yes for {first}",
    "false_omission_rate": "Among those not selected, the {outcome} was yes for {first}",
}


def measured(gaps: Gaps) -> dict[str, Gap]:
    return {name: gap for name, gap in gaps if gap.value is not None}


def _counts(result: AuditResult) -> Counts:
    rows = []
    for each in result.groups:
        tp, fp, tn, fn = vars(each.counts).values() if each.counts else (0, 0, 0, 0)
        selected = each.selected or 0
        rows.append([tp, fp, tn, fn, selected - tp - fp, each.size - selected - tn - fn])
    return Counts(*np.array(rows, dtype=np.float64).clip(min=0).T)


class Finding:
    """The opening of the report on an audit of decisions."""

    def __init__(self, request: AuditRequest, result: AuditResult, gaps: Gaps) -> None:
        self._request, self._result, self._gaps = request, result, measured(gaps)
        self._counts = counts = _counts(result)
        self._names = [words.group_phrase(each.group) for each in result.groups]
        self._level = words.level(result.confidence)
        self._favored = counts.favored(yes_is_good=result.favorable == "yes")
        self._large = large_enough(counts.everyone)
        compared = [RATES[name] for name in rates.MEANINGS]
        found = leading_disparities(counts, compared, confidence=result.confidence)
        errors = [each for each in found if each.rate is not SELECTION_RATE]
        self.leading = [each for each in found if each.rate is SELECTION_RATE] + errors[:1]

    @property
    def rests_on_many(self) -> bool:
        """Whether there is a headline gap, and no small group has a part in it."""
        people = [d.rate.denominator(self._counts)[[d.higher, d.lower]] for d in self.leading]
        return bool(people) and bool(np.min(people) >= SMALL_GROUP)

    @property
    def worse_off(self) -> GroupAudit | None:
        """Of the headline's two groups, the one that gets the good outcome less often."""
        pair = [g for each in self.leading[:1] for g in (each.higher, each.lower)]
        pair.sort(key=lambda g: self._favored[g] / self._counts.everyone[g])
        return self._result.groups[pair[0]] if pair else None

    def headline(self) -> str:
        if self.leading:
            sentences = [self._describe(each) for each in self.leading]
            both = "Both gaps are" if len(sentences) > 1 else "That is"
            return " ".join([*sentences, f"{both} more than chance explains."])
        if not self._gaps:
            return "There is only one group, so there is nothing to compare."
        if any(gap.low for gap in self._gaps.values()):
            return (
                "The differences that are beyond chance rest on very few people. This data does "
                "not show one between larger groups, and does not rule one out."
            )
        allowed = max(gap.high or 0 for gap in self._gaps.values())
        return (
            "This data does not show a difference between the groups, and does not rule out a "
            f"gap of up to {words.at_most(100 * allowed)} percentage points."
        )

    def details(self) -> list[str]:
        if not self._gaps:
            return []
        return [*self._certainty(), *self._largest_groups(), *self._impact(), *self._criteria()]

    def _describe(self, found: Disparity) -> str:
        gap = f"a gap of {words.points(found.value)} percentage points"
        high, low = (self._share(found.rate, g) for g in (found.higher, found.lower))
        higher, lower = self._names[found.higher], self._names[found.lower]
        if found.rate is not SELECTION_RATE:
            outcome = f"outcome {words.quoted(self._request.label_column or '')}"
            first = f"{high} in the group {higher}"
            opening = _AMONG[found.rate.name].format(outcome=outcome, first=first)
            if self._result.favorable == "no":
                opening = opening.replace(" were wrongly selected", " were wrongly flagged")
            return (
                f"{opening}, against {low} in the group {lower}, {gap} in the {found.rate.words}."
            )
        if self._result.favorable == "yes":
            return (
                f"People in the group {lower} got the favorable prediction less often than people "
                f"in the group {higher}: {low} against {high}, {gap}."
            )
        return (
            f"People in the group {higher} got the unfavorable prediction more often than people "
            f"in the group {lower}: {high} against {low}, {gap}."
        )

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
        ranges = [
            f"{words.points(d.low)} to {words.points(d.high)} points in the {d.rate.words}"
            for d in self.leading
        ]
        pairs = " and for having compared every pair of groups" * (len(self._names) > 2)
        return [
            f"The group {self._names[first.higher]} has {sizes[0]} people here, and "
            f"{self._names[first.lower]} has {sizes[1]}. Allowing for chance{pairs}, the gap is "
            f"{' and '.join(ranges)}, at {self._level} confidence."
        ]

    def _widest(self, name: str, gap: Gap) -> str:
        rate, groups = RATES[gap.rate or ""], [each.group for each in self._result.groups]
        ends = [
            f"{self._share(rate, g)} of {words.count(rate.denominator(self._counts)[g])} for "
            f"{self._names[g]}"
            for g in (groups.index(gap.highest or {}), groups.index(gap.lowest or {}))
        ]
        return (
            f"The widest gap in the {rate.words} is {ends[0]} against {ends[1]}. Allowing for "
            f"chance, the {name.replace('_', ' ')} gap is {rates.interval(gap)} points."
        )

    def _largest_groups(self) -> list[str]:
        """Their error rates concern the most people, whatever the headline is about."""
        pair = np.argsort(-self._counts.everyone, kind="stable")[:2].tolist()
        said = [d.rate.name for d in self.leading if {d.higher, d.lower} == set(pair)]
        parts = []
        for name in ("selection_rate", "false_positive_rate", "false_negative_rate"):
            first, second = RATES[name](self._counts)[pair].tolist()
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

    def ratios(self) -> Impact:
        """Impact ratios against the chosen group, or else the most favored that is large enough."""
        sizes, groups = self._counts.everyone, [each.group for each in self._result.groups]
        reference = impact_ratios(self._favored, sizes, included=self._large).reference
        if self._request.reference_group is not None:
            reference = groups.index(self._result.reference_group or {})
        return impact_ratios(self._favored, sizes, reference=reference)

    def _impact(self) -> list[str]:
        impact = self.ratios()
        judged = [g for g in np.flatnonzero(self._large).tolist() if g != impact.reference]
        if impact.reference is None or impact.ratios[impact.reference] is None or not judged:
            return []
        reference = self._names[impact.reference]
        text = f"No impact ratio against {reference} is below four fifths."
        if below := sorted((impact.ratios[g] or 0, g) for g in judged if impact.flagged[g]):
            listed = (f"{self._names[g]} ({words.ratio(ratio, below=True)})" for ratio, g in below)
            text = (
                f"Against {reference}, the impact ratio is below four fifths for "
                f"{words.listing(listed)}. That ratio compares the share with the good outcome, "
                "and does not allow for chance."
            )
        if small := len(self._names) - 1 - len(judged):
            text += f" This leaves out {words.counted(small, 'small group')}, listed in the tables."
        return [text]

    def _criteria(self) -> list[str]:
        shown = [name.replace("_", " ") for name, gap in self._gaps.items() if gap.low]
        if not shown:
            return []
        text = "An audit does not show why groups differ."
        if len(self._gaps) > 1:
            text = (
                f"Over all groups, a difference beyond chance shows on {len(shown)} of "
                f"{len(self._gaps)} fairness criteria: {words.listing(shown)}. Where the groups' "
                "outcomes differ, criteria can conflict, so which matters is a judgment about the "
                f"decision. {text}"
            )
        return [text]
