"""What an audit by proxy says: its verdict, the adjusted gap, or else the raw ratio."""

from itertools import compress

import numpy as np

from app.core.stats.disparities import large_enough
from app.features.audits.proxy_audit.schemas import ProxyAuditRequest, ProxyAuditResult, ProxyGroup
from app.features.audits.shared.alike_finding import AmongAlike, Compared, Unit, led_by_verdict
from app.features.audits.shared.probabilities import as_group
from app.features.rates.report import estimates, sentences
from app.features.rates.report.terms import Terms, terms_of
from app.reports import words
from app.schemas.common import Caution, Finding


def find(request: ProxyAuditRequest, result: ProxyAuditResult) -> Finding:
    headline, notes = _raw(request, result)
    if alike := among_alike(request, result):
        headline, notes = alike.finding(headline)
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
    return Finding.of(headline, [Caution(result.assumption), *notes, *reading])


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
        unit=Unit(terms=terms_of(request, result.favorable)),
    )


def leading_pair(result: ProxyAuditResult) -> list[ProxyGroup]:
    """The large group whose ratio is surely the lowest, and the reference. It may be empty."""
    reference = next(each for each in result.groups if each.name == result.reference_group)
    sizes = np.array([each.effective_size for each in result.groups])
    others = [
        each
        for each in compress(result.groups, large_enough(sizes))
        if each is not reference and each.impact_ratio.value is not None
    ]
    return [min(others, key=lambda e: e.impact_ratio.high or np.inf), reference] if others else []


def _raw(request: ProxyAuditRequest, result: ProxyAuditResult) -> tuple[str, list[str]]:
    if not (pair := leading_pair(result)):
        return "The probabilities tell too little to compare any two groups.", []
    (lead, reference), own_terms = pair, terms_of(request, result.favorable)
    sure = lead.p_value_all_pairs is not None and lead.p_value_all_pairs <= 1 - result.confidence
    ratio = estimates.cell(lead.impact_ratio, estimates.ratio)
    named = f"the group {words.quoted(lead.name)}", words.quoted(reference.name)
    headline = words.headline(
        *(
            f"By estimate, people in {own} {terms.good} {ratio.text} times as often as in {theirs} "
            f"({ratio.note}), which is {'more than' if sure else 'within what'} chance explains."
            for own, theirs in (named, ("one group", "the reference group"))
            for terms in (own_terms, Terms(yes_is_good=own_terms.yes_is_good))
        )
    )
    shares = [each.weighted_selection_rate or 0 for each in (lead, reference)]
    first, second = shares if result.favorable == "yes" else [1 - share for share in shares]
    if not second > 0:
        return headline, []
    note = (
        f"Using the probabilities as weights would give {estimates.ratio(first / second)}. "
        "That mixes each group with the others, and so understates the disparity."
    )
    return headline, [note]
