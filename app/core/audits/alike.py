"""Each group against a reference, among people who are alike in some controls.

Where the controls form strata in which most people have someone to be compared with, people are
compared within those. Otherwise a partially linear model compares them (Robinson 1988; Chernozhukov
and others 2018). With a for being in the group less its chance given the controls, and y for the
outcome less what the controls add to it, the difference is Σ a y / Σ a A, where A is 1 in the group
and 0 in the reference. Within strata, that is Mantel and Haenszel's difference.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import entr, expit, stdtrit

from app.core.audits.amounts import Tested, fieller, student
from app.core.audits.boosting import Booster, Goal
from app.core.audits.cases import Cases, Control, stratify
from app.core.audits.design import (
    Design,
    LeastSquares,
    broken_line,
    indicators,
    line,
    logit,
)
from app.core.audits.expected import Expected, Terms
from app.core.audits.strata import mantel_haenszel
from app.core.stats.intervals import Intervals
from app.core.stats.rates import share
from app.core.types import Bools, Floats, Ints, Progress, no_progress

ROUNDING = 1e-7
"""In units of the outcome's deviation."""
LEAST_SHARE = 0.05
"""A model finds about this much overlap along the line between groups that have none."""
_MOST_CELLS = 5_000_000
_PEOPLE_PER_STRATUM = 4
_MATCHED = 0.8
_WELL_APART = 0.5
_MOST_IN_LOGIT = 100_000
_MOST_WITH_TREES = 10
_REFERENCE_ROWS = 3_000_000


class Pair(NamedTuple):
    """The cases of a group and of the reference that can be compared.

    A person adds `contrast` times their outcome to the difference, which is `value`. That, its
    standard `error` and the `residuals` are in the cases' unit. `information` is Σ a A, which is
    n m / (n + m) where n people are just like m others.
    """

    rows: Ints
    own: Bools
    contrast: Floats
    residuals: Floats
    value: float = np.nan
    error: float = np.nan
    freedom: float = np.nan
    information: float = 0.0


_NOBODY = Pair(np.zeros(0, np.intp), np.zeros(0, np.bool_), np.zeros(0), np.zeros(0))


@dataclass(frozen=True)
class Adjusted:
    """Shape (G,), and NaN for the reference and where too few are comparable.

    `share` is the part of each group that was compared, and `people` counts both sides. `matched`
    is false for a group that shares no category of some control with the reference.
    """

    difference: Tested
    ratio: Intervals
    share: Floats
    people: Floats
    matched: Bools


