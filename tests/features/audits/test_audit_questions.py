"""Against whom, among whom, since when, and within which limits."""

import numpy as np
import pytest

from app.catalog import job_kinds
from app.core.errors import InvalidInput
from app.features.rules.shared.decider import load_decider
from app.jobs.downloads import job_report
from app.storage.owned import DATASETS
from tests.features.rules.fit_requests import applicants, blind, cohort, request, warnings
from tests.reports.cases import Page, report
from tests.reports.test_report import assert_sound

# Admitted and applied in six departments (Bickel, Hammel and O'Connell 1975).
BERKELEY = {
    "F": [(89, 108), (17, 25), (202, 593), (131, 375), (94, 393), (24, 341)],
    "M": [(512, 825), (353, 560), (120, 325), (138, 417), (53, 191), (22, 373)],
}


def tallied(groups, parts="ABCDEF", **fields):
    """`groups` has each group's (selected, people) in each part."""
    rows = [
        {"g": name, "part": part, "p": yes, "n": selected if yes else people - selected}
        for name, counts in groups.items()
        for part, (selected, people) in zip(parts, counts, strict=False)
        for yes in (1, 0)
    ]
    columns = {"group_columns": ["g"], "prediction_column": "p", "weight_column": "n"}
    return {"data": {"rows": rows}} | columns | fields


def test_false_positive_rates_against_a_reference(run):
    # ProPublica's counts for defendants who did not reoffend.
    asked = tallied({"Black": [(805, 1795)], "White": [(349, 1488)]}, parts=[0])
    result = run("audit", asked | {"label_column": "part", "reference_group": {"g": "White"}})
    versus = result["groups"][0]["versus_reference"]
    found = versus["false_positive_rate"]
    ends = [
        found[name][end] for name in ("difference", "ratio") for end in ("value", "low", "high")
    ]
    assert ends[:3] == pytest.approx([0.213925, 0.18205, 0.24502], abs=5e-6)
    assert ends[3:] == pytest.approx([1.9121, 1.7225, 2.1256], abs=5e-5)
    assert versus["true_positive_rate"]["p_value"] is None
    assert versus["true_positive_rate"]["ratio"]["reason"]
    assert result["groups"][1]["versus_reference"] is None


def test_p_values_allow_for_the_other_comparisons(run):
    groups = run("audit", tallied({"a": [(60, 100)], "b": [(45, 100)], "c": [(55, 100)]}))["groups"]
    b, c = (each["versus_reference"]["selection_rate"] for each in groups[1:])
    assert (b["p_value_adjusted"], c["p_value_adjusted"]) == (2 * b["p_value"], c["p_value"])
    assert b["p_value_all_pairs"] == pytest.approx(3 * b["p_value"])


def test_berkeleys_admissions_reverse_within_departments(run):
    page = report(run, "audit", tallied(BERKELEY, control_columns=["part"]))
    women = page.result["groups"][0]
    adjusted = women["adjusted"]
    assert women["impact_ratio"] == pytest.approx(0.68183, abs=5e-6)
    found = adjusted["ratio"]["value"], adjusted["difference"]["value"], adjusted["p_value"]
    assert found == pytest.approx((1.058307, 0.018425, 0.216924), abs=1e-6)
    assert adjusted["rows_compared"] == 4526 and "reversal" in warnings(page.result)
    first = page.result["strata"][0]
    assert first["conditions"] == [{"column": "part", "values": ["A"]}]
    assert first["groups"][0]["rates"]["selection_rate"]["value"] == pytest.approx(89 / 108)
    assert "no gap is shown overall" in page.lead and "“part” is “A”" in page.lead
    assert all(s in page.sections["finding"] for s in ("is 1.8 points", "points the other way"))
    assert_sound(page)


@pytest.mark.parametrize("kind", ["audit", "value_audit"])
@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["north", "south"] * 20, "separate the groups completely"),
        ([f"P{k}" for k in range(40)], "looks like an id"),
        (list(range(1001, 1041)), "looks like an id"),
        ([*np.linspace(1, 2, 39).round(1).tolist(), None], "row 40: the value is missing"),
        ([*np.linspace(1, 3, 30).tolist(), *["NA"] * 10], 'row 31: "NA" is not a number'),
    ],
)
def test_a_control_that_cannot_serve_is_named(run, kind, cells, cause):
    columns = {"g": ["a", "b"] * 20, "p": [0, 0, 1, 1] * 10, "c": cells}
    output = "prediction_column" if kind == "audit" else "value_column"
    asked = {"data": {"columns": columns}, "group_columns": ["g"], output: "p"}
    with pytest.raises(InvalidInput, match=cause) as raised:
        run(kind, asked | {"control_columns": ["c"]})
    assert raised.value.pointer.startswith("/control_columns")


