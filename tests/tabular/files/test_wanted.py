"""Keeping some columns changes nothing about them. Reading the whole file is the reference."""

import io
from dataclasses import replace

import orjson
import pytest

from app.core.errors import InvalidInput, TooLarge
from app.schemas.datasets import ReadOptions
from app.services.datasets import store_dataset
from app.settings import Settings
from app.tabular.files import read, text
from app.tabular.files.extract import SIGNATURE, write_extract
from app.tabular.files.parts import read_parts
from app.tabular.files.prepared import prepare
from app.tabular.files.reading import Options

WANTED = ["SEX", "hired", "score", "no such column"]
PLAIN = [["name", "sex", "pay", "hired", "score", "note"]] + [
    [f"Person {k}", "FM"[k % 2], str(1000 + 7 * k), "yn"[k % 3 > 0], str(k % 9), "x" * (k % 2)]
    for k in range(600)
]
PAY = sum(int(row[2]) for row in PLAIN[1:])


def edited(changes):
    rows = [list(row) for row in PLAIN]
    for (row, column), cell in changes.items():
        rows[row][column] = cell
    return rows


FILES = {
    "a total": [*PLAIN, ["Total", "F", str(PAY), "y", "3", ""]],
    "a sum with no label": [*PLAIN, ["", "F", str(PAY), "y", "3", ""]],
    "a sum in money": [
        [*r[:2], f"${r[2]}", *r[3:]] for r in [*PLAIN, ["", "F", PAY, "y", "3", ""]]
    ],
    "a sum above blank rows": [*PLAIN, ["", "F", str(PAY), "y", "3", ""], *[[""] * 6] * 900],
    "a sum on top": [PLAIN[0], ["", "F", str(PAY), "y", "3", ""], *PLAIN[1:]],
    "a subtotal in the middle": edited({(400, 0): "Subtotal North"}),
    "an average": [*PLAIN, ["Average", "", str(PAY // 600), "y", "4", ""]],
    "a mark in another column": edited(
        {(k, 4): "1.250" for k in range(1, 601)} | {(500, 2): "7,5"}
    ),
    "a row with only a name": edited({(450, k): "" for k in range(1, 6)}),
    "blank rows": [*PLAIN[:450], [], [""] * 6, *PLAIN[450:]],
    "a short row": [*PLAIN[:450], PLAIN[450][:5], *PLAIN[451:]],
    "a long row": [*PLAIN[:450], [*PLAIN[450], "y"], *PLAIN[451:]],
    "stray separators": [*PLAIN[:450], *[[*row, ""] for row in PLAIN[450:]]],
    "a title": [["Total pay of all staff"], [], *PLAIN],
    "a name used twice": edited({(0, 2): "score"}),
    "no name": edited({(0, 0): ""}),
    "a cell of two lines": edited({(598, 0): '"two\nlines"'}),
}


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 6_000)

    def saved(rows):
        (path := tmp_path / "a.csv").write_text("".join(";".join(row) + "\n" for row in rows))
        return path

    return saved


def outcome(path, names):
    spool = io.BytesIO()
    try:
        file = prepare(path, Options(), names, Settings(), spool)
    except InvalidInput as error:
        return error.detail
    kept = [c for c in file.columns if c.name.startswith(("sex", "hired", "score"))]
    columns = [(replace(c, parts={}), read_parts(c.parts, spool)) for c in kept]
    return file.sha256, file.rows, file.totals, replace(file.options, decimal=None), columns


@pytest.mark.parametrize("name", FILES)
def test_other_columns_count_as_they_do_in_the_whole_file(saved, name):
    path = saved(FILES[name])
    assert outcome(path, WANTED) == outcome(path, None) != outcome(saved(PLAIN), None)


def test_an_ordinary_file_has_only_its_wanted_columns_prepared(saved, monkeypatch):
    finished, finish = [], read.finish_columns

    def note(cells, reading):
        finished.extend(cells.names.values())
        return finish(cells, reading)

    monkeypatch.setattr(read, "finish_columns", note)
    path = saved(edited({(0, 2): "Total pay", (7, 0): "Allen", (9, 2): "#N/A"}))
    file = prepare(path, Options(), WANTED, Settings(), io.BytesIO())
    assert finished == ["sex", "hired", "score"]
    assert (file.left_out, file.warnings) == (["name", "Total pay", "note"], [])


def test_an_extract_is_stored_as_its_file_would_be_and_holds_no_other_cell(run, saved, tmp_path):
    path = saved(FILES["a total"])
    (sent := tmp_path / "sent").write_bytes(write_extract(path, Options(), WANTED, Settings()))
    own = {"id", "created_at"}
    direct = store_dataset(run.context(), path, "a", columns=WANTED).model_dump(exclude=own)
    assert store_dataset(run.context(), sent, "a").model_dump(exclude=own) == direct
    account, _, parts = sent.read_bytes().removeprefix(SIGNATURE).partition(b"\n")
    places = [place for c in orjson.loads(account)["columns"] for place in c["parts"].values()]
    assert sum(end - start for start, end in places) == len(parts)
    assert b"Person" not in account
    with pytest.raises(InvalidInput, match="takes no option"):
        store_dataset(run.context(), sent, "a", ReadOptions(skip_rows=1))


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.update(rows=599),
        lambda file: file.update(rows=10**9),
        lambda file: file.update(sha256="<b>"),
        lambda file: file.update(totals=[[600], []]),
        lambda file: file.update(left_out=["sex"]),
        lambda file: file["columns"][0].update(parts={}),
        lambda file: file["columns"][0].update(first_values=[]),
        lambda file: file["columns"][0]["parts"].update(codes=file["columns"][2]["parts"]["codes"]),
        lambda file: file["columns"][0]["parts"].update(values=[0, 10**12]),
    ],
)
def test_an_extract_that_does_not_fit_together_is_refused(run, saved, tmp_path, change):
    extract = write_extract(saved(PLAIN), Options(), WANTED, Settings())
    account, _, parts = extract.removeprefix(SIGNATURE).partition(b"\n")
    change(file := orjson.loads(account))
    (sent := tmp_path / "sent").write_bytes(SIGNATURE + orjson.dumps(file) + b"\n" + parts)
    with pytest.raises((InvalidInput, TooLarge)):
        store_dataset(run.context(), sent, "a")
