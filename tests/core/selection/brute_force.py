"""Small random utilities, and every quantity of merit computed from its definition."""

import itertools
import math

import numpy as np
from scipy import sparse

from app.core.selection.policies import Distribution, Independent
from app.core.selection.utilities import (
    Additive,
    Coverage,
    DenseTable,
    LogLinear,
    Pairwise,
    SparseTable,
    Targets,
    WeightedSum,
)
from tests.core.selection.conformance.minimal import Bounded, Minimal

# The conformance suite runs over these. A new utility adds a name here and a case to `random_case`.
KINDS = [
    "dense",
    "sparse",
    "additive",
    "pairwise",
    "coverage",
    "log_linear",
    "predicted",
    "minimal",
    "bounded",
    "targets",
    "sum",
    "quadratic_sum",
]


def all_sets(size):
    """Row k is the set whose members are the bits of k."""
    return (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)


def small_sets(size, most):
    """Every set of up to `most` members."""
    one = np.eye(size, dtype=bool)
    by_size = [
        one[list(itertools.combinations(range(size), k + 1))].any(axis=1) for k in range(most)
    ]
    return np.vstack([np.zeros(size, dtype=bool), *by_size])


def random_case(kind, size, rng, sets=None):
    """A utility, and the values of `sets` (by default all 2^N) worked out without it."""
    sets = all_sets(size) if sets is None else sets
    cost = rng.uniform(0, 0.4)
    costs = cost * sets.sum(axis=1)
    weights = rng.uniform(0, 2, 2)
    individual = rng.normal(size=size)
    if kind == "dense":
        table = rng.normal(size=2**size)
        return DenseTable(table), table
    if kind == "sparse":
        listed = np.flatnonzero(rng.random(len(sets)) < min(0.3, 300 / len(sets)))
        table = np.full(len(sets), 0.25)
        table[listed] = rng.normal(size=len(listed))
        return SparseTable(sparse.csr_array(sets[listed]), table[listed], default=0.25), table
    if kind == "additive":
        return Additive(individual, cost=cost), sets @ individual - costs
    if kind == "pairwise":
        pairs = np.argwhere(np.triu(rng.random((size, size)) < 0.6, 1))
        bonus = rng.normal(size=len(pairs))
        table = sets @ individual + sets[:, pairs].all(axis=2) @ bonus - costs
        return Pairwise(individual, pairs, bonus, cost=cost), table
    if kind == "coverage":
        skills = np.clip(rng.uniform(-0.3, 1.3, (size, 2)), 0, 1)
        table = (1 - (1 - sets[:, :, None] * skills).prod(axis=1)) @ weights - costs
        return Coverage(skills, weights, cost=cost), table
    if kind == "targets":
        holders, counts, weights = rng.random((3, size)) < 0.6, rng.integers(0, 4, 3), rng.random(3)
        table = np.minimum(sets @ holders.T.astype(int), counts) @ weights - costs
        return Targets(holders, counts, weights, cost=cost), table
    if kind in ("sum", "quadratic_sum"):
        others = ["targets", "log_linear", "coverage"] if kind == "sum" else ["pairwise"] * 2
        parts = [random_case(part, size, rng, sets) for part in ["additive", *others]]
        (utilities, tables), weights = zip(*parts, strict=True), rng.random(len(parts))
        weights[0] -= 0.5
        return WeightedSum(utilities, weights), weights @ tables
    if kind in ("minimal", "bounded"):
        trios = [rng.choice(size, 3, replace=False) for _ in range(size if size >= 3 else 0)]
        trios, bonus = np.array(trios, dtype=int).reshape(-1, 3), rng.normal(size=len(trios))
        table = sets @ individual
        for trio, value in zip(trios, bonus, strict=True):
            table += value * (sets[:, trio].sum(axis=1) == 3)
        return (Minimal if kind == "minimal" else Bounded)(individual, trios, bonus), table
    offset = rng.choice([0.01, 1, 30])
    if kind == "log_linear":
        outcomes = rng.lognormal(0, 2, (size, 2)) * (rng.random((size, 2)) < 0.85)
        table = np.log(offset + sets @ outcomes) @ weights - costs
        return LogLinear(outcomes, weights, offset=offset, cost=cost), table
    assert kind == "predicted"
    predictions, residuals = rng.normal(1, 2, (size, 2)), list(rng.normal(size=(2, 3)))
    table = -costs
    for column, errors, weight in zip(predictions.T, residuals, weights, strict=True):
        for count in set(sets.sum(axis=1)):
            rows = np.flatnonzero(sets.sum(axis=1) == count)
            members = sets[rows].nonzero()[1].reshape(len(rows), 1, count)
            worlds = np.maximum(column[members] + list(itertools.product(errors, repeat=count)), 0)
            table[rows] += weight * np.log(offset + worlds.sum(axis=2)).mean(axis=1)
    return LogLinear(predictions, weights, offset=offset, cost=cost, residuals=residuals), table


