"""Rows that lack only a control or a date may be dropped only where no group's figures change."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import TypeVar

import numpy as np

from app.core.errors import InvalidInput
from app.core.stats.disparities import TINY_GROUP
from app.core.stats.dropped_rows import shifts_mean
from app.core.text import name_group, quote_all
from app.core.types import Floats
from app.features.audits.shared.controls import POINTER
from app.features.audits.shared.probabilities import read_proxies
from app.inputs.people import People
from app.inputs.rows import RequiredColumn
from app.inputs.sample import Sample
from app.services.context import Context

_RISK = 0.01
_DATE = "/period"
Read = TypeVar("Read", bound=People)


def decisions_and_mistakes(sample: Sample) -> list[Floats]:
    cells = sample.cells()
    return [cells.all_selected, *([cells.fp, cells.fn] * sample.has_labels)]


def read_with_controls(
    read: Callable[[Context, Sequence[RequiredColumn]], Read],
    context: Context,
    needed: Sequence[RequiredColumn],
    outcomes: Callable[[Read], list[Floats]],
    probabilities: dict[str, str] | None = None,
) -> Read:
    """The people who have all that is `needed`. `outcomes` gives what is audited, row by row."""
    people = read(context, needed)
    controls = [each for each in needed if each.pointer.startswith((POINTER, _DATE))]
    if not (controls and people.dropped_rows):
        return people
    # The second reading is only a check, so its warnings are not the result's.
    quiet = copy(context)
    quiet.warnings = []
    everyone = read(quiet, [each for each in needed if each not in controls])
    blanks = {each.name: everyone.table.missing(each.name) for each in controls}
    dropped, audited = np.logical_or.reduce(list(blanks.values())), outcomes(everyone)
    proxies = read_proxies(probabilities, everyone) if probabilities else None
    groups = (proxies or everyone).groups
    for g, group in enumerate(groups):
        members = proxies.probabilities[:, g] if proxies else everyone.codes == g
        own = members > 0
        weights, lost = everyone.frequencies[own] * members[own], dropped[own]
        if lost.all():
            is_biased = weights.sum() >= TINY_GROUP
        else:
            risk = _RISK / (len(groups) * len(audited))
            is_biased = any(shifts_mean(each[own], weights, lost, risk=risk) for each in audited)
        if is_biased:
            lacking = [each for each in controls if blanks[each.name][own].any()]
            is_dated = [each.pointer.startswith(_DATE) for each in lacking]
            what = " or ".join(dict.fromkeys("a date" if d else "a control" for d in is_dated))
            raise InvalidInput(
                f"Dropping the {dropped.sum():,} rows that lack only {what} would change the "
                f"figures of {name_group(group)} by more than chance, and so could hide or invent "
                f"a gap. Leave out {quote_all({each.name: None for each in lacking})}, or fill "
                "the empty cells with true values.",
                pointer=f"{_DATE}/column" if all(is_dated) else POINTER,
            )
    return people
