"""Values that are neither yes nor no are left out and counted, through the forms and the API."""

import uuid

import pytest

from app.core.errors import InvalidInput
from tests.web.forms import marked, visit

pytestmark = pytest.mark.slow

WAIT = {"Prefer": "wait=100"}
# Of those who stay, half are hired in each group. Of those, 8 in 10 with an outcome do well.
STAYING = ["Hired,Good"] * 32 + ["Hired,Poor"] * 8 + ["Hired,Too early"] * 10
STAYING += ["Rejected,Good"] * 10 + ["Rejected,Poor"] * 30 + ["Rejected,Too early"] * 10
ROWS = [f"{sex},{row}" for sex in "FM" for row in STAYING] + ["F,Withdrew,Too early"] * 100
HIRING = "\n".join(
    ["id,sex,result,work,a,b"]
    + [f"{k},{row},{'0.9,0.1' if row[0] == 'F' else '0.1,0.9'}" for k, row in enumerate(ROWS)]
)
DECISIONS = {"yes": ["Hired"], "no": ["Rejected"], "leave_out": ["Withdrew"]}
OUTCOMES = marked("/positive_label", "work", yes=["Good"], no=["Poor"], leave_out=["Too early"])
MARKS = marked("/positive_prediction", "result", **DECISIONS) | {"/favorable": "yes"}
LEFT_OUT = 'This leaves out 100 of the 300 rows, in which "result" is "Withdrew".'
ASKED = {
    "group_columns": ["sex"],
    "prediction_column": "result",
    "positive_prediction": "Hired",
    "other_predictions": {"Rejected": "no", "Withdrew": "leave_out"},
    "label_column": "work",
    "positive_label": "Good",
    "other_labels": {"Poor": "no", "Too early": "leave_out"},
}


def upload(client, text):
    return client.post("/v1/datasets", content=text).json()["id"]


def inline(text):
    names, *rows = (line.split(",") for line in text.splitlines())
    return {"rows": [dict(zip(names, row, strict=True)) for row in rows]}


def result_of(page):
    job = page.client.get(page.job, headers=WAIT).json()
    assert job["status"] == "succeeded", job["error"]
    return job["result"]


def rates(result, name):
    return [group["rates"][name]["value"] for group in result["groups"]]


@pytest.fixture(scope="module")
def hiring(service):
    with service.client() as client:
        return upload(client, HIRING)


def test_withdrawals_are_no_rejections_and_an_unknown_outcome_keeps_its_decision(client, hiring):
    columns = {"/group_columns": "sex", "/prediction_column": "result", "/label_column": "work"}
    form = visit(client, f"/ask/audit?file={hiring}").choose(columns)
    only_yes = marked("/positive_prediction", "result", yes=["Hired"]) | {"/favorable": "yes"}
    assert form.send(only_yes | OUTCOMES).errors == {
        "positive_prediction": 'Mark "Rejected", "Withdrew" as yes, no or leave out.'
    }
    sent = form.send(MARKS | OUTCOMES | {"/missing_labels": "drop"})
    result = result_of(sent)
    assert [group["size"] for group in result["groups"]] == [100, 100]
    assert rates(result, "selection_rate") == [0.5, 0.5]
    assert rates(result, "precision") == [0.8, 0.8]
    page = visit(client, sent.job.removeprefix("/v1"))
    assert LEFT_OUT in page.text and "outcome is left out for 40 of 200 rows" in page.text

    again = page.follow("Run it again with a change")
    assert result_of(again.send())["groups"] == result["groups"]
    other = upload(client, f"{HIRING}\n300,M,Pending,Good,0.1,0.9")
    errors = visit(client, again.url.copy_add_param("file", other)).send().errors
    assert errors == {"positive_prediction": 'Mark "Pending" as yes, no or leave out.'}


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        ("impact_ratios", [{"/group_columns": "sex"}]),
        ("subgroup_search", [{"/feature_columns": "sex"}]),
        ("fit", [{"/group_columns": "sex", "/uses_group": "true", "/randomize": "true"}]),
        ("frontier", [{"/group_columns": "sex", "/uses_group": "true", "/randomize": "true"}]),
        (
            "proxy_audit",
            [
                "add /group_probabilities",
                {f"/group_probabilities/{k}/key": name for k, name in enumerate("FM")},
                {f"/group_probabilities/{k}/value": name for k, name in enumerate("ab")},
            ],
        ),
    ],
)
def test_every_form_leaves_out_and_counts(client, hiring, kind, steps):
    form = visit(client, f"/ask/{kind}?file={hiring}")
    form = form.choose(*steps, {"/prediction_column": "result"}, MARKS)
    if "/criterion" in form.values:
        form = form.choose({"/label_column": "work", "/criterion": "demographic_parity"}, OUTCOMES)
    result = result_of(form.send())
    assert result["rows"] == 200 and LEFT_OUT in result["finding"]["notes"]


