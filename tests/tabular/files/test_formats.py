import gzip
import io
import json
import uuid
import zipfile
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from app.core.errors import InvalidInput, TooLarge
from app.core.text import as_text
from app.tabular.files import json_lines, pieces

DATA = {
    "id": ["007", "12345678901234567890", " 3 "],
    "^.*$": [7.0, 1 / 3, 1.5e-12],
    "*": [1, None, -3],
    "hired": [True, False, None],
    "region": ["NA", " e\u0301 ", None],
}
INLINE = {name: [as_text(cell) for cell in cells] for name, cells in DATA.items()}


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    if str(cell).startswith("#"):
                        sheet.write_formula(row, column, "=NA()", None, cell)
                    else:
                        sheet.write(row, column, cell)
    return buffer.getvalue()


def parquet(columns):
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_parquet(buffer)
    return buffer.getvalue()


def saved(columns, format):
    rows = list(zip(*columns.values(), strict=True))
    if format == "xlsx":
        return workbook(Data=[list(columns), *rows])
    if format == "parquet":
        return parquet(columns)
    if format == "jsonl":
        lines = [json.dumps(dict(zip(columns, row, strict=True))) for row in rows]
    else:
        lines = [",".join(map(as_text, row)) for row in [columns, *rows]]
    return "\n".join(lines).encode()


FORMATS = pytest.mark.parametrize("format", ["csv", "xlsx", "parquet", "jsonl"])


@FORMATS
def test_a_value_means_what_it_does_inline(read, format):
    file = read(saved(DATA, format))
    assert (file.columns, file.options.format, file.warnings) == (INLINE, format, {})


@pytest.mark.parametrize("format", ["csv", "parquet", "jsonl"])
def test_floats_keep_every_digit(read, format):
    rng = np.random.default_rng(0)
    floats = (rng.normal(size=2000) * 10.0 ** rng.integers(-25, 25, 2000)).tolist()
    floats += [5e-324, 1e-4, 1e-5, 1e15, 1e16, 1.7e308, -0.0]
    assert read(saved({"x": floats}, format)).columns["x"] == [as_text(x) for x in floats]


@FORMATS
def test_limits(read, refusal, format):
    content = saved(DATA, format)
    assert read(content, limits={"max_rows": 3, "max_columns": 5}).columns == INLINE
    assert "EVENHAND_MAX_ROWS" in refusal(content, limits={"max_rows": 2})
    assert "EVENHAND_MAX_COLUMNS" in refusal(content, limits={"max_columns": 4})
    with pytest.raises(TooLarge, match="EVENHAND_MAX_DECOMPRESSED_BYTES"):
        read(saved({"x": ["a" * 1000] * 200}, format), limits={"max_decompressed_bytes": 100_000})


@pytest.mark.slow
@FORMATS
def test_a_damaged_file_is_read_or_refused_and_nothing_else(read, refusal, format):
    content, rng = saved(DATA, format), np.random.default_rng(1)
    for _ in range(40):
        damaged = bytearray(content)
        damaged[rng.integers(len(content))] = rng.integers(256)
        with suppress(InvalidInput, TooLarge):
            assert read(bytes(damaged)).columns
    assert refusal(content[:-8])
    assert refusal(rng.bytes(500), format=format)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


PACKERS = pytest.mark.parametrize(
    "pack",
    [gzip.compress, lambda content: zipped({"a/": "", "a/b": content, "__MACOSX/a/._b": "x"})],
    ids=["gzip", "zip"],
)


@FORMATS
@PACKERS
def test_a_packed_file_is_the_file_that_it_holds(read, format, pack):
    file = read(pack(saved(DATA, format)))
    assert (file.columns, file.options.format) == (INLINE, format)


@PACKERS
def test_a_packed_file_is_held_to_the_limit_and_must_be_whole(read, refusal, pack):
    content = b"a\n1\n" + b"\n" * 1_000
    assert read(pack(content), limits={"max_decompressed_bytes": 1_100}).columns == {"a": ["1"]}
    with pytest.raises(TooLarge, match="EVENHAND_MAX_DECOMPRESSED_BYTES"):
        read(pack(content), limits={"max_decompressed_bytes": 1_000})
    assert "cut short" in refusal(pack(content)[:-8])
    assert "Unpack it first" in refusal(pack(gzip.compress(content)))


