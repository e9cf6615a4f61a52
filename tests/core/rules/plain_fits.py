"""Random samples, and fits of them by plain methods that know nothing of hulls."""

import itertools

import numpy as np
from scipy.optimize import linprog

from app.core.rules.hull import prediction_region, score_region
from app.core.stats.counts import ScoreCounts

LINEAR = [
    "none",
    "equalized_odds",
    "equal_opportunity",
    "predictive_equality",
    "demographic_parity",
]


def tally(positive, negative, scores=None):
    scores = np.arange(len(positive)) if scores is None else scores
    return ScoreCounts(*(np.array(values, dtype=float) for values in (scores, positive, negative)))


def random_tally(rng, levels, *, whole):
    """Whole counts make ties, collinear points and empty cells; the others are weights."""
    while True:
        if whole:
            positive, negative = rng.integers(0, 4, (2, levels))
        else:
            chance = np.sort(rng.random(levels)) * 0.7 + rng.random(levels) * 0.3
            positive, negative = np.array([chance, 1 - chance]) * rng.lognormal(0, 1, levels)
        seen = positive + negative > 0
        if positive.any() and negative.any():
            return tally(positive[seen], negative[seen], np.flatnonzero(seen))


def random_regions(rng, *, yes_no, groups, levels=6, whole=False):
    build = prediction_region if yes_no else score_region
    return [build(random_tally(rng, 2 if yes_no else levels, whole=whole)) for _ in range(groups)]


def plain_program(tallies, goal, *, yes_no):
    """(cost, constant, A, b) over one probability per group and score, with A·q <= b."""
    owner = np.concatenate([np.full(len(t.scores), g) for g, t in enumerate(tallies)])
    positive = np.concatenate([t.positive for t in tallies])
    negative = np.concatenate([t.negative for t in tallies])
    among = {
        "true_positive_rate": positive,
        "false_positive_rate": negative,
        "selection_rate": positive + negative,
    }
    rows, limits = [np.zeros(len(owner))], [0.0]
    for rate in goal.criterion.rates:
        weights = [among[rate.name] * (owner == g) for g in range(len(tallies))]
        for one, other in itertools.permutations(weights, 2):
            rows.append(one / one.sum() - other / other.sum())
            limits.append(goal.tolerance)
    unit = np.eye(len(owner))
    for k in () if yes_no else np.flatnonzero(owner[1:] == owner[:-1]):
        rows.append(unit[k] - unit[k + 1])
        limits.append(0.0)
    total = positive.sum() + negative.sum()
    cost = (goal.false_positive_cost * negative - goal.false_negative_cost * positive) / total
    return cost, goal.false_negative_cost * positive.sum() / total, np.array(rows), np.array(limits)


def plain_loss(tallies, goal, *, yes_no):
    cost, constant, rows, limits = plain_program(tallies, goal, yes_no=yes_no)
    return linprog(cost, rows, limits, bounds=(0, 1)).fun + constant


def probabilities(steps, scores):
    return np.array([steps.probabilities[np.sum(steps.thresholds <= score)] for score in scores])


def measure(group, q):
    """(selected, tp, size, positives) for probabilities of shape (..., S)."""
    weight = group.positive + group.negative
    return q @ weight, q @ group.positive, weight.sum(), group.positive.sum()


def rates_and_cost(group, q, goal):
    selected, tp, size, positives = measure(group, q)
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = {
            "true_positive_rate": tp / positives,
            "false_positive_rate": (selected - tp) / (size - positives),
            "selection_rate": selected / size,
            "precision": tp / selected,
            "false_omission_rate": (positives - tp) / (size - selected),
        }
    cost = goal.false_positive_cost * (selected - tp) + goal.false_negative_cost * (positives - tp)
    return rates, cost


def loss_and_gap(rule, tallies, goal):
    found = [
        rates_and_cost(group, probabilities(steps, group.scores), goal)
        for steps, group in zip(rule, tallies, strict=True)
    ]
    total = sum(group.positive.sum() + group.negative.sum() for group in tallies)
    gaps = [np.ptp([rates[rate.name] for rates, _ in found]) for rate in goal.criterion.rates]
    return sum(cost for _, cost in found) / total, max(gaps, default=0.0)


def grid_search(first, second, goal, *, yes_no, ticks):
    """Over all pairs of grid rules: the least loss within the tolerance, and the least gap."""
    found = []
    for group in (first, second):
        q = np.array(list(itertools.product(np.linspace(0, 1, ticks), repeat=len(group.scores))))
        q = q if yes_no else q[(np.diff(q) >= 0).all(axis=1)]
        share = rates_and_cost(group, q, goal)[0]["selection_rate"]
        q = q[np.minimum(share, 1 - share) >= goal.min_selection_rate]
        found.append(rates_and_cost(group, q, goal))
    (rates, cost), (other_rates, other_cost) = found
    names = [rate.name for rate in goal.criterion.rates]
    gap = np.max([np.abs(rates[name][:, None] - other_rates[name]) for name in names], axis=0)
    total = sum(group.positive.sum() + group.negative.sum() for group in (first, second))
    loss = (cost[:, None] + other_cost) / total
    return loss[gap <= goal.tolerance].min(initial=np.inf), gap.min()
