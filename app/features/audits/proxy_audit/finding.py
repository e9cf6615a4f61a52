"""What an audit by proxy says: its verdict, the adjusted gap, or else the raw ratio."""

from itertools import compress

import numpy as np

from app.core.stats.disparities import large_enough
from app.features.audits.proxy_audit.schemas import ProxyAuditRequest, ProxyAuditResult
from app.features.audits.shared.alike_finding import AmongAlike, Compared, Unit, led_by_verdict
from app.features.audits.shared.probabilities import as_group
from app.features.rates.report import estimates, sentences
from app.reports import words
from app.schemas.common import Finding


def find(request: ProxyAuditRequest, result: ProxyAuditResult) -> Finding:
    found = _raw(request, result)
    if alike := among_alike(request, result):
        found = alike.finding(found.headline)
    headline, notes = found.headline, found.notes
    if result.verdict:
        headline, notes = led_by_verdict(result.verdict, alike, headline, notes)
    if request.period and result.periods:
        notes += sentences.trend_findings(
            [(f"the group {words.quoted(each.name)}", each.trend) for each in result.groups],
            f"the group {words.quoted(result.reference_group)}",
            [period.period for period in result.periods],
            request.period.every,
            result.confidence,
        )
    reading = [sentences.good_outcome(request, result), *sentences.coding(request, result)]
    return Finding(headline=headline, notes=[result.assumption, *notes, *reading])


def among_alike(request: ProxyAuditRequest, result: ProxyAuditResult) -> AmongAlike | None:
    compared = [
        Compared(as_group(e.name), e.effective_size, e.difference, e.adjusted, e.drivers)
        for e in result.groups
        if e.adjusted and e.difference
    ]
    if not compared:
        return None
    return AmongAlike(
        result=result,
        controls=request.control_columns,
        compared=compared,
        reference=as_group(result.reference_group),
        picked=request.reference_group is None,
        confidence=result.confidence,
        unit=Unit(),
    )


def _raw(request: ProxyAuditRequest, result: ProxyAuditResult) -> Finding:
    reference = next(each for each in result.groups if each.name == result.reference_group)
    sizes = np.array([each.effective_size for each in result.groups])
    others = [
        each
        for each in compress(result.groups, large_enough(sizes))
        if each is not reference and each.impact_ratio.value is not None
    ]
    if not others:
        headline = "The probabilities tell too little to compare any two groups."
        return Finding(headline=headline, notes=[])
    lead = min(others, key=lambda each: each.impact_ratio.high or np.inf)
    sure = lead.p_value_all_pairs is not None and lead.p_value_all_pairs <= 1 - result.confidence
    ratio = estimates.cell(lead.impact_ratio, estimates.ratio)
    named = f"The group {words.quoted(lead.name)}", words.quoted(reference.name)
    headline = words.headline(
        *(
            f"{own} is estimated to get the good outcome {ratio.text} times as often as {theirs} "
            f"({ratio.note}), which is {'more than' if sure else 'within what'} chance explains."
            for own, theirs in (named, ("One group", "the reference group"))
        )
    )
    shares = [each.weighted_selection_rate or 0 for each in (lead, reference)]
    first, second = shares if result.favorable == "yes" else [1 - share for share in shares]
    if not second > 0:
        return Finding(headline=headline, notes=[])
    note = (
        f"Using the probabilities as weights would give {estimates.ratio(first / second)}. "
        "That mixes each group with the others, and so understates the disparity."
    )
    return Finding(headline=headline, notes=[note])
