"""The steps of least loss on a given score, by whichever method suits the goal."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from app.core.rules.check import Fit, check_steps
from app.core.rules.cut_fit import best_mixture
from app.core.rules.cutoff_fit import best_cutoffs
from app.core.rules.cuts import Cuts
from app.core.rules.goal import Goal, is_predictive
from app.core.rules.guarantee import Bands
from app.core.rules.hull import Region
from app.core.rules.linear_fit import linear_optima
from app.core.rules.mixture import Mixture, least_random_mixture
from app.core.rules.predictive_fit import predictive_optimum
from app.core.rules.rule import Steps, apply_rule
from app.core.rules.ties import ROUNDING, first_least
from app.core.stats.counts import Counts, ScoreCounts, unlabelled_parts
from app.core.stats.criteria import CRITERIA
from app.core.stats.rates import SELECTION_RATE
from app.core.types import Floats, Progress, no_progress

_SNAP = 2e-10


def fit_rule(regions: Sequence[Region], goal: Goal, progress: Progress = no_progress) -> Fit:
    """One step function per group. Raises `GroupConflict` where no rule meets the goal.

    Every group must have weight, and the labels that a linear criterion's rates divide by.
    A predictive criterion takes no capacity and no impact ratio, and must be free to randomize.
    """
    tallies = [region.tally for region in regions]
    # With no limit at all, the best rule leaves nothing to chance anyway, and hulls are faster.
    if not goal.randomize and (goal.criterion.rates or goal.limits_selection):
        return fit_mixture(tallies, goal, shared=False, yes_no=len(regions[0].curves) > 1)
    # A hull holds only those who have a label. The others matter wherever selection rates are
    # limited, and in the ties of a rule that has no limit.
    on_labels = goal.criterion.rates and SELECTION_RATE not in goal.criterion.rates
    if goal.limits_selection or (unlabelled_parts(tallies) and not on_labels):
        return _fit_by_cuts(regions, goal)
    optima: Iterable[Floats]
    bound, snap = np.inf, _SNAP
    if is_predictive(goal.criterion):
        optimum = predictive_optimum(regions, goal, progress)
        optima, bound = [optimum.points], optimum.bound
        # These rates divide by the share selected, which magnifies whatever snapping moves.
        snap *= min(100 * goal.min_selection_rate, 1)
    elif goal.criterion.rates:
        optima = linear_optima(regions, goal)
    else:
        optima = [_best_vertices(regions, goal)]
    points, mixtures = _least_random(regions, goal, optima, snap)
    regret = _regret(regions, goal, points)
    fit = check_steps([m.steps() for m in mixtures], tallies, goal, _loss(regions, goal, regret))
    unproven = max(regret - bound, 0.0) * sum(goal.costs)
    return replace(fit, lower_bound=max(fit.loss - unproven, 0.0))


def fit_mixture(
    tallies: Sequence[ScoreCounts],
    goal: Goal,
    *,
    shared: bool,
    yes_no: bool = False,
    bands: Bands | None = None,
    narrow: bool = False,
    unknown: ScoreCounts | None = None,
) -> Fit:
    """The best mixture of thresholds under linear limits: `shared` by all groups, or their own.

    A group's own rule may go against a `yes_no` prediction. `bands` and `narrow` are those of
    `best_mixture`. People of `unknown` group follow shared steps, and count in the capacity alone.
    Where the goal may not randomize, a mixture is one threshold, and `NeedsChance` can be raised.
    """
    groups = range(len(tallies))
    blocks = [Cuts(tallies, groups, unknown=unknown)] if shared else []
    blocks = blocks or [Cuts(tallies, [g], reversible=yes_no) for g in groups]
    totals = count_everyone(tallies)
    if goal.randomize:
        mixed = best_mixture(blocks, totals, goal, bands=bands, narrow=narrow)
    else:
        mixed = best_cutoffs(blocks, goal, bands)
    if unknown is not None:
        goal = beside_unknown(goal, tallies, unknown, mixed.rule[0])
    fit = check_steps(mixed.rule, tallies, goal, _loss_of(totals, goal, mixed.regret), bands)
    return replace(fit, lower_bound=min(_loss_of(totals, goal, mixed.least_regret), fit.loss))


def count_everyone(tallies: Sequence[ScoreCounts]) -> Counts:
    """Each group's counts where everybody is selected."""
    return apply_rule([Steps(np.empty(0), np.ones(1))] * len(tallies), tallies).counts


def constant_loss(counts: Counts, goal: Goal) -> float:
    """The least loss of one chance for everyone: without a capacity, nobody or everybody."""
    return _loss_of(counts, goal, goal.constant_regret(counts))


def without_fairness(goal: Goal) -> Goal:
    """The same costs and capacity, and nothing that compares groups."""
    return replace(goal, criterion=CRITERIA["none"], min_impact_ratio=0.0)


