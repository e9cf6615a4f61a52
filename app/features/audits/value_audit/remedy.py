"""The adjustments that close the adjusted gaps, and their table for payroll."""

from typing import Any

import numpy as np

from app.core.audits.alike import Alike
from app.core.audits.remedy import close_gaps
from app.core.errors import InvalidInput
from app.core.stats.disparities import large_enough
from app.core.types import Floats
from app.features.audits.shared.adjustment import TOO_FEW, Adjustment
from app.features.audits.value_audit.outliers import Screen
from app.features.audits.value_audit.schemas import Person, RaisedGroup, Remedy, ValueAuditRequest
from app.inputs.schemas import Estimate
from app.schemas.records import Records


def find_remedy(
    request: ValueAuditRequest, adjustment: Adjustment, screen: Screen
) -> dict[str, Any]:
    """A result's `people` and `remedy`."""
    alike, table = adjustment.alike, adjustment.subject.people.table
    assert isinstance(alike, Alike) and request.remedy and request.id_column
    values = screen.values
    ids = table.ids(request.id_column, "/id_column")
    tested, places = adjustment.found.difference, alike.cases.places
    sign, gaps = 1.0 if request.favorable == "high" else -1.0, tested.intervals.value.copy()
    if np.isnan(gaps).all():
        raise InvalidInput(f"There is no gap to close, because {TOO_FEW}.", pointer="/remedy")
    # A gap that may be chance, by the finding's own test, neither sets the measure nor is paid for.
    count = np.count_nonzero(~np.isnan(gaps))
    comparisons = count * (count + 1) // 2 if request.reference_group is None else count
    sure = tested.p_value * comparisons <= 1 - request.confidence
    ahead = np.where(sure & large_enough(alike.cases.sizes), sign * gaps, 0)
    best, gaps[alike.reference] = int(ahead.argmax()) if ahead.max() > 0 else alike.reference, 0
    behind = sure & (sign * gaps < 0)
    if best != alike.reference:
        margins = tested.intervals.high - tested.intervals.value
        behind |= sign * (gaps[best] - gaps) > np.hypot(margins, margins[best])

    def changes(gains: Floats) -> Floats:
        moves = sign * gains[places]
        return values * np.expm1(moves) if request.scale == "log" else moves

    raises = close_gaps(
        alike,
        gaps,
        best,
        behind,
        sign=sign,
        cost=lambda gains: float(np.abs(changes(gains)).sum()),
        budget=request.remedy.budget,
    )
    adjustments, after = changes(raises.amounts) + 0.0, gaps + sign * raises.moves
    if (mistaken := screen.wild & (adjustments != 0)).any():
        screen.refuse_remedy(mistaken)
    left = np.where(np.arange(len(gaps)) == alike.reference, np.nan, sign * after)
    worst = best if best != alike.reference else int(np.nanargmin(left))
    ends = {
        name: end[worst] + sign * raises.moves[worst]
        for name, end in vars(tested.intervals).items()
    }
    codes, groups = alike.cases.codes, adjustment.subject.groups
    alone = np.bincount(codes, alike.cases.counts * ~raises.compared)
    raised = np.unique(codes[raises.amounts > 0])
    return {
        "people": Records(
            Person,
            id=ids,
            carried=table.carried(request.carry_columns),
            value=values,
            expected=values + changes(raises.shortfall),
            adjustment=adjustments,
        ),
        "remedy": Remedy(
            total=np.abs(adjustments).sum(),
            adjusted_people=np.count_nonzero(adjustments),
            raised=[RaisedGroup(group=groups[g], not_compared=int(alone[g])) for g in raised],
            group=groups[worst],
            remaining=Estimate(
                **{n: 0.0 if abs(e) < 1e-9 * alike.cases.unit else e for n, e in ends.items()}
            ),
        ),
    }
