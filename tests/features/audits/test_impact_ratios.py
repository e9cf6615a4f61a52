import io

import openpyxl
import pytest

from app.core.errors import InvalidInput
from app.jobs.downloads import job_table
from tests.reports.cases import report

# Sex, race, applicants, selected.
APPLICANTS = [
    ("F", "A", 100, 60),
    ("F", "B", 100, 30),
    ("M", "A", 100, 75),
    ("M", "B", 100, 45),
    ("M", "C", 4, 4),
    (None, "A", 10, 0),
    ("F", "Declined", 6, 0),
]


def selections(**options):
    rows = [
        {"sex": sex, "race": race, "hired": person < selected}
        for sex, race, size, selected in APPLICANTS
        for person in range(size)
    ]
    fields = {"group_columns": ["sex", "race"], "prediction_column": "hired"}
    return {"data": {"rows": rows}, "unknown_values": ["declined"]} | fields | options


def scoring(scores, groups, **options):
    data = {"columns": {"sex": groups, "score": scores}}
    return {"data": data, "group_columns": ["sex"], "score_column": "score"} | options


def column(table, field):
    return [category[field] for category in table["groups"]]


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def test_a_table_for_each_column_and_their_intersection(run):
    result = run("impact_ratios", selections())

    sex, race, both = result["tables"]
    assert [t["columns"] for t in result["tables"]] == [["sex"], ["race"], ["sex", "race"]]
    assert [t["unknown"] for t in result["tables"]] == [10, 6, 16]
    assert (column(sex, "size"), column(sex, "selected")) == ([206, 204], [90, 124])
    assert column(sex, "impact_ratio") == pytest.approx([(90 / 206) / (124 / 204), 1])
    assert column(race, "size") == [210, 200, 4]
    assert both["reference_group"] == {"sex": "M", "race": "C"}
    assert column(both, "impact_ratio") == [0.6, 0.3, 0.75, 0.45, 1]
    assert result["groups"] == sex["groups"] + race["groups"] + both["groups"]
    assert (result["measure"], result["size"]) == ("selection_rate", 420)
    assert codes(result) == {"small_group"}


def test_an_excluded_category_is_listed_but_sets_no_standard(run):
    result = run("impact_ratios", selections(exclude_small_categories=True))

    both = result["tables"][-1]
    assert column(both, "impact_ratio") == [0.8, 0.4, 1, 0.6, None]
    assert column(both, "below_four_fifths") == [False, True, False, True, None]
    assert column(both, "excluded") == [False] * 4 + [True]
    assert both["groups"][-1]["rate"]["value"] == 1
    assert codes(result) == {"excluded_categories"}


def test_the_median_includes_unknowns_and_a_tie_is_not_above_it(run):
    result = run("impact_ratios", scoring([1, 4, 5, 3, 4, 8, 9], [*"FFFMMM", None]))
    assert (result["measure"], result["median_score"]) == ("scoring_rate", 4)
    (table,) = result["tables"]
    assert (column(table, "selected"), table["unknown"]) == ([1, 1], 1)

    result = run("impact_ratios", scoring([1, 2, 3, 4, 9, 9, 9], [*"FFMM", None, None, None]))
    assert column(result["tables"][0], "impact_ratio") == [None, None]
    assert "undefined_impact_ratio" in codes(result)


def test_a_threshold_makes_it_a_selection(run):
    result = run("impact_ratios", scoring([1, 2, 3, 4], [*"FFMM"], threshold=2))
    assert (result["measure"], result["median_score"]) == ("selection_rate", None)
    assert column(result["tables"][0], "impact_ratio") == [0.5, 1]


def test_weights_count_as_people(run):
    request = scoring([1, 2, 3, 4, 5], [*"FMFM", None], weight_column="n")
    request["data"]["columns"]["n"] = [5, 1, 1, 2, 3]
    repeated = scoring([1] * 5 + [2, 3, 4, 4, 5, 5, 5], [*"FFFFFMFMM", None, None, None])
    weighted, plain = run("impact_ratios", request), run("impact_ratios", repeated)
    assert weighted["median_score"] == plain["median_score"] == 2.5
    assert weighted["tables"] == plain["tables"]


def test_sampling_weights_give_the_intervals_of_the_effective_sample(run):
    request = scoring([1, 0, 1, 0, 1], [*"FFMM", None], threshold=1, weight_column="n")
    request["data"]["columns"]["n"] = [100, 300, 50, 50, 1500]
    (table,) = run("impact_ratios", request | {"weights_are": "sampling"})["tables"]
    assert column(table, "size") == pytest.approx([400**2 / (100**2 + 300**2), 2])
    assert column(table, "share") == pytest.approx([0.2, 0.05])
    assert column(table, "impact_ratio") == pytest.approx([0.5, 1])
    assert table["groups"][0]["rate"]["high"] > 0.8


def test_a_missing_score_is_refused_or_dropped(run):
    request = scoring([1, None, 3, 4], [*"FFM", None])
    with pytest.raises(InvalidInput, match='"score", row 2'):
        run("impact_ratios", request)
    result = run("impact_ratios", request | {"missing": "drop"})
    assert (result["dropped_rows"], result["tables"][0]["unknown"]) == (1, 1)


