"""Making bundles, changing them, and verifying them as the command line does."""

import io
import json
from zipfile import ZipFile

from typer.testing import CliRunner

from app.cli import cli
from app.features.dossiers import bundle, copies, document


def make(run, *job_ids, **fields):
    """The bundle of a new dossier."""
    body = json.dumps({"name": "Review", "job_ids": job_ids} | fields).encode()
    return copies.read_bundle(run.context(), copies.create(run.context(), body)[0])


def job(run, kind, request):
    run(kind, request)
    return run.job_id


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path


def zipped(files):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def resealed(made, changed, manifest=None):
    """The files of a bundle whose author changed some, and then wrote it anew."""
    files = {name: content for name, content in made.files.items() if "/" in name} | changed
    manifest = manifest or made.manifest
    report = files.pop(bundle.REPORT, None) or document.write(bundle.Bundle(manifest, files))
    return bundle.seal(manifest, files, report).files


def verify(folder, files, *data, options=()):
    """The exit status and the output."""
    (path := folder / "bundle.zip").write_bytes(
        files if isinstance(files, bytes) else zipped(files)
    )
    given = [part for each in data for part in ("--data", str(each))]
    done = CliRunner().invoke(cli, ["verify", str(path), *given, *options])
    return done.exit_code, done.output
