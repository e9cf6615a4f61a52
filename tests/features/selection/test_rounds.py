"""Offers stand from round to round, whatever is deleted, repeated or sent at the same moment."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sqlalchemy as sa
from alembic import command

from app.core.errors import Conflict, Infeasible
from app.features.selection.waiting_list import run as waiting_list
from app.settings import Settings
from app.storage import retention, rounds
from app.storage.database import Database
from app.storage.migrate import alembic_config, upgrade
from app.storage.owned import JOBS
from app.storage.tables import job_results, offers
from tests.conftest import Runner
from tests.features.selection.rounds import (
    SCORE,
    after,
    delete,
    forget_offers,
    links,
    pool,
    random_selection,
)

SIX = pool(id=list("ABCDEF"), score=[90, 80, 70, 60, 50, 40], fee=[1, 1, 1, 2, 2, 2])
TWO = {"constraints": {"size": {"max": 2}}}


def select(run, request=SIX | TWO, kind="optimization"):
    run(kind, request)
    return run.job_id


def decline(run, job_id, *ids, request=SIX, **more):
    result = run("waiting_list", request | after(job_id) | {"declined": ids} | more)
    return run.job_id, result


def refused(run, request):
    with pytest.raises(Conflict) as caught:
        run("waiting_list", request)
    return caught.value.members["latest_job_id"]


def test_a_start_from_changed_offers_is_refused_with_the_latest_round(run):
    first = select(run)
    second, _ = decline(run, first, "A")
    third, _ = decline(run, second, "B")
    assert [refused(run, SIX | after(job)) for job in (first, second)] == [third, third]
    found = [links(run, job) for job in (first, second, third)]
    assert found == [(None, second), (first, third), (second, None)]


def test_a_list_that_changes_no_offer_outdates_nothing_and_is_outdated_with_its_start(run):
    first = select(run)
    listing, _ = decline(run, first)
    assert links(run, first) == (None, None)
    second, _ = decline(run, first, "A")
    assert refused(run, SIX | after(listing)) == second


def test_a_round_goes_on_without_the_earlier_ones(run):
    rules = {"constraints": {"size": {"max": 2}, "exclude": ["D"]}}
    first = select(run, SIX | rules)
    second, _ = decline(run, first, "A")
    third, _ = decline(run, second, "B")
    delete(run, second)
    assert refused(run, SIX | after(first)) == third
    delete(run, first)
    assert decline(run, third, "C")[1]["selected"] == ["E", "F"]


def test_a_round_remembers_where_the_columns_of_its_constraints_are(run):
    first = select(run, SIX | {"constraints": {"budget": {"column": "fee", "max": 3}}})
    narrow = pool(id=list("ABCDEF"), score=[90, 80, 70, 60, 50, 40])
    second, _ = decline(run, first, "A", request=narrow)
    delete(run, first)
    assert decline(run, second, "B", request=narrow)[1]["selected"] == ["C", "D"]


def test_deleting_the_latest_round_does_not_revive_an_earlier_one(run):
    first = select(run)
    second, _ = decline(run, first, "A")
    delete(run, second)
    assert refused(run, SIX | after(first)) == second
    with pytest.raises(Conflict, match="has been deleted"):
        run("explanation", SIX | after(first) | {"candidate": "C"})


def test_starting_over_replaces_the_later_rounds(run):
    first = select(run)
    second, _ = decline(run, first, "A")
    again, result = decline(run, first, start_over=True)
    assert result["selected"] == ["A", "B"] and "Starting over" in result["finding"]["headline"]
    assert refused(run, SIX | after(second)) == again


def test_offers_repeated_by_hand_must_keep_what_was_settled_since(run, tmp_path):
    (path := tmp_path / "six.csv").write_text("id,score\nA,95\nB,85\nC,75\nD,65\nE,55\n")
    policy = {"kind": "ranking", "column": "score", "size": 2}
    request = {"data": run.upload(path), "id_column": "id", "policy": policy}
    run("waiting_list", request | {"declined": ["A"]})
    first = run.job_id
    assert refused(run, request | {"declined": ["B"]}) == first
    assert run("explanation", request | {"candidate": "C"})["decision"]["status"] == "selected"
    assert run("waiting_list", request | {"declined": ["A", "B"]})["selected"] == ["C", "D"]
    assert links(run, first) == (None, run.job_id)
    assert run("waiting_list", request | {"start_over": True})["selected"] == ["A", "B"]


def test_rows_in_a_request_are_recognized_and_other_rows_with_the_same_ids_are_not(run):
    ranking = {"policy": {"kind": "ranking", "column": "score", "size": 2}}
    first = select(run, SIX | ranking | {"declined": ["A"]}, "waiting_list")
    assert refused(run, SIX | ranking | {"declined": ["B"]}) == first
    assert refused(run, SIX | after(select(run)) | {"declined": ["B"]}) == first
    next_year = pool(id=list("ABCDEF"), score=[6, 5, 4, 3, 2, 1])
    assert run("waiting_list", next_year | ranking | {"declined": ["B"]})["selected"] == ["A", "C"]


@pytest.fixture
def uploaded(run, tmp_path):
    """Seven people in a file that no other test has."""
    rows = [f"{who},{9 - k},Law,{tmp_path.name}" for k, who in enumerate("ABCDEFG")]
    (path := tmp_path / "seven.csv").write_text("\n".join(["id,score,choice,test", *rows]))
    return {"data": run.upload(path), "id_column": "id"}


def first_offers(run, kind, people):
    three = {"constraints": {"size": {"min": 3, "max": 3}}}
    if kind == "draw":
        return select(
            run, people | after(select(run, people | three, "lottery")) | {"seed": 1}, kind
        )
    law = {
        "programs": {"rows": [{"program": "Law", "places": 3}]},
        "choice_columns": ["choice"],
        "score_column": "score",
    }
    return select(run, people | (law if kind == "assignment" else three), kind)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["optimization", "draw", "assignment"])
def test_a_deleted_round_s_advice_keeps_every_offer_and_refusal(run, uploaded, kind):
    people = uploaded | ({"utility": SCORE} if kind == "optimization" else {})
    second, result = decline(run, first_offers(run, kind, people), "A", request=people)
    gone = ["A", result["selected"][0]]
    third, result = decline(run, second, gone[1], request=people)
    leaving, *holding = result["selected"]
    delete(run, third)
    with pytest.raises(Conflict, match="everyone who has declined in any round"):
        decline(run, second, leaving, request=people)
    rules = {} if kind == "assignment" else {"constraints": {"include": holding}}
    _, result = decline(run, second, *gone, leaving, request=people | rules, start_over=True)
    assert len(selected := set(result["selected"])) == 3
    assert selected >= set(holding) and not selected & {*gone, leaving}


def test_a_later_round_s_offers_given_by_hand_forget_no_refusal(run, uploaded):
    people = uploaded | {"utility": SCORE}
    second, _ = decline(run, first_offers(run, "optimization", people), "A", request=people)
    third, result = decline(run, second, "B", request=people)
    by_hand = people | {"policy": {"kind": "set", "members": result["selected"]}, "declined": ["C"]}
    assert refused(run, by_hand) == third
    delete(run, third)
    assert refused(run, by_hand) == third
    result = run("waiting_list", by_hand | {"declined": list("ABC"), "start_over": True})
    assert result["selected"] == list("DEF")
    assert refused(run, people | after(second)) == run.job_id


def test_deleting_a_ranking_s_only_round_does_not_revive_it_until_retention(run, uploaded):
    ranking = uploaded | {"policy": {"kind": "ranking", "column": "score", "size": 3}}
    delete(run, select(run, ranking, "waiting_list"))
    delete(run, only := select(run, ranking | {"declined": ["A"]}, "waiting_list"))
    assert refused(run, ranking | {"declined": ["B"]}) == only
    with pytest.raises(Conflict, match="has been deleted"):
        run("letters", ranking)
    with run.database.transaction() as connection:
        connection.execute(sa.update(offers).where(offers.c.changed_by == only), {"changed_at": 0})
        retention.delete_older(connection, 1)
    assert run("waiting_list", ranking)["selected"] == list("ABC")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["optimization", "draw", "assignment"])
def test_a_repeat_of_the_first_job_does_not_undo_its_rounds(run, uploaded, kind):
    people = uploaded | ({"utility": SCORE} if kind == "optimization" else {})
    first = first_offers(run, kind, people)
    listing, result = decline(run, first_offers(run, kind, people), request=people)
    one, other, _ = offered = result["selected"]
    second, _ = decline(run, first, one, request=people)
    repeat = first_offers(run, kind, people)
    for job in (repeat, listing):
        assert refused(run, people | after(job) | {"declined": [other]}) == second
    assert run("letters", people | after(repeat))["later_round"] == second
    again, result = decline(run, repeat, request=people, start_over=True)
    assert result["selected"] == offered and links(run, second) == (first, again)
    last, _ = decline(run, again, other, request=people)
    assert {refused(run, people | after(job)) for job in (first, repeat, listing)} == {last}


@pytest.mark.slow
def test_of_two_rounds_at_the_same_moment_only_one_ends(new_database, monkeypatch):
    run = Runner(Settings(database_url=new_database()))
    first, both, compute = select(run), threading.Barrier(2, timeout=60), waiting_list.run
    one_at_a_time = threading.Lock()

    def in_step(request, context):
        with one_at_a_time:
            result = compute(request, context)
        both.wait()
        return result

    monkeypatch.setattr(waiting_list, "run", in_step)
    with ThreadPoolExecutor(2) as threads:
        ended = [threads.submit(decline, run, first, who) for who in "AB"]
    (error,) = filter(None, (each.exception() for each in ended))
    assert error.members["latest_job_id"] == links(run, first)[1] == run.job_id
    run.database.close()


def test_constraints_replace_only_the_fields_that_they_give(run):
    rules = {"size": {"min": 3, "max": 3}, "budget": {"column": "fee", "max": 3}}
    first = select(run, SIX | {"constraints": rules})
    with pytest.raises(Infeasible) as caught:
        decline(run, first, "A", "B")
    assert caught.value.members["in_force"] == {"constraints": rules}
    more = {"budget": {"column": "fee", "max": 50}}
    second, result = decline(run, first, "A", "B", constraints=more)
    assert result["selected"] == ["C", "D", "E"]
    assert decline(run, second, constraints={"size": None})[1]["added"] == ["F"]


def test_exclusions_add_up_until_they_are_lifted(run):
    first = select(run, SIX | {"constraints": {"size": {"max": 2}, "exclude": ["A"]}})
    second, result = decline(run, first, "B", constraints={"exclude": ["D"]})
    assert (result["added"], result["constraints"]["exclude"]) == (["E"], ["A", "D"])
    third, result = decline(run, second, "C", constraints={"include": ["D"]})
    assert (result["added"], result["constraints"]["exclude"]) == (["D"], ["A"])
    assert decline(run, third, "E", constraints={"exclude": []})[1]["added"] == ["A"]


def test_the_next_for_a_member_is_who_would_get_their_place(run):
    target = {"kind": "targets", "targets": [{"column": "coast", "value": "yes", "count": 1}]}
    utility = {"kind": "sum", "parts": [{"utility": SCORE}, {"weight": 10, "utility": target}]}
    people = pool(
        utility, id=list("ABEF"), score=[90, 85, 60, 66], coast=["no", "yes", "yes", "no"]
    )
    waiting = decline(run, select(run, people | TWO), request=people)[1]["waiting"]
    assert [(each["id"], each["next_for"]) for each in waiting] == [("E", ["B"]), ("F", ["A"])]


def test_a_ranking_is_refilled_whatever_the_next_is_worth_and_an_optimization_is_not(run):
    people = pool(id=list("ABCDE"), score=[1.2, 0.6, 0.1, -0.3, -0.5])
    ranking = {"policy": {"kind": "ranking", "column": "score", "size": 3}, "declined": ["A"]}
    assert run("waiting_list", people | ranking)["added"] == ["D"]
    forget_offers(run)
    first = select(run, people | {"constraints": {"size": {"max": 3}}})
    assert "1 place is empty" in decline(run, first, "A", request=people)[1]["finding"]["headline"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "selected"),
    [
        ({"budget": {"column": "fee", "max": 100}}, "BCD"),
        ({"budget": {"column": "fee", "max": 3}}, "BC"),
        ({"limits": [{"sum": "fee", "max": 100}]}, "BCD"),
        ({"size": {"max": 4}}, "BCDE"),
    ],
)
def test_only_a_size_gives_a_ranking_more_places(run, rules, selected):
    ranking = {"policy": {"kind": "ranking", "column": "score", "size": 3}, "declined": ["A"]}
    assert run("waiting_list", SIX | ranking | {"constraints": rules})["selected"] == list(selected)
    assert len(decline(run, run.job_id, "B")[1]["selected"]) == len(selected)


@pytest.mark.slow
def test_the_lot_and_not_the_order_of_rows_decides_a_refill(run):
    ids, added = [f"p{k}" for k in range(8)], set()
    for seed in range(6):
        forget_offers(run)
        start = {
            "policy": {"kind": "set", "members": ["p0", "p1"]},
            "declined": ["p0"],
            "seed": seed,
        }
        one, other = (
            run("waiting_list", pool(id=o, score=[1] * 8) | start) for o in (ids, ids[::-1])
        )
        assert one["added"] == other["added"] and one["tied"] == ids[2:]
        assert [w["id"] for w in one["waiting"]] == [w["id"] for w in other["waiting"]]
        added |= set(one["added"])
    assert len(added) > 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_no_sequence_of_declines_deletions_and_restarts_takes_an_offer_away(run, seed):
    rng = np.random.default_rng(seed)
    columns, utility, constraints, is_valid = random_selection(rng)
    people = pool(utility, **columns)
    first = run("optimization", people | {"constraints": constraints, "seed": seed})
    states = {run.job_id: (set(first["selected"]), set(), None)}
    current, (held, gone, _) = {run.job_id}, states[run.job_id]
    for _ in range(8):
        if len(states) > 1 and rng.random() < 0.25:
            delete(run, job := str(rng.choice(list(states))))
            del states[job]
        latest = [job for job in states if job in current]
        job = str(rng.choice(latest if latest and rng.random() < 0.6 else list(states)))
        start_over = job not in current and rng.random() < 0.4
        declined = rng.choice(columns["id"], rng.integers(3), replace=False).tolist()
        order = rng.permutation(len(columns["id"]))
        shuffled = pool(utility, **{c: [cells[i] for i in order] for c, cells in columns.items()})
        try:
            new, result = decline(run, job, *declined, request=shuffled, start_over=start_over)
        except Conflict as error:
            assert job not in current and not start_over
            assert not latest or error.members["latest_job_id"] in latest
            continue
        except Infeasible:
            continue
        assert job in current or start_over
        held, gone = states[job][:2] if start_over else (held, gone)
        selected, leaving = set(result["selected"]), held.intersection(declined)
        assert held - leaving <= selected and is_valid(selected)
        assert not selected & (gone | set(declined))
        if (waiting := states[job][2]) and len(leaving) == 1 and set(declined) - gone == leaving:
            listed = {each["id"] for each in waiting}
            foretold = {each["id"] for each in waiting if leaving <= set(each["next_for"])}
            assert foretold == listed.intersection(result["added"])
        now = selected, gone | set(declined)
        current = {new} if start_over or now != (held, gone) else current | {new}
        (held, gone), states[new] = now, (*now, result["waiting"])


PANEL = {"data": {"columns": {"id": list("ABCDEFGH"), "sex": list("FFFFFMMM")}}, "id_column": "id"}
SEATS = {"size": {"min": 4, "max": 4}, "limits": [{"each": "sex", "min": 2, "name": "Balance"}]}


def drawn(run):
    lottery = select(run, PANEL | {"constraints": SEATS}, "lottery")
    return run("draw", PANEL | after(lottery) | {"seed": 1})["selected"], run.job_id, lottery


def test_a_panel_s_free_seats_are_drawn_with_chances_as_equal_as_the_rules_allow(run):
    (woman, *staying), draw, lottery = drawn(run)
    second, result = decline(run, draw, woman, request=PANEL, seed_text="7 19 23")
    others = {r["id"]: r["probability"] for r in result["candidates"] if r["id"] not in staying}
    del others[woman]
    assert sorted(others.values()) == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3])
    assert result["redraw"]["equal_chance"] == 1 / 4
    assert set(result["selected"]) == {*staying, *result["added"]} and others[result["added"][0]]
    checked = run("draw", PANEL | {"policy": result["redraw"]["policy"], "seed_text": "7 19 23"})
    assert checked["selected"] == result["selected"]
    for job in (lottery, draw):
        delete(run, job)
    letters = {row["id"]: row for row in run("letters", PANEL | after(second))["letters"]}
    for who, chance in others.items():
        expected = "was 33.3%" if chance else 'the rule "Balance"'
        assert expected in letters[who]["letter"]
        assert (letters[who]["status"] == "selected") == (who in result["added"])
    assert len(decline(run, second, staying[-1], request=PANEL)[1]["selected"]) == 4


def test_a_letter_names_the_limit_that_those_who_stay_have_filled(run):
    homes = {"data": {"columns": {"id": list("ABCDEF"), "home": list("xxyyzz")}}, "id_column": "id"}
    rules = {"size": {"max": 2}, "limits": [{"each": "home", "max": 1, "name": "One a home"}]}
    lottery = select(run, homes | {"constraints": rules}, "lottery")
    stays, leaves = run("draw", homes | after(lottery))["selected"]
    second, _ = decline(run, run.job_id, leaves, request=homes)
    letters = run("letters", homes | after(second))["letters"]
    named = [row["id"] for row in letters if 'because of the rule "One a home"' in row["letter"]]
    assert named == ["ABCDEF"["ABCDEF".index(stays) ^ 1]]


def test_a_panel_s_redraw_cannot_be_foreseen_without_a_seed(run):
    (woman, *_), draw, _ = drawn(run)
    again = [decline(run, draw, woman, request=PANEL, start_over=True)[1] for _ in range(2)]
    assert again[0]["provenance"]["seed"] != again[1]["provenance"]["seed"]


@pytest.mark.slow
def test_rounds_that_release_0_2_0_stored_are_linked_and_go_on(new_database):
    run = Runner(Settings(database_url=new_database()))
    first = select(run, SIX | {"constraints": {"size": {"max": 2}, "exclude": ["D"]}})
    listing, _ = decline(run, first)
    second, _ = decline(run, first, "A")
    old = Database(settings := Settings(database_url=new_database()))
    with run.database.transaction() as source, old.transaction() as target:
        command.upgrade(alembic_config(target), "0005")
        (schema := sa.MetaData()).reflect(target, only=["jobs", "job_requests", "job_results"])
        for table in schema.sorted_tables:
            target.execute(sa.insert(table), source.execute(sa.select(table)).mappings().all())
        for id_, _, content in target.execute(sa.select(job_results)).all():
            kept = {
                k: v for k, v in json.loads(content).items() if k not in ("terms", "constraints")
            }
            change = sa.update(job_results).where(job_results.c.id == id_)
            target.execute(change.values(content=json.dumps(kept).encode()))
    upgrade(old)
    with old.transaction() as connection:
        assert rounds.latest(connection, JOBS.get(connection, "", listing)).id == second
    later = Runner(settings)
    assert links(later, first) == (None, second)
    assert decline(later, second, "B")[1]["selected"] == ["C", "E"]
    for database in (run.database, old, later.database):
        database.close()
