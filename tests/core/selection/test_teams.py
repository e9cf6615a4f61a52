"""Teams against every split of small classes, with the rules checked from their definitions."""

from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import pytest

from app.core.errors import Infeasible, OutOfTime, VerificationFailed
from app.core.selection.limits import Limit
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.teams import exact, feasibility, worth
from app.core.selection.teams.forming import form_teams
from app.core.selection.teams.rules import Rule, Rules, apart, members, never_alone, together
from app.core.selection.utilities import Additive, DenseTable, LogLinear, Pairwise
from tests.core.selection.brute_force import KINDS, all_sets, random_case

OBJECTIVES = {"total": np.sum, "weakest": np.min}


@cache
def every_split(count, teams):
    """(splits, teams): each team as the number whose bits are its members."""

    def splits(left, teams_left):
        if not left or not teams_left:
            yield from [()] * (not left and not teams_left)
            return
        for size in {count // teams, -(-count // teams)}:
            for others in combinations(left[1:], size - 1):
                rest = [i for i in left[1:] if i not in others]
                code = sum(1 << i for i in (left[0], *others))
                yield from ((code, *more) for more in splits(rest, teams_left - 1))

    return np.array(list(splits(list(range(count)), teams)))


def random_rules(count, teams, rng):
    """Some rules, and for each the sets that it allows as teams."""
    sets = all_sets(count).astype(int)
    pair, trio, some = (rng.choice(count, size, replace=False) for size in (2, min(teams, 3), 4))
    values, cost = rng.permutation(np.arange(count) < 4).astype(int), rng.integers(-2, 9, count)
    budget = cost.sum() // teams + 2
    quota = Limit("quota", "", np.ones(4), 1, 3, members=some)
    offered = [
        (together("together", "", pair), sets[:, pair].sum(axis=1) != 1),
        (together("friends", "", some[:2]), sets[:, some[:2]].sum(axis=1) != 1),
        (apart("apart", "", trio), sets[:, trio].sum(axis=1) <= 1),
        (
            never_alone("alone", "", np.arange(count), values, "ab"),
            (sets @ values != 1) & (sets @ (1 - values) != 1),
        ),
        (Rule(quota, ""), np.isin(sets[:, some].sum(axis=1), (1, 2, 3))),
        (Rule(Limit("budget", "", cost * 1.0, high=budget), ""), sets @ cost <= budget),
    ]
    kept = [each for each in offered if rng.random() < 0.5]
    allowed = {rule.limit.name: sets for rule, sets in kept}
    return Rules(count, teams, [rule for rule, _ in kept]), allowed


def valid_splits(rules, allowed):
    splits = every_split(rules.count, rules.teams)
    for sets in allowed:
        splits = splits[sets[splits].all(axis=1)]
    return splits


def codes(split):
    return members(split, split.max() + 1) @ (1 << np.arange(len(split)))


def form(utility, rules, objective=None):
    return form_teams(utility, rules, objective, 0, Deadline())


def test_the_splits_are_as_many_as_combinatorics_says():
    assert [len(every_split(*case)) for case in [(6, 3), (9, 3), (7, 3)]] == [15, 280, 105]


@pytest.mark.slow
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_small_class_is_proved_best_and_the_general_bound_holds(kind, objective):
    rng, solved = np.random.default_rng([KINDS.index(kind), len(objective)]), 0
    for count, teams in (6, 2), (7, 3), (8, 3), (7, 5), (9, 4), (8, 2):
        utility, table = random_case(kind, count, rng)
        for rules, allowed in (Rules(count, teams), {}), random_rules(count, teams, rng):
            if not len(splits := valid_splits(rules, allowed.values())):
                continue
            best = OBJECTIVES[objective](table[splits], axis=1).max()
            found, solved = form(utility, rules, objective), solved + 1
            assert found.value == found.bound == pytest.approx(best, abs=1e-7)
            assert found.worths == pytest.approx(table[codes(found.split)], abs=1e-7)
            assert sorted(codes(found.split)) in np.sort(splits).tolist()
            assert worth.upper_bound(utility, rules, objective) >= best - 1e-7
    assert solved > 6


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_search_for_large_classes_finds_the_best_of_a_small_one(kind, monkeypatch):
    monkeypatch.setattr(exact, "MOST_PEOPLE", 0)
    monkeypatch.setattr("app.core.selection.teams.search._FEWEST_STEPS", 0)
    utility, table = random_case(kind, 8, np.random.default_rng(KINDS.index(kind)))
    rules = Rules(8, 3, [apart("apart", "", np.array([0, 1]))])
    splits = valid_splits(rules, [~all_sets(8)[:, :2].all(axis=1)])
    for objective, combine in OBJECTIVES.items():
        best = combine(table[splits], axis=1).max()
        assert form(utility, rules, objective).value == pytest.approx(best, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["exact", "repair", "program"])
def test_rules_hold_or_a_conflict_is_named_in_which_each_is_needed(method, monkeypatch):
    if method != "exact":
        monkeypatch.setattr(exact, "MOST_PEOPLE", 0)
    if method == "program":
        monkeypatch.setattr(feasibility, "_repair", lambda rules, *_: np.zeros(rules.count, int))
    rng, seen = np.random.default_rng(1), Counter()
    for count, teams in [(8, 3), (9, 3), (8, 4), (7, 2), (9, 5)] * 3:
        rules, allowed = random_rules(count, teams, rng)
        if len(splits := valid_splits(rules, allowed.values())):
            split = form(Additive(np.zeros(count)), rules).split
            assert sorted(codes(split)) in np.sort(splits).tolist()
            seen[0] += 1
            continue
        with pytest.raises(Infeasible) as raised:
            form(Additive(np.zeros(count)), rules)
        names = raised.value.members["conflict"]
        assert not len(valid_splits(rules, [allowed[name] for name in names]))
        for dropped in names:
            assert len(valid_splits(rules, [allowed[name] for name in names if name != dropped]))
        seen[min(len(names), 2)] += 1
    assert seen.keys() == {0, 1, 2}


def test_rules_that_were_neither_met_nor_disproved_are_not_called_impossible():
    rules = Rules(30, 10, [never_alone("alone", "w", np.arange(30), np.arange(30) % 10, "a" * 10)])
    ring = [apart(f"apart/{i}", "w", np.array([i, i + 10])) for i in range(10)]
    with pytest.raises(OutOfTime, match="no proof"):
        feasibility.valid_split(
            Rules(30, 10, [*rules.listed, *ring]), np.random.default_rng(0), Deadline(0)
        )


@pytest.mark.slow
def test_a_plain_conflict_is_found_beside_rules_too_large_for_a_program(monkeypatch):
    monkeypatch.setattr(feasibility, "_MOST_VARIABLES", 100)
    budget, pair = Rule(Limit("budget", "", np.arange(40.0), high=150), ""), np.arange(2)
    rules = Rules(40, 10, [budget, together("together", "", pair), apart("apart", "", pair)])
    with pytest.raises(Infeasible) as raised:
        form(Additive(np.zeros(40)), rules)
    assert raised.value.members["conflict"] == ["together", "apart"]


def test_a_split_that_breaks_a_rule_is_withheld(monkeypatch):
    monkeypatch.setattr("app.core.selection.teams.search.Search.run", lambda *_: np.arange(4) // 2)
    with pytest.raises(VerificationFailed, match="the two stay apart"):
        form(Additive(np.ones(4)), Rules(4, 2, [apart("a", "the two stay apart", np.arange(2))]))


def test_the_default_is_the_weakest_exactly_where_every_split_has_one_total():
    own, none = np.arange(12.0), np.empty((0, 2), dtype=int)
    table = all_sets(12) @ own + all_sets(12).sum(axis=1) ** 2
    dented = table - (np.arange(len(table)) == 0b111)
    utilities = [Additive(own), Pairwise(own, none, np.empty(0)), DenseTable(table)]
    utilities += [DenseTable(dented), LogLinear(own[:, None], np.ones(1))]
    objectives = [form(utility, Rules(12, 4)).objective for utility in utilities]
    assert objectives == ["weakest"] * 3 + ["total"] * 2


def test_each_objective_breaks_the_other_s_ties():
    marks = Additive(np.array([1.0, 2, 3, 4, 5, 6]))
    assert form(marks, Rules(6, 3), "total").worths.tolist() == [7, 7, 7]
    # The weakest team is worth -99 whatever happens to the four who are left.
    marks = Additive(np.array([-100.0, 1, 1, 1, 0, 0]))
    assert sorted(form(marks, Rules(6, 3), "weakest").worths) == [-99, 1, 1]


@pytest.mark.slow
def test_planted_friends_are_found_among_many():
    friends = np.random.default_rng(0).permutation(120).reshape(30, 4)
    pairs = np.array([pair for team in friends for pair in combinations(team, 2)])
    found = form(Pairwise(np.zeros(120), pairs, np.ones(len(pairs))), Rules(120, 30))
    assert found.value == found.bound == 180
