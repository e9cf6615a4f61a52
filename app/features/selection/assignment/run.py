"""Assignments: applicants who rank programs, each to the best one that their scores reach."""

from dataclasses import replace

import numpy as np

from app.core.selection.assignment import assign, improved
from app.core.warnings import Code
from app.features.selection.assignment.schemas import Applicant, AssignmentResult, ReserveEffect
from app.features.selection.shared.assignments.applications import read_applications
from app.features.selection.shared.assignments.placement import Assigned
from app.features.selection.shared.assignments.schemas import AssignmentRequest
from app.features.selection.shared.ties import tie_message
from app.schemas.records import Records
from app.services.context import Context


def run(request: AssignmentRequest, context: Context) -> AssignmentResult:
    applications = read_applications(request, context.table(request.data), context)
    population, market = applications.population, applications.market
    everyone = np.ones(population.size, dtype=np.bool_)
    assigned = Assigned(applications, assign(market, everyone), everyone)
    placement, effect, otherwise = assigned.describe(request.confidence), None, None
    if placement.tied:
        context.warn(Code.TIE, tie_message(placement.tied, population))
    if applications.reserves:
        unreserved = replace(market, reserved=np.zeros_like(market.reserved))
        without = Assigned(applications, assign(unreserved, everyone), everyone)
        effect = _effect(assigned, without, request.confidence)
        otherwise = applications.columns(without.held)[0]
    program, rank = applications.columns(assigned.held)
    return AssignmentResult(
        **dict(placement),
        reserve_effect=effect,
        candidates=Records(
            Applicant,
            id=population.ids,
            carried=population.carried(),
            program=program,
            rank=rank,
            program_without_reserves=otherwise,
            group=population.group_of_each(),
        ),
        warnings=context.warnings,
        provenance=context.provenance(),
    )


def _effect(assigned: Assigned, without: Assigned, confidence: float) -> ReserveEffect:
    return ReserveEffect(
        better=int(improved(without.held, assigned.held).sum()),
        gained_place=int((assigned.placed & ~without.placed).sum()),
        worse=int(improved(assigned.held, without.held).sum()),
        lost_place=int((without.placed & ~assigned.placed).sum()),
        groups_without=without.groups(confidence),
    )
