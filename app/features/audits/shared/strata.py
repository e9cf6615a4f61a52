"""The strata that a result lists, with each group's comparison in them."""

from functools import cached_property

import numpy as np

from app.core.audits.alike import Alike
from app.core.audits.cases import one_row_of_each
from app.core.audits.within import amounts_within, decisions_within
from app.core.stats.intervals import Intervals
from app.core.stats.verdicts import Bounds
from app.core.text import first_few, name_group
from app.core.types import Bools, Ints
from app.core.warnings import Code
from app.features.audits.shared.adjustment import Adjustment
from app.features.audits.shared.controls import in_words
from app.features.audits.shared.schemas import StratumComparison
from app.features.rates.measures import describe_estimates
from app.features.rates.schemas import Condition

_LISTED_CELLS = 500


class Strata:
    """`codes` has each row's stratum. Those that are `listed` are the ones in which a difference
    is shown, and then the largest."""

    def __init__(self, adjustment: Adjustment, alike: Alike) -> None:
        self._subject = subject = adjustment.subject
        self._columns = [adjustment.controls[k] for k in alike.stratified]
        self.codes = alike.strata[alike.cases.places]
        self.sizes = np.bincount(self.codes, subject.people.weights).astype(np.float64)
        compare = decisions_within if subject.decisions else amounts_within
        self.within = within = compare(alike, confidence=subject.confidence)
        self._differs = within.disagree(adjustment.found.difference.intervals.value)
        shown = (within.difference.low > 0) | (within.difference.high < 0)
        notable = np.bincount(within.sides.strata, 1.0 * shown + self._differs, len(self.sizes))
        order = np.lexsort((-self.sizes, -notable))
        self.listed: Ints = np.sort(order[: max(_LISTED_CELLS // len(subject.groups), 2)])
        self._warn(self._differs)

    @classmethod
    def of(cls, adjustment: Adjustment) -> "Strata | None":
        alike = adjustment.alike
        return cls(adjustment, alike) if isinstance(alike, Alike) and alike.stratified else None

    @cached_property
    def _examples(self) -> Ints:
        return one_row_of_each(self.codes)

    def conditions(self, stratum: int) -> list[Condition]:
        row, table = int(self._examples[stratum]), self._subject.people.table
        return [column.condition(row, table) for column in self._columns]

    def places(self) -> Ints:
        """Each row's position among the listed strata, or their number if it is in none."""
        places = np.full(len(self.sizes), len(self.listed))
        places[self.listed] = np.arange(len(self.listed))
        return places[self.codes]

    def comparisons(self) -> dict[tuple[int, int], StratumComparison]:
        """By listed stratum and group."""
        sides, difference, p_value, ratio = self.within
        shown = np.flatnonzero(np.isin(sides.strata, self.listed))
        differences = describe_estimates(_take(difference, shown), "there are no rows")
        undefined = "nobody in the reference is favored"
        ratios = describe_estimates(_take(ratio, shown), undefined) if ratio else None
        return {
            (sides.strata[k], sides.groups[k]): (
                StratumComparison(
                    difference=differences[n],
                    ratio=ratios[n] if ratios else None,
                    p_value=p_value[k],
                    p_value_adjusted=min(p_value[k] * len(p_value), 1),
                    differs=bool(self._differs[k]),
                )
            )
            for n, k in enumerate(shown)
        }

    def widest_beyond(self, limit: float) -> tuple[int, Bounds] | None:
        """The stratum whose difference is surely the widest, if it is proven beyond the limit."""
        sides, difference = self.within.sides, self.within.difference
        least = np.maximum(difference.low, -difference.high)
        if not least.max(initial=0) > limit:
            return None
        k = int(least.argmax())
        value, pair = difference.value[k], (int(sides.groups[k]), self._subject.reference)
        most = max(difference.high[k], -difference.low[k])
        return sides.strata[k], Bounds(
            abs(value), least[k], most, pair if value < 0 else pair[::-1]
        )

    def _warn(self, differs: Bools) -> None:
        sides, groups = self.within.sides, self._subject.groups
        places = (
            f"for {name_group(groups[sides.groups[k]])} where "
            + " and ".join(map(in_words, self.conditions(sides.strata[k])))
            for k in np.flatnonzero(differs)
        )
        if differs.any():
            self._subject.people.table.warn(
                Code.STRATA_DIFFER,
                "The adjusted difference is an average over strata that disagree. The difference "
                f"is surely another {first_few(places, 4, '; ', of=int(differs.sum()))}.",
            )


def _take(intervals: Intervals, places: Ints) -> Intervals:
    return Intervals(intervals.value[places], intervals.low[places], intervals.high[places])
