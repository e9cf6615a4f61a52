"""What an audit of an amount says: its verdict, the adjusted gap, or else the raw one."""

from itertools import compress

import numpy as np

from app.core.stats.disparities import large_enough
from app.features.audits.shared.alike_finding import AmongAlike, Compared, Unit, led_by_verdict
from app.features.audits.value_audit.schemas import (
    GroupValues,
    Outliers,
    ValueAuditRequest,
    ValueAuditResult,
)
from app.features.rates.report import estimates, sentences
from app.inputs.schemas import Estimate
from app.reports import words
from app.schemas.common import Caution, Finding


def find(request: ValueAuditRequest, result: ValueAuditResult) -> Finding:
    headline, notes = _raw(request, result)
    if alike := among_alike(request, result):
        headline, notes = alike.finding(headline)
    notes = _remedy(request, result) + notes
    if result.verdict:
        headline, notes = led_by_verdict(result.verdict, alike, headline, notes)
    if outliers := result.outliers:
        # What qualified the conclusion as given leaves the first screen with it.
        given = [f"With the amounts as given: {headline}", *map(str, notes)]
        notes = [Caution(_usual(request, outliers)), *given]
        headline = _hangs_on(outliers)
    notes += _bias(request, result)
    notes += [Caution(result.assumption)] if result.assumption else []
    amount = words.quoted(request.value_column)
    notes.append(f"A {request.favorable} {amount} is taken to be the good outcome.")
    return Finding.of(headline, notes + sentences.left_out(result))


def unit_of(request: ValueAuditRequest) -> Unit:
    return Unit(request.value_column, logs=request.scale == "log")


def among_alike(request: ValueAuditRequest, result: ValueAuditResult) -> AmongAlike | None:
    compared = [
        Compared(
            each.group, each.size, each.versus_reference.difference, each.adjusted, each.drivers
        )
        for each in result.groups
        if each.adjusted and each.versus_reference
    ]
    if not compared:
        return None
    return AmongAlike(
        result=result,
        controls=request.control_columns,
        compared=compared,
        reference=result.reference_group,
        picked=request.reference_group is None,
        confidence=result.confidence,
        unit=unit_of(request),
        strata=result.strata or (),
    )


def is_sure(each: GroupValues, request: ValueAuditRequest) -> bool:
    versus, picked = each.versus_reference, request.reference_group is None
    p = versus and (versus.p_value_all_pairs if picked else versus.p_value_adjusted)
    return isinstance(p, float) and p <= 1 - request.confidence


def _large(result: ValueAuditResult) -> list[GroupValues]:
    return list(compress(result.groups, large_enough(np.array([e.size for e in result.groups]))))


def widest(request: ValueAuditRequest, result: ValueAuditResult) -> GroupValues | None:
    """The large group whose difference is surely the widest, or else the largest group."""
    large = _large(result)

    def rank(each: GroupValues) -> tuple[bool, float, float]:
        difference = each.versus_reference.difference if each.versus_reference else Estimate()
        at_least = max(difference.low or 0, -(difference.high or 0))
        return each in large, at_least * is_sure(each, request), each.size

    return max((each for each in result.groups if each.versus_reference), key=rank, default=None)


def reference_of(result: ValueAuditResult) -> GroupValues:
    return next(each for each in result.groups if each.versus_reference is None)


def _raw(request: ValueAuditRequest, result: ValueAuditResult) -> tuple[str, list[str]]:
    lead, reference = widest(request, result), reference_of(result)
    if lead is None or lead.versus_reference is None:
        return "There is only one group, so there is nothing to compare.", []
    difference, unit = lead.versus_reference.difference, unit_of(request)
    chance = "more than" if is_sure(lead, request) else "within what"
    own, theirs = words.group_phrases(lead.group, reference.group)
    headline = words.headline(
        *(
            f"On average, {first} {unit.gets(difference.value or 0, named=named)} than {second} "
            f"({unit.span(difference)}), which is {chance} chance explains."
            for first, second in ((own, theirs), ("one group", "the reference group"))
            for named in (True, False)
        )
    )
    level = words.level(result.confidence)
    return headline, [
        f"In parentheses is the {level} interval. An audit does not show why groups differ."
    ]


def _hangs_on(outliers: Outliers) -> str:
    if factor := outliers.factor:
        times = words.count(round(float(f"{max(factor, 1 / factor):.2g}")))
        return (
            f"No conclusion is safe, because {outliers.count:,} amounts, such as the one in row "
            f"{outliers.row}, are about {times} times {'larger' if factor > 1 else 'smaller'} than "
            "the rest, as if they were in another unit."
        )
    which, them = ("namely", "it") if outliers.count == 1 else ("such as", "them")
    return (
        f"The conclusion hangs on {words.counted(outliers.count, 'amount')} wildly far from what "
        f"is expected, {which} the one in row {outliers.row}, so check "
        f"{them} before relying on this audit."
    )


def _usual(request: ValueAuditRequest, outliers: Outliers) -> str:
    unit, difference = unit_of(request), outliers.difference
    if difference is None or outliers.group is None:
        return (
            "Give every amount in one unit. If they are right as they are, add what tells the two "
            "kinds apart to `control_columns`, or audit each kind alone with `where`."
        )
    own = words.group_phrase(outliers.group)
    return (
        f"With what is expected in place of each wild amount, the difference of {own} from the "
        f"reference would be {unit.signed(difference.value)} ({unit.span(difference)}). "
        "Correct any amount that is wrong, or leave its row out with `where`."
    )


def _remedy(request: ValueAuditRequest, result: ValueAuditResult) -> list[str]:
    if (remedy := result.remedy) is None:
        return []
    if not remedy.adjusted_people:
        why = "no group is shown to be behind overall, by more than chance explains"
        if request.remedy and request.remedy.budget == 0:
            why = "its budget is 0"
        return [f"The remedy adjusts nobody, because {why}."]
    unit, people = unit_of(request), words.counted(remedy.adjusted_people, "person", "people")
    raised = words.listing((words.group_phrase(each.group) for each in remedy.raised), 4)
    own, theirs = words.group_phrases(remedy.group, result.reference_group)
    notes = [
        f"Adjustments for {people} in {raised} cost {words.number(remedy.total)} in all. After "
        f"them, the gap between {own} and {theirs} is {unit.signed(remedy.remaining.value)} "
        f"({unit.span(remedy.remaining)})."
    ]
    if alone := [
        f"{words.counted(e.not_compared, 'person', 'people')} in {words.group_phrase(e.group)}"
        for e in remedy.raised
        if e.not_compared
    ]:
        text = (
            f"The remedy gives nothing to {words.listing(alone, 4)} who could not be compared with "
            "anybody. They may be just as far behind, so review their amounts separately."
        )
        notes.append(Caution(text))
    return notes


def _bias(request: ValueAuditRequest, result: ValueAuditResult) -> list[str]:
    known = [each for each in _large(result) if each.bias and each.bias.value is not None]
    if not known:
        return []
    ordered = sorted(known, key=lambda each: (each.bias or Estimate()).value or 0)
    ends = (
        f"{estimates.cell(e.bias, words.number).text} for {words.group_phrase(e.group)} "
        f"({estimates.cell(e.bias, words.number).note})"
        for e in ordered[:: max(len(ordered) - 1, 1)]
    )
    amount, truth = map(words.quoted, (request.value_column, request.label_column or ""))
    return [f"On average, {amount} less the true {truth} is {words.listing(ends)}."]
