"""Letters say what decided a case, keep their promises, and give nobody else away."""

import copy
import re
from itertools import combinations

import numpy as np
import pytest

from app.core.errors import Infeasible, InvalidInput
from app.features.selection.letters.schemas import MOST_SEARCHED
from app.storage.owned import DATASETS
from tests.features.selection import rounds
from tests.features.selection.rounds import after
from tests.features.selection.two_quotas import QUOTA_RULES, QUOTAS

PEOPLE = {
    "id": ["Ines", "Jamal", "Kofi", "Lena", "Mei", "Noor"],
    "club": ["Rovers", "Rovers", "Rovers", "United", "United", "Wanderers"],
    "score": [93.7, 88.3, 81.9, 64.1, 52.6, 41.3],
    "skill": [0.31, 0.22, 0.13, 0.34, 0.15, 0.06],
    "fee": [11, 12, 13, 14, 16, 990],
}
SCORE = {"kind": "additive", "value_column": "score"}
BALANCE = {"kind": "targets", "targets": [{"column": "club", "value": "United", "count": 1}]}
RULES = {"size": {"max": 3}, "limits": [{"each": "club", "max": 2}]}


def pool(columns=PEOPLE):
    return {"data": {"columns": columns}, "id_column": "id"}


def letter(run, who, policy=None, utility=SCORE, **more):
    if policy is None:
        run("optimization", pool() | {"utility": utility, "constraints": more.pop("rules", RULES)})
        policy = {"kind": "optimized", "job_id": run.job_id}
    request = pool() | {"utility": utility, "policy": policy, "candidate": who} | more
    text, row = run("explanation", request)["letter"], PEOPLE["id"].index(who)
    words = set(re.findall(r"\w+(?:\.\d+)?", text))
    for values in PEOPLE.values():
        assert not words & {str(value) for value in values if value != values[row]}
    return text


@pytest.mark.slow
@pytest.mark.parametrize(
    "utility",
    [
        SCORE,
        {"kind": "log_linear", "outcome_columns": ["score", "skill"]},
        {"kind": "coverage", "skill_columns": ["skill"]},
        {"kind": "sum", "parts": [{"weight": 0.1, "utility": SCORE}, {"utility": BALANCE}]},
    ],
    ids=lambda utility: utility["kind"],
)
@pytest.mark.parametrize("who", ["Kofi", "Noor"])
def test_what_a_letter_calls_enough_is_enough(run, utility, who):
    promises = re.findall(r'([\d.]+) in "(\w+)"', letter(run, who, utility=utility))
    # Under log_linear, Noor would need more than anyone has.
    assert bool(promises) == ((who, utility["kind"]) != ("Noor", "log_linear"))
    for figure, column in promises:
        columns = copy.deepcopy(PEOPLE)
        columns[column][PEOPLE["id"].index(who)] = float(figure)
        again = run("optimization", pool(columns) | {"utility": utility, "constraints": RULES})
        assert who in again["selected"]


def test_a_letter_names_the_rule_that_stood_in_the_way_and_a_close_figure(run):
    text = letter(run, "Kofi")
    assert 'would have broken a limit on the number selected for each "club" (at most 2)' in text
    assert '90 in "score" (you have 81.9) would have been enough' in text


@pytest.mark.parametrize(
    ("who", "more", "words"),
    [
        ("Lena", {}, "rules also played a part in your place"),
        (
            "Kofi",
            {
                "rules": RULES
                | {"limits": [], "quotas": [{"column": "club", "value": "United", "min": 1}]}
            },
            'a quota by "club" (at least 1)',
        ),
        ("Ines", {"rules": {"exclude": ["Ines"]}}, "ruled out by name"),
        ("Noor", {"rules": RULES | {"include": ["Noor"]}}, "settled by name"),
        (
            "Noor",
            {"rules": {"budget": {"column": "fee", "max": 50}}},
            'because of the budget for "fee"',
        ),
        (
            "Jamal",
            {"rules": {"limits": [{"where": {"id": ["Ines", "Jamal"]}, "max": 1}]}},
            'by "id"',
        ),
        (
            "Mei",
            {"utility": BALANCE, "policy": {"kind": "set", "members": ["Lena"]}},
            "a tie decided",
        ),
        ("Ines", {"policy": {"kind": "set", "members": ["Mei", "Noor"]}}, "do not account for"),
        ("Mei", {"policy": {"kind": "ranking", "column": "score", "size": 3}}, '85 in "score"'),
        (
            "Mei",
            {"policy": {"kind": "threshold", "coefficients": {"fee": -0.1}}},
            "is 16 (more lowers",
        ),
        ("Mei", {"policy": {"kind": "linear", "probabilities": 0.25}}, "selected is 25%"),
        ("Mei", {"policy": {"kind": "egalitarian"}}, "No selection has been made"),
    ],
)
def test_a_letter_says_what_decided(run, who, more, words):
    assert words in letter(run, who, **more)


