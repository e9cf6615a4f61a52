import pytest

from app.reports import words


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (0, "0.0%"),
        (-1e-17, "0.0%"),
        (1e-5, "<0.1%"),
        (0.99999, ">99.9%"),
        (1, "100.0%"),
        (None, "–"),
    ],
)
def test_only_nothing_and_everything_read_as_such(share, text):
    assert words.percent(share) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-0.0, "0"),
        (4.441e-16, "0"),
        (-0.123456, "−0.1235"),
        (1234567.8, "1,234,568"),
        (1e100, "1e+100"),
    ],
)
def test_numbers(value, text):
    assert words.number(value) == text


def test_rounding_never_crosses_a_bound_or_a_mark():
    assert words.at_most(0.1301, 2) == "0.14"
    assert words.at_most(0.13, 2) == "0.13"
    assert words.at_least(0.1399, 2) == "0.13"
    assert words.ratio(0.79996, below=True) == "0.799"
    assert words.level(0.999999) == "99.9999%"
    assert words.exact(0.1 + 0.2) == "0.30000000000000004"


def test_unprintable_characters_are_spelled_out():
    assert words.name("a\tb\x00\u202e") == "a\\tb\\x00\\u202e"


def test_right_to_left_names_are_isolated():
    assert words.name("שלום") == "\u2068שלום\u2069"


def test_labels_that_differ_only_in_what_is_cut_stay_distinct():
    labels = words.labels(["x" * 150 + middle + "x" * 150 for middle in "ab"], 20)
    assert len(set(labels)) == 2
    assert max(len(line) for label in labels for line in label.splitlines()) < 25


def test_a_code_is_named_with_its_column():
    assert words.group_phrase({"sex": "1"}) == "sex “1”"
    assert words.group_phrase({"race": "Asian"}) == "“Asian”"


def test_a_gap_within_its_limit_never_reads_as_beyond_it():
    cases = [(0.0005, 0.0005), (0.0005 - 1e-12, 0.0005), (0.0126, 0.0126), (0.02, 0.02), (0.3, 0.1)]
    assert [words.points_within(*c) for c in cases] == ["0.05", "0.05", "1.26", "2.0", "30.0"]
