"""What audits conclude about people who are alike."""

import numpy as np
import pytest

from app.catalog import job_kinds
from studies.worlds import controls as worlds
from tests.features.audits.cases import data
from tests.features.audits.test_audit_questions import tallied
from tests.features.rules.fit_requests import warnings
from tests.reports.cases import report
from tests.reports.test_report import assert_sound

DECISIONS = {"group_columns": ["g"], "prediction_column": "y"}
AMOUNTS = {"group_columns": ["g"], "value_column": "y"}


def compared(result):
    return next(group for group in result["groups"] if group["adjusted"])


@pytest.mark.slow
def test_a_cut_off_is_not_blamed_on_the_group_and_its_logit_is_separated(run):
    page = report(run, "audit", worlds.WORLDS[0].request(1))
    group = compared(page.result)
    adjusted, logit = group["adjusted"]["difference"], group["adjusted"]["regression"]
    assert -0.005 < adjusted["low"] < 0 < adjusted["high"] < 0.005
    assert logit["odds_ratio"]["value"] is logit["p_value"] is None
    assert "separation" in logit["odds_ratio"]["reason"]
    first = group["drivers"][0]
    assert first["column"] == "score" and first["explained"]["value"] < -0.25
    assert "no gap" in page.lead and "What accounts for the gap" in page.titles
    assert page.result["strata"] is None and not page.result["warnings"]
    assert_sound(page)


def test_a_fee_that_follows_a_grid_has_no_gap_although_the_regression_finds_one(run):
    asked = data(
        g=[*"WWWWBBBB"],
        ratio=[0.6, 0.8, 0.9, 0.97] * 2,
        y=[0, 0, 25, 100] * 2,
        n=[300, 300, 300, 100, 100, 100, 200, 600],
    )
    asked |= AMOUNTS | {"weight_column": "n", "favorable": "low", "control_columns": ["ratio"]}
    page = report(run, "value_audit", asked)
    adjusted = compared(page.result)["adjusted"]
    assert adjusted["difference"] == {"value": 0, "low": 0, "high": 0, "reason": None}
    assert adjusted["regression"]["difference"]["value"] == pytest.approx(22.19, abs=0.005)
    assert adjusted["regression"]["degrees_of_freedom"] == 1997
    assert [each["column"] for each in page.result["coefficients"]] == [None, None, "ratio"]
    assert "The conventional regression gives 22.19" in page.sections["finding"]
    assert_sound(page)


def test_requisition_numbers_are_codes_without_being_listed_as_such(run):
    odd = np.arange(4100, 4160) % 2
    women, men = ([(8, 20), (8, 80)][k] for k in odd), ([(32, 80), (2, 20)][k] for k in odd)
    asked = tallied({"F": list(women), "M": list(men)}, range(4100, 4160), weights_are="counts")
    result = run("audit", asked | {"control_columns": ["part"]})
    adjusted = compared(result)["adjusted"]
    assert adjusted["difference"]["value"] == pytest.approx(0) and adjusted["p_value"] == 1
    assert (result["adjusted_by"], result["strata_count"]) == ("strata", 60)
    assert result["strata"][0]["conditions"] == [{"column": "part", "min": 4100, "max": 4100}]
    assert not {"strata_differ", "reversal"} & set(warnings(result))


OPPOSITE = tallied(
    {"F": [(100, 500), (300, 500)], "M": [(300, 500), (100, 500)]}, control_columns=["part"]
)


def test_opposite_gaps_in_two_requisitions_are_both_flagged(run):
    page = report(run, "audit", OPPOSITE | {"reference_group": {"g": "M"}})
    first, second = (stratum["groups"][0] for stratum in page.result["strata"])
    assert (first["shortfall"], second["shortfall"]) == (100, -100)
    assert first["versus_reference"]["ratio"]["value"] == pytest.approx(1 / 3)
    assert first["versus_reference"]["difference"]["high"] < -0.3
    assert second["versus_reference"]["difference"]["low"] > 0.3
    versus = second["versus_reference"]
    assert versus["differs"] and versus["p_value_adjusted"] == 2 * versus["p_value"] < 1e-30
    assert "strata_differ" in warnings(page.result)
    assert page.lead.startswith("The gaps run both ways") and "40.0 points" in page.lead
    assert_sound(page)


