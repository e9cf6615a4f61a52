import csv
import hashlib
import io

import openpyxl
import polars as pl
import pytest

from app.catalog import job_kinds
from app.core.errors import InvalidInput
from app.jobs.downloads import job_table
from app.reports.table import write_csv

VALUED = {"utility": {"kind": "additive", "value_column": "v"}}
SECOND = {"policy": {"kind": "set", "members": [2]}}


def table(run, kind, request):
    run(kind, request)
    return list(csv.DictReader(io.StringIO(job_table(run.context(), run.job_id).decode())))


def test_formulas_stay_text_and_numbers_stay_numbers(run):
    ids = ["=1+1", "@cmd", "-5", "+x"]
    request = {
        "candidates": ids,
        "utility": {"kind": "table", "sets": [{"members": ids[:1], "value": -1}]},
        "policy": {"kind": "linear", "probabilities": 0},
    }
    rows = table(run, "evaluation", request)
    assert [row["id"] for row in rows] == ["'=1+1", "'@cmd", "-5", "'+x"]
    assert rows[0]["emc"] == "-1.0"


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whatever_separates_them(separator):
    ids = [
        "x;=1+1;",
        "＝1+1",
        "＠a",
        "x; \t+1+1",
        "x\n-1+1",
        'x;"=1+1";',
        "x;;＋1;－a",
        "Lee-Kim; A",
    ]
    written = write_csv(pl.DataFrame({"a;=b": ids, "again": ids})).decode()
    cells = [c for row in csv.reader(io.StringIO(written), delimiter=separator) for c in row]
    assert not [cell for cell in cells if cell.lstrip(' \t"').startswith(tuple("=+-@＝＋－＠"))]
    assert written.replace("'", "") == pl.DataFrame({"a;=b": ids, "again": ids}).write_csv()
    assert written.endswith("Lee-Kim; A,Lee-Kim; A\n")


def test_nested_fields_become_columns_once(run):
    columns = table(run, "comparison", job_kinds()["comparison"].example)[0]
    assert "predicted.expected_utility" in columns
    assert any(name.startswith("predicted.price_of_parity.") for name in columns)
    assert "predicted.price_of_parity" not in columns


@pytest.mark.parametrize(
    ("kind", "more", "selected"),
    [
        ("optimization", VALUED | {"constraints": {"size": {"max": 1}}}, ["false", "true"]),
        ("evaluation", VALUED | SECOND, ["false", "true"]),
        ("evaluation", VALUED | {"policy": {"kind": "linear", "probabilities": 0.5}}, ["", ""]),
        ("explanation", VALUED | SECOND | {"candidate": 1}, ["false", "true"]),
        ("draw", SECOND, ["false", "true"]),
        ("lottery", {"constraints": {"size": {"max": 1}}}, ["", ""]),
        ("waiting_list", VALUED | SECOND | {"declined": [2]}, ["true", "false"]),
    ],
)
def test_every_selection_has_who_was_selected_and_their_groups(run, kind, more, selected):
    columns = {"v": [1, 2], "team": ["=a", "b"], "team.size": ["x", "y"]}
    request = {"data": {"columns": columns}, "group_columns": ["team", "team.size"]}
    rows = table(run, kind, request | more)
    assert next(iter(rows[0])) == "id"
    assert [row["selected"] for row in rows] == selected
    assert [(row["group.team"], row["group.team.size"]) for row in rows] == [
        ("'=a", "x"),
        ("b", "y"),
    ]
    assert "group" not in table(run, kind, {"data": {"columns": columns}} | more)[0]


def test_a_lottery_s_workbook_of_sets_gives_its_commitment(run):
    request = {"candidates": ["007", "=a", "Zoë"], "constraints": {"size": {"min": 2, "max": 2}}}
    commitment, sets = run("lottery", request)["commitment"], {}
    book = openpyxl.load_workbook(io.BytesIO(job_table(run.context(), run.job_id, "xlsx", "sets")))
    for number, _, tickets, id_ in list(book.active.values)[1:]:
        sets.setdefault((number, tickets), []).append(id_)
    lines = sorted(
        ("".join(f" {len(id_.encode())}:{id_}" for id_ in sorted(ids)), tickets)
        for (_, tickets), ids in sets.items()
    )
    text = "".join(f"{tickets}{members}\n" for members, tickets in lines)
    assert hashlib.sha256(text.encode()).hexdigest() == commitment
    run("draw", {"candidates": [1, 2]} | SECOND)
    with pytest.raises(InvalidInput, match="kind draw has no table of sets"):
        job_table(run.context(), run.job_id, "csv", "sets")


def test_the_workbook_of_impact_ratios_is_for_a_reader_and_the_csv_for_a_program(run):
    columns = {"sex": ["F", "F", "M", None], "hired": [1, 0, 1, 1], "n": [2, 1, 4, 3]}
    names = {"group_columns": ["sex"], "prediction_column": "hired", "weight_column": "n"}
    assert "rate.value" in table(run, "impact_ratios", {"data": {"columns": columns}} | names)[0]
    workbook = openpyxl.load_workbook(io.BytesIO(job_table(run.context(), run.job_id, "xlsx")))
    assert [(*row[1:3], row[5], *row[8:]) for row in workbook["Impact ratios"].values] == [
        ("Category", "People", "Selection rate (%)", "Impact ratio", "Note"),
        ("F", 3, 66.67, 0.667, "Below four fifths"),
        ("M", 4, 100, 1, "Highest rate"),
        ("Unknown category", 3, None, None, "In no rate or ratio"),
    ]
