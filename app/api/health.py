"""Probes and metrics."""

from anyio import to_thread
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST

from app.api.caller import Calling
from app.api.openapi import problems
from app.schemas.jobs import Health

router = APIRouter(tags=["Operations"])


@router.get("/health/live", summary="Whether the process answers")
async def live() -> Health:
    return Health(status="ok")


@router.get("/health/ready", summary="Whether the database answers", responses=problems(503))
async def ready(caller: Calling) -> Health:
    """This does not check for workers, as jobs are accepted and decisions served without them."""
    await to_thread.run_sync(caller.runtime.database.check_ready)
    return Health(status="ok")


@router.get(
    "/metrics",
    summary="Prometheus metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
)
def metrics(caller: Calling) -> Response:
    """Your monitors. An operator gets everyone's, with requests, queue depth and job durations."""
    content = caller.runtime.metrics.render(caller.owner, caller.runtime.settings)
    return Response(content, media_type=CONTENT_TYPE_LATEST)
