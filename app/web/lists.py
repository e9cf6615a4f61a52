"""Listing, searching, renaming and deleting each sort of stored thing."""

from collections.abc import Iterable
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from app.api.caller import Calling
from app.core.errors import InvalidInput
from app.schemas.common import MAX_NAME
from app.storage import jobs
from app.storage.owned import ID_PATTERN, JOBS
from app.storage.uses import unfinished_jobs
from app.web.pages import read_posted, redirect, show
from app.web.stored import JOB_LIST, JOB_NOUNS, Collection

PAGE = 25


class _Listing(BaseModel, extra="forbid"):
    search: str = Field(default="", max_length=2 * MAX_NAME)
    kind: str = Field(default="", pattern="^[a-z_]*$")
    cursor: str | None = Field(default=None, pattern=ID_PATTERN)


def _cancel(connection: sa.Connection, _owner: str, job_ids: Iterable[str]) -> None:
    for id_ in job_ids:
        jobs.end(connection, id_, "cancelled")


def router_for(collection: Collection) -> APIRouter:
    router = APIRouter(prefix=f"/{collection.path}", include_in_schema=False)
    repository = collection.repository

    @router.get("")
    async def list_items(caller: Calling, asked: Annotated[_Listing, Query()]) -> Response:
        rows, older = await caller.query(
            collection.search,
            asked.search.strip(),
            cursor=asked.cursor,
            limit=PAGE,
            equal={"kind": asked.kind or None} if repository is JOBS else None,
        )
        items = [collection.item(row) for row in rows]
        values: dict[str, Any] = {**dict(asked), "older": older, "kinds": JOB_NOUNS}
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
        """Jobs are cancelled only once the person has been shown every one of them."""
        using = {job.id: job for job in await caller.query(unfinished_jobs, repository, id)}
        if using.keys() - set((await read_posted(caller)).get("cancel", ())):
            item = collection.item(await caller.query(repository.get, id))
            listed = {id_: JOB_LIST.item(job) for id_, job in using.items()}
            return show(caller, "in_use.html", 409, collection=collection, item=item, jobs=listed)
        await caller.query(_cancel, using)
        await collection.delete(caller, id)
        return redirect(caller, collection.path)

    return router
