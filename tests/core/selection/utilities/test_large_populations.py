"""Sizes beyond enumeration, against cases that can be summed another way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import binom

from app.core.errors import InvalidInput
from app.core.selection.merit import shapley_values
from app.core.selection.utilities import Coverage, LogLinear, SparseTable, Utility

ONE = np.ones(1)


def two_kinds(counts, outcomes, chances, offset):
    """F, D of the first kind, and H between kinds, for a population of two kinds of twins."""

    def expected(first, second, extra):
        a, b = np.arange(first + 1), np.arange(second + 1)
        totals = offset + outcomes[0] * a[:, None] + outcomes[1] * b
        return binom.pmf(a, first, chances[0]) @ extra(totals) @ binom.pmf(b, second, chances[1])

    def added(totals):
        return np.log1p(outcomes[0] / totals)

    return (
        expected(*counts, np.log),
        expected(counts[0] - 1, counts[1], added),
        expected(
            counts[0] - 1,
            counts[1] - 1,
            lambda t: np.log1p(-np.prod(outcomes) / (t + outcomes[0]) / (t + outcomes[1])),
        ),
    )


@pytest.mark.parametrize("unit", [1e-6, 1, 1e9])
@pytest.mark.parametrize("chances", [(0.3, 0.9), (0.001, 0.01), (1, 0.2), (0, 1), (0.02, 0)])
@pytest.mark.parametrize(("counts", "second"), [((30, 20), 3), ((3000, 60), 3), ((3000, 3), 1e4)])
def test_log_linear_keeps_its_relative_accuracy(unit, chances, counts, second):
    outcomes = (unit, second * unit)
    utility = LogLinear(np.repeat(outcomes, counts)[:, None].astype(float), ONE)
    p = np.repeat(chances, counts).astype(float)

    expected, slopes = utility.gradient(p)
    interaction = utility.curvature(p).row(0)[-1]

    exact = two_kinds(counts, outcomes, chances, 1.0)
    assert_allclose([expected, slopes[0], interaction], exact, rtol=1e-9)


def test_predictions_with_one_residual_are_known_outcomes():
    rng = np.random.default_rng(0)
    predictions, p = rng.normal(1, 1, (3000, 1)), rng.random(3000)
    uncertain = LogLinear(predictions, ONE, residuals=[np.full(500, -0.5)])
    known = LogLinear(np.maximum(predictions - 0.5, 0), ONE)

    assert_allclose(uncertain.gradient(p)[1], known.gradient(p)[1], rtol=1e-11)
    assert_allclose(uncertain.shapley(), known.shapley(), rtol=1e-11)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e9])
def test_one_person_over_many_residuals(unit):
    residuals = unit * np.random.default_rng(1).standard_t(3, 5000)
    predictions = unit * np.array([[-1e3], [-2.0], [0.0], [1.5], [1e3]])
    utility = LogLinear(predictions, ONE, residuals=[residuals])
    outcomes = np.maximum(predictions + residuals, 0)

    assert_allclose(utility.outcomes[:, 0], outcomes.mean(axis=1), rtol=1e-12)
    assert_allclose(utility.gradient(np.zeros(5))[1], np.log1p(outcomes).mean(axis=1), rtol=1e-10)


@pytest.mark.parametrize("spread", [0.3, 1, 3])
def test_log_linear_shapley_series_equals_the_integral_of_d(spread):
    outcomes = np.random.default_rng(2).lognormal(0, spread, (1100, 2))
    utility = LogLinear(outcomes, np.array([1.0, 0.5]), cost=0.001)

    assert_allclose(shapley_values(utility), Utility.shapley(utility), rtol=0, atol=1e-11)


def test_shapley_values_of_twins_beside_one_expert():
    size = 1100
    skills = np.append(1.0, np.full(size - 1, 0.01))[:, None]
    # The expert arrives after k others with chance 1/N, and covers what they left.
    expert = (0.99 ** np.arange(size)).mean()

    values = shapley_values(Coverage(skills, ONE))

    assert_allclose(values, np.append(expert, np.full(size - 1, (1 - expert) / (size - 1))), 1e-9)


def test_sparse_table_of_1100_candidates():
    size = 1100
    sets = np.zeros((3, size))
    sets[0, :2] = sets[1, :550] = sets[2] = 1
    utility = SparseTable(sparse.csr_array(sets), np.array([1.0, 5.0, 2200.0]))
    p = np.full(size, 1 - 1e-3)

    values = shapley_values(utility)
    expected, slopes = utility.gradient(p)

    assert values[0] == pytest.approx(2 + 1 / (size * (size - 1)), rel=1e-12)
    assert expected == pytest.approx(2200 * 0.999**size, rel=1e-10)
    assert_allclose(slopes, 2200 * 0.999 ** (size - 1), rtol=1e-10)


class TestOffsetZero:
    outcomes = np.array([[1e-6], [2.0], [1e9], [0.0], [5.0]])
    utility = LogLinear(outcomes, ONE, offset=0)

    def test_is_exact_where_two_people_are_sure(self):
        expected, slopes = self.utility.gradient(np.array([1, 0, 1, 1, 0.25]))

        def mean_log(total):
            return 0.75 * np.log(total) + 0.25 * np.log(total + 5)

        assert expected == pytest.approx(mean_log(1e9 + 1e-6), abs=1e-11)
        assert slopes[2] == pytest.approx(expected - mean_log(1e-6), abs=1e-11)

    def test_a_dominant_member_does_not_cancel_the_rest(self):
        slopes = self.utility.gradient(np.array([1.0, 0, 1, 0, 0]))[1]

        assert slopes[2] == pytest.approx(np.log(1e15), abs=1e-12)

    @pytest.mark.parametrize(
        ("p", "reason"), [([0.9] * 5, "nobody"), ([1, 0.5, 0.5, 1, 0.5], "only one person")]
    )
    def test_says_why_an_answer_is_infinite(self, p, reason):
        with pytest.raises(InvalidInput, match=reason):
            self.utility.gradient(np.array(p))

    def test_has_no_shapley_values(self):
        with pytest.raises(InvalidInput, match="selecting nobody"):
            self.utility.shapley()


@pytest.mark.parametrize("predicted", [False, True])
def test_equal_people_have_the_same_merit_to_the_last_digit(predicted):
    rng = np.random.default_rng(0)
    for size in [*range(2, 24), 1001, 40_001]:
        utility = LogLinear(
            np.full((size, 1), rng.uniform(0.1, 3)),
            ONE,
            residuals=[rng.normal(size=50)] if predicted else None,
        )

        assert np.ptp(utility.gradient(np.full(size, 0.3))[1]) == 0
        assert np.ptp(utility.shapley()) == 0
