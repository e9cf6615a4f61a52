"""Checks a bundle: its hashes, each job by running it again, and the document by writing it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from pydantic import SecretStr

from app import __version__
from app.core.errors import EvenhandError
from app.core.warnings import Code
from app.features.dossiers import document
from app.features.dossiers.bundle import (
    MANIFEST,
    REPORT,
    Bundle,
    request_file,
    result_file,
    sha256,
    versions,
)
from app.features.dossiers.differences import from_first_difference
from app.features.dossiers.rerun import Lacking, Rerun
from app.features.dossiers.schemas import CopiedJob
from app.features.dossiers.supplies import Supplies
from app.services.context import Context
from app.settings import Settings
from app.storage.database import Database
from app.storage.migrate import upgrade

_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
"""What code raises on a result that was edited out of shape."""


class Check(NamedTuple):
    subject: str
    status: Literal["agrees", "differs", "not checked"]
    details: Sequence[str] = ()
    notes: Sequence[str] = ()


def other_versions(bundle: Bundle) -> list[str]:
    made_with = bundle.manifest.versions
    return [
        f"The dossier was made with {name} {made_with.get(name)}, and this is {name} {here}."
        for name, here in versions().items()
        if made_with.get(name) != here
    ]


def verify(bundle: Bundle, data: Sequence[Path], noted: str | None = None) -> Iterator[Check]:
    """Each check as it ends. `noted` is the hash that the dossier is known to have had."""
    supplies = Supplies(bundle.manifest, data)
    changed = list(_changed_files(bundle, noted))
    yield Check("The bundle's hashes", "differs" if changed else "agrees", changed)
    with TemporaryDirectory(prefix="evenhand-") as folder:
        settings = Settings(database_url=SecretStr(f"sqlite:///{folder}/verify.db"))
        database = Database(settings)
        try:
            upgrade(database)
            rerun = Rerun(bundle, supplies, Context(database, settings, ""))
            for job in bundle.manifest.jobs:
                yield _job(bundle, job, rerun)
        finally:
            database.close()
    yield _document(bundle)


def _changed_files(bundle: Bundle, noted: str | None) -> Iterator[str]:
    if noted is not None and noted.lower() != bundle.sha256:
        yield f"This is not the dossier whose SHA-256 is {noted}."
    listed = bundle.manifest.files
    for name in listed | dict.fromkeys(bundle.files.keys() - {MANIFEST}):
        content = bundle.unsealed_report() if name == REPORT else bundle.files.get(name)
        if name not in listed:
            yield f"{name} has been added."
        elif name not in bundle.files:
            yield f"{name} has been taken out."
        elif content is None:
            yield f"{name} does not show the hash of {MANIFEST}, so one of them has been changed."
        elif sha256(content) != listed[name]:
            yield f"{name} has been changed."


def _job(bundle: Bundle, job: CopiedJob, rerun: Rerun) -> Check:
    subject = document.title(bundle.manifest, job)
    try:
        notes = list(_notes(bundle, job))
        found = rerun.compare(job)
    except Lacking as lacking:
        return Check(subject, "not checked", [str(lacking)])
    except EvenhandError as error:
        return Check(subject, "differs", [f"It gives no result now. {error.detail}"])
    except _MALFORMED as error:
        return Check(subject, "differs", [f"Its files cannot be used: {error!r}."])
    return Check(subject, "differs" if found else "agrees", found, notes)


def _notes(bundle: Bundle, job: CopiedJob) -> Iterator[str]:
    asked, result = bundle.json(request_file(job.id)), bundle.json(result_file(job.id))
    if (version := result["provenance"]["version"]) != __version__:
        yield f"It was computed by Evenhand {version}, and this is {__version__}."
    if any(each["code"] == Code.TIME_LIMIT for each in result["warnings"]):
        yield "Its search was cut short by a time limit, so another run may end elsewhere."
    if (seed := result["provenance"]["seed"]) and asked.get("seed") is None:
        yield f"Its request has no seed. It was run with {seed}, the one that its result records."


def _document(bundle: Bundle) -> Check:
    """The hashes alone would pass a document that was changed before they were taken."""
    subject = "The document"
    try:
        again = document.write(bundle)
    except (EvenhandError, *_MALFORMED) as error:
        detail = f"It cannot be written from the bundle's results: {error!r}."
    else:
        if again == (theirs := bundle.unsealed_report() or bundle.files.get(REPORT, b"")):
            return Check(subject, "agrees")
        was, now = from_first_difference(theirs.decode(errors="replace"), again.decode())
        detail = f'It has "{was}" where the results give "{now}".'
    if other_versions(bundle):
        return Check(subject, "not checked", [detail], ["Other versions may write it otherwise."])
    return Check(subject, "differs", [detail])
