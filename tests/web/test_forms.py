"""Forms make the requests that their answers say, over plain HTTP."""

import json
import re
import subprocess
import uuid

import pytest

from app.catalog import job_kinds
from app.features.rules.shared.rules import EXAMPLE as RULE
from app.reports.wording import entries, wording
from app.web.sections import forms
from tests.reports.cases import hostile
from tests.service import ROOT
from tests.web.forms import marked, visit

WAIT = {"Prefer": "wait=100"}
APPROVALS = {"/group_columns": "gender", "/prediction_column": "approved", "/favorable": "yes"}


@pytest.fixture(scope="module")
def files(service):
    with service.client() as client:
        return {
            name: client.post(
                f"/v1/datasets?name={name}.csv",
                content=(ROOT / f"app/examples/{name}.csv").read_bytes(),
            ).json()["id"]
            for name in ("loans", "applicants", "synthetic_past")
        }


@pytest.fixture
def run_python(service, monkeypatch):
    """Runs the Python in a page's text, and gives its answer."""
    monkeypatch.setenv("EVENHAND_URL", service.url)

    def run(text):
        exec(re.search(r"import evenhand.*?\*\*request\)", text, re.S)[0], names := {})
        names["client"].close()
        return names["answer"]

    return run


def request_of(page):
    """The request that a form has made, once its job has succeeded."""
    assert page.client.get(page.job, headers=WAIT).json()["status"] == "succeeded"
    return page.client.get(f"{page.job}/request").json()


def job_page(page):
    request_of(page)
    return visit(page.client, page.job.removeprefix("/v1"))


def test_every_kind_is_a_question_and_every_field_has_words():
    assert job_kinds().keys() <= forms().keys()
    for question in forms().values():
        nested = [([name], own) for name, own in question.schema.get("$defs", {}).items()]
        for scopes, schema in [(question.scopes, question.schema), *nested]:
            for name, field in schema["properties"].items():
                if "const" in field or (scopes == ["Data"] and name in ("rows", "columns")):
                    continue
                words = wording(name, scopes)
                assert words, f"wording.toml lacks {scopes[0]}.{name}"
                for form in field.get("anyOf", [field]):
                    values = form.get("enum") or form.get("discriminator", {}).get("mapping", ())
                    assert set(values) <= words.choices.keys(), (scopes[0], name)
    assert not [key for key, entry in entries().items() if "_" in entry.get("help", "")]


@pytest.mark.parametrize(
    ("kind", "awkward"),
    [(kind, False) for kind in job_kinds()]
    + [(kind, True) for kind in ("audit", "proxy_audit", "draw", "waiting_list")],
)
def test_a_form_filled_from_a_job_gives_the_same_request(client, kind, awkward):
    """Awkward names have markup, line breaks and control characters."""
    schema = job_kinds()[kind].request
    request = hostile(kind) if awkward else job_kinds()[kind].example
    asked = {
        name: schema.model_fields.get(name) for name in ("favorable", "uses_group", "randomize")
    }
    request = {name: field.default for name, field in asked.items() if field} | request
    job = client.post(job_kinds()[kind].path, json=request, headers=WAIT).json()
    page = visit(client, f"/ask/{kind}?job={job['id']}")
    assert not page.tags & {"img", "svg"} and len(page.ids) == len(set(page.ids))
    again = request_of(page.send())
    assert schema.model_validate(again) == schema.model_validate(request)


def test_a_fit_asks_whether_chance_is_acceptable_and_then_decides_without_ids(client):
    fit = job_kinds()["fit"]
    request = fit.example | {"favorable": "yes", "uses_group": True, "tolerance": 0.2}
    job = client.post(fit.path, json=request, headers=WAIT).json()
    assert visit(client, f"/ask/fit?job={job['id']}").send().errors == {"randomize": "Choose one."}
    job = client.post(fit.path, json=request | {"randomize": False}, headers=WAIT).json()
    file = client.post("/v1/datasets", content="gender,score\nF,0.99\nM,0.01").json()["id"]
    page = visit(client, f"/ask/decisions?rule={job['result']['rule_id']}&file={file}").send()
    assert not page.errors and "yes to 1 of 2 people" in page.text


def test_an_audit_asks_what_the_data_means(client):
    rows = ["sex,result", *["F,Hired", "M,Offer", "F,Out", "Declined,Out", ",Hired"] * 4]
    file = client.post("/v1/datasets", content="\n".join(rows)).json()["id"]
    page = visit(client, f"/ask/audit?file={file}")
    page = page.choose({"/group_columns": "sex", "/prediction_column": "result"})
    assert page.options["/unknown_values"] == ["Declined", "F", "M", "", "%20none"]
    assert page.send().errors == {
        "positive_prediction": 'Mark "Hired", "Offer", "Out" as yes, no or leave out.',
        "favorable": "Choose one.",
    }
    answers = {
        "/unknown_values": ["Declined", ""],
        **marked("/positive_prediction", "result", yes=["Hired", "Offer"], no=["Out"]),
        "/favorable": "no",
        "/limits/max_gap/demographic_parity": "7",
        "/reference_group/736578": "M",
        "/confidence": "99.9 %",
    }
    assert request_of(page.send(answers)) == {
        "data": {"dataset_id": file},
        "group_columns": ["sex"],
        "unknown_values": ["Declined", None],
        "prediction_column": "result",
        "positive_prediction": ["Hired", "Offer"],
        "other_predictions": {"Out": "no"},
        "favorable": "no",
        "limits": {"max_gap": {"demographic_parity": 0.07}},
        "reference_group": {"sex": "M"},
        "confidence": 0.999,
    }