@pytest.mark.slow
@pytest.mark.parametrize("favorable", ["yes", "no"])
@pytest.mark.parametrize(
    "limits", [{"min_impact_ratio": 0.8}, {"max_gap": {"demographic_parity": 0.1}}]
)
def test_opposite_gaps_do_not_cancel_into_a_pass(run, limits, favorable):
    page = report(run, "audit", OPPOSITE | {"limits": limits, "favorable": favorable})
    overall, *within = page.result["verdict"]["checks"]
    assert (page.result["verdict"]["status"], overall["status"]) == ("fail", "pass")
    assert within and page.lead.startswith("The verdict is fail") and "where “part”" in page.lead
    for check in within:
        women_selected_less = check["stratum"][0]["values"] == ["A"]
        is_flipped = favorable == "no" and check["limit"] == "min_impact_ratio"
        assert (check["groups"][0] == {"g": "F"}) == (women_selected_less != is_flipped)
    assert_sound(page)


def test_a_stratum_can_fail_a_limit_on_errors(run):
    rows = [row | {"label": 1} for row in OPPOSITE["data"]["rows"]]
    limits = {"max_gap": {"equal_opportunity": 0.1}}
    asked = OPPOSITE | {"data": {"rows": rows}, "label_column": "label", "limits": limits}
    checks = run("audit", asked)["verdict"]["checks"]
    assert [each["status"] for each in checks] == ["pass", "fail"]
    assert checks[1]["value"] == pytest.approx(0.4)


@pytest.mark.slow
def test_strata_are_compared_among_people_alike_in_the_other_controls(run):
    rng = np.random.default_rng(0)
    second, job = rng.random(4000) < 0.5, rng.choice([*"abc"], 4000)
    score = rng.normal(np.where(job == "c", -1.0 * second, 0))
    penalty = second * np.select([job == "a", job == "b"], [-0.2, 0.2])
    hired = rng.random(4000) < np.where(score > 0, 0.7, 0.3) + penalty
    asked = data(g=second, job=job, score=score, y=hired) | {"reference_group": {"g": False}}
    for kind, fields in (("audit", DECISIONS), ("value_audit", AMOUNTS)):
        asked["data"]["columns"]["y"] = (1 * hired).tolist()
        result = run(kind, asked | fields | {"control_columns": ["job", "score"]})
        found = [each["groups"][1]["versus_reference"] for each in result["strata"]]
        assert [each["differs"] for each in found] == [True, True, False]
        for each, truth in zip(found, (-0.2, 0.2, 0), strict=True):
            assert each["difference"]["low"] < truth < each["difference"]["high"]
        assert result["finding"]["headline"].startswith("The gaps run both ways")


@pytest.mark.slow
def test_probabilities_are_not_taken_as_calibrated_within_a_tier(run):
    chance, approved, (tier,) = worlds.tiers(np.random.default_rng(0), 100_000)
    asked = data(chance_a=1 - chance, chance_b=chance, y=approved, tier=tier) | worlds.BY_PROXY
    result = run("proxy_audit", asked | {"prediction_column": "y", "control_columns": ["tier"]})
    found = compared(result)["adjusted"]["difference"]
    assert -0.13 < found["low"] < -0.1 < found["high"] < -0.07


def test_dates_and_durations_are_days(run):
    _, pay, (hired,) = drawn = worlds.hire_dates(np.random.default_rng(0))
    days = hired.astype("datetime64[D]").astype(int)
    spellings = days, hired, [f"{each} days" for each in days]
    first, *others = (
        compared(
            run("value_audit", data(g=drawn[0], y=pay, c=c) | AMOUNTS | {"control_columns": ["c"]})
        )["adjusted"]
        for c in spellings
    )
    assert first["difference"]["low"] < -1500 < first["difference"]["high"] < 0
    assert others == [first, first]