def test_models_are_compared_on_those_whom_all_have_decided(client, hiring):
    form = visit(client, f"/ask/model_comparison?file={hiring}").choose(
        {"/group_columns": "sex", "/label_column": "work", "/favorable": "yes"},
        {"/models/0/name": "Now", "/models/0/prediction_column": "result"},
        {"/models/1/name": "New", "/models/1/source": "score_column"},
        {"/models/1/score_column": "a"},
    )
    marks = marked("/models/0/positive_prediction", "result", **DECISIONS)
    result = result_of(form.send(marks | OUTCOMES | {"/models/1/threshold": "0.5"}))
    assert result["rows"] == 200 and result["models"][0]["min_impact_ratio"] == 1


def test_a_model_does_not_learn_from_a_result_that_is_left_out(client, hiring):
    columns = {"/feature_columns": "result", "/outcome_columns": "work"}
    form = visit(client, f"/ask/outcome_model?file={hiring}").choose(columns)
    assert list(form.send().errors) == ["positive_label"]
    result = result_of(form.send(OUTCOMES))
    assert result["yes_no_outcomes"] == [{"outcome": "work", "yes": ["Good"], "no": ["Poor"]}]
    assert "left out for 140 of 300 rows" in result["finding"]["notes"][0]


def test_codes_are_not_presumed_beside_a_third_value(client):
    file = upload(client, "sex,plain,coded\nF,0,0\nM,1,1\nF,1,2")
    form = visit(client, f"/ask/audit?file={file}")
    form = form.choose({"/group_columns": "sex", "/prediction_column": "plain"})
    assert list(form.send().errors) == ["favorable"]
    coded = form.choose({"/prediction_column": "coded"}).send()
    assert '"0", "1", "2"' in coded.errors["positive_prediction"]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"other_predictions": None}, "which to leave out"),
        ({"other_predictions": None, "positive_prediction": None}, "which to leave out"),
        ({"other_predictions": {"Rejected": "no"}}, 'row 201: "Withdrew" is not among'),
        ({"other_labels": {"Poor": "no"}}, 'row 41: "Too early" is not among'),
        ({"other_predictions": {"hired": "no"}}, "marked in two ways"),
        ({"positive_prediction": None}, "needs `positive_prediction`"),
    ],
)
def test_the_api_refuses_a_value_without_one_meaning(run, change, error):
    with pytest.raises(InvalidInput, match=error):
        run("audit", ASKED | {"data": inline(HIRING)} | change)


def test_a_fit_leaves_the_same_values_out_of_its_test_and_of_unknown_groups(run):
    data = inline(f"{HIRING}\n300,Unknown,Withdrew,Good,0,1\n301,Unknown,Hired,Good,0,1")
    request = {"data": data, "validation_data": inline(HIRING), "criterion": "demographic_parity"}
    result = run("fit", ASKED | request | {"selection_rate": {"max": 0.6}})
    assert (result["rows"], result["unknown_rows"], result["validation"]["rows"]) == (200, 1, 200)
    assert f"In `validation_data`: {LEFT_OUT}" in result["finding"]["notes"]


def test_several_values_may_mean_no(run):
    others = {"other_predictions": {"Rejected": "no", "Withdrew": "no"}}
    result = run("audit", ASKED | {"data": inline(HIRING)} | others)
    assert rates(result, "selection_rate") == [0.25, 0.5]