def test_no_figure_is_promised_in_a_column_that_a_rule_also_reads(run):
    rules = {"size": {"max": 3}, "limits": [{"sum": "score", "max": 264}]}
    assert "would have been enough" not in letter(run, "Noor", rules=rules)


def test_with_one_place_no_figure_points_at_the_winner(run):
    assert "would have been enough" not in letter(run, "Jamal", rules={"size": {"max": 1}})


def test_a_letter_from_a_lottery_gives_the_chance_and_the_rule_that_lowers_it(run):
    run(
        "lottery",
        pool() | {"constraints": {"size": {"max": 3}, "limits": [{"each": "club", "max": 1}]}},
    )
    text = letter(run, "Kofi", {"kind": "optimized", "job_id": run.job_id})
    assert "selected is 33.3%" in text
    assert "You count toward a limit on the number selected" in text
    assert "too many of those who do would be drawn" in text


@pytest.mark.parametrize("kind", ["draw", "explanation", "letters"])
def test_nothing_goes_ahead_where_the_rules_can_no_longer_be_read(run, tmp_path, kind):
    (path := tmp_path / "people.csv").write_text("id,club,score\nx,a,3\ny,a,2\nz,b,1\n")
    data, request = run.upload(path), {"id_column": "id", "utility": SCORE}
    run("optimization", request | {"data": data, "constraints": RULES})
    request |= {"policy": {"kind": "optimized", "job_id": run.job_id}}
    request |= {"candidate": "z"} if kind == "explanation" else {}
    with run.database.transaction() as connection:
        DATASETS.delete(connection, "", data["dataset_id"])
    request["data"] = {"columns": {"id": ["x", "y", "z"], "score": [3, 2, 1]}}
    with pytest.raises(InvalidInput, match=r'no column "club".*Give data that has those columns'):
        run(kind, request)
    request["data"]["columns"]["club"] = ["a", "a", "b"]
    assert not run(kind, request)["warnings"]


@pytest.mark.parametrize(("who", "deciding"), [("Eve", [False, True]), ("Ida", [True, True])])
def test_a_letter_names_the_quotas_without_which_the_person_had_a_place(run, who, deciding):
    run("optimization", QUOTAS | {"constraints": QUOTA_RULES})
    policy = {"kind": "optimized", "job_id": run.job_id}
    text = run("explanation", QUOTAS | {"policy": policy, "candidate": who})["letter"]
    people, quotas = QUOTAS["data"]["columns"], QUOTA_RULES["quotas"]
    for lifted, kept, decides in zip(quotas, quotas[::-1], deciding, strict=True):
        valid = [
            rows
            for rows in combinations(range(len(people["id"])), 6)
            if sum(people[kept["column"]][i] == kept["value"] for i in rows) >= kept["min"]
        ]
        best = max(valid, key=lambda rows: sum(people["score"][i] for i in rows))
        assert (people["id"].index(who) in best) == decides
        assert (f'with {lifted["column"]} "{lifted["value"]}"' in text) == decides


FOUR = rounds.pool(id=list("ABCD"), score=[90, 80, 70, 60])


@pytest.mark.parametrize("from_the_first", [False, True])
def test_letters_are_true_for_the_latest_round(run, from_the_first):
    run("optimization", FOUR | {"constraints": {"size": {"max": 2}}})
    first = after(run.job_id)
    run("waiting_list", FOUR | first | {"declined": ["A"]})
    request = FOUR | (first if from_the_first else after(run.job_id))
    letters = run("letters", request)["letters"]
    assert [(row["status"], row["decided_by"]) for row in letters] == [
        ("declined", "own choice"),
        ("selected", "earlier offers"),
        ("selected", "merit"),
        ("not selected", "merit"),
    ]
    assert '72 in "score" (you have 60)' in letters[3]["letter"]
    for row in letters:
        assert run("explanation", request | {"candidate": row["id"]})["letter"] == row["letter"]


