"""An assignment as an earlier job left it, for a later round or a letter."""

from typing import Any, NamedTuple

import numpy as np
import orjson

from app.core.errors import InvalidInput
from app.core.selection.assignment import NONE
from app.core.warnings import Code
from app.features.selection.shared.assignments.applications import read_applications
from app.features.selection.shared.assignments.placement import Assigned
from app.features.selection.shared.assignments.schemas import AssignmentRequest
from app.features.selection.shared.policies import assigns_programs, policy_job
from app.features.selection.shared.schemas.policies import OptimizedPolicy, PolicySpec
from app.features.selection.shared.schemas.population import PopulationRequest
from app.services.context import Context, EarlierJob
from app.tabular.names import candidates
from app.tabular.table import Table

_POINTER = "/policy/job_id"


class Resumed(NamedTuple):
    """`asked` is `request` as a round stores it."""

    assigned: Assigned
    request: AssignmentRequest
    asked: dict[str, Any]


def assignment_of(policy: PolicySpec, context: Context) -> str | None:
    """The policy's job, if that is an assignment or one of its rounds."""
    if isinstance(policy, OptimizedPolicy) and assigns_programs(policy_job(policy.job_id, context)):
        return policy.job_id
    return None


def resume(job_id: str, later: PopulationRequest, context: Context) -> Resumed:
    """The applications are read from the later request's data, or else from the job's own."""
    job = policy_job(job_id, context)
    placement = job.result.get("assignment", job.result)
    request = _request_of(job, placement, later)
    _check_fields(later, request, context)
    own = context.table(later.data) if later.data else None
    if own is not None and not _has_columns(own, request):
        own = None
    applications = read_applications(request, own or context.table(request.data, _POINTER), context)
    if applications.sha256 != placement["applications_sha256"]:
        raise InvalidInput(
            "The applicants, choices, scores or reserves are not those of the earlier job, so its "
            "offers might not stand. Give the same rows, and list in `declined` whoever has left.",
            pointer="/data",
        )
    population, market = applications.population, applications.market
    rows = sorted(job.result["candidates"], key=lambda row: population.position_of[row["id"]])
    ranks = np.array([row["rank"] or NONE for row in rows])
    kept = np.flatnonzero(applications.rank == ranks[market.person])
    held = np.full(population.size, NONE)
    held[market.person[kept]] = kept
    present = np.array([row.get("status") != "declined" for row in rows])
    known = {"name", "programs", "data"} if own else {"name", "programs"}
    asked = request.model_dump(exclude_defaults=True, exclude=known)
    return Resumed(Assigned(applications, held, present), request, asked)


def _request_of(
    job: EarlierJob, placement: dict[str, Any], later: PopulationRequest
) -> AssignmentRequest:
    asked = orjson.loads(job.request)
    if "asked" in placement:
        asked = {"data": asked.get("data")} | placement["asked"]
    programs = [{key: row[key] for key in ("program", "places")} for row in placement["programs"]]
    shown = {
        name: own for name in ("group_columns", "carry_columns") if (own := getattr(later, name))
    }
    return AssignmentRequest.model_validate(asked | shown | {"programs": {"rows": programs}})


def _check_fields(later: PopulationRequest, request: AssignmentRequest, context: Context) -> None:
    constraints = getattr(later, "constraints", None)
    dropped = getattr(later, "drop_constraints", None)
    if dropped or (constraints and constraints.model_dump(exclude_defaults=True)):
        raise InvalidInput(
            "An assignment has its programs' places and its reserves, and takes no other rules.",
            pointer="/constraints",
        )
    unused = [name for name in ("utility", "seed_text", "shapley") if getattr(later, name, None)]
    for name in unused + ["seed"] * (later.seed not in (0, request.seed)):
        reason = "an assignment keeps its own scores and its own lot"
        context.warn(Code.UNUSED_FIELD, f"`{name}` had no effect, because {reason}.")


def _has_columns(table: Table, request: AssignmentRequest) -> bool:
    names = [request.id_column, request.program_column, request.rank_column, request.score_column]
    names += [*(request.choice_columns or ()), *request.group_columns, *request.carry_columns]
    names += [reserve.column for reserve in request.reserves]
    return all(candidates(name, table.names) for name in set(names) if name is not None)
