from copy import deepcopy

import numpy as np
import pytest
from scipy.special import rel_entr

from app.core.monitoring.alarms import CELLS, Watch, pair_share, share_of_risk
from app.core.monitoring.bounds import evidence_needed, joint_bounds, plausible
from app.core.monitoring.change import change_point
from studies import monitor_trials as trials
from studies.monitor_trials import one_by_one


def chance_of_ever_missing(chances, risk):
    """Exactly, by following the distribution of two groups' hits while the bounds have held.

    Each row of `chances` has the chance of one more event in each group.
    """
    alive = np.ones((1, 1))
    for people, (p, q) in enumerate(chances, 1):
        alive = np.pad(alive, (0, 1))
        alive = (1 - p) * alive + p * np.roll(alive, 1, axis=0)
        alive = (1 - q) * alive + q * np.roll(alive, 1, axis=1)
        hits = np.tile(np.arange(people + 1.0), (2, 1))
        evidence = evidence_needed(np.full(people + 1, risk))
        most, least = joint_bounds(hits, np.full_like(hits, people), evidence)
        first, second = chances[:people].mean(axis=0)
        alive *= ((most >= first)[:, None] & (least <= second)).any(axis=-1)
    return 1 - alive.sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    "chances",
    [
        np.full((150, 2), 0.5),
        np.tile([0.1, 0.02], (150, 1)),
        np.repeat([[0.9, 0.2], [0.1, 0.6]], 75, axis=0),
        np.linspace([0, 1], [1, 0], 150),
    ],
)
def test_the_bounds_hold_both_mean_chances_after_every_event(chances):
    assert 1e-9 < chance_of_ever_missing(chances, 0.5) <= 0.5


def test_no_plausible_chance_has_that_much_evidence_against_it():
    hits = np.arange(1.0, 200)
    for chance in plausible(hits, np.full(199, 200.0), np.full(199, 6.0)):
        assert (rel_entr(hits, 200 * chance) + rel_entr(200 - hits, 200 - 200 * chance) < 6).all()


def test_the_shares_of_the_risk_never_add_up_to_more_than_all_of_it():
    assert 0.9 < share_of_risk(np.arange(100_000)).sum() <= 1
    later = np.maximum(*np.indices((100, 100)))[~np.eye(100, dtype=bool)]
    assert 0.9 < pair_share(later).sum() <= 1


@pytest.mark.slow
@pytest.mark.parametrize("name", trials.WITHIN_LIMITS)
def test_a_stream_within_its_limits_seldom_alarms(name):
    assert trials.alarms(*trials.WITHIN_LIMITS[name], streams=20, size=12_000) <= 1


@pytest.mark.slow
def test_a_gap_of_ten_points_alarms_soon_after_a_long_fair_past():
    assert np.median(list(trials.delays(0.1, 100_000, streams=24, per_past=8))) <= 12_000


def test_a_breach_does_not_depend_on_the_batches_and_describes_its_stretch():
    rng = np.random.default_rng(3)
    fair, unfair = (trials.steady([0.5, 0.3, 0.2], [0.5, p, 0.5]) for p in (0.5, 0.25))
    groups, cells = np.concatenate([fair(rng, 9_321), unfair(rng, 6_000)], axis=1)
    limits = [trials.GAP, trials.RATIO]
    whole = one_by_one(Watch(), (groups, cells), limits)
    assert len(whole) == 2

    watch, first = Watch(), {}
    for part in np.split(np.arange(len(groups)), np.unique(50 * rng.integers(1, 300, size=150))):
        for breach in one_by_one(watch, (groups[part], cells[part]), limits):
            first.setdefault(breach.limit, breach)
    assert set(first.values()) == set(whole)

    for breach in whole:
        within = slice(breach.start, breach.end)
        rates = [cells[within][groups[within] == g].mean() for g in breach.groups]
        assert (breach.groups[0], breach.rates) == (1, pytest.approx(rates))
        assert breach.limit.gap < breach.least_gap < rates[1] - rates[0]
        assert rates[0] / rates[1] < breach.most_ratio < breach.limit.ratio


def test_a_group_that_comes_late_is_watched_too():
    rng, watch = np.random.default_rng(4), Watch()
    assert not one_by_one(watch, trials.steady([0.5, 0.5], [0.5, 0.5])(rng, 20_000), [trials.GAP])
    three = trials.steady([0.4, 0.4, 0.2], [0.5, 0.5, 0.2])
    (breach,) = one_by_one(watch, three(rng, 5_000), [trials.GAP])
    assert breach.groups[0] == 2


def test_what_is_kept_grows_with_the_logarithm_of_the_length():
    watch, zeros = Watch(), np.zeros(512 * 50, dtype=np.intp)
    one_by_one(watch, (zeros, zeros), [])
    ages = np.sort(512 - np.array(list(watch.before)))
    assert len(ages) < 40
    assert (ages[1:] <= 2 * ages[:-1]).all()


def test_forty_events_can_raise_an_alarm():
    groups = np.arange(40) % 2
    assert one_by_one(Watch(), (groups, groups), [trials.RATIO])


def test_corrected_counts_are_those_of_a_watch_that_had_the_right_labels_at_once():
    rng = np.random.default_rng(5)
    groups, right = trials.labelled(rng, 3_000)
    wrong, changed = right.copy(), np.flatnonzero(rng.random(2_000) < 0.2)
    wrong[changed] ^= 6
    corrected, direct = Watch(revisions={}), Watch(revisions={})
    one_by_one(corrected, (groups, wrong), [])
    one_by_one(direct, (groups, right), [])
    corrected.correct(groups[changed], wrong[changed], right[changed], changed)
    np.testing.assert_equal((corrected.cells, corrected.before), (direct.cells, direct.before))
    assert corrected.revisions == {j: 1 for j in direct.before if 50 * j <= changed.max()}


def test_a_corrected_stretch_needs_more_evidence():
    watch, groups = Watch(revisions={}), np.arange(200) % 2
    watch.add(groups, 4 + groups, np.zeros(200), [], 0.05)
    revised, nothing = deepcopy(watch), np.zeros(0, dtype=np.intp)
    revised.correct(*np.array([[0], [4], [4], [0]]))
    once, twice = (one_by_one(w, (nothing, nothing), trials.ODDS)[0] for w in (watch, revised))
    assert twice.least_gap < once.least_gap


def test_corrections_seldom_alarm_a_stream_within_its_limits():
    assert trials.corrected_alarms(streams=10, size=6_000, calls=6) == 0


def test_the_change_point_is_where_the_gap_opens_and_not_where_everyone_falls():
    approved = np.repeat([[90, 90], [40, 40], [10, 40]], [10, 10, 3], axis=0)
    cells = np.zeros((23, 2, CELLS), dtype=np.intp)
    cells[..., 0], cells[..., 1] = 100 - approved, approved
    assert change_point(cells, trials.RATIO, (0.1, 0.4), 0.95) == (20, 19, 20)
    assert change_point(cells * [[1], [0]], trials.RATIO, (0.1, 0.4), 0.95) is None
