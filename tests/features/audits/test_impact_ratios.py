import pytest

from app.core.errors import InvalidInput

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
