"""Makes a dossier from copies of jobs, of the jobs that they build on, and of what those used."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from app.catalog import job_kinds
from app.core.errors import Conflict, InvalidInput, NotFound, TooLarge
from app.features.dossiers import DOCUMENTS, bundle, document
from app.features.dossiers.schemas import (
    MOST_JOBS,
    CopiedDocument,
    CopiedJob,
    Dossier,
    DossierRequest,
    Manifest,
)
from app.features.dossiers.withholding import handed_on, withhold
from app.jobs.inputs import Reference, digest, read_data, references_in
from app.schemas.common import JobRequest
from app.schemas.inputs import DataUsed, Inputs
from app.schemas.parsing import parse
from app.services.context import Context, referred_to
from app.storage import documents, jobs, rounds
from app.storage.owned import JOBS, Row, summary_of

MOST_RESULT_BYTES = 64 * 2**20


def create(context: Context, body: bytes) -> tuple[str, bytes]:
    """Stores a dossier. Returns its id and its JSON."""
    request, copies = parse(DossierRequest, body), _Copies(context)
    copies.add(request.job_ids)
    stored = copies.to_store(request)
    with context.database.transaction() as connection:
        documents.add(connection, context.owner, stored)
    return stored.id, stored.body


def extend(context: Context, dossier_id: str, job_ids: Sequence[str]) -> None:
    """Replaces a dossier with one that has these jobs too, and so has another hash."""
    owner, repository = context.owner, documents.repository(DOCUMENTS.name)
    with context.database.transaction() as connection:
        name = summary_of(repository.get(connection, owner, dossier_id))["name"]
    old = read_bundle(context, dossier_id)
    added = [id_ for id_ in job_ids if id_ not in old.manifest.job_ids]
    if not added:
        return
    asked = old.manifest.model_dump(include=set(DossierRequest.model_fields))
    asked |= {"name": name, "job_ids": old.manifest.job_ids + added}
    request, copies = parse(DossierRequest, orjson.dumps(asked)), _Copies(context, old)
    copies.add(request.job_ids)
    stored = copies.to_store(request, dossier_id)
    with context.database.transaction() as connection:
        jobs.lock_owner(connection, owner)
        now = orjson.loads(documents.body(connection, owner, DOCUMENTS.name, dossier_id))
        if now["sha256"] != old.sha256:
            raise Conflict("The dossier was changed meanwhile. Add the job again.")
        repository.delete(connection, owner, dossier_id)
        documents.add(connection, owner, stored)


def read_bundle(context: Context, dossier_id: str) -> bundle.Bundle:
    with context.database.transaction() as connection:
        packed = documents.attachment(connection, context.owner, DOCUMENTS.name, dossier_id)
    return bundle.unpack(io.BytesIO(packed))


def read_report(context: Context, dossier_id: str) -> bytes:
    return read_bundle(context, dossier_id).files[bundle.REPORT]


class _Copies:
    """What a dossier holds so far. It begins with all that an `earlier` one holds."""

    def __init__(self, context: Context, earlier: bundle.Bundle | None = None) -> None:
        self._context = context
        self._jobs = {job.id: job for job in earlier.manifest.jobs} if earlier else {}
        self._documents = {d.id: d for d in earlier.manifest.documents} if earlier else {}
        self._files = dict(earlier.files) if earlier else {}
        for name in (bundle.MANIFEST, bundle.REPORT):
            self._files.pop(name, None)

    def add(self, job_ids: Sequence[str]) -> None:
        """The jobs, and as many of those that they build on as have not been deleted."""
        self._note_later_rounds()
        waiting = [
            self._succeeded(id_, f"/job_ids/{position}")
            for position, id_ in enumerate(job_ids)
            if id_ not in self._jobs
        ]
        found = {row.id for row in waiting}
        while waiting:
            self._check_size(found)
            earlier = [id_ for row in waiting for id_ in self._copy(row)]
            waiting = []
            for id_ in dict.fromkeys(earlier).keys() - self._jobs.keys():
                with suppress(InvalidInput):
                    waiting.append(self._succeeded(id_, None))
            found |= {row.id for row in waiting}

    def to_store(self, request: DossierRequest, id_: str | None = None) -> documents.Document:
        manifest = Manifest(
            **request.model_dump(),
            format_version=1,
            created_at=datetime.now(UTC),
            versions=bundle.versions(),
            jobs=sorted(self._jobs.values(), key=lambda job: (job.finished_at, job.id)),
            documents=sorted(self._documents.values(), key=lambda copied: copied.id),
            files={},
        )
        report = document.write(bundle.Bundle(manifest, self._files))
        sealed = bundle.seal(manifest, self._files, report)
        dossier = Dossier(**dict(sealed.manifest), id="", sha256=sealed.sha256)
        self._context.save(DOCUMENTS, dossier, id_)
        return self._context.new_documents.pop()._replace(attachment=sealed.pack())

    def _note_later_rounds(self) -> None:
        """An earlier copy's offers may have been changed since it was made."""
        for job in self._jobs.values():
            with suppress(InvalidInput):
                job.superseded = self._succeeded(job.id, None).continued_by is not None

    def _succeeded(self, job_id: str, pointer: str | None) -> Row:
        with referred_to(pointer), self._context.database.transaction() as connection:
            row = JOBS.get(connection, self._context.owner, job_id)
        if row.status != "succeeded":
            detail = f"One of the jobs has no result to copy, because its status is {row.status}."
            raise InvalidInput(detail, pointer=pointer)
        return row

    def _check_size(self, job_ids: set[str]) -> None:
        if (count := len(job_ids | self._jobs.keys())) > MOST_JOBS:
            detail = f"With the jobs that they build on, these are at least {count:,} jobs."
            raise InvalidInput(f"{detail} The limit is {MOST_JOBS}.", pointer="/job_ids")
        with self._context.database.transaction() as connection:
            size = jobs.result_bytes(connection, job_ids)
        if size > MOST_RESULT_BYTES:
            raise TooLarge(
                f"The results of these jobs, and of those that they build on, take {size:,} "
                f"bytes. A dossier takes up to {MOST_RESULT_BYTES:,}."
            )

    def _copy(self, row: Row) -> list[str]:
        """Returns the ids of the earlier jobs that belong with this one."""
        kind = job_kinds()[row.kind]
        with referred_to("/job_ids"), self._context.database.transaction() as connection:
            body, stored = jobs.request(connection, row.id), jobs.result(connection, row.id)
            series = rounds.series(connection, row)
        request = kind.request.model_validate_json(body, strict=True)
        result = handed_on(kind.result, b"".join(stored))
        self._files[bundle.request_file(row.id)] = _json(withhold(request, json.loads(body)))
        self._files[bundle.result_file(row.id)] = orjson.dumps(result, option=orjson.OPT_INDENT_2)
        inputs = self._inputs(row, request, result["provenance"]["data_sha256"])
        references = list(references_in(request))
        for reference in references:
            self._copy_document(reference)
        named = [reference.id for reference in references if reference.kind is None]
        builds_on = dict.fromkeys(filter(None, [*named, row.based_on, *self._makers(inputs.data)]))
        self._jobs[row.id] = CopiedJob(
            id=row.id,
            kind=row.kind,
            name=summary_of(row).get("name"),
            finished_at=datetime.fromtimestamp(row.finished_at, UTC),
            superseded=row.continued_by is not None,
            builds_on=list(builds_on),
            data=inputs.data,
            made=inputs.made,
        )
        # A round that was taken back is no ancestor, and still decides which round is the latest.
        return [*builds_on, *(each.id for each in series if each.finished_at < row.finished_at)]

    def _inputs(self, row: Row, request: JobRequest, data_sha256: str) -> Inputs:
        """A job from before version 0.3.0 kept no account of them, but for one hash."""
        if row.inputs is not None:
            return Inputs.model_validate_json(row.inputs)
        data, main = read_data(request, self._context), getattr(request, "data", None)
        if main and all(used.field != "/data" for used in data):
            data.insert(0, DataUsed(field="/data", sha256=data_sha256, dataset_id=main.dataset_id))
        return Inputs(data=data, made=[])

    def _makers(self, data: Sequence[DataUsed]) -> Iterator[str]:
        """The jobs that made any of these datasets."""
        wanted = {used.dataset_id for used in data}

        def made_one(row: Row) -> bool:
            return bool(row.inputs and wanted.intersection(orjson.loads(row.inputs)["made"]))

        yield from (job.id for job in self._jobs.values() if wanted.intersection(job.made))
        makers = [k.name for k in job_kinds().values() if "dataset_id" in k.result.model_fields]
        for kind in makers:
            with self._context.database.transaction() as connection:
                rows, _ = JOBS.page(
                    connection,
                    self._context.owner,
                    cursor=None,
                    limit=MOST_JOBS,
                    equal={"kind": kind},
                    keep=made_one,
                )
            yield from (row.id for row in rows)

    def _copy_document(self, reference: Reference) -> None:
        if (kind := reference.kind) is None or reference.id in self._documents:
            return
        with suppress(NotFound):
            with self._context.database.transaction() as connection:
                body = documents.body(connection, self._context.owner, kind.name, reference.id)
            model, stored = kind.schema.model_validate_json(body), orjson.loads(body)
            self._files[bundle.document_file(reference.id)] = _json(withhold(model, stored))
            self._documents[reference.id] = CopiedDocument(
                id=reference.id,
                kind=kind.name,
                description=kind.describe(model),
                salt_sha256=digest(stored["salt"]) if "salt" in stored else None,
            )


def _json(value: Any) -> bytes:
    """A request may have whole numbers that are too large for orjson."""
    return json.dumps(value, indent=2, ensure_ascii=False).encode()
