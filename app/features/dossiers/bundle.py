"""The zip file that holds a dossier. One that is read may come from anybody."""

import hashlib
import io
import json
import zlib
from dataclasses import dataclass
from importlib.metadata import version
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import orjson

from app.core.errors import InvalidInput, TooLarge
from app.core.text import quote
from app.features.dossiers.schemas import Manifest
from app.schemas.parsing import parse

MANIFEST, REPORT = "dossier.json", "report.html"
MOST_BYTES = 256 * 2**20
"""Of a bundle, both packed and unpacked."""

_SHOWN = b'<code id="sha256">%b</code>'
_PACKAGES = ("evenhand", "numpy", "scipy", "polars", "matplotlib")


def versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES}


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def request_file(job_id: str) -> str:
    return f"jobs/{job_id}/request.json"


def result_file(job_id: str) -> str:
    return f"jobs/{job_id}/result.json"


def document_file(id_: str) -> str:
    return f"documents/{id_}.json"


@dataclass(frozen=True)
class Bundle:
    """`files` are by their names in the zip file."""

    manifest: Manifest
    files: dict[str, bytes]

    @property
    def sha256(self) -> str:
        return sha256(self.files[MANIFEST])

    def json(self, name: str) -> Any:
        try:
            return json.loads(self.files[name])
        except (KeyError, ValueError, RecursionError):
            raise InvalidInput(f"The bundle's {name} is missing, or is not JSON.") from None

    def unsealed_report(self) -> bytes | None:
        """The document without the dossier's hash, or None where it does not show that hash."""
        before, shown, after = self.files.get(REPORT, b"").partition(_SHOWN % self.sha256.encode())
        return before + _SHOWN % b"" + after if shown else None

    def pack(self) -> bytes:
        _check_size(sum(map(len, self.files.values())))
        buffer = io.BytesIO()
        with ZipFile(buffer, "w") as archive:
            for name, content in self.files.items():
                entry = ZipInfo(name, self.manifest.created_at.timetuple()[:6])
                archive.writestr(entry, content, ZIP_DEFLATED)
        return buffer.getvalue()


def seal(manifest: Manifest, files: dict[str, bytes], report: bytes) -> Bundle:
    """Lists each file's hash in the manifest, and writes the manifest's hash into the document."""
    hashes = {name: sha256(content) for name, content in ({REPORT: report} | files).items()}
    manifest = manifest.model_copy(update={"files": hashes})
    listing = orjson.dumps(manifest.model_dump(mode="json"), option=orjson.OPT_INDENT_2)
    report = report.replace(_SHOWN % b"", _SHOWN % sha256(listing).encode(), 1)
    return Bundle(manifest, {REPORT: report, MANIFEST: listing} | files)


def unpack(file: IO[bytes]) -> Bundle:
    """Reads it into memory. No name in it is ever used as a path."""
    _check_size(file.seek(0, io.SEEK_END))
    files: dict[str, bytes] = {}
    try:
        with ZipFile(file) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            _check_size(sum(entry.file_size for entry in entries))
            for entry in entries:
                if entry.filename in files:
                    raise InvalidInput(f"The bundle has {quote(entry.filename)} twice.")
                # Only with these methods does a read unpack no more than it was asked for.
                if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                    raise InvalidInput("The bundle is compressed in a way that no bundle is.")
                with archive.open(entry) as member:
                    files[entry.filename] = member.read(entry.file_size)
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidInput(f"The bundle cannot be read as a zip file: {error}.") from None
    if MANIFEST not in files:
        raise InvalidInput(f"This is not a dossier's bundle: it has no {MANIFEST}.")
    try:
        return Bundle(parse(Manifest, files[MANIFEST]), files)
    except InvalidInput as error:
        raise InvalidInput(
            f"The bundle's {MANIFEST} is damaged, or from a later version. {error.detail}"
        ) from None


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise TooLarge(f"The bundle takes {size:,} bytes, and the limit is {MOST_BYTES:,}.")
