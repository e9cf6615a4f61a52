import csv
import io

import pytest

from app.features.rules.shared.rules import EXAMPLE
from tests.features.rules.fit_requests import cohort, request

RULES = "/v1/classifier/rules"


@pytest.fixture
def rule_url(client):
    fit = client.post("/v1/classifier/fits", json=request()).json()["result"]
    assert client.get(f"{RULES}/{fit['rule_id']}").json() == fit["rule"]
    return f"{RULES}/{fit['rule_id']}"


def people(data):
    return {"data": data, "id_column": "id"}


def decide(client, url, data):
    response = client.post(f"{url}/decisions", json=people(data))
    assert response.status_code == 200, response.text
    return response.json()["decisions"]


def test_a_copy_makes_the_same_decisions_and_outlives_the_original(client, rule_url):
    data = {"columns": cohort(300, seed=1)}
    original = decide(client, rule_url, data)
    copy = client.post(RULES, json=client.get(rule_url).json())
    assert copy.status_code == 201
    assert copy.headers["location"] == f"{RULES}/{copy.json()['id']}" != rule_url
    assert client.delete(rule_url).status_code == 204
    assert client.post(f"{rule_url}/decisions", json=people(data)).status_code == 404
    assert decide(client, copy.headers["location"], data) == original


def test_one_answer_alone_in_a_large_body_or_from_a_dataset_as_json_or_csv(client, rule_url):
    columns = cohort(110_000, seed=1)
    lines = [",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)]]
    stored = {"dataset_id": client.post("/v1/datasets", content="\n".join(lines)).json()["id"]}
    everyone = decide(client, rule_url, stored)
    assert [decision["id"] for decision in everyone] == columns["id"]
    for rows in (1, 50, 1_000, 20_000):
        last = {name: cells[-rows:] for name, cells in columns.items()}
        assert decide(client, rule_url, {"columns": last}) == everyone[-rows:]
    table = client.post(f"{rule_url}/decisions.csv", json=people(stored))
    assert table.headers["content-type"].startswith("text/csv")
    rows = list(csv.DictReader(io.StringIO(table.text)))
    assert rows == [{name: str(value) for name, value in d.items()} for d in everyone]


def test_csv_keeps_a_formula_as_text_and_names_its_warnings(client, rule_url):
    body = people({"rows": [{"id": "=1+1", "group": "MALE", "score": 99}]})
    table = client.post(f"{rule_url}/decisions", json=body, headers={"Accept": "text/csv"})
    assert table.text.splitlines()[1].startswith("'=1+1,1.0,1,")
    assert table.headers["evenhand-warnings"] == "case_variants"


def test_bad_people_are_422(client, rule_url):
    stored = client.post("/v1/datasets", content="id,group,score\n1,Male,1\n2,Other,1\n").json()
    for body, named in (
        (people({"dataset_id": stored["id"]}), '"Other"'),
        (people({"dataset_id": "unknown"}), "unknown"),
        (people({"rows": [{"id": 1, "group": "Male", "score": None}]}), '"score", row 1'),
        ({"data": {"rows": [{"group": "Male", "score": 1}]}}, "id_column"),
    ):
        response = client.post(f"{rule_url}/decisions", json=body)
        assert response.status_code == 422
        assert named in response.json()["detail"]


def test_a_newer_format_says_to_upgrade_whatever_else_it_holds(client):
    newer = {f"field_{i}": 1 for i in range(30)} | EXAMPLE | {"format_version": 3}
    response = client.post(RULES, json=newer)
    assert response.status_code == 422
    assert "upgrade the program" in response.json()["detail"]


def test_an_infeasible_fit_is_a_problem_with_members(client):
    columns = {"group": list("aaaabbbb"), "score": [1] * 8, "label": [0, 0, 0, 1, 0, 1, 1, 1]}
    response = client.post("/v1/classifier/fits", json=request(columns, criterion="test_fairness"))
    problem = response.json()
    assert (response.status_code, problem["type"]) == (422, "/problems/infeasible")
    assert problem["groups"] == [{"group": "a"}, {"group": "b"}]
    assert problem["smallest_tolerance"] == pytest.approx(0.5, abs=2e-7)


def test_a_rule_has_a_page_until_it_is_deleted(client, rule_url):
    page = client.get(f"{rule_url}/report")
    assert page.headers["content-security-policy"].startswith("default-src 'none'")
    assert "Chance of selection" in page.text
    assert client.get(rule_url).json()["salt"] not in page.text
    client.delete(rule_url)
    assert client.get(f"{rule_url}/report").status_code == 404
