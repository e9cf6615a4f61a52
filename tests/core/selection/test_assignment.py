"""Deferred acceptance with reserves, against enumeration and the package `matching`."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from matching.games import HospitalResident

from app.core.selection import assignment as core
from app.core.selection.assignment import NONE, Market


def random_market(seed, people=5, programs=3, kinds=2, most_places=2):
    """Scores differ by program, and so does the reserve for which someone counts."""
    rng = np.random.default_rng(seed)
    lists = [rng.permutation(programs)[: rng.integers(not i, programs + 1)] for i in range(people)]
    applied_to = np.concatenate(lists)
    places = rng.integers(0, most_places + 1, programs)
    reserved = np.array([rng.multinomial(n, np.ones(kinds + 1) / (kinds + 1)) for n in places]).T
    reserved[0] = 0
    return Market(
        people=people,
        person=np.repeat(np.arange(people), list(map(len, lists))),
        pool=applied_to + programs * rng.integers(0, kinds + 1, len(applied_to)),
        priority=rng.permutation(len(applied_to)),
        program=np.tile(np.arange(programs), kinds + 1),
        reserved=reserved.ravel(),
        places=places,
    )


def everyone(market):
    return np.ones(market.people, dtype=bool)


def chosen(market, program, applications):
    """The program's rule as it is written: the reserves first, and then the best of the rest."""
    ranked = sorted(applications, key=lambda a: -market.priority[a])
    first = []
    for pool, places in enumerate(market.reserved):
        first += [a for a in ranked if market.pool[a] == pool][:places]
    return {*first, *[a for a in ranked if a not in first][: market.places[program] - len(first)]}


def is_stable(market, held):
    inside = [[a for a in held if a != NONE and market.applied_to[a] == p] for p in range(3)]
    if any(chosen(market, p, kept) != set(kept) for p, kept in enumerate(inside)):
        return False
    return not any(
        a in chosen(market, p, [*inside[p], a])
        for a, (who, p) in enumerate(zip(market.person, market.applied_to, strict=True))
        if held[who] == NONE or a < held[who]
    )


def every_assignment(market):
    own = [[*np.flatnonzero(market.person == who), NONE] for who in range(market.people)]
    return map(np.array, product(*own))


@pytest.mark.slow
def test_it_is_the_stable_assignment_that_is_best_for_everyone():
    with_a_choice = 0
    for seed in range(250):
        market = random_market(seed)
        held = core.assign(market, everyone(market))
        stable = [each for each in every_assignment(market) if is_stable(market, each)]
        assert any((each == held).all() for each in stable)
        assert not any(core.improved(held, each).any() for each in stable)
        with_a_choice += len(stable) > 1
    assert with_a_choice >= 5


def test_the_check_before_an_answer_passes_the_stable_assignments_and_no_others():
    for seed in range(40):
        market = random_market(seed, people=4)
        for held in every_assignment(market):
            assert core.is_stable(market, held, everyone(market)) == is_stable(market, held)


def test_an_assignment_that_is_not_stable_is_never_returned(monkeypatch):
    market = replace(random_market(0), places=np.full(3, 5))
    monkeypatch.setattr(core, "_defer", lambda *_: np.full(market.people, NONE))
    with pytest.raises(AssertionError):
        core.assign(market, everyone(market))


def test_nobody_gains_by_stating_other_choices():
    for seed in range(150):
        market = random_market(seed)
        own = np.flatnonzero(market.person == 0)
        truthful = core.assign(market, everyone(market))[:1]
        for stated in (p for n in range(1, len(own) + 1) for p in permutations(own, n)):
            kept = np.array([*stated, *range(len(own), len(market.person))])
            priority = market.priority[kept].argsort().argsort()
            other = replace(
                market, person=market.person[kept], pool=market.pool[kept], priority=priority
            )
            got = np.append(kept, NONE)[core.assign(other, everyone(market))[:1]]
            assert not core.improved(truthful, got).any()


def test_nobody_does_worse_as_others_leave():
    for seed in range(60):
        market = random_market(seed, people=30, programs=5, most_places=6)
        present = everyone(market)
        before = core.assign(market, present)
        for who in np.random.default_rng(seed).permutation(market.people):
            present[who] = False
            after = core.assign(market, present)
            assert not (core.improved(after, before) & present).any()
            assert (after[~present] == NONE).all()
            before = after


@pytest.mark.parametrize("seed", range(10))
def test_without_reserves_it_agrees_with_the_package_matching(seed):
    market = random_market(seed, people=40, programs=6, kinds=0, most_places=8)
    market = replace(market, places=market.places + 1)
    choices, ranked = {}, {}
    for who, program in zip(market.person, market.applied_to, strict=True):
        choices.setdefault(f"a{who}", []).append(f"p{program}")
    for a in np.argsort(-market.priority):
        ranked.setdefault(f"p{market.applied_to[a]}", []).append(f"a{market.person[a]}")
    places = {f"p{p}": count for p, count in enumerate(market.places)}
    solved = HospitalResident.create_from_dictionaries(choices, ranked, places).solve("resident")
    held = core.assign(market, everyone(market))
    ours = {(f"a{market.person[a]}", f"p{market.applied_to[a]}") for a in held[held != NONE]}
    assert ours == {(who.name, p.name) for p, admitted in solved.items() for who in admitted}