def beside_unknown(
    goal: Goal, tallies: Sequence[ScoreCounts], unknown: ScoreCounts, steps: Steps
) -> Goal:
    """The goal with the capacity that is left for the groups once `unknown` people have `steps`."""
    others, known = apply_rule([steps], [unknown]).counts, count_everyone(tallies).everyone.sum()
    least, most = (np.array(goal.capacity) * (known + others.size) - others.selected) / known
    return replace(goal, capacity=(max(float(least), 0.0), min(float(most), 1.0)))


def _fit_by_cuts(regions: Sequence[Region], goal: Goal) -> Fit:
    tallies = [region.tally for region in regions]
    fit = fit_mixture(tallies, goal, shared=False, yes_no=len(regions[0].curves) > 1)
    if not unlabelled_parts(tallies):
        # A group's point then settles all its rates, so any mixture that reaches it will do.
        points = np.column_stack((fit.outcome.counts.selected, fit.outcome.counts.tp))
        rule = [
            least_random_mixture(region, point, snap=ROUNDING).steps()
            for region, point in zip(regions, points, strict=True)
        ]
        fit = check_steps(rule, tallies, goal, fit.loss)
    return replace(fit, lower_bound=fit.loss)


def _best_vertices(regions: Sequence[Region], goal: Goal) -> Floats:
    points = []
    for region in regions:
        best_first = region.upper[:: -goal.good_sign]
        points.append(best_first[first_least(goal.regret(*best_first.T), ROUNDING * region.size)])
    return np.array(points)


def _regret(regions: Sequence[Region], goal: Goal, points: Floats) -> float:
    return float(goal.regret(*points.T).sum()) / sum(region.size for region in regions)


def _loss(regions: Sequence[Region], goal: Goal, regret: float) -> float:
    base_rate = sum(r.positives for r in regions) / sum(r.size for r in regions)
    return goal.false_negative_cost * base_rate + sum(goal.costs) * regret


def _loss_of(counts: Counts, goal: Goal, total_regret: float) -> float:
    cost = goal.false_negative_cost * counts.positives.sum() + sum(goal.costs) * total_regret
    return max(float(cost / counts.size.sum()), 0.0)


def _least_random(
    regions: Sequence[Region], goal: Goal, optima: Iterable[Floats], snap: float
) -> tuple[Floats, list[Mixture]]:
    """Of equally good points, those that leave the least weight to chance, and their mixtures."""
    sizes = np.array([[region.size] for region in regions])
    tried: list[tuple[float, Floats, list[Mixture]]] = []
    for points in optima:
        if any(np.all(np.abs(points - known) <= snap * sizes) for _, known, _ in tried):
            continue
        mixtures = [
            least_random_mixture(region, point, snap=snap)
            for region, point in zip(regions, points, strict=True)
        ]
        _prefer_single_cuts(regions, goal, mixtures)
        tried.append((sum(mixture.randomized for mixture in mixtures), points, mixtures))
        if tried[-1][0] == 0:
            break
    return tried[first_least([drawn for drawn, _, _ in tried], ROUNDING * sizes.sum())][1:]


def _prefer_single_cuts(regions: Sequence[Region], goal: Goal, mixtures: list[Mixture]) -> None:
    """Give a group a plain threshold wherever one costs the same and keeps the gap."""
    rates = np.array(
        [_rates(r, goal, m.point[None])[0] for r, m in zip(regions, mixtures, strict=True)]
    )
    drawn = np.array([mixture.randomized for mixture in mixtures])
    for g in np.argsort(-(drawn / (drawn.max() or 1)).round(9), kind="stable"):
        if not drawn[g]:
            continue
        others = np.delete(rates, g, axis=0)
        low = others.max(axis=0, initial=-np.inf) - goal.tolerance - _SNAP
        high = others.min(axis=0, initial=np.inf) + goal.tolerance + _SNAP
        if single := _single_cut(regions[g], goal, mixtures[g].point, low, high):
            mixtures[g], rates[g] = single, _rates(regions[g], goal, single.point[None])[0]


def _single_cut(
    region: Region, goal: Goal, point: Floats, low: Floats, high: Floats
) -> Mixture | None:
    """A cut as costly as `point`, whose rates lie between `low` and `high`."""
    margin = goal.min_selection_rate * region.size if is_predictive(goal.criterion) else 0.0
    for curve in region.curves:
        extra = goal.regret(curve.selected, curve.tp) - goal.regret(*point)
        cuts = np.flatnonzero(np.abs(extra) <= ROUNDING * region.size)
        selected = curve.selected[cuts]
        rates = _rates(region, goal, curve.points(cuts))
        allowed = ((low <= rates) & (rates <= high)).all(axis=1)
        allowed &= np.minimum(selected, region.size - selected) >= margin
        if allowed.any():
            return Mixture(curve, (int(cuts[allowed][-1 if goal.yes_is_good else 0]),))
    return None


def _rates(region: Region, goal: Goal, points: Floats) -> Floats:
    """The criterion's R rates at N points, shape (N, R)."""
    counts, rates = region.counts(points), goal.criterion.rates
    return np.array([rate(counts) for rate in rates]).reshape(len(rates), len(points)).T
