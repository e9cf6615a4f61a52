"""docs/rule-format.md is enough to apply a blind rule: by plain arithmetic that follows it."""

import hmac
import json
import math
import re

import numpy as np

from app.features.rules.shared.decider import Decider
from app.schemas.common import Data
from tests.features.rules.fit_requests import applicants, blind
from tests.service import ROOT


def effects(term, value):
    if term.get("knots") is None:
        return term["effects"][
            [name.casefold() for name in term["categories"]].index(value.casefold())
        ]
    return [np.interp(float(value), term["knots"], row) for row in np.transpose(term["effects"])]


def by_the_page(rule, person):
    """The index, step, probability and decision."""
    index = rule["index"]
    rows = [effects(term, person[term["column"]]) for term in index["features"]]
    rows += [effects(index["score"], person["score"]), [c["intercept"] for c in index["classes"]]]
    log_odds = [sum(column) for column in zip(*rows, strict=True)]
    odds = [math.exp(value - max(log_odds)) for value in log_odds]
    total = sum(c["value"] * own / sum(odds) for c, own in zip(index["classes"], odds, strict=True))
    rounded = round(total * 1e9) / 1e9
    step = sum(each["at_least"] <= rounded for each in rule["steps"][1:])
    probability = rule["steps"][step]["probability"]
    digest = hmac.digest(bytes.fromhex(rule["salt"]), person["id"].encode(), "sha256")
    return rounded, step, probability, int(int.from_bytes(digest[:8]) < probability * 2**64)


def by_the_service(run, rule, people):
    table = run.context().table(Data(rows=people))
    (decided,) = Decider.from_json(json.dumps(rule).encode()).decide_table(table, "id")
    return decided.select("step", "probability", "decision").rows()


def test_the_test_vector(run):
    text = (ROOT / "docs/rule-format.md").read_text().partition("## The index of a blind rule")[2]
    rule = json.loads(re.search(r"```json\n(.*?)```", text, re.S)[1])
    rows = [re.findall(r"[^|` ]+", line) for line in text.splitlines() if line.startswith("| `")]
    people = [dict(zip(("id", "score", "years", "region"), row, strict=False)) for row in rows]
    expected = [tuple(map(float, row[4:])) for row in rows]
    assert len(rows) == 6
    assert [by_the_page(rule, person) for person in people] == expected
    assert by_the_service(run, rule, people) == [row[1:] for row in expected]


def test_a_fitted_rule_decides_as_the_page_says(run):
    columns = applicants(600)
    rule = run("fit", blind(columns, criterion="equal_opportunity", tolerance=0))["rule"]
    people = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    assert by_the_service(run, rule, people) == [by_the_page(rule, each)[1:] for each in people]
