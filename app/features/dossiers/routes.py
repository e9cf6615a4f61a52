"""Making a dossier, and downloading its document and its bundle."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from app.api.browsers import attachment
from app.api.caller import Calling
from app.api.openapi import headers, json_body, problems, tag_of
from app.api.pages import report_response
from app.api.resources import StoredId, json_response
from app.features.dossiers import DOCUMENTS, copies
from app.features.dossiers.schemas import Dossier, DossierRequest
from app.storage import documents
from app.storage.owned import summary_of

PATH = DOCUMENTS.path

router = APIRouter(tags=[tag_of(PATH)])

_EXAMPLE = {"name": "Fair lending review", "job_ids": ["the id of a job"], "author": "Compliance"}


@router.post(
    PATH,
    summary="Make a dossier",
    status_code=201,
    response_model=Dossier,
    responses=problems(413),
    openapi_extra=json_body(DossierRequest, _EXAMPLE),
)
async def create_dossier(caller: Calling) -> Response:
    """Copies the jobs, and the jobs, rules and models that they build on, without rows of data.
    The dossier stays when those are deleted."""
    id_, dossier = await caller.in_process(copies.create, await caller.json_body())
    return json_response(dossier, 201, f"{PATH}/{id_}")


@router.get(
    f"{PATH}/{{id}}/report",
    summary="Read a dossier's document",
    response_class=HTMLResponse,
    responses=problems(404),
)
async def read_dossier_report(caller: Calling, id: StoredId) -> Response:
    """One HTML file with the findings, the data's hashes, each job's report and the methods. It
    keeps its title when the dossier is renamed, because the dossier's hash covers it."""
    links = {"Next steps": f"dossiers/{id}", "Bundle": f"v1/dossiers/{id}/bundle.zip"}
    return report_response(caller, await caller.in_thread(copies.read_report, id), links)


@router.get(
    f"{PATH}/{{id}}/bundle.zip",
    summary="Download a dossier's bundle",
    response_class=Response,
    responses={
        200: {
            "content": {"application/zip": {"schema": {"type": "string", "format": "binary"}}},
            "headers": headers("Content-Disposition"),
        },
        **problems(404),
    },
)
async def read_dossier_bundle(caller: Calling, id: StoredId) -> Response:
    """The document with each job's request, result and hashes, for `evenhand verify`."""
    name = summary_of(await caller.query(documents.repository(DOCUMENTS.name).get, id))["name"]
    packed = await caller.query(documents.attachment, DOCUMENTS.name, id)
    return Response(packed, headers=attachment(name, "zip"), media_type="application/zip")
