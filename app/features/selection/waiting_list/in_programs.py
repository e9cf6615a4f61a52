"""The next round of an assignment to programs, in which people can only move up."""

import numpy as np

from app.core.selection.assignment import assign, improved
from app.features.selection.shared.assignments.placement import Assigned
from app.features.selection.shared.assignments.rounds import resume
from app.features.selection.shared.assignments.schemas import NextPlacement
from app.features.selection.shared.offers import Offers, link_round, offers_of
from app.features.selection.waiting_list.schemas import (
    OF_MERIT,
    Standing,
    WaitingListRequest,
    WaitingListResult,
)
from app.features.selection.waiting_list.start import warn_without_offer
from app.schemas.records import Records
from app.services.context import Context


def assign_again(request: WaitingListRequest, job_id: str, context: Context) -> WaitingListResult:
    before, first, asked = resume(job_id, request, context)
    applications, population = before.applications, before.applications.population
    leaving = population.mask(request.declined, "/declined") & before.present
    warn_without_offer(population.ids_of(leaving & ~before.placed), context)
    present = before.present & ~leaving
    after = Assigned(applications, assign(applications.market, present), present)
    if (improved(after.held, before.held) & present).any():
        raise AssertionError("Someone would move down.")
    added = after.placed & ~before.placed
    moved = improved(before.held, after.held) & before.placed
    status = np.select(
        [~present, added, moved, after.placed],
        ["declined", "added", "moved", "kept"],
        "not selected",
    )
    placement = after.describe(first.confidence)
    program, rank = applications.columns(after.held)
    held = {population.ids[i]: program[i] for i in np.flatnonzero(after.placed).tolist()}
    now = Offers(population.size, held, frozenset(population.ids_of(~present)))
    then = offers_of(job_id, context)
    link_round(job_id, then, now, request.data, context, start_over=request.start_over)
    return WaitingListResult(
        selected=population.ids_of(after.placed),
        added=population.ids_of(added),
        vacated=population.ids_of(leaving & before.placed),
        unfilled=int(applications.market.places.sum() - after.placed.sum()),
        tied=placement.tied,
        assignment=NextPlacement(**dict(placement), moved=population.ids_of(moved), asked=asked),
        waiting=[],
        **dict.fromkeys(OF_MERIT),
        groups=[],
        parity_gap=None,
        candidates=Records(
            Standing,
            id=population.ids,
            carried=population.carried(),
            selected=after.placed,
            status=status.tolist(),
            program=program,
            rank=rank,
            previous_program=applications.columns(before.held)[0],
            probability=None,
            waiting_place=None,
            group=population.group_of_each(),
        ),
        warnings=context.warnings,
        provenance=context.provenance(seed=first.seed),
    )
