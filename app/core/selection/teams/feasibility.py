"""A split that meets the rules, or a few rules that no split meets."""

from typing import NoReturn

import numpy as np
from scipy import sparse

from app.core.errors import Infeasible, OutOfTime
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.highs import Program
from app.core.selection.teams.resplits import resplits
from app.core.selection.teams.rules import Rules
from app.core.text import first_few, quote
from app.core.types import Ints

_MOST_VARIABLES, _NODES = 20_000, 2_000
_MOST_DESCRIBED = 12


def valid_split(rules: Rules, rng: np.random.Generator, deadline: Deadline) -> Ints:
    """Raises Infeasible where there is none, and OutOfTime where that stays unknown."""
    refuse_by_counting(rules)
    split = _repair(rules, rng, deadline, 1_000 + 30 * rules.teams)
    if not (broken := rules.broken(split)):
        return split
    # These few are often enough for a proof, where all the rules make too large a program.
    suspects = [*broken, *map(rules.rule_of, np.flatnonzero(rules.indivisible).tolist())]
    few = rules.only({rule.limit.name for rule in suspects})
    if len(few.listed) < len(rules.listed) and _is_impossible(few, deadline):
        refuse(few, deadline)
    solved, impossible = _solve(rules, deadline)
    if impossible:
        refuse(rules, deadline)
    if solved is None or rules.broken(solved):
        unmet = first_few((rule.words for rule in broken), 3, "; ", of=len(broken))
        raise OutOfTime(
            "The search ended with no teams that meet every rule, and no proof that there are "
            f"none. Its last try missed these: {unmet}. Loosen a rule, or try another `seed`."
        )
    return solved


def refuse_by_counting(rules: Rules) -> None:
    """Raise Infeasible for a rule that fails on the totals of the whole class alone."""
    totals, in_all, teams = rules.totals, rules.in_all, rules.teams
    # The allowance covers the rounding in a sum over everyone.
    unshared = ~totals.admits(in_all / teams, 1e-9)
    too_few = (in_all > 0) & (in_all < rules.fewest)
    for row in np.flatnonzero(unshared | too_few | (rules.fewest > rules.largest))[:1].tolist():
        limit = (rule := rules.rule_of(row)).limit
        place = row - totals.starts[totals.owners[row]]
        value = "" if limit.each is None else quote(limit.labels[place])
        if unshared[row]:
            fact = f"The {teams:,} teams have {in_all[row]:.12g} between them"
            fact += f" for {value}." if value else "."
        elif too_few[row]:
            fact = f"Only one person has {value}. To exempt them, empty their cell."
        else:
            fact = f"No team has room for more than {rules.largest:,}."
        _raise(rules.only([rule.limit.name]), f" {fact}")


def refuse(rules: Rules, deadline: Deadline) -> NoReturn:
    """Raise Infeasible for rules that no split meets, and name only those that are needed.

    Each run of rules is dropped if the rest are proved impossible, and is otherwise halved.
    """
    runs = [[rule.limit.name for rule in rules.listed]]
    names = set(runs[0])
    while runs and not deadline.stops():
        run = runs.pop()
        rest = names - set(run)
        if rest and _is_impossible(rules.only(rest), deadline):
            names = rest
        elif half := len(run) // 2:
            runs += [run[half:], run[:half]]
    _raise(rules.only(names))


def _is_impossible(rules: Rules, deadline: Deadline) -> bool:
    nearest = _repair(rules, np.random.default_rng(0), deadline, 50 + 5 * rules.teams)
    return bool(rules.broken(nearest)) and _solve(rules, deadline)[1]


def _raise(conflict: Rules, fact: str = "") -> NoReturn:
    words = [rule.words for rule in conflict.listed]
    raise Infeasible(
        f"No split of {conflict.count:,} people into {conflict.teams:,} teams meets "
        f"{'all of these rules' if len(words) > 1 else 'this rule'}: "
        f"{first_few(words, _MOST_DESCRIBED, '; ', of=len(words))}.{fact}",
        conflict=[rule.limit.name for rule in conflict.listed],
        rules=words,
    )


