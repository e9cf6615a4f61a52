"""A citizens' panel from an organizer's own files, and what its lottery says of the chances."""

import itertools

import numpy as np
import polars as pl
import pytest

import evenhand
from app.core.errors import InvalidInput
from app.features.selection.lottery.schemas import LotteryRequest
from app.features.selection.shared.lotteries import find_lottery
from app.features.selection.shared.population import read_population
from app.storage.owned import DATASETS
from tests.reports.cases import report

ADDRESS = {"each": ["primary_address1", "primary_zip"], "max": 1, "name": "One from each home"}
AGES = {
    "data": {"columns": {"id": list("ABCDEF"), "age": [18, 29, 30, 59, 60, 91]}},
    "id_column": "id",
}


def exactly(places, **more):
    return {"constraints": {"size": {"min": places, "max": places}} | more}


def chances(result):
    return [row["probability"] for row in result["candidates"]]


def table(*rows, headings=("feature", "value", "min", "max")):
    return {"rows": [dict(zip(headings, row, strict=True)) for row in rows]}


def share_apart(result):
    pairs = {p for s in result["policy"]["sets"] for p in itertools.combinations(s["members"], 2)}
    count = len(result["candidates"])
    return 1 - 2 * len(pairs) / (count * (count - 1))


@pytest.mark.slow
def test_an_organizer_s_two_files_give_a_lowest_chance_of_one_in_eleven(run, shared_data):
    quotas = run.upload(shared_data("panel-quotas.csv"))
    pool = {"data": run.upload(shared_data("panel-people.csv")), "id_column": "nationbuilder_id"}
    result = run("lottery", pool | exactly(22, quota_table=quotas, limits=[ADDRESS]))
    assert result["min_probability"] == pytest.approx(1 / 11, abs=1e-6)
    assert (result["warnings"], result["converged"]) == ([], True)
    assert result["never_together"] == pytest.approx(share_apart(result))
    assert result["never_together"] < 0.02

    with run.database.transaction() as connection:
        DATASETS.delete(connection, "", quotas["dataset_id"])
    later = {"policy": {"kind": "optimized", "job_id": run.job_id}, "carry_columns": ["last_name"]}
    page = report(run, "draw", pool | later | {"seed_text": "7"})
    assert page.lead == "The draw selected 22 of 150 candidates, and meets the rules."
    assert (page.result["warnings"], len(page.result["constraints_met"])) == ([], 22)
    assert any(row[:1] and row[0].startswith("One from each home") for row in page.rows)
    first = page.result["selected"][0]
    assert f"{first} (last_name{first[1:]})" in str(page.rows)


@pytest.mark.parametrize(
    "rules",
    [
        {
            "quota_table": table(
                ("age", "18-29", 1, 1), ("age", "30 to 59", 0, 0), ("age", "60+", 2, None)
            )
        },
        {
            "quota_table": table(
                *[("Age", "18–29", 1, 1), ("Age", "30-59", None, 0), ("Age", "60-99", 0, 5)],
                headings=("Category", "Feature", "Min", "Max"),
            )
        },
        {
            "limits": [
                {"where": {"age": {"max": 29}}, "max": 1},
                {"where": {"age": {"min": 30, "max": 59}}, "max": 0},
            ]
        },
    ],
)
def test_a_range_of_ages_includes_both_its_ends(run, rules):
    result = run("lottery", AGES | exactly(3, **rules))
    assert chances(result) == pytest.approx([0.5, 0.5, 0, 0, 1, 1])
    assert [warning["code"] for warning in result["warnings"]] == ["impossible_candidates"]


def test_the_client_takes_a_path_or_a_frame_as_the_quota_table(service, tmp_path):
    quotas = pl.DataFrame(table(("age", "18-29", 1, 1), ("age", "30+", 1, 1))["rows"])
    quotas.write_csv(path := tmp_path / "quotas.csv")
    with evenhand.connect(service.url) as client:
        for given in (quotas, path):
            rules = exactly(2, quota_table=given)
            found = client.lottery(pl.DataFrame(AGES["data"]["columns"]), id_column="id", **rules)
            assert chances(found.to_dict()) == [0.5] * 2 + [0.25] * 4


def test_someone_whom_a_quota_table_does_not_list_is_pointed_out(run):
    quotas = table(("age", "18-29", 1, 2), ("age", "31+", 1, 2))
    (warning,) = run("lottery", AGES | exactly(3, quota_table=quotas))["warnings"]
    assert warning["code"] == "unlisted_value" and '"30"' in warning["message"]


