"""What a use case may reach: the caller's own stored things, the limits, warnings and progress."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import orjson

from app import __version__
from app.core.errors import InvalidInput, NotFound
from app.core.text import quote
from app.core.types import Progress, no_progress
from app.core.warnings import Code
from app.schemas.common import Data, JobRequest, Notice, Provenance, Schema, in_words
from app.schemas.records import to_json
from app.services.data import Source, inline_source, rows_where, stored_source, to_table
from app.services.documents import DocumentKind
from app.settings import Settings
from app.storage import datasets, documents, jobs, rounds
from app.storage.database import Database
from app.storage.owned import JOBS, new_id
from app.tabular.table import Table

Body = TypeVar("Body", bound=Schema)


class EarlierJob(NamedTuple):
    kind: str
    request: bytes
    result: dict[str, Any]


@contextmanager
def referred_to(pointer: str | None) -> Iterator[None]:
    """An id inside a request that names nothing is a fault of the request, not of its URL."""
    try:
        yield
    except NotFound as error:
        raise InvalidInput(error.detail, pointer=pointer) from None


def _scope(data: Data, kept: int, rows: int) -> list[str]:
    if not data.where or kept == rows:
        return []
    conditions = " and ".join(in_words(name, wanted) for name, wanted in data.where.items())
    return [
        f"This is only about the rows in which {conditions}. The other {rows - kept:,} of the "
        f"{rows:,} rows were left out."
    ]


class Context:
    """One caller's view of the database, for the length of one job or request."""

    def __init__(
        self,
        database: Database,
        limits: Settings,
        owner: str,
        *,
        seed: int = 0,
        drawn_seed: int | None = None,
        name: str | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self.database = database
        self.limits = limits
        self.owner = owner
        self.progress = progress
        self.warnings: list[Notice] = []
        self.new_documents: list[documents.Document] = []
        self.new_datasets: list[datasets.New] = []
        self.link: rounds.Link | None = None
        """How the job stands to an earlier round. It is stored with the result."""
        self.scope: list[str] = []
        """What the finding must say of the rows that were left out."""
        self.data_sha256 = self.request_sha256 = ""
        """For the provenance. They are set before a job runs."""
        self.seed = seed
        self._drawn_seed = drawn_seed
        self._name = name
        self._earlier: dict[str, EarlierJob] = {}

    def warn(self, code: Code, message: str) -> None:
        """Add a warning to the result, once however often it is raised."""
        if (notice := Notice.of(code, message)) not in self.warnings:
            self.warnings.append(notice)

    def say(self, *notes: str) -> None:
        """Add to the `scope`, once however often the rows are read."""
        self.scope = list(dict.fromkeys([*self.scope, *notes]))

    def warn_of_unused_fields(self, request: JobRequest) -> None:
        for name, reason in request.without_effect().items():
            if getattr(request, name) != type(request).model_fields[name].default:
                self.warn(Code.UNUSED_FIELD, f"`{name}` had no effect, because {reason}.")

    def draw_seed(self) -> int:
        """A seed that nobody can foresee, or the one that was drawn for a job that is verified."""
        return secrets.randbelow(2**53) if self._drawn_seed is None else self._drawn_seed

    def provenance(self, *, seed: int | None = None) -> Provenance:
        """`seed` stands in for the request's, where the job drew one of its own."""
        return Provenance(
            data_sha256=self.data_sha256,
            request_sha256=self.request_sha256,
            seed=self.seed if seed is None else seed,
            version=__version__,
        )

    def source(self, data: Data, pointer: str = "/data") -> Source:
        if data.dataset_id is None:
            return inline_source(data, pointer)
        with referred_to(f"{pointer}/dataset_id"):
            return stored_source(self.database, self.owner, data.dataset_id)

    def table(self, data: Data, pointer: str = "/data", *, is_batch: bool = False) -> Table:
        """The rows that `data` selects: at least one, and within the limits."""
        source = self.source(data, pointer)
        table = whole = to_table(source, self.limits, self.warn, pointer, is_batch=is_batch)
        if data.where:
            table = rows_where(whole, data.where, f"{pointer}/where")
        if pointer == "/data":
            self.say(*_scope(data, table.rows, whole.rows))
        return table

    def job(self, job_id: str, kinds: tuple[str, ...], pointer: str) -> EarlierJob:
        """An earlier job of the caller's, of one of these kinds, which must have succeeded."""
        if job_id not in self._earlier or self._earlier[job_id].kind not in kinds:
            self._earlier[job_id] = self._read_job(job_id, kinds, pointer)
        return self._earlier[job_id]

    def _read_job(self, job_id: str, kinds: tuple[str, ...], pointer: str) -> EarlierJob:
        with referred_to(pointer), self.database.transaction() as connection:
            row = JOBS.get(connection, self.owner, job_id)
            if row.kind not in kinds or row.status != "succeeded":
                raise InvalidInput(
                    f"That job (id {quote(job_id)}) has the kind {row.kind.replace('_', ' ')} and "
                    f"the status {row.status}. This needs one of the kind "
                    f"{' or '.join(kinds).replace('_', ' ')} that has succeeded.",
                    pointer=pointer,
                )
            result = orjson.loads(b"".join(jobs.result(connection, job_id)))
            return EarlierJob(row.kind, jobs.request(connection, job_id), result)

    def latest_round(self, job_id: str, pointer: str | None = None) -> rounds.Latest:
        """The job itself, or the round that holds the offers since others have changed them."""
        with referred_to(pointer), self.database.transaction() as connection:
            return rounds.latest(connection, JOBS.get(connection, self.owner, job_id))

    def document(self, kind: DocumentKind[Body], id_: str, pointer: str) -> Body:
        with referred_to(pointer), self.database.transaction() as connection:
            body = documents.body(connection, self.owner, kind.name, id_)
        return kind.schema.model_validate_json(body)

    def save(
        self,
        kind: DocumentKind[Body],
        document: Body,
        id_: str | None = None,
        *,
        attachment: bytes | None = None,
    ) -> Body:
        """The document under a new `id`. It is stored with the job's result, or not at all."""
        id_ = id_ or new_id()
        document = document.model_copy(update={"id": id_})
        name = getattr(document, "name", self._name)
        summary = orjson.dumps({"name": name, "description": kind.describe(document)})
        self.new_documents.append(
            documents.Document(kind.name, id_, summary, to_json(document), attachment)
        )
        return document
