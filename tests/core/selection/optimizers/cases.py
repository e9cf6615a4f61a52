"""Random constraints, and what they allow, worked out without the code under test."""

from itertools import permutations

import numpy as np
from scipy.optimize import linprog

from app.core.selection.constraints import Constraints, Limit, Parity
from tests.core.selection.brute_force import all_sets


def size(n, low=-np.inf, high=np.inf):
    return Limit("size", "the number selected", np.ones(n), low, high)


def budget(costs, most):
    return Limit("budget", "the total cost", np.asarray(costs, dtype=float), high=most)


def quota(index, holders, low=-np.inf, high=np.inf):
    return Limit(f"quotas/{index}", "the quota", np.asarray(holders, dtype=float), low, high)


def random_constraints(n, rng):
    """Each kind of constraint is present about half of the time. They may be in conflict."""
    given = rng.random(7) < [0.5, 0.5, 0.4, 0.3, 0.2, 0.3, 0.3]
    groups = rng.permutation(np.arange(n) * rng.integers(2, 4) // n)
    parity = Parity(groups, rng.choice([0, 0.05, 0.2, 0.4]))
    low = rng.integers(0, n // 2)
    counts = [
        size(n, low, low + rng.integers(0, 4)),
        quota(0, rng.random(n) < 0.5, low=rng.integers(1, 3)),
        quota(1, rng.random(n) < 0.5, high=rng.integers(0, 3)),
    ]
    costs = rng.uniform(1, 9, n).round(1) * 1000
    people = rng.permutation(n)
    return Constraints(
        n,
        parity if given[0] else None,
        tuple(limit for limit, kept in zip(counts, given[[1, 3, 4]], strict=True) if kept),
        budget(costs, costs.sum() * rng.uniform(0.1, 0.6)) if given[2] else None,
        people[:1] if given[5] else people[:0],
        people[1:3] if given[6] else people[:0],
    )


def excesses(constraints, sets):
    """(sets, inequalities): by how much each set oversteps each, with parity pair by pair."""
    sets = np.atleast_2d(sets).astype(float)
    columns = [np.zeros(len(sets))]
    columns += [1 - sets[:, i] for i in constraints.include]
    columns += [sets[:, i] for i in constraints.exclude]
    for limit in constraints.limits:
        total = sets @ limit.weights
        ends = [total - limit.high, limit.low - total]
        columns += [end / max(limit.weights.max(), 1) for end in ends if np.isfinite(end[0])]
    if parity := constraints.parity:
        rates = [sets[:, parity.groups == g].mean(axis=1) for g in set(parity.groups)]
        columns += [one - other - parity.tolerance for one, other in permutations(rates, 2)]
    return np.column_stack(columns)


def allowed(constraints, sets, tolerance=1e-12):
    return excesses(constraints, sets).max(axis=1) <= tolerance


def best_mixture(constraints, sets, values):
    """The best lottery over all sets, as a plain linear program. None if there is none."""
    rows = excesses(constraints, sets).T
    found = linprog(-values, rows, np.zeros(len(rows)), np.ones((1, len(sets))), [1])
    return -found.fun if found.success else None


def feasible_constraints(n, rng):
    """Random constraints that at least two sets meet, so that there is something to choose."""
    sets = all_sets(n)
    while True:
        constraints = random_constraints(n, rng)
        if allowed(constraints, sets).sum() > 1:
            return constraints
