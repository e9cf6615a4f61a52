import csv
import io
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.core.errors import InvalidInput
from app.core.text import as_text
from app.tabular.files import delimited, grid, text

CLEAN = "id,région,score,hired\n007,Québec,0.5,yes\n008,NA,12.25,no\n009,None,,no\n"
COLUMNS = {
    "id": ["007", "008", "009"],
    "région": ["Québec", "NA", "None"],
    "score": ["0.5", "12.25", ""],
    "hired": ["yes", "no", "no"],
}
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "byte-order mark": "\ufeff" + QUOTED,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "padded": CLEAN.replace(",", "\u00a0 , "),
    "padded quotes": QUOTED.replace(",", ", "),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separator in one row": CLEAN.replace("yes\n", "yes,\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "separator hint": "sep=;\n" + EUROPEAN,
}


def assert_clean(file):
    assert file.columns | {"score": COLUMNS["score"]} == COLUMNS
    assert file.numbers["score"] == [0.5, 12.25, None]


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_is_the_clean_file(read, form):
    file = read(SAVED_AS[form])
    assert_clean(file)
    assert file.types == {"id": "integer", "région": "text", "score": "number", "hired": "boolean"}
    assert not file.warnings


@pytest.mark.parametrize(
    "content",
    [
        "Applicants\n" + CLEAN,
        "Applicants,,,\n,,,\n" + CLEAN,
        "Applicants, spring, 2024\n\n" + EUROPEAN,
        "Exported,2024-05-01\nRows,3\n\n" + CLEAN,
        "Person,,Result,Final\n" + CLEAN,
    ],
)
def test_a_title_is_left_out_with_a_warning(read, content):
    file = read(content)
    assert_clean(file)
    assert list(file.warnings) == ["title_skipped"]
    assert file.options.header_row == content.count("\n") - 3


def test_a_header_that_could_be_data_needs_header_row(read, refusal):
    content = "Results\nid,2023,2024\nA,1,2\n"
    assert "`header_row=2`" in read(content).warnings["header_like_data"]
    file = read(content, header_row=2)
    assert (file.columns, file.warnings) == ({"id": ["A"], "2023": ["1"], "2024": ["2"]}, {})
    assert "line 9 is empty" in refusal(content, header_row=9)


def test_a_file_without_a_header(read):
    assert "`header_row=0`" in read("A,1\nB,2\n").warnings["header_like_data"]
    assert read("A,1\nB,2\n", header_row=0).columns["column_2"] == ["1", "2"]


def test_a_name_may_also_be_a_value(read):
    assert not read("female,math\nmale,1\nfemale,2\n").warnings


def test_columns_without_names_keep_their_data(read):
    assert read(",sex\nA,F\nB,M\n").columns == {"column_1": ["A", "B"], "sex": ["F", "M"]}
    file = read("id,score,\nA,1,see note\nB,2,\n")
    assert file.columns["column_3"] == ["see note", ""]
    assert list(file.warnings) == ["unnamed_column"]


def test_names_are_never_patterns(read):
    names = ["x^2", "*", "^.*$", "cells", "line", "../a"]
    file = read(",".join(names) + "\n1,2,3,4,5,6\n")
    assert file.columns == {name: [str(i)] for i, name in enumerate(names, start=1)}


def test_one_column(read, refusal):
    file = read("name\nAnn Lee\n\nBo; Jr\nCy\n")
    assert file.columns == {"name": ["Ann Lee", "Bo; Jr", "Cy"]}
    assert "blank_rows" in file.warnings
    assert "`separator`" in refusal("score\n1,5\n2,5\n")
    assert read("score\n1,5\n2,5\n", separator="semicolon").numbers == {"score": [1.5, 2.5]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a,b,c\n1,2,3\n\n4,5\n", 'Line 4 ends before column "c"'),
        ("id,pay\nA,900\nB,1,200\n", 'Line 3 runs past the last column, "pay"'),
        ("id,pay,note\nA,900,\nB,1,200,\nC,5,x\n", "Line 3 runs past"),
        ("id,pay,\nA,900,\nB,1,200,\nC,5,\n", "Line 3 runs past"),
        ('id,name\n1,"Ann\n2,Bo\n', "Line 2 has a quote that is not closed"),
        ('id,name\n1,"Ann\n2,"Bo"\n3,Cy\n', "Line 2 has a quote that is not closed"),
        ('id,name\n1,"Ann" \n', "with no space after it"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        (" \n,,\n", "empty"),
    ],
)
def test_what_is_ambiguous_is_refused_by_its_place(refusal, content, words):
    assert words in refusal(content)


def test_options_settle_short_rows_units_and_notes(read):
    assert read("a,b\n1,2\n3\n4,5\n", ragged_rows=True).columns["b"] == ["2", "", "5"]
    content = "id,pay\n,EUR\nA,2\nB,3\n\nSource: payroll\n"
    assert "`skip_rows=1`" in read(content, skip_footer=1).warnings["text_among_numbers"]
    assert read(content, skip_footer=1, skip_rows=1).columns == {
        "id": ["A", "B"],
        "pay": ["2", "3"],
    }


