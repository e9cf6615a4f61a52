import io
from collections import Counter

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from app.catalog import job_kinds
from app.core.errors import Infeasible, InvalidInput
from app.examples.pupils import pupils
from app.features.selection.teams.schemas import TeamsRequest
from app.jobs.downloads import job_table
from app.web.asking import fill
from app.web.sections import forms
from tests.reports.cases import report
from tests.service import ROOT

KIND = job_kinds()["teams"]
MATH = {"kind": "additive", "value_column": "math"}
SUBJECTS = {"kind": "log_linear", "outcome_columns": ["math", "writing", "design"]}


def ask(frame=None, **fields):
    data = {"columns": (pupils() if frame is None else frame).to_dict(as_series=False)}
    return {"data": data, "id_column": "id", "teams": 7, "utility": MATH} | fields


def team_of(result):
    return {row["id"]: row["team"] for row in result["candidates"]}


def test_the_example_file_is_what_its_generator_gives():
    assert pl.read_csv(ROOT / "app/examples/pupils.csv").equals(pupils())


def test_the_example_s_best_split_is_the_one_worked_out_by_hand(run):
    page = report(run, "teams", KIND.example)
    teams = sorted((team["members"], team["value"]) for team in page.result["teams"])
    assert teams == [(["A", "C", "F"], 17), (["B", "D", "E"], 17)]
    assert [row["contribution"] for row in page.result["candidates"]] == [9, 8, 6, 5, 4, 2]
    assert page.lead == (
        "These 2 teams of 3 are worth 17 each, and no other split that the rules allow has a "
        "stronger weakest team."
    )


@pytest.mark.slow
def test_hsb2_in_40_teams_is_within_the_target_of_its_bound(run, shared_data):
    utility = {"kind": "log_linear", "outcome_columns": ["read", "write", "math"]}
    data = run.upload(shared_data("hsb2.csv"))
    result = run("teams", {"data": data, "id_column": "id", "teams": 40, "utility": utility})
    frame = pl.read_csv(shared_data("hsb2.csv")).with_columns(
        team=pl.col("id").cast(str).replace_strict(team_of(result))
    )
    totals = frame.group_by("team").agg(pl.col("read", "write", "math").sum(), pl.len())
    assert totals["len"].to_list() == [5] * 40
    value = np.log1p(totals["read", "write", "math"].to_numpy()).sum()
    assert result["objective_value"] == pytest.approx(value, abs=1e-9)
    assert result["upper_bound"] == pytest.approx(668.999036, abs=1e-6)
    assert 0 < result["optimality_gap"] <= 0.0018
    assert "raises their total by more than 0.00" in result["finding"]["headline"]


@pytest.mark.slow
def test_every_sort_of_rule_holds_and_no_order_of_rows_changes_the_teams(run):
    frame = pupils().with_columns(club=pl.int_range(28) % 9)
    quotas = {"rows": [{"feature": "gender", "value": "M", "min": 1, "max": None}]}
    fields = KIND.showcase.request | {
        "constraints": {
            "quotas": [{"column": "has_laptop", "value": "yes", "min": 1}],
            "limits": [{"each": "club", "max": 1}],
            "budget": {"column": "design", "max": 270},
            "quota_table": quotas,
        }
    }
    result = run("teams", ask(frame, **fields))
    team = team_of(result)
    assert team["P03"] == team["P17"] and len({team["P05"], team["P06"], team["P21"]}) == 3
    for each in result["teams"]:
        own = frame.filter(pl.col("id").is_in(each["members"]))
        assert 1 not in Counter(own["gender"]).values() and "M" in own["gender"]
        assert "yes" in own["has_laptop"] and own["design"].sum() <= 270
        assert own["club"].n_unique() == len(own) == 4
        assert each["means"]["math"] == own["math"].mean()
    assert [each["met"] for each in result["constraints_met"]] == [True] * 4
    assert run("teams", ask(frame.sort("math"), **fields))["teams"] == result["teams"]


def test_the_seed_and_not_the_order_decides_among_people_who_are_alike(run):
    utility, ids = {"kind": "pairwise", "pairs": []}, list("ABCDEFGH")

    def teams(ids, seed):
        return run("teams", {"candidates": ids, "utility": utility, "teams": 4, "seed": seed})[
            "teams"
        ]

    assert teams(ids, 0) == teams(ids[::-1], 0) != teams(ids, 1)


