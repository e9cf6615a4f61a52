import numpy as np

from app.core.audits.alternatives import threshold_selecting


def test_a_threshold_comes_as_near_to_its_target_as_ties_allow():
    scores, weights = np.array([3.0, 1, 2, 2]), np.ones(4)
    assert [threshold_selecting(scores, weights, n) for n in (4, 3, 1.4)] == [1, 2, 3]
    assert threshold_selecting(scores, weights, 0) > 3
