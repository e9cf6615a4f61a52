from math import comb

import numpy as np
import pytest

from app.core.monitoring.alarms import Watch, band, group_share, restart_share
from app.core.monitoring.runs import looks_sorted
from studies import monitor_trials as trials


def chance_of_ever_missing(chances, risk):
    """Exactly, by following the distribution of the hits on which the band has held so far."""
    alive = np.ones(1)
    for people, chance in enumerate(chances, 1):
        alive = np.convolve(alive, [1 - chance, chance])
        low, high = band(np.arange(people + 1.0), np.full(people + 1, float(people)), risk)
        mean = chances[:people].mean()
        alive[(mean < low) | (mean > high)] = 0
    return 1 - alive.sum()


@pytest.mark.parametrize(
    "chances",
    [np.full(600, 0.5), np.full(600, 0.02), np.repeat([0.9, 0.1], 300), np.linspace(0, 1, 600)],
)
def test_a_band_holds_the_mean_chance_after_every_event(chances):
    assert 0 < chance_of_ever_missing(chances, 0.2) <= 0.2


def test_the_shares_of_the_risk_never_add_up_to_more_than_all_of_it():
    for share in (restart_share, group_share):
        assert 0.9 < share(np.arange(100_000)).sum() <= 1


@pytest.mark.parametrize("name", trials.WITHIN_LIMITS)
def test_a_stream_within_its_limits_seldom_alarms(name):
    assert trials.alarms(*trials.WITHIN_LIMITS[name], streams=20, size=12_000) <= 1


def test_a_gap_of_ten_points_alarms_soon_after_a_long_fair_past():
    assert np.median(list(trials.delays(0.1, 100_000, streams=24, per_past=8))) <= 12_000


def test_a_breach_does_not_depend_on_the_batches_and_describes_its_stretch():
    rng = np.random.default_rng(3)
    fair, unfair = (trials.steady([0.5, 0.3, 0.2], [0.5, p, 0.5]) for p in (0.5, 0.25))
    groups, cells = np.concatenate([fair(rng, 9_321), unfair(rng, 6_000)], axis=1)
    limits = [trials.GAP, trials.RATIO]
    whole = Watch().add(groups, cells, limits, 0.05)
    assert len(whole) == 2

    watch, first = Watch(), {}
    for part in np.split(np.arange(len(groups)), np.sort(rng.integers(len(groups), size=150))):
        for breach in watch.add(groups[part], cells[part], limits, 0.05):
            first.setdefault(breach.limit, breach)
    assert set(first.values()) == set(whole)

    for breach in whole:
        within = slice(breach.start, breach.end)
        rates = [cells[within][groups[within] == g].mean() for g in breach.groups]
        assert (breach.groups[0], breach.rates) == (1, pytest.approx(rates))
        assert rates[0] < breach.bounds[0] < breach.bounds[1] < rates[1]


def test_a_group_that_comes_late_is_watched_too():
    rng, watch = np.random.default_rng(4), Watch()
    assert not watch.add(*trials.steady([0.5, 0.5], [0.5, 0.5])(rng, 20_000), [trials.GAP], 0.05)
    three = trials.steady([0.4, 0.4, 0.2], [0.5, 0.5, 0.2])
    (breach,) = watch.add(*three(rng, 5_000), [trials.GAP], 0.05)
    assert breach.groups[0] == 2


def test_what_is_kept_grows_with_the_logarithm_of_the_length():
    watch, zeros = Watch(), np.zeros(512_000, dtype=np.intp)
    watch.add(zeros, zeros, [], 0.05)
    ages = np.sort(512 - np.array(list(watch.before)))
    assert len(ages) < 40
    assert (ages[1:] <= 2 * ages[:-1]).all()


def test_chance_hardly_ever_looks_sorted():
    def orders(a, b, runs):
        """How many orders of a noes and b yeses have that many runs."""
        more, fewer = (runs + 1) // 2 - 1, runs // 2 - 1
        return comb(a - 1, more) * comb(b - 1, fewer) + comb(a - 1, fewer) * comb(b - 1, more)

    def flagged(a, b, runs):
        noes, yeses = np.array_split([0] * a, (runs + 1) // 2), np.array_split([1] * b, runs // 2)
        values = np.concatenate([(noes, yeses)[k % 2][k // 2] for k in range(runs)])
        return looks_sorted(values, np.zeros_like(values))

    for a, b in [(20, 20), (11, 110), (15, 30), (40, 40), (100, 300)]:
        ways = sum(orders(a, b, runs) for runs in range(2, 20) if flagged(a, b, runs))
        assert 0 < ways / comb(a + b, a) < 1e-9


@pytest.mark.parametrize("chances", [(0.5, 0.5), (0.9, 0.1), (0.9, 0), (0.02, 1), (0.001, 0.001)])
@pytest.mark.parametrize("before", [2_000, 20_000, 38_000])
def test_a_drift_does_not_look_sorted(chances, before):
    rng = np.random.default_rng(0)
    values = (rng.random(40_000) < np.repeat(chances, [before, 40_000 - before])).astype(int)
    groups = rng.integers(2, size=40_000)
    assert not looks_sorted(values, groups)
    assert looks_sorted(np.sort(values), np.zeros_like(groups))
