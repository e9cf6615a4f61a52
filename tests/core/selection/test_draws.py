"""Draws keep each candidate's probability, and balanced ones keep the counts."""

import numpy as np
import pytest

from app.core.selection.draws import draw_balanced, draw_independent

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