def test_a_group_with_nobody_to_compare_has_no_adjusted_figure(run):
    groups = {"a": [(30, 40), (0, 0)], "b": [(10, 40), (5, 60)], "c": [(0, 0), (9, 30)]}
    result = run("audit", tallied(groups, control_columns=["part"]))
    b, c = (each["adjusted"] for each in result["groups"][1:])
    assert (b["difference"]["value"], b["share_compared"]) == (-0.5, 0.4)
    assert c["difference"]["value"] is c["p_value"] is None
    assert "few_comparable" in warnings(result)


def test_periods_run_from_the_oldest_and_show_a_trend(run):
    dates = ["15/04/2024", "15/01/2024", "15/02/2024"]
    groups = {"a": [(500, 1000)] * 3, "b": [(350, 1000), (500, 1000), (450, 1000)]}
    page = report(run, "audit", tallied(groups, dates, period={"column": "part", "every": "month"}))
    periods = page.result["periods"]
    assert [(p["period"], p["size"]) for p in periods] == [(f"2024-0{m}", 2000) for m in (1, 2, 4)]
    gaps = [p["gaps"]["demographic_parity"]["value"] for p in periods]
    assert gaps == pytest.approx([0, 0.05, 0.15])
    assert page.result["groups"][1]["trend"]["change"]["value"] == pytest.approx(-0.05)
    assert "The trend, by month" in page.titles and "by 5 points a month" in page.first_screen
    assert_sound(page)


@pytest.mark.slow
@pytest.mark.parametrize(
    "limits", [{"min_impact_ratio": 0.8}, {"max_gap": {"demographic_parity": 0.1}}]
)
@pytest.mark.parametrize(("rate", "status"), [(0.48, "pass"), (0.3, "fail")])
def test_the_rows_that_an_inconclusive_verdict_asks_for_settle_it(run, limits, rate, status):
    def verdict(each):
        groups = {"a": [(each * 0.5, each)], "b": [(each * rate, each)]}
        return run("audit", tallied(groups, limits=limits, weights_are="counts"))["verdict"]

    few = verdict(50)
    assert few["status"] == "inconclusive"
    assert verdict(few["rows_needed"] / 2)["status"] == status
    assert verdict(few["rows_needed"] / 2 * 0.85)["status"] == "inconclusive"


def test_one_failure_fails_and_what_cannot_be_measured_never_passes(run):
    limits = {"min_impact_ratio": 0.5, "max_gap": {"demographic_parity": 0.05}}
    page = report(run, "audit", tallied({"a": [(500, 1000)], "b": [(350, 1000)]}, limits=limits))
    assert [check["status"] for check in page.result["verdict"]["checks"]] == ["pass", "fail"]
    assert page.lead.startswith("The verdict is fail: the demographic parity gap is 15.0 points")
    assert (
        run("audit", tallied({"a": [(5, 10)]}, limits=limits))["verdict"]["status"]
        == "inconclusive"
    )
    groups = {"a": [(50, 100), (5000, 9000)], "b": [(50, 100), (5000, 9000)], "c": [(5, 10)]}
    limits = {"max_gap": {"equal_opportunity": 0.5}}
    verdict = run("audit", tallied(groups, [0, 1], label_column="part", limits=limits))["verdict"]
    assert (verdict["status"], verdict["rows_needed"]) == ("inconclusive", None)


def test_a_named_reference_is_the_only_one_that_a_ratio_is_held_to(run):
    groups = {"a": [(5000, 10_000)], "b": [(4500, 10_000)], "c": [(9000, 10_000)]}
    asked = tallied(groups, limits={"min_impact_ratio": 0.8})
    assert run("audit", asked)["verdict"]["status"] == "fail"
    verdict = run("audit", asked | {"reference_group": {"g": "a"}})["verdict"]
    assert (verdict["checks"][0]["status"], verdict["status"]) == ("pass", "inconclusive")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"limits": {}}, "give `min_impact_ratio`"),
        ({"limits": {"max_gap": {"equalized_odds": 0.1}}}, "needs `label_column`"),
        (
            {"prediction_column": None, "score_column": "p", "control_columns": ["part"]},
            "threshold",
        ),
        ({"rule_id": "x"}, "takes the place of"),
        ({"prediction_column": None, "rule_id": "x"}, "There is no such rule"),
        ({"id_column": "part"}, "`id_column` needs `rule_id`"),
    ],
)
def test_a_question_without_an_answer_is_refused(run, change, cause):
    with pytest.raises(InvalidInput, match=cause):
        run("audit", tallied(BERKELEY) | change)


