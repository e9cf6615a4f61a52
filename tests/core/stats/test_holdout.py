import numpy as np
import pytest

from app.core.stats.holdout import hold_out_people, hold_out_rows


def test_each_stratum_gives_its_share_and_keeps_a_row():
    rng = np.random.default_rng(0)
    strata = rng.permutation(np.repeat([0, 2, 3, 300], [1, 2, 97, 900]))
    held = hold_out_rows(strata, 0.9, rng=rng)
    assert np.bincount(strata, held)[[0, 2, 3, 300]].tolist() == [0, 1, 87, 810]


def test_every_row_is_as_likely_to_be_held_out():
    rng = np.random.default_rng(0)
    held = [hold_out_rows(np.repeat([0, 1], 4), 0.25, rng=rng) for _ in range(2_000)]
    assert np.mean(held, axis=0) == pytest.approx(0.25, abs=0.04)


def test_frequencies_are_divided_person_by_person():
    frequencies = np.array([1.0, 1e6, 1e12])
    held = hold_out_people(np.array([0, 1, 1]), frequencies, 0.999, rng=np.random.default_rng(0))
    assert held / frequencies == pytest.approx([0, 0.999, 0.999], abs=2e-4)
