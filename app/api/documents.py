"""Listing, reading and deleting each kind of stored document."""

import asyncio
from typing import Any

from fastapi import APIRouter, Response

from app.api.caller import Caller, Calling
from app.api.openapi import problems, tag_of
from app.api.resources import (
    Paged,
    StoredId,
    add_renaming,
    json_response,
    list_page,
    remove,
    to_datetime,
)
from app.schemas.jobs import DocumentSummary, Page
from app.services.document_cache import LEASE
from app.services.documents import DocumentKind
from app.storage import documents
from app.storage.owned import Row, summary_of


def _summary(row: Row) -> dict[str, Any]:
    return {
        "id": row.id,
        "name": None,
        **summary_of(row),
        "created_at": to_datetime(row.created_at),
    }


async def remove_document(caller: Caller, kind: str, id_: str) -> None:
    await remove(caller, documents.repository(kind), id_)
    # Any replica may use its cached copy for this much longer.
    await asyncio.sleep(LEASE)
    caller.runtime.documents.forget(caller.owner, kind, id_)


def router_for(kind: DocumentKind[Any]) -> APIRouter:
    router = APIRouter(tags=[tag_of(kind.path)])
    repository = documents.repository(kind.name)

    @router.get(
        kind.path,
        name=f"list_{kind.name}s",
        summary=f"List {repository.noun}s",
        response_model=Page[DocumentSummary],
    )
    async def list_documents(caller: Calling, paging: Paged) -> Response:
        return await list_page(caller, repository, paging, _summary)

    @router.get(
        f"{kind.path}/{{id}}",
        name=f"read_{kind.name}",
        summary=f"Read one {repository.noun}",
        response_model=kind.schema,
        responses=problems(404),
    )
    async def read_document(caller: Calling, id: StoredId) -> Response:
        return json_response(await caller.query(documents.body, kind.name, id))

    @router.delete(
        f"{kind.path}/{{id}}",
        name=f"delete_{kind.name}",
        summary=f"Delete one {repository.noun}",
        status_code=204,
        responses=problems(404),
    )
    async def delete_document(caller: Calling, id: StoredId) -> None:
        await remove_document(caller, kind.name, id)

    add_renaming(router, kind.path, repository)
    return router
