"""A few wild amounts must not decide a headline unnoticed, or a remedy at all."""

import numpy as np
import pytest

from app.core.audits.outliers import cannot_hang, other_unit
from app.core.errors import InvalidInput
from app.core.stats.intervals import Intervals
from tests.features.audits.test_remedy import gaps, graded, staff

AUDIT = {"remedy": None, "id_column": None}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("who", "count", "factor", "scale"), [("F", 1, 100, "linear"), ("M", 8, 1 / 2080, "log")]
)
def test_amounts_in_another_unit_are_named_and_get_no_remedy(run, who, count, factor, scale):
    gender, pay, controls = graded()
    fields = {"scale": scale, "reference_group": {"g": "M"}}
    (truth,) = gaps(run("value_audit", staff(gender, pay, controls, **fields)))
    rows = np.flatnonzero(gender == who)[:count]
    pay[rows] = (pay[rows] * factor).round()
    asked = staff(gender, pay, controls, **fields)
    result = run("value_audit", asked | AUDIT)
    found, headline = result["outliers"], result["finding"]["headline"]
    assert found["count"] == count and found["row"] - 1 in rows
    assert "hangs on" in headline
    assert f"the one in row {found['row']}," in headline
    assert found["difference"]["value"] == pytest.approx(truth["value"], rel=0.03)
    with pytest.raises(InvalidInput, match=f'row {rows[0] + 1}: "{pay[rows[0]]:.0f}.*`where`'):
        run("value_audit", asked)


def test_a_salary_in_cents_is_named_without_controls_too(run):
    gender, pay, controls = graded(women_get=0.8)
    pay[row := (gender == "F").argmax()] *= 100
    asked = staff(gender, pay, controls, control_columns=[], limits={"max_difference": 1e9})
    result = run("value_audit", asked | AUDIT)
    assert result["outliers"]["row"] == row + 1
    assert result["verdict"]["status"] == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize("amount", [0, 25])
def test_no_raise_is_worked_out_from_a_wild_amount_even_if_the_gap_stands(run, amount):
    gender, pay, controls = graded()
    pay[row := (gender == "F").argmax()] = amount
    asked = staff(gender, pay, controls)
    assert run("value_audit", asked | AUDIT)["outliers"] is None
    with pytest.raises(InvalidInput, match=f"row {row + 1}: .* wildly far"):
        run("value_audit", asked)


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_chief_executive_with_a_level_of_their_own_changes_nothing(run, scale):
    gender, pay, controls = graded()
    pay[0], controls[0][0] = 5_000_000, 6
    result = run("value_audit", staff(gender, pay, controls, scale=scale))
    assert result["outliers"] is None
    assert [each["group"] for each in result["remedy"]["raised"]] == [{"g": "F"}]


@pytest.mark.parametrize("claiming", [1, 0.3])
def test_skewed_claims_are_not_wild(run, claiming):
    gender, _, controls = graded()
    rng = np.random.default_rng(0)
    claims = rng.lognormal(7 + (gender == "F"), 1.5) * (rng.random(800) < claiming)
    assert run("value_audit", staff(gender, claims, controls) | AUDIT)["outliers"] is None


def test_a_second_fit_is_spared_only_where_no_difference_can_move_by_half_its_margin():
    given = Intervals(*np.array([[np.nan, 5], [np.nan, 3], [np.nan, 7]]))
    assert cannot_hang(given, np.array([9, 0.2]), np.ones(2))
    assert not cannot_hang(given, np.array([0, 0.3]), np.ones(2))
    assert not cannot_hang(given, np.array([0, 0.2]), np.array([1, 0.5]))


@pytest.mark.slow
@pytest.mark.parametrize("controlled", [False, True])
@pytest.mark.parametrize(
    ("share", "factor"), [(0.05, 1 / 2080), (0.2, 100), (0.45, 1 / 12), ("women", 1 / 12)]
)
def test_many_amounts_in_another_unit_allow_no_conclusion(run, share, factor, controlled):
    gender, pay, controls = graded()
    other = gender == "F" if share == "women" else np.random.default_rng(0).random(800) < share
    pay[other] *= factor
    asked = staff(gender, pay, controls, limits={"max_difference": 1e9})
    result = run("value_audit", asked | AUDIT | ({} if controlled else {"control_columns": []}))
    assert result["outliers"]["count"] == pytest.approx(min(other.sum(), (~other).sum()), abs=4)
    assert "as if they were in another unit" in result["finding"]["headline"]
    assert result["verdict"]["status"] != "pass"


def test_two_ranges_of_amounts_are_sound_where_a_control_accounts_for_them(run):
    gender, pay, controls = graded()
    pay[controls[0] > 2] *= 50
    assert run("value_audit", staff(gender, pay, controls) | AUDIT)["outliers"] is None


def test_no_ordinary_distribution_is_taken_for_two_units():
    rng = np.random.default_rng(0)
    for size in [12, 30, 100, 2000] * 10:
        for amounts in (
            rng.lognormal(7, 2, size + 30),
            rng.pareto(1, size) + 1,
            rng.uniform(1, 1e5, size),
            rng.choice([100, 5000], size),
            rng.lognormal(10, 0.3, size) * rng.choice([1, 0.5, 0.2], size),
        ):
            assert other_unit(np.log(amounts), np.ones(len(amounts))) is None