@pytest.mark.parametrize(
    ("answers", "field", "error"),
    [
        ({"/confidence": "0,95"}, "confidence", '"0,95" is not a number'),
        ({"/confidence": "1e999999999"}, "confidence", "is not a number"),
        ({"/confidence": "0.95"}, "confidence", "at least 50%"),
        ({"/period/column": "score"}, "period-every", "Choose one"),
        ({"/name": "n" * 201}, "name", "200 characters"),
        ({"/limits/max_gap/equalized_odds": "5"}, "label_column", "“Outcome column”"),
        ({"/weight_column": "age_band"}, "weight_column", 'row 1: "18-29" is not a number'),
        ({"/control_columns": ["nope"]}, "control_columns", "can no longer be chosen"),
    ],
)
def test_an_error_stands_by_its_field_and_loses_nothing(client, files, answers, field, error):
    page = visit(client, f"/ask/audit?file={files['loans']}").choose(APPROVALS)
    refused = page.send(answers)
    if refused.response.status_code == 303:  # The job was slow to fail, so its page leads back.
        client.get(refused.job, headers=WAIT)
        refused = visit(client, refused.job.removeprefix("/v1")).follow("Go back to the form")
    [(place, message)] = refused.errors.items()
    assert place == field and error in message
    kept = APPROVALS | ({} if field == "control_columns" else answers)
    assert {name: refused.values[name][0] for name in kept} == kept


def test_sending_a_form_twice_makes_one_job(client, files):
    page = visit(client, f"/ask/audit?file={files['loans']}").choose(APPROVALS)
    assert page.send().job == page.send().job != page.send({"/favorable": "no"}).job


def test_rows_keep_their_answers_when_another_is_removed(client, files):
    page = visit(client, f"/ask/optimization?file={files['applicants']}").choose(
        {"/utility/kind": "log_linear", "/constraints/size/max": "6"},
        {"/utility/log_linear/outcome_columns": ["math", "science"]},
        {f"/utility/log_linear/weights/{b'science'.hex()}": "2"},
        *["add /constraints/quotas"] * 2,
        {"/constraints/quotas/0/column": "gender", "/constraints/quotas/1/column": "region"},
        {"/constraints/quotas/1/value": "coast", "/constraints/quotas/1/min": "3"},
        "remove /constraints/quotas/0",
        "add /data/where",
        {"/data/where/0/key": "admitted"},
        {"/data/where/0/value": "no"},
    )
    assert request_of(page.send()) == {
        "data": {"dataset_id": files["applicants"], "where": {"admitted": ["no"]}},
        "id_column": "id",
        "utility": {
            "kind": "log_linear",
            "outcome_columns": ["math", "science"],
            "weights": [1, 2],
        },
        "constraints": {
            "size": {"max": 6},
            "quotas": [{"column": "region", "value": "coast", "min": 3}],
        },
    }
    wrong = page.send({"/constraints/quotas/1/min": "-2"})
    assert list(wrong.errors) == ["constraints-quotas-1-min"]


def test_a_selection_leads_to_a_waiting_list_a_letter_and_a_draw(client, files):
    form = visit(client, f"/ask/optimization?file={files['applicants']}").choose(
        {"/utility/kind": "additive", "/constraints/size/min": "5", "/constraints/size/max": "5"}
    )
    sent = form.send({"/utility/additive/value_column": "math"})
    best, found = job_page(sent), client.get(sent.job).json()
    first = found["result"]["selected"][0]
    refilled = best.follow("Make a waiting list").send({"/declined": first})
    waiting, second = request_of(refilled), found["result"]["selected"][1]
    later = request_of(
        job_page(refilled).follow("Someone else declined").send({"/declined": second})
    )
    assert later["policy"]["job_id"] == client.get(refilled.job).json()["id"]
    assert later["declined"] == [second]
    assert waiting["policy"] == {"kind": "optimized", "job_id": found["id"]}
    assert waiting["declined"] == [first] and "constraints" not in waiting
    letter = job_page(best.follow("Write a letter to a candidate").send({"/candidate": first}))
    saved = client.get(letter.links["Save the letter"])
    assert f"Letter to {first}.txt" in saved.headers["Content-Disposition"]
    assert saved.content.decode("utf-8-sig").startswith("You declined")
    lottery = job_page(best.follow("Draw by lot under the same rules").send())
    panels = client.get(lottery.links["List of panels as CSV"])
    assert panels.text.startswith("\ufeffPanel,Chance,Tickets,Member\n1,")
    draw = lottery.follow("Hold the draw").send({"/seed_text": "7 19 23"})
    assert len(client.get(draw.job, headers=WAIT).json()["result"]["selected"]) == 5


