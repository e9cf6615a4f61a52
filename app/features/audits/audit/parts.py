"""An audit within strata of people who are alike."""

import numpy as np

from app.core.audits.amounts import Tested
from app.core.audits.strata import mantel_haenszel
from app.core.errors import InvalidInput
from app.core.stats.counts import Counts
from app.core.text import name_group, name_groups
from app.core.types import Floats, Ints
from app.core.warnings import Code
from app.features.audits.audit.schemas import AuditRequest, AuditResult, Stratum
from app.features.audits.shared.controls import (
    POINTER,
    describe_adjusted,
    describe_levels,
    read_controls,
)
from app.features.rates.measures import (
    PartDescriber,
    describe_estimates,
)
from app.features.rates.schemas import Adjusted
from app.inputs.levels import Levels, as_levels
from app.inputs.sample import Sample

PEOPLE_PER_STRATUM = 50
"""What the default number of bands aims for."""
FEWEST_BANDS, MOST_BANDS = 4, 20

_LISTED_TALLIES = 500
_MOST_CELLS = 5_000_000


def add_controls(
    result: AuditResult, request: AuditRequest, sample: Sample, reference: int
) -> None:
    columns = _read_levels(request, sample, result.overall.size)
    strata, levels = _stratify(columns)
    if len(levels) * len(sample.groups) > _MOST_CELLS:
        raise InvalidInput(
            f"The controls form {len(levels):,} strata, which is too many to compare "
            f"{len(sample.groups):,} groups in. Use fewer controls, or fewer control_bands.",
            pointer=POINTER,
        )
    counts, favored, people = _count(result, sample, strata, len(levels))
    found = mantel_haenszel(favored, people, reference, confidence=result.confidence)
    rates, names = favored.sum(axis=0) / people.sum(axis=0), list(map(name_group, sample.groups))
    tested, raw = Tested(found.difference, found.p_value), rates - rates[reference]
    differences = describe_adjusted(tested, raw, names, reference, request, sample.table)
    ratios = describe_estimates(found.ratio, "nobody who is compared is favored in the reference")
    shares = np.minimum(found.compared / people.sum(axis=0), 1)
    for g, difference in enumerate(differences):
        if difference is not None:
            result.groups[g].adjusted = Adjusted(
                **dict(difference),
                ratio=ratios[g],
                rows_compared=found.compared[g] + found.against[g],
                share_compared=shares[g],
            )
    if few := [sample.groups[g] for g in np.flatnonzero((shares > 0) & (shares < 0.5))]:
        sample.table.warn(
            Code.FEW_COMPARABLE,
            f"Most people in {name_groups(few)} are like nobody in {names[reference]}, and the "
            "adjusted figures leave them out. Use fewer controls, or fewer control_bands.",
        )
    sizes = people.sum(axis=1)
    listed = np.sort(np.argsort(-sizes, kind="stable")[: max(_LISTED_TALLIES // len(names), 1)])
    tallies = _tallying(result, sample).parts(counts.map(lambda cell: cell[:, listed]))
    result.strata = [
        Stratum(
            conditions=[describe_levels(c, [k]) for c, k in zip(columns, levels[s], strict=True)],
            size=sizes[s],
            groups=groups,
        )
        for s, groups in zip(listed, tallies, strict=True)
    ]
    result.strata_count = len(levels)
    result.bands = [describe_levels(c, [k]) for c in columns for k in range(len(c.bands))]


def _read_levels(request: AuditRequest, sample: Sample, people: float) -> list[Levels]:
    table = sample.table
    traits = read_controls(request, request, table)
    categories = {t.name: as_levels(t, table) for t in traits if t.amounts is None}
    room = people / PEOPLE_PER_STRATUM / np.prod([float(c.size) for c in categories.values()])
    bands = np.clip(room ** (1 / max(len(traits) - len(categories), 1)), FEWEST_BANDS, MOST_BANDS)
    return [
        categories.get(t.name) or as_levels(t, table, request.control_bands, int(bands))
        for t in traits
    ]


def _stratify(columns: list[Levels]) -> tuple[Ints, list[list[int]]]:
    """Each row's stratum, and each stratum's level in every column. Only those that occur."""
    strata: Ints = np.zeros(len(columns[0].codes), dtype=np.intp)
    levels = np.zeros((1, 0), dtype=np.intp)
    for column in columns:
        possible = len(levels) * column.size
        strata = strata.astype(np.min_scalar_type(possible)) * column.size + column.codes
        if possible > _MOST_CELLS:
            present, strata = np.unique(strata, return_inverse=True)
        else:
            occurs = np.bincount(strata) > 0
            present = np.flatnonzero(occurs)
            strata = strata if occurs.all() else (np.cumsum(occurs) - 1)[strata]
        levels = np.column_stack((levels[present // column.size], present % column.size))
    return strata, levels.tolist()


def _count(
    result: AuditResult, sample: Sample, parts: Ints, count: int
) -> tuple[Counts, Floats, Floats]:
    """The counts, of shape (G, S), and then the favored and everyone, of shape (S, G)."""
    counts = sample.counts(parts, count)
    assert counts is not None
    return counts, counts.favored(yes_is_good=result.favorable == "yes").T, counts.everyone.T


def _tallying(result: AuditResult, sample: Sample) -> PartDescriber:
    return PartDescriber(sample.groups, result.favorable, result.confidence, sample.has_labels)