def awkward_probabilities(size, rng):
    """A mix of ordinary probabilities, exact zeros and ones, and their closest neighbours."""
    edges = rng.choice([0, 1, 0, 1, 0.5, 1e-300, 1e-17, 1 - 2.0**-53], size)
    return np.where(rng.random(size) < 0.5, rng.random(size), edges)


def set_probabilities(p):
    return np.where(all_sets(len(p)), p, 1 - p).prod(axis=1)


def forced(table, chances, *, add=(), drop=()):
    """U(π + add − drop), for the policy that gives set k the probability chances[k]."""
    index = np.arange(len(table)) | sum(1 << int(i) for i in add)
    return chances @ table[index & ~sum(1 << int(i) for i in drop)]


def contributions(table, chances):
    people = range(len(table).bit_length() - 1)
    return np.array(
        [forced(table, chances, add=[i]) - forced(table, chances, drop=[i]) for i in people]
    )


def emc(table, chances):
    people = range(len(table).bit_length() - 1)
    return np.array([forced(table, chances, add=[i]) - chances @ table for i in people])


def interactions(table, chances):
    size = len(table).bit_length() - 1
    second = np.zeros((size, size))
    for i, j in itertools.permutations(range(size), 2):
        second[i, j] = (
            forced(table, chances, add=[i, j])
            - forced(table, chances, add=[i], drop=[j])
            - forced(table, chances, add=[j], drop=[i])
            + forced(table, chances, drop=[i, j])
        )
    return second


def swap_gains(table, chances):
    """Entry (i, j) is U(π − i + j) − U(π + i − j)."""
    size = len(table).bit_length() - 1
    ahead = np.zeros((size, size))
    for i, j in itertools.permutations(range(size), 2):
        ahead[i, j] = forced(table, chances, add=[j], drop=[i])
    return ahead - ahead.T


def swap_deviation(table, chances):
    p = chances @ all_sets(len(table).bit_length() - 1)
    return (np.maximum(p[:, None] - p, 0) * np.maximum(swap_gains(table, chances), 0)).sum()


def shapley(table):
    """The mean gain of each arrival, over all orders of arrival."""
    size = len(table).bit_length() - 1
    values = np.zeros(size)
    for order in itertools.permutations(range(size)):
        index = 0
        for i in order:
            values[i] += table[index | 1 << i] - table[index]
            index |= 1 << i
    return values / math.factorial(size)


def random_policy(shape, size, rng):
    """A policy, and the probability that it gives each of the 2^N sets."""
    if shape == "distribution":
        listed = rng.choice(2**size, min(2**size, 5), replace=False)
        chances = np.zeros(2**size)
        chances[listed] = rng.dirichlet(np.ones(len(listed)))
        sets = sparse.csr_array(all_sets(size)[listed].astype(float))
        return Distribution(sets, chances[listed]), chances
    p = awkward_probabilities(size, rng)
    p = p.round() if shape == "set" else p
    return Independent(p), set_probabilities(p)
