"""Rules without chance, against the enumeration of every choice of cut-offs."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest

from app.core.rules import cutoff_fit, cutoff_search
from app.core.rules.best_steps import fit_mixture
from app.core.rules.cutoff_fit import NeedsChance, smallest_tolerance
from app.core.rules.goal import Goal
from app.core.rules.guarantee import Bands, excess
from app.core.rules.ranges import RangeMinimum
from app.core.rules.rule import Steps
from app.core.stats.counts import ScoreCounts
from app.core.stats.criteria import CRITERIA

RATES = {
    "none": [],
    "demographic_parity": ["selected"],
    "equal_opportunity": ["tpr"],
    "predictive_equality": ["fpr"],
    "equalized_odds": ["tpr", "fpr"],
}


def case(seed, groups, scores, scale=1):
    """Small whole counts, so that many rules tie."""
    rng = np.random.default_rng(seed)
    lacks_labels, tallies = rng.random() < 0.3, []
    for _ in range(groups):
        values = np.sort(rng.choice(scores + scores // 3, scores, replace=False)).astype(float)
        people = rng.integers(1, 5, scores)
        positive = rng.binomial(people, np.linspace(0.15, 0.85, scores))
        negative = people - positive
        positive[-1], negative[0] = positive[-1] + 1, negative[0] + 1
        others = ScoreCounts(values, np.zeros(scores), 1.0 * scale * rng.integers(0, 3, scores))
        counts = 1.0 * scale * positive, 1.0 * scale * negative
        tallies.append(ScoreCounts(values, *counts, others if lacks_labels else None))
    least = rng.choice([0, 0.1, 0.3, 0.6])
    goal = Goal(
        CRITERIA[rng.choice(list(RATES))],
        tolerance=rng.choice([0, 0.02, 0.1, 0.25]),
        false_positive_cost=rng.choice([1, 1, 0.3, 2]),
        capacity=(least, least + rng.choice([0.02, 0.3])) if rng.random() < 0.5 else (0.0, 1.0),
        min_impact_ratio=rng.choice([0, 0, 0.8, 0.95]),
        yes_is_good=bool(rng.random() < 0.6),
        randomize=False,
    )
    return tallies, goal


def every_rule(tallies, *, shared=False, yes_no=False):
    def cuts(scores):
        ends = [Steps(np.empty(0), np.array([chance])) for chance in (0.0, 1.0)]
        inner = [Steps(np.array([score]), np.array([0.0, 1.0])) for score in sorted(scores)[1:]]
        return ends + inner + [Steps(np.ones(1), np.array([1.0, 0.0]))] * yes_no

    if shared:
        return [[own] * len(tallies) for own in cuts({s for t in tallies for s in t.scores})]
    return product(*(cuts(tally.scores) for tally in tallies))


def measure(rule, tallies, goal):
    """The gap, whether the other limits hold, and the order of preference, by plain sums."""
    rates, cost, everyone, selected, unlabelled = [], 0, 0, 0, 0
    for steps, tally in zip(rule, tallies, strict=True):
        yes = steps.probabilities[np.searchsorted(steps.thresholds, tally.scores, "right")]
        others = tally.unlabelled.negative if tally.unlabelled else 0 * yes
        people = tally.positive + tally.negative + others
        columns = {"tpr": tally.positive, "fpr": tally.negative, "selected": people}
        rates.append({name: own @ yes / own.sum() for name, own in columns.items()})
        cost += goal.costs[0] * tally.negative @ yes + goal.costs[1] * tally.positive @ (1 - yes)
        everyone, selected = everyone + people.sum(), selected + people @ yes
        unlabelled += others @ yes
    pairs = list(permutations(rates, 2))
    gap = max([0, *(a[n] - b[n] for a, b in pairs for n in RATES[goal.criterion.name])])
    good = [own["selected"] if goal.yes_is_good else 1 - own["selected"] for own in rates]
    holds = goal.capacity[0] - 1e-11 <= selected / everyone <= goal.capacity[1] + 1e-11
    holds &= min(good) >= goal.min_impact_ratio * max(good) - 1e-11
    return gap, holds, (round(cost, 7), goal.good_sign * unlabelled, -goal.good_sign * selected)


def check(tallies, goal, bands=None, **sort):
    allowed = []
    for rule in every_rule(tallies, **sort):
        gap, holds, order = measure(rule, tallies, goal)
        if holds and gap <= goal.tolerance + 1e-11:
            allowed += [order] * (bands is None or excess(rule, goal, bands) <= 1e-11)
    options = {"shared": False, "bands": bands} | sort
    if not allowed:
        with pytest.raises(NeedsChance) as failure:
            fit_mixture(tallies, goal, **options)
        assert failure.value.proven
        return
    fit = fit_mixture(tallies, goal, **options)
    assert measure(fit.rule, tallies, goal)[2] == min(allowed)
    assert fit.lower_bound == pytest.approx(fit.loss, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(("groups", "scores"), [(1, 9), (2, 9), (3, 4)])
def test_the_rule_is_the_best_of_all_cutoffs_and_ties_follow_the_stated_order(groups, scores):
    for seed in range(50):
        check(*case(seed, groups, scores))


@pytest.mark.slow
def test_ruling_out_cuts_by_a_rough_rule_loses_nothing(monkeypatch):
    monkeypatch.setattr(cutoff_fit, "_ROUGH_CUTS", 3)
    for seed in range(30):
        check(*case(seed, 2, 14))


@pytest.mark.slow
@pytest.mark.parametrize("groups", [1, 2, 3])
def test_a_rule_on_a_prediction_may_follow_it_reverse_it_or_ignore_it(groups):
    for seed in range(40):
        check(*case(seed, groups, 2), yes_no=True)


@pytest.mark.slow
def test_a_blind_rule_has_the_best_shared_cutoff(monkeypatch):
    monkeypatch.setattr(cutoff_fit, "_MOST_CELLS", 9)
    for seed in range(80):
        check(*case(seed, 2 + seed % 2, 25), shared=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("groups", "scores", "sort"),
    [(2, 8, {}), (3, 4, {}), (3, 20, {"shared": True}), (2, 2, {"yes_no": True})],
)
def test_a_guaranteed_rule_is_the_best_that_the_bands_allow(groups, scores, sort):
    for seed in range(25):
        tallies, goal = case(seed, groups, scores, scale=60)
        goal = replace(goal, tolerance=goal.tolerance + 0.15)
        if goal.limits:
            check(tallies, goal, Bands(tallies, 0.01, "yes_no" in sort), **sort)


@pytest.mark.slow
def test_the_smallest_tolerance_is_the_least_gap_of_any_rule_within_the_other_limits():
    found = []
    for seed in range(10):
        tallies, goal = case(seed, 2, 6)
        goal = replace(goal, criterion=CRITERIA["equalized_odds"], capacity=(0.3, 0.36))
        measured = [measure(rule, tallies, goal) for rule in every_rule(tallies)]
        least = min((gap for gap, holds, _ in measured if holds), default=None)

        def fit(tolerance, tallies=tallies, goal=goal):
            return fit_mixture(tallies, replace(goal, tolerance=tolerance), shared=False)

        found.append(smallest := smallest_tolerance(fit, 0))
        assert smallest is None if least is None else -1e-10 <= smallest - least <= 1.001e-7
    assert None in found and any(found)


@pytest.mark.slow
def test_a_search_that_is_cut_short_keeps_its_bound_below_the_optimum(monkeypatch):
    open_cases = 0
    for seed in range(30):
        tallies, goal = case(seed, 4, 30)
        goal = replace(goal, tolerance=0.1, capacity=(0.0, 0.3), min_impact_ratio=0.0)
        best = fit_mixture(tallies, goal, shared=False)
        with monkeypatch.context() as patch:
            patch.setattr(cutoff_search, "_ROUNDS", 2)
            short = fit_mixture(tallies, goal, shared=False)
        assert short.lower_bound - 1e-9 <= best.loss <= short.loss + 1e-9
        open_cases += short.lower_bound < best.loss - 1e-6
    assert open_cases > 5


def test_the_least_of_every_range_is_found_and_ties_follow_the_order():
    rng = np.random.default_rng(0)
    for count in (1, 2, 7, 16, 37):
        values, order = rng.integers(0, 4, count).astype(float), rng.permutation(count)
        first, last = np.triu_indices(count)
        expected = [
            min((k for k in order if low <= k <= high), key=values.__getitem__)
            for low, high in zip(first, last, strict=True)
        ]
        assert RangeMinimum(values, order)(first, last).tolist() == expected
