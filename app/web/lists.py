"""Listing, searching, renaming and deleting each sort of stored thing."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from app.api.caller import Calling
from app.core.errors import InvalidInput
from app.schemas.common import MAX_NAME
from app.storage.owned import ID_PATTERN, JOBS
from app.web.pages import read_posted, redirect, show
from app.web.stored import JOB_NOUNS, Collection

PAGE = 25
_LONGEST_SEARCH = 2 * MAX_NAME


def router_for(collection: Collection) -> APIRouter:
    router = APIRouter(prefix=f"/{collection.path}", include_in_schema=False)
    repository = collection.repository

    @router.get("")
    async def list_items(
        caller: Calling,
        search: Annotated[str, Query(max_length=_LONGEST_SEARCH)] = "",
        kind: Annotated[str, Query(pattern="^[a-z_]*$")] = "",
        cursor: Annotated[str | None, Query(pattern=ID_PATTERN)] = None,
    ) -> Response:
        rows, older = await caller.query(
            collection.search,
            search.strip(),
            cursor=cursor,
            limit=PAGE,
            equal={"kind": kind or None} if repository is JOBS else None,
        )
        items = [collection.item(row) for row in rows]
        values: dict[str, Any] = {"search": search, "kind": kind, "cursor": cursor, "older": older}
        values["kinds"] = JOB_NOUNS
        return show(caller, collection.template, collection=collection, items=items, **values)

    @router.post("/{id}/rename")
    async def rename(caller: Calling, id: str) -> Response:
        name = (await read_posted(caller)).get("name", [""])[0].strip()
        if not 0 < len(name) <= MAX_NAME:
            raise InvalidInput(f"A name needs from 1 to {MAX_NAME} characters.")
        await caller.query(repository.rename, id, name)
        return redirect(caller, f"{collection.path}/{id}")

    @router.post("/{id}/delete")
    async def delete(caller: Calling, id: str) -> Response:
        await collection.delete(caller, id)
        return redirect(caller, collection.path)

    return router
