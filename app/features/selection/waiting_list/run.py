"""Waiting lists: the places of those who decline are refilled, and nobody else loses theirs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from app.core.errors import Infeasible
from app.core.types import Bools
from app.core.warnings import Code
from app.features.selection.shared.assignments.rounds import assignment_of
from app.features.selection.shared.constraints import describe_constraints
from app.features.selection.shared.merit import describe_groups
from app.features.selection.shared.rounds import keeping
from app.features.selection.shared.schemas.rounds import Terms
from app.features.selection.waiting_list.by_lot import draw_again, seed_of_draw
from app.features.selection.waiting_list.in_programs import assign_again
from app.features.selection.waiting_list.on_merit import refill_on_merit
from app.features.selection.waiting_list.schemas import (
    OF_MERIT,
    Standing,
    WaitingListRequest,
    WaitingListResult,
)
from app.features.selection.waiting_list.start import Start, link, read_start
from app.schemas.records import Records
from app.services.context import Context


def run(request: WaitingListRequest, context: Context) -> WaitingListResult:
    if job_id := assignment_of(request.policy, context):
        return assign_again(request, job_id, context)
    start = read_start(request, context)
    population, seed, chances = start.population, start.terms.seed, None
    _warn_of_unused(request, start.terms, context)
    fields: dict[str, Any]
    with _naming_what_is_in_force(start):
        if start.terms.by_lot:
            seed = seed_of_draw(request, context)
            members, chances, redraw = draw_again(request, start, seed, context)
            fields = {"redraw": redraw, "waiting": [], **dict.fromkeys(OF_MERIT)}
        else:
            members, fields = refill_on_merit(request, start, context)
    link(request, start, members, context)
    places = {population.position_of[each.id]: k for k, each in enumerate(fields["waiting"], 1)}
    waits = np.isin(np.arange(population.size), list(places))
    status = np.select(
        [members & start.offered, members, start.declined, waits],
        ["kept", "added", "declined", "waiting"],
        "not selected",
    )
    # Someone whom the constraints include is released by declining.
    constraints = start.rules.constraints
    released = keeping(
        constraints, np.zeros_like(members), start.declined & (constraints.lower == 1)
    )
    groups, parity_gap = describe_groups(population, members.astype(np.float64), context)
    return WaitingListResult(
        selected=population.ids_of(members),
        added=population.ids_of(members & ~start.offered),
        vacated=population.ids_of(start.offered & start.declined),
        unfilled=_unfilled(start, members),
        **fields,
        constraints=start.rules.spec,
        constraints_met=describe_constraints(released, members),
        groups=groups,
        parity_gap=parity_gap,
        terms=_handed_on(start, members, fields.get("tied", [])),
        candidates=Records(
            Standing,
            id=population.ids,
            carried=population.carried(),
            selected=members,
            status=status.tolist(),
            program=None,
            rank=None,
            previous_program=None,
            probability=chances,
            waiting_place=list(map(places.get, range(population.size))),
            group=population.group_of_each(),
        ),
        warnings=context.warnings,
        provenance=context.provenance(seed=seed),
    )


def _warn_of_unused(request: WaitingListRequest, terms: Terms, context: Context) -> None:
    name, how = ("utility", "by lot") if terms.by_lot else ("seed_text", "by merit")
    if getattr(request, name) is not None:
        context.warn(Code.UNUSED_FIELD, f"`{name}` had no effect, because free places go {how}.")


@contextmanager
def _naming_what_is_in_force(start: Start) -> Iterator[None]:
    """An infeasible round's problem refers to constraints that its request need not hold."""
    try:
        yield
    except Infeasible as error:
        note = "Here those who keep a place count as chosen, and those who declined as ruled out."
        in_force = {"constraints": start.rules.spec.model_dump(exclude_defaults=True)}
        raise Infeasible(
            f"{error.detail} {note}", pointer=error.pointer, in_force=in_force, **error.members
        ) from None


def _unfilled(start: Start, members: Bools) -> int:
    size = start.rules.spec.size
    places = size.max if size and size.max is not None else start.terms.places
    return max(int(min(places or 0, len(members)) - members.sum()), 0)


def _handed_on(start: Start, members: Bools, tied: list[str]) -> Terms:
    """A round that only lists who is next leaves `settled` as it was."""
    update = {"tied": list(dict.fromkeys([*start.terms.tied, *tied]))}
    if (members != start.offered).any() or start.amended:
        update["settled"] = start.population.ids_of(start.kept)
    return start.terms.model_copy(update=update)
