"""Workbooks, read back as a spreadsheet program would."""

import io
import re

import numpy as np
import openpyxl
import polars as pl
import pytest

from app.catalog import job_kinds
from app.core.errors import InvalidInput
from app.jobs.downloads import job_table
from app.reports.workbook import writing
from app.reports.workbook.sheets import as_number
from app.reports.workbook.writing import Sheet, write_workbook
from app.services.results import StoredResult
from tests.reports.cases import hostile

HIRING = {"group_columns": ["group"], "prediction_column": "hired"}


def workbook(run, of="main"):
    return openpyxl.load_workbook(io.BytesIO(job_table(run.context(), run.job_id, "xlsx", of)))


def records(sheet):
    """The rows under the frozen headings, each as its cells by heading."""
    headings, *rows = sheet.iter_rows(min_row=int(sheet.freeze_panes[1:]) - 1)
    return [dict(zip([each.value for each in headings], row, strict=True)) for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize("kind", job_kinds().values(), ids=lambda kind: kind.name)
def test_every_kind_has_its_finding_first_and_then_tables_for_a_reader(run, kind):
    result = run(kind.name, kind.example)
    first, *tables, _ = workbook(run, kind.workbook)
    assert first["B1"].value == result["finding"]["headline"]
    assert tables
    for sheet in tables:
        rows = records(sheet)
        assert 0 < len(rows[0]) <= 20
        assert not [heading for heading in rows[0] if re.search(r"\w[._][a-z]", heading)]
        texts = [
            cell.value for row in rows for cell in [*row.values()][1:] if cell.data_type == "s"
        ]
        assert not [text for text in texts if re.fullmatch(r"[-−<>+\d.,%]+", text)]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["audit", "value_audit", "assignment"])
def test_users_text_is_never_a_formula_or_a_number(run, kind):
    request = hostile(kind)
    for cells in request["data"]["columns"].values():
        names = {"_under": "=1+1", "北京大学": "007", "القاهرة": "12"}
        cells[:] = [names.get(cell, cell) for cell in cells]
    run(kind, request)
    cells = [cell for sheet in workbook(run) for row in sheet.iter_rows() for cell in row]
    assert {"=1+1", "007", "12"} <= {cell.value for cell in cells}
    assert {cell.data_type for cell in cells} == {"s", "n"}


@pytest.mark.slow
def test_an_audit_has_all_its_groups_as_numbers_and_its_cautions_first(run):
    names = [f"g{k}" for k in range(310)]
    columns = {"group": names * 4, "hired": [1] * 310 + [0] * 930}
    result = run("audit", {"data": {"columns": columns}, **HIRING})
    book = workbook(run)
    rows = records(book["Selection by group"])
    assert sorted(row["Group: group"].value for row in rows) == sorted(names)
    rate, high = rows[-1]["Selection rate"], rows[-1]["Selection rate: to"]
    assert (rate.value, rate.number_format, high.number_format) == (0.25, "0.0%", "0.0%")
    assert high.value == pytest.approx(0.6994, abs=5e-4)  # Wilson's upper end for 1 of 4.
    cautions = sum(each["severity"] == "caution" for each in result["warnings"])
    labels = [label for label, _ in book["Finding"].values if label]
    assert cautions and labels[: cautions + 1] == ["Finding", *["Caution"] * cautions]


@pytest.mark.slow
def test_periods_and_strata_have_every_group_in_a_sheet_and_as_csv(run):
    rng = np.random.default_rng(0)
    people = pl.DataFrame(
        {
            "group": rng.choice(list("abcdefg"), 700),
            "office": rng.choice(["east", "west"], 700),
            "month": rng.choice(["2025-01", "2025-02"], 700),
            "hired": rng.integers(0, 2, 700),
        }
    ).with_columns(day=pl.col("month") + "-15")
    request = {"data": {"columns": people.to_dict(as_series=False)}, **HIRING}
    more = {"control_columns": ["office"], "period": {"column": "day", "every": "month"}}
    run("audit", request | more)
    book = workbook(run)
    for of, by, field, heading in (
        ("periods", "month", "period", "Period"),
        ("strata", "office", "stratum.office", "office"),
    ):
        expected = sorted(people.group_by(by, "group").agg(pl.col("hired").sum()).rows())
        table = pl.read_csv(job_table(run.context(), run.job_id, "csv", of))
        assert sorted(table[field, "group.group", "selected"].rows()) == expected
        rows = records(book[of.capitalize()])
        shown = [(row[heading].value, row["group"].value, row["Selected"].value) for row in rows]
        assert sorted(shown) == expected
    run("audit", request)
    with pytest.raises(InvalidInput, match="has no periods"):
        job_table(run.context(), run.job_id, "csv", "periods")


@pytest.mark.slow
def test_all_candidates_are_listed_once_beside_their_own_columns(run):
    columns = {"id": range(400), "v": range(400), "zip": [f"{k:05}" for k in range(400)]}
    request = {
        "data": {"columns": {name: list(cells) for name, cells in columns.items()}},
        "id_column": "id",
        "carry_columns": ["zip", "v"],
        "utility": {"kind": "additive", "value_column": "v"},
    }
    run("optimization", request | {"constraints": {"size": {"max": 2}}})
    book = workbook(run)
    rows = [[cell.value for cell in row.values()][:4] for row in records(book["Candidates"])]
    assert rows == [[str(k), f"{k:05}", k, "yes" if k > 397 else "no"] for k in range(400)]
    assert [sheet.title for sheet in book if "Candidates" in sheet.title] == ["Candidates"]
    run("optimization", request | {"family": "linear", "constraints": {"size": {"max": 2}}})
    assert "one example of a draw" in workbook(run, "selected").active["A2"].value


def test_the_list_of_teams_to_post_comes_without_marks(run):
    run("teams", job_kinds()["teams"].example)
    assert [next(sheet.values) for sheet in workbook(run)] == [("Team", "Member")]


def test_too_long_a_workbook_is_refused_before_its_rows_are_read(run, monkeypatch):
    run("draw", job_kinds()["draw"].example)
    monkeypatch.setattr(writing, "MOST_CELLS", 10)
    monkeypatch.delattr(StoredResult, "frame")
    with pytest.raises(InvalidInput, match="at least 12"):
        workbook(run)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("−1,234.50", (-1234.5, "#,##0.00")),
        ("45.2%", (0.452, "0.0%")),
        ("0", (0, "0")),
        ("1.5e-07", (1.5e-7, "0.0E+00")),
        ("<0.0001", (1e-4, '"<"0.0000;"<"-0.0000')),
        ("007", None),
        ("1234567890123456", None),
        ("3 of 4", None),
    ],
)
def test_a_figure_becomes_the_number_that_looks_the_same(text, number):
    assert as_number(text) == number


def test_a_tab_never_has_part_of_a_name_or_what_excel_forbids():
    titles = ["Against “Hispanic or Latino (Not Hispanic)”", "Against “A/B [x]”", "Same", "same"]
    written = write_workbook([Sheet(title, ["A"], [], 0) for title in titles])
    book = openpyxl.load_workbook(io.BytesIO(written))
    assert book.sheetnames == ["Against …", "Against “A B x ”", "Same", "same1"]
    assert book.worksheets[0]["A1"].value == titles[0]
