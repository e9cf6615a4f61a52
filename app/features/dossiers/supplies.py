"""What a bundle lacks, found by its hash among the files that were given with it."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from app.core.errors import InvalidInput
from app.core.text import first_few, quote
from app.features.dossiers.bundle import MOST_BYTES
from app.features.dossiers.schemas import Manifest
from app.features.dossiers.withholding import ROWS
from app.jobs.inputs import digest


class Supplies:
    """`files` were uploaded. `values` are rows and salts, from JSON such as a request or a rule."""

    def __init__(self, manifest: Manifest, paths: Sequence[Path]) -> None:
        data = [used for job in manifest.jobs for used in job.data]
        files = {used.sha256: used.name or "" for used in data if used.dataset_id}
        values = {used.sha256 for used in data if not used.dataset_id}
        values |= {each.salt_sha256 for each in manifest.documents if each.salt_sha256}
        self.files: dict[str, Path] = {}
        self.values: dict[str, Any] = {}
        for path in paths:
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            if sha256 in files:
                self.files[sha256] = path
            elif found := {key: value for key, value in _withheld_in(path) if key in values}:
                self.values |= found
            else:
                named = (f"{quote(name)} ({key})" for key, name in files.items())
                read = first_few(named, 8, of=len(files)) or "no uploaded file"
                raise InvalidInput(
                    f"{path} is not a file that was used, or it has been changed: its SHA-256 is "
                    f"{sha256}. The jobs read {read}."
                )


def fields_in(value: Any) -> Iterator[tuple[str, Any]]:
    """Every name and value at any depth of some JSON, except inside rows of data."""
    if isinstance(value, list):
        for item in value:
            yield from fields_in(item)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield name, inner
            yield from () if name in ROWS else fields_in(inner)


def _withheld_in(path: Path) -> list[tuple[str, Any]]:
    if path.stat().st_size > MOST_BYTES:
        return []
    try:
        fields = fields_in(json.loads(path.read_bytes()))
        return [(digest(value), value) for name, value in fields if name in (*ROWS, "salt")]
    except (ValueError, RecursionError):
        return []
