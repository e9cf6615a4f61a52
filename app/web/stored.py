"""Listing, searching, renaming and deleting each sort of stored thing."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Response

from app.api.caller import Caller, Calling
from app.api.documents import remove_document
from app.api.resources import remove
from app.core.errors import InvalidInput
from app.core.text import quote_all
from app.reports import words
from app.schemas.common import MAX_NAME
from app.services.classifier.monitors import delete_monitor
from app.storage import documents, monitors
from app.storage.owned import DATASETS, ID_PATTERN, JOBS, Repository, Row, containing, summary_of
from app.web.pages import read_posted, redirect, show
from app.web.questions import JOB_NOUNS

PAGE = 25


class Item(NamedTuple):
    """A stored thing as the pages show it. `name` is empty where nobody has named it."""

    address: str
    name: str
    title: str
    about: str
    created_at: float
    status: str


@dataclass(frozen=True, kw_only=True)
class Collection:
    """`describe` gives a row's title where it has no name, a line about it, and its status."""

    path: str
    title: str
    about: str
    deletion: str
    repository: Repository
    describe: Callable[[Row], tuple[str, str, str]]
    delete: Callable[[Caller, str], Awaitable[None]]

    def item(self, row: Row) -> Item:
        name, (title, about, status) = summary_of(row).get("name") or "", self.describe(row)
        return Item(f"{self.path}/{row.id}", name, name or title, about, row.created_at, status)


def _job(row: Row) -> tuple[str, str, str]:
    summary = summary_of(row)
    noun = JOB_NOUNS.get(row.kind, row.kind)
    parts = [summary.get("name") and noun, summary.get("description")]
    return noun, " · ".join(filter(None, parts)), row.status


def _file(row: Row) -> tuple[str, str, str]:
    summary = summary_of(row)
    columns = quote_all([column["name"] for column in summary["columns"]], 6)
    return "File", f"{words.counted(summary['rows'], 'row')}: {columns}", ""


def _monitor(row: Row) -> tuple[str, str, str]:
    groups = quote_all(summary_of(row)["group_columns"], 6)
    about = f"{words.counted(row.events, 'decision')}, by {groups}"
    return "Monitor", about, "alarm" if row.in_alarm else "watching"


def _documents(kind: str, path: str, title: str, about: str, deletion: str) -> Collection:
    repository = documents.repository(kind)

    def describe(row: Row) -> tuple[str, str, str]:
        head, space, rest = summary_of(row)["description"].partition(" ")
        return repository.noun.capitalize(), head.replace("_", " ").capitalize() + space + rest, ""

    return Collection(
        path=path,
        title=title,
        about=about,
        deletion=deletion,
        repository=repository,
        describe=describe,
        delete=lambda caller, id_: remove_document(caller, kind, id_),
    )


JOB_LIST = Collection(
    path="jobs",
    title="Jobs",
    about="Every question that you have asked, with its report.",
    deletion="Its result and report are removed for good. A rule or a model that it made stays.",
    repository=JOBS,
    describe=_job,
    delete=lambda caller, id_: remove(caller, JOBS, id_),
)
FILES = Collection(
    path="files",
    title="Files",
    about="The data that you have uploaded.",
    deletion="Its rows are removed for good. Reports, rules and models made from it stay.",
    repository=DATASETS,
    describe=_file,
    delete=lambda caller, id_: remove(caller, DATASETS, id_),
)
RULES = _documents(
    "rule",
    "rules",
    "Rules",
    "A rule decides about new people, and gives each the same answer every time.",
    "Programs that decide with it will fail. Export it first if you may need it again.",
)
MODELS = _documents(
    "outcome_model",
    "models",
    "Models",
    "A model predicts candidates' results from what past cohorts did.",
    "No selection can use it again. Reports that used it stay.",
)
MONITORS = Collection(
    path="monitors",
    title="Monitors",
    about="A monitor watches decisions as they are made, and raises an alarm if they turn unfair.",
    deletion="Its decisions and alarms are removed for good. Programs that send to it will fail.",
    repository=monitors.MONITORS,
    describe=_monitor,
    delete=lambda caller, id_: caller.in_thread(delete_monitor, id_),
)
COLLECTIONS = [JOB_LIST, FILES, RULES, MODELS, MONITORS]


def router_for(collection: Collection) -> APIRouter:
    router = APIRouter(prefix=f"/{collection.path}", include_in_schema=False)
    repository = collection.repository

    @router.get("")
    async def list_items(
        caller: Calling,
        search: str = "",
        kind: Annotated[str, Query(pattern="^[a-z_]*$")] = "",
        cursor: Annotated[str | None, Query(pattern=ID_PATTERN)] = None,
    ) -> Response:
        rows, older = await caller.query(
            repository.page,
            cursor=cursor,
            limit=PAGE,
            equal={"kind": kind or None} if repository is JOBS else None,
            keep=containing(search, "name", "description") if search.strip() else None,
        )
        items = [collection.item(row) for row in rows]
        values = {"search": search, "kind": kind, "cursor": cursor, "older": older}
        return show(
            caller, "list.html", collection=collection, items=items, kinds=JOB_NOUNS, **values
        )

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