def test_a_column_of_unknowns_gives_an_empty_table(run):
    result = run("impact_ratios", scoring([1, 2], [None, ""], unknown_values=["n/a"]))
    assert result["tables"] == [
        {"columns": ["sex"], "unknown": 2, "reference_group": None, "groups": []}
    ]
    assert codes(result) == {"one_group", "unused_unknown_values"}


def test_a_column_named_twice_is_refused(run):
    with pytest.raises(InvalidInput, match="twice"):
        run("impact_ratios", selections(group_columns=["sex", "SEX"]))


def tallies(counts, **options):
    """A request on each category's (selected, people)."""
    rows = [
        {"race": name, "hired": hired, "n": selected if hired else size - selected}
        for name, (selected, size) in counts.items()
        for hired in (True, False)
    ]
    names = {"group_columns": ["race"], "prediction_column": "hired", "weight_column": "n"}
    return {"data": {"rows": rows}} | names | options


def finding(run, counts, **options):
    found = run("impact_ratios", tallies(counts, **options))["finding"]
    assert len(found["headline"].split()) <= 35
    return found["headline"], found["notes"]


def test_the_headline_names_a_flagged_category_however_small(run):
    headline, _ = finding(run, {"White": (80, 160), "Black": (65, 130), "Asian": (0, 29)})
    assert headline == (
        "The impact ratio is below four fifths for “Asian” (0.000, among only 29 people)."
    )


def test_the_headline_has_the_tables_ratio_where_the_highest_rate_is_among_few(run):
    page = report(
        run, "impact_ratios", tallies({"White": (80, 160), "Black": (39, 130), "Asian": (15, 20)})
    )
    assert page.lead.endswith("for “Black” (0.400) and “White” (0.667).")
    assert {("Black", "0.400"), ("White", "0.667")} <= {(r[0], r[-1]) for r in page.rows if r}
    assert "1 of the table's 2 flags would remain" in page.sections["finding"]
    assert "0.600" not in page.sections["finding"]


def test_the_headline_says_when_every_flag_rests_on_one_person(run):
    headline, notes = finding(run, {"White": (100, 200), "Black": (100, 200), "Asian": (1, 1)})
    assert headline.endswith("“White” (0.500), but only against a highest rate among 1 person.")
    assert "none of the table's 2 flags would remain" in notes[0]


def test_many_flagged_categories_are_counted_and_a_note_names_them_all(run):
    counts = {f"People number {k}": (10 + k, 100) for k in range(20)}
    headline, notes = finding(run, counts | {"White": (50, 100)})
    assert headline.endswith("in 20 of 21 categories, and lowest for “People number 0” (0.200).")
    assert all(
        f"“{name}” ({selected / 50:.3f})" in notes[-1] for name, (selected, _) in counts.items()
    )


def test_a_tiny_lowest_category_does_not_stand_alone_for_many(run):
    counts = {f"People number {k}": (10 + k, 100) for k in range(20)}
    headline, _ = finding(run, counts | {"White": (50, 100), "Asian": (0, 4)})
    assert headline.endswith("“Asian” (0.000, among only 4 people) and “People number 0” (0.200).")


def test_a_name_that_is_too_long_stays_out_of_the_headline(run):
    headline, _ = finding(run, {"Very " * 30 + "long": (10, 100), "White": (50, 100)})
    assert headline.endswith("in 1 of 2 categories, and as low as 0.200.")


def test_a_headline_without_flags_says_that_a_category_was_left_out(run):
    counts = {"White": (500, 1000), "Black": (500, 1000), "Asian": (0, 30)}
    headline, _ = finding(run, counts, exclude_small_categories=True)
    assert headline.startswith("None of the 2 categories") and "1 other was left out" in headline


@pytest.mark.parametrize(
    ("selected", "start", "ratio"),
    [(39_999, "The impact ratio is below", "0.799"), (40_000, "No category's", "0.800")],
)
def test_four_fifths_is_a_screen_that_rounding_does_not_move(run, selected, start, ratio):
    headline, notes = finding(run, {"Black": (selected, 100_000), "White": (50_000, 100_000)})
    assert headline.startswith(start) and ratio in headline
    assert "not a legal finding" in notes[0]


def test_where_a_yes_is_a_harm_the_other_category_is_flagged(run):
    headline, notes = finding(run, {"Black": (300, 1000), "White": (600, 1000)}, favorable="no")
    assert headline.endswith("for “White” (0.571).")
    assert "the good outcome is not to be selected" in notes[-1]


def test_the_report_and_the_workbook_state_the_same_details(run):
    asked = selections(tool_name="=Ranker", employer="The employer", auditor="The auditor")
    asked |= {"audit_date": "2025-03-31", "distribution_date": "2024-06-01", "data_source": "2024"}
    page = report(run, "impact_ratios", asked)
    sheet = openpyxl.load_workbook(io.BytesIO(job_table(run.context(), run.job_id, "xlsx")))[
        "Impact ratios"
    ]
    details = [row[:2] for row in sheet.values][-6:]
    assert details == [
        ("Tool", "=Ranker"),
        ("Distribution date", "1 June 2024"),
        ("Employer", "The employer"),
        ("Auditor", "The auditor"),
        ("Date of the audit", "31 March 2025"),
        ("Source of the data", "2024"),
    ]
    assert sheet.cell(sheet.max_row - 5, 2).data_type == "s"
    assert all(text in page.sections["finding"] for pair in details for text in pair)