def watching(client, sample, *steps):
    """A monitor's form, with all but the marks filled in."""
    answers = {"/group_columns": "sex", "/prediction_column": "result", "/favorable": "yes"}
    answers |= {"/name": uuid.uuid4().hex, "/limits/min_impact_ratio": "0.8"}
    return visit(client, f"/ask/monitor?file={upload(client, sample)}").choose(answers, *steps)


def made(page):
    assert page.response.status_code == 303, page.errors
    return page.response.headers["Location"].rpartition("/")[2]


def recording(client, monitor, text):
    return visit(client, f"/ask/events?monitor={monitor}&file={upload(client, text)}")


def test_a_monitor_leaves_out_and_counts_and_takes_no_new_value_for_no(client):
    monitor = made(watching(client, HIRING, {"/label_column": "work"}).send(MARKS | OUTCOMES))
    recorded = recording(client, monitor, HIRING).send()
    assert "200 new decisions." in recorded.text and "nor no: 100 rows" in recorded.text
    state = client.get(f"/v1/classifier/monitors/{monitor}").json()
    assert rates(state, "selection_rate") == [0.5, 0.5] and state["labelled"] == 160
    text = recorded.follow("See the monitor").text
    assert "leaves out 100 rows" in text and "left out for 40 rows" in text

    assert "0 new" in recording(client, monitor, "id,sex,result\nx,F,Withdrew").send().text
    assert not recording(client, monitor, "id,work\n45,Too early").send().errors
    refused = recording(client, monitor, "id,sex,result\nx,F,Pending").send()
    assert '"Pending" is not among the values' in refused.errors["data"]


@pytest.mark.parametrize(
    ("sample", "steps"),
    [
        ("id,sex,result,work\n1,F,1,\n2,M,0,", [{"/label_column": "work"}]),
        (
            "id,sex,result\n1,F,1\n2,M,0",
            [{"/label_column": " typed"}, {"/label_column/typed": "work"}],
        ),
    ],
)
def test_outcomes_that_the_sample_lacks_can_be_added_later(client, sample, steps):
    form = watching(client, sample, *steps)
    assert form.send().errors == {"positive_label": "Say which value means yes."}
    typed = {"/positive_label/yes": "Good", "/positive_label/no": "Poor\nLeft"}
    monitor = made(form.send(typed))
    assert "2 new decisions" in recording(client, monitor, sample).send().text
    later = recording(client, monitor, "id,work\n1,Good\n2,Left").send()
    assert "its outcome: 2 rows" in later.text
    another = later.follow("See the monitor").follow("Make another with a change")
    another = visit(client, another.url.copy_add_param("file", upload(client, sample)))
    assert another.values["/positive_label/no"] == ["Poor\nLeft"]


def test_two_months_do_not_both_count_as_today(client):
    sample = "id,sex,result,Date of birth,Decided\n1,F,1,1990-01-05,01/15/2025\n2,M,0,1991-02-03,"
    sample += "02/20/2025"
    monitor = made(watching(client, sample).send())
    form = recording(client, monitor, sample)
    assert form.values["/time_column"] == ["Decided"] and not form.send().errors
    periods = client.get(f"/v1/classifier/monitors/{monitor}?every=month").json()["periods"]
    assert [each["period"] for each in periods] == ["2025-01", "2025-02"]

    two = recording(client, monitor, "id,sex,result,Applied,Decided\n3,F,1,2025-01-02,03/04/2025")
    assert list(two.send().errors) == ["time_column"]
    assert list(two.send({"/time_column": "Decided"}).errors) == ["date_order"]
    assert "1 new decision" in two.send({"/time_column": " none"}).text


def test_a_file_without_ids_is_recorded_once(client):
    first, second = "sex,result\nF,1\nM,0", "sex,result\nF,0\nM,0\nM,1"
    monitor = made(watching(client, first).send())
    assert "The file has no ids" in recording(client, monitor, first).send().errors["id_column"]
    for text, added in ((first, 2), (second, 3), (first, 0)):
        sent = recording(client, monitor, text).send({"/id_column": " none"})
        assert f"recorded {added} new" in sent.text
    request = {"data": inline(first), "id_column": None}
    assert client.post(f"/v1/classifier/monitors/{monitor}/events", json=request).status_code == 422
