"""Counts and sums of every shape, and their loosening, against all sets."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from app.core.selection.constraints import Constraints
from app.core.selection.optimizers import best_set, enumeration
from app.core.selection.optimizers.feasibility import any_point, conflict
from app.core.selection.optimizers.greedy import greedy
from app.core.selection.optimizers.loosening import loosen
from app.core.selection.optimizers.optimizer import Optimizer
from app.core.selection.optimizers.problem import Problem
from tests.core.selection import brute_force as brute
from tests.core.selection.optimizers import cases

SETS = brute.all_sets(8)


def seeds(count):
    slow = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, count)]
    return pytest.mark.parametrize("seed", [0, 1, *slow])


def random_case(seed):
    rng = np.random.default_rng(seed)
    return cases.with_random_limits(cases.random_constraints(8, rng), rng), rng


@seeds(20)
def test_sets_swaps_and_feasibility_agree_with_the_definition(seed):
    constraints, rng = random_case(seed)
    allowed = cases.allowed(constraints, SETS)
    assert (constraints.allows_sets(SETS) == allowed).all()
    assert (any_point(constraints, whole=True) is not None) == allowed.any()
    mixture = cases.best_mixture(constraints, SETS, np.zeros(len(SETS)))
    assert (any_point(constraints, whole=False) is not None) == (mixture is not None)
    limits = constraints.without("parity", "include", "exclude")
    for members in SETS[rng.choice(len(SETS), 10)]:
        assert bool(limits.violations(members)) != cases.allowed(limits, members)
        leaving, joining = (np.append(np.flatnonzero(side), -1) for side in (members, ~members))
        one = np.eye(9, 8)
        after = (members - one[leaving, None] + one[joining]).reshape(-1, 8)
        swaps = limits.allows_swaps(members, leaving, joining)
        assert (swaps.ravel() == cases.allowed(limits, after)).all()


@seeds(6)
def test_every_family_finds_the_best_under_limits(seed, monkeypatch):
    monkeypatch.setattr(enumeration, "_MOST_FREE", -1)
    monkeypatch.setattr(best_set, "_FIRST_CORE", 2)
    rng = np.random.default_rng(seed)
    constraints = cases.feasible_constraints(8, rng, limits=True)
    utility, table = brute.random_case(["additive", "sum", "pairwise"][seed % 3], 8, rng)
    optimizer, best = (
        Optimizer(Problem(utility, constraints)),
        table[cases.allowed(constraints, SETS)].max(),
    )
    found = optimizer.optimize("set")
    assert (found.value, found.bound) == pytest.approx((best, best), abs=1e-6)
    for family in ("linear", "softmax"):
        found = optimizer.optimize(family)
        assert cases.allowed(constraints, found.p, 1e-9)
        assert found.value >= best - 1e-8
        assert found.bound >= cases.best_mixture(constraints, SETS, table) - 1e-8


def test_greedy_never_passes_a_cap_on_any_club():
    rng = np.random.default_rng(1)
    utility, _ = brute.random_case("log_linear", 8, rng)
    for _ in range(20):
        limits = cases.random_limits(8, rng)
        caps = {
            k: tuple(replace(x, low=-np.inf, high=abs(x.high)) for x in v)
            for k, v in limits.items()
        }
        assert cases.allowed(Constraints(8, **caps), greedy(utility, Constraints(8, **caps)))


def people_moved(constraints, members):
    """How far the bounds must move to admit a set, in people."""
    moved = 0.0
    if parity := constraints.parity:
        rates = [members[parity.groups == g].mean() for g in set(parity.groups)]
        moved += max(np.ptp(rates) - parity.tolerance, 0) * np.bincount(parity.groups).max()
    for limit in constraints.limits:
        totals = cases.dense_rows(limit, 8) @ members
        moved += (
            max(limit.low - totals.min(), 0) + max(totals.max() - limit.high, 0)
        ) / limit.typical
    return moved


def applied(constraints, changes):
    limits = {limit.name: limit for limit in constraints.limits}
    parity = constraints.parity
    for name, bound, _, after in changes:
        if name == "parity":
            parity = replace(parity, tolerance=after)
        else:
            limits[name] = replace(limits[name], **{"low" if bound == "min" else "high": after})
    return replace(constraints, parity=parity, counts=(), sums=tuple(limits.values()))


@seeds(12)
def test_a_loosening_works_and_no_set_needs_a_smaller_one(seed):
    attempts = (random_case([seed, attempt])[0] for attempt in itertools.count())
    constraints = next(c for c in attempts if not cases.allowed(c, SETS).any())
    found = loosen(constraints, whole=True)
    valid = SETS[cases.allowed(applied(constraints, found.changes), SETS)]
    named = SETS[
        SETS[:, constraints.include].all(axis=1) & ~SETS[:, constraints.exclude].any(axis=1)
    ]
    units = {limit.name: limit.typical for limit in constraints.limits}
    units["parity"] = constraints.parity and 1 / constraints.parity.sizes.max()
    size = sum(abs(change.after - change.before) / units[change.name] for change in found.changes)
    assert len(valid)
    assert found.smallest
    # Each change is rounded outward in its third digit.
    least = min(people_moved(constraints, s) for s in named)
    assert least - 1e-5 <= size <= 1.01 * least + 1e-5

    looser = applied(constraints, loosen(constraints, whole=False).changes)
    assert cases.best_mixture(looser, SETS, np.zeros(len(SETS))) is not None

    core = conflict(constraints, whole=True)
    assert not cases.allowed(core, SETS).any()
    assert all(cases.allowed(core.without(name), SETS).any() for name in core.descriptions())
