"""What every utility computes, and what it claims of its structure, against all its sets."""

import importlib
import inspect
import pkgutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import app.core
from app.core.selection.utilities import (
    Additive,
    Coverage,
    LogLinear,
    Pairwise,
    Utility,
    WeightedSum,
)
from tests.core.selection import brute_force as brute

every_kind = pytest.mark.parametrize("kind", brute.KINDS)


def cases(kind, seeds=range(12)):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        yield *brute.random_case(kind, 1 + seed % 6, rng), rng


def example(kind):
    return brute.random_case(kind, 5, np.random.default_rng(0))[0]


def kinds_that(claim):
    """Runs a test on each kind that makes the claim."""
    kinds = [kind for kind in brute.KINDS if claim(example(kind))]
    assert kinds
    return pytest.mark.parametrize("kind", kinds)


def test_every_utility_is_in_the_suite():
    modules = pkgutil.walk_packages(app.core.__path__, "app.core.")
    shipped = {
        found
        for module in modules
        for _, found in inspect.getmembers(importlib.import_module(module.name), inspect.isclass)
        if issubclass(found, Utility) and not inspect.isabstract(found)
    }
    tested = {type(example(kind)) for kind in brute.KINDS}
    assert shipped == tested - {type(example("minimal")), type(example("bounded"))}


def test_the_minimal_utility_writes_only_the_abstract_methods():
    written = {name for name in vars(type(example("minimal"))) if not name.startswith("_")}
    assert written == Utility.__abstractmethods__


@every_kind
def test_values_of_all_sets(kind):
    for utility, table, _ in cases(kind, range(30)):
        sets = brute.all_sets(utility.size)
        assert_allclose(utility.values(sets), table, rtol=0, atol=1e-11)
        assert utility.value(sets[-1]) == pytest.approx(table[-1], abs=1e-11)


@pytest.mark.slow
@every_kind
@pytest.mark.parametrize("whole_people", [False, True])
@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 30), marks=pytest.mark.slow)])
def test_expectation_and_derivatives(kind, whole_people, seeds):
    for utility, table, rng in cases(kind, seeds):
        p = brute.awkward_probabilities(utility.size, rng)
        p = p.round() if whole_people else p
        chances = brute.set_probabilities(p)
        everyone = np.arange(utility.size)
        expected, slopes = utility.gradient(p)
        curvature = utility.curvature(p)
        second = curvature.block(everyone, everyone)

        assert_allclose([expected, utility.expected(p)], chances @ table, rtol=0, atol=1e-11)
        assert_allclose(slopes, brute.contributions(table, chances), rtol=0, atol=1e-11)
        assert_allclose(second, brute.interactions(table, chances), rtol=0, atol=1e-11)
        assert (np.abs(second) <= np.outer(curvature.reach, curvature.reach) + 1e-12).all()


@every_kind
def test_shapley_values(kind):
    for utility, table, _ in cases(kind):
        assert_allclose(utility.shapley(), brute.shapley(table), rtol=0, atol=1e-11)


@kinds_that(lambda utility: utility.parts())
def test_parts_sum_to_the_utility_before_its_cost(kind):
    for utility, table, _ in cases(kind):
        sets = brute.all_sets(utility.size)
        total = sum(part.values(sets) for part in utility.parts().values())
        assert_allclose(total - utility.cost * sets.sum(axis=1), table, rtol=0, atol=1e-11)


@pytest.mark.slow
@kinds_that(lambda utility: utility.majorant())
def test_a_majorant_is_concave_and_at_least_every_value(kind):
    for utility, table, rng in cases(kind):
        sets, p = brute.all_sets(utility.size), rng.random(utility.size)
        for near in (None, p, p.round()):
            majorant = utility.majorant(near)
            heights = np.array([majorant.gradient(1.0 * members)[0] for members in sets])
            height, slopes = majorant.gradient(p)
            assert (heights >= table - 1e-11).all()
            assert (heights <= height + (sets - p) @ slopes + 1e-11).all()


@kinds_that(lambda utility: utility.pair_matrix() is not None)
def test_a_pair_matrix_gives_every_value(kind):
    for utility, table, _ in cases(kind):
        sets, alone = brute.all_sets(utility.size), table[1 << np.arange(utility.size)] - table[0]
        pairs = ((sets @ utility.pair_matrix().toarray()) * sets).sum(axis=1) / 2
        assert_allclose(table[0] + sets @ alone + pairs, table, rtol=0, atol=1e-11)


@kinds_that(lambda utility: utility.listed_sets() is not None)
def test_listed_sets_give_every_value(kind):
    for utility, table, _ in cases(kind):
        sets, values, default = utility.listed_sets()
        rebuilt = np.full(len(table), default)
        rebuilt[(sets @ 2 ** np.arange(utility.size)).astype(int)] = values
        assert (rebuilt == table).all()


@every_kind
def test_whole_values_are_not_claimed_for_fractions(kind):
    utility, table = brute.random_case(kind, 5, np.random.default_rng(0))
    assert (table % 1).any()
    assert not utility.has_whole_values()


@pytest.mark.parametrize(("own", "cost", "pair"), [(2.5, 0.5, -3), (2, 0.5, 1), (2, 0, 0.5)])
def test_whole_values_are_claimed_where_every_set_has_one(own, cost, pair):
    values, pairs = np.full(3, float(own)), (np.array([[0, 1]]), np.array([float(pair)]))
    for utility in Additive(values, cost=cost), Pairwise(values, *pairs, cost=cost):
        assert utility.has_whole_values() == (utility.values(brute.all_sets(3)) % 1 == 0).all()


@pytest.mark.parametrize("kind", ["additive", "pairwise", "coverage", "log_linear", "sum"])
def test_a_rise_in_an_own_value_gains_what_it_claims(kind):
    def built(own):
        return {
            "additive": Additive(own, name="1"),
            "pairwise": Pairwise(own, np.array([[0, 1]]), np.ones(1), name="1"),
            "coverage": Coverage(own[:, None], np.array([2.0])),
            "log_linear": LogLinear(own[:, None], np.array([3.0]), offset=0.5),
            "sum": WeightedSum([Additive(own, name="1"), Additive(np.ones(3))], np.array([4, 1])),
        }[kind]

    own, members = np.array([0.1, 0.3, 0.5]), np.array([True, True, False])
    assert (built(own).own_values()["1"] == own).all()
    raised = own + np.array([built(own).rise_to_gain(members, 0, "1", 0.2), 0, 0])
    assert built(raised).value(members) - built(own).value(members) == pytest.approx(0.2)
