"""An audit repeated for each period, with each group's trend against the reference."""

from app.core.audits.strata import trends
from app.features.audits.audit.schemas import AuditResult
from app.features.rates.measures import PartDescriber
from app.features.rates.questions import cut_into_periods, describe_trends
from app.features.rates.schemas import PeriodSpec
from app.inputs.sample import Sample


def add_periods(result: AuditResult, spec: PeriodSpec, sample: Sample, reference: int) -> None:
    periods = cut_into_periods(spec, sample.table, len(sample.groups))
    counts = sample.counts(periods.codes, len(periods.labels))
    assert counts is not None
    describer = PartDescriber(sample.groups, result.favorable, result.confidence, sample.has_labels)
    result.periods = describer.periods(counts, periods)
    favored, people = counts.favored(yes_is_good=result.favorable == "yes").T, counts.everyone.T
    found = trends(favored, people, periods.times, reference, confidence=result.confidence)
    for group, trend in zip(result.groups, describe_trends(*found, reference), strict=True):
        group.trend = trend
