"""The difference in an audit that is both large and certain, and what stands around it."""

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.disparities import Disparity, large_enough, leading_disparities
from app.core.stats.missing_labels import shown
from app.core.stats.rates import RATES, SELECTION_RATE, Rate, share
from app.features.audits.audit.schemas import AuditRequest, AuditResult
from app.features.rates.report import estimates, sentences
from app.features.rates.report.terms import ERRORS, Terms, singular, terms_of
from app.inputs.schemas import Gap, Gaps
from app.reports import words
from app.reports.parts import KeyFigure

_SURE = (", which is more than chance explains.", ", beyond chance.")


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
        self._terms = terms_of(request, result.favorable)
        self._level = words.level(result.confidence)
        self._large = large_enough(counts.everyone)
        self._errors_are_hidden = counts.selective_labels and "equalized_odds" not in self._gaps
        compared = [SELECTION_RATE, *(RATES[name] for name in ERRORS)]
        found = leading_disparities(counts, compared, confidence=result.confidence)
        errors = [each for each in found if each.rate is not SELECTION_RATE]
        self.leading = [each for each in found if each.rate is SELECTION_RATE] + errors[:1]

    def figures(self) -> list[KeyFigure]:
        """The people behind the headline's two shares, and how sure the gap is."""
        if not self.leading:
            return []
        found = self.leading[0]
        some, all_ = found.rate.numerator(self._counts), found.rate.denominator(self._counts)
        figures = [
            KeyFigure(self._names[g], words.count(round(some[g], 1)), f"of {words.count(all_[g])}")
            for g in self._as_told(found)
        ]
        gap = f"{words.points(found.value)} points"
        return [*figures, KeyFigure("Gap", gap, f"{self._level} interval {self._interval(found)}")]

    def headline(self) -> str:
        if self.leading:
            return words.headline(*self._forms(self.leading[0]))
        if not self._gaps:
            return "There is only one group, so there is nothing to compare."
        if not (self._counts.all_selected.any() and self._counts.all_rejected.any()):
            who = "Everyone" if self._counts.all_selected.any() else "Nobody"
            return words.headline(
                *(
                    f"{who} {singular(terms.yes)}, so this data cannot show a difference: check "
                    "the threshold, or which value means yes."
                    for terms in (self._terms, Terms())
                )
            )
        if any(gap.low for gap in self._gaps.values()):
            return (
                "The differences that are beyond chance rest on very few people, and this data "
                "neither shows nor rules out one between larger groups."
            )
        if self._errors_are_hidden:
            return words.headline(
                *(
                    f"This data does not show a difference in who {singular(terms.yes)}, and "
                    "cannot show whether mistakes fall on the groups alike, because outcomes are "
                    "missing unevenly."
                    for terms in (self._terms, Terms())
                )
            )
        allowed = max(gap.high or 0 for gap in self._gaps.values())
        return (
            "This data does not show a difference between the groups, and does not rule out a "
            f"gap of up to {words.points(allowed)} percentage points."
        )

    def notes(self) -> list[str]:
        if not self._gaps:
            return []
        notes = [f"{self._forms(each)[0]} {self.gap(each)}" for each in self.leading[1:]]
        if self._errors_are_hidden and self.leading:
            notes.append(
                "Error rates cannot be compared: outcomes are missing unevenly, and those that are "
                "known cannot stand for the rest."
            )
        notes += self._certainty() + self._largest_groups()
        return notes + self._impact() + self._criteria()

    def gap(self, found: Disparity) -> str:
        return (
            f"The gap in the {found.rate.words} is {words.points(found.value)} percentage points "
            f"({self._level} interval {self._interval(found)})."
        )

    def _as_told(self, found: Disparity) -> tuple[int, int]:
        """The two groups in a sentence's order. In who is selected, the worse off comes first."""
        if found.rate is SELECTION_RATE and self._terms.yes_is_good:
            return found.lower, found.higher
        return found.higher, found.lower

    def _forms(self, found: Disparity) -> list[str]:
        """The difference in one sentence, from the fullest to one that names nobody."""
        pair = self._as_told(found)
        own, theirs = words.group_phrases(*(self._groups[g] for g in pair))
        plain = Terms(yes_is_good=self._terms.yes_is_good)
        names = [(own, theirs), (own, "another group"), ("one group", "another")]
        choices = [(self._terms, _the_group(own), _the_group(theirs))]
        choices += [(terms, *each) for each in names for terms in (self._terms, plain)]
        return [self._sentence(found, *each) + sure for each in choices for sure in _SURE]

    def _sentence(self, found: Disparity, terms: Terms, first: str, second: str) -> str:
        own, theirs = (self._share(found.rate, g) for g in self._as_told(found))
        if found.rate is SELECTION_RATE:
            how = f"{terms.yes} {'less' if terms.yes_is_good else 'more'} often"
            return f"People in {first} {how} than in {second}: {own} against {theirs}"
        among, what = {
            "true_positive_rate": (f"whose {terms.outcome_yes}", f"{own} in {first} {terms.yes}"),
            "false_positive_rate": (f"whose {terms.outcome_no}", f"{own} in {first} {terms.yes}"),
            "precision": (f"who {terms.yes}", f"the {terms.outcome_yes} for {own} in {first}"),
        }.get(found.rate.name, (f"who {terms.no}", f"the {terms.outcome_yes} for {own} in {first}"))
        return f"Among people {among}, {what}, against {theirs} in {second}"

    def _share(self, rate: Rate, group: int) -> str:
        return words.percent(float(rate(self._counts)[group]))

    def _certainty(self) -> list[str]:
        if self.leading:
            return []
        name, widest = max(self._gaps.items(), key=lambda item: (item[1].low, item[1].value))
        if widest.low:
            return [self._widest(name, widest)]
        return [
            f"At {self._level} confidence, every gap that could be measured may be due to "
            "chance. That is not evidence that the groups are treated alike."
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
            "does not allow for chance."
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