def test_the_list_to_post_has_names_and_no_marks_or_groups_even_if_they_are_carried(run):
    frame = pupils().with_columns(name="Pupil " + pl.col("id")).sort("math")
    utility = {"kind": "sum", "parts": [{"utility": MATH}]}
    carried = ["Math", "name", "gender"]
    result = run(
        "teams", ask(frame, utility=utility, group_columns=["gender"], carry_columns=carried)
    )
    posted = pl.read_csv(io.BytesIO(job_table(run.context(), run.job_id)))
    assert posted.columns == ["team", "id", "carried.name"]
    assert posted.equals(posted.sort("team", "id"))
    assert posted["carried.name"].to_list() == [f"Pupil {id_}" for id_ in posted["id"]]
    assert dict(posted["id", "team"].iter_rows()) == team_of(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "conflict", "words"),
    [
        (
            {
                "together": [["P01", "P02"], ["P08", "P09"], ["P02", "P03"]],
                "apart": [["P04", "P05"], ["P01", "P03"]],
            },
            ["together/0", "together/2", "apart/1"],
            '"P02", "P03" must be in one team; "P01", "P03" must be in different teams.',
        ),
        ({"together": [[f"P0{k}" for k in range(1, 6)]]}, ["together/0"], "room for more than 4"),
        ({"never_alone": ["id"]}, ["never_alone/0"], 'Only one person has "P01"'),
        (
            {"constraints": {"quotas": [{"column": "has_laptop", "value": "yes", "min": 2}]}},
            ["quotas/0"],
            'members with has_laptop "yes" must be at least 2. The 7 teams have 10 between',
        ),
        (
            {"never_alone": ["gender"], "constraints": {"limits": [{"each": "gender", "min": 1}]}},
            ["limits/0", "never_alone/0"],
            'the only one in their team with their value of "gender"',
        ),
    ],
)
def test_rules_that_cannot_hold_are_named_in_the_reader_s_words(run, fields, conflict, words):
    with pytest.raises(Infeasible) as raised:
        run("teams", ask(**fields))
    assert raised.value.members["conflict"] == conflict and words in raised.value.detail
    finding, _ = KIND.describe_failure(raised.value.record())
    assert finding.headline.startswith("No teams") and words in finding.notes[0]


@pytest.mark.parametrize("name", ["size", "parity", "include", "exclude"])
def test_constraints_without_meaning_for_every_team_are_refused(name):
    with pytest.raises(ValidationError, match=f"`{name}` has no meaning for every team"):
        TeamsRequest(**ask(constraints={name: 1}))


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"teams": 29}, "/teams"),
        ({"apart": [["P01", "P99"]]}, "/apart/0/1"),
        ({"together": [["P01", "P01"]]}, "/together/0/1"),
        ({"never_alone": ["sex"]}, "/never_alone/0"),
        ({"frame": pl.DataFrame({"id": range(5_001), "math": 1})}, "/data"),
    ],
)
def test_bad_input_is_refused_at_its_field(run, fields, pointer):
    with pytest.raises(InvalidInput) as raised:
        run("teams", ask(**fields))
    assert raised.value.pointer == pointer


def test_an_empty_cell_exempts_someone_from_never_alone(run):
    frame = pupils(6).with_columns(gender=pl.Series(["F", "F", None, "M", "M", "M"]))
    result = run("teams", ask(frame, teams=2, never_alone=["gender"]))
    assert ["P01", "P02", "P03"] in [team["members"] for team in result["teams"]]
    assert [warning["code"] for warning in result["warnings"]] == ["missing_value"]


def test_with_no_offset_infinite_contributions_are_null_and_infinite_teams_are_refused(run):
    frame = pl.DataFrame({"id": list("ABCD"), "math": [3, 2, 0, 0]})
    utility = {"kind": "log_linear", "outcome_columns": ["math"], "offset": 0}
    result = report(run, "teams", ask(frame, teams=2, utility=utility)).result
    assert [row["contribution"] for row in result["candidates"]] == [None, None, 0, 0]
    assert result["objective_value"] == pytest.approx(np.log(6))
    with pytest.raises(InvalidInput, match="positive `offset`"):
        run("teams", ask(frame, teams=3, utility=utility))


def test_a_search_that_is_cut_short_says_so_and_claims_no_proof(run):
    page = report(run, "teams", ask(pupils(62), utility=SUBJECTS, time_limit=1e-9))
    assert [warning["code"] for warning in page.result["warnings"]] == ["time_limit"]
    assert "7 teams of 8 or 9" in page.lead and "by more than" in page.lead


def test_the_form_offers_the_people_to_keep_together_and_apart(run):
    run("teams", KIND.example)
    posted = {
        "/together~": [""],
        "/together": ["0"],
        "/together/0~": [""],
        "/together/0": ["A", "C"],
    }
    form = fill(run.context(), forms()["teams"], {"job": run.job_id}, posted)[0]
    offered = {field.pointer: list(field.options) for field in form.walk()}
    assert offered["/together/0"] == offered["/apart/0"] == list("ABCDEF")
    assert form.value == KIND.example | {"together": [["A", "C"]]}