def test_a_stored_rule_is_audited_by_its_expectation_or_its_real_decisions(run):
    new = cohort(600, seed=1)
    fit = run("fit", request(cohort(600), validation_data={"columns": new}))
    asked = request(new, score_column=None, rule_id=fit["rule_id"])
    expected = run("audit", asked)["gaps"]["equalized_odds"]
    assert expected["value"] == pytest.approx(fit["validation"]["gap"]["value"])
    table = run.context().table(job_kinds()["audit"].request(**asked).data)
    (decided,) = load_decider(run.context(), fit["rule_id"]).decide_table(table, "id")
    assert fit["randomized_share"] > 0
    plain = run("audit", request(new | {"p": decided["decision"].to_list()}, prediction_column="p"))
    page = report(run, "audit", asked | {"id_column": "id", "score_column": "score"})
    assert page.result["gaps"] == plain["gaps"] and page.result["groups"][0]["auc"]
    assert_sound(page)


def test_a_local_law_144_report_says_whose_it_is_and_keeps_its_datasets_name(run, tmp_path):
    (path := tmp_path / "a.csv").write_text("sex,hired\nF,1\nM,0\n")
    facts = {"tool_name": "<b>Ranker</b>", "employer": "The employer", "auditor": "The auditor"}
    facts |= {"data_source": "All applications of 2024"}
    asked = {
        "data": (data := run.upload(path)),
        "group_columns": ["sex"],
        "prediction_column": "hired",
    }
    run("impact_ratios", asked | facts | {"audit_date": "2025-03-31"})
    with run.database.transaction() as connection:
        DATASETS.delete(connection, "", data["dataset_id"])
    page = Page(job_report(run.context(), run.job_id).decode())
    assert all(text in page.sections["finding"] for text in [*facts.values(), "31 March 2025"])
    assert "upload, since deleted" in page.sections[""]


def test_an_audit_of_a_rule_follows_its_word_on_what_is_favorable(run):
    fit = run("fit", request(cohort(600), favorable="no"))
    asked = request(cohort(600, seed=1), score_column=None, rule_id=fit["rule_id"])
    page = report(run, "audit", asked)
    assert page.result["groups"] == run("audit", asked | {"favorable": "no"})["groups"]
    assert "bad for them" in page.sections["finding"]
    assert run("audit", asked | {"favorable": "yes"})["favorable"] == "yes"


def test_a_mistyped_yes_cannot_pass_a_gate(run):
    columns = {"g": ["a", "b"] * 500, "p": ["Denied", "Approved"] * 500}
    asked = {"data": {"columns": columns}, "group_columns": ["g"], "prediction_column": "p"}
    gate = {"positive_prediction": ["Declined"], "limits": {"min_impact_ratio": 0.8}}
    with pytest.raises(InvalidInput, match=r"No row has .Declined.*Approved"):
        run("audit", asked | gate | {"favorable": "no"})


@pytest.mark.parametrize("spelling", ["{}.5%", "${},000"])
def test_a_control_with_a_unit_is_an_amount(run, spelling):
    rates = [spelling.format(1 + k // 4) for k in range(200)]
    columns = {"g": ["a", "b"] * 100, "p": [1, 0, 0, 1] * 50, "rate": rates}
    asked = {"data": {"columns": columns}, "group_columns": ["g"], "prediction_column": "p"}
    terms = run("audit", asked | {"control_columns": ["rate"]})["coefficients"]
    assert [(each["column"], each["category"]) for each in terms[2:]] == [("rate", None)]


def test_certain_proxies_give_the_trend_of_known_groups(run):
    years = ["2021", "2022", "2024"]
    groups = {"a": [(500, 1000), (400, 900), (300, 1000)], "b": [(500, 1000)] * 3}
    asked = tallied(groups, years, period={"column": "part", "every": "year"})
    known = run("audit", asked | {"reference_group": {"g": "b"}})["groups"][0]["trend"]["change"]
    for row in asked["data"]["rows"]:
        row |= {name: int(row["g"] == name) for name in groups}
    del asked["group_columns"]
    proxies = {"group_probabilities": {"a": "a", "b": "b"}, "reference_group": "b"}
    page = report(run, "proxy_audit", asked | proxies)
    found = page.result["groups"][0]["trend"]["change"]
    assert (
        found["value"] == pytest.approx(known["value"])
        and "lost ground" in page.sections["finding"]
    )
    assert found["low"] == pytest.approx(known["low"], abs=1e-3)


def test_a_blind_rule_warns_of_a_score_in_another_unit(run):
    people, fit = applicants(), run("fit", blind())
    percent = people | {"score": [100 * score for score in people["score"]]}
    for rows, warned in ((people, False), (percent, True)):
        audit = run("audit", request(rows, score_column=None, rule_id=fit["rule_id"]))
        assert ("extrapolation" in warnings(audit)) == warned
