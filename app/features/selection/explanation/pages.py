"""Saving a letter from the workbench."""

from fastapi import APIRouter, Response

from app.api.browsers import attachment
from app.api.caller import Calling
from app.core.errors import Conflict, NotFound
from app.features.selection.explanation import KIND
from app.services.context import Context
from app.services.results import Finished
from app.web.sections import Section

router = APIRouter(include_in_schema=False)
SECTION = Section(router)


@router.get("/jobs/{id}/letter.txt")
async def save_letter(caller: Calling, id: str) -> Response:
    """The letter alone, as the rest of its report names other people."""
    candidate, letter = await caller.in_thread(_letter, id)
    headers = attachment(f"Letter to {candidate}", "txt")
    return Response(f"{letter}\n".encode("utf-8-sig"), 200, headers, "text/plain")


def _letter(context: Context, job_id: str) -> tuple[str, str]:
    job = Finished(context, job_id)
    if job.kind != KIND.name or not job.result.get("letter"):
        raise NotFound("This job has no letter.")
    if job.continued_by:
        raise Conflict("A later round has changed the offers, so write this letter again.")
    return job.result["id"], job.result["letter"]
