import numpy as np
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.multitest import multipletests

from app.core.audits.confirmation import confirm, hold_out_half

LEVEL = {"confidence": 0.95}


@pytest.mark.slow
def test_p_values_are_scipys_with_the_holm_adjustment_of_statsmodels():
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 4, 900)
    yes = rng.random(900) < np.array([0.2, 0.6, 0.75, 0.5])[kinds]
    insides = [kinds == k for k in range(4)]
    found = confirm(insides, 1.0 * yes, np.ones(900), higher=True, sampled=False, **LEVEL)
    tables = [[[(s & yes).sum(), (s & ~yes).sum()] for s in (i, ~i)] for i in insides]
    theirs = multipletests([fisher_exact(table).pvalue for table in tables], method="holm")[1]
    assert found.p_value == pytest.approx(theirs)
    assert found.rate.value == pytest.approx([yes[inside].mean() for inside in insides])
    assert found.rest.value == pytest.approx([yes[~inside].mean() for inside in insides])
    # The first differs beyond chance too, but the other way.
    assert theirs[0] < 0.05 and found.confirmed.tolist() == [False, True, True, False]
    assert found.order == [2, 1, 3, 0]


@pytest.mark.parametrize("sampled", [False, True])
def test_a_subgroup_with_nobody_held_out_is_not_confirmed(sampled):
    inside, held = np.array([True, False, False]), np.array([0.0, 1, 1])
    found = confirm([inside], held, held, higher=False, sampled=sampled, **LEVEL)
    assert np.isnan(found.p_value).all() and not found.confirmed.any()


@pytest.mark.slow
def test_heavy_sampling_weights_in_a_subgroup_confirm_no_more_than_chance_allows():
    rng, inside = np.random.default_rng(1), np.arange(400) < 60
    alarms = np.zeros(2)
    for _ in range(300):
        weights = rng.lognormal(np.where(inside, 2, 0), 0.5)
        rates = weights * (rng.random(400) < 0.5), weights
        for k, sampled in enumerate((True, False)):
            alarms[k] += confirm([inside], *rates, higher=True, sampled=sampled, **LEVEL).confirmed[
                0
            ]
    assert alarms[0] / 300 <= 0.05 < alarms[1] / 300


def test_counts_are_divided_by_person_and_sampled_rows_stay_whole():
    weights, rng = np.full(2000, 10.5), np.random.default_rng(2)
    counted = hold_out_half(weights, sampled=False, rng=rng)
    assert set(counted % 1) == {0, 0.5} and counted.mean() == pytest.approx(5.25, abs=0.1)
    assert np.floor(counted).var() == pytest.approx(10 / 4, rel=0.1)
    sampled = hold_out_half(weights, sampled=True, rng=rng)
    assert sorted(sampled) == [0] * 1000 + [10.5] * 1000