def test_a_model_is_learned_and_then_used(client, files):
    columns = {"/feature_columns": ["math", "science"], "/outcome_columns": "math_result"}
    name = uuid.uuid4().hex
    form = visit(client, f"/ask/outcome_model?file={files['synthetic_past']}")
    request_of(form.send(columns | {"/name": name}))
    model = visit(client, f"/models?search={name}").follow(name)
    choice = model.follow("Select with this model")
    form = visit(client, choice.url.copy_add_param("file", files["applicants"]))
    utility = request_of(form.send({"/constraints/size/max": "3"}))["utility"]
    assert utility == {"kind": "additive", "outcome_model_id": model.url.path.split("/")[-1]}


def test_the_code_that_a_page_shows_runs(service, client, files, run_python):
    form = visit(client, f"/ask/audit?file={files['loans']}").choose(APPROVALS)
    sent = form.send({"/name": "It's $HOME `id`"})
    text = job_page(sent).text
    code = text[text.index('curl "') : text.index("\nEND") + 4]
    script = f"EVENHAND_URL={service.url}\n{code}"
    job = json.loads(subprocess.run(["bash", "-c", script], capture_output=True).stdout)
    assert client.get(job["links"]["request"]).json() == request_of(sent)
    assert run_python(text).to_dict()["groups"] == job["result"]["groups"]


def test_a_conflict_names_quotas_by_what_they_say(client, files):
    form = visit(client, f"/ask/lottery?file={files['applicants']}").choose(
        "add /constraints/quotas", {"/constraints/quotas/0/column": "region"}
    )
    quota = {"/constraints/quotas/0/value": "north", "/constraints/quotas/0/min": "6"}
    sent = form.send(quota | {"/constraints/size/min": "5", "/constraints/size/max": "5"})
    client.get(sent.job, headers=WAIT)
    report = visit(client, sent.job.removeprefix("/v1"))
    assert 'selected with region "north" must be at least 6' in report.text
    assert "quotas/0" not in report.text


def test_a_monitor_follows_an_audit_raises_an_alarm_and_is_acknowledged(client, files, run_python):
    audit = visit(client, f"/ask/audit?file={files['loans']}").choose(APPROVALS).send()
    form, name = job_page(audit).follow("Keep watching these decisions"), uuid.uuid4().hex
    assert list(form.send({"/name": name}).errors) == ["limits-min_impact_ratio"]
    answers = {"/name": name, "/limits/max_gap/demographic_parity": "1"}
    [address] = {form.send(answers).response.headers["Location"] for _ in range(2)}
    id_ = address.rpartition("/")[2]
    api = f"/v1/classifier/monitors/{id_}"
    assert client.get(api).json()["limits"]["max_gap"] == {"demographic_parity": 0.01}

    rows = "".join(f"{n},{'FM'[n % 2]},{n % 2}\n" for n in range(300))
    file = client.post("/v1/datasets", content=f"id,gender,approved\n{rows}").json()["id"]
    recorded = visit(client, f"/ask/events?monitor={id_}&file={file}").send()
    assert "300 new decisions, and is in alarm" in recorded.text
    assert "Said nothing new: 300 rows" in recorded.send().text
    assert run_python(recorded.text).repeated == 300
    monitor = visit(client, "/").follow(name)
    assert "0.0% for gender “F” and 100.0% for gender “M”" in monitor.text
    assert f"{id_}/acknowledge?seen=1" in monitor.response.text
    assert client.post(f"/monitors/{id_}/acknowledge?seen=0").status_code == 409
    assert client.get(api).json()["status"] == "alarm"
    client.post(f"/monitors/{id_}/acknowledge?seen=1")
    assert client.get(api).json()["status"] == "watching"
    assert name not in visit(client, "/").links


def test_a_monitor_watches_a_rule(client, files, run_python):
    rule = client.post("/v1/classifier/rules", json=RULE).json()["id"]
    form = visit(client, f"/ask/rule_monitor?rule={rule}&file={files['loans']}")
    assert "/prediction_column" not in form.values
    answers = {"/group_columns": "gender", "/favorable": "yes", "/name": rule}
    made = form.send(answers | {"/limits/min_impact_ratio": "0.5"}).response
    deciding = form.url.join(made.headers["Location"]).copy_add_param("file", files["loans"])
    decided = visit(client, deciding).send()
    monitor = client.get(f"/v1/classifier{decided.links['See the monitor'].path}").json()
    assert (monitor["name"], monitor["events"]) == (rule, 2000)
    assert f"yes to {run_python(decided.text)['decision'].sum():,} of 2,000" in decided.text
