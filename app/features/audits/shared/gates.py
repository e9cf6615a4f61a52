"""Verdicts that let small groups off, or that rest on each group's comparison with a reference."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress

import numpy as np

from app.core.stats.intervals import Intervals
from app.core.stats.verdicts import Bounds, Check, letting_off, lowest_of_ratios, widest_difference
from app.core.text import name_groups
from app.core.types import Bools, Floats, Ints
from app.features.audits.shared.adjustment import Adjustment
from app.features.rates.questions import describe_check, doubt_named_reference, judge
from app.features.rates.schemas import AuditLimits, Condition, ValueLimits, Verdict
from app.schemas.common import Group

FigureAmong = Callable[[Ints, str, float, float], Bounds | None]
"""As a `Figure`, for only some groups. The bounds name groups by their place among those."""

_LEAST_COMPARED = 0.5
"""An adjusted figure that is about less of its group than this can fail, but cannot pass."""


def favor_of_large(
    favor: Floats, sizes: Floats, limits: AuditLimits | ValueLimits | None
) -> Floats:
    """For choosing a default reference, which a group that is let off must not be."""
    return np.where(sizes < ((limits and limits.min_group_size) or 0), np.nan, favor)


@dataclass(frozen=True)
class Gate:
    """The `reference` is never let off. It is `named` by the request, or else picked."""

    limits: AuditLimits | ValueLimits
    groups: list[Group]
    sizes: Floats
    reference: int
    named: bool
    confidence: float

    def verdict(self, figure: FigureAmong) -> Verdict:
        limits, held = self.limits.by_name(), self.held

        @cache
        def now(name: str, risk: float) -> Bounds | None:
            at_least = name == "min_impact_ratio"
            return letting_off(
                lambda among: figure(among, name, risk, 1), held, limits[name], at_least=at_least
            )

        def of_held(name: str, risk: float, growth: float) -> Bounds | None:
            """The people needed are those that settle it for the groups that are not let off."""
            if (found := now(name, risk)) is None or growth == 1 or held.sum() < 2:
                return found
            grown = figure(np.flatnonzero(held), name, risk, growth)
            return grown if held.all() else grown and grown._replace(against_it=found.against_it)

        verdict = judge(limits, of_held, self.groups, self.sizes.sum(), self.confidence)
        verdict.adjusted, verdict.min_group_size = self.limits.adjusted, self.limits.min_group_size
        verdict.small_groups = list(compress(self.groups, ~held))
        if verdict.small_groups and held.sum() < 2:
            _explain(
                verdict,
                "Fewer than two groups have as many people as `min_group_size` asks, so it cannot "
                "pass.",
            )
        return verdict

    def on_comparisons(
        self, compare: Callable[[float], tuple[Intervals, Intervals | None]], partly: Bools
    ) -> Verdict:
        """`compare` gives each group's difference from the reference and its ratio, at a
        confidence. Those that are only `partly` compared cannot pass."""
        count, at = len(self.groups), cache(compare)
        is_reference = np.arange(count) == self.reference
        # A reference that was picked for how it fares could have been any group.
        comparisons = max(count - 1 if self.named else count * (count - 1) // 2, 1)
        lacking = partly & ~is_reference

        def figure(among: Ints, name: str, risk: float, growth: float) -> Bounds | None:
            differences, ratios = at(1 - risk / comparisons)
            found = ratios if (is_ratio := name == "min_impact_ratio") else differences
            assert found is not None
            ends = np.where(is_reference, float(is_ratio), [found.value, found.low, found.high])
            lacking[np.isnan(ends).any(axis=0)] = True
            value, low, high = ends[:, among]
            grown = Intervals(value, *(value + (e - value) / growth**0.5 for e in (low, high)))
            if is_ratio:
                bounds = lowest_of_ratios(grown, is_reference[among] | (not self.named))
            else:
                bounds = widest_difference(grown)
            return bounds and bounds._replace(complete=not lacking[among].any())

        verdict = self.verdict(figure)
        if missing := list(compress(self.groups, lacking & self.held)):
            why = "can be compared with the reference, so it cannot pass"
            _explain(verdict, f"Too few in {name_groups(missing)} {why}.")
        return verdict

    def on_adjusted(self, adjustment: Adjustment) -> Verdict:
        alike = adjustment.alike
        measure = alike.decisions if adjustment.subject.decisions else alike.amounts

        def compare(confidence: float) -> tuple[Intervals, Intervals]:
            found = measure(confidence=confidence)
            return found.difference.intervals, found.ratio

        partly = adjustment.found.share < _LEAST_COMPARED
        verdict = self.on_comparisons(compare, partly)
        if not self.named:
            return verdict
        unnamed = replace(self, named=False)
        return doubt_named_reference(verdict, lambda: unnamed.on_comparisons(compare, partly))

    def heed_adjusted(self, verdict: Verdict, adjustment: Adjustment) -> None:
        """Like a stratum, an adjusted figure that is proven beyond a limit stops a raw pass."""
        limits = self.limits
        if isinstance(limits, AuditLimits):
            parity = {k: v for k, v in limits.max_gap.items() if k == "demographic_parity"}
            limits = limits.model_copy(update={"max_gap": parity})
        if verdict.adjusted or verdict.status == "fail" or not limits.by_name():
            return
        among_alike = replace(self, limits=limits).on_adjusted(adjustment)
        for check in (each for each in among_alike.checks if each.status == "fail"):
            check.adjusted, verdict.status, verdict.rows_needed = True, among_alike.status, None
            verdict.checks.insert(len(self.limits.by_name()), check)

    def fail_in(
        self, verdict: Verdict, name: str, bounds: Bounds, stratum: list[Condition]
    ) -> None:
        """A stratum that is proven to be beyond a limit fails the whole."""
        bound = self.limits.by_name()[name]
        check = describe_check(name, bound, Check("fail", bounds), self.groups, 0)
        check.stratum, verdict.status, verdict.rows_needed = stratum, "fail", None
        verdict.checks.append(check)

    @property
    def held(self) -> Bools:
        """The groups that must be proven within the limits."""
        held = self.sizes >= (self.limits.min_group_size or 0)
        held[self.reference] = True
        return held


def _explain(verdict: Verdict, reason: str) -> None:
    for check in verdict.checks:
        if check.status == "inconclusive":
            check.reason = reason
