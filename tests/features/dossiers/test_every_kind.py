"""A dossier of any kind of job can be verified, and holds none of its rows."""

import copy
import json
import re
from typing import Any

import pytest

from app.catalog import job_kinds
from app.features.dossiers import copies
from app.features.dossiers.bundle import result_file
from app.features.dossiers.withholding import withhold
from app.jobs.inputs import data_in, locate
from app.schemas.common import Carried, Data, Schema
from app.schemas.parsing import parse
from app.services.context import Context
from app.settings import Settings
from app.storage.database import Database
from app.storage.migrate import upgrade
from app.storage.owned import JOBS
from tests.features.dossiers.bundles import job, make, verify, write_json
from tests.promises.freeze import KEYS, RELEASES
from tests.promises.test_stored import restore
from tests.reports.cases import Page
from tests.service import ROOT

SECRET = "Zebedee"


def with_secrets(kind):
    """Its example, with one more column in each table, which is carried where it can be."""
    request = copy.deepcopy(kind.example)
    for pointer in data_in(parse(kind.request, json.dumps(request).encode())):
        data = locate(request, pointer)
        for row in data.get("rows", ()):
            row["secret"] = SECRET
        if columns := data.get("columns"):
            columns["secret"] = [SECRET] * len(next(iter(columns.values())))
    if "carry_columns" in kind.request.model_fields and "data" in request:
        request["carry_columns"] = ["secret"]
    return request


@pytest.mark.slow
@pytest.mark.parametrize("kind", job_kinds().values(), ids=job_kinds())
def test_its_example_is_verified_and_leaves_no_cell_or_salt_in_the_bundle(run, tmp_path, kind):
    request = with_secrets(kind)
    result = run(kind.name, request)
    made = make(run, run.job_id)
    everything = b"".join(made.files.values()).decode()
    assert SECRET not in everything
    assert result.get("rule", {}).get("salt", SECRET) not in everything
    page = Page(made.files["report.html"].decode())
    assert result["finding"]["headline"] in page.sections["findings"]
    given = [write_json(tmp_path / "request.json", request)] if "data" in request else []
    status, output = verify(tmp_path, made.files, *given)
    assert (status, "All agree" in output) == (0, True), output


class Row(Schema):
    id: str
    carried: Carried | None
    cells: dict[str, str]
    letter: str
    chance: float


class Pay(Schema):
    id: str
    value: float


class Unheard(Schema):
    tables: list[Data]
    people: list[Row]
    pay: list[Pay]
    asked: dict[str, Any]


def test_the_rows_in_a_schema_that_no_kind_has_yet_are_found():
    cells = {"name": SECRET}
    stored = {
        "tables": [{"rows": [cells]}],
        "people": [{"id": "7", "carried": cells, "cells": cells, "letter": SECRET, "chance": 0.5}],
        "pay": [{"id": "7", "value": 51_000}],
        "asked": {"programs": {"columns": {"name": [SECRET]}}, "seed": 1},
    }
    shown = withhold(Unheard.model_validate(stored), stored)
    assert SECRET not in json.dumps(shown) and shown["pay"] == []
    assert Unheard.model_validate(shown).people[0].chance == 0.5


@pytest.mark.slow
def test_a_later_round_keeps_no_copy_of_the_rows_that_it_inherits(run, tmp_path):
    people = {"id": list("ABCD"), "score": [4, 3, 2, 1]}
    common = {"id_column": "id", "utility": {"kind": "additive", "value_column": "score"}}
    quotas = {"feature": ["club"], "value": ["n"], "min": [0], "max": [1], "note": [SECRET]}
    first = common | {
        "data": {"columns": people | {"club": list("nnss"), "secret": [SECRET] * 4}},
        "constraints": {"size": {"max": 2}, "quota_table": {"columns": quotas}},
    }
    policy = {"kind": "optimized", "job_id": job(run, "optimization", first)}
    second = common | {"data": {"columns": people}, "policy": policy, "declined": ["A"]}
    assert SECRET in json.dumps(run("waiting_list", second)["terms"])
    made = make(run, run.job_id)
    assert SECRET.encode() not in b"".join(made.files.values())
    status, output = verify(tmp_path, made.files, write_json(tmp_path / "r.json", [first, second]))
    assert status == 0, output


@pytest.mark.slow
def test_a_pay_remedy_keeps_its_total_and_lists_nobody(run, tmp_path):
    file = ROOT / "app/examples/staff.csv"
    request = {"value_column": "salary", "group_columns": ["gender"], "control_columns": ["grade"]}
    result = run(
        "value_audit", request | {"data": run.upload(file), "id_column": "id", "remedy": {}}
    )
    made = make(run, run.job_id)
    copied = made.json(result_file(run.job_id))
    assert result["remedy"]["adjusted_people"] and copied["remedy"] == result["remedy"]
    assert copied["people"] == [] and b"The largest adjustments" not in made.files["report.html"]
    assert verify(tmp_path, made.files, file)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda release: release.name)
def test_the_jobs_of_an_earlier_release_go_into_a_dossier(release, tmp_path):
    settings = Settings(database_url=(url := f"sqlite:///{tmp_path}/release.db"))
    restore(release, url, tmp_path)
    upgrade(database := Database(settings))
    context = Context(database, settings, KEYS.partition(":")[0])
    with database.transaction() as connection:
        rows, _ = JOBS.page(
            connection, context.owner, cursor=None, limit=50, equal={"status": "succeeded"}
        )
    body = json.dumps({"name": "Old", "job_ids": [row.id for row in rows]}).encode()
    made = copies.read_bundle(context, copies.create(context, body)[0])
    database.close()
    assert made.files["report.html"].count(b"<article") == len(rows) > 2
    for each in made.manifest.jobs:
        assert not re.search(rb'"salt": "', made.files[result_file(each.id)])
