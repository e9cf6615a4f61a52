"""Runs a bundle's jobs again, in their order, as a service would on an empty database."""

import json
from collections.abc import Iterator
from typing import Any

import orjson

from app import __version__
from app.catalog import document_kinds, job_kinds
from app.core.text import quote
from app.core.types import no_progress
from app.features.dossiers.bundle import Bundle, document_file, request_file, result_file
from app.features.dossiers.differences import differences
from app.features.dossiers.schemas import CopiedJob
from app.features.dossiers.supplies import Supplies, fields_in
from app.features.dossiers.withholding import STAND_IN_SALT, handed_on, with_salt
from app.jobs.checks import check_request
from app.jobs.child import Workspace
from app.jobs.compute import compute
from app.jobs.inputs import Reference, data_in, locate, references_in
from app.schemas.inputs import DataUsed, Inputs
from app.schemas.parsing import parse
from app.services.context import Context
from app.services.datasets import store_dataset
from app.storage import documents, jobs
from app.storage.owned import DATASETS, JOBS, summary_of


class Lacking(Exception):
    """Why a job cannot be run again."""


class Rerun:
    """Jobs, rules and models keep their ids here. Datasets, and what a job makes, get new ones."""

    def __init__(self, bundle: Bundle, supplies: Supplies, context: Context) -> None:
        self._bundle, self._supplies, self._context = bundle, supplies, context
        self._documents = {each.id: each for each in bundle.manifest.documents}
        self._made = {id_ for job in bundle.manifest.jobs for id_ in job.made}
        self._stored: set[str] = set()
        """The jobs that have run, and the documents that they needed."""
        self._datasets: dict[str, str] = {}
        """The new id of each dataset in the bundle."""
        self._as_recorded: dict[str, str] = {}
        """What the bundle has for each new id, and for the hash of a table that was made again."""
        self._same_hashes = True
        """Whether a provenance must have the hashes that it had. Those of files always must."""

    def compare(self, job: CopiedJob) -> list[str]:
        """Runs the job, and says where its result differs from the bundle's."""
        if job.kind not in job_kinds():
            raise Lacking(f"This version has no jobs of the kind {quote(job.kind)}.")
        if absent := [id_ for id_ in job.builds_on if id_ not in self._stored]:
            there = any(each.id == absent[0] for each in self._bundle.manifest.jobs)
            why = "was not run" if there else "had been deleted before the dossier was made"
            raise Lacking(f"It builds on job {absent[0]}, which {why}.")
        stored = self._bundle.json(result_file(job.id))
        older = stored["provenance"]["version"] != __version__
        self._same_hashes &= not older
        fresh, inputs = self._run(job, self._request(job), stored["provenance"]["seed"])
        found = list(self._what_it_made(job, stored, fresh, older=older))
        stored["data"], fresh["data"] = _listed(job.data), _listed(inputs.data)
        fresh = _renamed(fresh, self._as_recorded)
        unlike = ["version"] if self._same_hashes else ["version", "request_sha256", "data_sha256"]
        fresh["provenance"] |= {name: stored["provenance"][name] for name in unlike}
        return [*differences(stored, fresh, older=older), *found]

    def _request(self, job: CopiedJob) -> bytes:
        """The request with its rows back in it, after all that it names has been stored."""
        asked = self._bundle.json(request_file(job.id))
        request = parse(job_kinds()[job.kind].request, self._bundle.files[request_file(job.id)])
        recorded = {used.field: used for used in job.data}
        for pointer, data in data_in(request).items():
            if (used := recorded.get(pointer)) is None:
                raise Lacking(f"Its {pointer} had been deleted, and left no hash.")
            if data.dataset_id is not None:
                locate(asked, pointer)["dataset_id"] = self._dataset(data.dataset_id, used)
            elif rows := self._supplies.values.get(used.sha256):
                locate(asked, pointer)["columns" if data.rows is None else "rows"] = rows
            else:
                raise Lacking(
                    f"Its {pointer} was given in the request. Add that request, as a JSON file, "
                    "with --data."
                )
        for reference in references_in(request):
            if reference.kind:
                self._document(reference, locate(asked, reference.pointer.rpartition("/")[0]))
        return json.dumps(asked).encode()

    def _dataset(self, id_: str, used: DataUsed) -> str:
        name = used.name or "upload"
        if id_ not in self._datasets:
            if id_ in self._made:
                raise Lacking(f"The table {quote(name)} comes from a job that was not run.")
            if (path := self._supplies.files.get(used.sha256)) is None:
                raise Lacking(f"Add the file {quote(name)} ({used.sha256}) with --data.")
            self._datasets[id_] = store_dataset(self._context, path, name, used.options).id
            self._as_recorded[self._datasets[id_]] = id_
        with self._context.database.transaction() as connection:
            DATASETS.rename(connection, "", self._datasets[id_], name)
            sha256 = summary_of(DATASETS.get(connection, "", self._datasets[id_]))["sha256"]
        if id_ in self._made and sha256 != used.sha256:
            # Its figures were compared with its job's result, and its last digits may differ.
            self._as_recorded[sha256], self._same_hashes = used.sha256, False
        return self._datasets[id_]

    def _document(self, reference: Reference, beside: dict[str, Any]) -> None:
        """`beside` are the fields next to the id. Only with an `id_column` does a rule draw."""
        assert reference.kind
        if (copied := self._documents.get(reference.id)) is None:
            noun = reference.kind.name.replace("_", " ")
            raise Lacking(
                f"The {noun} {reference.id} had been deleted before the dossier was made."
            )
        document = self._bundle.json(document_file(copied.id))
        salt = self._supplies.values.get(copied.salt_sha256 or "")
        chances = (value for name, value in fields_in(document) if name == "probability")
        if not salt and beside.get("id_column") and any(0 < chance < 1 for chance in chances):
            raise Lacking(
                f"The rule {copied.id} decides some people by lot, and the bundle has no salt. "
                "Add the rule's own file with --data."
            )
        if copied.id not in self._stored:
            body = orjson.dumps(with_salt(document, salt or STAND_IN_SALT))
            with self._context.database.transaction() as connection:
                documents.add(connection, "", documents.Document(copied.kind, copied.id, b"", body))
            self._stored.add(copied.id)

    def _run(self, job: CopiedJob, body: bytes, seed: int) -> tuple[dict[str, Any], Inputs]:
        database = self._context.database
        check_request(self._context, job.kind, body)
        with database.transaction() as connection:
            jobs.add(connection, "", job.id, job.kind, body)
            started = jobs.start(connection, job.id)
        assert started
        workspace = Workspace(database, self._context.limits, no_progress)
        compute(workspace, job.id, started.attempt, "", job.kind, drawn_seed=seed)
        with database.transaction() as connection:
            result = b"".join(jobs.result(connection, job.id))
            inputs = Inputs.model_validate_json(JOBS.get(connection, "", job.id).inputs)
        self._stored.add(job.id)
        for old, new in zip(job.made, inputs.made, strict=True):
            self._datasets[old], self._as_recorded[new] = new, old
        return handed_on(job_kinds()[job.kind].result, result), inputs

    def _what_it_made(
        self, job: CopiedJob, stored: dict[str, Any], fresh: dict[str, Any], *, older: bool
    ) -> Iterator[str]:
        """A rule or a model that other jobs used must be the one that this job makes."""
        for kind in document_kinds().values():
            for field in fresh.keys() & stored.keys() & set(kind.id_fields):
                old, new = stored[field], fresh[field]
                if old == new:
                    continue
                self._as_recorded[new] = old
                if old in self._documents:
                    with self._context.database.transaction() as connection:
                        body = documents.body(connection, "", kind.name, new)
                    again, name = handed_on(kind.schema, body) | {"id": old}, document_file(old)
                    yield from differences(self._bundle.json(name), again, name, older=older)


def _listed(data: list[DataUsed]) -> list[dict[str, Any]]:
    """What the document says of a job's data."""
    return [used.model_dump(exclude_none=True, exclude_defaults=True) for used in data]


def _renamed(value: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    text = orjson.dumps(value)
    for new, old in names.items():
        text = text.replace(new.encode(), orjson.dumps(old)[1:-1])
    return dict(orjson.loads(text))