@pytest.mark.slow
def test_boston_mortgages(run, shared_data):
    factors = "pirat hirat lvrat chist mhist phist unemp selfemp insurance condomin single hschool"
    asked = {"data": run.upload(shared_data("boston-mortgages.csv")), "group_columns": ["afam"]}
    asked |= {"prediction_column": "deny", "favorable": "no", "control_columns": factors.split()}
    result = run("audit", asked)
    adjusted = compared(result)["adjusted"]
    assert adjusted["difference"]["value"] == pytest.approx(-0.07, abs=0.01)
    assert adjusted["p_value"] < 0.01 and adjusted["share_compared"] > 0.7
    assert adjusted["ratio"]["high"] < 1 and "more than chance" in result["finding"]["headline"]
    odds = adjusted["regression"]["odds_ratio"]
    assert odds["value"] == pytest.approx(0.494776, abs=1e-6)
    assert (odds["low"], odds["high"]) == pytest.approx((0.3474, 0.7046), abs=5e-5)


def test_professors_salaries(run, shared_data):
    asked = {"data": run.upload(shared_data("salaries.csv")), "group_columns": ["sex"]}
    controls = ["rank", "discipline", "yrs.since.phd", "yrs.service"]
    asked |= {"value_column": "salary", "scale": "log", "control_columns": controls}
    result = run("value_audit", asked)
    women = compared(result)
    assert women["adjusted"]["regression"]["difference"]["value"] == pytest.approx(
        -0.045583, abs=1e-6
    )
    assert women["drivers"][0]["column"] == "rank"
    percent = -100 * np.expm1(women["adjusted"]["difference"]["value"])
    assert 4 < percent < 5.5
    assert (
        f"“Female” gets {percent:.1f}% less “salary” than “Male”" in result["finding"]["headline"]
    )


@pytest.mark.parametrize(("kind", "fields"), [("audit", DECISIONS), ("value_audit", AMOUNTS)])
def test_where_too_few_are_comparable_the_headline_says_so(run, kind, fields):
    rng = np.random.default_rng(0)
    age = rng.normal(40, 10, 500)
    asked = data(g=np.where(age > 40, "older", "younger"), age=age, y=1 * (rng.random(500) < 0.5))
    page = report(run, kind, asked | fields | {"control_columns": ["age"]})
    group = compared(page.result)
    assert group["adjusted"]["difference"]["value"] is group["drivers"] is None
    assert "too few" in page.lead and "few_comparable" in warnings(page.result)
    assert_sound(page)


def test_one_of_many_groups_does_not_make_a_headline_by_chance(run):
    groups = {name: [(50, 100)] * 2 for name in "abcdefgh"} | {"z": [(39, 100)] * 2}
    result = run("audit", tallied(groups, control_columns=["part"]))
    assert result["groups"][-1]["adjusted"]["p_value"] < 0.05
    assert "no gap" in result["finding"]["headline"] and "reversal" not in warnings(result)


def test_control_bands_is_said_to_have_no_effect(run):
    result = run("audit", OPPOSITE | {"control_bands": 4})
    assert "unused_field" in warnings(result) and "bands" not in result


def test_a_stored_audit_with_bands_still_has_a_report_that_says_how_it_was_made(run):
    kind, stored = job_kinds()["audit"], run("audit", OPPOSITE)
    stored |= {"bands": [{"column": "part", "min": 0, "max": 1}], "finding": None}
    del stored["adjusted_by"], stored["coefficients"]
    del stored["groups"][1]["drivers"], stored["groups"][1]["adjusted"]["regression"]
    for tally in (each for stratum in stored["strata"] for each in stratum["groups"]):
        del tally["versus_reference"], tally["shortfall"]
    request = kind.request.model_validate(OPPOSITE | {"control_bands": 4})
    result = kind.result.model_validate(stored)
    assert "no gap" in kind.find(request, result).headline
    assert any("Run the job again" in text for text in kind.describe(request, result).method)
