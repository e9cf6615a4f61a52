"""A beam search for the subgroups in which a rate is highest. To find the lowest, search 1 − rate.

A subgroup is a conjunction of conditions, each a range of bands or a set of categories. Its quality
is z² for its rate against the rest, less twice the log of the number of ways in which its
conditions could have been chosen. So a further condition must gain more than chance would give it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from app.core.types import Bools, Floats, Ints, Progress, no_progress

BEAM = 20
MOST_FINALISTS = 5
# What is left of a finalist outside the better ones must be this many standard errors high.
_OWN_EVIDENCE = 3.0


class Feature(NamedTuple):
    """Each row's level, of `levels`. The first `ordered` levels are bands in ascending order."""

    codes: NDArray[np.integer[Any]]
    levels: int
    ordered: int = 0


class Condition(NamedTuple):
    feature: int
    levels: tuple[int, ...]
    penalty: float


@dataclass(frozen=True)
class Subgroup:
    conditions: tuple[Condition, ...]
    quality: float


def members(conditions: Sequence[Condition], features: Sequence[Feature]) -> Bools:
    inside = np.ones(len(features[0].codes), dtype=np.bool_)
    for feature, levels, _ in conditions:
        inside &= np.isin(np.arange(features[feature].levels), levels)[features[feature].codes]
    return inside


def find_subgroups(
    features: Sequence[Feature],
    part: Floats,
    whole: Floats,
    *,
    max_conditions: int,
    min_size: float,
    progress: Progress = no_progress,
) -> list[Subgroup]:
    """The best few subgroups by Σ part / Σ whole, best first. None repeats a better one."""
    if not 0 < part.sum() < whole.sum():
        return []
    search = _Search(features, part, whole, min_size)
    beam, found = [Subgroup((), 0.0)], []
    for depth in range(max_conditions):
        longer = [narrower for each in beam for narrower in search.extensions(each.conditions)]
        beam = _best([search.refined(each) for each in _best(longer)])
        found += beam
        progress((depth + 1) / max_conditions)
    return search.finalists(found)


def _best(subgroups: list[Subgroup]) -> list[Subgroup]:
    distinct = {frozenset(each.conditions): each for each in subgroups}
    return sorted(distinct.values(), key=lambda each: -each.quality)[:BEAM]


class _Search:
    def __init__(
        self, features: Sequence[Feature], part: Floats, whole: Floats, least: float
    ) -> None:
        self._features, self._part, self._whole, self._least = features, part, whole, least
        self._total = float(whole.sum())
        self._rate = float(part.sum()) / self._total

    def extensions(self, conditions: tuple[Condition, ...]) -> list[Subgroup]:
        """For each feature not yet used, the best subgroup with one more condition on it."""
        used = {condition.feature for condition in conditions}
        return self._with_one_of(
            [f for f in range(len(self._features)) if f not in used], conditions
        )

    def refined(self, subgroup: Subgroup) -> Subgroup:
        """Each earlier condition chosen again, now that the later ones have narrowed the rows."""
        for condition in subgroup.conditions[:-1]:
            others = tuple(each for each in subgroup.conditions if each != condition)
            options = [subgroup, *self._with_one_of([condition.feature], others)]
            subgroup = max(options, key=lambda each: each.quality)
        return subgroup

    def finalists(self, found: list[Subgroup]) -> list[Subgroup]:
        """The best, and then each that stands out apart from the people of the better ones."""
        kept: list[Subgroup] = []
        covered = np.zeros(len(self._part), dtype=np.bool_)
        for each in sorted(found, key=lambda each: -each.quality):
            inside = members(each.conditions, self._features)
            if not kept or self._stands_out(inside, covered):
                kept.append(each)
                covered |= inside
        return kept[:MOST_FINALISTS]

    def _stands_out(self, inside: Bools, covered: Bools) -> bool:
        """Whether its people outside `covered` are high against the others who are outside."""
        part, whole = self._part * ~covered, self._whole * ~covered
        size, total = float(whole @ inside), float(whole.sum())
        rate = part.sum() / max(total, 1e-300)
        variance = rate * (1 - rate) * size * (1 - size / max(total, 1e-300))
        excess = part @ inside - rate * size
        return bool(size >= self._least and variance > 0 and excess > _OWN_EVIDENCE * variance**0.5)

    def _with_one_of(
        self, candidates: list[int], conditions: tuple[Condition, ...]
    ) -> list[Subgroup]:
        """For each candidate feature, the best subgroup with a further condition on it."""
        rows = np.flatnonzero(members(conditions, self._features))
        part, whole = self._part[rows], self._whole[rows]
        paid = sum(condition.penalty for condition in conditions)
        found = []
        for f in candidates:
            feature = self._features[f]
            codes = feature.codes[rows].astype(np.intp)
            parts, sizes = (
                np.bincount(codes, w, feature.levels).astype(float) for w in (part, whole)
            )
            if best := self._best_condition(f, parts, sizes):
                condition, quality = best
                found.append(Subgroup((*conditions, condition), quality - paid))
        return found

    def _best_condition(
        self, f: int, parts: Floats, sizes: Floats
    ) -> tuple[Condition, float] | None:
        """From the sums at each level of a feature: a condition, and z² less its own penalty."""
        order, starts, ends, ways = _choices(self._features[f], parts - self._rate * sizes, sizes)
        running = np.zeros((2, len(order) + 1))
        np.cumsum([parts[order], sizes[order]], axis=1, out=running[:, 1:])
        inside, size = running[:, ends] - running[:, starts]
        excess = inside - self._rate * size
        usable = (size >= self._least) & (size < sizes.sum() * (1 - 1e-12)) & (excess > 0)
        if not usable.any():
            return None
        variance = self._rate * (1 - self._rate) * size * (1 - size / self._total)
        penalty = 2 * (ways + np.log(len(self._features)))
        quality = excess**2 / np.maximum(variance, 1e-300) - penalty
        k = int(np.argmax(np.where(usable, quality, -np.inf)))
        levels = tuple(sorted(order[starts[k] : ends[k]].tolist()))
        return Condition(f, levels, float(penalty[k])), float(quality[k])


def _choices(feature: Feature, excess: Floats, sizes: Floats) -> tuple[Ints, Ints, Ints, Floats]:
    """The conditions worth trying, as slices of an order of levels, and the log of their ways."""
    if bands := feature.ordered:
        starts, ends = np.triu_indices(bands + 1, 1)
        ways = np.log(np.where((starts == 0) | (ends == bands), 2 * bands, len(starts)))
        # A last level, for missing values, can only stand alone.
        rest = np.arange(bands, feature.levels)
        starts, ends = np.append(starts, rest), np.append(ends, rest + 1)
        return np.arange(feature.levels), starts, ends, np.append(ways, 0.0 * rest)
    order = np.argsort(-excess / np.sqrt(np.maximum(sizes, 1e-300)), kind="stable")
    order = order[sizes[order] > 0]
    ends, count = np.arange(1, len(order) + 1), feature.levels
    ways = gammaln(count + 1) - gammaln(ends + 1) - gammaln(count - ends + 1)
    return order, 0 * ends, ends, ways
