"""Draws keep each candidate's probability, and balanced ones keep the counts."""

import numpy as np
import pytest

from app.core.selection.constraints import Constraints, Parity
from app.core.selection.draws import draw_balanced, draw_independent, draw_with_counts
from app.core.selection.limits import Limit

P = np.array([0, 1, 0.5, 0.25, 0.9, 0.1, 0.33, 0.7, 1e-300, 0.61])
GROUPS = np.array([0, 1, 2, 0, 1, 2, 0, 1, 2, 0])


@pytest.mark.parametrize("balanced", [True, False])
def test_everyone_keeps_their_probability(balanced):
    rng, times = np.random.default_rng(0), 6000
    draws = [
        draw_balanced(P, GROUPS, rng) if balanced else draw_independent(P, rng)
        for _ in range(times)
    ]
    assert (np.abs(np.mean(draws, axis=0) - P) <= 4 * np.sqrt(P * (1 - P) / times) + 1e-12).all()


@pytest.mark.parametrize("seed", range(20))
def test_the_total_and_every_group_land_within_one(seed):
    rng = np.random.default_rng(seed)
    p, groups = rng.random(500), rng.integers(0, 7, 500)
    surplus = draw_balanced(p, groups, rng) - p
    assert abs(surplus.sum()) < 1
    assert np.abs(np.bincount(groups, surplus)).max() < 1


def test_a_whole_expected_size_is_met_exactly():
    rng = np.random.default_rng(1)
    assert {draw_balanced(np.full(30, 0.1), None, rng).sum() for _ in range(200)} == {3}


def test_neighbours_in_the_file_can_be_drawn_together():
    rng = np.random.default_rng(2)
    assert len({tuple(draw_balanced(np.full(4, 0.5), None, rng)) for _ in range(200)}) == 6


def with_quotas(rng, count, columns, *, parity=False):
    """Chances, groups, and a quota on every value of some columns: its expected count, rounded."""
    p = np.where(rng.random(count) < 0.2, rng.integers(0, 2, count), rng.random(count))
    limits = []
    for column in rng.integers(0, 3, (columns, count)):
        for holders in (column == np.arange(3)[:, None]).astype(float):
            ends = np.floor(holders @ p), np.ceil(holders @ p)
            limits.append(Limit(f"quotas/{len(limits)}", "", holders, *ends))
    groups = np.arange(count) % 4
    return p, groups, Constraints(count, Parity(groups, 1) if parity else None, tuple(limits))


@pytest.mark.slow
@pytest.mark.parametrize("columns", [1, 2, 4])
def test_everyone_keeps_their_probability_under_quotas(columns):
    rng, times = np.random.default_rng(columns), 500
    p, groups, constraints = with_quotas(rng, 12, columns)
    mean = np.mean([draw_with_counts(p, groups, constraints, rng) for _ in range(times)], axis=0)
    assert (np.abs(mean - p) <= 4 * np.sqrt(p * (1 - p) / times)).all()


@pytest.mark.parametrize("seed", range(30))
def test_two_crossing_columns_of_counts_are_always_kept(seed):
    rng = np.random.default_rng(seed)
    count, parity = [8, 40, 3000][seed % 3], seed % 2 == 0
    p, groups, constraints = with_quotas(rng, count, 1 if parity else 2, parity=parity)
    drawn = draw_with_counts(p, groups, constraints, rng)
    assert not constraints.violations(drawn)
    assert abs(drawn.sum() - p.sum()) < 1
    assert not parity or np.abs(np.bincount(groups, drawn - p)).max() < 1


def test_where_no_set_keeps_every_count_the_last_gives_way():
    pairs = np.array([[1.0, 1, 0], [0, 1, 1], [1, 0, 1]])
    constraints = Constraints(3, None, tuple(Limit(str(k), "", pairs[k], 1, 1) for k in range(3)))
    rng = np.random.default_rng(0)
    drawn = {tuple(draw_with_counts(np.full(3, 0.5), None, constraints, rng)) for _ in range(40)}
    assert drawn == {(True, False, True), (False, True, False)}


def test_quotas_that_repeat_the_groups_do_not_change_a_seeded_draw():
    constraints = Constraints(len(P), None, (Limit("quotas/0", "", (GROUPS == 1) * 1.0, 2, 3),))
    for seed in range(5):
        drawn = draw_with_counts(P, GROUPS, constraints, np.random.default_rng(seed))
        assert (drawn == draw_balanced(P, GROUPS, np.random.default_rng(seed))).all()