class Alike:
    """The comparisons among cases whose groups are known.

    `strata` has each case's combination of the controls in `stratified`. They are `exact` if that
    is all of the controls, and nothing else is needed to compare people.
    """

    def __init__(self, cases: Cases, reference: int, progress: Progress = no_progress) -> None:
        self.cases, self.reference, self._progress = cases, reference, progress
        self.stratified = list(range(len(cases.controls)))
        self.strata = stratify(control.codes for control in cases.controls)
        self.exact = self._strata_suffice()
        if not self.exact:
            self.stratified = self.terms.factors
            codes = [cases.controls[k].codes for k in self.stratified]
            self.strata = stratify(codes or [0 * self.strata])

    def _strata_suffice(self) -> bool:
        cases, others = self.cases, self.cases.codes != self.reference
        if len(cases.controls) == 1 and cases.controls[0].amounts is None:
            return True
        matched = (np.bincount(self.strata, ~others) > 0)[self.strata] & others
        return bool(cases.mass @ matched >= _MATCHED * (cases.mass @ others))

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.cases, (self.cases.codes == self.reference).astype(np.float64))

    @cached_property
    def expected(self) -> Expected:
        return Expected.of(self.cases, self.terms)

    @cached_property
    def _factors(self) -> list[Ints]:
        """The strata, unless they are too small to spare an effect each, and then their columns."""
        room = self.cases.counts.sum() / _PEOPLE_PER_STRATUM
        if self.exact or self.strata.max() < room:
            return [self.strata]
        return [self.cases.controls[k].codes for k in self.stratified] or [self.strata]

    @cached_property
    def pairs(self) -> list[Pair]:
        cases, count = self.cases, len(self.cases.sizes)
        order = np.argsort(cases.codes, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(cases.codes))[:-1])
        with_trees = np.argsort(-cases.sizes, kind="stable")[: _MOST_WITH_TREES + 1]
        outcome = cases.scaled if self.exact else self.expected.beyond_controls
        lines = [] if self.exact else self.terms.blocks
        lines = [block for k, block in enumerate(lines) if k not in self.stratified]
        if not self.exact and self.expected.learned.any():
            lines.append(broken_line(Control.of(self.expected.learned), cases.mass, 1))
        design = Design([*map(indicators, self._factors), *lines])
        pairs, room = (
            [_NOBODY] * count,
            (2 * _MOST_CELLS if self.exact else _REFERENCE_ROWS) // count,
        )
        for g, own in enumerate(members):
            self._progress(g / count)
            # More of the reference than twenty for each member adds little but time.
            theirs = members[self.reference][: max(20 * len(own), room)]
            if g != self.reference and len(rows := self._matched(np.append(own, theirs), g)):
                is_own = cases.codes[rows] == g
                chance = self._chance(rows, is_own, trees=g in with_trees)
                pairs[g] = _compare(cases, rows, is_own, chance, design.take(rows), outcome[rows])
        return pairs

    def _matched(self, rows: Ints, group: int) -> Ints:
        """Without the levels of a factor that only one of the two groups has."""
        for codes in self._factors:
            own = self.cases.codes[rows] == group
            sides = [np.bincount(codes[rows], side) for side in (own, ~own)]
            rows = rows[(sides[0] * sides[1] > 0)[codes[rows]]]
            if not len(rows):
                break
        return rows

    def _chance(self, rows: Ints, own: Bools, *, trees: bool) -> Floats:
        """That of being in the group: a logit on the amounts, and trees that go on from it."""
        mass, yes = self.cases.mass[rows], own.astype(np.float64)
        if self.exact:
            return np.full(len(rows), 0.5)
        design = straight_lines(self.cases, rows)
        some = np.arange(0, len(rows), 1 + len(rows) // _MOST_IN_LOGIT)
        index = design @ logit(design.take(some), yes[some], mass[some], penalty=1.0)[0]
        if trees and min(mass @ own, mass @ ~own) >= 20:
            booster, goal = Booster.on(self.cases, rows), Goal(yes, index, odds=True)
            grown = booster.grow(goal)
            # Where groups are told apart this well, a cut-off may separate them.
            if grown.loss < _WELL_APART * entr([p := mass @ yes / mass.sum(), 1 - p]).sum():
                sharp = booster.grow(exact := goal._replace(sharp=True))
                goal, grown = (exact, sharp) if sharp.loss < grown.loss else (goal, grown)
            index = index + booster.cross_fit(goal, grown)
        return np.asarray(expit(index))

    def amounts(self, *, confidence: float) -> Adjusted:
        return self._adjusted(self.pairs, confidence)

    def decisions(self, *, confidence: float) -> Adjusted:
        """For an outcome that is each person's chance of being favored."""
        cases, count = self.cases, len(self.cases.sizes)
        is_counted = (cases.weights == 1).all() and count * self.strata.max() < _MOST_CELLS
        if not (self.exact and is_counted):
            pairs = [_never_certain(pair, cases) for pair in self.pairs]
            ratios = np.array([_ratio(pair, cases, confidence) for pair in pairs]).T
            found = self._adjusted(pairs, confidence)
            ratios[:, np.isnan(found.difference.p_value)] = np.nan
            return replace(found, ratio=Intervals(*ratios))
        cells, size = self.strata * count + cases.codes, count * (self.strata.max() + 1)
        favored, people = (
            np.bincount(cells, each, size).reshape(-1, count).astype(np.float64)
            for each in (cases.mass * cases.outcome, cases.mass)
        )
        table = mantel_haenszel(favored, people, self.reference, confidence=confidence)
        shares = np.minimum(table.compared / cases.sizes, 1)
        keep = np.where(enough(table.information, shares), 1, np.nan)
        keep[self.reference] = np.nan
        difference, ratio = (
            Intervals(each.value * keep, each.low * keep, each.high * keep)
            for each in (table.difference, table.ratio)
        )
        tested = Tested(difference, table.p_value * keep)
        return Adjusted(tested, ratio, shares, table.compared + table.against, shares > 0)

    def _adjusted(self, pairs: list[Pair], confidence: float) -> Adjusted:
        cases, theirs = self.cases, self.cases.sizes[self.reference]
        value, error, freedom, information = np.array([pair[4:] for pair in pairs]).T
        if self.exact:
            shares = np.array([cases.mass[p.rows] @ p.own for p in pairs]) / cases.sizes
            people = np.array([cases.mass[p.rows].sum() for p in pairs])
        else:
            shares = (information * (1 / cases.sizes + 1 / theirs)).clip(0, 1)
            people = shares * (cases.sizes + theirs)
        known = (
            enough(information, shares) & ~np.isnan(error) & (self.exact | (shares > LEAST_SHARE))
        )
        value, error = (np.where(known, each * cases.unit, np.nan) for each in (value, error))
        tested = student(value, error, freedom, confidence=confidence)
        ratio = Intervals(*np.full((3, len(pairs)), np.nan))
        matched = np.array([pair is not _NOBODY for pair in pairs])
        return Adjusted(tested, ratio, shares.clip(0, 1), people, matched)


def enough(information: Floats, shares: Floats) -> Bools:
    """A few people may stand for a small group, but not for a group that is mostly unlike them."""
    return (information >= 5) | (shares >= 0.5)


def straight_lines(cases: Cases, rows: Ints) -> Design:
    """A constant, and each amount in standard deviations, of which at most five count."""
    columns = [np.full(len(rows), 10.0)]
    for control in cases.controls:
        if control.amounts is not None:
            numbers = control.amounts[control.codes[rows]]
            numbers = (numbers - numbers[0]) / (np.ptp(numbers) or 1)
            columns.append(((numbers - numbers.mean()) / (numbers.std() or 1)).clip(-5, 5))
    return Design([line(each) for each in columns])


def _compare(
    cases: Cases, rows: Ints, own: Bools, chance: Floats, design: Design, outcome: Floats
) -> Pair:
    """The chances are first moved so that the weighted groups agree in every column of `design`.

    Trees shrink what they learn of a rare category, and the rest would be blamed on the group.
    """
    counts, mass = cases.counts[rows], cases.mass[rows]
    spread = chance * (1 - chance)
    spread += 0.02 * np.average(spread, weights=mass) + 1e-12
    fit = LeastSquares(design, mass * spread)
    a = spread * fit.residuals((own - chance) / spread)
    if (information := float(mass @ (a * own))) < 1e-6:
        return _NOBODY._replace(information=0.0)
    contrast = a * cases.weights[rows] / information
    value = float(counts @ (contrast * outcome))
    residuals = fit.residuals(outcome - value * own)
    squares = contrast**2
    free = fit.freedom(counts) - squares / (counts @ squares)
    error, freedom = sandwich(contrast, residuals / np.sqrt(free.clip(0.05)), counts)
    freedom *= np.average(free.clip(0.05), weights=counts * squares)
    if min(counts @ own, counts @ ~own) < 2:
        error = np.nan
    value, error = (0.0 if abs(each) < ROUNDING else each for each in (value, error))
    information = min(information, _overlap(chance, own, mass))
    return Pair(rows, own, contrast, residuals, value, error, max(freedom, 1), information)


def _overlap(chance: Floats, own: Bools, mass: Floats) -> float:
    """Σ a A from the order of the chances alone. It is 0 where they separate the groups, however
    cautious the model that gave them."""
    places = np.unique(chance, return_inverse=True)[1]
    people, members = (np.bincount(places, each).astype(np.float64) for each in (mass, mass * own))
    rising = scipy.optimize.isotonic_regression(members / people, weights=people)
    return float(members @ (1 - rising.x))


def sandwich(contrast: Floats, residuals: Floats, counts: Floats) -> tuple[float, float]:
    """The standard error of Σ c y, which is √Σ c² e², and its degrees of freedom.

    They are (Σ c²)² / Σ c⁴ − 1, which is about the size of the smaller group, or Satterthwaite's
    for the variance's own terms if those are fewer.
    """
    squares, terms = contrast**2, (contrast * residuals) ** 2
    variance = counts @ terms
    by_weights = (counts @ squares) ** 2 / (counts @ squares**2) - 1
    by_terms = share(2 * variance**2, counts @ terms**2)
    return float(np.sqrt(variance)), float(np.fmin(by_weights, by_terms))


def _never_certain(pair: Pair, cases: Cases) -> Pair:
    """Where the controls decide every case so far, the next one may still go the other way."""
    if not len(pair.rows):
        return pair
    squares = pair.contrast**2
    one_more = np.average(squares, weights=cases.counts[pair.rows] * squares) / cases.unit**2
    return pair._replace(error=float(np.sqrt(pair.error**2 + one_more / 2)))


def _ratio(pair: Pair, cases: Cases, confidence: float) -> tuple[float, float, float]:
    """The group's weighted rate over that rate less the difference, with Fieller's interval."""
    if not len(pair.rows):
        return np.nan, np.nan, np.nan
    counts, favored = cases.counts[pair.rows], cases.outcome[pair.rows]
    rate = float(np.clip(counts @ (pair.contrast * pair.own * favored), 0, 1))
    moves = pair.contrast * pair.own * (favored - rate)
    own, gap = float(counts @ moves**2), (pair.error * cases.unit) ** 2
    both = float(counts @ (moves * pair.contrast * pair.residuals)) * cases.unit
    theirs = rate - pair.value * cases.unit
    if not theirs > 1e-9:
        return np.nan, np.nan, np.nan
    quantile = float(stdtrit(pair.freedom, (1 + confidence) / 2))
    low, high = fieller(rate, theirs, own, own - 2 * both + gap, own - both, quantile)
    return rate / theirs, float(low), float(high)
