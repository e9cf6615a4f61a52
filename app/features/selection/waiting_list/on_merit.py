"""Refilling places on merit, and who is next in line."""

from dataclasses import replace
from typing import Any

import numpy as np

from app.core.selection.constraints import Constraints
from app.core.selection.explanation import obstacles
from app.core.selection.optimizers.deadline import Deadline
from app.core.selection.optimizers.problem import Problem
from app.core.selection.refill import refill, successors
from app.core.selection.waiting_list import Waiting as InLine
from app.core.selection.waiting_list import passed_over, waiting_list
from app.core.types import Bools, Ints, stage
from app.core.warnings import Code
from app.features.selection.shared.constraints import build_constraints
from app.features.selection.shared.drawing import finite_or_none
from app.features.selection.shared.population import Population
from app.features.selection.shared.relaxations import offering_relaxation
from app.features.selection.shared.rounds import keeping, utility_for, with_places
from app.features.selection.shared.search import cautions, certificate, start_clock
from app.features.selection.shared.utilities import build_utility
from app.features.selection.waiting_list.schemas import PassedOver, Waiting, WaitingListRequest
from app.features.selection.waiting_list.start import Start
from app.services.context import Context

_MOST_PASSED_OVER = 20
_MOST_REASONS = 3
_SECONDS_FOR_SUCCESSORS = 30.0


def refill_on_merit(
    request: WaitingListRequest, start: Start, context: Context
) -> tuple[Bools, dict[str, Any]]:
    """Who is selected, and the result's fields on merit. The search sees the order of the lot."""
    criteria, seed = request.utility or utility_for(start.terms), start.terms.seed
    previous = build_utility(criteria, start.population, context).value(start.offered)
    drawn = start.population.in_lot_order(seed)
    rules = build_constraints(start.rules.spec, start.rules.source.in_lot_order(seed))
    constraints, places = with_places(rules, start.terms)
    if constraints is not rules:
        context.warn(
            Code.SIZE_ASSUMED,
            f"The rules set no largest size, so the places are taken to be the "
            f"{places:,} that were offered.",
        )
    constraints = keeping(constraints, start.kept[drawn.rows], start.declined[drawn.rows])
    deadline = start_clock(request.time_limit, context)
    problem = Problem(build_utility(criteria, drawn, context), constraints, seed, deadline)
    with offering_relaxation(constraints, start.rules.spec, whole=True):
        found, level, optimizer = refill(
            problem, places, start.offered[drawn.rows], stage(context.progress, 0, 0.6)
        )
    members, tied = found.p > 0, _ids(level, drawn)
    for code, message in cautions(found, "set", optimizer, drawn, tied):
        context.warn(code, message)
    waiting = waiting_list(problem.utility, constraints, members, request.length)
    last = waiting[-1].adds if waiting and len(waiting) == request.length else -np.inf
    bound, gap = certificate(found, found.value)
    return drawn.restore(members), {
        "tied": tied,
        "waiting": _in_line(waiting, problem, places, members, drawn),
        "passed_over": _passed_over(problem, members, last, drawn) if request.length else [],
        "selected_utility": finite_or_none(found.value, context),
        "previous_utility": finite_or_none(previous, context),
        "upper_bound": bound,
        "optimality_gap": gap,
    }


def _ids(people: Ints | list[int], drawn: Population) -> list[str]:
    """In the order of the request."""
    assert drawn.rows is not None
    people = np.asarray(people, dtype=np.intp)
    return [drawn.ids[i] for i in people[np.argsort(drawn.rows[people])].tolist()]


def _in_line(
    waiting: list[InLine], problem: Problem, places: int, members: Bools, drawn: Population
) -> list[Waiting]:
    if not waiting:
        return []
    deadline = Deadline(min(problem.deadline.remaining, _SECONDS_FOR_SUCCESSORS))
    found = successors(replace(problem, deadline=deadline), places, members)
    next_for: dict[int, list[int]] = {each.candidate: [] for each in waiting}
    for member, added in (found or {}).items():
        for candidate in next_for.keys() & added.tolist():
            next_for[candidate].append(member)
    return [
        Waiting(
            id=drawn.ids[candidate],
            can_replace=_ids(can_replace, drawn),
            next_for=None if found is None else _ids(next_for[candidate], drawn),
            contribution=adds,
        )
        for candidate, adds, can_replace in waiting
    ]


def _passed_over(
    problem: Problem, members: Bools, least: float, drawn: Population
) -> list[PassedOver]:
    """Those who can take nobody's place, though they would add `least` or more."""
    rules = problem.constraints.without("include")
    return [
        PassedOver(id=drawn.ids[who], contribution=adds, reason=_reason(rules, members, who))
        for who, adds, _ in passed_over(problem.utility, rules, members, _MOST_PASSED_OVER, least)
    ]


def _reason(rules: Constraints, members: Bools, who: int) -> str:
    words, ways = rules.descriptions(), obstacles(rules, members, who, np.flatnonzero(members))
    broken = [" and ".join(words[name] for name in names) for names in ways[:_MOST_REASONS]]
    broken += ["another rule"] * (len(ways) > _MOST_REASONS)
    return f"In any one member's place they would break a rule: {'; or else '.join(broken)}."
