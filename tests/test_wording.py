import pytest

from app.core.text import name_group
from app.reports import words
from app.reports.parts import Cell, Report, Table
from app.reports.wording import in_form_words, reworded


@pytest.mark.parametrize(
    ("message", "read"),
    [
        ("Give `label_column`.", "Give “Outcome column”."),
        ("Use `skip_footer=2`.", "Use “Rows to skip at the end” set to 2."),
        ("Use `score_direction=lower`.", "Use “Which scores lead to a yes?” set to “Low scores”."),
        ("Use `ragged_rows=true`.", "Use “Accept rows of different lengths” ticked."),
        ("Use `tolerance=0.07`.", "Use “Tolerance” set to 7 points."),
        ('It is stored (id "0663e6").', "It is stored."),
        ("It is 5 (EVENHAND_MAX_ROWS).", "It is 5, which whoever runs the service can change."),
        ("See `models/1`.", "See model 2."),
        ("See `models/1/threshold`.", "See “Cut-off score” of model 2."),
        ("See `limits.min_impact_ratio`.", "See “Lowest impact ratio”."),
        (
            '"5" disk" needs `threshold`, as "a"',
            '"5" disk" needs “Cut-off score”, as "a"',
        ),
    ],
)
def test_a_field_is_called_by_its_label(message, read):
    assert reworded(message) == read


def test_a_label_is_that_of_the_jobs_own_form():
    assert reworded("`label_column`", ["ValueAuditRequest"]) == "“True amount column”"


@pytest.mark.parametrize(
    "own", ["label_column", "small_group", "`x`", "`missing`", "quotas/1", "id_column 2"]
)
def test_a_users_text_is_never_changed(own):
    for written in (f'"{own}"', words.quoted(own), words.name(own)):
        assert reworded(f"{written} needs `threshold`") == f"{written} needs “Cut-off score”"
    message = f"In {name_group({own: own})}."
    assert in_form_words(message) == message


def test_a_message_of_an_earlier_release_gets_labels_too():
    old = 'It needs label_column for equalized_odds. Or else, set missing to "drop".'
    assert in_form_words(old) == (
        "It needs “Outcome column” for equalized odds. Or else, run it with “If a cell that is "
        "needed is empty” set to “Leave that row out, and count it”."
    )


def test_every_part_of_a_report_is_reworded():
    def report(field):
        table = Table(field, [field], [[Cell("1", field, flagged=True)]], field, 1)
        return Report(title="A", tables=[table], method=[field])

    assert reworded(report("`threshold`")) == report("“Cut-off score”")
