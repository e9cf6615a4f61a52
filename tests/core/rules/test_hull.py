import itertools

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

from app.core.errors import VerificationFailed
from app.core.rules.hull import prediction_region, score_region
from app.core.rules.mixture import least_random_mixture
from tests.core.rules.plain_fits import measure, probabilities, random_tally, tally


def cuts(group):
    """(selected, tp) of each threshold, from nobody to everybody."""
    thresholds = [np.inf, *group.scores[::-1]]
    return np.array([measure(group, 1.0 * (group.scores >= t))[:2] for t in thresholds])


def area(polygon):
    x, y = polygon.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def holds(points, point):
    equations = np.vstack([points.T, np.ones(len(points))])
    return linprog(np.zeros(len(points)), A_eq=equations, b_eq=[*point, 1]).success


def reached(region, point):
    mixture = least_random_mixture(region, point, snap=1e-10)
    return probabilities(mixture.steps(), region.tally.scores), mixture


@pytest.mark.parametrize("whole", [True, False])
def test_the_region_is_the_convex_hull_of_the_roc_points(whole):
    rng = np.random.default_rng(0)
    for _ in range(50):
        group = random_tally(rng, rng.integers(8, 60), whole=whole)
        assert area(score_region(group).vertices) == pytest.approx(ConvexHull(cuts(group)).volume)


def test_lemma_2():
    """Every q lands in the parallelogram of 0, W, 1 − W and 1, and each point has just one q."""
    rng = np.random.default_rng(1)
    for _ in range(40):
        group = random_tally(rng, 2, whole=False)
        region = prediction_region(group)
        corners = [measure(group, np.array(q))[:2] for q in itertools.product((0, 1), repeat=2)]
        assert np.sort(region.vertices, axis=0) == pytest.approx(np.sort(corners, axis=0))
        q = rng.random(2)
        point = np.array(measure(group, q)[:2])
        assert holds(region.vertices, point)
        assert reached(region, point)[0] == pytest.approx(q, abs=1e-8)


@pytest.mark.slow
def test_a_point_is_reached_through_the_lightest_stretch_whose_hull_holds_it():
    rng = np.random.default_rng(2)
    for case in range(25):
        group = random_tally(rng, 7, whole=case % 2)
        points = cuts(group)
        point = rng.dirichlet(np.full(len(points), 0.5)) @ points
        q, mixture = reached(score_region(group), point)
        assert measure(group, q)[:2] == pytest.approx(point, abs=1e-8)
        windows = itertools.combinations(range(len(points)), 2)
        spans = sorted((points[j, 0] - points[i, 0], i, j) for i, j in windows)
        lightest = next(span for span, i, j in spans if holds(points[i : j + 1], point))
        assert mixture.randomized == pytest.approx(lightest)


def test_a_point_outside_the_region_is_refused():
    with pytest.raises(VerificationFailed):
        reached(score_region(tally([1, 3], [3, 1])), np.array([4.0, 1.0]))


@pytest.mark.parametrize(
    ("scores", "threshold"),
    [
        ([4, 5], 4.5),
        ([0.61234, 0.7891], 0.7),
        ([-1e100, 1e100], 0),
        ([1, np.nextafter(1, 2)], np.nextafter(1, 2)),
        ([0, 5e-324], 5e-324),
    ],
)
def test_a_threshold_is_a_short_number_that_separates_its_neighbors(scores, threshold):
    q, mixture = reached(score_region(tally([0, 1], [1, 0], scores)), np.array([1.0, 1.0]))
    assert q.tolist() == [0, 1]
    assert mixture.steps().thresholds.tolist() == [threshold]


def test_a_thinned_outline_keeps_its_shape():
    rise = np.linspace(0.01, 0.99, 500)
    region = score_region(tally(rise, 1 - rise))
    whole, thin = region.outline(1_000), region.outline(30)
    assert (len(whole), len(thin)) == (501, 29)
    assert thin[[0, -1]].tolist() == [[0, 0], [1, 1]]
    assert area(thin) == pytest.approx(area(whole), rel=0.01)
