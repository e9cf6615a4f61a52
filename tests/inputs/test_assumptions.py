"""A default reading is refused where a column's own words speak against it."""

import pytest

from app.core.errors import InvalidInput

# Of those who got a decision, 30% of each group were hired. Half of F withdrew.
STATUS = ["Hired"] * 15 + ["Rejected"] * 35 + ["Withdrew"] * 50 + ["Hired"] * 30 + ["Rejected"] * 70
GROUP = ["F"] * 100 + ["M"] * 100


def about(**columns):
    return {"data": {"columns": {"g": GROUP, **columns}}, "group_columns": ["g"]}


@pytest.mark.parametrize("kind", ["audit", "impact_ratios"])
@pytest.mark.parametrize("word", ["Withdrew", "Application withdrawn", "PENDING", "no_show"])
def test_a_list_does_not_make_a_withdrawal_a_rejection(run, kind, word):
    status = [word if each == "Withdrew" else each for each in STATUS]
    request = about(s=status) | {"prediction_column": "s", "positive_prediction": ["Hired"]}
    with pytest.raises(InvalidInput, match=f'row 51: "{word}" may mean neither.*other_predictions'):
        run(kind, request)


@pytest.mark.parametrize(("mark", "rates"), [("leave_out", [0.3, 0.3]), ("no", [0.15, 0.3])])
def test_its_mark_decides_what_a_withdrawal_is(run, mark, rates):
    fields = {"prediction_column": "s", "positive_prediction": ["Hired"]}
    marks = {"other_predictions": {"Rejected": "no", "Withdrew": mark}}
    groups = run("audit", about(s=STATUS) | fields | marks)["groups"]
    assert [each["rates"]["selection_rate"]["value"] for each in groups] == rates


def test_withdrawals_that_a_filter_leaves_out_need_no_mark(run):
    request = about(s=STATUS) | {"prediction_column": "s", "positive_prediction": ["Hired"]}
    request["data"]["where"] = {"s": ["Hired", "Rejected"]}
    assert run("audit", request)["rows"] == 150


def test_an_outcome_that_is_pending_needs_a_mark(run):
    outcomes = ["Repaid", "Defaulted", "Pending", "Repaid"] * 50
    fields = {"prediction_column": "p", "label_column": "y", "positive_label": ["Repaid"]}
    with pytest.raises(InvalidInput, match=r'"Pending" may mean neither.*other_labels'):
        run("audit", about(p=[0, 1] * 100, y=outcomes) | fields)


@pytest.mark.parametrize(
    ("name", "no", "yes"), [("Rejected", 0, 1), ("is_flagged", "N", "Y"), ("s", "Paid", "Denied")]
)
def test_a_harm_is_not_taken_to_be_good(run, name, no, yes):
    cells = [yes] * 80 + [no] * 20 + [yes] * 50 + [no] * 50
    request = about(**{name: cells}) | {"prediction_column": name, "positive_prediction": yes}
    with pytest.raises(InvalidInput, match="favorable=no"):
        run("audit", request)
    assert run("audit", request | {"favorable": "no"})["reference_group"] == {"g": "M"}
    assert run("audit", request | {"favorable": "yes"})["reference_group"] == {"g": "F"}


@pytest.mark.parametrize("name", ["approved", "not_rejected"])
def test_any_other_yes_is_good(run, name):
    request = about(**{name: [0, 1] * 100}) | {"prediction_column": name}
    assert run("audit", request)["favorable"] == "yes"


def best_of(name, values):
    return {
        "data": {"columns": {name: values}},
        "utility": {"kind": "additive", "value_column": name},
        "constraints": {"size": {"max": 1}},
    }


@pytest.mark.parametrize("name", ["Rank", "final_rank", "PanelRanking"])
def test_the_last_in_rank_is_not_selected_as_the_best(run, name):
    with pytest.raises(InvalidInput, match="seems to hold ranks"):
        run("optimization", best_of(name, [1, 2.5, 2.5, 4]))


def test_a_policy_does_not_rank_by_the_highest_rank(run):
    request = {
        "data": {"columns": {"v": [9, 5, 1], "rank": [1, 2, 3]}},
        "utility": {"kind": "additive", "value_column": "v"},
        "policy": {"kind": "ranking", "column": "rank", "size": 1},
    }
    with pytest.raises(InvalidInput, match="seems to hold ranks"):
        run("evaluation", request)


@pytest.mark.parametrize("name", ["percentile_rank", "rank score", "Frank"])
def test_other_numbers_are_better_when_higher(run, name):
    people = run("optimization", best_of(name, [1, 2, 3]))["candidates"]
    assert [each["probability"] for each in people] == [0, 0, 1]


def test_a_selection_from_a_file_without_ids_says_how_rows_are_counted(run, tmp_path):
    (path := tmp_path / "people.csv").write_text("v\n3\n9\n")
    request = best_of("v", []) | {"data": run.upload(path)}
    finding = run("optimization", request)["finding"]
    assert "first row below the headings" in " ".join(finding["notes"][: finding["cautions"]])
