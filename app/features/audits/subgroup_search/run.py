"""Search half of the people for the subgroups that are treated worst, and test them on the rest."""

import numpy as np

from app.core.audits.subgroups import Feature, find_subgroups, members
from app.core.errors import InvalidInput
from app.core.stats.comparisons import difference_interval, fisher_p_values, holm
from app.core.stats.holdout import hold_out_people, hold_out_rows
from app.core.stats.intervals import wilson
from app.core.stats.rates import RATES, lower_is_worse
from app.core.types import Floats, stage
from app.core.warnings import Code
from app.features.audits.shared.controls import describe_levels, in_words, read_traits
from app.features.audits.shared.decisions import read_decisions
from app.features.audits.subgroup_search.schemas import (
    Subgroup,
    SubgroupSearchRequest,
    SubgroupSearchResult,
)
from app.features.rates.measures import describe_estimates, number_or_none
from app.inputs.levels import as_levels
from app.inputs.sample import Sample
from app.services.context import Context

BANDS = 20
_NOBODY = "none of the rows that were held out counts toward it"


def run(request: SubgroupSearchRequest, context: Context) -> SubgroupSearchResult:
    sample, rate = read_decisions(request, context, []), RATES[request.rate]
    table, confidence, cells = sample.table, request.confidence, sample.cells()
    part, whole = rate.numerator(cells), rate.denominator(cells)
    del cells
    if not whole.any() or (request.rate != "selection_rate" and not sample.has_labels):
        detail = f"The {rate.words} is undefined, because {rate.undefined_when}."
        raise InvalidInput(detail, pointer="/rate")
    harms = lower_is_worse(rate, yes_is_good=request.favorable == "yes")
    direction = request.direction or ("lower" if harms else "higher")
    columns = [
        as_levels(trait, table, None, BANDS)
        for trait in read_traits(
            request, table, request.feature_columns, request.categorical_columns, "/feature_columns"
        )
    ]
    features = [Feature(column.codes, column.size, len(column.bands)) for column in columns]
    weights, held = sample.frequencies, _held_out(sample, request.seed, context)
    seen = np.flatnonzero((weights > held) & (whole > 0))
    context.progress(0.3)
    finalists = find_subgroups(
        [feature._replace(codes=feature.codes[seen]) for feature in features],
        ((weights - held) * (part if direction == "higher" else whole - part))[seen],
        ((weights - held) * whole)[seen],
        max_conditions=request.max_conditions,
        min_size=request.min_size / 2,
        progress=stage(context.progress, 0.3, 0.95),
    )
    insides = [(each, members(each.conditions, features)) for each in finalists]
    insides = [pair for pair in insides if (weights * whole) @ pair[1] >= request.min_size]
    table_ = [[(held * y) @ side for side in (i, ~i) for y in (part, whole)] for _, i in insides]
    x, n, y, m = np.array(table_, dtype=np.float64).reshape(-1, 4).T
    own, rest = (
        describe_estimates(wilson(*pair, confidence=confidence), _NOBODY)
        for pair in ((x, n), (y, m))
    )
    differences = difference_interval(x, n, y, m, confidence=confidence)
    harm = np.nan_to_num(differences.value if direction == "higher" else -differences.value, nan=-1)
    p_values = holm(fisher_p_values(x, n, y, m))
    confirmed = (p_values <= 1 - confidence) & (harm > 0)
    subgroups = []
    for k in np.lexsort((-harm, ~confirmed)).tolist():
        found, inside = insides[k]
        conditions = [
            describe_levels(columns[f], levels) for f, levels, _ in sorted(found.conditions)
        ]
        subgroups.append(
            Subgroup(
                conditions=conditions,
                description=" and ".join(map(in_words, conditions)),
                size=weights @ inside,
                tested=n[k],
                rate=own[k],
                rest=rest[k],
                difference=describe_estimates(differences, _NOBODY)[k],
                p_value=number_or_none(p_values[k]),
                confirmed=bool(confirmed[k]),
            )
        )
    overall = wilson(np.array([weights @ part]), np.array([weights @ whole]), confidence=confidence)
    return SubgroupSearchResult(
        **sample.summary(),
        **sample.coding(),
        favorable=request.favorable,
        confidence=confidence,
        rate=request.rate,
        direction=direction,
        overall=describe_estimates(overall, rate.undefined_when)[0],
        subgroups=subgroups,
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _held_out(sample: Sample, seed: int, context: Context) -> Floats:
    """How many of each row's people the search does not see: about half of everyone."""
    rng, weights = np.random.default_rng(seed), sample.frequencies
    if weights.max() > 1 and (weights == np.floor(weights)).all():
        return hold_out_people(sample.codes, weights, 0.5, rng=rng)
    if weights.max() > 1:
        context.warn(
            Code.FRACTIONAL_WEIGHTS,
            "The weights are not whole numbers, so each row was kept whole, in the search or in "
            "the test. The test counts its weight as that many people, and may confirm too much.",
        )
    return weights * hold_out_rows(sample.codes, 0.5, rng=rng)
