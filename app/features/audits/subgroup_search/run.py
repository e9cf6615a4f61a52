"""Search half of the people for the subgroups that are treated worst, and test them on the rest."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.core.audits.confirmation import confirm, hold_out_half
from app.core.audits.subgroups import Feature, find_subgroups, members
from app.core.errors import InvalidInput
from app.core.stats.disparities import has_uneven_labels
from app.core.stats.intervals import wilson
from app.core.stats.missing_labels import hidden, sway
from app.core.stats.rates import RATES, Rate, lower_is_worse
from app.core.types import Bools, Floats, stage
from app.features.audits.shared.controls import describe_levels, in_words, read_traits
from app.features.audits.shared.decisions import read_decisions
from app.features.audits.subgroup_search.schemas import (
    Subgroup,
    SubgroupSearchRequest,
    SubgroupSearchResult,
)
from app.features.rates.measures import UNEVEN_LABELS, describe_estimates, number_or_none
from app.features.rates.schemas import Condition
from app.inputs.levels import as_levels
from app.inputs.sample import Sample
from app.inputs.schemas import Estimate
from app.services.context import Context

BANDS = 20
_NOBODY = "none of the rows that were held out counts toward it"


class _Shares(NamedTuple):
    """What one person of each row adds to the rate's numerator, and to its denominator."""

    part: Floats
    whole: Floats


class _Finalist(NamedTuple):
    conditions: list[Condition]
    inside: Bools


def run(request: SubgroupSearchRequest, context: Context) -> SubgroupSearchResult:
    sample, rate = read_decisions(request, context, []), RATES[request.rate]
    shares, weights = _read_shares(rate, sample), sample.frequencies
    harms = lower_is_worse(rate, yes_is_good=request.favorable == "yes")
    direction = request.direction or ("lower" if harms else "higher")
    higher, rng = direction == "higher", np.random.default_rng(request.seed)
    held = hold_out_half(weights, sampled=sample.weights_are == "sampling", rng=rng)
    finalists = _search(request, sample, shares, weights - held, context, higher=higher)
    part, whole = (np.array([weights @ each]) for each in shares)
    overall = wilson(part, whole, confidence=request.confidence)
    return SubgroupSearchResult(
        **sample.summary(),
        **sample.coding(),
        favorable=request.favorable,
        confidence=request.confidence,
        rate=request.rate,
        direction=direction,
        overall=describe_estimates(overall, rate.undefined_when)[0],
        subgroups=_test(request, sample, shares, held, finalists, higher=higher),
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _read_shares(rate: Rate, sample: Sample) -> _Shares:
    """Refuses a rate that is undefined, or that the labels cannot show."""
    cells, counts = sample.cells(), sample.counts()
    assert counts is not None
    shares = _Shares(rate.numerator(cells), rate.denominator(cells))
    (lowest,), (highest,) = sway(rate, counts)
    # Where only the selected have labels, everyone who has one is selected, in every subgroup.
    constant = highest > lowest and rate(counts)[0] in (0, 1)
    if constant or hidden(rate, counts).any():
        raise InvalidInput(
            f"Outcomes are missing unevenly, so they cannot show the {rate.words}: among everyone "
            f"it may be from {lowest:.1%} to {highest:.1%}. Search with `rate=selection_rate`, "
            "which needs no outcomes, or with `rate=precision` if those who were selected have "
            "them.",
            pointer="/rate",
        )
    if not shares.whole.any() or (rate.name != "selection_rate" and not sample.has_labels):
        detail = f"The {rate.words} is undefined, because {rate.undefined_when}."
        raise InvalidInput(detail, pointer="/rate")
    return shares


def _search(
    request: SubgroupSearchRequest,
    sample: Sample,
    shares: _Shares,
    seen: Floats,
    context: Context,
    *,
    higher: bool,
) -> list[_Finalist]:
    """The best few subgroups among the weight that is `seen` of each row."""
    predictors = read_traits(
        request,
        sample.table,
        request.feature_columns,
        request.categorical_columns,
        "/feature_columns",
    )
    columns = [as_levels(each, sample.table, BANDS) for each in predictors]
    features = [Feature(column.codes, column.size, len(column.bands)) for column in columns]
    part, whole = shares
    rows = np.flatnonzero((seen > 0) & (whole > 0))
    context.progress(0.3)
    found = find_subgroups(
        [feature._replace(codes=feature.codes[rows]) for feature in features],
        (seen * (part if higher else whole - part))[rows],
        (seen * whole)[rows],
        max_conditions=request.max_conditions,
        min_size=request.min_size / 2,
        progress=stage(context.progress, 0.3, 0.95),
    )
    finalists = [
        _Finalist(
            [describe_levels(columns[f], levels) for f, levels, _ in sorted(each.conditions)],
            members(each.conditions, features),
        )
        for each in found
    ]
    people = sample.frequencies * whole
    return [each for each in finalists if people @ each.inside >= request.min_size]


def _test(
    request: SubgroupSearchRequest,
    sample: Sample,
    shares: _Shares,
    held: Floats,
    finalists: list[_Finalist],
    *,
    higher: bool,
) -> list[Subgroup]:
    """The finalists as measured on the weight that was `held` out, the worst confirmed first."""
    shown = [_labels_show(RATES[request.rate], sample, each.inside) for each in finalists]
    found = confirm(
        [each.inside & is_shown for each, is_shown in zip(finalists, shown, strict=True)],
        held * shares.part,
        held * shares.whole,
        higher=higher,
        sampled=sample.weights_are == "sampling",
        confidence=request.confidence,
    )
    estimates = [describe_estimates(e, _NOBODY) for e in (found.rate, found.rest, found.difference)]
    subgroups = []
    for k in found.order:
        conditions, inside = finalists[k]
        rate, rest, difference = (
            each[k] if shown[k] else Estimate(reason=f"{UNEVEN_LABELS}.") for each in estimates
        )
        subgroups.append(
            Subgroup(
                conditions=conditions,
                description=" and ".join(map(in_words, conditions)),
                size=sample.frequencies @ inside,
                tested=found.tested[k],
                rate=rate,
                rest=rest,
                difference=difference,
                p_value=number_or_none(found.p_value[k]),
                confirmed=bool(found.confirmed[k]),
            )
        )
    return subgroups


def _labels_show(rate: Rate, sample: Sample, inside: Bools) -> bool:
    """Whether an audit of the subgroup against the rest would give the rate of both."""
    if sample.unlabelled is None or (counts := sample.counts(inside.astype(np.intp), 2)) is None:
        return True
    sides = counts.map(np.ravel)
    selective = sides.selective_labels or has_uneven_labels(sides)
    return not hidden(rate, replace(sides, selective_labels=selective)).any()
