"""After a refill by lot, a letter is true of every draw, and claims only rules that are known."""

import re

import numpy as np
import pytest

from app.core.errors import Infeasible, InvalidInput
from tests.features.selection.rounds import SCORE, after, delete

MERIT = {"merit": {"column": "score", "error_column": "error"}}
THREE = {"size": {"min": 3, "max": 3}}


def pool(**columns):
    return {"data": {"columns": columns}, "id_column": "id"}


def letters(run, people, job_id):
    return {row["id"]: row for row in run("letters", people | after(job_id))["letters"]}


def chances_in(lottery):
    sets = lottery["sets"]
    ids = {id_ for each in sets for id_ in each["members"]}
    return {id_: sum(s["probability"] for s in sets if id_ in s["members"]) for id_ in ids}


@pytest.mark.slow
def test_a_lost_draw_is_not_put_down_to_the_score_after_a_refill(run):
    people = pool(id=list("ABCDE"), score=[20, 7.9, 9, 8, 7.8], error=[0.1, 1.5, 0.1, 0.1, 1.5])
    chance = chances_in(run("lottery", people | MERIT | {"constraints": THREE})["policy"])["D"]
    draw = people | after(run.job_id)
    assert any(run("draw", draw | {"seed": k})["selected"] == list("ABE") for k in range(150))
    assert run("waiting_list", people | after(run.job_id) | {"declined": ["A"]})["added"] == ["C"]
    sent = letters(run, people, run.job_id)
    assert f"first draw was {100 * chance:.3g}%" in sent["D"]["letter"]
    for who in "CD":
        assert sent[who]["decided_by"] == "draw" and "Luck has" not in sent[who]["letter"]


@pytest.mark.slow
@pytest.mark.parametrize("merit", [{}, MERIT], ids=["equal", "merit"])
@pytest.mark.parametrize("seed", range(5))
def test_every_letter_is_true_of_the_whole_sequence_of_draws(run, merit, seed):
    rng, ids = np.random.default_rng(seed), list("ABCDEFGHIJ")
    people = pool(
        id=ids,
        score=rng.normal(5, 1, 10).round(1).tolist(),
        error=rng.choice([0.1, 1.0], 10).tolist(),
        sex=list("FM" * 5),
        fee=[1] * 9 + [99],
    )
    rules = THREE | {"limits": [{"each": "sex", "max": 2}], "budget": {"column": "fee", "max": 9}}
    lottery = run("lottery", people | merit | {"constraints": rules})["policy"]
    held = run("draw", people | after(earlier := run.job_id) | {"seed": seed})["selected"]
    job, gone = run.job_id, set()
    history = {who: [chances_in(lottery).get(who, 0)] for who in ids}
    for round_ in range(4):
        waiting = sorted(set(ids) - set(held) - gone)
        fields = {"declined": [str(rng.choice(held))] * (round_ != 2), "seed": seed}
        if round_ == 1:
            fields["constraints"] = {
                "exclude": waiting[:1],
                "include": sorted(set(held) - set(fields["declined"]))[:1],
            }
        try:
            result = run("waiting_list", people | after(job) | fields)
        except Infeasible:
            break
        outdated, job = job, run.job_id
        for each in [outdated] if round_ else [outdated, earlier]:
            delete(run, each)
        for who in waiting if result["redraw"] else []:
            history[who].append(chances_in(result["redraw"]["policy"]).get(who, 0))
        held, gone = result["selected"], gone | set(fields["declined"])
        for who, row in letters(run, people, job).items():
            text, chances = row["letter"], history[who]
            assert (row["status"] == "declined") == (who in gone)
            if who in gone:
                continue
            assert (row["status"] == "selected") == (who in held)
            told = [float(each) / 100 for each in re.findall(r"([\d.]+)%", text)]
            assert told == pytest.approx(chances, abs=1e-3)
            if any(0.025 < chance < 0.975 for chance in chances):
                assert row["decided_by"] == "draw" and re.search("draws? (alone )?decided", text)
                assert not re.search("decided your case|Luck has|by name", text)
            if "rules decided your case" in text:
                assert not any(chances)
            if who == "J":
                assert row["decided_by"] in ("rules", "name")
    assert gone


def test_a_refill_on_merit_recalls_the_chance_in_the_first_draw(run):
    people = pool(id=list("ABCD"), score=[9, 8, 7, 1], fee=[2] * 4) | {"utility": SCORE}
    budget = {"budget": {"column": "fee", "max": 5}}
    run("optimization", people | {"family": "linear", "constraints": budget})
    draw = people | after(run.job_id)
    assert any(run("draw", draw | {"seed": k})["selected"] == list("AB") for k in range(20))
    run("waiting_list", people | after(run.job_id) | {"declined": ["A"]})
    assert "a draw, in which your chance was 50%" in letters(run, people, run.job_id)["C"]["letter"]


def test_a_score_that_never_had_a_chance_is_not_excused_by_a_quota_that_is_now_full(run):
    people = pool(id=list("ABCDE"), score=[9, 8, 7, 1, 2], sex=list("FFMFM"))
    rules = THREE | {"limits": [{"each": "sex", "max": 2}]}
    run("lottery", people | {"merit": {"column": "score"}, "constraints": rules})
    run("draw", people | after(run.job_id))
    assert run("waiting_list", people | after(run.job_id) | {"declined": ["C"]})["added"] == ["E"]
    assert letters(run, people, run.job_id)["D"]["decided_by"] == "merit"


PANEL = pool(id=list("ABCDEFGHI"), sex=list("FFFFFFMMM"))
SEATS = {"size": {"min": 4, "max": 4}, "limits": [{"each": "sex", "min": 2}], "exclude": ["A"]}


def draw_from_a_copy(run, **fields):
    copy = {"policy": run("lottery", PANEL | {"constraints": SEATS})["policy"], "seed_text": "1 2"}
    man = run("draw", PANEL | copy | fields)["selected"][-1]
    return PANEL | after(run.job_id) | {"declined": [man], "seed_text": "3"}


@pytest.mark.slow
@pytest.mark.parametrize("in_draw", [False, True])
def test_a_panel_from_a_copied_list_is_refilled_only_under_rules_that_are_stated(run, in_draw):
    with pytest.raises(InvalidInput, match="Draw again from the lottery's job") as refusal:
        run("waiting_list", draw_from_a_copy(run))
    assert refusal.value.pointer == "/constraints"
    rules = {"constraints": SEATS}
    request = draw_from_a_copy(run, **rules) if in_draw else draw_from_a_copy(run) | rules
    result = run("waiting_list", request)
    assert len(result["redraw"]["policy"]["sets"]) == 1 and result["added"][0] in "GHI"
    later = run("waiting_list", PANEL | after(run.job_id) | {"declined": result["selected"][:1]})
    assert later["added"][0] in "BCDEF"


def test_a_letter_claims_no_rules_for_a_copied_list(run):
    result = run("waiting_list", draw_from_a_copy(run) | {"constraints": {}})
    assert len(result["added"]) == 1 and "A" not in chances_in(result["redraw"]["policy"])
    for row in letters(run, PANEL, run.job_id).values():
        assert not re.search("meets? the rules|by name", row["letter"])
        assert row["status"] == "declined" or "does not say how" in row["letter"]