def test_other_formats_are_named(refusal):
    assert '2 files ("a.csv", "b.csv")' in refusal(zipped({"a.csv": "a\n1", "b.csv": "a\n1"}))
    assert "Deflate" in refusal(zipped({"a.csv": "a\n1"}, zipfile.ZIP_BZIP2))
    assert "XLS workbook" in refusal(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
    assert "no brackets" in refusal('[\n {"a": 1}\n]')
    assert "Line 1 is not one whole JSON" in refusal('// export\n{"a": 1, "b": 2}')
    assert "`sheet` applies to xlsx" in refusal("a\n1\n", sheet="Data")


def test_several_sheets_need_a_choice(read, refusal):
    content = workbook(Notes=[["Read me"]], Empty=[], Data=[["a"], [1]])
    assert '"Notes", "Data". Choose one with `sheet`' in refusal(content)
    for choice in ("Data", " data", "3"):
        assert read(content, sheet=choice).columns == {"a": ["1"]}
    assert '"Notes", "Empty", "Data"' in refusal(content, sheet="0")
    assert read(workbook(Empty=[], Data=[["a"], [1]])).options.sheet == "Data"


def test_error_cells_are_not_empty_ones(read):
    rows = [
        ["Title"],
        [],
        [None, "id", "x", "y"],
        [None, "A", 1, 2],
        [None, "B", "#N/A", "#DIV/0!"],
    ]
    file = read(workbook(Data=rows))
    assert file.columns == {"id": ["A", "B"], "x": ["1", "#N/A"], "y": ["2", "#DIV/0!"]}
    assert 'Column "x", row 2 (sheet row 5): "#N/A"' in file.warnings["error_cell"]
    assert read(workbook(Data=rows), missing_values=["#N/A"]).columns["x"] == ["1", ""]


def test_numbers_typed_as_text_do_not_change_a_sheets_own(read):
    content = workbook(Data=[["x", "y", "day"], [1.234, 0.5, datetime(2024, 5, 1)], ["2,5", 1]])
    expected = {"x": [1.234, 2.5], "y": [0.5, 1], "day": [None, None]}
    assert read(content).numbers == read(content, decimal="comma").numbers == expected
    assert read(content).columns["day"] == ["2024-05-01", ""]
    assert "ambiguous_number" in read(workbook(Data=[["x"], [0.5], ["1,234"]])).warnings


def test_a_sheets_thousands_that_were_typed_as_text(read):
    content = workbook(Data=[["pay"], ["52.000"], ["61.250,5"], ["1.234"]])
    assert read(content).numbers["pay"] == [52000, 61250.5, 1234]


def test_parquet_types(read):
    columns = {
        "single": pl.Series([0.7, float("nan")], dtype=pl.Float32),
        "long": pl.Series([2**64 - 1, 0], dtype=pl.UInt64),
        "decimal": [Decimal("100.00"), Decimal("0.50")],
        "category": pl.Series(["a", None], dtype=pl.Categorical),
        "moment": [datetime(2024, 5, 1), datetime(2024, 5, 1, 9, 30)],
        "nested": [[1], []],
    }
    file = read(parquet(columns))
    assert file.columns == {
        "single": ["0.7", ""],
        "long": [str(2**64 - 1), "0"],
        "decimal": ["100", "0.5"],
        "category": ["a", ""],
        "moment": ["2024-05-01", "2024-05-01 09:30:00"],
    }
    assert '"nested"' in file.warnings["nested_column"]


def test_json_lines_may_differ_in_keys_and_types(read, monkeypatch):
    monkeypatch.setattr(json_lines, "BATCH_CELLS", 1)
    file = read(
        f'\ufeff{{"a": {10**30}, "c": 1}}\r\n\n{{"b": NaN, "a": "x"}}\n{{"b": 2.0, "c": {{}}}}'
    )
    assert file.columns == {"a": [str(10**30), "x", ""], "b": ["", "", "2"]}
    assert '"c"' in file.warnings["nested_column"]


@pytest.mark.parametrize(
    "line",
    [
        '{"a": 1',
        '{"a": 1} {"a": 2}',
        "[1]",
        '{"a": 1, "a": 2}',
        r'{"a": "\ud83d"}',
        r'{"\ud83d": 1}',
    ],
)
def test_a_bad_json_line_is_named(refusal, line):
    assert refusal('{"a": 0}\n' + line).startswith("Line 2 ")


def test_parquet_uuids_are_their_usual_text(read):
    id_, buffer = uuid.UUID("f81d4fae-7dec-11d0-a765-00a0c91e6bf6"), io.BytesIO()
    pq.write_table(pa.table({"id": pa.array([id_.bytes, None], pa.uuid()), "n": [1, 2]}), buffer)
    assert read(buffer.getvalue()).columns["id"] == [str(id_), ""]


def test_parquet_bytes_are_text_or_left_out(read):
    file = read(parquet({"name": ["é".encode()], "photo": [b"\xff"]}))
    assert file.columns == {"name": ["é"]}
    assert 'Column "photo" holds' in file.warnings["unreadable_column"]


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (pa.array([0], pa.timestamp("ms", "-03:30")), "1969-12-31 20:30:00-03:30"),
        (pa.array([0], pa.timestamp("ms", "Asia/Tokyo")), "1970-01-01 09:00:00+09:00"),
        (pa.array([1], pa.timestamp("ns", "UTC")), "1970-01-01 00:00:00.000000001+00:00"),
        (pa.array([Decimal("1" * 45)], pa.decimal256(50, 2)), "1" * 45),
        (pa.array([Decimal("1.50")], pa.decimal256(10, 2)), "1.5"),
        (pa.array([Decimal("1E-10")], pa.decimal256(50, 12)), "0.0000000001"),
        (pa.array([Decimal(0)], pa.decimal256(50, 12)), "0"),
        (pa.array([time(9, 30)]), "09:30:00"),
        (pa.array([None]), ""),
        (pa.array([0], pa.timestamp("ms", "Mars/Olympus")), None),
    ],
)
def test_one_parquet_column_never_spoils_the_file(read, array, text):
    pq.write_table(pa.table({"x": array, "n": [1]}), buffer := io.BytesIO())
    file = read(buffer.getvalue())
    assert file.columns == {"n": ["1"]} | ({} if text is None else {"x": [text]})
    assert ("unreadable_column" in file.warnings) == (text is None)


