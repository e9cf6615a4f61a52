"""A dossier's document. It is written from the bundle alone, so it shows no more than that holds,
and whoever has the bundle can write it again."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from app.catalog import job_kinds
from app.features.dossiers.bundle import Bundle, request_file, result_file
from app.features.dossiers.schemas import CopiedJob, Manifest
from app.features.dossiers.withholding import with_salt
from app.jobs.downloads import provenance_of, settings_of, typed_result
from app.jobs.inputs import data_in
from app.reports import words
from app.reports.html import place_warnings, render
from app.reports.parts import Report
from app.reports.wording import label_of, reworded, scopes_of
from app.schemas.common import MAX_NAME, Finding, Notice, in_words
from app.schemas.inputs import DataUsed
from app.schemas.parsing import parse

Facts = list[tuple[str, str]]


class _Chapter(NamedTuple):
    name: str
    superseded: bool
    where: str
    """Which rows it is about, if not all. A headline alone does not say."""
    finding: Finding
    verdict: str
    report: Report
    beside: list[Notice]
    below: list[Notice]
    settings: Facts
    provenance: Facts


class _File(NamedTuple):
    name: str
    sha256: str
    about: str
    rows: str
    used_in: str


def write(bundle: Bundle) -> bytes:
    """The place for the dossier's hash is left empty."""
    manifest = bundle.manifest
    jobs = {job.id: job for job in manifest.jobs}
    chapters = [_chapter(bundle, jobs[id_]) for id_ in manifest.job_ids]
    return render(
        "features/dossiers/document.html",
        name=words.name(manifest.name, MAX_NAME),
        author=manifest.author and words.name(manifest.author, MAX_NAME),
        summary=[words.visible(line) for line in (manifest.summary or "").splitlines() if line],
        date=words.day(manifest.created_at),
        made_with=manifest.versions["evenhand"],
        chapters=chapters,
        data=list(_data(manifest)),
        others=list(_others(manifest)),
        methods=_methods(chapters),
    ).encode()


def title(manifest: Manifest, job: CopiedJob) -> str:
    """A job as `evenhand verify` calls it. The bundle's files are named by its id."""
    about = _about(job)
    if job.id in manifest.job_ids:
        return f"Report {manifest.job_ids.index(job.id) + 1} ({about})"
    return f"Job {job.id} ({about})"


def _about(job: CopiedJob) -> str:
    kind = job_kinds().get(job.kind)
    noun = kind.question.noun if kind else job.kind
    return f"{noun}: {words.name(job.name)}" if job.name else noun


def _called(manifest: Manifest, job: CopiedJob) -> str:
    """A job as the document calls it."""
    if job.id in manifest.job_ids:
        return title(manifest, job)
    return f"{_about(job)}, {words.day(job.finished_at)}, {job.finished_at:%H:%M:%S} UTC"


def _chapter(bundle: Bundle, job: CopiedJob) -> _Chapter:
    kind, stored = job_kinds()[job.kind], bundle.json(result_file(job.id))
    request = parse(kind.request, bundle.files[request_file(job.id)])
    result = typed_result(kind.result, with_salt(stored))
    shown = kind.describe(request, result), result.finding or kind.find(request, result)
    report, finding, warnings = reworded((*shown, result.warnings), scopes_of(kind.request))
    report.tables = [table for table in report.tables if table.rows]
    where = getattr(data_in(request).get("/data"), "where", None) or {}
    return _Chapter(
        words.name(job.name or "", MAX_NAME),
        job.superseded,
        words.visible(" and ".join(in_words(*each) for each in where.items())),
        finding,
        stored["verdict"]["status"] if stored.get("verdict") else "",
        report,
        *place_warnings(warnings),
        settings_of(request, result, _names(bundle.manifest, job)),
        provenance_of(job.id, job.finished_at, result),
    )


def _names(manifest: Manifest, job: CopiedJob) -> dict[str, str]:
    """What a job's request refers to, as far as the bundle knows it."""
    files = {used.dataset_id: used.name for used in job.data if used.dataset_id and used.name}
    return (
        {id_: words.name(name) for id_, name in files.items()}
        | {each.id: words.visible(each.description) for each in manifest.documents}
        | {each.id: _called(manifest, each) for each in manifest.jobs}
    )


def _reports(numbers: list[int]) -> str:
    *others, last = map(str, numbers)
    return f"Reports {', '.join(others)} and {last}" if others else f"Report {last}"


def _data(manifest: Manifest) -> Iterator[_File]:
    """Each file, once for each way in which it was read."""
    makers = {id_: job for job in manifest.jobs for id_ in job.made}
    uses: dict[tuple[str, str], list[tuple[CopiedJob, DataUsed]]] = defaultdict(list)
    for job in manifest.jobs:
        for used in job.data:
            uses[used.sha256, _reading(used)].append((job, used))
    for (sha256, reading), found in uses.items():
        used, readers = found[0][1], {job.id for job, _ in found}
        numbers = [n for n, id_ in enumerate(manifest.job_ids, 1) if id_ in readers]
        maker = makers.get(used.dataset_id or "")
        unnamed = "A file since deleted" if used.dataset_id else "Rows given in a request"
        yield _File(
            words.name(used.name or unnamed),
            sha256,
            f"Made by: {_called(manifest, maker)}" if maker else reading,
            words.ABSENT if used.rows is None else words.count(used.rows),
            _reports(numbers) if numbers else "An earlier job",
        )


def _reading(used: DataUsed) -> str:
    options = used.options.model_dump(exclude_defaults=True) if used.options else {}
    return "; ".join(
        f"{(label_of(name) or name).strip('“”')}: {words.name(str(value), 300)}"
        for name, value in options.items()
    )


def _others(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """What the reported jobs build on."""
    for each in manifest.documents:
        noun = each.kind.replace("_", " ").capitalize()
        yield noun, words.visible(each.description)
    for job in manifest.jobs:
        if job.id not in manifest.job_ids:
            yield "Earlier job", _called(manifest, job)
    needed = {id_ for job in manifest.jobs for id_ in job.builds_on}
    if deleted := len(needed - {job.id for job in manifest.jobs}):
        yield "Deleted", f"{words.counted(deleted, 'job')}, so some reports cannot be run again."


def _methods(chapters: list[_Chapter]) -> dict[str, list[str]]:
    """Each paragraph once, under the reports that have it."""
    numbers: dict[str, list[int]] = defaultdict(list)
    for number, chapter in enumerate(chapters, 1):
        for paragraph in dict.fromkeys(chapter.report.method):
            numbers[paragraph].append(number)
    grouped: dict[str, list[str]] = defaultdict(list)
    for paragraph, own in numbers.items():
        grouped[_reports(own)].append(paragraph)
    return grouped
