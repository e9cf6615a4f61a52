"""The question on pay, as the workbench asks it."""

from app.reports.wording import wording
from app.web.sections import forms
from tests.service import ROOT
from tests.web.forms import visit
from tests.web.test_forms import request_of


def test_the_controls_are_in_plain_view_and_an_id_asks_for_the_remedy(client):
    assert not wording("control_columns", forms()["value_audit"].scopes).more
    file = client.post("/v1/datasets", content=(ROOT / "app/examples/staff.csv").read_bytes())
    page = visit(client, f"/ask/value_audit?file={file.json()['id']}")
    assert "group_columns" in page.send().errors
    columns = {"/group_columns": "gender", "/value_column": "salary", "/scale": "log"}
    page = page.choose(columns | {"/control_columns": ["job", "grade"]}, {"/id_column": "id"})
    asked = request_of(page.send({"/favorable": "high"}))
    assert (asked["remedy"], asked["scale"], asked["group_columns"]) == ({}, "log", ["gender"])
