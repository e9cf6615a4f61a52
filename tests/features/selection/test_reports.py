"""What the reports of lotteries, waiting lists and infeasible selections say."""

import pytest

from app.catalog import job_kinds
from app.reports.words import group_phrases, visible
from tests.features.selection.two_quotas import QUOTA_RULES, QUOTAS
from tests.reports.cases import MARKUP, Page, report


@pytest.mark.slow
def test_a_lottery_s_report_says_who_has_less_and_why(run):
    page = report(run, "lottery", job_kinds()["lottery"].example)
    assert page.lead == "Chances run from 25.0% to 50.0%."
    assert (
        '"gender" is "F" would average 1.333, and it must be at most 1' in page.sections["finding"]
    )
    assert page.result["commitment"] in page.sections["finding"]
    assert ["A", "F", "25.0%"] in page.rows


def test_a_waiting_list_s_report_says_whose_place_each_could_take(run):
    page = report(run, "waiting_list", job_kinds()["waiting_list"].example)
    assert page.lead == "1 declined, 1 candidate can be added, and 1 offer stands."
    assert ["2. E", "D", "A and D", "75"] in page.rows


def test_a_waiting_list_s_report_names_the_better_people_whom_it_leaves_off(run):
    policy = {"kind": "set", "members": ["Oda", "Tom", "Omar", "Li", "Jo", "Kim"]}
    page = report(run, "waiting_list", QUOTAS | {"policy": policy, "constraints": QUOTA_RULES})
    assert "leaves off Ida and Eve" in page.sections["finding"]
    _, why, adds = next(row for row in page.rows if row[:1] == ["Eve"])
    assert adds == "89" and 'gender "W"' in why and 'first "Yes"' in why


def test_two_groups_in_one_sentence_are_named_alike():
    assert group_phrases({"Gender": "Woman"}, {"Gender": "Man"}) == [
        "Gender “Woman”",
        "Gender “Man”",
    ]
    assert group_phrases({"Region": "North"}, {"Region": "South"}) == ["“North”", "“South”"]


def test_an_infeasible_job_has_a_report_with_its_relaxation(client):
    constraints = {"size": {"max": 5}, "limits": [{"each": MARKUP, "min": 2}]}
    request = {"data": {"columns": {MARKUP: ["a", "a", "b"]}}, "constraints": constraints}
    problem = client.post("/v1/selection/lotteries", json=request).json()
    (change,) = problem["relaxation"]
    subject = change.pop("subject")
    assert change == {"constraint": "limits/0", "bound": "min", "from": 2, "to": 1}
    page = Page(client.get(f"/v1/jobs/{problem['job_id']}/report").text)
    assert f"minimum {visible(subject).removeprefix('the ')} from 2 to 1" in page.lead
    assert MARKUP in page.sections["finding"]
    assert "img" not in page.tags
