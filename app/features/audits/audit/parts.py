"""An audit among people who are alike: adjusted figures, strata, and limits within strata."""

from collections.abc import Iterator

import numpy as np

from app.core.stats.counts import Counts
from app.core.stats.criteria import CRITERIA
from app.core.stats.intervals import Intervals, gap_intervals
from app.core.stats.rates import share
from app.core.stats.verdicts import Bounds
from app.core.types import Progress
from app.features.audits.audit.schemas import (
    Adjusted,
    AuditRequest,
    AuditResult,
    Stratum,
    StratumTally,
)
from app.features.audits.shared.adjustment import TOO_FEW, Subject, adjust
from app.features.audits.shared.controls import read_controls
from app.features.audits.shared.gates import Gate
from app.features.audits.shared.strata import Strata
from app.features.rates.measures import PartDescriber, describe_estimates, needs_labels
from app.features.rates.schemas import Limits
from app.inputs.sample import Sample


def add_controls(
    result: AuditResult,
    request: AuditRequest,
    sample: Sample,
    reference: int,
    gate: Gate | None,
    progress: Progress,
) -> None:
    """It gives a verdict on adjusted figures, and they or a stratum can fail any other."""
    assert sample.predictions is not None
    selected = sample.predictions.astype(np.float64)
    subject = Subject(
        people=sample,
        groups=sample.groups,
        members=sample.codes,
        reference=reference,
        outcome=selected if result.favorable == "yes" else 1 - selected,
        decisions=True,
        confidence=result.confidence,
    )
    adjustment = adjust(subject, read_controls(request, request, sample.table), progress)
    found = adjustment.found
    ratios = describe_estimates(found.ratio, f"{TOO_FEW}, or nobody like them is favored there")
    for g, (group, adjusted) in enumerate(zip(result.groups, adjustment.adjusted, strict=True)):
        if adjusted is not None:
            group.drivers = adjustment.drivers[g]
            group.adjusted = Adjusted(
                **dict(adjusted), ratio=ratios[g], rows_compared=found.people[g]
            )
    result.adjusted_by, result.coefficients = adjustment.method, adjustment.coefficients
    if gate and gate.limits.adjusted:
        result.verdict = gate.on_adjusted(adjustment)
    if strata := Strata.of(adjustment):
        _add_strata(result, request, sample, strata, gate)
    if gate and result.verdict:
        gate.heed_adjusted(result.verdict, adjustment)


def _add_strata(
    result: AuditResult, request: AuditRequest, sample: Sample, strata: Strata, gate: Gate | None
) -> None:
    listed = len(strata.listed)
    counts = sample.counts(strata.places(), listed + 1)
    assert counts is not None
    counts = counts.map(lambda cell: cell[:, :listed])
    result.strata, result.strata_count = (
        _describe(result, sample, strata, counts),
        len(strata.sizes),
    )
    if gate and request.limits and result.verdict:
        for name, stratum, bounds in _broken(
            request, request.limits, strata, counts, gate.reference
        ):
            gate.fail_in(result.verdict, name, bounds, strata.conditions(stratum))


def _describe(result: AuditResult, sample: Sample, strata: Strata, counts: Counts) -> list[Stratum]:
    describer = PartDescriber(sample.groups, result.favorable, result.confidence, sample.has_labels)
    comparisons, sides = strata.comparisons(), strata.within.sides
    short = (
        -strata.within.difference.value * sides.people * sides.sizes[1] / sides.sizes.sum(axis=0)
    )
    shown = np.isin(sides.strata, strata.listed)
    keys = zip(sides.strata[shown], sides.groups[shown], strict=True)
    shortfalls = dict(zip(keys, short[shown].round(9) + 0.0, strict=True))
    return [
        Stratum(
            conditions=strata.conditions(s),
            size=strata.sizes[s],
            groups=[
                StratumTally(
                    **dict(tally),
                    versus_reference=comparisons.get((s, g)),
                    shortfall=shortfalls.get((s, g)),
                )
                for g, tally in zip(np.flatnonzero(people).tolist(), tallies, strict=True)
            ],
        )
        for s, people, tallies in zip(
            strata.listed, counts.everyone.T, describer.parts(counts), strict=True
        )
    ]


def _broken(
    request: AuditRequest, limits: Limits, strata: Strata, counts: Counts, reference: int
) -> Iterator[tuple[str, int, Bounds]]:
    """For each limit that a stratum is proven to be beyond: the worst one, and its figure.

    A reference that was picked for being favored overall may be the worse off in a stratum.
    """
    sides, _, _, ratio = strata.within
    assert ratio is not None

    def figure(k: int, found: Intervals, *, own_is_lower: bool) -> tuple[int, Bounds]:
        pair = int(sides.groups[k]), reference
        ends = found.value[k], found.low[k], found.high[k]
        return sides.strata[k], Bounds(*ends, pair if own_is_lower else pair[::-1])

    if least := limits.min_impact_ratio:
        most = np.nan_to_num(share(np.ones(len(ratio.low)), ratio.low), nan=np.inf)
        inverse = Intervals(share(sides.means[1], sides.means[0]), 1 / ratio.high, most)
        for found, is_own in ((ratio, True), (inverse, False))[
            : 1 + (request.reference_group is None)
        ]:
            if (found.high < least).any():
                k = int(found.high.argmin())
                yield "min_impact_ratio", *figure(k, found, own_is_lower=is_own)
    for name, bound in limits.max_gap.items():
        if needs_labels(CRITERIA[name]):
            together = 1 - (1 - request.confidence) / len(strata.sizes)
            gaps = gap_intervals(CRITERIA[name], counts, confidence=together)
            if beyond := [
                (e, s) for e, s in zip(gaps, strata.listed, strict=True) if e and e.low > bound
            ]:
                gap, s = max(beyond, key=lambda each: each[0].low)
                yield name, s, Bounds(gap.value, gap.low, gap.high, (gap.lowest, gap.highest))
        elif worst := strata.widest_beyond(bound):
            s, found_gap = worst
            lower_first = found_gap.groups if request.favorable == "yes" else found_gap.groups[::-1]
            yield name, s, found_gap._replace(groups=lower_first)