@pytest.mark.parametrize("ranked", [False, True])
def test_a_letter_says_when_a_lot_decided(run, ranked):
    people = rounds.pool(id=list("ABCDE"), score=[9, 5, 5, 5, 1])
    run("optimization", people | {"constraints": {"size": {"max": 2}}})
    ranking = {"policy": {"kind": "ranking", "column": "score", "size": 2}}
    letters = run("letters", people | (ranking if ranked else after(run.job_id)))["letters"]
    assert ["settled by lot" in row["letter"] for row in letters] == [0, 1, 1, 1, 0]


def test_a_drawn_panel_s_letters_need_no_utility_and_a_best_set_s_do(run):
    run("lottery", pool() | {"constraints": {"size": {"max": 3}}})
    selected = run("draw", pool() | after(run.job_id))["selected"]
    result = run("explanation", pool() | after(run.job_id) | {"candidate": selected[0]})
    assert result["letter"].startswith("You were selected") and "was 50%" in result["letter"]
    assert result["finding"]["headline"].endswith("is selected (a draw decided).")
    for policy in {"kind": "set", "members": selected}, {"kind": "linear", "probabilities": 1}:
        with pytest.raises(InvalidInput, match="an answer to `utility`"):
            run("letters", pool() | {"policy": policy})


def test_a_letter_advises_nothing_beyond_the_range_and_prints_no_long_number(run):
    scores = [10, 10, 9.9, 8.12998536503676, 0]
    people = rounds.pool(id=list("ABCDE"), score=scores)
    for size, enough in (2, 0), (3, 1):
        policy = {"kind": "ranking", "column": "score", "size": size}
        result = run("explanation", people | {"policy": policy, "candidate": "D"})
        assert "yours is about 8.13." in result["letter"]
        assert all(9.9 < each["value"] <= 10 for each in result["decision"]["enough"])
        assert len(result["decision"]["enough"]) == enough


def test_too_many_letters_are_refused_where_each_needs_a_search(run):
    people = {"data": {"columns": {"score": list(range(MOST_SEARCHED + 1))}}, "utility": SCORE}
    with pytest.raises(InvalidInput, match="at most 2,000 letters"):
        run("letters", people | {"policy": {"kind": "set", "members": [1]}})
    ranking = {"policy": {"kind": "ranking", "column": "score", "size": 5}}
    assert len(run("letters", people | ranking)["letters"]) == MOST_SEARCHED + 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
def test_letters_agree_with_every_set_and_with_the_whole_sequence_of_events(run, seed):
    rng = np.random.default_rng(seed)
    columns, utility, constraints, is_valid = rounds.random_selection(rng)
    ids = columns["id"]

    def replay(columns, declines, *, until=None):
        """The last round's result. Someone may decline who, in this replay, has no offer."""
        rounds.forget_offers(run)
        people = rounds.pool(utility, **columns)
        result = run("optimization", people | {"constraints": constraints})
        for declined in declines:
            if until not in result["selected"]:
                result = run("waiting_list", people | after(run.job_id) | {"declined": declined})
        return result

    def worth(members):
        rows = np.isin(ids, list(members))
        if utility["kind"] == "log_linear":
            return np.log1p([rows @ columns["score"], rows @ columns["art"]]).sum()
        on_coast = "yes" in np.array(columns["coast"])[rows]
        return rows @ columns["score"] + 2 * (on_coast and utility["kind"] == "sum")

    declines = []
    for count in rng.integers(0, 2, seed % 4):
        declines.append(rng.choice(replay(columns, declines)["selected"], count).tolist())
        try:
            replay(columns, declines)
        except Infeasible:
            declines.pop()
    held, gone = set(replay(columns, declines)["selected"]), set().union(*declines)
    request = rounds.pool(utility, **columns) | after(run.job_id)
    sets = [s for k in range(5) for s in combinations(set(ids) - gone, k) if is_valid(s)]
    for row, who in enumerate(ids):
        decision = run("explanation", request | {"candidate": who})["decision"]
        status = "declined" if who in gone else "selected" if who in held else "not selected"
        assert decision["status"] == status and decision["decided_by"] != "unexplained"
        if status == "not selected":
            lead = max((worth(s) for s in sets if who in s), default=-np.inf) - worth(held)
            assert {
                "merit": -np.inf < lead < -1e-9,
                "rules": lead == -np.inf,
                "lot": lead > -1e-9,
                "tie": lead > -1e-9,
                "earlier offers": lead > -1e-9 and bool(gone),
            }[decision["decided_by"]]
        for each in decision["enough"]:
            assert each["value"] <= max(columns[each["column"]])
            better = copy.deepcopy(columns)
            better[each["column"]][row] = each["value"]
            assert who in replay(better, declines, until=who)["selected"]
