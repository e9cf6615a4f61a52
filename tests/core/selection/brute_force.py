"""Small random utilities, and every quantity of merit computed from its definition."""

import itertools
import math

import numpy as np
from scipy import sparse

from app.core.selection.utilities import (
    Additive,
    Coverage,
    DenseTable,
    LogLinear,
    Pairwise,
    SparseTable,
)

KINDS = ["dense", "sparse", "additive", "pairwise", "coverage", "log_linear", "predicted"]


def all_sets(size):
    """Row k is the set whose members are the bits of k."""
    return (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)


def random_case(kind, size, rng):
    """A utility, and its 2^N values worked out without it."""
    sets = all_sets(size)
    cost = rng.uniform(0, 0.4)
    costs = cost * sets.sum(axis=1)
    weights = rng.uniform(0, 2, 2)
    individual = rng.normal(size=size)
    if kind == "dense":
        table = rng.normal(size=2**size)
        return DenseTable(table), table
    if kind == "sparse":
        listed = np.flatnonzero(rng.random(2**size) < 0.3)
        table = np.full(2**size, 0.25)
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
        table = np.array([(1 - (1 - skills[a]).prod(axis=0)) @ weights for a in sets]) - costs
        return Coverage(skills, weights, cost=cost), table
    offset = rng.choice([0.01, 1, 30])
    if kind == "log_linear":
        outcomes = rng.lognormal(0, 2, (size, 2)) * (rng.random((size, 2)) < 0.85)
        table = np.log(offset + sets @ outcomes) @ weights - costs
        return LogLinear(outcomes, weights, offset=offset, cost=cost), table
    predictions, residuals = rng.normal(1, 2, (size, 2)), list(rng.normal(size=(2, 3)))
    table = -costs
    for column, errors, weight in zip(predictions.T, residuals, weights, strict=True):
        worlds = np.maximum(column + np.array(list(itertools.product(errors, repeat=size))), 0)
        table = table + weight * np.log(offset + sets @ worlds.T).mean(axis=1)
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
