import pytest

from app.tabular import stored


def table(*cells, separator=";"):
    return f"id{separator}x\n" + "".join(f'r{i}{separator}"{c}"\n' for i, c in enumerate(cells))


@pytest.mark.parametrize("most_distinct", [1, stored.MAX_DISTINCT])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1,5", "-2,25", "3", "", "1,5E-03"], ["1.5", "-2.25", "3", "", "1.5E-03"]),
        (["1.234,5", "1.234", "1,234"], ["1234.5", "1234", "1.234"]),
        (["1,234.5", "1.234", "1,234"], ["1234.5", "1.234", "1234"]),
        (["1,234,567", "12,34,567", "1,234"], ["1234567", "1234567", "1234"]),
        (["1\u00a0234,5", "12 345"], ["1234.5", "12345"]),
        (["1'000", "500"], ["1000", "500"]),
        (["0,123", "1,234"], ["0.123", "1.234"]),
        (["1.0", "0.0", "", "-12.00"], ["1", "0", "", "-12"]),
        (["1,5", "n/a"], ["1.5", "n/a"]),
    ],
)
def test_numbers_that_leave_no_doubt(read, monkeypatch, written, meant, most_distinct):
    monkeypatch.setattr(stored, "MAX_DISTINCT", most_distinct)
    assert read(table(*written)).columns["x"] == meant


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12345678901234567890"],
        ["1.0", "1.1", "1.10"],
        ["123 456 789", "987 654 321"],
        ["12.345.678", "23.456.789"],
        ["01.02.2024", "10.0.0.1"],
        ["Lee, Ann", "1,5", "Bo", "Cy"],
        ["1,5", "2.5"],
        ["12%", "$5"],
    ],
)
def test_anything_else_stays_as_written(read, cells):
    assert read(table(*cells)).columns["x"] == cells


def test_a_comma_before_three_digits_needs_decimal(read):
    content = table("900", "1,234", separator=",")
    file = read(content)
    assert file.types["x"] == "text"
    doubt = file.warnings["ambiguous_number"]
    assert 'Column "x", row 2 (line 3): "1,234" could be 1.234 or 1234' in doubt
    assert read(content, decimal="point").columns["x"] == ["900", "1234"]
    assert read(content, decimal="comma").columns["x"] == ["900", "1.234"]


def test_a_point_before_three_digits_is_in_doubt_beside_semicolons(read, refusal):
    content = table("900", "1.234")
    assert '"1.234" could be 1.234 or 1234. Set `decimal=point`' in refusal(content)
    assert read(content, decimal="comma").columns["x"] == ["900", "1234"]
    assert read(content, decimal="point").columns["x"] == ["900", "1.234"]
    for separator in ",\t":
        assert read(table("900", "1.234", separator=separator)).columns["x"] == ["900", "1.234"]


def test_other_columns_settle_the_decimal_mark(read, refusal):
    file = read("pay;score\n1.234;0,5\n")
    assert file.columns == {"pay": ["1234"], "score": ["0.5"]}
    assert file.options.decimal == "comma"
    assert '"1.234" was read as 1234' in file.warnings["numbers_rewritten"]
    assert read("pay;score\n1.234;0.5\n").columns["pay"] == ["1.234"]
    assert "`decimal=" in refusal("pay;a;b\n1.234;0.5;0,5\n")
    assert "`decimal=" in refusal("gpa\tchoices\n1.234\t1,2\n")
    assert read('gpa,choices\n1.234,"1,2"\n').columns["gpa"] == ["1.234"]


def test_only_listed_texts_are_missing(read):
    content = table("1", "NA", "2", "3")
    assert 'row 2 (line 3): "NA"' in read(content).warnings["text_among_numbers"]
    assert "error_cell" in read(table("north", "#N/A")).warnings
    file = read(content, missing_values=[" NA", ".*"])
    assert (file.columns["x"], file.types["x"]) == (["1", "", "2", "3"], "integer")


@pytest.mark.parametrize("typed", ["north.", "ｎｏｒｔｈ", "nor th", "north\u200b"])
def test_values_that_nearly_match_are_pointed_out(read, typed):
    doubt = read(table("north", "south", typed)).warnings["similar_values"]
    assert f'row 3 (line 4): "{typed}" is nearly "north"' in doubt
    assert not read(table("north", "North", "A+", "A-")).warnings


PEOPLE = "id,sex,score\n" + "".join(f"r{i},{'FM'[i % 2]},{i}.5\n" for i in range(8))


@pytest.mark.parametrize(
    ("footer", "rows"),
    [
        ("Total,,32", 1),
        ("TOTAL:,all,32", 1),
        (",,32", 1),
        ("Mean,all,4", 1),
        ("Total,,32\nNote,,", 2),
    ],
)
def test_a_totals_row_is_refused_until_it_is_settled(read, refusal, footer, rows):
    message = refusal(PEOPLE + footer)
    assert "row 9 (line 10)" in message
    assert f"`skip_footer={rows}`" in message
    assert read(PEOPLE + footer, skip_footer=rows).columns == read(PEOPLE).columns
    assert len(read(PEOPLE + footer, keep_totals=True).columns["id"]) == 8 + rows


def test_totals_above_the_data(refusal):
    assert "`skip_rows=1`" in refusal(PEOPLE.replace("\n", "\nTotal,all,32\n", 1))


def test_total_is_also_an_ordinary_value(read):
    assert not read("firm,score\nTotal,1\nShell,2\nTotal,3\n").warnings
    assert not read(PEOPLE + "r8,F,32\n").warnings
    file = read("firm,score\nBP,1\nShell,2\nTotal,7\n")
    assert file.columns["firm"] == ["BP", "Shell", "Total"]
    assert list(file.warnings) == ["possible_totals"]


def test_thousands_points_beside_semicolons_are_reported(read):
    doubt = read(table("1.234.567", "12.345.678")).warnings["numbers_rewritten"]
    assert '"1.234.567" was read as 1234567' in doubt
    assert not read(table("1.234,5", "2,5")).warnings


def test_the_remedy_for_totals_says_what_else_it_would_drop(refusal):
    assert "the last 2 rows, if none is data" in refusal(PEOPLE + "Subtotal,,32\nr8,F,1")
