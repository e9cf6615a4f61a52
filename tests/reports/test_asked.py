"""What was asked is shown as the form asks it, with names in place of ids."""

import json

import pytest

from app.catalog import job_kinds
from app.reports.asked import what_was_asked
from app.storage import documents
from tests.features.rules.fit_requests import request
from tests.reports.cases import report


def asked(kind, fields, **names):
    parsed = job_kinds()[kind].request.model_validate_json(json.dumps(fields))
    return dict(what_was_asked(parsed, names))


def test_labels_choices_and_units():
    fields = {
        "data": {"dataset_id": "f", "where": {"age": {"min": 18}}},
        "group_columns": ["label_column"],
        "rule_id": "gone",
        "favorable": "no",
        "limits": {"max_gap": {"demographic_parity": 0.07}},
    }
    shown = asked("audit", fields, f="2024.csv")
    assert shown["File"] == '2024.csv\nOnly where "age" is at least 18'
    assert shown["Group columns"] == "“label_column”"
    assert shown["Rule"] == "One that has since been deleted"
    assert shown["Is a yes good or bad for the person?"].startswith("Bad")
    assert shown["Limits for a verdict"].endswith("(demographic parity): 7 points")
    assert shown["Confidence level"] == "95%"
    assert "Which scores lead to a yes?" not in shown


def test_each_quota_has_a_line_and_a_long_list_is_cut():
    quotas = [{"column": "sex", "value": value, "min": 2} for value in "FM"]
    constraints = {"quotas": quotas, "size": {"max": 200}, "include": [*map(str, range(1, 101))]}
    shown = asked("lottery", job_kinds()["lottery"].example | {"constraints": constraints})
    assert shown["Quotas"].splitlines()[1] == "Column: “sex”; Value that counts: “M”; At least 2"
    assert shown["People who must be selected"].endswith("“12” and 88 more")


@pytest.mark.slow
def test_an_audit_of_a_rule_has_its_name_and_its_word_on_what_is_good(run):
    rule = run("fit", request(favorable="no"))["rule_id"]
    with run.database.transaction() as connection:
        documents.repository("rule").rename(connection, "", rule, "Risk flags")
    method = report(run, "audit", request(score_column=None, rule_id=rule)).sections["method"]
    assert "Risk flags" in method and "Bad, as in" in method and rule not in method