def _repair(rules: Rules, rng: np.random.Generator, deadline: Deadline, steps: int) -> Ints:
    """Deal the bundles out, then resplit each team that breaks a rule with one that can help."""
    weights, low, high = rules.weights, rules.totals.low, rules.totals.high
    placed, totals = np.empty(len(weights), dtype=np.intp), np.zeros((rules.teams, len(low)))
    for bundle in np.argsort(rng.random(len(weights)) - weights[:, 0]).tolist():
        placed[bundle] = team = int(totals[:, 0].argmin())
        totals[team] += weights[bundle]
    missed = rules.misses(totals) > 0
    for step in range(steps):
        failing = missed.any(axis=1)
        if not failing.any() or deadline.stops():
            break
        first = int(rng.choice(np.flatnonzero(failing)))
        row = int(rng.choice(np.flatnonzero(missed[first])))
        held = totals[:, row]
        helps = held < high[row] if held[first] > high[row] else held > max(low[row], 0)
        promise = helps * (1 + 0.2 * failing) + 1.5 * rng.random(rules.teams)
        promise[first] = -1
        pair = first, int(promise.argmax())
        found = resplits(rules, placed, pair, np.abs(weights[:, row]), rng)
        # Now and then a worse way is taken, to leave a dead end.
        noise = (3 if step % 25 == 24 else 1e-9) * rng.random(len(found.misses))
        way = np.where(found.misses > 0, found.misses + noise, -noise).argmin()
        placed[found.pool] = np.where(found.to_first[way], *pair)
        for team in pair:
            totals[team] = weights[placed == team].sum(axis=0)
            missed[team] = rules.misses(totals[team]) > 0
    return placed[rules.bundle]


def _solve(rules: Rules, deadline: Deadline) -> tuple[Ints | None, bool]:
    """A split from an integer program, and whether it proved that there is none.

    It counts, for each team, the bundles of each sort that the rules tell apart.
    """
    sorts, sort, supply = np.unique(rules.weights, axis=0, return_inverse=True, return_counts=True)
    teams, each_team = rules.teams, sparse.eye_array(rules.teams)
    if teams * len(sorts) > _MOST_VARIABLES:
        return None, False
    program = Program()
    program.add_variables("taken", 0, np.tile(supply, teams), whole=True)
    program.add_rows(
        supply, supply, taken=sparse.kron(np.ones((1, teams)), sparse.eye_array(len(sorts)))
    )
    low, high = (np.tile(end / rules.units, teams) for end in (rules.totals.low, rules.totals.high))
    program.add_rows(low, high, taken=sparse.kron(each_team, (sorts / rules.units).T))
    if len(rows := np.flatnonzero((rules.fewest > 0) & ~rules.indivisible)):
        held = sparse.kron(each_team, sorts[:, rows].T)
        fewest = sparse.diags_array(np.tile(rules.fewest[rows], teams), dtype=np.float64)
        program.add_variables("present", np.zeros(teams * len(rows)), 1, whole=True)
        program.add_rows(0, np.inf, taken=held, present=-fewest)
        program.add_rows(
            -np.inf, 0, taken=held, present=-rules.largest * sparse.eye_array(teams * len(rows))
        )
    answer = program.solve(seconds=deadline.remaining, nodes=_NODES, gap=np.inf)
    if answer.values is None:
        return None, answer.finished
    taken = answer.values["taken"].reshape(teams, -1).T.astype(np.intp)
    placed = np.empty(len(sort), dtype=np.intp)
    placed[np.argsort(sort, kind="stable")] = np.repeat(
        np.tile(np.arange(teams), len(sorts)), taken.ravel()
    )
    return placed[rules.bundle], False
