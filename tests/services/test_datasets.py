import openpyxl
import pytest

from app.core.errors import InvalidInput
from app.schemas.common import Data
from app.schemas.datasets import ReadOptions
from app.services.datasets import store_dataset


def test_a_job_refuses_a_doubtful_column_only_when_it_uses_it(run, tmp_path):
    (path := tmp_path / "a.csv").write_text("id;score;pay\nA;0,1;5\n\nB;0,30000000000000004;#N/A\n")
    table = run.context().table(Data(**run.upload(path)))
    assert table.numbers("score").tolist() == [0.1, 0.1 + 0.2]
    with pytest.raises(InvalidInput, match='Column "pay", row 2: "#N/A"'):
        table.numbers("pay")


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("Ann,7\nBo,6\n", {"header_row": 0}, 2),
        ("id,2024\nBo,6\n", {"header_row": 1}, 1),
        ("name, first;score, raw\nLee, Ann;1,5\n", {"separator": "semicolon"}, 1),
        ('id,note\n1,"a\n2,b"\n3,c\n', {"multiline_cells": True}, 2),
    ],
)
def test_no_job_runs_until_the_upload_settles_a_doubt(run, tmp_path, content, options, rows):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(InvalidInput, match=f"The upload left a doubt.*`{min(options)}"):
        run.context().table(Data(**run.upload(path)))
    dataset = store_dataset(run.context(), path, "a", ReadOptions(**options))
    assert run.context().table(Data(dataset_id=dataset.id)).rows == rows


def test_formulas_without_results_are_not_missing_values(run, tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "score"], ["A", 1], ["B", "=B2*2"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    table = run.context().table(Data(**run.upload(tmp_path / "a.xlsx")))
    assert table.ids("id") == ["A", "B"]
    with pytest.raises(InvalidInput, match=r'"score" has empty cells.*save it'):
        table.missing("score")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("dropout.csv", 4424, 37),
        ("compas.csv", 7214, 8),
        ("fico.csv", 1578, 4),
        ("hsb2.csv", 200, 11),
    ],
)
def test_published_files_are_read_as_they_are(run, shared_data, name, rows, columns):
    dataset = store_dataset(run.context(), shared_data(name), name)
    assert (dataset.rows, len(dataset.columns), dataset.warnings) == (rows, columns, [])
