"""Random constraints, and what they allow, worked out without the code under test."""

from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.optimize import linprog

from app.core.selection.constraints import Constraints, Parity
from app.core.selection.limits import Limit
from tests.core.selection.brute_force import all_sets


def size(n, low=-np.inf, high=np.inf):
    return Limit("size", "the number selected", np.ones(n), low, high)


def budget(costs, most):
    return (Limit("budget", "the total cost", np.asarray(costs, dtype=float), high=most),)


def quota(index, holders, low=-np.inf, high=np.inf):
    return Limit(f"quotas/{index}", "the quota", np.asarray(holders, dtype=float), low, high)


def dense_rows(limit, n):
    """A limit's weights, with one row for each of its totals."""
    rows = np.zeros((len(limit.labels) or 1, n))
    members = range(n) if limit.members is None else limit.members
    for k, (member, weight) in enumerate(zip(members, limit.weights, strict=True)):
        rows[0 if limit.each is None else limit.each[k], member] = weight
    return rows


def random_limits(n, rng):
    """Caps, floors and ranges on counts and on two columns, for some or for each of three clubs."""
    columns = [np.ones(n), rng.integers(1, 9, n) * 250.0, rng.integers(-2, 6, n) / 10]
    counts, sums = [], []
    for k in range(rng.integers(1, 5)):
        column, members = (
            rng.choice([0, 1, 1, 2]),
            np.flatnonzero(rng.random(n) < rng.choice([0.6, 1])),
        )
        clubs = rng.integers(0, 3, len(members)) if rng.random() < 0.4 else None
        weights, labels = columns[column][members], () if clubs is None else "abc"
        ends = np.sort(rng.uniform(0, 0.9, 2) * weights.sum() / (len(labels) or 1))
        low, high = (
            ends + [[-np.inf, 0], [-np.inf, 0], [0, np.inf], [0, 0]][rng.integers(4)]
        ).round(column // 2)
        limit = Limit(f"limits/{k}", "the total", weights, low, high, members, clubs, labels)
        (sums if column else counts).append(limit)
    return {"counts": tuple(counts), "sums": tuple(sums)}


def with_random_limits(constraints, rng):
    limits = random_limits(constraints.count, rng)
    return replace(constraints, counts=limits["counts"], sums=limits["sums"] + constraints.sums)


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
        sums=budget(costs, costs.sum() * rng.uniform(0.1, 0.6)) if given[2] else (),
        include=people[:1] if given[5] else people[:0],
        exclude=people[1:3] if given[6] else people[:0],
    )


def excesses(constraints, sets):
    """(sets, inequalities): by how much each set oversteps each, with parity pair by pair."""
    sets = np.atleast_2d(sets).astype(float)
    columns = [np.zeros(len(sets))]
    columns += [1 - sets[:, i] for i in constraints.include]
    columns += [sets[:, i] for i in constraints.exclude]
    for limit in constraints.limits:
        for weights in dense_rows(limit, constraints.count):
            ends = [sets @ weights - limit.high, limit.low - sets @ weights]
            columns += [end / max(weights.max(), 1) for end in ends if np.isfinite(end[0])]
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


def feasible_constraints(n, rng, *, limits=False):
    """Random constraints that at least two sets meet, so that there is something to choose."""
    sets = all_sets(n)
    while True:
        constraints = random_constraints(n, rng)
        constraints = with_random_limits(constraints, rng) if limits else constraints
        if allowed(constraints, sets).sum() > 1:
            return constraints