def test_quotes_inside_cells(read):
    file = read('id,note\n1,5" tall\n2, "a, ""b""\r\nc"\n3,"d,e"\n4,6" wide\n')
    assert file.columns["note"] == ['5" tall', 'a, "b"\nc', "d,e", '6" wide']
    assert "Line 2" in read('id,note\n1,"a\n2,b"\n3,c\n').warnings["rows_inside_cell"]


def test_text_is_utf8_unless_encoding_says_otherwise(read, refusal):
    for encoding in ("windows-1252", "utf-16", "utf-16-le"):
        assert "`encoding`" in refusal(CLEAN.encode(encoding))
        assert read(CLEAN.encode(encoding), encoding=encoding).columns == COLUMNS
    assert "caf\ufffd" in refusal(b"a\nb\ncaf\xe9\n")
    for unknown in ("klingon", "zlib", "punycode", "a\0"):
        assert "Set `encoding`" in refusal(CLEAN, encoding=unknown)


def test_lines_are_counted_across_blocks(read, refusal, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 40)
    monkeypatch.setattr(grid, "BATCH_CELLS", 10)
    content = "id,note\n" + "".join(f'r{i},"x\ny"\n\ns{i},z\n' for i in range(60))
    assert read(content, skip_footer=20).columns["note"] == ["x\ny", "z"] * 50
    assert "Line 242 ends" in refusal(content + "cut")


@pytest.mark.slow
@settings(max_examples=80)
@given(
    st.lists(
        st.lists(st.text('ab ,;"\n\t\x1f\u0301', max_size=4), min_size=2, max_size=2), min_size=1
    ),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_writes_is_read_back(read, rows, quoting, separator):
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=quoting, delimiter=separator)
    writer.writerows([["id", "x", "y"], *([i, *row] for i, row in enumerate(rows))])
    columns = read(buffer.getvalue()).columns
    assert columns["x"] == [as_text(x) for x, _ in rows]
    assert columns["y"] == [as_text(y) for _, y in rows]


def test_the_column_limit_counts_up_to_the_last_cell_with_text(read, refusal):
    limits = {"max_columns": 2}
    assert read("a,b,,,,\n1,2,,,,\n", limits=limits).columns == {"a": ["1"], "b": ["2"]}
    assert "EVENHAND_MAX_COLUMNS" in refusal(",,,,a\n1\n2\n", limits=limits)


def test_two_separators_that_both_fit_are_pointed_out(read):
    content = "name, first;score, raw\nLee, Ann;1,5\nKim, Bo;2,5\n"
    assert "`separator=semicolon`" in read(content).warnings["ambiguous_separator"]
    file = read(content, separator="semicolon")
    assert (file.numbers["score, raw"], file.warnings) == ([1.5, 2.5], {})


@pytest.mark.parametrize("title", ["", "Spring intake\n"])
def test_a_tab_at_the_end_of_a_quoted_name_is_no_separator(read, title):
    file = read(title + 'id;"evening\t";score\n1;0;7\n2;1;8\n3;1;9\n')
    assert list(file.columns) == ["id", "evening", "score"]
    assert "ambiguous_separator" not in file.warnings


def test_an_unclosed_quote_does_not_hide_the_separator(refusal):
    assert "Line 2 has a quote" in refusal('id;name\n1;"Ann\n' + "2;Bo\n" * 9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "options"),
    [
        *((line, {}) for line in ("", ",,", " ,\x1f,", '"7","a,""b""",""', '7, "a,b",1')),
        *((line, {}) for line in ('7,"a\nb",1', '7,"a" ,1', '7,"a"b,1', '7,5" disk,1', '7,"a,1')),
        *((line, {}) for line in ("7,a", "7,a,1,", "7,a,1,2", "\ufeff7,e\u0301,n/a", "Total,,")),
        ("7,a", {"ragged_rows": True}),
        ("7,a,NA", {"missing_values": ["NA"], "skip_rows": 230}),
        ("", {"skip_footer": 60}),
    ],
)
def test_blocks_are_read_as_their_rows_would_be_one_by_one(read, monkeypatch, line, options):
    rows = [f"{k},{'ab'[k % 2]},{k / 8}" for k in range(400)]
    content = "\n".join(["id,group,score", *rows[:350], line, *rows[350:], line])
    regular, runs = delimited._regular, []
    monkeypatch.setattr(text, "BLOCK", 1_000)

    def outcome(reader):
        monkeypatch.setattr(delimited, "_regular", reader)
        try:
            file = read(content, **options)
        except InvalidInput as error:
            return error.detail
        return file.columns, file.numbers, file.types, file.warnings

    in_blocks = outcome(lambda *block: runs.append(regular(*block)) or runs[-1])
    assert any(runs)
    assert in_blocks == outcome(lambda *_: None)