@pytest.mark.parametrize(
    ("quotas", "words"),
    [
        (table(("age", 18, 1), headings=("feature", "value", "min")), "headings must have"),
        (table(("age", 18, 0, 1), ("age", 29, "a", 1)), 'row 2: "a" is not a number'),
        (table(("age", 18, 0.5, 1)), 'row 1: "0.5" is not a whole number'),
        (table(("age", 18, None, None)), "Row 1: give `min`, `max` or both"),
        (table(("age", None, 0, 1)), "row 1: the value is missing"),
        (table(("age", 18, 0, 1), ("sex", "F", 0, 1)), 'row 2 of `quota_table`.*"sex"'),
        (table(("age", "0-15", 1, 1)), 'row 1 of `quota_table`: No row has "0-15"'),
        (
            table(("age", 18, 0, 1, 1), headings=("feature", "value", "min", "max", "min_flex")),
            "`min_flex` is 1, which is above `min`",
        ),
    ],
)
def test_a_fault_in_a_quota_table_is_named_with_its_row(run, quotas, words):
    with pytest.raises(InvalidInput, match=words) as caught:
        run("lottery", AGES | exactly(3, quota_table=quotas))
    assert caught.value.pointer == "/constraints/quota_table"


def test_a_household_is_a_combination_of_which_a_part_may_be_empty(run):
    columns = {"street": ["Elm", "elm", "Elm", "Oak"], "flat": [None, None, "2", None]}
    rules = exactly(3, limits=[{"each": ["street", "flat"], "max": 1}])
    assert chances(run("lottery", {"data": {"columns": columns}} | rules)) == [0.5, 0.5, 1, 1]
    columns["street"][3] = None
    with pytest.raises(InvalidInput, match="row 4: the value is missing"):
        run("lottery", {"data": {"columns": columns}} | rules)


@pytest.mark.slow
def test_hardly_any_two_of_200_can_never_meet_on_a_panel_of_20(run):
    result = run("lottery", {"candidates": list(range(200))} | exactly(20))
    assert set(chances(result)) == {0.1}
    held = np.zeros(200)
    for each in result["policy"]["sets"]:
        held[np.array(each["members"], dtype=int)] += each["probability"]
    assert held == pytest.approx(0.1, abs=1e-12)
    assert share_apart(result) < 0.005


def test_unequal_chances_are_put_down_to_those_who_are_named(run):
    request = {"candidates": list("ABCD")} | exactly(2, include=["A"], exclude=["B"])
    headline, notes, _ = run("lottery", request)["finding"].values()
    assert headline == (
        "The chance is 50.0% for 2 candidates, 1 is chosen by name, and 1 has no chance."
    )
    assert (
        "1 is in every draw and 1 is in none. Equal chances for the others would be 50.0%."
        in notes[2]
    )
    assert "whole people" not in " ".join(notes)


def test_a_lottery_says_when_it_may_leave_places_empty(run):
    rules = {"size": {"max": 3}, "limits": [{"where": {"age": {"min": 0}}, "max": 2}]}
    notes = run("lottery", AGES | {"constraints": rules})["finding"]["notes"]
    assert "Not every draw fills all 3 places: on average 2 are filled." in " ".join(notes)


def test_each_constraint_is_shown_with_its_range_over_all_the_sets(run):
    young = {"column": "age", "value": "18-30", "min": 1, "name": "Young"}
    budget = {"column": "age", "max": 150}
    rules = exactly(3, quotas=[young], budget=budget, exclude=["F"])
    result = run("lottery", AGES | rules)
    ages = dict(zip(*AGES["data"]["columns"].values(), strict=True))
    sets = [[ages[id_] for id_ in each["members"]] for each in result["policy"]["sets"]]
    totals = {
        "size": [3],
        "quotas/0": [sum(age <= 30 for age in each) for each in sets],
        "budget": list(map(sum, sets)),
        "exclude": [0],
    }
    shown = {c["constraint"]: (c["lowest"], c["highest"]) for c in result["constraints_met"]}
    assert shown == {path: (min(own), max(own)) for path, own in totals.items()}


def test_a_draw_shows_the_constraint_that_it_misses_first(run):
    rules = exactly(2, budget={"column": "age", "max": 40})
    page = report(run, "draw", AGES | rules | {"policy": {"kind": "set", "members": ["A", "B"]}})
    missed = page.rows.index(['The total of "age"', "at most 40", "47", "no"])
    assert page.rows[missed + 1] == ["The number selected", "exactly 2", "2", "yes"]


def test_the_free_seats_of_a_panel_are_shared_among_those_who_are_left(run):
    request = LotteryRequest.model_validate(AGES | exactly(3, include=["C"]))
    context = run.context()
    found = find_lottery(
        read_population(request, context),
        request.constraints,
        context,
        seed=0,
        time_limit=60,
        staying=["A", "B"],
        declined=["C"],
    )
    assert found.equal_chance == pytest.approx(1 / 3)
    assert sorted("".join(each.members) for each in found.policy.sets) == ["ABD", "ABE", "ABF"]