def test_a_formulas_zero_is_no_result_in_a_workbook_that_was_never_calculated(read):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "passed"])
        for row, result in enumerate([1, 0], start=1):
            sheet.write_number(row, 0, row)
            sheet.write_formula(row, 1, f"=IF(A{row + 1}=1,1,0)", None, result)
    file = read(buffer.getvalue())
    assert file.columns == {"id": ["1", "2"], "passed": ["1", ""]}
    assert "save it" in file.warnings["uncalculated_formulas"]


@pytest.mark.parametrize(
    "cells",
    [[7.0, -0.0, 1 / 3, 1.5e-12, 1e16, None], [1, None, -3], [2**53 + 1, 1], [np.inf, 2.5]],
)
def test_numbers_that_stay_typed_have_the_texts_that_they_would_inline(read, monkeypatch, cells):
    monkeypatch.setattr(pieces, "MAX_DISTINCT", 1)
    buffer, texts = io.BytesIO(), list(map(as_text, cells))
    pq.write_table(pa.table({"x": cells}), buffer)
    column = read(buffer.getvalue()).stored["x"]
    assert list(column.pick(np.array([1, 0]))) == [texts[1], texts[0]]
    assert column.blank().tolist() == [cell is None for cell in cells]
    assert (column.texts(), column.local_numbers()) == (texts, {})


def test_a_long_sheet_is_read_as_its_first_rows_are(read):
    cells = [1 / 3, 7, 1e17, 1.5e-12, True, " e\u0301 ", "a_x000D_", datetime(2024, 5, 1), "#N/A"]
    rows = [[None, *cells, cell, None if k else 1] for k, cell in enumerate(cells)]
    header = [None, *"abcdefghijk"]
    short = read(workbook(Data=[[], header, *rows])).columns
    long = read(workbook(Data=[[], header, *[*rows, []] * 20])).columns
    assert long == {name: texts * 20 for name, texts in short.items()}
    assert short["j"][:4] == [as_text(1 / 3), "7", str(10**17), "1.5e-12"]


def test_a_sheets_far_corner_is_refused_before_the_sheet_is_loaded(read):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["id", "A"])
        sheet.write_blank("XFD1048575", None, book.add_format({"bold": True}))
    assert read(buffer.getvalue()).columns == {"id": ["A"]}
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["id", "A"])
        sheet.write("XFD1048575", 1)
    with pytest.raises(TooLarge):
        read(buffer.getvalue())


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("windows-1252", "Müller"), ("windows-1250", "Łukasz"), ("cp932", "山田"), ("utf-16", "Zoë")],
)
def test_a_file_that_is_not_utf_8_is_shown_in_each_encoding_that_fits(read, encoding, name):
    content = ("who,n\n" + "plain,1\n" * 2_000 * (encoding != "utf-16") + f"{name},2\n").encode(
        encoding
    )
    with pytest.raises(InvalidInput) as caught:
        read(content)
    assert name in caught.value.members["encodings"][encoding]
