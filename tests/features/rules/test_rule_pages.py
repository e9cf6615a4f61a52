"""A rule's own page, and what a fit's report says of blindness, limits and guarantees."""

import json

import pytest

from app.features.rules.decisions import rule_report
from app.features.rules.shared.rules import EXAMPLE, import_rule
from tests.features.rules.fit_requests import applicants, blind, request
from tests.reports.cases import MARKUP, Page, report


def page_of(run, rule):
    rule_id, _ = import_rule(run.context(), json.dumps(rule).encode())
    return Page(rule_report(run.context(), rule_id).decode())


@pytest.mark.slow
def test_the_page_says_whom_a_rule_selects_and_hides_the_salt(run):
    page = page_of(run, EXAMPLE)
    assert "“score” and from each person's group" in page.lead
    assert [row[1:] for row in page.rows if row[:1] == ["M"]] == [
        ["Score below 0.55", "never"],
        ["Score at least 0.55 and below 0.7", "by a draw, 40.0%"],
        ["Score at least 0.7", "always"],
    ]
    assert "differently because of their group" in page.first_screen
    assert "taken to be good for the person" in page.sections["finding"]
    assert EXAMPLE["salt"][:16] not in page.html


def test_the_page_warns_of_a_rule_that_tells_nobody_apart(run):
    never = [each | {"steps": [{"at_least": None, "probability": 0}]} for each in EXAMPLE["groups"]]
    finding = page_of(run, EXAMPLE | {"groups": never}).sections["finding"]
    assert "everyone the same chance, 0.0%" in finding


def test_the_page_of_a_rule_on_low_scores_has_short_thresholds(run):
    columns = {"score": [1, 2, 3, 4], "label": [1, 1, 0, 0], "group": ["a"] * 4}
    rule = run("fit", request(columns, score_direction="lower", uses_group=False))["rule"]
    page = page_of(run, rule)
    assert ["Everyone", "Score at most 2.5"] in page.rows
    assert "because of their group" not in page.html


@pytest.mark.slow
def test_users_text_stays_text_in_the_pages_of_a_blind_rule(run):
    columns = applicants()
    columns[MARKUP] = [MARKUP + region for region in columns["region"]]
    fitted = report(run, "fit", blind(columns, name=MARKUP, feature_columns=["income", MARKUP]))
    for page in (fitted, page_of(run, fitted.result["rule"])):
        assert "img" not in page.tags
        assert MARKUP in page.sections["finding"]
        assert "never told a person's group" in page.sections["finding"]
        assert "unlawful in many places" not in page.html
        assert fitted.result["rule"]["salt"][:16] not in page.html


@pytest.mark.slow
def test_the_report_sets_a_blind_rule_beside_others_and_prices_its_guarantee(run):
    page = report(run, "fit", blind(tolerance=0.2, guarantee=0.9, selection_rate={"max": 0.4}))
    result, finding = page.result, page.sections["finding"]
    rules = result, result["single_threshold"], result["group_aware"]
    assert [row[1] for row in page.rows[1:4]] == [f"{r['expected_loss']:.1%}" for r in rules]
    assert page.lead.startswith("With 90% confidence, the demographic parity gap is at most ")
    without = result["expected_loss"] - result["guarantee"]["cost"]
    assert f"from {without:.1%} to {result['expected_loss']:.1%}" in finding
    assert f"tell which is which {result['proxies']['auc']['value']:.1%} of the time" in finding
    assert "must select at most 40% of people" in finding


def test_a_frontier_names_its_limits(run):
    fields = request(tolerances=[0.3], min_impact_ratio=0.7, guarantee=0.9)
    page = report(run, "frontier", fields)
    assert "every impact ratio to at least 0.7 with a guarantee" in page.lead
    assert "The best single cut-off for everyone selects scores of" in page.sections["finding"]
