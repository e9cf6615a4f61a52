import pytest

from app.tabular.files import pieces


def table(*cells, separator=";"):
    return f"id{separator}x\n" + "".join(f'r{i}{separator}"{c}"\n' for i, c in enumerate(cells))


@pytest.mark.parametrize("most_distinct", [1, pieces.MAX_DISTINCT])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1,5", "-2,25", "3", "", "1,5E-03"], [1.5, -2.25, 3, None, 1.5e-3]),
        (["1.234,5", "1.234", "1,234"], [1234.5, 1234, 1.234]),
        (["1,234.5", "1.234", "1,234"], [1234.5, 1.234, 1234]),
        (["1,234,567", "12,34,567", "1,234"], [1234567, 1234567, 1234]),
        (["1.234.567", "12.345.678"], [1234567, 12345678]),
        (["1\u00a0234,5", "12 345"], [1234.5, 12345]),
        (["1'000", "500"], [1000, 500]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1.0", "0.0", "", "-12.00"], [1, 0, None, -12]),
        (["1,5", "n/a"], [1.5, None]),
    ],
)
def test_numbers_are_read_and_their_cells_stay(read, monkeypatch, written, meant, most_distinct):
    monkeypatch.setattr(pieces, "MAX_DISTINCT", most_distinct)
    file = read(table(*written))
    assert (file.columns["x"], file.numbers["x"]) == (written, meant)
    assert "ambiguous_number" not in file.warnings


@pytest.mark.parametrize(
    "cells",
    [
        ["123 456 789", "987 654 321"],
        ["12.345.678", "23.456.789"],
        ["01.02.2024", "10.0.0.1"],
        ["Lee, Ann", "1,5", "Bo", "Cy"],
        ["12%", "$5"],
        ["$10", "$10-20", "$20+"],
    ],
)
def test_codes_and_words_are_no_numbers(read, cells):
    file = read(table(*cells))
    assert (file.columns["x"], file.numbers["x"]) == (cells, [None] * len(cells))


def test_a_column_with_both_marks_is_not_guessed_at(read):
    file = read(table("1,5", "2.5"))
    assert file.numbers["x"] == [None, 2.5]
    assert "`decimal=" in file.warnings["text_among_numbers"]


def test_a_comma_before_three_digits_needs_decimal(read):
    content = table("900", "1,234", separator=",")
    file = read(content)
    assert (file.types["x"], file.numbers["x"]) == ("text", [900, None])
    warning = file.warnings["ambiguous_number"]
    assert 'Column "x", row 2 (line 3): "1,234" could be 1.234 or 1234' in warning
    assert read(content, decimal="point").numbers["x"] == [900, 1234]
    assert read(content, decimal="comma").numbers["x"] == [900, 1.234]


def test_a_point_before_three_digits_is_no_number_beside_semicolons(read):
    content = table("900", "1.234")
    assert read(content).numbers["x"] == [900, None]
    assert "`decimal=point`" in read(content).warnings["ambiguous_number"]
    assert read(content, decimal="comma").numbers["x"] == [900, 1234]
    assert read(content, decimal="point").numbers["x"] == [900, 1.234]
    for separator in ",\t":
        assert read(table("900", "1.234", separator=separator)).numbers["x"] == [900, 1.234]


def test_other_columns_settle_the_decimal_mark(read):
    file = read("pay;score\n1.234;0,5\n")
    assert file.numbers == {"pay": [1234], "score": [0.5]}
    assert file.options.decimal == "comma"
    assert "it is read as 1234" in file.warnings["ambiguous_number"]
    assert read("pay;score\n1.234;0.5\n").numbers["pay"] == [1.234]
    assert read("pay;a;b\n1.234;0.5;0,5\n").numbers["pay"] == [None]
    assert read("gpa\tchoices\n1.234\t1,2\n").numbers["gpa"] == [None]
    assert read('gpa,choices\n1.234,"1,2"\n').numbers["gpa"] == [1.234]


def test_money_follows_its_signs_custom_unless_the_file_says_otherwise(read):
    assert read("pay;x\n$52,000;0.5\n").numbers["pay"] == [52000]
    assert read("pay;x\n52.000 €;0,5\n").numbers["pay"] == [52000]
    assert "`decimal=" in read("pay;x\n€1,459;0,5\n").warnings["ambiguous_number"]
    assert read("pay;x\n€1,459;0,5\n", decimal="comma").numbers["pay"] == [1.459]
    assert read("pay;x\n$3.459;1\n", decimal="point").numbers["pay"] == [3.459]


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
