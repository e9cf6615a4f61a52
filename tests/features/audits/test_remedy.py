"""The adjustments that close a gap in pay or prices, and amounts by proxy."""

import numpy as np
import pytest

from app.core.errors import InvalidInput
from app.jobs.downloads import job_table
from studies.worlds import controls as worlds
from tests.features.audits.cases import data
from tests.reports.cases import report
from tests.reports.test_report import assert_sound


def staff(groups, pay, controls, **fields):
    ids = [f"E{k}" for k in range(len(pay))]
    asked = data(id=ids, g=groups, pay=pay, level=controls[0], tenure=controls[1])
    asked |= {"group_columns": ["g"], "value_column": "pay", "id_column": "id", "remedy": {}}
    return asked | {"control_columns": ["level", "tenure"]} | fields


def columns(result):
    return (
        np.array([p[name] for p in result["people"]])
        for name in ("value", "expected", "adjustment")
    )


def gaps(result):
    return [each["adjusted"]["difference"] for each in result["groups"] if each["adjusted"]]


@pytest.mark.slow
@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize(("favorable", "sign"), [("high", 1), ("low", -1)])
def test_auditing_the_adjusted_amounts_again_shows_the_gap_closed(run, scale, favorable, sign):
    second, pay, controls = worlds.staff(np.random.default_rng(0), 600)
    fields = {"scale": scale, "favorable": favorable, "reference_group": {"g": False}}
    result = run("value_audit", staff(second, pay - sign * 3000 * second, controls, **fields))
    value, expected, adjustment = columns(result)
    gain, room = sign * adjustment, sign * (expected - value)
    assert (gain >= 0).all() and (gain <= room.clip(0) + 1e-6).all() and not gain[~second].any()
    left = abs(np.log(expected / (value + adjustment))) if scale == "log" else room - gain
    assert np.ptp(left[gain > 0]) < 1e-6
    assert result["remedy"]["total"] == pytest.approx(gain.sum())
    assert gain.sum() == pytest.approx(3000 * second.sum(), rel=0.3)
    assert result["remedy"]["remaining"]["value"] == 0
    (before,), (after,) = (
        gaps(result),
        gaps(run("value_audit", staff(second, value + adjustment, controls, **fields))),
    )
    assert abs(after["value"]) < 0.03 * abs(before["value"]) and after["low"] < 0 < after["high"]


def graded(*, women_get=0.93, women_ahead=0):
    """800 people's genders, salaries and controls, where pay goes by grade."""
    rng = np.random.default_rng(1)
    gender = rng.choice(["F", "M"], 800)
    grade = rng.integers(1, 6, 800) + women_ahead * (gender == "F")
    pay = 30_000 * 1.25**grade * rng.lognormal(0, 0.05, 800) * np.where(gender == "F", women_get, 1)
    return gender, pay.round(), [grade, 0 * grade]


@pytest.mark.parametrize("reference", "FM")
def test_a_gap_that_is_not_shown_is_not_paid_for(run, reference):
    result = run("value_audit", staff(*graded(women_get=1), reference_group={"g": reference}))
    (gap,) = gaps(result)
    assert gap["low"] < 0 < gap["high"] and result["remedy"]["remaining"] == gap
    assert result["remedy"]["total"] == 0
    assert "nobody, because no group is shown to be behind" in result["finding"]["notes"][1]


def test_the_finding_names_who_is_raised_and_counts_those_who_cannot_be_compared(run):
    gender, pay, controls = graded(women_ahead=1)
    result = run("value_audit", staff(gender, pay, controls, scale="log"))
    *_, adjustment = columns(result)
    assert result["reference_group"] == {"g": "F"} and set(gender[adjustment > 0]) == {"F"}
    alone, cost, *_ = result["finding"]["notes"]
    assert f"for {np.count_nonzero(adjustment)} people in g “F” cost" in cost
    assert f"nothing to {(controls[0] == 6).sum()} people in g “F” who could not be" in alone


def test_a_budget_goes_to_those_furthest_behind(run):
    second, pay, controls = worlds.staff(np.random.default_rng(0), 600)
    asked = staff(second, pay - 3000 * second, controls, carry_columns=["level"])
    page = report(run, "value_audit", asked | {"remedy": {"budget": 200_000}})
    value, expected, adjustment = columns(result := page.result)
    assert 199_999 < result["remedy"]["total"] <= 200_000
    assert (expected - value)[adjustment > 0].min() > np.median((expected - value)[second])
    (after,) = gaps(run("value_audit", staff(second, value + adjustment, controls)))
    assert result["remedy"]["remaining"]["value"] == pytest.approx(after["value"], rel=0.03)
    assert "cost 200,000 in all" in page.sections["finding"]
    assert_sound(page)


def test_the_table_for_payroll_has_those_whose_pay_changes(run):
    asked = staff([*"FFFMMM"] * 2, [40, 48, 48, 52, 52, 52] * 2, [[1] * 12, [2] * 12])
    result = run("value_audit", asked | {"carry_columns": ["g"], "remedy": {"budget": 16}})
    assert result["remedy"]["remaining"]["value"] == pytest.approx(-40 / 6 + 16 / 6)
    header, *rows = job_table(run.context(), run.job_id, of="adjustments").decode().splitlines()
    assert header == "id,carried.g,value,expected,adjustment,new_value"
    assert rows == ["E0,F,40.0,52.0,8.0,48.0", "E6,F,40.0,52.0,8.0,48.0"]


@pytest.mark.slow
def test_a_reference_that_is_surely_behind_is_raised_and_so_are_the_groups_behind_it(run):
    group, pay, controls = worlds.several_groups(np.random.default_rng(0))
    asked = staff(group, pay + 3000 * (group == "D"), controls, reference_group={"g": "A"})
    value, _, adjustment = columns(run("value_audit", asked))
    assert set(group[adjustment > 0]) == {"A", "B", "C"} and adjustment.min() == 0
    asked["data"]["columns"]["pay"] = (value + adjustment).tolist()
    assert all(abs(gap["value"]) < 200 for gap in gaps(run("value_audit", asked)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id_column": None}, "`remedy` needs `id_column`"),
        ({"weight_column": "level"}, "no `weight_column`"),
        (
            {"group_probabilities": {"A": "a", "B": "b"}},
            "exactly one of `group_columns` and `group_probabilities`",
        ),
        ({"id_column": "g"}, "is already the id of row 1"),
        ({"scale": "log"}, 'row 1: "0" is not above 0'),
    ],
)
def test_what_cannot_be_answered_is_named(run, change, cause):
    with pytest.raises(InvalidInput, match=cause):
        run("value_audit", staff([*"FFMM"], [0, 1, 2, 3], [[1] * 4, [2] * 4]) | change)


@pytest.mark.slow
def test_amounts_by_proxy_have_each_groups_own_mean_and_median(run):
    rng = np.random.default_rng(0)
    chance, second = worlds.by_proxy(rng, 20_000)
    asked = data(chance_a=1 - chance, chance_b=chance, fee=rng.normal(100 + 30 * second, 10))
    asked |= worlds.BY_PROXY | {"value_column": "fee", "favorable": "low", "reference_group": None}
    page = report(run, "value_audit", asked | {"confidence": 0.99})
    first, other = page.result["groups"]
    assert page.result["reference_group"] == first["group"] == {"group": "A"}
    assert (first["median"], other["median"]) == pytest.approx((100, 130), abs=1.5)
    difference = other["versus_reference"]["difference"]
    assert 27 < difference["low"] < 30 < difference["high"] < 33
    assert "calibrated" in page.sections["finding"]
    assert_sound(page)
